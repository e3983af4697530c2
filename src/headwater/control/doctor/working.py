"""Whether anybody does the work that is due."""

from collections.abc import Iterator
from datetime import timedelta

from headwater.control.backups import holding
from headwater.control.doctor.findings import Finding, fault, ok, some, warning
from headwater.control.services.holding import is_held
from headwater.control.workspace import Workspace
from headwater.store import replications, run_queue, streams, timers, workers
from headwater.store.database import clock
from headwater.store.resources import Scope
from headwater.version import __version__

_OVERDUE = timedelta(minutes=5)
_START = "start headwater serve or headwater worker"


def findings(workspace: Workspace) -> Iterator[Finding]:
    with workspace.store.reading() as store:
        is_on_hold = holding.is_on_hold(store)
        now, known = clock(store), workers.every(store)
        # A calendar, or a schedule with no time left, has a timer too.
        due = next((timer.look_at for timer in timers.upcoming(store, Scope(), 1)), None)
        # A command may be running one by itself.
        to_take = {
            "waiting runs": run_queue.length(store) > 0,
            "replications": any(not is_held(one, now) for one in replications.in_force(store)),
            "streams": any(not is_held(one, now) for one in streams.to_attend(store)),
        }
    untaken = [what for what, is_there in to_take.items() if is_there]
    alive = [worker for worker in known if worker.lease_until > now]
    working = [worker for worker in alive if not worker.draining]
    slots = sum(worker.slots for worker in working)
    if is_on_hold:
        yield warning("workers", holding.HELD, holding.WAY_OUT)
    elif not working and (due or untaken):
        there = f"there are {some(['schedules'] * bool(due) + untaken, 4)}"
        if alive:
            yield warning("workers", f"all are shutting down, and {there}", _START)
        else:
            yield fault("workers", f"none is working, and {there}", _START)
    elif untaken and not slots:
        message = f"no worker takes the {some(untaken)}"
        yield fault("workers", message, f"{_START} with parallel_runs above 0")
    elif due and now - due > _OVERDUE:
        message = f"schedules are due since {due:%Y-%m-%d %H:%M} UTC, and have not fired"
        yield fault("workers", message, "look in the workers' logs for the cause, and start them again")
    else:
        summary = f"{len(working)} working, with room for {slots} runs"
        yield ok("workers", summary if working else "none is working, and nothing waits for one")
    for worker in known:
        name = f"process {worker.pid} on {worker.host}"
        if worker in alive and worker.version != __version__:
            message = f"{name} is Headwater {worker.version}, and this is {__version__}"
            yield warning("workers", message, "install one release on all hosts, and start them again")
        # One that was started again has a new entry, and the old one is forgotten after a day.
        if worker not in alive and not any(
            other.host == worker.host and other.started_at > worker.seen_at for other in alive
        ):
            message = f"{name} is silent since {worker.seen_at:%Y-%m-%d %H:%M} UTC"
            yield warning("workers", message, "start it again, if it is still wanted")
