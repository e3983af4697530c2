"""Each operator's rows, its empty result, and its lineage held against what changes when it runs."""

from typing import NamedTuple

import pyarrow as pa
import pytest

from headwater.lineage.model import Status
from headwater.spec.nodes import NODES
from tests.lineage.notation import found, stated

T = {
    "id": [1, 2, 3, 4],
    "kind": ["a", "b", "a", None],
    "n": [10, None, 5, 5],
    "text": ["x, y,z", "", None, "w"],
}
U = {"id": [1, 3, 9, None], "kind": ["a", "c", None, "d"]}
JSON = {"id": [1, 2, 3], "doc": ['{"k": "p", "o": [{"v": 1, "i": [7, 8]}, {"i": []}]}', '{"k": "q"}', None]}
XML = {"id": [1, 2, 3], "doc": ['<o k="p"><i v="1">a &amp; b</i><i/></o>', '<o k="q"/>', None]}
# What a column's values become, to see which outputs follow.
CHANGED = {
    "id": [3, 1, 7, 2],
    "kind": ["b", "b", "c", "a"],
    "n": [None, 7, 8, 1],
    "text": ["k", "l,m,n", "o", None],
    "json": ['{"k": "r", "o": [{"v": 2, "i": [9]}]}', None, "{}"],
    "xml": ['<o k="r"><i v="2">c</i></o>', None, "<o/>"],
}


class Case(NamedTuple):
    node: str
    tables: dict
    rows: list
    edges: str
    ordered: bool = True
    empty: tuple = ()


def of(table, *names):
    return {name: table[name] for name in names}


def copied(*names):
    return "; ".join(f"{name}: t.{name} IDENTITY" for name in names)


