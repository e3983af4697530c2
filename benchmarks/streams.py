"""Streams beside Flink's own SQL client on one cluster, the cost of lineage, and validation in the editor."""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
import uuid
from contextlib import closing
from importlib.resources import files
from pathlib import Path

from benchmarks.server import serving
from headwater.connectors.cancellation import Cancellation
from headwater.connectors.flink import jars
from headwater.connectors.flink.installation import flink_home, library_jars, python_jar
from headwater.connectors.flink.local_cluster import LocalCluster, Size
from headwater.connectors.flink.planner import Planner
from headwater.connectors.flink.processes import start_jvm
from headwater.connectors.flink.programs import Program, statements_in
from headwater.connectors.flink.rest import ENDED, Cluster, open_cluster
from headwater.connectors.flink.session import open_session
from headwater.connectors.flink.setup import VERSION, FlinkSetup
from headwater.control.access import tokens, users
from headwater.control.access.actors import local_actor
from headwater.control.settings import Settings
from headwater.control.workspace import open_workspace
from headwater.engine.streams.lineage import job_lineage
from headwater.lineage import payload

MOST_SLOWER, MOST_ADDED, MOST_VALIDATION = 1.05, 0.05, 1.0
_GATEWAY = jars.Jar(
    f"org.apache.flink:flink-sql-gateway:{VERSION}",
    "fde5f0f6e868c84de01312a4922404f9571c68a6d879e91fc602bbafa5d735aa",
)
_JOB = """
CREATE TABLE sales (shop INT, amount BIGINT, note STRING) WITH (
  'connector' = 'datagen', 'number-of-rows' = '{rows}', 'rows-per-second' = '1000000000',
  'fields.shop.min' = '1', 'fields.shop.max' = '10000', 'fields.amount.min' = '0',
  'fields.amount.max' = '999', 'fields.note.length' = '4');
CREATE TABLE totals (shop INT, amount BIGINT, notes BIGINT) WITH ('connector' = 'blackhole');
INSERT INTO totals SELECT shop, SUM(amount), COUNT(note) FROM sales WHERE amount > 9 GROUP BY shop;
"""


def orders_sql(folder: Path) -> str:
    """The example, with a sum for its Python function, whose start would hide all else."""
    example = Path(str(files("headwater"))) / "examples" / "flink"
    sql = (example / "tier_summary.sql").read_text().replace("add_fee(u.amount, u.fee)", "u.amount + u.fee")
    sql = "\n".join(line for line in sql.splitlines() if "CREATE FUNCTION" not in line)
    return sql.replace("${data}", str(example / "data")).replace("${out}", str(folder / "out"))


def job_seconds(cluster: Cluster, job: str | None = None) -> float:
    """Of this job or the last, by the cluster's clock, once it has ended."""
    job = job or max(cluster.jobs(), key=lambda found: found["start-time"])["jid"]
    while (state := cluster.state(job)) not in ENDED:
        time.sleep(0.1)
    assert state == "FINISHED", cluster.failure(job)
    return float(cluster.get(f"/jobs/{job}")["duration"] / 1000)


def by_headwater(cluster: Cluster, folder: Path, sql: str) -> None:
    connection = {
        "kind": "connection",
        "name": "flink",
        "url": f"flink://{cluster.spec.place}?folder={folder}/state",
    }
    stream = {"kind": "stream", "name": "sales", "cluster": "flink", "sql": sql}
    (folder / "sales.yaml").write_text(f"{json.dumps(connection)}\n---\n{json.dumps(stream)}")
    words = [sys.executable, "-m", "headwater", "run", folder / "sales.yaml"]
    subprocess.run(
        words, env=os.environ | {"HEADWATER_HOME": str(folder / "home")}, check=True, capture_output=True
    )


