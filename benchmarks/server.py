"""`headwater serve` with 10,000 resources and a million runs, beside the same at a tenth of that size."""

import argparse
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from os import environ
from pathlib import Path
from typing import Any

import httpx

from benchmarks import workspaces
from headwater.control.settings import Settings
from headwater.control.workspace import open_workspace
from scripts import servers

HEADWATER = Path(sys.executable).with_name("headwater")
MOST_MS, MOST_GROWTH, MOST_READY_SECONDS, MOST_IDLE_MB = 200, 2, 3, 200
# An overview counts the runs of a day, and the last reads all failures. There are ten times as many of both.
MAY_GROW = ("overview", "trends", "runs?unresolved=true")
FLOOR = "Who is signed in: the floor"
# Each: who asks, and for what. A list is asked for as many as it has at either size.
REQUESTS = {
    FLOOR: ("admin", "session"),
    "Tree: the top folders": ("admin", "folders"),
    "Tree: the resources of a folder": ("admin", "resources?folder=Team 3/Area 1&below=false"),
    "Tree, for a team's user": ("team", "folders?parent=Team 3&limit=5"),
    "Search: a common word": ("admin", "resources?recent=true&limit=20&search=orders"),
    "Search: one name": ("admin", "resources?recent=true&limit=20&search=_999 night"),
    "Search: nothing found": ("admin", "resources?recent=true&limit=20&search=zebra"),
    "Search, for a team's user": ("team", "resources?recent=true&limit=20&search=订单"),
    "List: resources": ("admin", "resources"),
    "List: recently edited": ("admin", "resources?recent=true&limit=20"),
    "List: edited by me": ("admin", "resources?recent=true&mine=true&limit=20"),
    "List: connections": ("admin", "connections?limit=20"),
    "List: the audit log": ("admin", "audit"),
    "List: runs": ("admin", "runs"),
    "List: failed runs": ("admin", "runs?status=ERROR"),
    "List: one workflow's successes": ("admin", "runs?status=SUCCESS&ref={task}"),
    "List: runs, for a team's user": ("team", "runs"),
    "List: runs, for a user of one folder": ("narrow", "runs"),
    "List: runs, for a user who sees none": ("unrun", "runs"),
    "List: unresolved failures": ("admin", "runs?unresolved=true"),
    "Operations: 24 hours": ("admin", "trends"),
    "Overview": ("admin", "overview"),
    "Overview, for a team's user": ("team", "overview"),
}
HEAVY = """
kind: workflow
name: heavy
steps:
  - name: rows
    type: dataflow
    nodes:
      - {name: rows, type: read, source: {connection: pg, query: "SELECT generate_series(1, 1e9::int) AS n"}}
      - {name: sum, type: aggregate, input: rows, columns: {total: sum(n)}}
      - {name: out, type: write, input: sum, target: {connection: pg, table: total}}
"""


@dataclass
class Served:
    http: httpx.Client
    tokens: dict[str, str]
    pid: int
    ready_seconds: float

    def call(self, user: str, path: str, body: Any = None) -> Any:
        headers = {"Authorization": f"Bearer {self.tokens[user]}"}
        return (
            self.http.request("GET" if body is None else "POST", path, json=body, headers=headers)
            .raise_for_status()
            .json()
        )

    def megabytes(self) -> float:
        return int(re.findall(r"VmRSS:\s*(\d+)", Path(f"/proc/{self.pid}/status").read_text())[0]) / 1000


def filled(home: Path, size: int, postgres: servers.Server | None) -> tuple[Settings, dict[str, str]]:
    settings = Settings(home, store=postgres and postgres.url(home.name))
    if postgres:
        with postgres.connect() as connection:
            connection.execute(f"CREATE DATABASE {home.name}")
    with open_workspace(settings) as workspace:
        tokens = workspaces.fill(workspace, size)
    if postgres:
        # What autovacuum would have done over the hundred days.
        with postgres.connect(home.name) as connection:
            connection.execute("VACUUM ANALYZE")
    return settings, tokens


