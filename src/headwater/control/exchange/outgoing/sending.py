"""Keeps the transports at work, each in a thread of its own. Any number of processes may do so."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from headwater.connectors.cancellation import Cancellation
from headwater.control.exchange.outgoing.losses import abort_lost_replications
from headwater.control.exchange.outgoing.posting import configured
from headwater.control.exchange.outgoing.turns import is_due, take_turn
from headwater.control.runs.duties import Complaints
from headwater.control.workspace import Workspace
from headwater.store.exchange import transports

BRIEF_SECONDS = 3.0
_LOOK_SECONDS = 1.0
_LEAVING_SECONDS = 1.0


class EventSender:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self._transports = workspace, configured(workspace.settings)
        self._complaints, self._cancellation = Complaints(), Cancellation()
        self._turns: dict[str, threading.Thread] = {}
        self._starting = threading.Lock()

    def serve(self, stopping: threading.Event) -> None:
        while self._transports and not stopping.wait(_LOOK_SECONDS):
            self._look(at_once=False)

    def finish(self, seconds: float = BRIEF_SECONDS) -> None:
        """One more try at each transport. What is not sent in that time stays in the outbox."""
        deadline = time.monotonic() + seconds
        if self._transports:
            busy = self._look(at_once=True)
            self._wait(deadline)
            # A turn that was under way may have ended just before the last events came.
            if busy and time.monotonic() < deadline:
                self._look(at_once=False)
                self._wait(deadline)
        self.cancel()
        self._wait(time.monotonic() + _LEAVING_SECONDS)

    def cancel(self) -> None:
        self._cancellation.cancel()

    def _wait(self, deadline: float) -> None:
        with self._starting:
            turns = list(self._turns.values())
        for turn in turns:
            turn.join(max(deadline - time.monotonic(), 0))

    def _look(self, *, at_once: bool) -> bool:
        """Says whether some turn was under way."""
        with self._starting:
            busy = {own for own, turn in self._turns.items() if turn.is_alive()}
            with self._complaints.about("sending lineage events"):
                abort_lost_replications(self._workspace)
                with self._workspace.store.reading() as store:
                    stored, idle = transports.every(store), self._transports.keys() - busy
                    due = [own for own in idle if is_due(store, own, stored.get(own), at_once=at_once)]
                for own in due:
                    (turn := threading.Thread(target=self._take, args=(own, at_once), daemon=True)).start()
                    self._turns[own] = turn
        return bool(busy)

    def _take(self, transport_id: str, at_once: bool) -> None:
        transport = self._transports[transport_id]
        with self._complaints.about(f"sending lineage events to {transport.name}"):
            take_turn(self._workspace, transport_id, transport, self._cancellation, at_once=at_once)


@contextmanager
def sending_events(workspace: Workspace) -> Iterator[None]:
    """For a command, which may have no worker to leave its events to."""
    sender, stopping = EventSender(workspace), threading.Event()
    threading.Thread(target=sender.serve, args=[stopping], daemon=True).start()
    try:
        yield
    finally:
        stopping.set()
        sender.finish()
