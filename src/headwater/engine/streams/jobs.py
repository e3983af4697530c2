"""Submits a job with its lineage in its graph, and follows it."""

import time
from collections.abc import Callable
from contextlib import suppress

from headwater.connectors.flink.rest import ENDED, Cluster
from headwater.connectors.flink.session import Session
from headwater.engine.context import PlanLineage, StepContext
from headwater.engine.streams.engines import Engine
from headwater.errors import Cancelled, ConnectionFailed, HeadwaterError
from headwater.lineage import payload as payloads
from headwater.lineage.model import Lineage
from headwater.lineage.payload import Payload

_LOOK_SECONDS = 0.2
_PATIENCE_SECONDS = 60
_CANCEL_SECONDS = 10
_ARRIVAL_SECONDS = 3


class JobLost(HeadwaterError):
    """Its cluster no longer knows it."""


def submit(session: Session, engine: Engine, job: str, payload: Payload, plan: object = None) -> None:
    """The id is fixed beforehand, so a job whose answer went missing is found, and none runs twice."""
    session.aim(engine.spec, is_local=engine.local is not None)
    engine.cluster.secrets = session.program.secrets
    try:
        session.submit(job, {payloads.KEY: payloads.packed(payload)}, plan)
    except Cancelled:
        raise
    except HeadwaterError:
        # One that failed as it started is known too, and its cluster has the better account of why.
        if engine.cluster.state(job) is None:
            raise


def has_arrived(cluster: Cluster, job: str, *, may_be_late: bool) -> bool:
    """A cluster goes on taking a job whose sender was cut short."""
    deadline = time.monotonic() + _ARRIVAL_SECONDS * may_be_late
    while not (state := cluster.state(job)) and time.monotonic() < deadline:
        time.sleep(_LOOK_SECONDS)
    return state is not None


def carried(cluster: Cluster, job: str) -> Payload | None:
    """As the cluster has it. Raises ValueError for one that cannot be read."""
    text = cluster.parameters(job).get(payloads.KEY)
    return None if text is None else payloads.unpacked(text)


def read_back(cluster: Cluster, job: str, sent: Payload | None = None) -> Payload:
    """A job that has failed before it had a graph carries nothing, so what was `sent` stands in."""
    try:
        found, reason = carried(cluster, job) or sent, "the job carries none"
    except ValueError as error:
        found, reason = None, f"the job's lineage cannot be read: {error}"
    return found or Payload("", "", False, Lineage.unavailable(reason), {})


def lineage_of(cluster: Cluster, job: str, sent: Payload | None = None) -> PlanLineage:
    found = read_back(cluster, job, sent)
    return PlanLineage(found.lineage, found.datasets)


def follow(
    engine: Engine,
    job: str,
    context: StepContext,
    look: Callable[[str], None],
    *,
    until: tuple[str, ...] = ENDED,
    check: Callable[[], None] = lambda: None,
) -> str:
    """Gives its state. `look` is told each state that is seen; a stop raises, and leaves the job alone.

    A connection that fails in `look` is taken for the cluster's, and borne with. What `check` raises is not.
    """
    heard_at, is_away = time.monotonic(), False
    while True:
        engine.look_after()
        check()
        try:
            if (state := engine.cluster.state(job)) is None:
                raise JobLost(f"{engine.cluster.label} no longer knows the job")
            look(state)
        except ConnectionFailed as error:
            if time.monotonic() > heard_at + _PATIENCE_SECONDS:
                raise
            if not (is_away or engine.local):
                context.observer.log("WARNING", error.message)
            is_away = True
        else:
            if state in until:
                return state
            heard_at, is_away = time.monotonic(), False
        context.cancellation.sleep(_LOOK_SECONDS)


def cancel(cluster: Cluster, job: str) -> None:
    """Waits a while for it to end."""
    deadline = time.monotonic() + _CANCEL_SECONDS
    cluster.cancel(job)
    while cluster.state(job) not in (None, *ENDED) and time.monotonic() < deadline:
        time.sleep(0.05)


def run_batch(
    engine: Engine, job: str, context: StepContext, look: Callable[[str], None] = lambda _: None
) -> None:
    """To its end. If that is not waited for, it is cancelled."""
    try:
        state = follow(engine, job, context, look)
    except BaseException:
        with suppress(HeadwaterError):
            cancel(engine.cluster, job)
        raise
    if state != "FINISHED":
        raise HeadwaterError(why_ended(engine.cluster, job, state))


def why_ended(cluster: Cluster, job: str, state: str) -> str:
    return cluster.failure(job) if state == "FAILED" else "the job was cancelled on its cluster"
