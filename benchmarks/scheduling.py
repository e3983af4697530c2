"""How soon due runs are queued and queued runs start, and how many small runs end in a second."""

import argparse
import asyncio
import logging
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime, timedelta
from os import environ
from pathlib import Path
from typing import Any

import procrastinate
import psycopg
from sqlalchemy import func, select

from benchmarks.server import HEADWATER, Served, serving
from headwater.control.access import tokens, users
from headwater.control.access.actors import local_actor
from headwater.control.lifecycle.applying import apply
from headwater.control.lifecycle.submitting import Submission
from headwater.control.settings import Settings
from headwater.control.workspace import Workspace, open_workspace
from headwater.store.tables import runs
from scripts import servers

TASKS, BURST, SLOTS = 100, 200, 4
STATEMENT = "INSERT INTO ticks VALUES (1)"
MOST = {"queued": 1.0, "started": 0.5, "finished": 60.0}


def define(workspace: Workspace, documents: Sequence[dict[str, Any]]) -> None:
    for first in range(0, len(documents), 500):
        apply(workspace, local_actor(), [Submission(d) for d in documents[first : first + 500]], deploy=True)


@contextmanager
def site(home: Path, postgres: servers.Server, store: str) -> Iterator[tuple[Workspace, Served]]:
    """With a server that runs nothing itself."""
    with postgres.connect() as connection:
        connection.execute(f"CREATE DATABASE {home.name}")
    settings = Settings(home, store=postgres.url(home.name) if store == "PostgreSQL" else None)
    step = {"name": "tick", "type": "sql", "connection": "db", "sql": STATEMENT}
    with open_workspace(settings) as workspace:
        define(workspace, [{"kind": "connection", "name": "db", "url": postgres.url("postgres")}])
        define(workspace, [{"kind": "workflow", "name": f"t{n}", "steps": [step]} for n in range(TASKS)])
        users.ensure_administrator(workspace)
        token = tokens.create_token(workspace, local_actor(), "benchmark").secret
        with serving(settings, {"admin": token}, HEADWATER_PARALLEL_RUNS="0") as served:
            yield workspace, served


@contextmanager
def working(workspace: Workspace, served: Served, count: int) -> Iterator[None]:
    own = {"HEADWATER_HOME": str(workspace.settings.home), "HEADWATER_STORE": workspace.settings.store or ""}
    quiet: dict[str, Any] = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with ExitStack() as stack:
        for _ in range(count):
            worker = stack.enter_context(subprocess.Popen([HEADWATER, "worker"], env=environ | own, **quiet))
            stack.callback(worker.terminate)
        while served.call("admin", "queue")["slots"] < count * SLOTS:
            time.sleep(0.1)
        time.sleep(3)
        yield


def await_all(workspace: Workspace) -> None:
    while True:
        with workspace.store.reading() as store:
            if not store.scalar(select(func.count()).where(runs.c.status.in_(["QUEUING", "RUNNING"]))):
                assert not store.scalars(select(runs.c.error).where(runs.c.status != "SUCCESS")).all()
                return
        time.sleep(0.1)


def start_delays(workspace: Workspace, served: Served, count: int) -> list[float]:
    """From a run's being queued to the start of its step."""
    delays = []
    for _ in range(count):
        time.sleep(0.37)
        run_id = served.call("admin", "runs", {"ref": "t0"})["run_id"]
        await_all(workspace)
        run = served.call("admin", f"runs/{run_id}")
        began, queued = map(datetime.fromisoformat, (run["steps"][0]["started_at"], run["queued_at"]))
        delays.append((began - queued).total_seconds())
    return delays


def seconds_for(workspace: Workspace, served: Served, count: int, tasks: int) -> float:
    """From the first request to the last end."""
    started = time.perf_counter()
    for number in range(count):
        served.call("admin", "runs", {"ref": f"t{number % tasks}"})
    await_all(workspace)
    return time.perf_counter() - started