def by_client(cluster: Cluster, folder: Path, sql: str) -> None:
    (home := folder / "client").mkdir(exist_ok=True)
    settings = {
        "execution.target": "remote",
        "rest.address": cluster.spec.host,
        "rest.port": cluster.spec.port,
        "execution.checkpointing.interval": "10s",
        "execution.checkpointing.dir": f"file://{folder}/state",
        "table.dml-sync": True,
    }
    (home / "config.yaml").write_text("".join(f"{name}: {value}\n" for name, value in settings.items()))
    (home / "job.sql").write_text(sql)
    own = [
        flink_home() / "opt" / f"flink-sql-client-{VERSION}.jar",
        jars.fetched(_GATEWAY, FlinkSetup(), Cancellation(), print),
    ]
    words = [f"-Duser.home={home}", "org.apache.flink.table.client.SqlClient", "-f", home / "job.sql"]
    with closing(
        start_jvm(
            "client",
            home,
            [*library_jars(), python_jar(), *own],
            words,
            variables={"FLINK_CONF_DIR": str(home)},
        )
    ) as client:
        assert client.process.wait() == 0, (home / "client.out").read_text()


def throughput(cluster: Cluster, folder: Path, rows: int, repeats: int) -> list[str]:
    ways = {"Flink's SQL client": by_client, "Headwater": by_headwater}
    found: dict[str, list[tuple[float, float]]] = {name: [] for name in ways}
    by_client(cluster, folder, _JOB.format(rows=rows // 4))
    for name, way in [*ways.items()] * repeats:
        started = time.perf_counter()
        way(cluster, folder, _JOB.format(rows=rows))
        found[name].append((job_seconds(cluster), time.perf_counter() - started))
    print(f"| {rows:,} rows | The job, s | Rows a second | The whole command, s |\n|---|---|---|---|")
    for name, runs in found.items():
        job, whole = map(min, zip(*runs, strict=True))
        print(f"| {name} | {job:.1f} | {rows / job:,.0f} | {whole:.1f} |")
    theirs, ours = (min(runs)[0] for runs in found.values())
    return ["throughput"] * (ours > theirs * MOST_SLOWER)


def lineage_share(cluster: Cluster, folder: Path, repeats: int) -> list[str]:
    """Each start has a new planner, as in a run."""
    program, runs = Program("orders", list(statements_in(orders_sql(folder))), True), []
    for _ in range(repeats):
        started, job = time.perf_counter(), uuid.uuid4().hex
        with closing(Planner()) as planner, open_session(planner, program, Cancellation()) as session:
            before = time.perf_counter()
            found = job_lineage(session)
            text = payload.packed(payload.Payload("", "orders", True, found.lineage, found.datasets))
            added = time.perf_counter() - before
            session.aim(cluster.spec, is_local=False)
            session.submit(job, {payload.KEY: text})
            runs.append((time.perf_counter() - started - added, added))
        assert found.lineage.status == "COMPLETE"
        job_seconds(cluster, job)
    rest, added = map(statistics.median, zip(*runs, strict=True))
    print(f"\nSubmitting takes {rest:.2f} s, and lineage adds {added:.3f} s: {added / rest:.1%}")
    return ["lineage's share"] * (added / rest > MOST_ADDED)


def validation(folder: Path) -> list[str]:
    document = {"kind": "stream", "name": "orders", "mode": "batch", "sql": orders_sql(folder)}
    with open_workspace(settings := Settings(folder / "served")) as workspace:
        users.ensure_administrator(workspace)
        token = tokens.create_token(workspace, local_actor(), "benchmark").secret
    with serving(settings, {}) as served:
        times = []
        for _ in range(11):
            started, body = time.perf_counter(), {"definitions": [{"document": document}]}
            reply = served.http.post(
                "streams/validate", json=body, headers={"Authorization": f"Bearer {token}"}
            )
            assert reply.json()["lineage"]["status"] == "COMPLETE", reply.text
            times.append(time.perf_counter() - started)
    first, *warm = times
    print(
        f"Validating: {first:.1f} s at first, then {statistics.median(warm):.2f} s, at most {max(warm):.2f}"
    )
    return ["validation"] * (statistics.median(warm) > MOST_VALIDATION)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=10_000_000)
    parser.add_argument("--repeats", type=int, default=3)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="headwater-bench-") as name:
        with (
            closing(LocalCluster(Path(name, "cluster"), Size(1536))) as local,
            open_cluster(local.ready(Cancellation(), with_slots=True)) as cluster,
        ):
            missed = throughput(cluster, Path(name), given.rows, given.repeats)
            missed += lineage_share(cluster, Path(name), given.repeats)
        missed += validation(Path(name))
    if missed:
        sys.exit("\nGoals missed:\n" + "\n".join(missed))


if __name__ == "__main__":
    main()
