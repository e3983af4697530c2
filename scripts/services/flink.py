"""What Headwater would otherwise fetch for Flink in the middle of a test."""

from headwater.connectors.cancellation import Cancellation
from headwater.connectors.flink.jars import JARS, jars_for
from headwater.connectors.flink.python_functions import flink_python
from headwater.connectors.flink.setup import FlinkSetup
from scripts.services import older_python


def install_python() -> None:
    older_python.install()
    flink_python(FlinkSetup(), Cancellation(), print)


def install_jars() -> None:
    jars_for(JARS, FlinkSetup(), Cancellation(), print)
