"""Finds Java and Flink on this machine."""

import fcntl
import os
import re
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from importlib import metadata
from pathlib import Path

from platformdirs import user_cache_path

from headwater.connectors.cancellation import Cancellation
from headwater.connectors.flink.setup import VERSION
from headwater.connectors.registry import how_to_add, need_extra
from headwater.errors import BuildError

_LEAST_JAVA = 11
_INSTALL_JAVA = "install Java 17, such as Debian's openjdk-17-jre-headless, or set JAVA_HOME"


def flink_home() -> Path:
    """With `lib` and `opt`."""
    need_extra("flink")
    try:
        found = metadata.distribution("apache-flink-libraries")
    except metadata.PackageNotFoundError:
        found = None
    if found is None or found.version != VERSION:
        raise BuildError(
            f"this needs apache-flink-libraries {VERSION}, of the extra [flink]",
            advice=f"; {how_to_add('flink')}",
        )
    return Path(str(found.locate_file("pyflink")))


def library_jars() -> list[Path]:
    """In the order of Flink's own scripts, which put `flink-dist` last."""
    jars = (jar for jar in (flink_home() / "lib").glob("*.jar") if not jar.name.startswith("flink-scala"))
    return sorted(jars, key=lambda jar: (jar.name.startswith("flink-dist"), jar.name))


def python_jar() -> Path:
    return flink_home() / "opt" / f"flink-python-{VERSION}.jar"


def java() -> Path:
    home = os.environ.get("JAVA_HOME")
    if not (found := shutil.which("java", path=str(Path(home, "bin")) if home else None)):
        raise BuildError(
            f"Flink needs Java, and {'JAVA_HOME has' if home else 'PATH has'} none; {_INSTALL_JAVA}"
        )
    if (version := _version_of(program := Path(found).resolve())) < _LEAST_JAVA:
        raise BuildError(
            f"Flink needs Java {_LEAST_JAVA} or later, and {program} is {version}; {_INSTALL_JAVA}"
        )
    return program


@cache
def _version_of(program: Path) -> int:
    release = program.parent.parent / "release"
    told = ""
    with suppress(OSError):
        told = release.read_text(errors="replace")
    if "JAVA_VERSION=" not in told:
        with suppress(OSError):
            told = subprocess.run([program, "-version"], capture_output=True).stderr.decode(errors="replace")
    if not (found := re.search(r'(?:JAVA_VERSION=|version )"(?:1\.)?(\d+)', told)):
        raise BuildError(f"Flink needs Java, and {program} does not run; {_INSTALL_JAVA}")
    return int(found[1])


@contextmanager
def cache_folder(name: str, cancellation: Cancellation) -> Iterator[Path]:
    """A folder in the user's cache, which no other process fills meanwhile."""
    folder = cached(name)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock = folder.with_name(f"{name}.lock").open("w")
    except OSError as error:
        raise BuildError(f"cannot write to {folder}: {error.strerror}; set XDG_CACHE_HOME") from None
    with lock:
        while True:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                break
            except BlockingIOError:
                cancellation.sleep(0.2)
        yield folder


def cached(name: str) -> Path:
    return user_cache_path("headwater") / f"flink-{VERSION}" / name