KEYS = {"t": of(T, "id", "kind"), "u": U}
JOINED = "rows: t.id JOIN, u.id JOIN"
CASES = [
    Case(
        "type: select, drop: [n], rename: {id: kind, KIND: id}",
        {"t": of(T, "id", "kind", "n")},
        [(1, "a"), (2, "b"), (3, "a"), (4, None)],
        "kind: t.id IDENTITY; id: t.kind IDENTITY",
    ),
    Case(
        "type: cast, columns: {n: text}",
        {"t": of(T, "id", "n")},
        [(1, "10"), (2, None), (3, "5"), (4, "5")],
        copied("id") + "; n: t.n TRANSFORMATION",
    ),
    Case(
        "type: compute, columns: {n: n + id}",
        {"t": of(T, "id", "n")},
        [(1, 11), (2, None), (3, 8), (4, 9)],
        copied("id") + "; n: t.n TRANSFORMATION, t.id TRANSFORMATION",
    ),
    Case(
        "type: clean, rules: [{columns: [kind, n], steps: [{type: default, value: ' x'}, {type: trim}]}]",
        {"t": of(T, "id", "kind", "n")},
        [(1, "a", "10"), (2, "b", "x"), (3, "a", "5"), (4, "x", "5")],
        copied("id") + "; kind: t.kind TRANSFORMATION; n: t.n TRANSFORMATION",
    ),
    Case(
        "type: map_values, column: n, values: {'05': low}, into: size",
        {"t": of(T, "n")},
        [(10, "10"), (None, None), (5, "low"), (5, "low")],
        copied("n") + "; size: t.n TRANSFORMATION CONDITIONAL",
    ),
    Case(
        "type: fill_nulls, values: {kind: none}, down: [n]",
        {"t": of(T, "kind", "n")},
        [("a", 10), ("b", 10), ("a", 5), ("none", 5)],
        "kind: t.kind TRANSFORMATION CONDITIONAL; n: t.n AGGREGATION",
    ),
    Case(
        "type: split_columns, column: text, into: [head, rest], trim: true",
        {"t": of(T, "text")},
        [("x, y,z", "x", "y,z"), ("", "", None), (None, None, None), ("w", "w", None)],
        copied("text") + "; head: t.text TRANSFORMATION; rest: t.text TRANSFORMATION",
    ),
    Case(
        "type: merge_columns, columns: [text, n], separator: /, into: n",
        {"t": {"text": ["x", "", None, None], "n": [10, None, 5, None]}},
        [("x", "x/10"), ("", ""), (None, "5"), (None, None)],
        copied("text") + "; n: t.text TRANSFORMATION, t.n TRANSFORMATION",
    ),
    Case(
        "type: filter, where: n > 5",
        {"t": of(T, "id", "n")},
        [(1, 10)],
        copied("id", "n") + "; rows: t.n FILTER",
    ),
    Case(
        "type: sort, order: [{column: n, nulls: first}, {column: id, descending: true}]",
        {"t": of(T, "id", "n")},
        [(2, None), (4, 5), (3, 5), (1, 10)],
        copied("id", "n") + "; rows: t.n SORT, t.id SORT",
    ),
    Case("type: limit, rows: 2, skip: 1", {"t": of(T, "id", "n")}, [(2, None), (3, 5)], copied("id", "n")),
    Case(
        "type: distinct",
        {"t": {"n": [5, None, 5, None]}},
        [(5,), (None,)],
        copied("n") + "; rows: t.n GROUP_BY",
        ordered=False,
    ),
    Case(
        "type: distinct, by: [kind]",
        {"t": {"kind": ["a", None, "a", None], "n": [None, 2, 3, 4]}},
        [("a", None), (None, 2)],
        copied("kind", "n") + "; rows: t.kind FILTER",
    ),
    Case(
        "type: split_rows, column: text, trim: true",
        {"t": of(T, "id", "text")},
        [(1, "x"), (1, "y"), (1, "z"), (2, ""), (3, None), (4, "w")],
        copied("id") + "; text: t.text TRANSFORMATION",
    ),
    Case(
        "type: unpivot, columns: [id, n]",
        {"t": {"kind": ["a", None], "id": [1, 2], "n": [10, None]}},
        [("a", "id", 1), ("a", "n", 10), (None, "id", 2), (None, "n", None)],
        copied("kind") + "; name: SYSTEM CONSTANT; value: t.id IDENTITY, t.n IDENTITY",
    ),
    Case(
        "type: aggregate, by: [kind], columns: {total: sum(n)}",
        {"t": of(T, "id", "kind", "n")},
        [("a", 15), ("b", None), (None, 5)],
        copied("kind") + "; total: t.n AGGREGATION; rows: t.kind GROUP_BY",
        ordered=False,
    ),
    Case(
        "type: window, by: [kind], order: [{column: id}], columns: {n: sum(n), place: rank()}",
        {"t": of(T, "id", "kind", "n")},
        [(1, "a", 10, 1), (2, "b", None, 1), (3, "a", 15, 2), (4, None, 5, 1)],
        copied("id", "kind")
        + "; n: t.n AGGREGATION, t.kind WINDOW, t.id WINDOW; place: SYSTEM GENERATED, t.kind WINDOW, t.id WINDOW",
        ordered=False,
    ),
    Case(
        "type: pivot, by: [id], column: kind, values: [a], aggregate: sum(n), prefix: of_, other_column: rest",
        {"t": {"id": [1, 1, 1, None], "kind": ["a", "b", None, "a"], "n": [10, 2, 5, None]}},
        [(1, 10, 7), (None, None, None)],
        copied("id")
        + "; of_a: t.n AGGREGATION, t.kind CONDITIONAL; rest: t.n AGGREGATION, t.kind CONDITIONAL; rows: t.id GROUP_BY",
        ordered=False,
    ),
    Case(
        "type: join, inputs: [t, u], how: full, keys: [id], suffix: _u",
        KEYS,
        [(1, "a", "a"), (2, "b", None), (3, "a", "c"), (4, None, None), (9, None, None), (None, None, "d")],
        "id: t.id IDENTITY, u.id IDENTITY; kind: t.kind IDENTITY; kind_u: u.kind IDENTITY; " + JOINED,
        ordered=False,
    ),
    Case(
        "type: join, inputs: [t, u], how: left, keys: [n], right_keys: [id], match_nulls: true",
        {"t": {"n": [1, None, 5, 5]}, "u": U},
        [(1, 1, "a"), (None, None, "d"), (5, None, None), (5, None, None)],
        "n: t.n IDENTITY; id: u.id IDENTITY; kind: u.kind IDENTITY; rows: t.n JOIN, u.id JOIN",
        ordered=False,
    ),
    Case(
        "type: join, inputs: [t, u], how: semi, keys: [id]",
        {"t": of(T, "id", "kind"), "u": U | {"id": [1, 1, 3, None]}},
        [(1, "a"), (3, "a")],
        copied("id", "kind") + "; " + JOINED,
        ordered=False,
    ),
    Case(
        "type: join, inputs: [t, u], how: anti, keys: [id]",
        {"t": {"id": [1, 2, 3, None], "kind": T["kind"]}, "u": U},
        [(2, "b"), (None, None)],
        copied("id", "kind") + "; " + JOINED,
        ordered=False,
    ),
    Case(
        "type: union, inputs: [t, u], allow_missing: true, origin_column: source",
        {"t": {"n": [5, 5], "id": [1, 1]}, "u": {"id": [None]}},
        [(5, 1, "t"), (5, 1, "t"), (None, None, "u")],
        "n: t.n IDENTITY; id: t.id IDENTITY, u.id IDENTITY; source: SYSTEM CONSTANT",
    ),
    Case(
        "type: compare, inputs: [t, u], keys: [id]",
        {"t": {"id": [1, 2, 3, None], "kind": ["a", "b", None, "d"]}, "u": U},
        [(1, "a", "same"), (3, "c", "changed"), (9, None, "added"), (None, "d", "same"), (2, "b", "removed")],
        "id: t.id IDENTITY, u.id IDENTITY; kind: t.kind IDENTITY, u.kind IDENTITY; "
        "change: SYSTEM CONSTANT, t.kind CONDITIONAL, u.kind CONDITIONAL; " + JOINED,
        ordered=False,
    ),
    Case(
        "type: parse_json, column: doc, fields: {doc: {path: $.k}, v: {path: '$.o[*].v', type: int}, i: {path: '$.o[*].i[*]', type: int}}",
        {"t": JSON},
        [(1, "p", 1, 7), (1, "p", 1, 8), (1, "p", None, None), (2, "q", None, None), (3, None, None, None)],
        copied("id") + "; doc: t.doc TRANSFORMATION; v: t.doc TRANSFORMATION; i: t.doc TRANSFORMATION",
    ),
    Case(
        "type: parse_xml, column: doc, each: /o/i, fields: {doc: {path: /o/@k}, v: {path: '@v', type: int}, i: {path: .}}",
        {"t": XML},
        [(1, "p", 1, "a & b"), (1, "p", None, ""), (2, "q", None, None), (3, None, None, None)],
        copied("id") + "; doc: t.doc TRANSFORMATION; v: t.doc TRANSFORMATION; i: t.doc TRANSFORMATION",
    ),
    Case(
        "type: build_json, into: n, fields: {a.b: n, a.c: kind}",
        {"t": {"kind": ['"', None], "n": [None, 1]}},
        [('"', '{"a":{"b":null,"c":"\\""}}'), (None, '{"a":{"b":1,"c":null}}')],
        copied("kind") + "; n: t.n TRANSFORMATION, t.kind TRANSFORMATION",
    ),
    Case(
        "type: build_json, into: rows_, array: true, by: [kind]",
        {"t": of(T, "kind", "n")},
        [("a", '[{"n":10},{"n":5}]'), ("b", '[{"n":null}]'), (None, '[{"n":5}]')],
        copied("kind") + "; rows_: t.n AGGREGATION; rows: t.kind GROUP_BY",
        ordered=False,
    ),
    Case(
        "type: sql, inputs: [t, u], query: 'WITH w AS (FROM u) SELECT max(w.kind), count(*) AS n FROM t JOIN w USING (id);'",
        KEYS,
        [("c", 2)],
        "max(w.kind): u.kind AGGREGATION; n: SYSTEM AGGREGATION; " + JOINED,
        empty=((None, 0),),
    ),
]
each_case = pytest.mark.parametrize("case", CASES, ids=lambda case: case.node[6:40])


