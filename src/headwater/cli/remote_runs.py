"""`run` and `copy` with `--server`: the server's worker does the work, and the command follows it."""

import math
import sys
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from headwater.cli.desk import Desk, at_desk
from headwater.cli.operations import why_it_waits
from headwater.cli.reporting import Summary, report_end, watching
from headwater.control.copying import CopyOptions
from headwater.control.lifecycle.submitting import submission_of
from headwater.control.runs import history, queueing, waiting
from headwater.control.runs.events import EventFile
from headwater.control.runs.requests import is_yaml_file
from headwater.control.runs.views import RunInfo
from headwater.errors import Conflict, HeadwaterError, NotFound
from headwater.store.records import FAILURES, LogLine, Status

_POLL_SECONDS = 0.3
_QUIET_SECONDS = 3


def run(
    wanted: str,
    values: Mapping[str, str],
    events: Path | None,
    summary: Summary | None,
    *,
    draft: bool,
    step: str | None,
    from_step: str | None,
) -> None:
    options: dict[str, Any] = {
        "parameters": values,
        "events": bool(events),
        "step": step,
        "from_step": from_step,
    }

    def start(desk: Desk) -> RunInfo:
        from headwater.spec.yaml_files import load

        # A folder often has the name of the workflow in it, and the name means the deployed version.
        if draft or not is_yaml_file(wanted):
            try:
                return desk.call(queueing.start_run, wanted, draft, **options)
            except NotFound:
                if draft or not Path(wanted).exists():
                    raise
        definitions = [submission_of(definition) for definition in load([Path(wanted)])]
        return desk.call(queueing.start_run, definitions=definitions, **options)

    follow(start, events, summary)


def copy(
    source: str, target: str, options: CopyOptions, events: Path | None, summary: Summary | None
) -> None:
    follow(
        lambda desk: desk.call(queueing.start_copy, source, target, options, bool(events)), events, summary
    )


def follow(start: Callable[[Desk], RunInfo], events: Path | None, summary: Summary | None) -> None:
    file = events and EventFile(events)
    with at_desk() as desk:
        run_id, earlier = start(desk).run_id, []
        try:
            try:
                ended = _watch(desk, run_id)
                while retry_id := _retried_by_itself(desk, ended):
                    earlier.append(run_id)
                    ended = _watch(desk, run_id := retry_id)
            except KeyboardInterrupt:
                with suppress(Conflict):
                    desk.call(queueing.stop_run, run_id)
                ended = _watch(desk, run_id)
        except HeadwaterError as error:
            raise HeadwaterError(
                f"{error}\nThe run may be going on: headwater runs show {run_id[:8]}"
            ) from None
        if file:
            for attempt in (*earlier, run_id):
                for event in desk.items(None, history.run_events, attempt):
                    file.emit(event)
    report_end(ended, summary)


def _retried_by_itself(desk: Desk, ended: RunInfo) -> str | None:
    while ended.status in FAILURES and not ended.is_settled:
        time.sleep(_POLL_SECONDS / 3)
        ended = desk.call(history.show_run, ended.run_id)
    if not ended.retried_by or desk.call(history.show_run, ended.retried_by).attempt == 1:
        return None
    sys.stderr.write(f"warning: {ended.name}: attempt {ended.attempt} failed: {ended.error}\n")
    return ended.retried_by


def _watch(desk: Desk, run_id: str) -> RunInfo:
    with watching() as watcher:
        log = desk.call(history.run_log, run_id)
        tell_at = time.monotonic() + _QUIET_SECONDS
        while True:
            for line in log.items:
                watcher.on_log(line)
            now = desk.call(history.show_run, run_id)
            if log.next is None:
                return now
            if now.status is Status.QUEUING and time.monotonic() > tell_at:
                tell_at = math.inf
                watcher.on_log(
                    LogLine(now.started_at, "WARNING", now.name, f"it is waiting {_why(desk, run_id)}")
                )
            for step in now.steps:
                watcher.on_step(step)
            time.sleep(_POLL_SECONDS * (not now.status.has_ended))
            log = desk.call(history.run_log, run_id, log.next)


def _why(desk: Desk, run_id: str) -> str:
    own = (item for item in desk.call(waiting.show_queue, 1000).items if item.run.run_id == run_id)
    return next(map(why_it_waits, own), "in the queue")
