"""A keyed read through the data service, beside Datasette on the same SQLite table, by wrk.

Each server is one process on uvicorn, with uvloop and httptools. Ours has an app code, a rate limit and call
records, and no cache. They take turns, and each is given its best turn.
"""

import argparse
import json
import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import chdir, contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

import httpx

from benchmarks import orders, peers
from benchmarks.copy import HEADWATER
from scripts import packages, servers

GOAL = 3
DATASETTE = ["datasette", "uvloop", "httptools"]
QUERY = "select+*+from+orders+where+id=:id"
CODE = {"Authorization": "AppCode bench"}
_SCRIPT = """
request = function() return wrk.format("GET", (string.gsub(wrk.path, "KEY", math.random({rows})))) end
done = function(all, latency)
  local e = all.errors
  print(all.requests, all.duration, latency:percentile(50), latency:percentile(99),
        e.connect + e.read + e.write + e.status + e.timeout)
end
"""


class Load(NamedTuple):
    rate: float
    median_ms: float
    p99_ms: float
    calls: int


def headwater(*words: str) -> str:
    return subprocess.run([str(HEADWATER), *words], check=True, capture_output=True, text=True).stdout


def prepare(server: servers.Server, rows: int) -> None:
    with server.connect() as connection:
        connection.execute("CREATE DATABASE bench")
    with server.connect("bench") as connection:
        connection.execute(orders.create("orders", "postgresql", keyed=True))
        connection.execute(orders.GENERATE.format(rows=rows))
        connection.execute("VACUUM ANALYZE orders")
    urls = {"sqlite": f"sqlite:///{Path.cwd()}/shop.db", "postgresql": server.url("bench")}
    headwater("copy", urls["postgresql"], urls["sqlite"], "--table", "orders")
    documents: list[dict[str, Any]] = [
        {"kind": "app", "name": "bench", "auth": {"type": "app_code", "code": "bench"}, "apis": list(urls)},
        {
            "kind": "api_policy",
            "name": "limit",
            "apps": ["bench"],
            "rate_limit": {"calls": 10**6, "per": "1m"},
        },
    ]
    for name, url in urls.items():
        source = {"connection": name, "query": "SELECT * FROM orders WHERE id = ${id}"}
        api = {"path": f"{name}/{{id}}", "source": source, "parameters": {"id": {"type": "integer"}}}
        documents += [{"kind": "connection", "name": name, "url": url}, {"kind": "api", "name": name, **api}]
    Path("service.yaml").write_text("\n---\n".join(map(json.dumps, documents)))
    Path("wrk.lua").write_text(_SCRIPT.format(rows=rows))
    headwater("apply", "service.yaml", "--deploy")


@contextmanager
def running(words: Sequence[object], ready: str) -> Iterator[tuple[str, int]]:
    """Its address, and its process."""
    address = f"http://127.0.0.1:{(port := servers.free_port())}"
    command = [*map(str, words), "--port", str(port)]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            while process.poll() is None:
                with suppress(httpx.TransportError):
                    httpx.get(address + ready)
                    break
                time.sleep(0.1)
            yield address, process.pid
        finally:
            process.terminate()


def start_wrk(url: str, callers: int, seconds: int) -> subprocess.Popen[str]:
    options = ["-t1", f"-c{callers}", f"-d{seconds}s", "--timeout", "10s", "-s", "wrk.lua"]
    header = f"Authorization: {CODE['Authorization']}"
    return subprocess.Popen(["wrk", *options, "-H", header, url], stdout=subprocess.PIPE, text=True)


def finish(wrk: subprocess.Popen[str]) -> Load:
    calls, micros, median, p99, errors = map(float, wrk.communicate()[0].splitlines()[-1].split())
    if errors:
        sys.exit(f"{errors:.0f} calls failed: {wrk.args!r}")
    return Load(calls / micros * 1e6, median / 1000, p99 / 1000, int(calls))


