"""The plans in the graph, and the links that are made from them."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, fields
from datetime import datetime
from typing import Any, Literal

from sqlalchemy import Connection, Select, delete, func, insert, select, update

from headwater.lineage.graph.links import Arrow, link_in, text_of
from headwater.store.among import among
from headwater.store.graph.tasks import WITH_RESOURCES, Sight
from headwater.store.tables import lineage_links as links
from headwater.store.tables import lineage_parts as parts
from headwater.store.tables import lineage_plans as plans
from headwater.store.tables import lineage_tasks as tasks

Origin = Literal["run", "definition", "replay", "event"]
Completeness = Literal["COMPLETE", "PARTIAL", "UNAVAILABLE"]
WITH_TASKS = WITH_RESOURCES.join(parts, parts.c.task_id == tasks.c.id)


@dataclass(frozen=True)
class StoredPart:
    id: str
    task_id: str
    name: str
    origin: Origin
    version: int | None
    run_id: str | None
    time: datetime
    status: Completeness
    digest: str


_ROWS = select(*(parts.c[field.name] for field in fields(StoredPart)))


def _fetch(connection: Connection, query: Select[*tuple[Any, ...]]) -> list[StoredPart]:
    return [StoredPart(*row) for row in connection.execute(query)]


def of(connection: Connection, ids: Collection[str]) -> dict[str, StoredPart]:
    return {part.id: part for part in _fetch(connection, _ROWS.where(among(parts.c.id, ids)))}


def tasks_of(connection: Connection, ids: Collection[str]) -> dict[str, str]:
    query = select(parts.c.id, parts.c.task_id).where(among(parts.c.id, ids))
    return dict(connection.execute(query).all())


def of_task(connection: Connection, task_id: str) -> list[StoredPart]:
    return sorted(_fetch(connection, _ROWS.where(parts.c.task_id == task_id)), key=lambda part: part.name)


def incomplete(connection: Connection, sight: Sight, after: tuple[str, str], limit: int) -> list[StoredPart]:
    """By status, and then by id."""
    query = _ROWS.select_from(WITH_TASKS).where(parts.c.status > "COMPLETE", sight.condition())
    later = (parts.c.status > after[0]) | ((parts.c.status == after[0]) & (parts.c.id > after[1]))
    return _fetch(connection, query.where(later).order_by(parts.c.status, parts.c.id).limit(limit))


def counts(connection: Connection, sight: Sight) -> tuple[int, int]:
    """Of tasks, and of the parts that are not complete."""
    query = select(func.count(parts.c.task_id.distinct()), func.count().filter(parts.c.status != "COMPLETE"))
    with_tasks, incomplete = connection.execute(query.select_from(WITH_TASKS).where(sight.condition())).one()
    return with_tasks, incomplete


def add(connection: Connection, part: StoredPart, document: bytes) -> None:
    connection.execute(insert(parts), vars(part))
    connection.execute(insert(plans), {"part_id": part.id, "document": document})


def change(connection: Connection, part: StoredPart) -> None:
    """One whose plan is the same."""
    connection.execute(update(parts).where(parts.c.id == part.id), vars(part))


def remove(connection: Connection, part_id: str) -> None:
    """With its plan, links and mentions."""
    connection.execute(delete(parts).where(parts.c.id == part_id))


def document_of(connection: Connection, part_id: str) -> bytes:
    return bytes(connection.scalars(select(plans.c.document).where(plans.c.part_id == part_id)).one())


def link(connection: Connection, arrows: Sequence[Arrow]) -> None:
    """All those of one part."""
    rows = [
        {"part_id": part, "number": number, "source": source, "target": target, "link": text_of(own)}
        for number, (part, source, target, own) in enumerate(arrows)
    ]
    if rows:
        connection.execute(insert(links), rows)


def arrows(
    connection: Connection, by: Literal["source", "target", "part_id"], ids: Collection[str]
) -> Iterator[Arrow]:
    query = select(*links.c["part_id", "source", "target", "link"])
    rows = connection.execute(query.where(among(links.c[by], ids))).all()
    return (Arrow(part, source, target, link_in(text)) for part, source, target, text in rows)


def linked(connection: Connection, by: Literal["source", "target"], ids: Collection[str]) -> set[str]:
    """Those of some tables that are at this end of a link with another."""
    query = select(links.c[by]).where(links.c.source != links.c.target).distinct()
    return set(connection.scalars(query.where(among(links.c[by], ids))))
