"""Real database servers for the tests and benchmarks: find or install, start on a free port, stop.

python -m scripts.servers    start all three, print their URLs, stop on Ctrl-C
"""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import psycopg
import pymysql

from scripts.packages import AS_ROOT, CACHE, from_conda_forge

USER = "headwater"
PASSWORD = "Tr1butary-s3cret"
MYSQL_PREFIX = CACHE / "mysql"
OPENSSH_PREFIX = CACHE / "openssh"


@dataclass(frozen=True)
class Server:
    product: str
    port: int
    programs: Path
    restart: Callable[..., None] | None = None
    """Crashes it, or stops it `cleanly`, and starts it again after so many seconds."""

    def url(self, database: str) -> str:
        scheme = "postgresql" if self.product == "postgresql" else "mysql"
        return f"{scheme}://{USER}:{PASSWORD}@127.0.0.1:{self.port}/{database}"

    def connect(self, database: str | None = None) -> Any:
        """A plain driver connection, in autocommit, with every privilege."""
        if self.product == "postgresql":
            return psycopg.connect(self.url(database or "postgres"), autocommit=True)
        return pymysql.connect(
            host="127.0.0.1",
            port=self.port,
            user=USER,
            password=PASSWORD,
            database=database,
            autocommit=True,
            ssl_disabled=True,
            client_flag=pymysql.constants.CLIENT.MULTI_STATEMENTS,
        )


def find(product: str) -> Path | None:
    """The server program of a product, if it is installed."""
    path = os.environ["PATH"] + ":/usr/sbin"
    if product == "postgresql":
        debian = Path("/usr/lib/postgresql").glob("*/bin/postgres")
        candidates = [
            *sorted(debian, key=lambda p: float(p.parts[-3]), reverse=True),
            shutil.which("postgres"),
        ]
    elif product == "mariadb":
        candidates = [shutil.which("mariadbd", path=path)]
    else:
        candidates = [MYSQL_PREFIX / "bin" / "mysqld", shutil.which("mysqld", path=path)]
    for candidate in candidates:
        if candidate and Path(candidate).exists():
            program = Path(candidate).resolve()
            if product != "mysql" or program.name != "mariadbd":
                return program
    return None


def nss_wrapper() -> Path | None:
    """The library that gives the tests' SSH server a user of its own."""
    places = (Path("/usr").glob(f"{folder}/libnss_wrapper.so") for folder in ("lib*", "lib/*"))
    return next((found for place in places for found in place), None)


def chromium() -> str | None:
    """The browser that the web app is tested in. The shell has no window's own pages to render."""
    names = ["chromium-headless-shell", "chromium", "chromium-browser", "google-chrome"]
    return next(filter(None, map(shutil.which, names)), None)


def install_mysql() -> None:
    if not find("mysql"):
        from_conda_forge(MYSQL_PREFIX, "mysql-server=8.4")


def install_openssh() -> None:
    # Debian's package would start a server that the whole network can reach.
    if not (OPENSSH_PREFIX / "bin" / "sshd").exists():
        from_conda_forge(OPENSSH_PREFIX, "openssh")


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


@contextmanager
def running(product: str, *, durable: bool = False, options: Sequence[str] = ()) -> Iterator[Server]:
    """Start an empty server on loopback. Its zone is +05:30, so that code which leans on it fails."""
    program = find(product)
    if program is None:
        raise RuntimeError(f"{product} is not installed: run `make test`, which installs it")
    server = Server(product, free_port(), program.parent)
    launch = _launch_postgresql if product == "postgresql" else _launch_mysql
    with tempfile.TemporaryDirectory(prefix=f"headwater-{product}-") as name:
        log = Path(name) / "server.log"
        # PostgreSQL refuses to run as root.
        user = "nobody" if AS_ROOT and product == "postgresql" else None
        if user:
            shutil.chown(name, user)

        def spawn(command: Sequence[object]) -> subprocess.Popen[bytes]:
            with log.open("ab") as output:
                words = [str(word) for word in command]
                return subprocess.Popen(
                    words, stdout=output, stderr=output, user=user, cwd=name, start_new_session=True
                )

        def kill() -> None:
            # The data is thrown away or recovered, so take each server's quickest way out.
            process.send_signal(signal.SIGQUIT if product == "postgresql" else signal.SIGKILL)
            process.wait()

        def restart(seconds: float, *, cleanly: bool = False) -> None:
            nonlocal process
            if cleanly:
                process.send_signal(signal.SIGINT if product == "postgresql" else signal.SIGTERM)
                process.wait()
            kill()
            time.sleep(seconds)
            _await(server, process := spawn(command), log)

        process = spawn(command := [*launch(server, program, Path(name), durable, spawn), *options])
        try:
            _await(server, process, log)
            yield replace(server, restart=restart)
        finally:
            kill()


Spawn = Callable[[Sequence[object]], subprocess.Popen[bytes]]


def _launch_postgresql(
    server: Server, program: Path, home: Path, durable: bool, spawn: Spawn
) -> list[object]:
    (home / "password").write_text(PASSWORD)
    access = ["-U", USER, "--pwfile", home / "password", "-A", "scram-sha-256"]
    spawn([program.with_name("initdb"), "-D", "data", "-E", "UTF8", "--locale=C.UTF-8", "-N", *access]).wait()
    settings = ["listen_addresses=127.0.0.1", f"unix_socket_directories={home}", "timezone=Asia/Kolkata"]
    if not durable:
        settings += ["fsync=off", "full_page_writes=off", "wal_level=logical"]
    return [program, "-D", "data", "-p", server.port, *(f"--{setting}" for setting in settings)]


def _launch_mysql(server: Server, program: Path, home: Path, durable: bool, spawn: Spawn) -> list[object]:
    common = ["--no-defaults", f"--datadir={home / 'data'}", *(["--user=root"] if AS_ROOT else [])]
    options = [f"--port={server.port}", "--bind-address=127.0.0.1", f"--socket={home / 'socket'}"]
    if server.product == "mariadb":
        spawn(["mariadb-install-db", *common, "--skip-test-db", "--innodb-log-file-size=8M"]).wait()
    else:
        spawn([program, *common, "--initialize-insecure"]).wait()
        options += ["--mysqlx=OFF"]
    if not durable:
        options += ["--innodb-flush-log-at-trx-commit=0", "--innodb-doublewrite=0"]
        options += [
            "--log-bin=binlog",
            "--sync-binlog=0",
            "--binlog-format=ROW",
            "--binlog-row-metadata=FULL",
        ]
    (home / "init.sql").write_text(
        f"CREATE USER {USER}@'%' IDENTIFIED BY '{PASSWORD}';\n"
        f"GRANT ALL ON *.* TO {USER}@'%' WITH GRANT OPTION;\n"
    )
    return [program, *common, *options, f"--init-file={home / 'init.sql'}", "--default-time-zone=+05:30"]


def _await(server: Server, process: subprocess.Popen[bytes], log: Path) -> None:
    deadline = time.monotonic() + 90
    while True:
        try:
            server.connect().close()
            return
        except (psycopg.OperationalError, pymysql.OperationalError):
            if process.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"{server.product} did not start:\n{log.read_text()}") from None
            time.sleep(0.1)


def _run_until_stopped() -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with ExitStack() as stack:
        for product in ("postgresql", "mariadb", "mysql"):
            server = stack.enter_context(running(product))
            with server.connect() as connection:
                connection.cursor().execute("CREATE DATABASE scratch")
            print(product, server.url("scratch"), flush=True)
        try:
            signal.pause()
        except KeyboardInterrupt:
            return


if __name__ == "__main__":
    _run_until_stopped()
