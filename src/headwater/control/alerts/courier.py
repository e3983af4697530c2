"""Empties the outbox. Any number of processes may each have a courier on one store."""

import logging
import threading
import time

from headwater.connectors.cancellation import Cancellation
from headwater.control.alerts import attempts
from headwater.control.alerts.at_once import try_now
from headwater.control.alerts.attempts import Claim, Clock, Outcome, real_time
from headwater.control.workspace import Workspace
from headwater.errors import HeadwaterError, StoreFailed
from headwater.store import deliveries
from headwater.store.deliveries import StoredDelivery

LOOK_SECONDS = 2.0
"""How soon it finds what another process has posted."""
GRACE_SECONDS = 5.0
"""How long the sends that are under way may go on after a stop."""
_MOST_THREADS = 64
_log = logging.getLogger("headwater.courier")


class Courier:
    def __init__(self, workspace: Workspace, clock: Clock = real_time) -> None:
        self._workspace, self._clock = workspace, clock
        self._woken, self._stopped = threading.Event(), threading.Event()
        self._cancellation = Cancellation()
        self._thread = threading.Thread(target=self._run, name="courier", daemon=True)
        self._senders: dict[str, threading.Thread] = {}
        """One for each channel that is at work, so that a slow one holds up no other."""
        self._trouble: str | None = None

    def start(self) -> None:
        self._thread.start()

    def wake(self) -> None:
        """Call it once the transaction that posted has committed."""
        self._woken.set()

    def stop(self) -> None:
        """Returns at once."""
        self._stopped.set()
        self._woken.set()

    def join(self) -> None:
        if self._thread.ident is not None:
            self._thread.join()

    def _run(self) -> None:
        while not self._stopped.is_set():
            pause = LOOK_SECONDS
            try:
                pause = self._dispatch()
                self._trouble = None
            except Exception as error:
                self._complain(error)
            self._woken.wait(pause)
            self._woken.clear()
        self._wait_for_senders()
        self._cancellation.cancel()
        self._wait_for_senders()

    def _wait_for_senders(self) -> None:
        deadline = time.monotonic() + GRACE_SECONDS
        for sender in list(self._senders.values()):
            sender.join(max(deadline - time.monotonic(), 0))

    def _dispatch(self) -> float:
        """Gives the seconds until it should look again."""
        with self._workspace.store.reading() as store:
            times = deliveries.next_times(store)
        now, pause = self._clock(), LOOK_SECONDS
        for channel_id in sorted(times, key=times.__getitem__):
            if times[channel_id] > now:
                return min(pause, (times[channel_id] - now).total_seconds())
            if channel_id not in self._senders and len(self._senders) < _MOST_THREADS:
                sender = threading.Thread(target=self._serve, args=(channel_id,), daemon=True)
                self._senders[channel_id] = sender
                try:
                    sender.start()
                except RuntimeError:
                    del self._senders[channel_id]
                    raise
        return pause

    def _serve(self, channel_id: str) -> None:
        try:
            if held := attempts.claim(self._workspace, channel_id, self._clock()):
                self._record(held, attempts.send(self._workspace, held, self._clock, self._cancellation))
        except Exception as error:
            self._complain(error)
            self._stopped.wait(LOOK_SECONDS)
        finally:
            del self._senders[channel_id]
            self._woken.set()

    def _record(self, held: Claim, outcome: Outcome) -> None:
        """It waits for the store, since a message that is not recorded as sent goes out again."""
        while True:
            try:
                attempts.record(self._workspace, held, outcome)
                break
            except StoreFailed as error:
                self._complain(error)
                if self._stopped.wait(LOOK_SECONDS):
                    return
        if (delivery := outcome.delivery).error:
            fate = "has failed" if delivery.ended_at else "will be tried again"
            _log.warning("delivery %s to %s %s: %s", delivery.id[:8], delivery.channel, fate, delivery.error)

    def _complain(self, error: Exception) -> None:
        if str(error) != self._trouble:
            self._trouble = str(error)
            _log.warning("alerts are held up: %s", error, exc_info=not isinstance(error, HeadwaterError))


def deliver_now(workspace: Workspace, run_id: str, clock: Clock = real_time) -> list[StoredDelivery]:
    """One attempt at what a run still has to send, where no courier may be. Gives those as they are then."""
    try:
        with workspace.store.reading() as store:
            waiting = deliveries.waiting_of_run(store, run_id)
        return try_now(workspace, waiting, Cancellation(), clock) if waiting else []
    except StoreFailed as error:
        # They stay in the outbox, and the run has ended as it has.
        _log.warning("alerts are held up: %s", error)
        return []
