"""The graph as one actor sees it, in one transaction."""

import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property, partial
from typing import Literal, Protocol

from headwater.connectors.cancellation import Cancellation
from headwater.control.access.actors import Actor
from headwater.control.graph.charting import stored_plan
from headwater.control.graph.keeping import catch_up
from headwater.control.graph.locating import Located, located
from headwater.control.graph.views import LineagePart, LineageTable, LineageTask
from headwater.control.lifecycle.reading import Reading, reading
from headwater.control.workspace import Workspace
from headwater.errors import NotFound
from headwater.lineage.graph.links import Arrow
from headwater.lineage.graph.names import APIS, Instances
from headwater.lineage.graph.walking import Fetch
from headwater.lineage.model import Lineage
from headwater.store.graph import claims, parts, tables, tasks
from headwater.store.graph.parts import StoredPart
from headwater.store.graph.tables import Columns, StoredTable
from headwater.store.graph.tasks import ALL, Sight
from headwater.store.tables import ROOT

End = Literal["source", "target", "part_id"]


class Graph(Protocol):
    """Tables and tasks that may not be seen are left out. Arrows never are."""

    def arrows(self, by: End, ids: Collection[str]) -> Iterable[Arrow]: ...

    def tables(self, ids: Collection[str]) -> dict[str, StoredTable]: ...

    def columns(self, ids: Collection[str]) -> dict[str, Columns]: ...

    def owners(self, part_ids: Collection[str]) -> dict[str, str]:
        """The id of each one's task."""

    def tasks(self, ids: Collection[str]) -> dict[str, LineageTask]: ...

    def kinds(self, part_ids: Collection[str]) -> dict[str, str]:
        """That of each one's task, seen or not."""


def following(graph: Graph, *, upstream: bool = False) -> Fetch:
    return partial(graph.arrows, "target" if upstream else "source")


def shown_table(table: StoredTable) -> LineageTable:
    return LineageTable(*table)


def shown_part(part: StoredPart) -> LineagePart:
    return LineagePart(**{name: value for name, value in vars(part).items() if name != "digest"})


def shown_task(task: tasks.StoredTask) -> LineageTask:
    return LineageTask(task.id, task.kind, task.name, task.is_stored, task.status, task.status_at)


class StoredGraph:
    def __init__(self, read: Reading) -> None:
        self.read, self.store, rights = read, read.store, read.rights
        sees_outside = "lineage" in rights.permissions or bool(rights.on_folder(ROOT))
        self.sight = Sight(rights.scope, read.actor.name, sees_outside, rights.is_admin)

    @cached_property
    def instances(self) -> Instances:
        return claims.instances(self.store)

    def arrows(self, by: End, ids: Collection[str]) -> Iterable[Arrow]:
        return parts.arrows(self.store, by, ids)

    def tables(self, ids: Collection[str]) -> dict[str, StoredTable]:
        return tables.of(self.store, ids, self.sight)

    def columns(self, ids: Collection[str]) -> dict[str, Columns]:
        return tables.columns_of(self.store, ids)

    def owners(self, part_ids: Collection[str]) -> dict[str, str]:
        return parts.tasks_of(self.store, part_ids)

    def tasks(self, ids: Collection[str]) -> dict[str, LineageTask]:
        return {own_id: shown_task(own) for own_id, own in tasks.of(self.store, ids, self.sight).items()}

    def kinds(self, part_ids: Collection[str]) -> dict[str, str]:
        owners = self.owners(part_ids)
        found = tasks.of(self.store, set(owners.values()), ALL)
        return {key: found[owner].kind for key, owner in owners.items()}

    def part(self, part_id: str) -> tuple[LineageTask, StoredPart]:
        part = parts.of(self.store, [part_id] if re.fullmatch("[0-9a-f]{32}", part_id) else []).get(part_id)
        if part is None or (task := self.tasks([part.task_id]).get(part.task_id)) is None:
            raise NotFound("the graph has no such part, or no longer")
        return task, part

    def plan(self, part: StoredPart) -> tuple[Located, str | None]:
        """With its SQL. That of a grant is empty to whoever may view the app and not the API."""
        plan = stored_plan(self.store, part.id)
        found = located(plan, part.task_id, self.instances)
        apis = {key for key, own in found.mentions.items() if own.table.instance == APIS}
        if apis and apis - self.tables(apis).keys():
            return Located(Lineage(plan.lineage.status), {}), None
        return found, plan.sql


@contextmanager
def asking(workspace: Workspace, actor: Actor, cancellation: Cancellation) -> Iterator[StoredGraph]:
    """It has all that was queued before."""
    catch_up(workspace, cancellation)
    with reading(workspace, actor) as read:
        yield StoredGraph(read)
