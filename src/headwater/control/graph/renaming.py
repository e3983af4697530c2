"""An API and an app are tables of the graph too, under their names."""

from dataclasses import replace

from sqlalchemy import Connection

from headwater.control.graph.feeding import tell_of_resource
from headwater.lineage.graph.names import APIS, APPS, key_of
from headwater.store.graph import tags
from headwater.store.resources import StoredResource


def tell_of_rename(store: Connection, resource: StoredResource, old_name: str) -> None:
    """After all that name it have followed. The tags on its fields go with it."""
    if not (instance := {"api": APIS, "app": APPS}.get(resource.kind)):
        return
    tell_of_resource(store, resource)
    table_id = key_of(instance, resource.name)
    for own in (own for own in tags.every(store) if (own.instance, own.table_name) == (instance, old_name)):
        moved = replace(own, id=key_of(own.tag, table_id, own.column_name), table_name=resource.name)
        tags.remove(store, [own.id, moved.id])
        tags.add(store, moved)
