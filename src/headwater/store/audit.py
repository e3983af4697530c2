"""The log of who did what. Entries are added in the transaction of their change, and never altered."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from typing import Any, Literal, TypeAlias

from sqlalchemy import Connection, Select, func, insert, select

from headwater.errors import printable
from headwater.store import batching
from headwater.store.tables import audit

Deed: TypeAlias = Literal[
    "create",
    "edit",
    "rename",
    "move",
    "publish",
    "deploy",
    "roll back",
    "take offline",
    "set control",
    "set secret",
    "delete",
    "restore",
    "purge",
    "grant",
    "set password",
    "sign in",
    "fail to sign in",
    "stop",
    "retry",
    "correct",
    "dismiss",
    "reopen",
    "replay",
    "resolve",
    "backfill",
    "prune",
    "run sql",
    "download",
    "start",
    "start afresh",
    "pause",
    "resume",
    "copy afresh",
    "unpin",
    "compare",
    "repair",
    "tag",
    "untag",
    "rebuild",
    "export",
    "import",
]


@dataclass(frozen=True)
class Entry:
    time: datetime
    actor: str
    action: Deed
    subject_id: str
    kind: str
    """A kind of resource, or folder, user, role, token, run, capture, database, column, lineage or bundle."""
    name: str
    """As it was then."""
    detail: str


_APPEND = insert(audit)
_ADD = _APPEND.returning(audit.c.id)


def add(connection: Connection, entry: Entry) -> int:
    """Gives its number, which no other entry has had."""
    return int(connection.scalars(_ADD, vars(entry)).one())


def append(connection: Connection, entry: Entry) -> None:
    """For one whose number nobody needs."""
    batching.write(connection, _APPEND, [vars(entry)])


def last_bearer(connection: Connection, kinds: Collection[str], name: str) -> str | None:
    """The id of what had this name last."""
    query = select(audit.c.subject_id).where(audit.c.kind.in_(kinds), audit.c.name == name)
    found: str | None = connection.scalar(query.order_by(audit.c.id.desc()).limit(1))
    return found


def last(connection: Connection) -> int:
    return connection.scalar(select(func.max(audit.c.id))) or 0


def last_of_kind(connection: Connection, kind: str) -> int:
    """The number of the latest entry about anything of a kind."""
    return connection.scalar(select(func.max(audit.c.id)).where(audit.c.kind == kind)) or 0


def last_of_kinds(connection: Connection, kinds: tuple[str, ...]) -> tuple[int, ...]:
    return tuple(number or 0 for number in connection.execute(_lasts(kinds)).one())


@cache
def _lasts(kinds: tuple[str, ...]) -> Select[*tuple[Any, ...]]:
    return select(
        *(select(func.max(audit.c.id)).where(audit.c.kind == own).scalar_subquery() for own in kinds)
    )


def latest(
    connection: Connection, subject_id: str | None, actor: str | None, before: int | None, limit: int
) -> list[tuple[int, Entry]]:
    """Newest first, each with its number."""
    query = select(audit)
    if subject_id is not None:
        query = query.where(audit.c.subject_id == subject_id)
    if actor is not None:
        query = query.where(audit.c.actor == printable(actor))
    if before is not None:
        query = query.where(audit.c.id < before)
    rows = connection.execute(query.order_by(audit.c.id.desc()).limit(limit))
    return [(number, Entry(*entry)) for number, *entry in rows]
