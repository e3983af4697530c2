"""The record of each call."""

from collections.abc import Collection, Sequence
from itertools import chain
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, Table, delete, func, select, true

from headwater.store.among import among
from headwater.store.tables import api_calls

_ROWS_AT_A_TIME = 1024
_PRUNED_AT_A_TIME = 20_000


class StoredCall(NamedTuple):
    time: int
    app_id: str
    api_id: str
    version: int | None
    address: str
    status: int
    micros: int
    row_count: int
    detail: str | None


_INSERT = f"INSERT INTO {api_calls.name} ({', '.join(StoredCall._fields)}) VALUES"


class Selection(NamedTuple):
    """Of calls or their tallies."""

    visible: Collection[str] | None = None
    """The apps and APIs whose calls someone may see. None is all, and the calls that reached neither."""
    app_id: str | None = None
    api_id: str | None = None

    def condition(self, table: Table) -> ColumnElement[bool]:
        wanted: ColumnElement[bool] = true()
        if self.visible is not None and not (self.app_id or self.api_id):
            wanted = among(table.c.app_id, self.visible) | among(table.c.api_id, self.visible)
        for column, own_id in ((table.c.app_id, self.app_id), (table.c.api_id, self.api_id)):
            wanted &= true() if own_id is None else column == own_id
        return wanted


def add(connection: Connection, calls: Sequence[StoredCall]) -> None:
    # Many rows in a statement. For each statement the driver gives up the interpreter's lock, and a busy
    # event loop would make it wait for that again and again, with the store locked meanwhile.
    row = f"({', '.join(['?' if connection.dialect.name == 'sqlite' else '%s'] * len(StoredCall._fields))})"
    start = 0
    while left := len(calls) - start:
        # A power of two, since the driver keeps each statement that it has seen, at half a megabyte.
        count = min(_ROWS_AT_A_TIME, 1 << left.bit_length() - 1)
        values = tuple(chain.from_iterable(calls[start : start + count]))
        connection.exec_driver_sql(f"{_INSERT} {', '.join([row] * count)}", values)
        start += count


def latest(
    connection: Connection, selection: Selection, statuses: range, before: int | None, limit: int
) -> list[tuple[int, StoredCall]]:
    query = select(api_calls).where(selection.condition(api_calls))
    query = query.where(api_calls.c.status.between(statuses[0], statuses[-1]))
    if before is not None:
        query = query.where(api_calls.c.id < before)
    rows = connection.execute(query.order_by(api_calls.c.id.desc()).limit(limit))
    return [(number, StoredCall(*call)) for number, *call in rows]


def prune(connection: Connection, before: int, most: int) -> bool:
    """Some of the oldest. Says whether there may be more."""
    first, last = (connection.scalar(select(end(api_calls.c.id))) or 0 for end in (func.min, func.max))
    is_over = (api_calls.c.time < before) | (api_calls.c.id <= last - most)
    gone = connection.execute(delete(api_calls).where(api_calls.c.id < first + _PRUNED_AT_A_TIME, is_over))
    return gone.rowcount > _PRUNED_AT_A_TIME // 2
