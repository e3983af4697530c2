"""What a sync would do to each table. No row is read, and none is written."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Literal

from headwater.connectors.cancellation import Cancellation
from headwater.connectors.reuse import reusing
from headwater.engine.context import StepContext
from headwater.engine.sync.choosing import Chosen, choose_tables
from headwater.errors import Cancelled, ConnectionFailed, HeadwaterError
from headwater.spec.connections import Connection
from headwater.spec.syncs import Deletes, Sync
from headwater.sql.types import TEXT

MOST_DESCRIBED = 500


@dataclass(frozen=True)
class PlannedTable:
    name: str
    to: str
    fault: str | None = None
    """Why it would fail."""
    mode: Literal["replace", "upsert", "append"] | None = None
    """None if it has a fault, and past the first 500 tables."""
    key: tuple[str, ...] = ()
    cursor: str | None = None
    deletes: Deletes = "ignore"


def preview_tables(
    job: tuple[Sync, Mapping[str, Connection]], cancellation: Cancellation
) -> list[PlannedTable]:
    with reusing(job[1]) as connections:
        context = StepContext.unobserved(connections, cancellation)
        return [
            _planned(table, context)
            if n < MOST_DESCRIBED and not table.fault
            else PlannedTable(table.name, table.to, table.fault)
            for n, table in enumerate(choose_tables(job[0], context))
        ]


def _planned(table: Chosen, context: StepContext) -> PlannedTable:
    from headwater.engine.endpoints import open_source
    from headwater.engine.sync.planning import plan_of, source_of, target_of

    origin, target = (context.connections[end.connection] for end in (table.sync.source, table.sync.target))
    found = PlannedTable(table.name, table.to)
    try:
        with open_source(source_of(table, origin), context) as source:
            # With a type expected for each column, a reader need not look at its rows.
            described = source.reader.describe(dict.fromkeys(range(len(source.reader.names)), TEXT))
            plan = plan_of(table, described, source.names, target)
            target_of(table, plan, target, source.names)
    except (Cancelled, ConnectionFailed):
        raise
    except HeadwaterError as error:
        return replace(found, fault=error.message)
    cursor = plan.incremental.cursor if plan.incremental else None
    return replace(found, mode=plan.mode, key=plan.key, cursor=cursor, deletes=plan.deletes)