def megabytes(pid: int) -> int:
    return int(re.findall(r"VmRSS:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[0]) // 1024


def crowd(address: str, pid: int, url: str, seconds: int) -> tuple[Load, str]:
    """500 callers, while someone lists resources as the web app does."""
    token = headwater("token", "create", str(time.time())).strip()
    with httpx.Client(base_url=address, headers={"Authorization": f"Bearer {token}"}, timeout=60) as page:
        page.get("/api/v1/resources").raise_for_status()
        wrk, sizes, waits = start_wrk(url, 500, seconds), [], []
        while wrk.poll() is None:
            time.sleep(0.2)
            waits.append(page.get("/api/v1/resources").raise_for_status().elapsed.total_seconds() * 1000)
            sizes.append(megabytes(pid))
    thirds = [max(sizes[len(sizes) * n // 3 : len(sizes) * (n + 1) // 3]) for n in range(3)]
    return finish(wrk), f"{', '.join(map(str, thirds))} | {statistics.median(waits):.0f} | {max(waits):.0f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=100_000)
    parser.add_argument("--seconds", type=int, default=5)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--crowd-seconds", type=int, default=30)
    options = parser.parse_args()
    if not shutil.which("wrk"):
        packages.from_debian("wrk")
    if (peer := peers.install("datasette", DATASETTE)) is None:
        sys.exit(1)
    with (
        servers.running("postgresql", durable=True) as server,
        tempfile.TemporaryDirectory() as name,
        chdir(name),
    ):
        os.environ["HEADWATER_HOME"] = f"{name}/home"
        prepare(server, options.rows)
        with (
            running([HEADWATER, "serve"], "/healthz") as (ours, pid),
            running([peer / "datasette", "serve", "shop.db"], "/-/versions.json") as (theirs, _),
        ):
            urls = {
                "Headwater, SQLite": f"{ours}/service/bench/sqlite/KEY",
                "Headwater, PostgreSQL": f"{ours}/service/bench/postgresql/KEY",
                "Datasette, its row page": f"{theirs}/shop/orders/KEY.json?_shape=array",
                "Datasette, a query": f"{theirs}/shop.json?sql={QUERY}&id=KEY&_shape=array",
            }
            for url in urls.values():
                reply = httpx.get(url.replace("KEY", "7"), headers=CODE).json()
                if [row["sku"] for row in (reply if isinstance(reply, list) else reply["output"])] != [
                    "SKU-91"
                ]:
                    sys.exit(f"{url} gave {reply}")
            turns: dict[str, list[Load]] = {tool: [] for tool in urls}
            for _ in range(options.repeats):
                for tool, url in urls.items():
                    turns[tool].append(finish(start_wrk(url, 16, options.seconds)))
            own = [tool for tool in urls if tool.startswith("Headwater")]
            crowds = {tool: crowd(ours, pid, urls[tool], options.crowd_seconds) for tool in own}
        made = sum(load.calls for tool in own for load in (*turns[tool], crowds[tool][0]))
        recorded = json.loads(headwater("apis", "calls", "--limit", "1", "--json"))["calls"][0]["id"]
    best = {tool: max(loads) for tool, loads in turns.items()}
    rival = max(load.rate for tool, load in best.items() if tool not in own)
    print(f"{options.rows:,} rows, {os.cpu_count()} cores; {made:,} calls answered, {recorded:,} recorded\n")
    print("| 16 callers | A second | ÷ Datasette's best | Median ms | 99% ms |\n|---|---|---|---|---|")
    for tool, load in best.items():
        print(
            f"| {tool} | {load.rate:,.0f} | {load.rate / rival:.1f} | {load.median_ms:.1f} "
            f"| {load.p99_ms:.1f} |"
        )
    print(
        "\n| 500 callers | A second | 99% ms | MB in each third | Web app, median ms | Worst |\n"
        + "|---" * 6
        + "|"
    )
    for tool, (load, rest) in crowds.items():
        print(f"| {tool} | {load.rate:,.0f} | {load.p99_ms:.0f} | {rest} |")
    if best[own[0]].rate < GOAL * rival or recorded < made:
        sys.exit(f"\nGoal missed: {GOAL} times Datasette's rate, with every call recorded.")


if __name__ == "__main__":
    main()
