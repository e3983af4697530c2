"""Opens a file for one operation. It locks out every other process, so it is never kept open."""

import os
import threading
import time
import uuid
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

import duckdb

from headwater.connectors import embedded
from headwater.connectors.cancellation import Cancellation
from headwater.connectors.duckdb.client import Client, summary
from headwater.errors import ConnectionFailed
from headwater.spec.connections import DuckDbConnection
from headwater.sql.dialects import DUCKDB

T = TypeVar("T")

_NO_EXTENSIONS: dict[str, Any] = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}
# Users' SQL reaches no other file, no extension and no Python variable.
_CONFINED = _NO_EXTENSIONS | {"enable_external_access": False}
_FACTS = """
SELECT current_database(), current_setting('allowed_paths'), current_setting('temp_directory')
"""

# A file that one thread is still closing cannot be opened by another.
_opening = threading.Condition()
# One engine at a time may have a file. Another would be refused, and its attempt would undo the file's lock.
_wanted: Counter[str] = Counter()
_attached: set[str] = set()


@contextmanager
def open_client(spec: DuckDbConnection, cancellation: Cancellation, *, create: bool) -> Iterator[Client]:
    """In an engine that those who have the file open share, and that ends with the last of them."""
    embedded.check_place(spec, "DuckDB", create=create)
    read_only = Path(spec.path).exists() and not os.access(spec.path, os.W_OK)

    def connect() -> duckdb.DuckDBPyConnection:
        with _opening:
            return duckdb.connect(spec.path, read_only, _CONFINED)

    with _sharing(os.path.realpath(spec.path), cancellation):
        connection = _once_unlocked(connect, spec, cancellation)
        try:
            with _client(connection, spec, cancellation) as client:
                yield client
        finally:
            # Closing rolls back whatever was not committed.
            with _opening:
                connection.close()


class Engine:
    """Outlasts its file's openings: to start DuckDB costs several times as much as to open a file."""

    def __init__(self, spec: DuckDbConnection, like: Client) -> None:
        """`like` has the file open. SQL will know it by the same name, and reach no more than there."""
        self._spec = spec
        ((name, paths, spill),) = like.query(_FACTS)
        self._name = DUCKDB.quote(name)
        # It may end while another process has the file, and then removes what is in this folder.
        spill += f"-{uuid.uuid4().hex[:8]}"
        with like.errors():
            self._connection = duckdb.connect(config=_NO_EXTENSIONS | {"temp_directory": spill})
            # Or a table that is made in `memory` would be lost in silence.
            self._connection.execute(
                "ATTACH ':memory:' AS _headwater_idle; USE _headwater_idle; DETACH memory; "
                f"SET allowed_paths = [{DUCKDB.literal(paths)}]; SET enable_external_access = false"
            )

    @contextmanager
    def open_client(self, cancellation: Cancellation) -> Iterator[Client]:
        spec, path = self._spec, os.path.realpath(self._spec.path)
        with _opening:
            if is_free := not _wanted[path] and path not in _attached:
                _attached.add(path)
        if not is_free:
            with open_client(spec, cancellation, create=True) as client:
                yield client
            return
        with ExitStack() as stack:
            stack.callback(_let_go, path)
            attach = f"ATTACH {DUCKDB.string(spec.path)} AS {self._name} (TYPE duckdb)"
            _once_unlocked(lambda: self._connection.execute(attach), spec, cancellation)
            stack.callback(self._detach)
            connection = stack.enter_context(closing(self._connection.cursor()))
            client = stack.enter_context(_client(connection, spec, cancellation))
            client.execute(f"USE {self._name}")
            yield client

    def _detach(self) -> None:
        try:
            self._connection.execute(f"DETACH {self._name}")
        except duckdb.Error:
            self.close()

    def close(self) -> None:
        with suppress(duckdb.Error):
            self._connection.close()


@contextmanager
def _sharing(path: str, cancellation: Cancellation) -> Iterator[None]:
    try:
        with _opening:
            _wanted[path] += 1
            while not _opening.wait_for(lambda: path not in _attached, 0.05):
                cancellation.check()
        yield
    finally:
        with _opening:
            _wanted[path] -= 1


def _let_go(path: str) -> None:
    with _opening:
        _attached.remove(path)
        _opening.notify_all()


def _once_unlocked(attempt: Callable[[], T], spec: DuckDbConnection, cancellation: Cancellation) -> T:
    deadline = time.monotonic() + spec.lock_timeout
    while True:
        try:
            return attempt()
        except duckdb.Error as error:
            if "Could not set lock" not in str(error):
                raise ConnectionFailed(
                    f"cannot open the DuckDB database {spec.path}: {summary(error)}"
                ) from None
            if time.monotonic() > deadline:
                raise embedded.locked_out(spec) from None
        cancellation.sleep(0.05)


@contextmanager
def _client(
    connection: duckdb.DuckDBPyConnection, spec: DuckDbConnection, cancellation: Cancellation
) -> Iterator[Client]:
    with cancellation.interrupting(connection.interrupt):
        client = Client(connection, spec.path, cancellation)
        client.execute("SET TimeZone = 'UTC'; SET enable_progress_bar = false")
        yield client
