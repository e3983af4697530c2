"""Headwater's own formats and JDBC dialect, as jars. Flink's would round, cut and shift values in silence.

They are compiled from `java/` at their first use, by the Janino that Flink brings, so a JRE is enough.
Janino has no lambdas, and gives `Object` for whatever is generic.
"""

import hashlib
import os
import re
import tempfile
import zipfile
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from headwater.connectors.cancellation import Cancellation
from headwater.connectors.flink.installation import cache_folder, cached, java, library_jars
from headwater.connectors.flink.processes import run_to_end
from headwater.errors import BuildError

_SOURCES = Path(__file__).with_name("java")
_COMPILER = "org.codehaus.commons.compiler.samples.CompilerDemo"


def plug_ins_for(sql: str, jars: Sequence[Path], cancellation: Cancellation) -> list[Path]:
    """Those that its tables use. `jars` are its connectors'."""
    if not re.search("'headwater(-file)?'|'jdbc:headwater:", sql):
        return []
    found = [_plug_in("formats", [], cancellation)]
    if "'jdbc:headwater:" in sql:
        core = [jar for jar in jars if jar.name.startswith("flink-connector-jdbc-core")]
        found.append(_plug_in("jdbc", [*found, *core], cancellation))
    return found


def _plug_in(name: str, needed: Sequence[Path], cancellation: Cancellation) -> Path:
    """`needed` are the jars that it is compiled against, beside Flink's own."""
    jar = cached("plug-ins") / f"headwater-{name}-{_version()}.jar"
    if not jar.is_file():
        with (
            cache_folder("plug-ins", cancellation) as folder,
            tempfile.TemporaryDirectory(dir=folder) as spare,
        ):
            if not jar.is_file():
                _build(_SOURCES / name, needed, Path(spare), cancellation).replace(jar)
    return jar


@cache
def _version() -> str:
    return hashlib.sha256(b"\0".join(file.read_bytes() for file in _files(_SOURCES))).hexdigest()[:12]


def _files(folder: Path) -> list[Path]:
    return sorted(file for file in folder.rglob("*") if file.is_file())


def _build(sources: Path, needed: Sequence[Path], spare: Path, cancellation: Cancellation) -> Path:
    (classes := spare / "classes").mkdir()
    class_path = os.pathsep.join(map(str, [*needed, *library_jars()]))
    words = [
        java(),
        "-XX:TieredStopAtLevel=1",
        "-cp",
        class_path,
        _COMPILER,
        "-classpath",
        class_path,
        "-d",
        classes,
    ]
    if failure := run_to_end([*words, *sorted(sources.rglob("*.java"))], spare, cancellation):
        raise BuildError(f"cannot compile Headwater's plug-in for Flink: {failure}")
    with zipfile.ZipFile(jar := spare / "built.jar", "w", strict_timestamps=False) as archive:
        for root, folder in ((classes, classes), (sources, sources / "META-INF")):
            for file in _files(folder):
                archive.write(file, file.relative_to(root))
    return jar
