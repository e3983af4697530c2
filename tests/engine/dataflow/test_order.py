"""A sort lasts through the later nodes, on enough rows for DuckDB to use its threads and hash tables."""

import pytest

ROWS = 130_000
SORT = "type: sort, order: [{column: id, descending: true}]"


@pytest.mark.parametrize(
    "node",
    [
        "type: filter, where: 'id IN (SELECT a.id FROM n0 a, range(3))'",
        "type: compute, columns: {s: 'sum(id) OVER (PARTITION BY kind)'}",
        "type: window, by: [kind], columns: {s: sum(id)}",
        "type: distinct",
        "type: aggregate, by: [id], columns: {n: count(*)}",
        "type: join, inputs: [n0, larger], keys: [id]",
        "type: compare, inputs: [u, n0], keys: [id], columns: [id]",
        "type: unpivot, columns: [kind]",
        "type: split_rows, column: kind",
    ],
)
def test_rows_stay_sorted(bench, node):
    bench.table("t", f"(SELECT (i * 7919) % {ROWS} AS id, i % 97 AS kind FROM range({ROWS}) r(i))")
    bench.table("u", f"range({ROWS}) r(id)")
    bench.table("larger", f"(SELECT i AS id, i AS more FROM range({3 * ROWS}) r(i))")

    rows = bench(SORT, node)

    assert [row[0] for row in rows] == list(reversed(range(ROWS)))


@pytest.mark.parametrize(
    ("node", "rows"),
    [
        ("type: distinct, by: [kind]", [(4, "a"), (3, "b")]),
        ("type: limit, rows: 1", [(4, "a")]),
        ("type: sort, order: [{column: kind}]", [(4, "a"), (2, "a"), (3, "b"), (1, "b")]),
        (
            "type: aggregate, by: [kind], columns: {a: first(id), b: \"string_agg(id, '-')\", c: list(id), e: last(id), f: 'first(id ORDER BY id)'}",
            [("a", 4, "4-2", [4, 2], 2, 2), ("b", 3, "3-1", [3, 1], 1, 1)],
        ),
        ("type: pivot, column: kind, values: [a, b, c], aggregate: first(id)", [(4, 3, None)]),
        ("type: window, by: [kind], columns: {id: lag(id)}", [(None, "a"), (None, "b"), (4, "a"), (3, "b")]),
        ("type: build_json, into: j, array: true, fields: {i: id}", [('[{"i":4},{"i":3},{"i":2},{"i":1}]',)]),
    ],
)
def test_first_means_first_in_the_sort(bench, node, rows):
    bench.table("t", "(VALUES (2, 'a'), (1, 'b'), (4, 'a'), (3, 'b')) v(id, kind)")

    assert bench(SORT, node) == rows


@pytest.mark.parametrize(
    ("fields", "expression", "values"),
    [
        ("order: [{column: day}]", "sum(n)", [1, 3, 7, 15]),
        ("order: [{column: day}]", "rank() * 10 + dense_rank()", [11, 22, 22, 43]),
        ("order: [{column: day}], frame: group", "last_value(n)", [8, 8, 8, 8]),
        ("frame: moving, rows: 2", "sum(n) FILTER (n > 1)", [None, 2, 6, 12]),
        ("by: [day]", "100 * n // sum(n)", [100, 33, 66, 100]),
        ("by: [day]", "row_number() + count(*)", [2, 3, 4, 2]),
        ("by: []", "lead(nullif(n, 4) IGNORE NULLS)", [2, 8, 8, None]),
    ],
)
def test_the_frames_of_a_window(bench, fields, expression, values):
    bench.table("t", "(VALUES (1, 1), (2, 2), (2, 4), (3, 8)) v(day, n)")

    rows = bench(
        "type: sort, order: [{column: n}]", f"type: window, {fields}, columns: {{v: '{expression}'}}"
    )

    assert [value for _, _, value in rows] == values


def test_a_union_gives_each_input_in_turn(bench):
    bench.table("t", f"range({ROWS}) r(id)")

    rows = bench(SORT, "type: union, inputs: [n0, t]")

    assert [number for (number,) in rows] == [*reversed(range(ROWS)), *range(ROWS)]


def test_filling_down_stays_within_its_group(bench):
    bench.table("t", "(VALUES ('a', 1), ('b', NULL), ('a', NULL), ('b', 2), ('b', NULL)) v(kind, n)")

    rows = bench("type: fill_nulls, down: [n], by: [kind], values: {n: 0}")

    assert rows == [("a", 1), ("b", 0), ("a", 1), ("b", 2), ("b", 2)]
