"""Puts messages in the outbox, inside the transaction that records what they tell of."""

import math
import re
import uuid
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from sqlalchemy import Connection

from headwater.connectors.channels.layout import CUT, one_line
from headwater.control.alerts import addressing
from headwater.spec.control import Recipients
from headwater.store import deliveries, resources
from headwater.store.deliveries import Content, Envelope, StoredDelivery

_MOST_TEXT_BYTES = 100_000
_UNSENDABLE = re.compile("[\0\ud800-\udfff]")


@dataclass(frozen=True)
class Notice:
    occasion: str
    title: str
    text: str
    resource_id: str | None
    """Whoever may view this resource sees its deliveries."""
    run_id: str | None
    facts: Mapping[str, Any] = field(default_factory=dict)
    """JSON data, for webhooks."""


def post(store: Connection, notice: Notice, recipients: Sequence[Recipients], now: datetime) -> None:
    """One delivery for each channel. What keeps one from going out is recorded on it, and not raised."""
    content = content_of(notice)
    for channel, envelope in envelopes(recipients).items():
        put(store, notice, content, channel, envelope, now)


def envelopes(recipients: Sequence[Recipients]) -> dict[str, Envelope]:
    """By the name of the channel."""
    found = {}
    for channel in dict.fromkeys(name for group in recipients for name in group.channels):
        groups = [group for group in recipients if channel in group.channels]
        found[channel] = Envelope(
            as_data(list(dict.fromkeys(name for group in groups for name in group.users))),
            as_data(list(dict.fromkeys(name for group in groups for name in group.roles))),
            to_default=any(not (group.users or group.roles) for group in groups),
        )
    return found


def content_of(notice: Notice) -> Content:
    text = as_data(notice.text)
    if len(whole := text.encode()) > _MOST_TEXT_BYTES:
        text = whole[:_MOST_TEXT_BYTES].decode(errors="ignore") + CUT
    return Content(one_line(as_data(notice.title)), text, as_data(notice.facts))


def put(
    store: Connection, notice: Notice, content: Content, channel: str, envelope: Envelope, now: datetime
) -> StoredDelivery:
    """Lists show the title of the notice. What is sent is the content."""
    stored = resources.find(store, "channel", channel)
    delivery = StoredDelivery(
        id=str(uuid.uuid4()),
        created_at=now,
        occasion=notice.occasion,
        title=one_line(as_data(notice.title)),
        resource_id=notice.resource_id,
        run_id=notice.run_id,
        channel=channel,
        channel_id=stored.id if stored else None,
        status="WAITING",
        attempts=0,
        queued_at=now,
        due_at=now,
        ended_at=None,
        error=None,
        envelope=envelope,
    )
    deliveries.add(store, delivery := addressing.queued(store, delivery, now), content)
    return delivery


def as_data(value: object) -> Any:
    """As JSON that both stores hold and every receiver reads."""
    match value:
        case None | bool() | int():
            return value
        case float():
            return value if math.isfinite(value) else None
        case Mapping():
            return {as_data(str(key)): as_data(item) for key, item in value.items()}
        case list() | tuple():
            return [as_data(item) for item in value]
        case datetime():
            return value.isoformat()
    return _UNSENDABLE.sub("\ufffd", str(value))
