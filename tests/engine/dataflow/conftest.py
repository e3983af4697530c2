"""Runs nodes as the engine does, from Parquet files to one, with no store and no record of a run."""

from dataclasses import replace

import duckdb
import pyarrow.parquet as pq
import pytest
from ruamel.yaml import YAML

from headwater.connectors.cancellation import Cancellation
from headwater.engine.context import StepContext
from headwater.engine.sessions import Sessions
from headwater.engine.steps import run_step
from headwater.spec.connections import FilesConnection
from headwater.spec.steps import Dataflow


class Bench:
    def __init__(self, folder, connection):
        self.folder, self._connection = folder, connection
        self.tables, self.lines, self.rows_read = [], [], 0
        here = FilesConnection(kind="connection", name="here", root=str(folder))
        self.context = StepContext(
            {"here": here},
            {},
            self,
            Cancellation(),
            "UTC",
            0,
            folder / "scratch",
            "1GB",
            Sessions(Cancellation()),
        )

    def table(self, name, rows):
        """From an Arrow table, or from what follows FROM in DuckDB."""
        if isinstance(rows, str):
            rows = self._connection.sql(f"FROM {rows}").to_arrow_table()
        pq.write_table(rows, self.folder / f"{name}.parquet", row_group_size=50_000)
        self.tables += [] if name in self.tables else [name]
        return rows

    def steps(self, *nodes):
        """A read node for each table; then these, each by default over the one before, the first over t."""
        reads = [
            {"name": n, "type": "read", "source": {"connection": "here", "path": f"{n}.parquet"}}
            for n in self.tables
        ]
        found, last = [], "t"
        for number, node in enumerate(nodes):
            node = {"name": f"n{number}"} | (
                YAML(typ="base").load(f"{{{node}}}") if isinstance(node, str) else node
            )
            found.append(node if node.keys() & {"input", "inputs", "source"} else node | {"input": last})
            last = node["name"]
        target = {"connection": "here", "path": "out.parquet", "mode": "replace"}
        return [*reads, *found, {"name": "out", "type": "write", "input": last, "target": target}]

    def __call__(self, *nodes, **context):
        """The rows that were written, in their order."""
        flow = Dataflow.model_validate({"name": "flow", "nodes": self.steps(*nodes)})
        run_step(flow, replace(self.context, **context))
        self.result = pq.read_table(self.folder / "out.parquet", partitioning=None)
        return list(zip(*(column.to_pylist() for column in self.result.columns), strict=True))

    def log(self, level, message):
        self.lines.append(message)

    def planned(self, plan):
        self.lineage = plan.lineage

    def read(self, rows, size):
        self.rows_read += rows

    def expect(self, *_):
        pass

    dirty = committing = committed = expect


@pytest.fixture(scope="session")
def literals():
    with duckdb.connect() as connection:
        yield connection


@pytest.fixture
def bench(tmp_path, literals):
    return Bench(tmp_path, literals)
