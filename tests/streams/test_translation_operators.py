"""Each translated operator gives on Flink what it gives on DuckDB."""

import pytest

from headwater.engine.streams.translation import forms  # noqa: F401
from headwater.engine.streams.translation.site import FORMS
from headwater.spec.nodes.on_flink import OPERATORS
from tests.streams.two_engines import engines, nodes_in  # noqa: F401

DOCUMENTS = [
    '{"no": 1, "price": 0.10, "at": "2024-01-05T10:00:00+02:00", "items": [{"sku": "a", "tags": [1, "x"]}, {"sku": null}]}',
    '{"no": "2", "no": 3, "price": 12345678901234567.89, "数据": {"a.b": "\\u00e9\\ud83d\\ude00\\n\\u0001"}, "items": []}',
    '{"no": 4.0, "price": 1e2, "items": [null, {"tags": [{"deep": [1.50, "\\/", true]}]},]}',
    '{"items": null, "no": -0}',
    "[1, 2]",
    " ",
]
POOLS = {
    "g VARCHAR": ["a", "A", "😀", "，", ""],
    "k INTEGER": ["1", "2", "3", "7"],
    "m DECIMAL(6,2)": ["0", "1.50", "-2.25"],
    "x DOUBLE": ["0", "1.5", "-1", "nan", "inf"],
    "d DATE": ["2024-02-29", "1969-12-31"],
    "list VARCHAR": ["", "a", " a , b ", "a,,b,c,", "😀,x"],
    "n VARCHAR": ["4", "4.6", " ", "0x10", "1_000", "1e400", "toolong", "29/02/2024", "2024-02-29 00:00:00", "2024-02-29 01:00:00+01", "2024-02-29 01:00:00.0000001"],
    "doc VARCHAR": DOCUMENTS,
}  # fmt: skip
OTHERS = {"k BIGINT": ["1", "2", "9"], "g VARCHAR": ["a", "，", "z"], "x DOUBLE": ["0", "nan", "2"]}
# A result whose name starts with `sorted` is compared in its order. One that starts with `_` is no result.
OF_EACH = """
_narrow: {type: select, input: t, columns: [id, g, k, m, x]}
picked: {type: select, input: t, drop: [doc], rename: {G: "the `group`", k: select}}
_copied: {type: compute, input: picked, columns: {n1: n, n2: n, n3: n, n4: n, n5: n, n6: n}}
_cast:
  type: cast
  input: _copied
  columns: {n1: integer, n2: double, n3: varchar(3), n4: date, n5: timestamp, n6: date, d: text, select: boolean}
  formats: {n6: "%d/%m/%Y", d: "%Y%m%d"}
  unfit: clear
_mapped: {type: map_values, input: _cast, column: the `group`, values: {a: one, 😀: smile}, into: kept}
_defaulted: {type: map_values, input: _mapped, column: x, values: {"1.50": "1", NaN: "2"}, others: default, default: "0", result_type: integer}
_filled: {type: fill_nulls, input: _defaulted, values: {m: "9.99", kept: none}}
_split: {type: split_columns, input: _filled, column: list, into: [first, second, rest], trim: true}
_merged: {type: merge_columns, input: _split, columns: [first, n1, n5], separator: "-", into: merged}
row_by_row: {type: filter, input: _merged, where: id % 7 <> 0 OR merged IS NULL}
_parts: {type: split_rows, input: t, column: list, into: part, trim: true}
parsed:
  type: parse_json
  input: _parts
  column: doc
  fields:
    "no": {path: $.no, type: bigint}
    price: {path: $.price, type: "decimal(20,2)"}
    at: {path: $.at, type: timestamp}
    odd: {path: '$.数据."a.b"'}
    whole: {path: $, type: json}
    last: {path: "$[-1]"}
    sku: {path: "$.items[*].sku"}
    tag: {path: "$.items[*].tags[*]"}
turned: {type: unpivot, input: _narrow, columns: [k, m]}
unique: {type: distinct, input: _keys}
_keys: {type: select, input: t, columns: [g, k]}
_down: {type: fill_nulls, input: _narrow, down: [m], by: [g]}
firsts: {type: distinct, input: _down, by: [g, x]}
pivoted: {type: pivot, input: t, by: [k], column: g, values: [a, 😀], aggregate: sum(m), prefix: m_, other_column: others}
moving: {type: window, input: _narrow, by: [g], frame: moving, rows: 3, columns: {total: sum(m), top: max(x)}}
_ordered: {type: sort, input: _narrow, order: [{column: g, descending: true}, {column: x, nulls: first}, {column: id}]}
sorted_page: {type: limit, input: _ordered, rows: 150, skip: 5}
full: {type: join, inputs: [_narrow, u], how: full, keys: [k, x], suffix: _u, match_nulls: true}
left: {type: join, inputs: [_narrow, u], how: left, keys: [g], suffix: _u}
_some: {type: select, input: t, columns: [x, g, k, id]}
stacked: {type: union, inputs: [_some, u], origin_column: origin}
_old: {type: filter, input: _narrow, where: k < 7}
_later: {type: filter, input: _narrow, where: k > 1}
_new: {type: compute, input: _later, columns: {x: -x}}
compared: {type: compare, inputs: [_old, _new], keys: [id]}
total: {type: aggregate, input: t, columns: {rows: count(*), sum: sum(k)}}
queried:
  type: sql
  inputs: [t, u]
  query: >
    SELECT upper(a.g) AS label, u.k, sum(m) / count(*) AS mean FROM t a LEFT JOIN u ON u.k > a.k AND u.g = a.g
    WHERE d IS NOT NULL GROUP BY label, 2 HAVING count(*) > 1
"""
VARIANTS = """
_narrow: {type: select, input: t, columns: [id, g, k, m, x, d]}
inner: {type: join, inputs: [_narrow, u], keys: [g], suffix: _u}
left: {type: join, inputs: [_narrow, u], how: left, keys: [m], right_keys: [k], suffix: _u}
right: {type: join, inputs: [_narrow, u], how: right, keys: [g], suffix: _u}
outer: {type: join, inputs: [_narrow, u], how: full, keys: [g, id], suffix: _u}
itself: {type: join, inputs: [u, u], keys: [g], suffix: _2, match_nulls: true}
no_rows: {type: filter, input: _narrow, where: k > 100}
of_none: {type: aggregate, input: no_rows, columns: {rows: count(*), sum: sum(k), mean: avg(m), held: count_if(k > 1)}}
present: {type: unpivot, input: _narrow, columns: [k, m], drop_nulls: true}
shares: {type: window, input: _narrow, columns: {share: m / sum(m), before: lag(g)}}
ranked: {type: window, input: _narrow, by: [k], order: [{column: x, nulls: first, descending: true}, {column: g}], columns: {r: rank(), d: dense_rank()}}
down: {type: fill_nulls, input: _narrow, down: [g, d, x], values: {g: start}}
head: {type: limit, input: _narrow, rows: 9}
no_limit: {type: limit, input: _narrow, rows: 0}
listed: {type: map_values, input: _narrow, column: k, values: {1: 2024-01-01, 2: 2024-01-02, 3: 2024-01-03, 7: 2024-01-07}, others: fail, result_type: date}
_keys: {type: select, input: t, columns: [id, k, g, x]}
starred: {type: sql, inputs: [t, u], query: "SELECT u.*, T.m * 2, m + 1 AS more, more + 1 AS most FROM u, t WHERE t.id = u.id + 1"}
once: {type: sql, inputs: [t], query: "SELECT DISTINCT g, k + 1 AS next FROM t"}
by_all: {type: sql, inputs: [t], query: "SELECT k % 2 AS odd, g, max(d) AS last, count(*) AS n FROM t GROUP BY ALL"}
mixed: {type: sql, inputs: [t], query: "SELECT k % 2 + sum(k % 2) AS mixed FROM t GROUP BY k % 2"}
whole: {type: sql, inputs: [t, u], query: "SELECT count(*) AS n, min(u.g) AS least FROM t FULL JOIN u ON t.x < u.x"}
by_position: {type: union, inputs: [_keys, u], match: position}
"""
WITH_OTHER_EDGES = """
_narrow: {type: select, input: t, columns: [id, g, x]}
_semi: {type: join, inputs: [_narrow, u], how: semi, keys: [x]}
semi: {type: select, input: _semi, columns: [id]}
_semi_null: {type: join, inputs: [_narrow, u], how: semi, keys: [x], match_nulls: true}
semi_null: {type: select, input: _semi_null, columns: [id]}
_anti_null: {type: join, inputs: [_narrow, u], how: anti, keys: [g], match_nulls: true}
anti_null: {type: select, input: _anti_null, columns: [id]}
_anti_double: {type: join, inputs: [_narrow, u], how: anti, keys: [x]}
anti_double: {type: select, input: _anti_double, columns: [id]}
by_double: {type: aggregate, input: t, by: [x], columns: {rows: count(*)}}
_anti: {type: join, inputs: [_narrow, u], how: anti, keys: [g]}
anti: {type: select, input: _anti, columns: [id]}
lacking: {type: union, inputs: [_narrow, u], allow_missing: true}
_widened: {type: join, inputs: [t, u], how: right, keys: [k], suffix: _u}
widened: {type: select, input: _widened, columns: [k]}
"""
AFTER_A_SORT = """
_narrow: {type: select, input: t, columns: [id, g, k, m, list]}
_first: {type: sort, input: _narrow, order: [{column: m}, {column: id, descending: true}]}
sorted_again: {type: sort, input: _first, order: [{column: g}]}
sorted_parts: {type: split_rows, input: _first, column: list}
sorted_groups: {type: aggregate, input: _first, by: [g, k], columns: {rows: count(*)}}
sorted_firsts: {type: distinct, input: _first, by: [g]}
sorted_numbers: {type: window, input: _first, order: [{column: k}], columns: {place: row_number()}}
sorted_rest: {type: limit, input: _first, skip: 3, rows: 1000000}
_one_each: {type: distinct, input: u, by: [g]}
_matched: {type: filter, input: _one_each, where: g IS NOT NULL}
sorted_join: {type: join, inputs: [_first, _matched], how: full, keys: [g], suffix: _u}
sorted_union: {type: union, inputs: [_first, u], allow_missing: true}
_turned: {type: select, input: _first, columns: [id, k, m]}
sorted_turned: {type: unpivot, input: _turned, columns: [k, m]}
_some: {type: filter, input: _narrow, where: id < 50}
sorted_changes: {type: compare, inputs: [_some, _first], keys: [id]}
"""


