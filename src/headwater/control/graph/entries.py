"""What each entry of the queue does to the graph. A repeat does no harm."""

from collections.abc import Iterable
from datetime import UTC, datetime

from headwater.control.graph.apps import outline_in_graph, unexpired
from headwater.control.graph.charting import Chart
from headwater.control.graph.documents import plan_in, unpacked
from headwater.control.graph.feeding import Provenance
from headwater.control.graph.looking import Looks, is_usable, stored_claim
from headwater.control.graph.recorded import recorded_plans
from headwater.control.lifecycle.deployed import resource_in_force
from headwater.engine.context import PlanLineage
from headwater.errors import HeadwaterError
from headwater.lineage.model import Lineage
from headwater.spec.apis.apps import App
from headwater.store import resources
from headwater.store.graph import claims, parts, queue, tasks
from headwater.store.graph.queue import Entry
from headwater.store.graph.tasks import ALL, Author
from headwater.store.resources import StoredResource


def carry_out(chart: Chart, entry: Entry, looks: Looks) -> None:
    fields, resource = unpacked(entry.document), resources.get_if_any(chart.store, entry.task_id)
    is_current = entry.version is None or (resource is not None and resource.in_force == entry.version)
    match entry.action:
        case "definition":
            _take_definition(chart, entry, resource, looks)
        case "plan" if is_current:
            author, source = Author(**fields["author"]), fields["source"]
            if author.is_stored or not _is_trial(chart, author):
                source = Provenance(**source | {"time": datetime.fromisoformat(source["time"])})
                chart.put(author, fields["part"], plan_in(fields["plan"]), source)
        case "keep" if is_current:
            chart.keep(entry.task_id, set(fields["parts"]))
        case "status":
            tasks.set_status(
                chart.store, entry.task_id, fields["status"], datetime.fromisoformat(fields["time"])
            )
        case "expiry" if resource:
            _take_app(chart, resource, entry.time)
        case "removal":
            chart.keep(entry.task_id, ())
    if entry.action in ("definition", "views"):
        for connection_id in looks.connections.get(entry.task_id, ()):
            _take_views(chart, connection_id, looks, entry.time)
            _take_again(chart, looks.apis.pop(connection_id, ()), looks, entry.time)


def _author(resource: StoredResource) -> Author:
    return Author(resource.id, resource.kind, resource.name, is_stored=True)


def _is_trial(chart: Chart, author: Author) -> bool:
    """A file that is run by the name of a deployed task is taken for a try at changing that."""
    namesake = resources.find(chart.store, author.kind, author.name) if author.started_by else None
    return bool(namesake and namesake.in_force)


def _take_definition(chart: Chart, entry: Entry, resource: StoredResource | None, looks: Looks) -> None:
    if resource and resource.kind == "app":
        if looks.last_of_apps.get(resource.id, entry.id) == entry.id:
            _take_app(chart, resource, entry.time)
        return
    if resource and resource.kind != "connection":
        _take_task(chart, resource, looks, entry.time)
        return
    if not is_usable(resource):
        chart.keep(entry.task_id, ())
    # The tables that it has named stay where they are until it is deleted.
    chart.claim(entry.task_id, stored_claim(chart.store, resource))
    _take_again(chart, looks.moved.pop(entry.task_id, ()), looks, entry.time, has_moved=True)


def _take_again(
    chart: Chart, ids: Iterable[str], looks: Looks, time: datetime, *, has_moved: bool = False
) -> None:
    """With the apps of those that are APIs."""
    apps: dict[str, StoredResource] = {}
    for own in filter(None, (resources.get_if_any(chart.store, own_id) for own_id in ids)):
        _take_task(chart, own, looks, time, has_moved=has_moved)
        if own.kind == "api":
            apps |= {app.id: app for app in resources.naming(chart.store, "api", own.name, of_kind="app")}
    for app in apps.values():
        _take_app(chart, app, time)


def _take_app(chart: Chart, resource: StoredResource, time: datetime) -> None:
    app = resource_in_force(chart.store, resource) if resource.in_force else None
    now = datetime.now(UTC)
    outline = outline_in_graph(chart.store, app, now) if isinstance(app, App) else {}
    ends = (grant.ends_at for grant in unexpired(app, now)) if isinstance(app, App) else ()
    queue.set_expiry(chart.store, resource.id, min(filter(None, ends), default=None))
    for name, plan in outline.items():
        chart.put(_author(resource), name, plan, Provenance("definition", time, resource.in_force))
    chart.keep(resource.id, outline)


def _take_task(
    chart: Chart, resource: StoredResource, looks: Looks, time: datetime, *, has_moved: bool = False
) -> None:
    """If it has moved, its runs so far were between other tables."""
    if not (version := resource.in_force):
        chart.keep(resource.id, ())
        return
    # With none, another version has been deployed since, whose entry follows.
    if (outline := looks.outlines.get((resource.id, version))) is None:
        return
    author, before = _author(resource), [] if has_moved else parts.of_task(chart.store, resource.id)
    settled = {part.name for part in before if (part.origin, part.version) == ("run", version)}
    plans = [(name, plan, Provenance("definition", time, version)) for name, plan in outline.items()]
    plans += () if has_moved else recorded_plans(chart.store, resource, version)
    for name, plan, source in plans:
        if name not in settled:
            chart.put(author, name, plan, source)
    chart.keep(resource.id, {*settled, *(name for name, _, _ in plans)})
    for other in tasks.unstored(chart.store, ALL, resource.name):
        if other.started_by and other.kind == resource.kind:
            chart.keep(other.id, ())


def _take_views(chart: Chart, connection_id: str, looks: Looks, time: datetime) -> None:
    found, resource = looks.views.pop(connection_id, None), resources.get_if_any(chart.store, connection_id)
    if found is None or resource is None or not is_usable(resource):
        return
    source = Provenance("definition", time)
    if isinstance(found, HeadwaterError):
        # Those that were known stay.
        lineage = Lineage.unavailable(f"its views cannot be read: {found.message}")
        chart.put(_author(resource), "", PlanLineage(lineage), source)
        claims.set_digest(chart.store, connection_id, None)
    elif found.plans is not None:
        for name, plan in found.plans.items():
            chart.put(_author(resource), name, plan, source)
        chart.keep(connection_id, found.plans)
        claims.set_digest(chart.store, connection_id, found.digest)
