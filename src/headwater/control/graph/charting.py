"""One transaction that changes the graph."""

import hashlib
from collections.abc import Collection, Iterable
from dataclasses import replace
from datetime import UTC, datetime

from sqlalchemy import Connection

from headwater.control.graph.documents import fields_of, packed, plan_in, unpacked
from headwater.control.graph.feeding import Provenance, part_id
from headwater.control.graph.locating import located
from headwater.engine.context import PlanLineage
from headwater.lineage.graph.links import arrows_of
from headwater.lineage.graph.names import Claim
from headwater.store.graph import claims, parts, tables, tasks
from headwater.store.graph.parts import StoredPart
from headwater.store.graph.tables import StoredTable
from headwater.store.graph.tasks import Author


def stored_plan(store: Connection, own_id: str) -> PlanLineage:
    return plan_in(unpacked(parts.document_of(store, own_id)))


class Chart:
    """It must be closed before its transaction ends."""

    def __init__(self, store: Connection) -> None:
        self.store = store
        self._instances = claims.instances(store)
        self._touched: set[str] = set()
        self._named: dict[str, StoredTable] = {}

    def put(self, author: Author, name: str, plan: PlanLineage, source: Provenance) -> None:
        own_id, lineage = part_id(author.id, name), plan.lineage
        before = parts.of(self.store, [own_id]).get(own_id)
        if before and source.origin == "run":
            plan = _completed(plan, stored_plan(self.store, own_id))
        document = packed(**fields_of(plan))
        part = StoredPart(
            own_id,
            author.id,
            name,
            status=lineage.status.value,
            digest=hashlib.sha256(document).hexdigest()[:32],
            **vars(source),
        )
        tasks.put(self.store, author)
        if before and before.digest == part.digest:
            parts.change(self.store, part)
            return
        self._remove([own_id] if before else [])
        if lineage.targets or lineage.issues:
            self._add(part, document)

    def keep(self, task_id: str, names: Collection[str]) -> None:
        """A task that is left with no part goes too."""
        own = parts.of_task(self.store, task_id)
        self._remove(going := [part.id for part in own if part.name not in names])
        if len(going) == len(own):
            tasks.remove(self.store, task_id)

    def claim(self, connection_id: str, claim: Claim | None) -> None:
        """Tables move if their instance has another name now."""
        claims.put(self.store, connection_id, claim, datetime.now(UTC))
        self.close()
        before, self._instances = self._instances, claims.instances(self.store)
        self.index_again(tables.parts_on(self.store, before.moved_in(self._instances)))

    def index_again(self, ids: Iterable[str]) -> None:
        for part in parts.of(self.store, list(ids)).values():
            document = parts.document_of(self.store, part.id)
            self._remove([part.id])
            self._add(part, document)

    def touch(self, table_ids: Iterable[str]) -> None:
        self._touched.update(table_ids)

    def close(self) -> None:
        tables.settle(self.store, self._touched, self._named)
        self._touched, self._named = set(), {}

    def _add(self, part: StoredPart, document: bytes) -> None:
        # From the document, so that a part is the same whenever it is indexed.
        found = located(plan_in(unpacked(document)), part.task_id, self._instances)
        parts.add(self.store, part, document)
        parts.link(self.store, arrows_of(part.id, found.lineage))
        tables.mention(self.store, part.id, list(found.mentions.values()))
        self._named |= {own_id: mention.table for own_id, mention in found.mentions.items()}
        self.touch(found.mentions)

    def _remove(self, ids: Collection[str]) -> None:
        self.touch(table_id for table_id, _ in tables.mentioned_by(self.store, ids))
        for own_id in ids:
            parts.remove(self.store, own_id)


def _completed(plan: PlanLineage, before: PlanLineage) -> PlanLineage:
    """With the SQL as it is written, and for a run's record the columns that it does not list."""
    return replace(plan, datasets={**before.datasets, **plan.datasets}, sql=before.sql)
