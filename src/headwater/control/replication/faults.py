"""What follows from a replication's faults and troubles: its retries, and its alerts."""

from collections.abc import Mapping, Sequence
from datetime import timedelta

from sqlalchemy import Connection

from headwater.connectors.changes.media import Taken
from headwater.control.alerts import outbox
from headwater.control.alerts.outbox import Notice
from headwater.control.replication.causes import by_cause, some_of
from headwater.control.services.faults import ProcessLost
from headwater.engine.context import Level
from headwater.errors import ConnectionFailed, HeadwaterError, StoreFailed
from headwater.spec.clock import duration_of
from headwater.spec.replications import Occasion, Replication
from headwater.store import replication_logs, replications
from headwater.store.database import clock
from headwater.store.replication_logs import ReplicationLine

LONG = timedelta(minutes=5)
"""After which a fault that is still being retried counts as a failure."""
GONE = "gone "
"""Starts the name of the trouble of a table that the source no longer has."""
STOPPED = "table "
"""Starts that of a table that has stopped."""
_SLOT_IN_USE = "55006"
_MOST_LINES = 20


def is_passing(error: HeadwaterError) -> bool:
    """PostgreSQL keeps a slot for a reader that was cut off, until it notices."""
    return (
        isinstance(error, ConnectionFailed | StoreFailed | Taken | ProcessLost) or error.code == _SLOT_IN_USE
    )


def alert(
    store: Connection,
    replication_id: str,
    spec: Replication,
    occasion: Occasion,
    what: str,
    lines: Sequence[str],
) -> None:
    if recipients := [group for group in spec.control.alerts if occasion in group.when]:
        more = [f"and {len(lines) - _MOST_LINES:,} more"] * (len(lines) > _MOST_LINES)
        text = "\n".join([*lines[:_MOST_LINES], *more])
        notice = Notice(
            occasion, f"{spec.name} {what}", text, replication_id, None, {"replication": spec.name}
        )
        outbox.post(store, notice, recipients, clock(store))


def record_fault(
    store: Connection, replication_id: str, spec: Replication, error: HeadwaterError, *, is_last: bool = False
) -> bool:
    """Of the replication as a whole. Says whether it is to be tried again."""
    stored, now, control = replications.get(store, replication_id), clock(store), spec.control
    assert stored is not None
    message, since = error.message.removesuffix(error.advice), stored.failing_since or now
    is_last = is_last or (control.retries is not None and stored.faults >= control.retries)
    replications.change(
        store,
        replication_id,
        error=message,
        faults=stored.faults + 1,
        failing_since=since,
        not_before=now + duration_of(control.retry_delay),
        has_given_up=is_last,
    )
    if message != stored.error or is_last:
        level: Level = "ERROR" if is_last or not is_passing(error) else "WARNING"
        replication_logs.add(store, replication_id, [ReplicationLine(now, level, None, message)])
    news: dict[str, tuple[Occasion, str]] = {}
    if is_last:
        news["given up"] = "failure", "has failed, and is not tried again"
    else:
        news["retry"] = "retry", f"had a fault, and is tried again every {control.retry_delay}"
        if not is_passing(error) or now - since > LONG:
            news["fault"] = "failure", "is failing"
    alerted = replications.alerted(store, replication_id)
    for trouble in news.keys() - alerted:
        alert(store, replication_id, spec, *news[trouble], [message])
    replications.set_alerted(store, replication_id, sorted({*alerted, *news}))
    return not is_last


def record_troubles(
    store: Connection, replication_id: str, spec: Replication, troubles: Mapping[str, str], *, is_steady: bool
) -> None:
    """Each is told of once. Only while it runs steadily does the absence of one mean that it is over."""
    before = replications.alerted(store, replication_id)
    new = {trouble: text for trouble, text in troubles.items() if trouble not in before}
    stopped = by_cause((t.removeprefix(STOPPED), text) for t, text in new.items() if t.startswith(STOPPED))
    held = [f"{some_of(own)} {'have' if own[1:] else 'has'} stopped: {why}" for why, own in stopped.items()]
    if held := held + [text for trouble, text in new.items() if not trouble.startswith((GONE, STOPPED))]:
        alert(store, replication_id, spec, "failure", "is held up", held)
    if dropped := [text for trouble, text in new.items() if trouble.startswith(GONE)]:
        alert(store, replication_id, spec, "table_dropped", "has lost a source table", dropped)
    if is_steady:
        replications.change(store, replication_id, **replications.WITHOUT_FAULT)
        if before and not troubles:
            alert(store, replication_id, spec, "recovery", "has recovered", ["No table of it is stopped."])
    if (after := sorted({*troubles, *(() if is_steady else before)})) != before:
        replications.set_alerted(store, replication_id, after)
