"""What people send by hand: a failed delivery once more, and the test of a channel."""

from dataclasses import replace
from typing import Annotated

from pydantic import Field

from headwater.connectors.cancellation import Cancellation
from headwater.control.access.actors import Actor
from headwater.control.alerts import addressing, outbox
from headwater.control.alerts.at_once import try_now
from headwater.control.alerts.attempts import TEST
from headwater.control.alerts.history import Delivery, DeliveryId, find_delivery, may_see, summaries
from headwater.control.lifecycle.editing import editing
from headwater.control.lifecycle.reading import Ref, reading
from headwater.control.lifecycle.recipients import channel_of
from headwater.control.workspace import Workspace
from headwater.errors import Conflict, DefinitionError, Forbidden
from headwater.spec.channels import MailChannel
from headwater.store import deliveries, resources
from headwater.store.connection_tests import Tested
from headwater.store.deliveries import Envelope, StoredDelivery

Whom = Annotated[
    str | None,
    Field(max_length=200, description="Who gets the mail. By default the channel's `to`, or else you."),
]


def resend_delivery(
    workspace: Workspace, actor: Actor, delivery_id: DeliveryId, *, cancellation: Cancellation
) -> Delivery:
    """Try a failed one again, with the channel and the people's addresses as they are now."""
    with editing(workspace, actor) as edit:
        before = find_delivery(edit, delivery_id)
        if before.resource_id and not edit.rights.is_admin:
            edit.rights.need("run", resources.get(edit.store, before.resource_id))
        # It may go to a channel that has the name only now, and that would give its data away.
        if not may_see(edit, deliveries.content_of(edit.store, before.id)):
            raise Forbidden(
                "it holds data, so sending it again takes a grant on each connection of that data"
            )
        if before.status != "FAILED":
            raise Conflict(f"delivery {before.id[:8]} is {before.status}; only a failed one is sent again")
        channel = edit.find(summaries(edit, [before])[0].channel, "run", kind="channel")
        delivery = addressing.queued(edit.store, replace(before, channel_id=channel.id), edit.now)
        if not deliveries.change(edit.store, before, delivery):
            raise Conflict(f"delivery {before.id[:8]} has changed meanwhile")
    delivery = _tried(workspace, delivery, cancellation)
    with reading(workspace, actor) as read:
        return summaries(read, [delivery])[0]


def check_channel(
    workspace: Workspace,
    actor: Actor,
    name: Ref,
    draft: bool = False,
    user: Whom = None,
    *,
    cancellation: Cancellation,
) -> Tested:
    """Send a message through it, once. That is recorded as a delivery."""
    with editing(workspace, actor) as edit:
        stored = edit.find(name, "run", kind="channel")
        if draft:
            edit.rights.need("edit", stored)
        channel = channel_of(edit.store, stored, draft=draft)
        if not isinstance(channel, MailChannel):
            if user:
                raise DefinitionError(
                    f'only mail goes to a user, and "{stored.name}" is of type {channel.type}'
                )
        elif not (user or channel.to or actor.is_local):
            user = actor.name
        text = f'{actor.name} is testing the channel "{stored.name}".'
        notice = outbox.Notice(TEST, "A test from Headwater", text, stored.id, None)
        envelope = Envelope(outbox.as_data([user] if user else []), to_default=not user, draft=draft)
        delivery = outbox.put(edit.store, notice, outbox.content_of(notice), stored.name, envelope, edit.now)
    delivery = _tried(workspace, delivery, cancellation)
    cancellation.check()
    if delivery.status != "SENT":
        return Tested(edit.now, actor.name, False, delivery.error or "it is still being sent")
    to, missed = ", ".join(delivery.envelope.reached), delivery.envelope.missed
    said = "; ".join(["the message was taken" + (f" for {to}" if to else ""), *missed])
    return Tested(edit.now, actor.name, not missed, said)


def _tried(workspace: Workspace, delivery: StoredDelivery, cancellation: Cancellation) -> StoredDelivery:
    [delivery] = try_now(workspace, [delivery], cancellation)
    if (delivery.occasion, delivery.status) != (TEST, "WAITING"):
        return delivery
    # A test that arrived later would tell nobody anything.
    cause = "the channel is busy, or at its rate limit; try again later"
    with workspace.store.writing() as store:
        deliveries.change(store, delivery, addressing.failed(delivery, cause, delivery.queued_at))
        return deliveries.get(store, delivery.id)
