"""Lists of resources, in a time that follows the page and not the store.

Reading in order until a page is full is quick when many match, and fetching the matches is quick when few
do. Neither database can know which of the two holds for a word or a person, so a probe finds out.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from sqlalchemy import ColumnElement, Connection, Select, case, select

from headwater.store.among import among
from headwater.store.resources import LIVE, ROWS, Scope, StoredResource, fetch
from headwater.store.tables import audit, resources, search_texts

_FEW = 300


@dataclass(frozen=True)
class Matching:
    conditions: Sequence[ColumnElement[bool]] = (LIVE,)
    is_narrowed: bool = False

    def folder_ids(self, connection: Connection) -> Collection[str] | None:
        """Where all the matches are, if they are few."""
        found = (
            _if_few(connection, select(resources.c.folder_id).where(*self.conditions))
            if self.is_narrowed
            else None
        )
        return found and set(found)


def matching(
    connection: Connection, scope: Scope, kinds: Collection[str], words: Collection[str], editor: str | None
) -> Matching:
    conditions: list[ColumnElement[bool]] = [resources.c.kind.in_(kinds)] if kinds else []
    is_narrowed = bool(kinds)
    sources = []
    if words:
        has_words = (search_texts.c.text.contains(word.casefold(), autoescape=True) for word in words)
        sources.append(select(search_texts.c.resource_id).where(*has_words))
    if editor is not None:
        sources.append(select(audit.c.subject_id).where(audit.c.actor == editor, audit.c.kind != "database"))
    for source in sources:
        if (ids := _if_few(connection, source)) is None:
            conditions.append(source.where(source.selected_columns[0] == resources.c.id).exists())
        else:
            conditions.append(resources.c.id.in_(set(ids)))
            is_narrowed = True
    return Matching([LIVE, scope.condition(), *conditions], is_narrowed)


def _if_few(connection: Connection, query: Select[Any]) -> Sequence[str] | None:
    found = connection.scalars(query.limit(_FEW + 1)).all()
    return found if len(found) <= _FEW else None


def in_folders(
    connection: Connection,
    folder_ids: Sequence[str],
    wanted: Matching | None = None,
    after: tuple[int, str] | None = None,
    limit: int | None = None,
) -> list[StoredResource]:
    """Folder by folder, each in its own order. `after` is a position and an id."""
    query = ROWS.where(among(resources.c.folder_id, folder_ids), *(wanted or Matching()).conditions)
    if after:
        position, later = resources.c.position, resources.c.id > after[1]
        query = query.where(position >= after[0], (position > after[0]) | later)
    if len(folder_ids) > 1:
        ranks = {folder_id: rank for rank, folder_id in enumerate(folder_ids)}
        query = query.order_by(case(ranks, value=resources.c.folder_id))
    return fetch(connection, query.order_by(resources.c.position, resources.c.id).limit(limit))


def recent(
    connection: Connection,
    folder_ids: Collection[str] | None,
    wanted: Matching,
    after: tuple[datetime, str] | None,
    limit: int,
) -> list[StoredResource]:
    """The last edited first."""
    query = ROWS.where(*wanted.conditions)
    if folder_ids is not None:
        query = query.where(among(resources.c.folder_id, folder_ids))
    if after:
        time = resources.c.updated_at
        query = query.where(time <= after[0], (time < after[0]) | (resources.c.id > after[1]))
    return fetch(connection, query.order_by(resources.c.updated_at.desc(), resources.c.id).limit(limit))
