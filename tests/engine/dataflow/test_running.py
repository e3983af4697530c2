import json
from decimal import Decimal
from pathlib import Path

import pytest

import headwater
from headwater import BuildError, DirtyLimitExceeded, HeadwaterError
from headwater.lineage.sql import Binder
from tests.databases import on


@pytest.fixture
def flow(workflow):
    """Runs nodes between `rows`, which reads table t, and a write of the last to table `result`."""

    def run(database, *nodes, extra="", source="table: t"):
        lines = [f"name: rows, type: read, source: {{connection: db, {source}}}"]
        for number, node in enumerate(nodes):
            previous = f"n{number - 1}" if number else "rows"
            lines.append(
                f"name: n{number}, "
                + ("" if "input" in node or "type: read" in node else f"input: {previous}, ")
                + node
            )
        last = f"n{len(nodes) - 1}" if nodes else "rows"
        lines.append(
            f"name: out, type: write, input: {last}, target: {{connection: db, table: result, mode: replace}}"
        )
        listed = "".join(f"      - {{{line}}}\n" for line in lines)
        return headwater.run(
            workflow(database, f"steps:\n  - name: flow\n    type: dataflow\n    nodes:\n{listed}{extra}")
        )

    return run


@pytest.fixture
def duck(new_database):
    database = new_database("duckdb")
    database.execute("""
        CREATE TABLE t (id int, kind varchar, price decimal(9,2), doc varchar);
        INSERT INTO t VALUES (1, 'a', 1.10, '{"n": 4, "数据": {"x": [1]}}'), (2, 'a', 2.25, '{}'), (3, NULL, NULL, NULL)""")
    return database


@pytest.mark.parametrize(
    ("node", "rows"),
    [
        ("type: filter, where: price > 2 OR kind IS NULL -- a remark", [(2,), (3,)]),
        ("type: filter, where: 'false'", []),
        ("type: select, columns: [ID]", [(1,), (2,), (3,)]),
        ("type: compute, columns: {id: id * 2}", [(2,), (4,), (6,)]),
    ],
)
def test_rows_are_filtered_chosen_and_computed(duck, flow, node, rows):
    flow(duck, node)

    assert duck.query("SELECT id FROM result") == rows


def test_sums_of_integers_stay_integers_and_money_stays_decimal(duck, flow):
    flow(duck, "type: aggregate, by: [kind], columns: {ids: sum(id), total: sum(price * 1.5), n: count(*)}")

    assert repr(duck.rows("result")) == "[('a', 3, Decimal('5.025'), 2), (None, 3, None, 1)]"
    assert duck.query("SELECT DISTINCT typeof(ids) FROM result") == [("BIGINT",)]


def test_a_sum_too_great_for_an_integer_is_dirty(duck, flow):
    with pytest.raises(DirtyLimitExceeded, match="out of range for bigint"):
        flow(duck, "type: aggregate, columns: {n: sum(9223372036854775807)}")


@pytest.mark.parametrize(
    ("how", "rows"),
    [
        ("inner", [(1, 10)]),
        ("left", [(1, 10), (2, None), (3, None)]),
        ("right", [(1, 10), (9, 90)]),
        ("full", [(1, 10), (2, None), (3, None), (9, 90)]),
    ],
)
def test_joins(duck, flow, how, rows):
    duck.execute("CREATE TABLE u AS FROM (VALUES (1, 10), (9, 90)) v(ID, extra)")

    flow(
        duck,
        "type: read, source: {connection: db, table: u}",
        f"type: join, inputs: [rows, n0], how: {how}, keys: [id]",
    )

    assert duck.query("SELECT id, extra FROM result ORDER BY id") == rows


def test_json_fields(duck, flow):
    fields = "{n: {path: $.n, type: int}, inner: {path: $.数据, type: json}, first: {path: '$.数据.x[0]'}}"

    flow(duck, f"type: parse_json, column: doc, fields: {fields}")

    assert duck.query('SELECT n, "inner", "first" FROM result') == [
        (4, '{"x":[1]}', "1"),
        (None,) * 3,
        (None,) * 3,
    ]


