"""No operator rounds, cuts or mixes up a value in silence, and a parameter's value is only ever a value."""

from datetime import UTC, date, datetime, time
from decimal import Decimal

import pyarrow as pa
import pytest

from headwater import BuildError, HeadwaterError
from headwater.lineage.model import Status


def cast(to, pattern="", **more):
    return {"type": "cast", "columns": {"v": to}, "formats": {"v": pattern} if pattern else {}} | more


@pytest.mark.parametrize(
    ("to", "pattern", "values"),
    [
        (
            "bigint",
            "",
            {" 9007199254740993": 9007199254740993, "4.0": 4, "4.6": None, "1e30": None, "": None},
        ),
        ("decimal(4,2)", "", {"1.5": Decimal("1.50"), "1.555": None, "100": None}),
        ("int", "", {"007": 7, "0x10": None, "2026_01": None}),
        ("time", "", {"08:30": time(8, 30), "08:30:00+05": None, "2026-01-01 08:30:00": None}),
        ("double", "", {"1.5": 1.5, "1e999": None, "inf": float("inf")}),
        ("boolean", "", {"TRUE": True, "0": False, "2": None}),
        ("varchar(2)", "", {"数据": "数据", "abc": None, "": ""}),
        ("date", "", {"2026-01-31": date(2026, 1, 31), "2026-01-31 08:00": None, "2026-02-30": None}),
        ("date", "%d/%m/%Y", {"01/02/2026": date(2026, 2, 1), "2026-02-01": None}),
        ("time", "%H.%M", {"08.30": time(8, 30)}),
        (
            "timestamp",
            "",
            {"2026-01-01T23:00:00-05:00": datetime(2026, 1, 2, 4), "2026-01-01 00:00:00.1234567": None},
        ),
        ("timestamptz", "", {"2026-01-01 08:00": datetime(2026, 1, 1, tzinfo=UTC)}),
        ("json", "", {"[1.10]": "[1.10]", "[": None}),
    ],
)
def test_text_is_cast_whole_or_not_at_all(bench, to, pattern, values):
    bench.table("t", pa.table({"v": list(values)}))

    rows = bench(cast(to, pattern, unfit="clear"), timezone="Asia/Shanghai")

    assert rows == [(value,) for value in values.values()]


@pytest.mark.parametrize(
    ("value", "to", "shown"),
    [
        ("'4.6'", "int", "4.6"),
        ("4.6", "int", "4.6"),
        ("300", "tinyint", "300"),
        ("2", "boolean", "2"),
        ("TIMESTAMP '2026-01-01 08:00'", "date", "2026-01-01 08:00:00"),
    ],
)
def test_a_value_that_does_not_fit_is_named(bench, value, to, shown):
    bench.table("t", f"(SELECT {value} AS v)")

    with pytest.raises(HeadwaterError, match=f'column "v" holds "{shown}", which does not fit'):
        bench(cast(to))


def test_blank_text_is_null_and_a_date_can_be_spelt(bench):
    bench.table("t", "(VALUES (' '), ('2026-01-31')) t(v)")

    assert bench(cast("date"), cast("text", "%Y%m")) == [(None,), ("202601",)]


def test_the_values_that_a_map_does_not_list(bench):
    bench.table("t", "(VALUES ('y'), ('?'), ('n/a'), (NULL)) t(v)")
    node = {"type": "map_values", "column": "v", "values": {"y": "1", "n/a": None}, "result_type": "int"}

    assert bench(node | {"others": "default", "default": "0"}) == [(1,), (0,), (None,), (None,)]
    with pytest.raises(HeadwaterError, match=r'holds "\?", which is not among the values'):
        bench(node | {"others": "fail"})
    with pytest.raises(HeadwaterError, match=r'holds "\?", which does not fit integer'):
        bench(node)


def test_numbers_of_different_types_meet_without_loss(bench):
    bench.table("t", "(SELECT 9007199254740993 AS a, 0.25 AS b)")
    bench.table("u", "(SELECT 0.125 AS x, 1 AS y)")

    rows = bench("type: union, inputs: [t, u], match: position", "type: unpivot, columns: [a, b]")

    assert rows == [("a", 9007199254740993), ("b", Decimal("0.25")), ("a", Decimal("0.125")), ("b", 1)]


def test_a_sum_meets_a_decimal_without_loss(bench):
    bench.table("t", "(SELECT 9007199254740993 AS a, 0.25 AS b)")

    rows = bench("type: aggregate, columns: {a: sum(a), b: max(b)}", "type: unpivot, columns: [a, b]")

    assert rows == [("a", 9007199254740993), ("b", Decimal("0.25"))]


