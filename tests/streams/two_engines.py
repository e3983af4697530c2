"""Runs the same nodes on DuckDB and on the shared cluster, from Parquet files to a file for each result."""

import random
from dataclasses import replace

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from ruamel.yaml import YAML

from headwater.connectors.cancellation import Cancellation
from headwater.engine.context import StepContext, Unobserved
from headwater.engine.dataflow.flink import running
from headwater.engine.sessions import Sessions
from headwater.engine.steps import run_step
from headwater.spec.connections import FilesConnection
from headwater.spec.steps import Dataflow


class Lent:
    """The shared planner, which outlives a step."""

    def __init__(self, planner):
        self._planner = planner

    def __getattr__(self, name):
        return getattr(self._planner, name)

    def close(self):
        pass


def lend(planner, monkeypatch):
    monkeypatch.setattr(running, "Planner", lambda _: Lent(planner))


def nodes_in(text):
    """From lines of `name: fields`."""
    return [{"name": name} | fields for name, fields in YAML(typ="base").load(text).items()]


class TwoEngines(Unobserved):
    parallelism = 2

    def __init__(self, folder, cluster=None):
        self.folder, self._reads, self.plans, self.lines = folder, [], [], []
        connections = {"here": FilesConnection(name="here", root=str(folder)), "flink": cluster}
        sessions = Sessions(Cancellation())
        self.context = StepContext(
            connections, {}, self, Cancellation(), "UTC", 0, folder / "scratch", "1GB", sessions
        )

    def planned(self, plan):
        self.plans.append(plan)

    def log(self, level, message):
        self.lines.append(message)

    def table(self, name, query):
        with duckdb.connect() as connection:
            pq.write_table(connection.sql(query).to_arrow_table(), self.folder / f"{name}.parquet")
        self._reads.append(
            {"name": name, "type": "read", "source": {"connection": "here", "path": f"{name}.parquet"}}
        )

    def drawn(self, name, count, pools):
        """An `id`, and for each `column TYPE` a value of its pool or NULL."""
        chance = random.Random(name)
        texts = {column.split()[0]: chance.choices([*pool, None], k=count) for column, pool in pools.items()}
        pq.write_table(pa.table({"id": range(count), **texts}), self.folder / "drawn.parquet")
        casts = (
            f"CAST({own} AS {native}) AS {own}" for own, native in (column.split(" ", 1) for column in pools)
        )
        self.table(name, f"SELECT id, {', '.join(casts)} FROM '{self.folder}/drawn.parquet'")

    def run(self, engine, nodes, results, **context):
        """The rows of each result in their order, with its columns' types; and the edges into each."""
        writes = [
            {"name": f"write {name}", "type": "write", "input": name, "target": self._target(name)}
            for name in results
        ]
        fields = (
            {"engine": "flink", "cluster": "flink", "parallelism": self.parallelism}
            if engine == "flink"
            else {}
        )
        step = Dataflow.model_validate({"name": "flow", "nodes": [*self._reads, *nodes, *writes], **fields})
        run_step(step, replace(self.context, **context))
        lineage = self.plans[-1].lineage
        edges = {name: set() for name in results}
        for edge in lineage.columns:
            source = edge.source_table and f"{_stem(edge.source_table)}.{edge.source_column}"
            edges[_stem(edge.target_table)].add((edge.target_column, source, f"{edge.role} {edge.subtype}"))
        return {name: pq.read_table(self.folder / f"out/{name}.parquet") for name in results}, edges

    def _target(self, name):
        return {"connection": "here", "path": f"out/{name}.parquet", "mode": "replace"}

    def differences(self, nodes, results, in_order=(), **context):
        """What Flink gives that DuckDB does not, and the other way round."""
        rows, edges = self.run("duckdb", nodes, results, **context)
        own_rows, own_edges = self.run("flink", nodes, results, **context)
        found = {issue.message: "" for plan in self.plans for issue in plan.lineage.issues}
        for name in results:
            assert own_rows[name].schema == rows[name].schema
            assert rows[name].num_rows or name.startswith("no_")
            wanted, got = (_spelt(table[name], name in in_order) for table in (rows, own_rows))
            if len(wanted) != len(got):
                found[name] = f"{len(got)} rows, not {len(wanted)}"
            for row, own in zip(wanted, got, strict=False) if name not in found else ():
                for column, value, other in zip(rows[name].column_names, row, own, strict=True):
                    if value != other:
                        found.setdefault(
                            f"{name}: {column}", f"{other}, not {value}, where the first column is {row[0]}"
                        )
            if edges[name] != own_edges[name]:
                found[f"{name}: edges"] = {
                    "lacks": edges[name] - own_edges[name],
                    "adds": own_edges[name] - edges[name],
                }
        return found


def _stem(table):
    return table.rpartition("/")[2].removesuffix(".parquet")


def _spelt(table, in_order):
    """As text, in which NaN equals NaN and the two zeros differ."""
    columns = (
        c.cast("int64") if pa.types.is_timestamp(c.type) and c.type.unit == "ns" else c for c in table.columns
    )
    rows = list(zip(*(map(repr, column.to_pylist()) for column in columns), strict=True))
    return rows if in_order else sorted(rows)


@pytest.fixture
def engines(tmp_path, flink, planner, monkeypatch):
    lend(planner, monkeypatch)
    return TwoEngines(tmp_path, flink.spec)
