"""The lineage of an app: a part for each grant, made from the plan of that API. No database is asked."""

from collections.abc import Callable
from datetime import datetime

from sqlalchemy import Connection

from headwater.control.graph.charting import stored_plan
from headwater.control.graph.feeding import part_id
from headwater.engine.context import PlanLineage
from headwater.engine.outlines.model import Outline
from headwater.lineage.graph.names import APIS, APPS, full_name
from headwater.lineage.model import QUERY, STAR, Edge, Lineage, Role, Status, Subtype, TableEdge
from headwater.lineage.openlineage import Dataset
from headwater.spec.apis.apps import App, Grant
from headwater.store import resources
from headwater.store.graph import parts
from headwater.store.resources import StoredResource


def unexpired(app: App, now: datetime) -> list[Grant]:
    return [grant for grant in app.apis if grant.ends_at is None or grant.ends_at > now]


def outline_in_graph(
    store: Connection, app: App, now: datetime, is_seen: Callable[[StoredResource], object] = lambda _: True
) -> Outline:
    """With those of its APIs that the graph has."""
    found = (resources.find(store, "api", grant.api) for grant in unexpired(app, now))
    names = {part_id(own.id, ""): own.name for own in found if own and is_seen(own)}
    return {
        names[key]: plan_of_grant(app.name, names[key], stored_plan(store, key).lineage)
        for key in parts.of(store, names)
    }


def plan_of_grant(app: str, api: str, of_api: Lineage | None) -> PlanLineage:
    """It reads each field of a reply. What it sends comes from a column of its own, named as the API."""
    served, own = full_name(APIS, api), full_name(APPS, app)
    written = (edge.target_column for edge in (of_api.columns if of_api else ()) if edge[0] == served)
    fields, datasets = list(dict.fromkeys(written)) or [STAR], {served: Dataset(APIS, api)}
    if of_api and served in of_api.sources:
        pair, datasets[own] = TableEdge(own, served), Dataset(APPS, app)
        edges = [Edge(served, name, own, api, Role.DIRECT, Subtype.IDENTITY, name) for name in fields]
    else:
        pair = TableEdge(served, QUERY)
        edges = [Edge(QUERY, name, served, name, Role.DIRECT, Subtype.IDENTITY, name) for name in fields]
    return PlanLineage(Lineage(Status.COMPLETE, (pair,), tuple(edges)), datasets)