def test_the_empty_cells_of_a_pivot_can_be_filled(bench):
    bench.table("t", "(SELECT DATE '2026-01-01' AS day, 2 AS n)")
    pivot = "type: pivot, column: day, values: [2026-01-01, 2026-01-02], aggregate: sum(n) FILTER (n > 1) + 1"

    assert bench(pivot, "type: fill_nulls, values: {2026-01-02: 0}") == [(3, 0)]


def test_a_name_in_a_query_does_not_change_an_earlier_node(bench):
    bench.table("t", "(SELECT 1 AS id)")
    query = "type: sql, inputs: [n0], query: 'WITH t AS (SELECT 9 AS id) SELECT * FROM n0 UNION ALL FROM t'"

    assert bench("type: filter, where: id > 0", query) == [(1,), (9,)]


def test_a_value_that_was_filtered_out_cannot_fail_a_later_cast(bench):
    bench.table("t", "(VALUES ('n/a'), ('7')) t(v)")

    assert bench("type: filter, where: v NOT LIKE '%/%'", cast("int"), "type: filter, where: v = 7") == [(7,)]


def test_a_node_can_be_joined_to_itself(bench):
    bench.table("t", "(VALUES (1, NULL), (2, 1)) t(id, boss)")

    assert bench("type: join, inputs: [t, t], keys: [boss], right_keys: [id], suffix: _2") == [
        (2, 1, 1, None)
    ]
    assert bench.result.column_names == ["id", "boss", "id_2", "boss_2"]


@pytest.mark.parametrize("inputs", ["t, u", "u, t"])
def test_compare_refuses_a_key_that_is_repeated(bench, inputs):
    bench.table("t", "(VALUES (1, NULL::INT), (1, NULL)) t(a, b)")
    bench.table("u", "(VALUES (2, 2)) t(a, b)")

    with pytest.raises(HeadwaterError, match=r"t has several rows with the key \(1, NULL\)"):
        bench(f"type: compare, inputs: [{inputs}], keys: [a, b]", "type: select, columns: [a]")


@pytest.mark.parametrize(
    ("query", "rows"),
    [
        ("SELECT id, i FROM t, range(1) r(i), unnest([1]) u(x) ORDER BY id DESC", [(2, 0), (1, 0)]),
        ("SELECT key FROM t, json_each(doc), generate_series(1, 1) WHERE t.id = 1", [("a",)]),
        ("SELECT x FROM t, LATERAL (SELECT id * 2 AS x), (VALUES (1)) v(y) WHERE id = 2", [(4,)]),
        (
            "WITH RECURSIVE r(n) AS (SELECT max(id) FROM t UNION ALL SELECT n + 1 FROM r WHERE n < 3) FROM r",
            [(2,), (3,)],
        ),
        ("PIVOT (SELECT id FROM t) ON id IN (1, 3) USING count(*)", [(1, 0)]),
        ("(SELECT id::BIGINT, id + 1 FROM T) EXCEPT (SELECT 1, 2) -- a remark", [(2, 3)]),
        ("SELECT a.id FROM (t a JOIN t b ON a.id > b.id)", [(2,)]),
    ],
)
def test_forms_of_query(bench, query, rows):
    bench.table("t", """(VALUES (1, '{"a": 1}'), (2, '{"b": 1}')) t(id, doc)""")

    assert bench({"type": "sql", "inputs": ["t"], "query": query}, "type: limit, rows: 9") == rows
    assert (bench.lineage.status, bench.lineage.issues) == (Status.COMPLETE, ())


def test_a_node_that_one_query_reads_twice_gives_the_same_rows(bench):
    bench.table("t", "range(3) t(id)")
    twice = "type: sql, inputs: [n0], query: 'SELECT count(*) FROM n0 a JOIN N0 b USING (id)'"

    assert bench("type: compute, columns: {id: uuid()}", twice) == [(3,)]


