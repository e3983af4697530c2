"""Tries some deliveries while their sender waits, within the same leases and rates as the courier."""

import time
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from headwater.connectors.cancellation import Cancellation
from headwater.control.alerts import attempts
from headwater.control.alerts.attempts import Clock, real_time
from headwater.control.workspace import Workspace
from headwater.errors import Cancelled
from headwater.store import channel_gates, deliveries
from headwater.store.deliveries import StoredDelivery

TURN_SECONDS = 10.0
"""How long to wait for a channel that is busy. After that, no attempt starts."""
_LOOK_SECONDS = 0.05


def try_now(
    workspace: Workspace,
    wanted: Sequence[StoredDelivery],
    cancellation: Cancellation,
    clock: Clock = real_time,
) -> list[StoredDelivery]:
    """One attempt at each, channels side by side. Gives them as they are afterwards."""
    deadline = time.monotonic() + TURN_SECONDS
    lines: dict[str, list[StoredDelivery]] = defaultdict(list)
    for delivery in wanted:
        if delivery.channel_id and delivery.due_at:
            lines[delivery.channel_id].append(delivery)

    def work(channel_id: str) -> None:
        with suppress(Cancelled):
            for delivery in lines[channel_id]:
                while (left := deadline - time.monotonic()) > 0:
                    cancellation.check()
                    if _is_done(workspace, channel_id, delivery, left, cancellation, clock):
                        break
                    cancellation.sleep(_LOOK_SECONDS)

    with ThreadPoolExecutor(len(lines) or 1) as threads:
        list(threads.map(work, lines))
    with workspace.store.reading() as store:
        return [deliveries.get(store, delivery.id) for delivery in wanted]


def _is_done(
    workspace: Workspace,
    channel_id: str,
    before: StoredDelivery,
    seconds_left: float,
    cancellation: Cancellation,
    clock: Clock,
) -> bool:
    """Whether it has had its attempt, here or from a courier, or can have none in time."""
    with workspace.store.reading() as store:
        current, gate = deliveries.get(store, before.id), channel_gates.find(store, channel_id)
    is_tried = current.attempts > before.attempts or before.status == "SENDING"
    if current.ended_at or (is_tried and current.status == "WAITING"):
        return True
    if gate and (closed_for := (gate.closed_until - clock()).total_seconds()) > 0:
        return gate.holder is None and closed_for >= seconds_left
    if held := attempts.claim(workspace, channel_id, clock(), before.id):
        attempts.record(workspace, held, attempts.send(workspace, held, clock, cancellation))
    return held is not None