def test_a_long_json_number_keeps_every_digit(duck, flow):
    duck.execute("""UPDATE t SET doc = '{"v": 0.10000000000000000007}'""")

    flow(duck, "type: parse_json, column: doc, fields: {v: {path: $.v, type: 'decimal(30,20)'}}")

    assert duck.query("SELECT DISTINCT v FROM result") == [(Decimal("0.10000000000000000007"),)]


@pytest.mark.parametrize(
    "node",
    [
        "type: compute, columns: {v: \"CAST('4.6' AS INT)\"}",
        "type: compute, columns: {v: \"'46e-1'::BIGINT\"}",
        'type: compute, columns: {v: "1 + price::DECIMAL(9,1)::DOUBLE"}',
        'type: compute, columns: {v: "(id / 2)::INT"}',
        "type: parse_json, column: doc, fields: {v: {path: $.half, type: bigint}}",
    ],
)
def test_a_cast_never_rounds(duck, flow, node):
    duck.execute("""UPDATE t SET doc = '{"half": 4.6}'""")

    with pytest.raises(HeadwaterError, match="would be rounded"):
        flow(duck, node)


def test_a_cast_that_loses_nothing_passes(duck, flow):
    casts = {
        "a": "'4.0'::INT",
        "b": "round(4.6)::INT",
        "c": "TRY_CAST('4.6' AS INT)",
        "d": "'1e3'::INT",
        "e": "true::INT",
    }

    flow(duck, f"type: compute, columns: {json.dumps(casts)}")

    assert duck.query("SELECT DISTINCT a, b, c, d, e FROM result") == [(4, 5, None, 1000, 1)]


@pytest.mark.parametrize(
    ("node", "message"),
    [
        (
            "type: filter, where: prise > 1",
            r'workflow.yaml:8: step flow, node n0: no column "prise". Did you mean "price"\?',
        ),
        ("type: select, columns: [knid]", 'no column "knid". Did you mean "kind"'),
        ("type: select, columns: [id, ID]", 'two columns are named "id"'),
        ("type: aggregate, by: [kind], columns: {KIND: count(*)}", '"kind" and "KIND" differ only in case'),
        ("type: aggregate, by: [kind], columns: {p: price}", "must appear in the GROUP BY"),
        ("type: filter, where: id = = 1", "cannot read the expression"),
        ("type: filter, where: 'true; DROP TABLE t'", "expected one expression"),
        ("type: compute, columns: {v: no_such_function(id)}", "no_such_function"),
        ("type: parse_json, column: doc, fields: {v: {path: $.v, type: bignit}}", 'Did you mean "bigint"'),
    ],
)
def test_a_wrong_node_is_named_before_anything_is_read(duck, flow, node, message):
    with pytest.raises(BuildError, match=message):
        flow(duck, node)

    assert duck.tables() == {"t"}


@pytest.mark.parametrize(
    ("other", "message"),
    [
        ("(1, 'x')) v(id, kind)", 'two columns are named "kind"'),
        ("('1.4')) v(id)", 'key "id" is integer in rows and text in n0'),
    ],
)
def test_a_join_that_would_pick_or_match_the_wrong_values_is_refused(duck, flow, other, message):
    duck.execute(f"CREATE TABLE u AS FROM (VALUES {other}")

    with pytest.raises(BuildError, match=message):
        flow(
            duck,
            "type: read, source: {connection: db, table: u}",
            "type: join, inputs: [rows, n0], keys: [id]",
        )


def test_expressions_reach_no_file(duck, flow, file):
    secret = file("secret.txt", "hidden")

    with pytest.raises(HeadwaterError, match="disabled"):
        flow(duck, f"type: compute, columns: {{v: \"(SELECT content FROM read_text('{secret}'))\"}}")


