"""What follows from the faults of a stream that workers run: its retries, and its alerts."""

from datetime import timedelta

from sqlalchemy import Connection

from headwater.connectors.flink.local_cluster import ClusterLost
from headwater.control.alerts import outbox
from headwater.control.alerts.outbox import Notice
from headwater.control.services.faults import ProcessLost
from headwater.errors import BuildError, DefinitionError, DirtyLimitExceeded, Forbidden, HeadwaterError
from headwater.spec.clock import duration_of
from headwater.spec.control import Occasion
from headwater.spec.streams import Stream
from headwater.store import stream_starts, streams
from headwater.store.database import clock
from headwater.store.streams import StreamLine

_FAULTS_TO_FAIL = 3
"""So many in a row count as a failure, though they are still retried."""
_SOON = timedelta(seconds=1)


def alert(
    store: Connection, stream_id: str, stream: Stream, occasion: Occasion, what: str, text: str
) -> None:
    if recipients := [group for group in stream.control.alerts if occasion in group.when]:
        notice = Notice(occasion, f"{stream.name} {what}", text, stream_id, None, {"stream": stream.name})
        outbox.post(store, notice, recipients, clock(store))


def record_fault(store: Connection, stream_id: str, stream: Stream, error: HeadwaterError) -> None:
    stored, now, control = streams.get(store, stream_id), clock(store), stream.control
    assert stored
    message, last = error.message.removesuffix(error.advice), stream_starts.last(store, stream_id)
    # A job that may still be running must be looked for, however often that fails.
    is_open = last is not None and last.outcome is None
    is_lost = isinstance(error, ProcessLost | ClusterLost) and not stored.faults
    is_spent = "retries" in control.model_fields_set and stored.faults >= control.retries
    is_lasting = isinstance(error, BuildError | DefinitionError | Forbidden | DirtyLimitExceeded)
    is_last = (is_lasting or is_spent) and not (is_open or is_lost)
    is_failing = is_last or stored.faults + 1 >= _FAULTS_TO_FAIL
    streams.change(
        store,
        stream_id,
        error=message,
        faults=stored.faults + 1,
        not_before=now + (_SOON if is_lost else duration_of(control.retry_delay)),
        has_given_up=is_last,
        is_failing=stored.is_failing or is_failing,
    )
    if message != stored.error and not (last and last.error and message.endswith(last.error)):
        streams.add_lines(store, stream_id, [StreamLine(now, "ERROR", message)])
    if is_last:
        alert(store, stream_id, stream, "failure", "has failed, and is not tried again", message)
    elif is_failing and not stored.is_failing:
        alert(store, stream_id, stream, "failure", "is failing", message)
    elif not stored.faults:
        alert(store, stream_id, stream, "retry", "had a fault, and is started again", message)


def record_steady(store: Connection, stream_id: str, stream: Stream) -> None:
    if (stored := streams.get(store, stream_id)) and stored.is_failing:
        alert(store, stream_id, stream, "recovery", "has recovered", "Its job is taking checkpoints again.")
    streams.change(store, stream_id, is_failing=False, **streams.WITHOUT_FAULT)
