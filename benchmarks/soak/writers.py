"""Changes a source all the time. Its balances always add up to 0."""

from collections.abc import Iterator
from contextlib import suppress
from decimal import Decimal
from typing import Any

import psycopg
import pymysql

from benchmarks.soak.databases import ACCOUNTS, DRIVER_ERRORS, Database
from benchmarks.soak.pacing import Paced

_ITEMS, _SHELVES = 500, 20
_AWAY = (psycopg.OperationalError, pymysql.OperationalError, pymysql.InterfaceError)


class Writer(Paced):
    def __init__(self, source: Database, seed: int, rate: float) -> None:
        super().__init__(f"{seed} {source.name}", rate)
        self._source = source
        self._connection: Any = None
        self.commits = 0

    def turn(self) -> None:
        try:
            self._connection = self._connection or self._source.connect()
            with self._connection.cursor() as cursor:
                cursor.execute("BEGIN")
                for statement, values in self._statements():
                    cursor.execute(statement, values)
                is_kept = self.chance.random() > 0.03
                cursor.execute("COMMIT" if is_kept else "ROLLBACK")
            self.commits += is_kept
        except _AWAY:
            self.close()

    def close(self) -> None:
        if connection := self._connection:
            self._connection = None
            with suppress(*DRIVER_ERRORS):
                connection.close()

    def _statements(self) -> Iterator[tuple[str, tuple[object, ...]]]:
        pick = self.chance.randrange
        amount, item, shelf = Decimal(pick(1, 100_000)) / 100, pick(_ITEMS), pick(_SHELVES)
        yield "UPDATE accounts SET balance = balance - %s WHERE id = %s", (amount, pick(ACCOUNTS))
        yield "INSERT INTO events (note) VALUES (%s)", (self.note(),)
        match self.chance.choices(["put", "move", "drop", "mark", "wipe", "all"], [30, 30, 15, 20, 4, 1])[0]:
            case "put":
                yield "DELETE FROM items WHERE id = %s", (item,)
                yield "INSERT INTO items VALUES (%s, %s, %s, %s)", (item, shelf, pick(1000), self.note())
            case "move":
                yield "UPDATE items SET shelf = %s, note = NULL WHERE id = %s", (shelf, item)
            case "drop":
                yield "DELETE FROM items WHERE id = %s", (item,)
            case "mark":
                yield "INSERT INTO marks VALUES (%s, %s)", (shelf, self.note())
            case "wipe":
                yield "DELETE FROM marks WHERE shelf = %s", (shelf,)
            case "all":
                yield "UPDATE items SET amount = amount + %s", (pick(1, 10),)
        yield "UPDATE accounts SET balance = balance + %s WHERE id = %s", (amount, pick(ACCOUNTS))
