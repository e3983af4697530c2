"""The diagram of a collected task, or of any task that the graph can have."""

import re
from contextlib import suppress

from headwater.connectors.cancellation import Cancellation
from headwater.control.access.actors import Actor
from headwater.control.exchange.collecting import show_collected
from headwater.control.exchange.diagrams import Diagram, diagram_of
from headwater.control.graph.asking import StoredGraph, asking
from headwater.control.graph.finding import find_task
from headwater.control.graph.impact import labels_of
from headwater.control.graph.locating import located
from headwater.control.graph.sketches import outlined
from headwater.control.workspace import Workspace
from headwater.errors import NotFound
from headwater.spec.kinds import TRACED_KINDS
from headwater.store import resources
from headwater.store.graph import parts


def diagram_of_task(workspace: Workspace, actor: Actor, ref: str, *, cancellation: Cancellation) -> Diagram:
    """A resource that is not in the graph is traced as its draft."""
    if re.fullmatch("[0-9]{1,19}", ref):
        # A resource's name may be a number too.
        with suppress(NotFound):
            return show_collected(workspace, actor, int(ref)).diagram
    with asking(workspace, actor, cancellation) as graph:
        task, instances = find_task(graph, _by_name(graph, ref)), graph.instances
        plans = [graph.plan(part)[0] for part in parts.of_task(graph.store, task.id)]
    if not plans and task.kind in TRACED_KINDS and task.is_stored:
        _, (outline,), _ = outlined(workspace, actor, f"{task.kind}:{task.name}", ["draft"], cancellation)
        plans = [located(plan, task.id, instances) for plan in outline.values()]
    mentions = [pair for plan in plans for pair in plan.mentions.items()]
    columns: dict[str, list[str]] = {}
    for key, mention in mentions:
        columns.setdefault(key, []).extend(column[0] for column in mention.columns)
    names = labels_of({mention.table for _, mention in mentions})
    return diagram_of((plan.lineage for plan in plans), columns, names)


def _by_name(graph: StoredGraph, ref: str) -> str:
    """The graph knows by id only the resources that it has."""
    found = resources.get_if_any(graph.store, ref) if len(ref) == 36 else None
    is_seen = found and not found.deleted_at and graph.read.rights.on(found)
    return f"{found.kind}:{found.name}" if found and is_seen else ref
