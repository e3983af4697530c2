"""Some tables of the graph are named after a resource: an API, an app, and the queues of a connection."""

from collections.abc import Iterator
from dataclasses import replace

from sqlalchemy import Connection

from headwater.control.graph.feeding import tell_of_resource
from headwater.lineage.graph.names import APIS, APPS, key_of, normal
from headwater.spec.systems.queues import QueueConnection
from headwater.store.graph import tags
from headwater.store.graph.tags import StoredTag
from headwater.store.resources import StoredResource

_INSTANCES = {"api": APIS, "app": APPS}


def tell_of_rename(store: Connection, resource: StoredResource, old_name: str) -> None:
    """After all that name it have followed. The tags on its tables go with it."""
    if resource.kind not in _INSTANCES and (resource.kind, resource.type) != ("connection", "queue"):
        return
    tell_of_resource(store, resource)
    for own in _moved(tags.every(store), resource, old_name):
        new_id = key_of(own.tag, key_of(own.instance, own.table_name), own.column_name)
        tags.remove(store, [own.id, new_id])
        tags.add(store, replace(own, id=new_id))


def _moved(every: list[StoredTag], resource: StoredResource, old_name: str) -> Iterator[StoredTag]:
    if instance := _INSTANCES.get(resource.kind):
        found = (own for own in every if (own.instance, own.table_name) == (instance, old_name))
        return (replace(own, table_name=resource.name) for own in found)
    old, new = (normal(QueueConnection(name=name).lineage_namespace) for name in (old_name, resource.name))
    return (replace(own, instance=new) for own in every if own.instance == old)
