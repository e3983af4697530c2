"""Reads the outbox. Whoever may view a resource sees its deliveries."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Annotated

from pydantic import Field

from headwater.connectors.channels.model import Cell
from headwater.control.access.actors import Actor
from headwater.control.lifecycle.reading import Reading, Ref, reading
from headwater.control.paging import After, Limit, Page, Serial, key_in, page_of
from headwater.control.runs.history import RunId, find_run
from headwater.control.workspace import Workspace
from headwater.errors import DefinitionError, NotFound, quoted
from headwater.store import deliveries, resources
from headwater.store.deliveries import Content, DeliveryStatus, StoredDelivery

DeliveryId = Annotated[str, Field(max_length=100, description="Its id, or the start of that.")]


@dataclass(frozen=True)
class Delivery:
    id: str
    created_at: datetime
    occasion: str
    title: str
    """Of a `notify` step, with its parameters left open if they may be data."""
    resource: str | None
    run_id: str | None
    channel: str
    status: DeliveryStatus
    attempts: int
    next_attempt_at: datetime | None
    ended_at: datetime | None
    error: str | None
    """Of the last attempt."""
    missed: list[str]
    """Who does not get it, each with the cause."""


@dataclass(frozen=True)
class DeliveryBody:
    title: str
    text: str
    columns: list[str]
    rows: list[list[Cell]]
    has_more: bool


@dataclass(frozen=True)
class DeliveryInfo(Delivery):
    reached: list[str]
    """The mail addresses that it has gone to."""
    body: DeliveryBody | None
    """None if it holds data from a connection on which you have no grant."""


def list_deliveries(
    workspace: Workspace,
    actor: Actor,
    status: DeliveryStatus | None = None,
    channel: Ref | None = None,
    run: RunId | None = None,
    after: After = None,
    limit: Limit = 50,
) -> Page[Delivery]:
    """Newest first."""
    with reading(workspace, actor) as read:
        found = deliveries.latest(
            read.store,
            read.rights.scope,
            actor.name,
            key_in(after, Serial),
            limit + 1,
            status=status,
            channel_id=read.find(channel, kind="channel").id if channel else None,
            run_id=find_run(read, run).record.run_id if run else None,
        )
        page = page_of(found, limit, lambda delivery: delivery.number, lambda delivery: delivery)
        return Page(summaries(read, page.items), page.next)


def show_delivery(workspace: Workspace, actor: Actor, delivery_id: DeliveryId) -> DeliveryInfo:
    """With its message."""
    with reading(workspace, actor) as read:
        delivery = find_delivery(read, delivery_id)
        content = deliveries.content_of(read.store, delivery.id)
        result = content.result or {"columns": [], "rows": [], "has_more": False}
        body = DeliveryBody(content.title, content.text, **result) if may_see(read, content) else None
        summary = summaries(read, [delivery])[0]
        return DeliveryInfo(**vars(summary), reached=delivery.envelope.reached, body=body)


def find_delivery(read: Reading, delivery_id: str) -> StoredDelivery:
    found = deliveries.starting_with(read.store, read.rights.scope, read.actor.name, delivery_id.lower(), 2)
    if not found:
        raise NotFound(f"no delivery {quoted(delivery_id)}")
    if len(found) > 1:
        raise DefinitionError(f'the ids of several deliveries start with "{delivery_id}"; give more of it')
    return found[0]


def may_see(read: Reading, content: Content) -> bool:
    live = resources.refs(read.store, content.connection_ids)
    return read.rights.is_admin or all(
        used in live and read.rights.on(resources.get(read.store, used)) for used in content.connection_ids
    )


def summaries(read: Reading, found: Sequence[StoredDelivery]) -> list[Delivery]:
    refs = resources.refs(read.store, {one for d in found for one in (d.resource_id, d.channel_id) if one})
    return [
        Delivery(
            d.id,
            d.created_at,
            d.occasion,
            d.title,
            refs.get(d.resource_id or ""),
            d.run_id,
            refs.get(d.channel_id or "", d.channel).removeprefix("channel:"),
            d.status,
            d.attempts,
            d.due_at if d.status == "WAITING" else None,
            d.ended_at,
            d.error,
            d.envelope.missed,
        )
        for d in found
    ]
