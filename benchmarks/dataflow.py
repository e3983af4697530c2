"""A dataflow that joins and aggregates Parquet files, beside the same SQL in bare DuckDB.

The two take turns, so that a slow minute falls on both, and each is given its best run. Every result is
checked against that of the other.
"""

import argparse
import json
import os
import shlex
import sys
import tempfile
from contextlib import chdir
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

import duckdb

from benchmarks.copy import measure

GOAL = 1.3
SOURCES = {
    "orders": """
        SELECT i AS id, (hash(i) % {customers})::BIGINT AS customer_id,
          ['paid', 'paid', 'paid', 'open', 'void'][(hash(i, 1) % 5)::INT + 1] AS status,
          ((hash(i, 2) % 100000)::DECIMAL(10, 0) * 0.01)::DECIMAL(12, 2) AS amount,
          (hash(i, 3) % 9)::INT AS quantity,
          TIMESTAMP '2026-01-01' + to_seconds((hash(i, 4) % 31536000)::BIGINT) AS created_at,
          md5(i::VARCHAR) AS note
        FROM range({rows}) r(i)""",
    "customers": """
        SELECT i AS customer_id, 'region ' || hash(i) % 50 AS region, 'tier ' || i % 4 AS tier,
          'customer ' || i AS name
        FROM range({customers}) r(i)""",
}
SQL = """
SELECT region, tier, date_trunc('month', created_at) AS month,
  sum(amount * quantity) AS revenue, count(*) AS orders
FROM 'orders.parquet' JOIN 'customers.parquet' USING (customer_id)
WHERE status = 'paid' GROUP BY ALL
"""
WORKFLOW = """
{kind: connection, name: here, type: files, root: .}
---
kind: workflow
name: revenue
steps:
  - name: revenue
    type: dataflow
    nodes:
      - {name: orders, type: read, source: {connection: here, path: orders.parquet}}
      - {name: customers, type: read, source: {connection: here, path: customers.parquet}}
      - {name: paid, type: filter, input: orders, where: status = 'paid'}
      - {name: joined, type: join, inputs: [paid, customers], keys: [customer_id]}
      - {name: dated, type: compute, input: joined, columns: {month: "date_trunc('month', created_at)"}}
      - name: totals
        type: aggregate
        input: dated
        by: [region, tier, month]
        columns: {revenue: sum(amount * quantity), orders: count(*)}
      - {name: out, type: write, input: totals, target: {connection: here, path: ours.parquet, mode: replace}}
"""
# Each script prints the seconds of its work, without those of starting Python and importing.
BARE = f"""
import os, time, duckdb
started = time.perf_counter()
connection = duckdb.connect(config={{"memory_limit": os.environ["HEADWATER_MEMORY_LIMIT"]}})
connection.execute("SET enable_progress_bar = false")
connection.execute('''COPY ({SQL}) TO 'bare.parquet' ''')
print(time.perf_counter() - started)
"""
LOADED = """
import time, headwater
headwater.run("empty/task.yaml")
started = time.perf_counter()
headwater.run("task.yaml")
print(time.perf_counter() - started)
"""
DIFFERENCES = """
SELECT count(*) FROM ((FROM 'ours.parquet' EXCEPT ALL FROM 'bare.parquet')
  UNION ALL (FROM 'bare.parquet' EXCEPT ALL FROM 'ours.parquet'))
"""


class Figures(NamedTuple):
    bare_process: float
    bare_work: float
    our_process: float
    our_step: float
    our_loaded: float
    bare_megabytes: float
    our_megabytes: float


def prepare(folder: Path, rows: int) -> None:
    folder.mkdir(exist_ok=True)
    (folder / "task.yaml").write_text(WORKFLOW)
    duckdb.execute("SET enable_progress_bar = false")
    for name, query in SOURCES.items():
        duckdb.execute(f"COPY ({query.format(rows=rows, customers=rows // 10)}) TO '{folder}/{name}.parquet'")


def one_turn(memory_limit: str) -> Figures:
    environment = os.environ | {
        "HEADWATER_HOME": str(Path("home").resolve()),
        "HEADWATER_MEMORY_LIMIT": memory_limit,
    }
    python, printed = shlex.quote(sys.executable), Path("printed")
    bare = measure(f"{python} -c {shlex.quote(BARE)} > {printed}", environment)
    bare_work = float(printed.read_text())
    Path("ours.parquet").unlink(missing_ok=True)
    ours = measure(f"{python} -m headwater run task.yaml --json > {printed}", environment)
    (step,) = json.loads(printed.read_text())["steps"]
    in_step = datetime.fromisoformat(step["finished_at"]) - datetime.fromisoformat(step["started_at"])
    if duckdb.execute(DIFFERENCES).fetchall() != [(0,)]:
        raise SystemExit("The dataflow's rows differ from DuckDB's.")
    measure(f"{python} -c {shlex.quote(LOADED)} > {printed}", environment)
    loaded = float(printed.read_text())
    return Figures(
        bare.seconds, bare_work, ours.seconds, in_step.total_seconds(), loaded, bare.megabytes, ours.megabytes
    )


def report(limit: str, best: Figures) -> None:
    print(f"\n| Seconds, with a memory limit of {limit} | Headwater | DuckDB | Ratio | Goal |")
    print("|---|---|---|---|---|")
    for name, ours, bare in (
        ("The whole process", best.our_process, best.bare_process),
        ("The step, in a new process", best.our_step, best.bare_work),
        ("A whole run, once the libraries are loaded", best.our_loaded, best.bare_work),
    ):
        verdict = "met" if ours <= GOAL * bare else "missed"
        print(f"| {name} | {ours:.2f} | {bare:.2f} | {ours / bare:.2f} | {verdict} |")
    print(f"| Peak MB | {best.our_megabytes:.0f} | {best.bare_megabytes:.0f} | | |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=10_000_000)
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--memory-limits", nargs="+", default=["2GB", "150MB"])
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name, chdir(name):
        prepare(Path(name), options.rows)
        prepare(Path(name) / "empty", 0)
        size = sum(Path(f"{source}.parquet").stat().st_size for source in SOURCES)
        print(f"{options.rows:,} orders and a tenth as many customers: {size / 1e6:.0f} MB of Parquet")
        for limit in options.memory_limits:
            turns = [one_turn(limit) for _ in range(options.repeats)]
            report(limit, Figures(*map(min, zip(*turns, strict=True))))


if __name__ == "__main__":
    main()
