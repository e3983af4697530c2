"""Makes jars of Headwater's own Java at their first use, by the Janino that Flink brings, so a JRE is enough.

Janino has no lambdas, and gives `Object` for whatever is generic.
"""

import os
import zipfile
from collections.abc import Mapping, Sequence
from hashlib import sha256
from pathlib import Path
from tempfile import TemporaryDirectory

from headwater.connectors.cancellation import Cancellation
from headwater.connectors.flink.installation import cache_folder, cached, java, library_jars
from headwater.connectors.flink.processes import run_to_end
from headwater.errors import BuildError

_COMPILER = "org.codehaus.commons.compiler.samples.CompilerDemo"


def sources_in(folder: Path) -> dict[str, str]:
    """The texts of its files, by their paths below it."""
    files = sorted(file for file in folder.rglob("*") if file.is_file())
    return {file.relative_to(folder).as_posix(): file.read_text(encoding="utf-8") for file in files}


def compiled_jar(
    name: str, sources: Mapping[str, str], cancellation: Cancellation, needed: Sequence[Path] = ()
) -> Path:
    """Of Java files and those in `META-INF`. `needed` are the jars that it uses, beside Flink's own."""
    version = sha256(repr((sources, [jar.name for jar in needed])).encode()).hexdigest()[:12]
    jar = cached("compiled") / f"headwater-{name}-{version}.jar"
    if not jar.is_file():
        with cache_folder("compiled", cancellation) as folder, TemporaryDirectory(dir=folder) as spare:
            if not jar.is_file():
                _compile(name, sources, needed, Path(spare), cancellation)
                _packed(Path(spare)).replace(jar)
    return jar


def _compile(
    name: str, sources: Mapping[str, str], needed: Sequence[Path], folder: Path, cancellation: Cancellation
) -> None:
    for path, text in sources.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text, encoding="utf-8")
    jars = os.pathsep.join(map(str, [*needed, *library_jars()]))
    compiler = [java(), "-XX:TieredStopAtLevel=1", "-cp", jars, _COMPILER, "-classpath", jars, "-d", "."]
    if failure := run_to_end([*compiler, *sorted(folder.rglob("*.java"))], folder, cancellation):
        raise BuildError(f"cannot compile Headwater's {name} for Flink: {failure}")


def _packed(folder: Path) -> Path:
    files = sorted([*folder.rglob("*.class"), *folder.glob("META-INF/*/*")])
    with zipfile.ZipFile(jar := folder / "built.jar", "w", strict_timestamps=False) as archive:
        for file in files:
            archive.write(file, file.relative_to(folder))
    return jar
