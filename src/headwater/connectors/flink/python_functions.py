"""The Python that runs users' functions. It stands apart, since `apache-flink` pins an old pyarrow."""

import shutil
import subprocess
import sys
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path

from headwater.connectors.cancellation import Cancellation
from headwater.connectors.flink.installation import cache_folder, cached
from headwater.connectors.flink.processes import run_to_end
from headwater.connectors.flink.setup import VERSION, FlinkSetup
from headwater.errors import BuildError

_NEWEST = (3, 12)
_OWN = f"set flink_python to a Python from 3.9 to 3.12 that has apache-flink=={VERSION}"


def flink_python(setup: FlinkSetup, cancellation: Cancellation, tell: Callable[[str], None]) -> Path:
    if setup.python:
        if not (found := shutil.which(Path(setup.python).expanduser())):
            raise BuildError(f"the setting flink_python names {setup.python}, which is not a program")
        return Path(found).absolute()
    python, ready = cached("python") / "bin" / "python", cached("python") / "ready"
    if ready.exists() and python.exists():
        return python
    if not (base := base_python()):
        raise BuildError(
            f"Python functions need an older Python than Headwater's; put python3.12 on PATH, or {_OWN}"
        )
    with cache_folder("python", cancellation) as folder:
        if not (ready.exists() and python.exists()):
            tell(f"installing apache-flink {VERSION} for Python functions, once, into {folder}")
            if failure := _install(base, folder, python, cancellation):
                raise BuildError(f"cannot install apache-flink for Python functions: {failure}; {_OWN}")
            ready.touch()
    return python


def base_python() -> str | None:
    """One that `apache-flink` runs on: Headwater's own, or else an older one on PATH."""
    if sys.version_info[:2] <= _NEWEST:
        return sys.executable
    found = filter(None, map(shutil.which, ("python3.12", "python3.11")))
    # pyenv puts every version's name on PATH, also where that version is not chosen.
    return next((p for p in found if subprocess.run([p, "-V"], capture_output=True).returncode == 0), None)


def _install(base: str, folder: Path, python: Path, cancellation: Cancellation) -> str | None:
    # Beam still imports pkg_resources.
    packages = [f"apache-flink=={VERSION}", "setuptools<81"]
    if failure := run_to_end([base, "-m", "venv", "--clear", folder], folder, cancellation):
        return failure
    # uv is ten times as fast, but does not know of a mirror that is set for pip.
    with_uv = [sys.executable, "-m", "uv", "pip", "install", "--quiet", "--python", python, *packages]
    if find_spec("uv") and not run_to_end(with_uv, folder, cancellation):
        return None
    return run_to_end([python, "-m", "pip", "install", "--quiet", *packages], folder, cancellation)
