"""A plan between the graph's own tables."""

from dataclasses import dataclass, replace

from headwater.engine.context import PlanLineage
from headwater.lineage.graph.names import Claim, Instances, key_of
from headwater.lineage.model import QUERY, Lineage
from headwater.lineage.openlineage import Dataset
from headwater.lineage.renaming import renamed
from headwater.spec.connections import Connection
from headwater.store.graph.tables import Mention, StoredTable


@dataclass(frozen=True)
class Located:
    lineage: Lineage
    """Its tables go by their ids in the graph."""
    mentions: dict[str, Mention]


def table_at(instance: str, name: str) -> StoredTable:
    return StoredTable(key_of(instance, name), instance, name)


def claim_of(connection: Connection) -> Claim:
    own, addresses = connection.lineage_namespace, connection.addresses_in_lineage
    # A bare host and port is of the same system.
    schemes = [address.partition("://")[0] for address in addresses[:1]]
    aliases = [f"{scheme}://{name}" for scheme in schemes for name in connection.aliases if "/" not in name]
    return Claim(
        own, tuple(addresses), (*connection.aliases, *aliases) if own else (), key_of(connection.instance())
    )


def located(plan: PlanLineage, task_id: str, instances: Instances) -> Located:
    """A table with no dataset belongs to its own task."""
    given = plan.lineage
    stated: dict[str, list[Dataset]] = {}
    for own in given.datasets:
        stated.setdefault(own.table, []).append(Dataset(own.namespace, own.name))
    tables: dict[str, StoredTable] = {}
    columns: dict[str, dict[str, str]] = {}
    ids: dict[str, list[str]] = {}
    for name in sorted({*given.sources, *given.targets} - {QUERY}):
        datasets = [plan.datasets[name]] if name in plan.datasets else stated.get(name, [])
        found = [(table_at(instances(own.namespace), own.name), own.fields) for own in datasets]
        for table, fields in found or [(StoredTable(key_of("", task_id, name), "", name), ())]:
            tables[table.id] = table
            columns.setdefault(table.id, {}).update(fields)
            ids.setdefault(name, []).append(table.id)
    computed = tuple(edge for edge in given.computed if edge.target_table in ids)
    lineage = renamed(replace(given, computed=computed, datasets=()), ids)
    for edge in (*lineage.columns, *lineage.computed):
        for table_id, column in (edge[:2], edge[2:4]):
            if table_id in columns and column is not None:
                columns[table_id].setdefault(column, "")
    mentions = {
        own_id: Mention(table, own_id in lineage.targets, [[*pair] for pair in columns[own_id].items()])
        for own_id, table in tables.items()
    }
    return Located(lineage, mentions)