def differences(engines, text):  # noqa: F811
    engines.drawn("t", 200, POOLS)
    engines.drawn("u", 20, OTHERS)
    nodes = nodes_in(text)
    results = [node["name"] for node in nodes if not node["name"].startswith("_")]
    return engines.differences(nodes, results, [name for name in results if name.startswith("sorted")])


def test_each_listed_operator_has_a_case_and_a_translation():
    assert {node["type"] for node in nodes_in(OF_EACH)} == OPERATORS - {"read", "write"}
    assert {model.model_fields["type"].default for model in FORMS} == OPERATORS - {"read", "write"}


@pytest.mark.servers
@pytest.mark.parametrize(
    ("text", "parallelism"),
    [
        pytest.param(OF_EACH, 1, id="each"),
        pytest.param(OF_EACH, 2, id="each in parallel", marks=pytest.mark.long),
        pytest.param(VARIANTS, 2, id="variants", marks=pytest.mark.long),
    ],
)
def test_they_give_equal_rows_types_and_edges(engines, text, parallelism):  # noqa: F811
    engines.parallelism = parallelism

    assert differences(engines, text) == {}


@pytest.mark.servers
@pytest.mark.long
def test_these_give_equal_rows_and_the_edges_that_the_manual_tells_of(engines):  # noqa: F811
    def keys(name, subtype):
        return {("id", f"{table}.{name}", f"INDIRECT {subtype}") for table in "tu"}

    assert differences(engines, WITH_OTHER_EDGES) == {
        "semi: edges": {"lacks": keys("x", "JOIN"), "adds": keys("x", "FILTER")},
        "anti: edges": {"lacks": keys("g", "JOIN"), "adds": keys("g", "FILTER")},
        "anti_double: edges": {"lacks": keys("x", "JOIN"), "adds": keys("x", "FILTER")},
        "semi_null: edges": {"lacks": set(), "adds": {("id", "u.x", "INDIRECT GROUP_BY")}},
        "anti_null: edges": {"lacks": set(), "adds": {("id", "u.g", "INDIRECT GROUP_BY")}},
        "by_double: edges": {
            "lacks": {("x", "t.x", "DIRECT IDENTITY")},
            "adds": {("x", "t.x", "DIRECT TRANSFORMATION")},
        },
        "lacking: edges": {"lacks": set(), "adds": {("k", None, "SYSTEM CONSTANT")}},
        "widened: edges": {"lacks": {("k", "t.k", "DIRECT IDENTITY")}, "adds": set()},
    }


@pytest.mark.servers
@pytest.mark.long
def test_the_order_of_a_sort_lasts_through_later_nodes(engines):  # noqa: F811
    found = differences(engines, AFTER_A_SORT)

    assert {name: what for name, what in found.items() if not name.endswith(": edges")} == {}
    # A column that sorts the rows also bears on what is done in their order, which only Flink's plan shows.
    assert not any(what["lacks"] for what in found.values())
    assert {edge[1] for what in found.values() for edge in what["adds"]} == {"t.m", "t.id", "t.list", None}