@pytest.mark.parametrize(
    ("node", "message"),
    [
        ("type: select, columns: [id], rename: {kind: k}", '"kind" is not kept'),
        ("type: select, rename: {id: KIND}", "differ only in case"),
        ("type: cast, columns: {id: date}", "integer cannot become date"),
        ("type: cast, columns: {id: text}, formats: {kind: '%Y'}", "no new type"),
        ("type: fill_nulls, values: {id: 4.6}", 'for column "id", "4.6"'),
        ("type: map_values, column: id, values: {'1': a, '01': b}", '"01" is listed twice'),
        ("type: pivot, column: id, values: [x], aggregate: count(*)", 'for column "id", "x"'),
        ("type: pivot, column: id, values: [1], aggregate: kind", "expected a function of several rows"),
        ("type: window, columns: {r: rank()}", "a rank needs the node's order"),
        ("type: window, columns: {r: sum(id) OVER ()}", "leave out OVER"),
        ("type: unpivot, columns: [id, kind]", 'is integer in column "id" and text in column "kind"'),
        ("type: union, inputs: [t, u]", 'column "id" is integer in t and double in u'),
        ("type: union, inputs: [t, w]", r'"wide" is decimal\(38,0\) in t and decimal\(2,1\) in w'),
        ("type: union, inputs: [t, x]", 'x has no column "kind"'),
        ("type: union, inputs: [t, x], match: position", "t has 3 columns, and x has 1"),
        ("type: compare, inputs: [t, x], keys: [id], marker: ID", 'x already has a column "ID"'),
        ("type: compare, inputs: [x, t], keys: [id]", 'no column "kind" in node x'),
        ("type: sql, inputs: [t], query: FROM u", '"u" is not an input'),
        ("type: sql, inputs: [t], query: 'WITH u AS (FROM u) FROM u'", '"u" is not an input'),
        ("type: sql, inputs: [t], query: FROM 't.parquet'", "is not an input"),
        ("type: sql, inputs: [t], query: FROM read_parquet('t.parquet')", r"read_parquet\(\) is disabled"),
        ("type: sql, inputs: [t], query: FROM query_table('u')", "is disabled"),
        ("type: sql, inputs: [t], query: FROM t; FROM t", "expected one query"),
        ("type: sql, inputs: [t], query: COPY t TO 'x.csv'", "expected one query"),
        ("type: sql, inputs: [t], query: FROM t a WHERE a.kind = 5", "is compared with a number"),
        ("type: sql, inputs: [t], query: SELECT knid FROM t", 'Did you mean "kind"'),
    ],
)
def test_a_node_that_could_go_wrong_in_silence_is_refused(bench, node, message):
    bench.table("t", "(SELECT 1 AS id, 'a' AS kind, 1::DECIMAL(38,0) AS wide)")
    for name, columns in {
        "u": "1::DOUBLE AS id",
        "w": "1 AS id, 'a' AS kind, 1.5 AS wide",
        "x": "1 AS id",
    }.items():
        bench.table(name, f"(SELECT {columns})")

    with pytest.raises(BuildError, match=message):
        bench(node)


@pytest.mark.parametrize(
    "node",
    [
        "type: sort, order: [{column: v}]",
        "type: distinct",
        "type: sql, inputs: [n1], query: SELECT max(w) FROM (SELECT v AS w FROM n1)",
    ],
)
def test_a_wide_decimal_is_not_taken_for_text_after_a_union(bench, node):
    wide = pa.table({"v": pa.array([Decimal(9), Decimal(10)], pa.decimal256(50, 0))})
    bench.table("t", wide)
    bench.table("u", wide)
    before = "type: union, inputs: [t, u]", "type: sql, inputs: [n0], query: SELECT v FROM n0"

    with pytest.raises(BuildError, match="travels as text"):
        bench(*before, node)


def test_a_parameter_s_value_stays_text(bench):
    value = "a'b\"c\\'; DROP TABLE t; -- %s $(id) ${p} $${p} {x}"
    bench.table("t", pa.table({"a": [f"1{value}2"], "b": pa.nulls(1, pa.string())}))

    rows = bench(
        "type: split_columns, column: a, separator: '${p}', into: [one, two]",
        "type: fill_nulls, values: {b: '${p}'}",
        "type: merge_columns, columns: [two, one], separator: '${p}', into: '${p}'",
        "type: map_values, column: one, values: {1: '<${p}>'}",
        "type: window, columns: {two: 'max(${p})'}",
        "type: sql, inputs: [n4], query: \"SELECT *, '${p}!' AS s FROM n4 WHERE b = ${p}\"",
        "type: pivot, by: [one, two, s, '${p}'], column: b, values: ['${p}'], prefix: n, aggregate: count(*)",
        "type: unpivot, columns: ['n${p}']",
        parameters={"p": value},
    )

    assert rows == [(f"<{value}>", value, f"{value}!", f"2{value}1", f"n{value}", 1)]
    assert (bench.result.column_names[3], bench.lineage.status) == (value, Status.COMPLETE)