def arrow(columns):
    return pa.table(
        {n: pa.array(v, pa.int64() if n in ("id", "n") else pa.string()) for n, v in columns.items()}
    )


def short(lineage):
    """Files by their stems."""
    return {
        edge.replace(table, table.rpartition("/")[2].removesuffix(".parquet"))
        for edge in found(lineage)
        for table in [next((source for source in lineage.sources if source in edge), "?")]
    }


def test_every_operator_has_a_case():
    tested = {case.node.split(",")[0].removeprefix("type: ") for case in CASES}

    assert {
        m.model_fields["type"].default for m in NODES if m.__module__.startswith("headwater.")
    } == tested | {"read", "write", "python"}


@each_case
def test_rows_lineage_and_empty_input(bench, case):
    tables = {name: bench.table(name, arrow(columns)) for name, columns in case.tables.items()}

    rows = bench(case.node)

    assert rows == case.rows if case.ordered else sorted(rows, key=repr) == sorted(case.rows, key=repr)
    assert (bench.lineage.status, short(bench.lineage)) == (Status.COMPLETE, stated(case.edges))
    schema = bench.result.schema
    for name, table in tables.items():
        bench.table(name, table.slice(0, 0))
    assert (bench(case.node), bench.result.schema) == (list(case.empty), schema)


@each_case
def test_an_output_that_follows_a_source_column_has_an_edge_from_it(bench, case):
    def outputs():
        bench(case.node)
        # How often a value is repeated for the parts of another column gives no edge.
        shape = (lambda values: list(dict.fromkeys(values))) if case.ordered else set
        return {name: shape(values) for name, values in bench.result.to_pydict().items()}

    for name, columns in case.tables.items():
        bench.table(name, arrow(columns))
    before, edges, changes = outputs(), bench.lineage.columns, 0

    for table, columns in case.tables.items():
        for column, values in columns.items():
            other = CHANGED[column if column != "doc" else "xml" if columns is XML else "json"]
            bench.table(table, arrow(columns | {column: other[: len(values)]}))
            changed = {name for name, after in outputs().items() if after != before[name]}
            own = [
                e for e in edges if e.source_column == column and e.source_table.endswith(f"/{table}.parquet")
            ]
            assert changed <= {edge.target_column for edge in own}, (table, column)
            changes += len(changed)
        bench.table(table, arrow(columns))
    assert changes
