"""One attempt at a delivery: claim it, send it with no transaction open, and record how it went."""

import uuid
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from urllib.parse import quote

from headwater.connectors.cancellation import Cancellation
from headwater.connectors.channels import sending
from headwater.connectors.channels.layout import cell_text
from headwater.connectors.channels.model import Message, Rate, Receipt, Rows
from headwater.connectors.reaching import Unavailable
from headwater.control.access.actors import local_actor
from headwater.control.alerts.addressing import failed, stored_channel
from headwater.control.lifecycle import secrecy
from headwater.control.lifecycle.reading import reading
from headwater.control.lifecycle.recipients import channel_of
from headwater.control.workspace import Workspace
from headwater.errors import Cancelled, HeadwaterError, StoreFailed
from headwater.languages.translating import translated, translated_title
from headwater.spec.channels import Channel, MailChannel
from headwater.store import channel_gates, deliveries
from headwater.store.deliveries import Content, StoredDelivery

Clock = Callable[[], datetime]
TEST = "test"
"""The occasion of a channel's test, which is tried only once."""
LEASE = timedelta(minutes=2)
"""Longer than any send, and than the span of any rate: the attempt of a lost process is never counted."""
_LEAST_DELAY, _MOST_DELAY, _PATIENCE = timedelta(seconds=30), timedelta(hours=1), timedelta(days=1)


def real_time() -> datetime:
    return datetime.now(UTC)


@dataclass(frozen=True)
class Claim:
    delivery: StoredDelivery
    channel_id: str
    holder: str
    recent: Sequence[datetime]


@dataclass(frozen=True)
class Outcome:
    delivery: StoredDelivery
    closed_until: datetime
    recent: Sequence[datetime]


def claim(workspace: Workspace, channel_id: str, now: datetime, only: str | None = None) -> Claim | None:
    """The channel's next delivery that is due; or `only` this one, due or not."""
    holder = str(uuid.uuid4())
    with workspace.store.writing() as store:
        if (gate := channel_gates.take(store, channel_id, holder, now, now + LEASE)) is None:
            return None
        # With the gate taken, one that still counts as being sent has lost its lease.
        found = deliveries.get(store, only) if only else deliveries.first_due(store, channel_id, now)
        if found and found.due_at:
            held = replace(found, status="SENDING", attempts=found.attempts + 1, due_at=now + LEASE)
            if deliveries.change(store, found, held):
                return Claim(held, channel_id, holder, gate.recent)
        channel_gates.release(store, channel_id, holder, now, gate.recent)
    return None


def send(workspace: Workspace, held: Claim, clock: Clock, cancellation: Cancellation) -> Outcome:
    delivery, wait = held.delivery, 0.0
    try:
        channel, message = _prepared(workspace, delivery)
    except StoreFailed as error:
        return Outcome(_put_off(delivery, error.message, now := clock()), now, held.recent)
    except HeadwaterError as error:
        return Outcome(failed(delivery, error.message, now := clock()), now, held.recent)
    try:
        receipt = sending.send(channel, message, clock(), cancellation, workspace.settings.http_hosts)
        delivery = _received(delivery, receipt, clock())
    except Unavailable as error:
        wait = min(error.wait, _PATIENCE.total_seconds())
        delivery = _put_off(delivery, error.message, clock(), wait)
    except Cancelled:
        delivery = _put_off(delivery, "the attempt was broken off", clock())
    except HeadwaterError as error:
        delivery = failed(delivery, error.message, clock())
    return _paced(delivery, [*held.recent, clock()], sending.rates_of(channel), wait)


def record(workspace: Workspace, held: Claim, outcome: Outcome) -> None:
    """Unless the lease has passed to another, whose word then counts."""
    with workspace.store.writing() as store:
        channel_gates.release(store, held.channel_id, held.holder, outcome.closed_until, outcome.recent)
        deliveries.change(store, held.delivery, outcome.delivery)


def _prepared(workspace: Workspace, delivery: StoredDelivery) -> tuple[Channel, Message]:
    # Whoever named the channel had a grant on it.
    with reading(workspace, local_actor()) as read:
        stored, draft = stored_channel(read.store, delivery), delivery.envelope.draft
        secrets = secrecy.opened(read, stored, channel_of(read.store, stored, draft=draft))
        channel = channel_of(read.store, stored, secrets, draft=draft)
        content = deliveries.content_of(read.store, delivery.id)
    if isinstance(channel, MailChannel) and not delivery.envelope.to:
        raise HeadwaterError(f'channel "{channel.name}" was not of type mail when this was addressed')
    return channel, _message(delivery, content, channel, workspace.settings.public_url)


def _message(delivery: StoredDelivery, content: Content, channel: Channel, public_url: str | None) -> Message:
    result, csv = Rows(**content.result) if content.result else None, None
    if result and result.rows and isinstance(channel, MailChannel):
        from headwater.engine.databases.download import as_csv

        csv = as_csv(
            result.columns, [[None if c is None else cell_text(c) for c in row] for row in result.rows]
        )
    run_id = delivery.run_id
    page = f"operations/runs/{run_id}" if run_id else None
    for kind in ("replication", "stream"):
        if not page and (name := content.facts.get(kind)):
            page = f"pipelines/{kind}s/{quote(str(name))}"
    page = page or ("services/calls" if delivery.occasion.startswith("api_") else None)
    link = f"{public_url.rstrip('/')}/{page}" if public_url and page else None
    language = "en" if delivery.occasion == "notify" else channel.language
    return Message(
        delivery.id,
        delivery.created_at,
        delivery.occasion,
        translated_title(content.title, language),
        translated(content.text, language),
        run_id,
        link,
        content.facts,
        result,
        delivery.envelope.to,
        csv,
    )


def _received(delivery: StoredDelivery, receipt: Receipt, now: datetime) -> StoredDelivery:
    before, left_out = delivery.envelope, {*receipt.refused, *receipt.deferred}
    envelope = replace(
        before,
        to=list(receipt.deferred),
        reached=[*before.reached, *(address for address in before.to if address not in left_out)],
        missed=[*before.missed, *(f"{address}: {cause}" for address, cause in receipt.refused.items())],
    )
    if receipt.deferred:
        causes = "; ".join(f"{address}: {cause}" for address, cause in receipt.deferred.items())
        return _put_off(replace(delivery, envelope=envelope), f"the mail server put off {causes}", now)
    return replace(delivery, envelope=envelope, status="SENT", due_at=None, ended_at=now, error=None)


def _put_off(delivery: StoredDelivery, cause: str, now: datetime, wait: float = 0) -> StoredDelivery:
    if delivery.occasion == TEST:
        return failed(delivery, cause, now)
    if (age := now - delivery.queued_at) >= _PATIENCE:
        return failed(delivery, f"given up after a day: {cause}", now)
    # Waiting as long as it has waited already doubles the delay each time.
    delay = max(timedelta(seconds=wait) or _LEAST_DELAY, min(age, _MOST_DELAY))
    return replace(delivery, status="WAITING", due_at=now + delay, error=cause)


def _paced(delivery: StoredDelivery, times: list[datetime], rates: Sequence[Rate], wait: float) -> Outcome:
    """Attempts count from their ends, by when the service has surely counted them too."""
    now = times[-1]
    full = [times[-most] + timedelta(seconds=span) for most, span in rates if len(times) >= most]
    since = now - timedelta(seconds=max(rate.seconds for rate in rates))
    return Outcome(delivery, max([now + timedelta(seconds=wait), *full]), [t for t in times if t > since])
