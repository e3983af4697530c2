"""The leases of replications, captures and streams. A holder is a token that one process has made up."""

from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import Connection, Table, select, update


@dataclass(frozen=True, kw_only=True)
class Leased:
    id: str
    holder: str | None = None
    host: str | None = None
    machine: str | None = None
    """Among which processes `pid` means something."""
    pid: int | None = None
    lease_until: datetime | None = None


@dataclass(frozen=True, kw_only=True)
class Served(Leased):
    """One that workers start."""

    not_before: datetime | None = None
    has_given_up: bool = False


def take(connection: Connection, table: Table, before: Leased, after: Leased) -> bool:
    """Unless someone has taken or renewed it since it was read."""
    is_same = [table.c[name] == getattr(before, name) for name in ("id", "holder", "lease_until")]
    return bool(connection.execute(update(table).where(*is_same).values(vars(after))).rowcount)


def renew(connection: Connection, table: Table, lease: Leased) -> bool:
    is_own = (table.c.id == lease.id) & (table.c.holder == lease.holder)
    return bool(connection.execute(update(table).where(is_own).values(vars(lease))).rowcount)


def holders(connection: Connection, table: Table) -> set[str]:
    return set(connection.scalars(select(table.c.holder).where(table.c.holder.is_not(None))))


def give_up(connection: Connection, table: Table, row_id: str, holder: str) -> bool:
    is_own = (table.c.id == row_id) & (table.c.holder == holder)
    return bool(
        connection.execute(update(table).where(is_own).values(holder=None, lease_until=None)).rowcount
    )
