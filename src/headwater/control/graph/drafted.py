"""Plans that are not in the store, as a graph: alone, or laid over the stored one."""

from collections.abc import Collection, Iterable, Iterator
from datetime import UTC, datetime

from headwater.control.graph.asking import End, Graph
from headwater.control.graph.feeding import part_id
from headwater.control.graph.locating import Located, located
from headwater.control.graph.outlining import Outline
from headwater.control.graph.views import LineagePart, LineageTask
from headwater.lineage.graph.changes import Change, changes
from headwater.lineage.graph.links import Arrow, arrows_of
from headwater.lineage.graph.names import Instances
from headwater.lineage.model import Lineage
from headwater.store.graph.parts import Completeness
from headwater.store.graph.tables import Columns, StoredTable


class DraftedGraph:
    def __init__(self, instances: Instances) -> None:
        self._instances = instances
        self._under: Graph | None = None
        self._replaced: Collection[str] = ()
        self.parts: dict[str, LineagePart] = {}
        self.plans: dict[str, tuple[Located, str | None]] = {}
        """By their parts' ids, each with its SQL."""
        self._tasks: dict[str, LineageTask] = {}
        self._tables: dict[str, StoredTable] = {}
        self._columns: dict[str, dict[str, str]] = {}
        self._arrows: dict[tuple[End, str], list[Arrow]] = {}

    def add(self, task: LineageTask, outline: Outline, version: int | None = None) -> None:
        self._tasks[task.id] = task
        for name, plan in outline.items():
            own_id, found = part_id(task.id, name), located(plan, task.id, self._instances)
            status: Completeness = plan.lineage.status.value
            self.parts[own_id] = LineagePart(
                own_id, task.id, name, "definition", version, None, datetime.now(UTC), status
            )
            self.plans[own_id] = found, plan.sql
            for table, _, columns in found.mentions.values():
                self._tables[table.id], known = table, self._columns.setdefault(table.id, {})
                known |= {column: known.get(column) or kind for column, kind in columns}
            for arrow in arrows_of(own_id, found.lineage):
                ends: dict[End, str] = {"source": arrow.source, "target": arrow.target, "part_id": own_id}
                for end in ends.items():
                    self._arrows.setdefault(end, []).append(arrow)

    def lay_over(self, under: Graph, replaced: Collection[str] = ()) -> None:
        """`replaced` are the parts of that one which do not show."""
        self._under, self._replaced = under, replaced

    def know(self, tables: Iterable[StoredTable]) -> None:
        """Have them seen, although no plan here mentions them."""
        self._tables |= {table.id: table for table in tables}

    def is_unread(self, own_id: str) -> bool:
        """Whether it has such a part, of which nothing could be traced."""
        return own_id in self.parts and self.parts[own_id].status == "UNAVAILABLE"

    def changes_from(self, before: "DraftedGraph") -> list[Change]:
        # A task that cannot be outlined at all has one part, with no name.
        unread = {
            table
            for key, part in before.parts.items()
            if self.is_unread(key) or (key not in self.parts and self.is_unread(part_id(part.task_id, "")))
            for table in before.plans[key][0].lineage.targets
        }
        return changes(before._making(), self._making(), unread)

    def _making(self) -> list[Lineage]:
        """An app sends the fields that its API has, and makes none."""
        kinds = self.kinds(self.plans)
        return [plan.lineage for key, (plan, _) in self.plans.items() if kinds[key] != "app"]

    def arrows(self, by: End, ids: Collection[str]) -> Iterator[Arrow]:
        yield from (arrow for own_id in ids for arrow in self._arrows.get((by, own_id), ()))
        if self._under:
            yield from (arrow for arrow in self._under.arrows(by, ids) if arrow.part not in self._replaced)

    def tables(self, ids: Collection[str]) -> dict[str, StoredTable]:
        own = {own_id: self._tables[own_id] for own_id in ids if own_id in self._tables}
        return (self._under.tables(ids) if self._under else {}) | own

    def columns(self, ids: Collection[str]) -> dict[str, Columns]:
        own: dict[str, Columns] = {
            key: list(self._columns[key].items()) for key in ids if key in self._columns
        }
        return own | (self._under.columns(ids) if self._under else {})

    def owners(self, part_ids: Collection[str]) -> dict[str, str]:
        own = {own_id: self.parts[own_id].task_id for own_id in part_ids if own_id in self.parts}
        return (self._under.owners(part_ids) if self._under else {}) | own

    def tasks(self, ids: Collection[str]) -> dict[str, LineageTask]:
        own = {own_id: self._tasks[own_id] for own_id in ids if own_id in self._tasks}
        return (self._under.tasks(ids) if self._under else {}) | own

    def kinds(self, part_ids: Collection[str]) -> dict[str, str]:
        own = {key: self._tasks[self.parts[key].task_id].kind for key in part_ids if key in self.parts}
        return (self._under.kinds(part_ids) if self._under else {}) | own
