"""The SQL that people write, on every database, with no service around it."""

import json

import pytest

from headwater.connectors.cancellation import Cancellation
from headwater.control.apis.asking import asked_of
from headwater.control.apis.examining import planned
from headwater.engine.apis.expressions import faults_of_expressions
from headwater.engine.apis.lookups import BadCall
from headwater.spec.definitions import define, defined_connection
from headwater.sql.dialects import POSTGRES
from tests.databases import DATABASES, SERVERS, on

TYPES = {"t": "text", "i": "integer", "n": "number", "d": "date"}
STRICT = ("postgresql", "duckdb")
TYPED = (*SERVERS, "duckdb")


def api_of(source, names):
    source = {"connection": "db"} | ({"query": source} if isinstance(source, str) else source)
    parameters = {name: {"type": TYPES[name]} for name in names}
    return define(
        {"kind": "api", "name": "a", "path": "a", "source": source, "parameters": parameters}
    ).resource


def first_column(database, source, **values):
    """Of all its pages, each of which has one row."""
    api = api_of(source, values)
    with planned(api, defined_connection("db", url=database.url), 60, Cancellation()) as own:

        def page(number):
            asked = asked_of(api, values | {"pageSize": 1, "pageNum": number, "returnTotalNum": True})
            return json.loads(own.lookup.find(own.answerer, own.plan, asked).body, parse_float=str)

        rows = [row for number in range(page(1)["totalNum"]) for row in page(number + 1)["output"]]
    return [next(iter(row.values())) for row in rows]


@pytest.fixture
def trees(database):
    database.execute(
        "CREATE TABLE s (id INT PRIMARY KEY, name VARCHAR(20), day DATE);"
        "INSERT INTO s VALUES (1, 'Ash', '2026-01-01'), (2, 'Ash', '2026-01-02'), (3, 'Elm', '2026-01-03')"
    )
    return database


def test_unusual_queries_keep_their_rows_and_their_order(trees):
    since = "SELECT id FROM s WHERE day >="
    for systems, query, values, expected in [
        (DATABASES, "WITH c AS (SELECT id FROM s ORDER BY id LIMIT 2) SELECT id FROM c ORDER BY id DESC", {}, [2, 1]),
        (DATABASES, "SELECT DISTINCT name FROM s ORDER BY name DESC -- end", {}, ["Elm", "Ash"]),
        (DATABASES, "SELECT count(*) AS n FROM s GROUP BY name [[HAVING count(*) > ${i}]]", {"i": 1}, [2]),
        (DATABASES, "SELECT substr(name, 1, ${i}) AS a, count(*) AS n FROM s GROUP BY 1", {"i": 1}, ["A", "E"]),
        (DATABASES, "SELECT rank() OVER w AS r FROM s WINDOW w AS (ORDER BY name)", {}, [1, 1, 3]),
        (DATABASES, "SELECT id FROM s UNION SELECT 9 ORDER BY 1 DESC LIMIT 2 OFFSET 1", {}, [3, 2]),
        (DATABASES, "(SELECT id FROM s ORDER BY id DESC LIMIT 2);", {}, [3, 2]),
        (DATABASES, "SELECT CASE WHEN id > 2 THEN ${t} ELSE name END AS a FROM s", {"t": "Box"}, ["Ash", "Ash", "Box"]),
        (DATABASES, 'SELECT id AS "a b?", name AS "limit", day AS "x""y:1" FROM s', {}, [1, 2, 3]),
        (TYPED, since + " DATE '${d}' AND day < TIMESTAMP '${d} 01:00:00'", {"d": "2026-01-02"}, [2]),
        (STRICT, since + " DATE '2026-01-03' - INTERVAL '${i} days'", {"i": 1}, [2, 3]),
        (TYPED[1:], since + " DATE '2026-01-03' - INTERVAL ${i} DAY", {"i": 1}, [2, 3]),
        (SERVERS[:2], "SELECT 7 AS a, id FROM s ORDER BY name FETCH FIRST 1 ROWS WITH TIES", {}, [7, 7]),
    ]:  # fmt: skip
        if trees.system in systems:
            assert first_column(trees, query, **values) == expected, query


def test_a_value_that_a_function_refuses_is_the_callers_fault(trees):
    for systems, expression, values in [
        (DATABASES, "abs(${i}) * 2", {"i": -(2**63)}),
        (STRICT, "day + ${i}", {"i": 2**40}),
        (STRICT, "date_trunc(${t}, day)", {"t": "fortnight"}),
        (STRICT, "day::timestamp AT TIME ZONE ${t}", {"t": "Nowhere"}),
        (STRICT, "(SELECT 1 LIMIT ${i})", {"i": -1}),
        (["postgresql"], "id / ${i}", {"i": 0}),
        (["postgresql"], "to_tsquery(${t})", {"t": "a b"}),
        (["sqlite", "mysql"], "json_extract('{}', ${t})", {"t": "x["}),
    ]:
        if trees.system in systems:
            with pytest.raises(BadCall, match=f'^parameter "{next(iter(values))}" has a value that does not'):
                first_column(trees, f"SELECT {expression} AS a FROM s", **values)


@on("sqlite")
def test_a_tables_wide_decimals_in_sqlite_compare_as_numbers(database):
    wide = "0.10000000000000000007"
    database.execute(
        f"CREATE TABLE t (d DECIMAL_TEXT); INSERT INTO t VALUES ('10'), ('9'), ('0.1'), ('{wide}')"
    )

    def found(operator, value):
        filters = [{"column": "d", "operator": operator, "value": "${n}"}]
        return first_column(database, {"table": "t", "filters": filters, "order": [{"column": "d"}]}, n=value)

    assert (found(">", "0.1"), found("=", wide), found("=", "9.0")) == ([wide, 9, 10], [wide], [9])


@pytest.mark.parametrize(
    ("query", "clause"),
    [
        ("SELECT left(a, ${i}) AS b, count(*) FROM s GROUP BY left(a, ${i})", "GROUP BY"),
        ("SELECT DISTINCT a + ${i} AS b FROM s ORDER BY a + ${i}", "ORDER BY"),
        ("SELECT a + ${i} AS b FROM s ORDER BY a + ${i}", None),
        ("SELECT a, sum(c * ${i}) AS b FROM s GROUP BY a ORDER BY sum(c * ${i})", None),
    ],
)
def test_a_parameter_that_a_database_would_have_to_match_is_refused_with_advice(query, clause):
    faults = [fault.partition("so in ")[2] for fault in faults_of_expressions(api_of(query, "i"), POSTGRES)]

    assert faults == [f"{clause} write the column's name or number"] * bool(clause)
