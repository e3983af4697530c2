"""The lineage graph, as tables and the steps between them."""

from collections.abc import Iterator
from typing import Any

from sqlalchemy import func, select, union

from headwater.control.finedb.declaring import Row, empty_table, id_of, table
from headwater.control.finedb.snapshot import RESOURCE_TYPES, Snapshot
from headwater.lineage.graph.names import FILE, SERVICE, Instances, full_name
from headwater.store.graph import claims
from headwater.store.tables import (
    lineage_links,
    lineage_mentions,
    lineage_parts,
    lineage_queue,
    lineage_tables,
    lineage_tasks,
    resources,
)

_GRAPH = id_of("graph")
_ENTITIES = {"workflow": "DEV_WORK", "replication": "PIPELINE", "api": "SERVICE_API", "app": "SERVICE_APP"}
_PARTS = (
    select(
        *lineage_parts.c["id", "task_id", "name", "status", "time"],
        lineage_tasks.c.kind,
        func.coalesce(resources.c.name, lineage_tasks.c.name).label("task"),
    )
    .select_from(lineage_parts.join(lineage_tasks).outerjoin(resources, resources.c.id == lineage_tasks.c.id))
    .order_by(lineage_parts.c.id)
)


def _type(kind: str) -> str:
    return RESOURCE_TYPES.get(kind) or ("VIEW" if kind == "connection" else kind.upper())


def _connections(snapshot: Snapshot) -> dict[str, list[str]]:
    """The names of those that reach each instance."""
    claimed = claims.every(snapshot.store)
    instances, found = Instances(claimed.values()), dict[str, list[str]]()
    for name, (stored, _) in sorted(snapshot.connections.items()):
        if stored.id in claimed and claimed[stored.id].instance:
            found.setdefault(instances(claimed[stored.id].instance), []).append(name)
    return found


def _table_info(snapshot: Snapshot, instance: str, name: str, reaching: list[str]) -> dict[str, Any]:
    if instance in SERVICE or instance.startswith((FILE, "s3:", "http", "kafka:")):
        kind = "SERVICE" if instance in SERVICE else "TOPIC" if instance.startswith("kafka:") else "FILE"
        return {"resourceType": kind, "name": name, "connectionName": next(iter(reaching), None)}
    *above, own = name.split(".")
    database = above[0] if above else None
    best = [other for other in reaching if snapshot.database_of(other) == database]
    return {
        "resourceType": "DB_TABLE",
        "connectionName": next(iter(best or reaching), None),
        "databaseName": database,
        "schemaName": ".".join(above[1:]) or None,
        "tableName": own,
    }


@table(
    "fine_dp_lineage_node fdl_lineage_node",
    "The tables and steps in the lineage graph",
    "id graph_id resource_id:text group_id:text resource_info",
)
def _nodes(snapshot: Snapshot) -> Iterator[Row]:
    connections = _connections(snapshot)
    for row in snapshot.rows(
        select(*lineage_tables.c["id", "instance", "name"]).order_by(lineage_tables.c.id)
    ):
        info = _table_info(snapshot, row.instance, row.name, connections.get(row.instance, []))
        own = {"resource_id": full_name(row.instance, row.name), "group_id": row.instance}
        yield {"id": row.id, "graph_id": _GRAPH, **own, "resource_info": info}
    # A connection has a part with no name while its views cannot be read.
    for row in snapshot.rows(
        _PARTS.where((lineage_tasks.c.kind != "connection") | (lineage_parts.c.name != ""))
    ):
        info = {
            "resourceType": _type(row.kind),
            "workId": row.task_id,
            "workName": row.task,
            "nodeName": row.name,
        }
        # That of a step, or of a table of a sync or a replication, in the other tables.
        own = {"resource_id": id_of(row.task_id, row.name), "group_id": row.task_id}
        yield {"id": row.id, "graph_id": _GRAPH, **own, "resource_info": info}


@table(
    "fine_dp_lineage_edge fdl_lineage_edge",
    "From each table to the steps that read it, and on to what they write",
    "id source_id target_id graph_id",
)
def _edges(snapshot: Snapshot) -> Iterator[Row]:
    named = lineage_mentions.c
    edges = union(
        select(named.table_id.label("source"), named.part_id.label("target")).where(~named.writes),
        # A table that a step both reads and writes is mentioned only as written.
        select(lineage_links.c.source, lineage_links.c.part_id).join(
            lineage_tables, lineage_tables.c.id == lineage_links.c.source
        ),
        select(named.part_id, named.table_id).where(named.writes),
    ).subquery()
    for source, target in snapshot.rows(select(edges).order_by(*edges.c)):
        yield {"id": id_of(source, target), "source_id": source, "target_id": target, "graph_id": _GRAPH}


@table(
    "fine_dp_lineage_sql",
    "The steps whose lineage is not complete",
    "id entity_id entity_type name:text status create_time:long",
)
def _gaps(snapshot: Snapshot) -> Iterator[Row]:
    for row in snapshot.rows(_PARTS.where(lineage_parts.c.status != "COMPLETE")):
        entity = {"entity_id": row.task_id, "entity_type": _ENTITIES.get(row.kind) or _type(row.kind)}
        yield {"id": row.id, **entity, "name": row.name, "status": row.status, "create_time": row.time}


@table(
    "fine_dp_lineage_event",
    "The changes that the graph has yet to take in",
    "id entity_id entity_type status:long event_type create_time:long",
)
def _events(snapshot: Snapshot) -> Iterator[Row]:
    entry, task = lineage_queue.c, resources.c
    query = select(*entry["id", "time", "action", "task_id"], task.kind, task.offline)
    query = query.join(resources, task.id == entry.task_id).where(task.kind.in_(RESOURCE_TYPES))
    for row in snapshot.rows(query.where(entry.action != "expiry").order_by(entry.id)):
        is_gone = row.action == "removal" or (row.action == "definition" and row.offline)
        yield {
            "id": id_of("lineage", row.id),
            "entity_id": row.task_id,
            "entity_type": _ENTITIES.get(row.kind) or _type(row.kind),
            # An entry is carried out in the transaction that removes it, so none is ever seen under way.
            "status": 0,
            "event_type": "DELETE" if is_gone else "UPDATE",
            "create_time": row.time,
        }


empty_table("fdl_center_event_offset", "id handler_type event_offset:long")
