"""What Headwater would otherwise fetch for Flink in the middle of a test."""

import shutil

from headwater.connectors.cancellation import Cancellation
from headwater.connectors.flink.jars import JARS, jars_for
from headwater.connectors.flink.python_functions import flink_python
from headwater.connectors.flink.setup import FlinkSetup
from scripts.packages import from_debian
from scripts.services import kafka


def install_python() -> None:
    flink_python(FlinkSetup(), Cancellation(), print)


def install_jars() -> None:
    # The tests compile functions.
    if not shutil.which("javac"):
        from_debian("default-jdk-headless")
    # It brings Maven, and two of those must not fill its folder at once.
    kafka.install()
    jars_for(JARS, FlinkSetup(), Cancellation(), print)
