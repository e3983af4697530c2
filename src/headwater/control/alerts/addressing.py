"""Finds the channel of a delivery, and the addresses of the people that it is for."""

from dataclasses import replace
from datetime import datetime

from sqlalchemy import Connection

from headwater.control.access.actors import folded
from headwater.control.lifecycle.recipients import channel_of
from headwater.errors import HeadwaterError, quoted
from headwater.spec.channels import Channel, MailChannel
from headwater.store import resources, roles, users
from headwater.store.deliveries import Envelope, StoredDelivery
from headwater.store.resources import StoredResource


def stored_channel(store: Connection, delivery: StoredDelivery) -> StoredResource:
    """The one that it was made for, whatever its name is now."""
    if not (delivery.channel_id and resources.refs(store, [delivery.channel_id])):
        gone = 'channel "{}" was deleted' if delivery.channel_id else 'there is no channel "{}"'
        raise HeadwaterError(gone.format(delivery.channel))
    if (stored := resources.get(store, delivery.channel_id)).offline:
        raise HeadwaterError(f'channel "{stored.name}" is offline')
    return stored


def queued(store: Connection, delivery: StoredDelivery, now: datetime) -> StoredDelivery:
    """Addressed and due; or failed, if it cannot go anywhere."""
    delivery = replace(delivery, status="WAITING", queued_at=now, due_at=now, ended_at=None, error=None)
    try:
        channel = channel_of(store, stored_channel(store, delivery), draft=delivery.envelope.draft)
    except HeadwaterError as error:
        return failed(delivery, error.message, now)
    delivery = replace(delivery, envelope=(envelope := _addressed(store, channel, delivery.envelope)))
    if isinstance(channel, MailChannel) and not envelope.to:
        causes = "; ".join(envelope.missed) or (
            "the others have it already" if envelope.reached else "no users or roles are named"
        )
        return failed(delivery, f"there is nobody to send it to: {causes}", now)
    return delivery


def failed(delivery: StoredDelivery, cause: str, now: datetime) -> StoredDelivery:
    return replace(delivery, status="FAILED", due_at=None, ended_at=now, error=cause)


def _addressed(store: Connection, channel: Channel, envelope: Envelope) -> Envelope:
    if not isinstance(channel, MailChannel):
        return replace(envelope, to=[], missed=[])
    people, missed = [], []
    for name in envelope.users:
        if (user := users.find(store, folded(name))) is None:
            missed.append(f"there is no user {quoted(name)}")
        elif user.disabled:
            missed.append(f'user "{user.name}" is disabled')
        else:
            people.append(user)
    known = {role.name: role.id for role in roles.listed(store)} if envelope.roles else {}
    for name in envelope.roles:
        if folded(name) not in known:
            missed.append(f"there is no role {quoted(name)}")
        elif members := [user for user in users.with_role(store, known[folded(name)]) if not user.disabled]:
            people += members
        else:
            missed.append(f"role {quoted(name)} has no members")
    missed += [f'user "{user.name}" has no mail address' for user in people if not user.email]
    if envelope.to_default and not channel.to:
        missed.append(f'no users or roles are named, and channel "{channel.name}" has no "to"')
    addresses = [*(channel.to if envelope.to_default else ()), *(user.email for user in people if user.email)]
    reached = set(map(str.lower, envelope.reached))
    to = {address.lower(): address for address in addresses if address.lower() not in reached}
    return replace(envelope, to=list(to.values()), missed=list(dict.fromkeys(missed)))