def test_expressions_see_instants_in_the_task_s_zone(duck, flow):
    duck.execute("CREATE OR REPLACE TABLE t AS SELECT TIMESTAMPTZ '2026-01-01 20:00:00+00' AS seen")

    flow(duck, "type: compute, columns: {day: 'seen::DATE'}", extra="timezone: Asia/Shanghai")

    assert duck.query("SELECT day::VARCHAR, epoch(seen) FROM result") == [("2026-01-02", 1767297600)]


@on("postgresql")
def test_columns_that_pass_through_keep_their_types_and_rare_values(database, flow):
    database.execute("""
        CREATE TABLE t (id int, code varchar(3), wide numeric, cents numeric(9,2), day date, doc jsonb, tags text[], span interval);
        INSERT INTO t VALUES (1, 'a', 1e60, 1.5, '2026-01-01', '{"a": 1}', '{x}', '1 mon -1 day +02:00'),
                             (2, 'b', 0.1, 'NaN', 'infinity', NULL, NULL, NULL), (3, 'c', 1, 1, '0044-03-15 BC', NULL, NULL, NULL)""")

    flow(database, "type: filter, where: day IS NOT NULL AND wide IS NOT NULL", extra="    batch_rows: 1")

    types = "SELECT format_type(atttypid, atttypmod) FROM pg_attribute WHERE attrelid = '{}'::regclass AND attnum > 0 ORDER BY attnum"
    assert database.query(types.format("result")) == database.query(types.format("t"))
    assert database.query("SELECT result::text FROM result ORDER BY id") == database.query(
        "SELECT t::text FROM t ORDER BY id"
    )


@on("postgresql")
@pytest.mark.parametrize(("native", "value"), [("numeric", "9"), ("numeric(9,2)", "'NaN'")])
def test_computing_on_a_value_that_travels_as_text_needs_a_cast(database, flow, native, value):
    database.execute(f"CREATE TABLE t (v {native}); INSERT INTO t VALUES (10), ({value})")

    with pytest.raises(BuildError, match=r'column "v" .* travels as text'):
        flow(database, "type: select, columns: [v]", "type: aggregate, columns: {most: max(v)}")
    flow(database, "type: aggregate, columns: {most: 'max(TRY_CAST(v AS DECIMAL(9,2)))'}")

    assert database.rows("result") == [(10,)]


def test_a_source_is_read_once_and_all_targets_see_the_same_rows(database, workflow):
    database.execute("CREATE TABLE t (id int); INSERT INTO t VALUES (1), (2), (3)")
    task = workflow(
        database,
        """
        steps:
          - name: flow
            type: dataflow
            nodes:
              - {name: one, type: read, source: {connection: db, table: t}}
              - {name: again, type: read, source: {connection: db, table: t}}
              - {name: both, type: join, inputs: [one, again], keys: [id]}
              - {name: drawn, type: compute, input: both, columns: {draw: "uuid()::VARCHAR"}}
              - {name: a, type: write, input: drawn, target: {connection: db, table: a}}
              - {name: b, type: write, input: drawn, target: {connection: db, table: b}}
              - {name: c, type: write, input: one, target: {connection: here, path: c.csv}}
    """,
    )

    run = headwater.run(task)

    assert (run.rows_read, run.rows_written, Path("c.csv").read_text()) == (3, 9, "id\n1\n2\n3\n")
    assert database.rows("a") == database.rows("b")


def test_a_failure_in_one_branch_changes_no_target(sqlite, workflow, file):
    file("t.csv", "v\nx\n")
    task = workflow(
        sqlite,
        """
        steps:
          - name: flow
            type: dataflow
            nodes:
              - {name: rows, type: read, source: {connection: here, path: t.csv}}
              - {name: fine, type: write, input: rows, target: {connection: db, table: fine}}
              - {name: number, type: compute, input: rows, columns: {v: "v::INT"}}
              - {name: broken, type: write, input: number, target: {connection: db, table: broken}}
    """,
    )

    with pytest.raises(HeadwaterError, match=r"node number: .*'x'"):
        headwater.run(task)

    assert sqlite.tables() == set()


