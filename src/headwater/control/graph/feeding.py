"""Queues changes for the graph. Each goes into the transaction of its cause, so none is lost or premature."""

import uuid
from collections.abc import Collection
from dataclasses import dataclass, replace
from datetime import datetime

from sqlalchemy import Connection

from headwater.control.graph.documents import fields_of, packed
from headwater.engine.context import PlanLineage
from headwater.lineage.graph.names import key_of
from headwater.spec.kinds import TRACED_KINDS
from headwater.spec.quality.sharing import SHARED_KINDS
from headwater.store import resources
from headwater.store.graph import queue
from headwater.store.graph.parts import Origin
from headwater.store.graph.tasks import Author
from headwater.store.resources import StoredResource


@dataclass(frozen=True)
class Provenance:
    origin: Origin
    time: datetime
    version: int | None = None
    """That of a stored task. Its plan counts only while this one is in force."""
    run_id: str | None = None


def unstored_id(*names: str) -> str:
    """For a task that is no resource. The same names give the same id."""
    return str(uuid.UUID(key_of(*names)))


def part_id(task_id: str, name: str) -> str:
    return key_of(task_id, name)


def tell_of_resource(store: Connection, resource: StoredResource) -> None:
    """What is in force of it may have changed."""
    if resource.kind in (*TRACED_KINDS, "connection"):
        queue.add(store, "definition", resource.id)
    if resource.kind in (*SHARED_KINDS, "api"):
        # A check's rule may read other columns now, a cleaning rule's steps are in its edges, and an API's
        # fields are in the plans of its apps.
        for user in resources.naming(store, resource.kind, resource.name):
            if user.in_force and user.kind in TRACED_KINDS:
                queue.add(store, "definition", user.id)


def tell_of_views(store: Connection, resource_id: str) -> None:
    """Those of a connection may have changed, or those of any that a task uses."""
    queue.add(store, "views", resource_id)


def tell_of_plan(store: Connection, author: Author, part: str, plan: PlanLineage, source: Provenance) -> None:
    """It replaces the part of that name."""
    # A run's SQL holds values of parameters, which those who view its task may have no grant on.
    plan = replace(plan, sql=None) if source.origin == "run" else plan
    document = packed(
        author=vars(author),
        part=part,
        source=vars(source) | {"time": source.time.isoformat()},
        plan=fields_of(plan),
    )
    queue.add(store, "plan", author.id, document, part_id=part_id(author.id, part), version=source.version)


def tell_of_parts(
    store: Connection, task_id: str, parts: Collection[str], version: int | None = None
) -> None:
    """The task has no others."""
    queue.add(store, "keep", task_id, packed(parts=list(parts)), version=version)


def tell_of_status(store: Connection, task_id: str, status: str, time: datetime) -> None:
    """Of the last run of a task that is no resource."""
    queue.add(store, "status", task_id, packed(status=status, time=time.isoformat()))


def tell_of_removal(store: Connection, task_id: str) -> None:
    queue.add(store, "removal", task_id)
