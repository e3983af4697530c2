"""One connection to DuckDB. Its errors are sorted here, once."""

import os
import re
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import duckdb

from headwater.connectors import embedded
from headwater.connectors.cancellation import Cancellation
from headwater.errors import Cancelled, ConnectionFailed, HeadwaterError
from headwater.spec.connections import DuckDbConnection

# Users' SQL reaches no other file, no extension and no Python variable.
CONFINED: dict[str, Any] = {
    "enable_external_access": False,
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
}
_CHANGES = ("INSERT", "UPDATE", "DELETE", "MERGE_INTO", "CREATE")
# A file that one thread is still closing cannot be opened by another.
_opening = threading.Lock()


class Client:
    def __init__(self, connection: duckdb.DuckDBPyConnection, label: str, cancellation: Cancellation) -> None:
        self.connection = connection
        self.label = label
        self.cancellation = cancellation

    @contextmanager
    def errors(self) -> Iterator[None]:
        self.cancellation.check()
        try:
            yield
        # An error in the middle of a result comes through Arrow, as an OSError.
        except (duckdb.Error, OSError) as error:
            if self.cancellation.requested:
                raise Cancelled from None
            raise HeadwaterError(": ".join(filter(None, [self.label, summary(error)]))) from None

    @property
    def in_transaction(self) -> bool:
        # Outside a transaction, each statement has one of its own.
        return self.query("SELECT txid_current()") == self.query("SELECT txid_current()")

    def query(self, sql: str, parameters: Any = None) -> list[Any]:
        with self.errors():
            return self.connection.execute(sql, parameters).fetchall()

    def execute(self, sql: str) -> int:
        """Run a statement without holding the rows that it may return; give the number that it changed."""
        with self.errors():
            changes = any(part.type.name in _CHANGES for part in self.connection.extract_statements(sql))
            result = self.connection.execute(sql)
            if changes and [column[0] for column in result.description] == ["Count"]:
                return int(sum(count for (count,) in result.fetchall()))
            while result.fetchmany(10_000):
                pass
            return 0


def summary(error: Exception) -> str:
    text = re.split(r"\n\s*(?:LINE \d+:|Candidate functions:|Possible solutions:)", str(error))[0]
    return " ".join(re.sub(r"^([A-Z][\w ]+ Error: )+", "", text).split())


@contextmanager
def open_client(spec: DuckDbConnection, cancellation: Cancellation, *, create: bool) -> Iterator[Client]:
    """An open file locks out every other process, so it is opened for one operation and never pooled."""
    embedded.check_place(spec, "DuckDB", create=create)
    read_only = Path(spec.path).exists() and not os.access(spec.path, os.W_OK)
    deadline = time.monotonic() + spec.lock_timeout
    while True:
        try:
            with _opening:
                connection = duckdb.connect(spec.path, read_only, CONFINED)
            break
        except duckdb.Error as error:
            if "Could not set lock" not in str(error):
                raise ConnectionFailed(
                    f"cannot open the DuckDB database {spec.path}: {summary(error)}"
                ) from None
            if time.monotonic() > deadline:
                raise embedded.locked_out(spec) from None
        cancellation.sleep(0.05)
    try:
        with cancellation.interrupting(connection.interrupt):
            client = Client(connection, spec.path, cancellation)
            client.execute("SET TimeZone = 'UTC'; SET enable_progress_bar = false")
            yield client
    finally:
        # Closing rolls back whatever was not committed.
        with _opening:
            connection.close()