def test_it_spills_to_disk_when_its_input_is_larger_than_its_memory(duck, flow, home, monkeypatch):
    monkeypatch.setenv("HEADWATER_MEMORY_LIMIT", "120MB")
    query = 'query: "SELECT i % 10 AS kind, repeat(md5(i::VARCHAR), 10) AS pad FROM range(1000000) r(i)"'

    run = flow(duck, "type: aggregate, by: [kind], columns: {size: sum(length(pad))}", source=query)

    assert run.bytes_read > 300e6
    assert duck.rows("result") == [(kind, 32_000_000) for kind in range(10)]
    assert list((home / "scratch").iterdir()) == []


def test_lineage_runs_through_a_query_source(database, flow):
    database.execute("CREATE TABLE t (id int, price int, ok int); INSERT INTO t VALUES (1, 2, 1)")

    run = flow(
        database,
        "type: aggregate, columns: {total: sum(twice)}",
        source="query: 'SELECT id, price * 2 AS twice FROM t WHERE ok = 1'",
    )

    assert {(edge.source_column, edge.subtype) for edge in run.steps[0].lineage.columns} == {
        ("price", "AGGREGATION"),
        ("ok", "FILTER"),
    }


def test_a_failure_of_lineage_does_not_fail_the_run(duck, flow, monkeypatch):
    monkeypatch.setattr(Binder, "query", lambda *_: 1 / 0)

    lineage = flow(duck, "type: select, columns: [id]").steps[0].lineage

    assert duck.rows("result") == [(1,), (2,), (3,)]
    assert (lineage.status, [edge.source.rpartition(".")[2] for edge in lineage.tables]) == (
        "UNAVAILABLE",
        ["t"],
    )


@pytest.mark.parametrize(
    ("token", "kind", "text"),
    [
        ("1.10", "text", "1.10"),
        ("9007199254740993.0", "bigint", "9007199254740993"),
        ("1.5", "'decimal(18,2)'", "1.50"),
        ('{"n": 1}', "text", '{"n":1}'),
        ('"2026-01-01T23:00:00-05:00"', "timestamp", "2026-01-02 04:00:00"),
        ('"2026-01-01"', "date", "2026-01-01"),
    ],
)
def test_a_json_field_is_read_from_its_own_characters(duck, flow, token, kind, text):
    document = f'{{"note": "ref: \\"12345678901234567890", "rate": 1.2345678901234567e-05, "v": {token}}}'
    duck.execute(f"UPDATE t SET doc = CASE id WHEN 1 THEN '{document}' WHEN 2 THEN '' END")

    flow(duck, f"type: parse_json, column: doc, fields: {{v: {{path: $.v, type: {kind}}}}}")

    assert duck.query("SELECT v::VARCHAR FROM result") == [(text,), (None,), (None,)]


def test_text_beside_a_number_is_not_rounded_to_it(duck, flow):
    flow(duck, "type: filter, where: \"id = '1.6' OR id IN ('0.9', '3')\"")
    assert duck.query("SELECT id FROM result") == [(3,)]

    with pytest.raises(BuildError, match='column "kind" is text, and is compared with a number'):
        flow(duck, "type: filter, where: kind = 5")


@pytest.mark.parametrize(
    "node", ["type: filter, where: kind::date > '2026-01-01'", "type: compute, columns: {n: kind::int}"]
)
def test_a_value_that_fails_is_laid_at_the_node_that_it_fails_in(flow, duck, node):
    with pytest.raises(HeadwaterError, match="step flow, node n1: "):
        flow(duck, "type: select, drop: [doc]", node, "type: select, drop: [price]")
