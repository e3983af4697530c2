"""Parquet that DuckDB reads in place gives what staging gives, and opens no other file to users' SQL."""

from decimal import Decimal

import pyarrow as pa
import pytest

from headwater import HeadwaterError
from headwater.engine.dataflow import in_place
from headwater.engine.dataflow.database import database
from headwater.engine.steps import run_step
from headwater.spec.steps import Dataflow

PLAIN = {
    "i": pa.array([2**64 - 1, 0, None], pa.uint64()),
    "f": pa.array([float("inf"), -0.0, None], pa.float32()),
    "d": pa.array([Decimal("9" * 28 + ".0000000001"), 0, None], pa.decimal128(38, 10)),
    "s": pa.array(["", "数\0据", None]).dictionary_encode(),
    "b": pa.array([b"\xff", b"", None]),
    "day": pa.array([-719_162, 2_932_896, None], pa.date32()),
    "ms": pa.array([1, -1, None], pa.timestamp("ms")),
    "ns": pa.array([1, -1, None], pa.timestamp("ns")),
    "z": pa.array([1, -1, None], pa.timestamp("us", "Asia/Shanghai")),
}


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        (PLAIN, True),
        ({"v": pa.array([1], pa.timestamp("ns", "UTC"))}, False),
        ({"v": pa.array([Decimal("1" * 50)], pa.decimal256(50, 0))}, False),
        ({"v": pa.array([1], pa.duration("us"))}, False),
    ],
)
def test_a_file_is_read_in_place_only_if_that_gives_the_same(bench, monkeypatch, columns, expected):
    table = bench.table("t", pa.table(columns))
    views, view = [], in_place.InPlace.view
    monkeypatch.setattr(in_place.InPlace, "view", lambda *given: views.append(view(*given)) or views[-1])
    flow = Dataflow.model_validate({"name": "flow", "nodes": bench.steps()})

    run_step(flow, bench.context)
    first = (bench.folder / "out.parquet").read_bytes()
    monkeypatch.setattr(in_place.InPlace, "view", lambda *_: None)
    run_step(flow, bench.context)

    assert (bool(views[0]), bench.rows_read) == (expected, 2 * table.num_rows)
    assert (bench.folder / "out.parquet").read_bytes() == first


def test_nan_is_not_lost_to_a_row_group_s_bounds(bench):
    bench.table("t", pa.table({"id": [1, 2], "v": [1.0, float("nan")]}))

    assert bench("type: filter, where: v > 5", "type: select, columns: [id]") == [(2,)]


@pytest.mark.parametrize("path", ["id=9/a.parquet", "[t].parquet", "it's.parquet"])
def test_a_path_is_no_pattern_and_gives_no_column(bench, path):
    bench.table("t", "(SELECT 1 AS id)")
    (bench.folder / path).parent.mkdir(exist_ok=True)
    (bench.folder / "t.parquet").rename(bench.folder / path)
    bench.table("t", "(SELECT 2 AS id)")

    assert bench({"type": "read", "source": {"connection": "here", "path": path}}) == [(1,)]


def test_the_database_reaches_no_file_but_those_it_is_given(bench):
    bench.table("t", "(SELECT 1 AS id)")
    bench.table("u", "(SELECT 2 AS id)")

    with database(bench.context, [bench.folder / "t.parquet"]) as client:
        assert client.query(f"FROM '{bench.folder}/t.parquet'") == [(1,)]
        with pytest.raises(HeadwaterError, match="disabled"):
            client.query(f"FROM read_parquet('{bench.folder}/u.parquet')")


def test_a_later_target_gets_the_rows_that_an_earlier_one_replaced(bench):
    bench.table("t", "(SELECT 1 AS id)")
    back = {"type": "write", "target": {"connection": "here", "path": "t.parquet", "mode": "replace"}}
    *nodes, out = bench.steps("type: compute, columns: {id: id + 1}", back)

    run_step(
        Dataflow.model_validate({"name": "flow", "nodes": [*nodes, out | {"input": "t"}]}), bench.context
    )

    assert bench("type: read, source: {connection: here, path: out.parquet}") == [(1,)]
    assert bench() == [(2,)]


def test_a_file_that_changes_under_the_plan_fails_the_step(bench):
    bench.table("t", "(SELECT 1 AS id)")
    bench.planned = lambda _: bench.table("t", "(SELECT 4.6 AS id)")

    with pytest.raises(HeadwaterError, match="t.parquet changed while it was being read"):
        bench()
