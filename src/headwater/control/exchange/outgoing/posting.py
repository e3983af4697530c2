"""Puts events in the outbox, in the transaction that records what they tell of."""

from collections.abc import Collection, Mapping, Sequence
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import Connection

from headwater.control.graph.documents import packed, unpacked
from headwater.control.graph.feeding import unstored_id
from headwater.control.settings import Settings
from headwater.lineage.graph.names import key_of
from headwater.lineage.openlineage import EventType, ending_of, key_of_event
from headwater.spec.transports import Transport, transports_in
from headwater.store.exchange import open_events, outbox


def configured(settings: Settings) -> dict[str, Transport]:
    """By their ids."""
    return {unstored_id("transport", own.name): own for own in transports_in(settings.lineage_transports)}


def post(
    store: Connection,
    settings: Settings,
    owner: str,
    events: Sequence[Mapping[str, Any]],
    replication_id: str | None = None,
) -> None:
    """A START that is still open is not posted again."""
    if not (transport_ids := list(configured(settings))):
        return
    fresh = []
    for event in events:
        run_id = event["run"]["runId"]
        if event["eventType"] != "START":
            open_events.close(store, run_id)
        if event["eventType"] in ("START", "RUNNING"):
            document = packed(event=event, transports=transport_ids)
            if not open_events.add(store, run_id, owner, replication_id, document):
                continue
        fresh.append(event)
    _add(store, transport_ids, fresh)


def post_ends(store: Connection, owner: str, event_type: EventType, error: str | None) -> None:
    """For all that it has started and not ended, to the transports that were told of the start."""
    for fields in map(unpacked, open_events.take(store, owner)):
        _add(store, fields["transports"], [ending_of(fields["event"], event_type, datetime.now(UTC), error)])


def _add(store: Connection, transport_ids: Collection[str], events: Sequence[Mapping[str, Any]]) -> None:
    outbox.add(store, transport_ids, [(key_of(key_of_event(own)), packed(event=own)) for own in events])
