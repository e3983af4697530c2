"""A dataflow that joins and aggregates Parquet files: on DuckDB, on one TaskManager, and on two.

Each cluster is started beforehand, with one slot to a TaskManager, and each engine is given its best run.
Every result is checked against DuckDB's.
"""

import argparse
import os
import shlex
import sys
import tempfile
from contextlib import chdir, closing
from pathlib import Path

import duckdb

from benchmarks.copy import measure
from benchmarks.dataflow import DIFFERENCES, WORKFLOW, prepare
from headwater.connectors.cancellation import Cancellation
from headwater.connectors.flink.local_cluster import LocalCluster, Size
from headwater.connectors.flink.rest import open_cluster
from headwater.engine.streams.translation.library import library_jar

MEMORY_MB = 1536
CLUSTER = "{{kind: connection, name: flink, type: flink, host: {host}, port: {port}, folder: {folder}}}\n---"
ON_FLINK = "    engine: flink\n    cluster: flink\n    parallelism: {parallelism}\n    nodes:"
# DuckDB leaves out what no node needs, and for Flink the source does.
NEEDED = "orders.parquet, columns: [customer_id, status, amount, quantity, created_at]"


def run(definitions: str) -> float:
    """The seconds of the whole command."""
    Path("task.yaml").write_text(definitions.replace("orders.parquet", NEEDED))
    Path("ours.parquet").unlink(missing_ok=True)
    environment = os.environ | {"HEADWATER_HOME": str(Path("home").resolve())}
    return measure(f"{shlex.quote(sys.executable)} -m headwater run task.yaml > printed", environment).seconds


def on_flink(task_managers: int, repeats: int) -> tuple[float, float]:
    """The seconds of the whole command, and of its job on the cluster."""
    with closing(LocalCluster(Path("cluster").resolve(), Size(MEMORY_MB, 1, task_managers))) as local:
        spec = local.ready(Cancellation(), with_slots=True)
        definitions = CLUSTER.format(host=spec.host, port=spec.port, folder=Path("shared").resolve())
        definitions += WORKFLOW.replace("    nodes:", ON_FLINK.format(parallelism=task_managers))
        wholes = []
        for _ in range(repeats):
            wholes.append(run(definitions))
            if duckdb.execute(DIFFERENCES).fetchall() != [(0,)]:
                raise SystemExit("The rows on Flink differ from those on DuckDB.")
        with open_cluster(spec) as cluster:
            return min(wholes), min(job["duration"] for job in cluster.jobs()) / 1000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=2_000_000)
    parser.add_argument("--repeats", type=int, default=2)
    options = parser.parse_args()
    library_jar(Cancellation())  # It is compiled once for an installation, and so belongs to no run.
    with tempfile.TemporaryDirectory() as name, chdir(name):
        prepare(Path(name), options.rows)
        print(f"{options.rows:,} orders and a tenth as many customers, on {os.cpu_count()} cores")
        print("\n| Engine | Seconds of the whole command | Of the job on the cluster | Orders a second |")
        print("|---|---|---|---|")
        whole = min(run(WORKFLOW) for _ in range(options.repeats))
        Path("ours.parquet").replace("bare.parquet")
        print(f"| DuckDB | {whole:.1f} | | {options.rows / whole:,.0f} |", flush=True)
        for count, label in ((1, "one TaskManager"), (2, "two TaskManagers")):
            whole, job = on_flink(count, options.repeats)
            print(f"| Flink, {label} | {whole:.1f} | {job:.1f} | {options.rows / whole:,.0f} |", flush=True)


if __name__ == "__main__":
    main()
