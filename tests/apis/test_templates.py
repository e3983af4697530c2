"""Taking an API's SQL apart."""

import sqlite3
from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st

from headwater.sql.dialects import MYSQL, POSTGRES, SQLITE
from headwater.sql.templates import bind, parse_template


def bound(sql, dialect, **values):
    template = parse_template(sql, dialect)
    text, given, _ = bind([*template.body, *template.limit], values, lambda number, _: f"${number}")
    return " ".join(text.split()), given


@pytest.mark.parametrize(
    ("dialect", "sql", "expected"),
    [
        (
            POSTGRES,
            "SELECT ARRAY[[1, ${a}]]::int[], $$[[AND ;$$, j ? 'k'",
            "SELECT ARRAY[[1, $1]]::int[], $$[[AND ;$$, j ? 'k'",
        ),
        (POSTGRES, "SELECT 1 [[WHERE x = ARRAY[[${a}]]]] [[AND ${none}]]", "SELECT 1 WHERE x = ARRAY[[$1]]"),
        (POSTGRES, "SELECT E'\\n${a}''', '$${a}' /* ${b} */;;", "SELECT (E'\\n' || $1 || E''''), '${a}'"),
        (MYSQL, 'SELECT /*+ hint */ "%${a}" # ${b}', 'SELECT /*+ hint */ CONCAT("%", $1)'),
        (SQLITE, "SELECT [a b] FROM t [[WHERE ${a} = [c]]]", "SELECT [a b] FROM t WHERE $1 = [c]"),
    ],
)
def test_all_but_parameters_and_optional_conditions_is_left_alone(dialect, sql, expected):
    assert bound(sql, dialect, a="x", none=None) == (expected, ["x"])


def test_only_the_outermost_order_and_limit_count():
    inner = parse_template(
        "SELECT offset, t.limit, sum(a) OVER (ORDER BY a) FROM (SELECT 1 LIMIT 1) t", SQLITE
    )
    outer = parse_template("SELECT a FROM t order\n by a OFFSET ${n} ROWS", POSTGRES)

    assert (inner.is_ordered, inner.limit) == (False, [])
    assert (outer.is_ordered, outer.limit[0]) == (True, "OFFSET")


texts = st.lists(
    st.sampled_from(["'", "\\", "?", "$1", ":a", "%s", "--", "/*", ";", "[[AND ", "]]", "柳"])
).map("".join)


@given(texts, texts, texts)
def test_a_value_in_a_string_is_joined_to_it_and_never_read_as_sql(before, value, after):
    start, end = (text.replace("'", "''") for text in (before, after))
    template = parse_template(f"SELECT '{start}${{a}}{end}' WHERE 1 [[AND ${{a}} = ${{a}}]]", SQLITE)
    sql, values, _ = bind(template.body, {"a": value}, lambda *_: "?")

    with closing(sqlite3.connect(":memory:")) as connection:
        assert connection.execute(sql, values).fetchall() == [(before + value + after,)]
    assert values == [value] * 3
