"""Rebuilds the graph, has views read again, and removes what is no resource."""

from headwater.connectors.cancellation import Cancellation
from headwater.control.access.actors import Actor
from headwater.control.graph import feeding
from headwater.control.graph.asking import asking, shown_task
from headwater.control.graph.browsing import LineageSummary, summarise_lineage
from headwater.control.graph.charting import Chart
from headwater.control.graph.finding import find_task
from headwater.control.graph.keeping import catch_up
from headwater.control.graph.statuses import with_statuses
from headwater.control.graph.views import LineageTask, TaskRef
from headwater.control.lifecycle.editing import editing
from headwater.control.lifecycle.reading import Ref
from headwater.control.paging import After, Limit, Page, Word, key_in, page_of
from headwater.control.workspace import Workspace
from headwater.errors import DefinitionError
from headwater.spec.kinds import TRACED_KINDS
from headwater.store import resources
from headwater.store.exchange import replayed_jobs, reported_runs
from headwater.store.graph import parts, tables, tasks
from headwater.store.graph.tasks import ALL
from headwater.store.resources import Scope

_AT_ONCE = 100


def rebuild_lineage(workspace: Workspace, actor: Actor, *, cancellation: Cancellation) -> LineageSummary:
    """From the definitions in force, their runs and the databases' views. What other tools sent is kept."""
    with editing(workspace, actor) as edit:
        edit.rights.need_permission("admin")
        edit.note_of("rebuild", "lineage", "lineage", "the graph")
        live = [
            own
            for kind in ("connection", *TRACED_KINDS)
            for own in resources.of_kind(edit.store, kind, Scope())
        ]
        # Each goes and comes back in turn, so that a question meanwhile waits for a whole graph.
        for own in tasks.stored(edit.store):
            if own.kind != "connection":
                feeding.tell_of_removal(edit.store, own.id)
        for resource in live:
            feeding.tell_of_resource(edit.store, resource)
        kept = [
            part.id for task in tasks.unstored(edit.store, ALL) for part in parts.of_task(edit.store, task.id)
        ]
        kept += [
            part.id for own in live if own.kind == "connection" for part in parts.of_task(edit.store, own.id)
        ]
        known = tables.every_id(edit.store)
    for start in range(0, max(len(kept), len(known)), _AT_ONCE):
        with workspace.store.charting() as store:
            chart = Chart(store)
            chart.index_again(kept[start : start + _AT_ONCE])
            chart.touch(known[start : start + _AT_ONCE])
            chart.close()
    return summarise_lineage(workspace, actor, cancellation=cancellation)


def refresh_views(
    workspace: Workspace, actor: Actor, connection: Ref | None = None, *, cancellation: Cancellation
) -> LineageSummary:
    """Read the views of a connection again; by default of all that you may view."""
    with editing(workspace, actor) as edit:
        named = [edit.find(connection, kind="connection")] if connection else None
        for own in named or resources.of_kind(edit.store, "connection", edit.rights.scope):
            feeding.tell_of_views(edit.store, own.id)
    return summarise_lineage(workspace, actor, cancellation=cancellation)


def list_lineage_tasks(
    workspace: Workspace, actor: Actor, after: After = None, limit: Limit = 100, *, cancellation: Cancellation
) -> Page[LineageTask]:
    """Those that are no resources: what other tools have sent, and what was run from files."""

    def key(task: LineageTask) -> tuple[str, str, str]:
        return task.kind, task.name[:200], task.id

    with asking(workspace, actor, cancellation) as graph:
        last = key_in(after, tuple[Word, Word, Word]) or ("", "", "")
        later = sorted(
            (own for own in map(shown_task, tasks.unstored(graph.store, graph.sight)) if key(own) > last),
            key=key,
        )
        return page_of(later, limit, key, lambda task: with_statuses(graph.store, [task])[0])


def forget_lineage_task(
    workspace: Workspace, actor: Actor, task: TaskRef, *, cancellation: Cancellation
) -> None:
    """Take one that is no resource out of the graph. It comes back if it runs or is sent again."""
    with asking(workspace, actor, cancellation) as graph:
        graph.read.rights.need_permission("lineage")
        if (found := find_task(graph, task, others_first=True)).is_stored:
            raise DefinitionError(
                f'{found.kind} "{found.name}" is a resource, and leaves the graph when it goes offline'
            )
    with editing(workspace, actor) as edit:
        feeding.tell_of_removal(edit.store, found.id)
        reported_runs.forget(edit.store, found.id)
        replayed_jobs.forget(edit.store, found.id)
        edit.note_of("delete", found.id, "lineage", found.name, found.kind)
    catch_up(workspace, cancellation)
