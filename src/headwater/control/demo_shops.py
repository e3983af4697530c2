"""The demo's chain of tea shops, whose last working days are really run."""

import asyncio
import secrets
import shutil
import time
from dataclasses import replace
from datetime import date, datetime, timedelta
from itertools import count, islice
from pathlib import Path

from headwater.control.access.actors import local_actor
from headwater.control.apis.calls import Call
from headwater.control.apis.gateway import Gateway
from headwater.control.lifecycle import organising
from headwater.control.lifecycle.applying import apply
from headwater.control.lifecycle.submitting import submission_of
from headwater.control.runs.requests import find_task
from headwater.control.runs.retrying import retry_request
from headwater.control.runs.running import run_task
from headwater.control.runs.task import RunRequest
from headwater.control.workspace import Workspace
from headwater.examples.tea_shops import shop
from headwater.spec.calendars import Calendar
from headwater.spec.clock import zone_of
from headwater.spec.schedules import Schedule
from headwater.spec.values import BUSINESS_TIME
from headwater.spec.yaml_files import load
from headwater.store.records import Status

_FOLDER = "Tea shops"
_DAYS = 3


def open_shops(workspace: Workspace, now: datetime) -> None:
    home, actor, code = workspace.settings.home / "tea_shops", local_actor(), secrets.token_urlsafe(24)
    # The definitions name the files beside them, and the package may be read-only.
    home.mkdir(exist_ok=True)
    for file in Path(shop.__file__).parent.glob("*.*"):
        shutil.copyfile(file, home / file.name)
    definitions = load([home], {"DASHBOARD_CODE": code})
    (calendar,) = (own.resource for own in definitions if isinstance(own.resource, Calendar))
    (schedule,) = (own.resource for own in definitions if isinstance(own.resource, Schedule))
    today = now.astimezone(zone_of(schedule.timezone)).date()
    earlier = (today - timedelta(days=n) for n in count(1))
    days = sorted(islice((day for day in earlier if day in calendar), _DAYS))

    submissions = [submission_of(definition) for definition in definitions]
    apply(workspace, actor, submissions, deploy=True, message="The example as it comes", folder=_FOLDER)
    organising.set_folder(workspace, actor, _FOLDER, "From a shop and an Excel report to an API, each day")
    for day in days:
        _close(workspace, home, day, typo=day == days[-2])
    # Whoever presses Run asks for today.
    shop.trade(home, today)
    queries = [f"from={day}&to={day}" for day in days] + [f"from={days[0]}&to={today}&store=Katong"]
    # The last is refused.
    asyncio.run(_call(workspace, code, [*queries, "from=yesterday&to=today"]))


def _close(workspace: Workspace, home: Path, day: date, *, typo: bool) -> None:
    """The gate stops a report with a typo. That is then saved again, and the run is retried."""
    shop.trade(home, day, typo=typo)
    request = RunRequest(*find_task(workspace, "workflow/daily_sales"), {BUSINESS_TIME: f"{day} 23:00"})
    outcome = run_task(workspace, request)
    if typo and outcome.record.status is Status.NOT_PASS:
        shop.trade(home, day)
        retry = retry_request(workspace, request.actor, outcome.record.run_id, from_failed_step=False)
        outcome = run_task(workspace, replace(retry, has_worker=False))
    for error in outcome.errors:
        raise error


class _PatientCaller:
    async def body(self, most_bytes: int) -> bytes:
        return b""

    async def hung_up(self) -> None:
        await asyncio.Event().wait()


async def _call(workspace: Workspace, code: str, queries: list[str]) -> None:
    """By the way of every call, but for the socket: the demo may not be served."""
    gateway, headers = Gateway(workspace), {b"authorization": f"AppCode {code}".encode()}
    gateway.start()
    try:
        for query in queries:
            call = Call("GET", "dashboard/sales/daily", query, headers, "127.0.0.1", _PatientCaller())
            await gateway.answer(call, time.perf_counter())
    finally:
        gateway.stop()