@contextmanager
def serving(settings: Settings, tokens: dict[str, str], **more: str) -> Iterator[Served]:
    started, environment = (
        time.perf_counter(),
        {"HEADWATER_HOME": str(settings.home), "HEADWATER_STORE": settings.store or ""}
        | {"HEADWATER_KEEP_DAYS": "0"}
        | more,
    )
    with subprocess.Popen(
        [HEADWATER, "serve", "--port", "0"], env=environ | environment, stdout=subprocess.PIPE, text=True
    ) as process:
        try:
            url = process.stdout.readline().split()[-1]
            with httpx.Client(base_url=f"{url}api/v1/", timeout=600) as http:
                http.get(f"{url}healthz").raise_for_status()
                yield Served(http, tokens, process.pid, time.perf_counter() - started)
        finally:
            process.terminate()


def percentiles(both: list[Served], user: str, path: str, repeats: int) -> list[float]:
    """The 95th, in milliseconds. The servers take turns, so that a slow second falls on each."""
    paths = [path.format(task=served.call("admin", "runs?limit=1")["items"][0]["name"]) for served in both]
    times: list[list[float]] = [[] for _ in both]
    for _ in range(repeats + 1):
        for served, own_path, own in zip(both, paths, times, strict=True):
            started = time.perf_counter()
            served.call(user, own_path)
            own.append((time.perf_counter() - started) * 1000)
    return [statistics.quantiles(own[1:], n=20)[-1] for own in times]


def under_load(served: Served, postgres: servers.Server, repeats: int) -> float:
    """A list, while a run keeps the cores busy and 16 queries wait."""
    connection = f"{{kind: connection, name: pg, url: '{postgres.url('postgres')}'}}"
    served.call("admin", "apply", {"definitions": [{"yaml": f"{connection}\n---{HEAVY}"}], "deploy": True})
    run = f"runs/{served.call('admin', 'runs', {'ref': 'heavy'})['run_id']}"
    with ThreadPoolExecutor(16) as pool:
        for number in range(16):
            pool.submit(
                served.call,
                "admin",
                "connections/pg/sql",
                {"sql": "SELECT pg_sleep(500)", "query_id": f"q{number}"},
            )
        while not (record := served.call("admin", run))["rows_read"]:
            assert not record["finished_at"], record
            time.sleep(0.1)
        (slowest,) = percentiles([served], "admin", "resources", repeats)
        served.call("admin", f"{run}/stop", {})
        for number in range(16):
            served.http.delete(
                f"queries/q{number}", headers={"Authorization": f"Bearer {served.tokens['admin']}"}
            ).raise_for_status()
    return slowest


def measure(store: str, both: list[Served], postgres: servers.Server, repeats: int) -> list[str]:
    """Prints the figures, and gives the goals that they miss."""
    large, missed = both[1], []
    print(f"\n| On {store}, ms | A tenth | Whole | Growth |\n|---|---|---|---|")
    for name, (user, path) in REQUESTS.items():
        small, whole = percentiles(both, user, path, repeats)
        print(f"| {name} | {small:.1f} | {whole:.1f} | {whole / small:.2f} |", flush=True)
        missed += [name] * (whole > MOST_MS or (whole / small > MOST_GROWTH and path not in MAY_GROW))
    idle, loaded = large.megabytes(), under_load(large, postgres, repeats)
    print(f"Ready in {large.ready_seconds:.1f} s; {idle:.0f} MB after all these; under load {loaded:.1f} ms")
    others = {
        "ready": large.ready_seconds / MOST_READY_SECONDS,
        "memory": idle / MOST_IDLE_MB,
        "under load": loaded / MOST_MS,
    }
    return [f"{store}: {name}" for name in (*missed, *(name for name, share in others.items() if share > 1))]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--resources", type=int, default=10_000, help="A multiple of 10,000.")
    parser.add_argument("--repeats", type=int, default=100)
    parser.add_argument("--store", choices=("SQLite", "PostgreSQL"), action="append")
    options, missed = parser.parse_args(), []
    with servers.running("postgresql", durable=True) as postgres, tempfile.TemporaryDirectory() as folder:
        for store in options.store or ("SQLite", "PostgreSQL"):
            homes = [
                filled(
                    Path(folder) / f"{store.lower()}{size}", size, postgres if store == "PostgreSQL" else None
                )
                for size in (options.resources // 10, options.resources)
            ]
            with ExitStack() as stack:
                missed += measure(
                    store, [stack.enter_context(serving(*home)) for home in homes], postgres, options.repeats
                )
    if missed:
        sys.exit("Missed:\n" + "\n".join(missed))


if __name__ == "__main__":
    main()
