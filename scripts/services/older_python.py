"""A Python for `apache-flink` and chDB, which do not run on the newest."""

import os

from headwater.connectors.flink.python_functions import base_python
from scripts.packages import CACHE, from_conda_forge

_PROGRAM = CACHE / "python-3.12" / "bin" / "python3.12"


def find() -> str:
    return base_python() or str(_PROGRAM)


def install() -> None:
    if not base_python():
        if not _PROGRAM.exists():
            from_conda_forge(_PROGRAM.parents[1], "python=3.12")
        # Where Headwater looks for it.
        os.environ["PATH"] = f"{_PROGRAM.parent}{os.pathsep}{os.environ['PATH']}"
