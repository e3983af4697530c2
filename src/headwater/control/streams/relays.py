"""Runs the replications that carry tables' changes to a stream's job."""

import threading
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager

from sqlalchemy import Connection as Transaction

from headwater.connectors.cancellation import Cancellation
from headwater.control.replication.assignments import Assignment
from headwater.control.replication.foreground import Wishes, replicate
from headwater.control.replication.releasing import release_left
from headwater.control.services.faults import as_fault
from headwater.control.workspace import Workspace
from headwater.engine.context import Level
from headwater.engine.streams.tables.changes import Relay, relay_prefix
from headwater.engine.streams.tables.topics import brokers_of
from headwater.errors import HeadwaterError
from headwater.store import replications
from headwater.store.replication_logs import ReplicationLine

_LOOK_SECONDS = 0.1
_POLICY = ", and the policy for that is stop; set it to apply or ignore"


@contextmanager
def relaying(
    workspace: Workspace,
    relays: Sequence[Relay],
    tell: Callable[[Level, str], None],
    cancellation: Cancellation,
    *,
    afresh: bool,
    identity: str | None = None,
) -> Iterator[Callable[[], None]]:
    """The topics exist once it is entered. It gives a check, which raises if a relay has ended by itself.

    With the stream's `identity`, the relays that it no longer has are forgotten.
    """
    with ExitStack() as stack:
        running = [
            stack.enter_context(_running(workspace, relay, tell, cancellation, afresh)) for relay in relays
        ]

        def check() -> None:
            for one in running:
                one.check()

        for relay in relays:
            with brokers_of(relay.kafka, cancellation) as cluster:
                while cluster.topic(relay.topic) is None:
                    check()
                    cancellation.sleep(_LOOK_SECONDS)
        if identity:
            _forget_others(workspace, identity, {relay.replication.name for relay in relays})
        yield check


def forget_relays(store: Transaction, identity: str, keep: Collection[str] = ()) -> None:
    """Under the lock of edits. `release_left` then drops the slots that nothing else reads."""
    for stored in _others(store, identity, keep):
        replications.remove(store, stored.id)


def _others(store: Transaction, identity: str, keep: Collection[str]) -> list[replications.StoredReplication]:
    own = (one for one in replications.every(store) if (one.name or "").startswith(relay_prefix(identity)))
    return [one for one in own if one.name not in keep]


def _forget_others(workspace: Workspace, identity: str, keep: Collection[str]) -> None:
    with workspace.store.reading() as store:
        if not _others(store, identity, keep):
            return
    with workspace.store.editing() as store:
        forget_relays(store, identity, keep)
    release_left(workspace)


class _Running:
    def __init__(self, relay: Relay, tell: Callable[[Level, str], None]) -> None:
        self._relay, self._tell = relay, tell
        self._fault: HeadwaterError | None = None

    def run(self, workspace: Workspace, stop: Cancellation, afresh: bool) -> None:
        relay = self._relay
        work = Assignment(
            relay.replication, {own.name: own for own in (relay.source, relay.kafka)}, is_relay=True
        )
        try:
            outcome = replicate(
                workspace, work, Wishes(afresh=None if afresh else (), tell=self._hear), cancellation=stop
            )
            for table in outcome.tables:
                if table.phase == "stopped":
                    self._fault = HeadwaterError(self._said(table.note or "it has stopped", table.needs_copy))
        except Exception as error:
            if not stop.requested:
                # Of the same class, which decides whether the stream tries again.
                fault = as_fault(error)
                self._fault = type(fault)(self._said(fault.message))

    def _hear(self, line: ReplicationLine) -> None:
        self._tell(line.level, self._said(line.message))

    def _said(self, message: str, needs_copy: bool = False) -> str:
        advice = "; start the stream afresh" if needs_copy or _POLICY in message else ""
        return f"the changes of {self._relay.label}: {message.replace(_POLICY, '')}{advice}"

    def check(self) -> None:
        if self._fault:
            raise self._fault


@contextmanager
def _running(
    workspace: Workspace,
    relay: Relay,
    tell: Callable[[Level, str], None],
    cancellation: Cancellation,
    afresh: bool,
) -> Iterator[_Running]:
    running = _Running(relay, tell)
    with cancellation.child() as stop:
        thread = threading.Thread(
            target=running.run, args=(workspace, stop, afresh), name="relay", daemon=True
        )
        thread.start()
        try:
            yield running
        finally:
            stop.cancel()
            thread.join()
