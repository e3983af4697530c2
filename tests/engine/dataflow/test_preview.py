import json

import pytest

from headwater import BuildError, DefinitionError
from headwater.engine.dataflow.preview import preview
from headwater.spec.nodes import NODES
from headwater.spec.yaml_files import load
from tests.databases import on


@pytest.fixture
def show(bench):
    models = {model.model_fields["type"].default: model for model in NODES}
    bench.table("t", "(VALUES (1, 'a', 1.50), (2, 'a', NULL), (3, NULL, 2), (4, 'b', 9)) t(id, kind, price)")

    def run(name, *nodes, rows=100):
        return preview(
            [models[n["type"]].model_validate(n) for n in bench.steps(*nodes)], name, bench.context, rows
        )

    return run


def test_columns_rows_and_traces(show):
    shown = show(
        "n2",
        "type: filter, where: id < 4",
        "type: aggregate, by: [kind], columns: {total: sum(price), n: count(*)}",
        "type: sort, order: [{column: kind, nulls: first}]",
        rows=1,
    )

    assert [(c.name, c.type) for c in shown.columns] == [
        ("kind", "text"),
        ("total", "decimal(38,2)"),
        ("n", "bigint"),
    ]
    assert (shown.rows, shown.more, shown.issues) == ([(None, "2.00", "1")], True, [])
    assert {(h.node, h.column, h.input, h.input_column, h.subtype) for h in shown.columns[1].trace} == {
        ("n2", "total", "n1", "total", "IDENTITY"),
        ("n2", None, "n1", "kind", "SORT"),
        ("n1", "total", "n0", "price", "AGGREGATION"),
        ("n1", "kind", "n0", "kind", "IDENTITY"),
        ("n1", None, "n0", "kind", "GROUP_BY"),
        ("n0", "price", "t", "price", "IDENTITY"),
        ("n0", "kind", "t", "kind", "IDENTITY"),
        ("n0", None, "t", "id", "FILTER"),
    }


def test_only_what_lies_upstream_is_touched_and_no_target(show, bench):
    shown = show(
        "n2",
        "type: read, source: {connection: gone, table: x}",
        "type: filter, input: nowhere, where: wrong",
        "type: write, input: t, target: {connection: here, path: new/folder.csv}",
    )

    assert (len(shown.rows), shown.more) == (4, False)
    assert {path.name for path in bench.folder.rglob("*")} == {"t.parquet", "scratch"}


def test_a_source_is_read_only_as_far_as_the_rows_need(show, bench, file):
    file("long.csv", "v\n" + "7\n" * 5000)
    read = "type: read, source: {connection: here, path: long.csv}"

    assert show("n1", read, "type: cast, columns: {v: text}", rows=2).rows == [("7",), ("7",)]
    assert bench.rows_read == 3
    assert show("n1", read, "type: aggregate, columns: {n: count(*)}", rows=2).rows == [("5000",)]


@on("duckdb", "postgresql")
def test_a_database_is_let_go_in_the_middle_of_its_rows(show, bench, database, file):
    url = {"kind": "connection", "name": "db", "url": database.url}
    database.execute("CREATE TABLE t (id int)")
    bench.context.connections["db"] = load([file("db.yaml", json.dumps(url))])[0].resource
    query = "SELECT i FROM generate_series(1, 500000) r(i)"

    shown = show("n0", {"type": "read", "source": {"connection": "db", "query": query}}, rows=1)

    assert (shown.rows, shown.more, bench.rows_read) == ([("1",)], True, 2)


def test_columns_alone_run_no_script(show, bench):
    shown = show("n0", "type: python, script: 1 / 0, columns: {v: date}", rows=0)

    assert ([column.name for column in shown.columns], bench.rows_read) == (["id", "kind", "price", "v"], 0)
    assert shown.issues == ["node n0 is Python, so how its columns are made is unknown"]


@pytest.mark.parametrize(
    ("node", "error", "path"),
    [
        ("type: filter, where: prise > 1", BuildError, ("nodes", 1, "where")),
        ("type: filter, where: 'id = ${unknown}'", DefinitionError, ("nodes", 1, "where")),
        ("type: distinct, input: nowhere", DefinitionError, ("nodes", 1, "input")),
        ("type: distinct, input: n0", DefinitionError, ("nodes", 1)),
    ],
)
def test_a_fault_is_placed_on_its_node(show, node, error, path):
    with pytest.raises(error) as raised:
        show("n0", node)

    assert raised.value.path == path
