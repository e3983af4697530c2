"""What Headwater would otherwise fetch for Flink in the middle of a test."""

import os

from headwater.connectors.cancellation import Cancellation
from headwater.connectors.flink.jars import JARS, jars_for
from headwater.connectors.flink.python_functions import base_python, flink_python
from headwater.connectors.flink.setup import FlinkSetup
from scripts.packages import CACHE, from_conda_forge

_OLDER_PYTHON = CACHE / "python-3.12" / "bin"


def install_python() -> None:
    os.environ["PATH"] += f"{os.pathsep}{_OLDER_PYTHON}"
    if not base_python():
        from_conda_forge(_OLDER_PYTHON.parent, "python=3.12")
    flink_python(FlinkSetup(), Cancellation(), print)


def install_jars() -> None:
    jars_for(JARS, FlinkSetup(), Cancellation(), print)
