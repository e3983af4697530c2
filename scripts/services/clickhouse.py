"""ClickHouse's own engine for the tests. No registry has a current server, so it is chDB behind a front."""

import tempfile
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from scripts import servers
from scripts.packages import CACHE, from_pypi
from scripts.services import older_python
from scripts.services.processes import serving

VERSION = "26.9.0"
PREFIX = CACHE / f"chdb-{VERSION}"


def install() -> None:
    """Without its dependencies, which only its data frames need."""
    if not (PREFIX / "chdb").exists():
        from_pypi(PREFIX, f"chdb-core=={VERSION}")


@contextmanager
def running() -> Iterator[str]:
    """Gives its URL, with no database."""
    if not (PREFIX / "chdb").exists():
        raise RuntimeError("chDB is not installed: run `make test`, which installs it")
    port = servers.free_port()
    front = Path(__file__).with_name("clickhouse_front.py")
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def is_ready() -> bool:
        with opener.open(f"http://127.0.0.1:{port}/ping", timeout=5) as reply:
            return bool(reply.read())

    with tempfile.TemporaryDirectory(prefix="headwater-clickhouse-") as home:
        command = [older_python.find(), "-S", "-P", front, port, servers.USER, servers.PASSWORD]
        # Far from UTC, so that a value that leans on the server's zone shows.
        with serving(command, Path(home), is_ready, {"PYTHONPATH": str(PREFIX), "TZ": "Asia/Kolkata"}):
            yield f"clickhouse://{servers.USER}:{servers.PASSWORD}@127.0.0.1:{port}"
