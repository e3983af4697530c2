"""Records dirty rows with the writes that refused them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection, bindparam, insert, select, update

from headwater.connectors.protocols import DirtyRow
from headwater.store.formats import readable, versioned
from headwater.store.tables import dirty_rows, dirty_writes

_ROW = dirty_rows.c


@dataclass(frozen=True)
class StoredWrite:
    id: str
    step: str
    connection_name: str
    """As the step had it."""
    connection_id: str | None
    """None if it is not a stored one."""
    succeeded: bool
    """Its step did, or in a loop that turn of its step."""


def add(connection: Connection, run_id: str, write: StoredWrite, binding: Mapping[str, Any]) -> None:
    connection.execute(
        insert(dirty_writes), {"run_id": run_id, **vars(write), "binding": versioned(**binding)}
    )


def add_rows(
    connection: Connection,
    run_id: str,
    step: str,
    table: str,
    rows: Sequence[DirtyRow],
    write_id: str | None,
    first: int,
) -> None:
    shared = {"run_id": run_id, "step": step, "table_id": table, "write_id": write_id}
    connection.execute(
        insert(dirty_rows),
        [
            shared
            | {"place": row.place, "column_name": row.column, "cause": row.cause, "row_values": row.values}
            | {"number": number, "hindrance": None if row.is_parsed else "unparsed"}
            for number, row in enumerate(rows, first)
        ],
    )


def succeed(connection: Connection, write_id: str, read_again: Sequence[int]) -> None:
    connection.execute(update(dirty_writes).where(dirty_writes.c.id == write_id), {"succeeded": True})
    if read_again:
        row = update(dirty_rows).where(_ROW.write_id == write_id, _ROW.number == bindparam("n"))
        connection.execute(row.values(hindrance="read_again"), [{"n": number} for number in read_again])


def get(connection: Connection, write_id: str) -> StoredWrite:
    query = select(*dirty_writes.c["id", "step", "connection_name", "connection_id", "succeeded"])
    return StoredWrite(*connection.execute(query.where(dirty_writes.c.id == write_id)).one())


def binding_of(connection: Connection, write_id: str) -> Mapping[str, Any]:
    return readable(
        connection.scalars(select(dirty_writes.c.binding).where(dirty_writes.c.id == write_id)).one()
    )