def queue_delays(workspace: Workspace, count: int) -> tuple[list[float], list[float]]:
    """Of hourly schedules that are spread over the hour, and of those that share one second."""

    def schedule(number: int, **times: str) -> dict[str, Any]:
        return {"kind": "schedule", "name": f"s{number}", "tasks": [f"t{number % TASKS}"], **times}

    define(workspace, [schedule(n, cron=f"{n % 60} {n // 60 % 60} * * * ?") for n in range(BURST, count)])
    since = datetime.now(UTC).replace(microsecond=0) + timedelta(seconds=10)
    burst = since + timedelta(seconds=30)
    define(workspace, [schedule(n, once=burst.isoformat()) for n in range(BURST)])
    time.sleep((burst - datetime.now(UTC)).total_seconds() + 5)
    with workspace.store.reading() as store:
        query = select(runs.c.business_time, runs.c.queued_at).where(runs.c.trigger == "schedule")
        rows = store.execute(query.where(runs.c.business_time.between(since, burst))).all()
    delays = [(due == burst, (queued - due).total_seconds()) for due, queued in rows]
    assert sum(is_burst for is_burst, _ in delays) >= BURST
    return [d for is_burst, d in delays if not is_burst], [d for is_burst, d in delays if is_burst]


def bare_procrastinate(postgres: servers.Server, count: int) -> float:
    """The floor: jobs that connect and execute the statement in the worker's threads, and record nothing."""
    with postgres.connect() as connection:
        connection.execute("CREATE DATABASE bare")
    logging.getLogger("procrastinate").setLevel(logging.ERROR)
    app = procrastinate.App(connector=procrastinate.PsycopgConnector(conninfo=postgres.url("bare")))

    @app.task(name="tick")
    def tick() -> None:
        with psycopg.connect(postgres.url("postgres"), autocommit=True) as connection:
            connection.execute(STATEMENT)

    async def measure() -> float:
        async with app.open_async():
            await app.schema_manager.apply_schema_async()
            started = time.perf_counter()
            for _ in range(count):
                await tick.defer_async()
            await app.run_worker_async(wait=False, concurrency=SLOTS, delete_jobs="always")
            return time.perf_counter() - started

    return asyncio.run(measure())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--schedules", type=int, default=10_000)
    parser.add_argument("--runs", type=int, default=1000)
    parser.add_argument("--store", choices=("SQLite", "PostgreSQL"), action="append")
    options, missed = parser.parse_args(), []

    def report(store: str, what: str, goal: str, seconds: Sequence[float]) -> None:
        rate = f"{options.runs / seconds[0]:.0f} a second" if goal == "finished" else ""
        figure = rate or f"median {statistics.median(seconds):.2f} s of {len(seconds)}"
        print(f"| {store} | {what} | {max(seconds):.2f} s | {figure} |", flush=True)
        missed.extend([f"{store}: {what}"] * (max(seconds) > MOST[goal]))

    with servers.running("postgresql", durable=True) as postgres, tempfile.TemporaryDirectory() as folder:
        with postgres.connect() as connection:
            connection.execute("CREATE TABLE ticks (n int)")
        print("| Store | What | Longest | |\n|---|---|---|---|")
        report(
            "PostgreSQL",
            "Floor: bare Procrastinate jobs",
            "finished",
            [bare_procrastinate(postgres, options.runs)],
        )
        for store in options.store or ("SQLite", "PostgreSQL"):
            with site(Path(folder) / store.lower(), postgres, store) as (workspace, served):
                with working(workspace, served, 1):
                    report(store, "Queued to started", "started", start_delays(workspace, served, 30))
                    for what, tasks in (("one worker", TASKS), ("one workflow, in order", 1)):
                        report(
                            store,
                            f"Runs, {what}",
                            "finished",
                            [seconds_for(workspace, served, options.runs, tasks)],
                        )
                with working(workspace, served, 2):
                    report(
                        store,
                        "Runs, two workers",
                        "finished",
                        [seconds_for(workspace, served, options.runs, TASKS)],
                    )
                with working(workspace, served, 1):
                    spread, burst = queue_delays(workspace, options.schedules)
                    report(store, "Due to queued", "queued", spread)
                    report(store, f"Due to queued, {BURST} in one second", "queued", burst)
    if missed:
        sys.exit("Missed:\n" + "\n".join(missed))


if __name__ == "__main__":
    main()
