"""Keeps the dirty rows of one execution of a step, with what a replay needs of it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from headwater.connectors.protocols import DirtyRow
from headwater.control.dirty.lineage import pack_plan
from headwater.control.runs.task import RunRequest
from headwater.engine.bound_write import BoundWrite
from headwater.engine.context import PlanLineage

# A single copy opens the store while its rows already move.
if TYPE_CHECKING:
    from sqlalchemy import Connection


@dataclass(frozen=True)
class Chunk:
    step: str
    table: str
    rows: Sequence[DirtyRow]
    write: BoundWrite | None
    first: int
    """How many rows its write had set aside before."""
    plan: PlanLineage | None

    def save(self, store: Connection, run_id: str, request: RunRequest) -> None:
        from headwater.store import dirty_writes

        write = self.write
        if write and not self.first:
            name = write.target.connection
            stored = dirty_writes.StoredWrite(write.id, self.step, name, _id_of(store, request, name), False)
            dirty_writes.add(store, run_id, stored, write.to_json() | {"plan": pack_plan(self.plan, write)})
        write_id = write.id if write else None
        dirty_writes.add_rows(store, run_id, self.step, self.table, self.rows, write_id, self.first)


@dataclass(frozen=True)
class Success:
    write: BoundWrite
    rows: Sequence[DirtyRow] = ()

    def save(self, store: Connection, run_id: str, request: RunRequest) -> None:
        from headwater.store import dirty_writes

        dirty_writes.succeed(store, self.write.id, self.write.read_again)


Entry = Chunk | Success


class Keeper:
    def __init__(self, step: str) -> None:
        self._step = step
        self._writes: dict[str, BoundWrite] = {}
        self._counts = Counter[str]()

    def chunk(
        self, table: str, rows: Sequence[DirtyRow], write: BoundWrite | None, plan: PlanLineage | None
    ) -> Chunk:
        first = 0
        if write:
            self._writes[write.id], first = write, self._counts[write.id]
            self._counts[write.id] += len(rows)
        return Chunk(self._step, table, rows, write, first, plan)

    def successes(self) -> list[Success]:
        return [Success(write) for write in self._writes.values()]


def _id_of(store: Connection, request: RunRequest, name: str) -> str | None:
    """None for a connection that was given with the run, whatever is stored under its name."""
    from headwater.store import resources

    # Only a file or a single copy that is run on the spot has no ids, and there only stored ones are shared.
    if not (request.claimed or request.task.resource_id) and request.connections[name].is_shared:
        return resources.ids_of(store, "connection", [name]).get(name)
    return request.task.connection_ids.get(name)
