"""One connection to DuckDB. Its errors are sorted here, once."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import duckdb

from headwater.connectors.cancellation import Cancellation
from headwater.errors import Cancelled, HeadwaterError

_CHANGES = ("INSERT", "UPDATE", "DELETE", "MERGE_INTO", "CREATE")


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

    def show(self, name: str, arrow_table: object) -> None:
        """Lets this connection's SQL read it, until another takes its name."""
        with self.errors():
            self.connection.register(name, arrow_table)

    def kinds(self, sql: str) -> list[str]:
        """Of the statements that DuckDB takes it for, such as SELECT."""
        with self.errors():
            return [statement.type.name for statement in self.connection.extract_statements(sql)]

    def execute(self, sql: str) -> int:
        """Run a statement without holding the rows that it may return; give the number that it changed."""
        with self.errors():
            changes = any(kind in _CHANGES for kind in self.kinds(sql))
            result = self.connection.execute(sql)
            if changes and [column[0] for column in result.description] == ["Count"]:
                return int(sum(count for (count,) in result.fetchall()))
            while result.fetchmany(10_000):
                pass
            return 0


def summary(error: Exception) -> str:
    text = re.split(r"\n\s*(?:LINE \d+:|Candidate functions:|Possible solutions:)", str(error))[0]
    return " ".join(re.sub(r"^([A-Z][\w ]+ Error: )+", "", text).split())
