"""Installs whichever of the tests' servers is missing: python -m scripts.install

It does all that this user can, and then says what is left to do.
"""

import shlex
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from ctypes.util import find_library
from shutil import which
from subprocess import CalledProcessError

from headwater.errors import HeadwaterError
from scripts import servers
from scripts.packages import Lacking, from_debian
from scripts.services import clickhouse, flink, kafka, mongodb, openid, s3


def install_from_debian() -> None:
    found = {
        "postgresql": servers.find("postgresql"),
        "mariadb-server mariadb-client": servers.find("mariadb"),
        "libnss-wrapper": servers.nss_wrapper(),
        "chromium-headless-shell": servers.chromium(),
        # The tests compile functions for Flink.
        "default-jdk-headless": which("javac"),
        "maven": which("mvn"),
        "procps": which("ps"),
        # For the Node that Playwright brings.
        "libatomic1": find_library("atomic"),
    }
    if missing := [name for names, there in found.items() if not there for name in names.split()]:
        from_debian(*missing)


def install_from_maven() -> None:
    # Its lack is told with Debian's other packages.
    if which("mvn"):
        kafka.install()
        flink.install_jars()


LANES = (
    (install_from_debian, install_from_maven),
    (servers.install_mysql, servers.install_openssh, s3.install, mongodb.install),
    (clickhouse.install, openid.install),
    (flink.install_python,),
)
"""They run side by side."""


def left_to_do(install: Callable[[], None]) -> str | None:
    try:
        install()
    except (Lacking, HeadwaterError) as error:
        return str(error)
    except CalledProcessError as error:
        return f"This failed, for the cause above: {shlex.join(map(str, error.cmd))}"
    return None


def main() -> None:
    with ThreadPoolExecutor(len(LANES)) as pool:
        told = [text for lane in pool.map(lambda lane: list(map(left_to_do, lane)), LANES) for text in lane]
    if left := dict.fromkeys(filter(None, told)):
        lines = ["", "The tests still lack servers.", *(f"- {text}" for text in left)]
        sys.exit("\n".join([*lines, "Then run this again. `make test-quick` needs none of them."]))


if __name__ == "__main__":
    main()
