"""What is said when something is unknown. The tables u and w have no schema."""

import pytest

from headwater.lineage.model import Issue, Status
from headwater.lineage.sql import Binder
from tests.lineage.notation import binder, found, script, stated, table_edges

COMPLETE, PARTIAL, UNAVAILABLE = Status
CASES = [
    ("SELECT v FROM u WHERE c", COMPLETE, ["v: u.v IDENTITY, u.c FILTER"]),
    ("SELECT x, v FROM a, u", COMPLETE, ["x: a.x IDENTITY", "v: u.v IDENTITY"]),
    ("WITH c AS (SELECT * FROM u) SELECT v FROM c", COMPLETE, ["v: u.v IDENTITY"]),
    ("SELECT v FROM u WHERE c IN (SELECT d FROM w WHERE e = u.f)", COMPLETE,
     ["v: u.v IDENTITY, u.c FILTER, w.d FILTER, w.e FILTER, u.f FILTER"]),
    ("SELECT v + 1 AS g FROM u GROUP BY g", COMPLETE, ["g: u.v TRANSFORMATION, u.v GROUP_BY"]),
    ("SELECT k FROM u JOIN w USING (k)", COMPLETE, ["k: u.k IDENTITY, w.k IDENTITY, u.k JOIN, w.k JOIN"]),
    ("SELECT to_json(r) AS j FROM u AS r", PARTIAL, ["j: u.* TRANSFORMATION"]),
    ("SELECT * FROM u, w", PARTIAL, ["*: u.* IDENTITY, w.* IDENTITY"]),
    ("SELECT u.v, c FROM u, w", PARTIAL, ["v: u.v IDENTITY"]),
    ("SELECT x, k FROM a, b", PARTIAL, ["x: a.x IDENTITY"]),
    ("SELECT x + missing AS v, missing + 1 AS w FROM a", PARTIAL, ["v: a.x TRANSFORMATION"]),
    ("SELECT v FROM (SELECT * FROM u UNION ALL SELECT * FROM w)", PARTIAL, ["v: u.v IDENTITY, w.* IDENTITY"]),
    ("SELECT u.v FROM u NATURAL JOIN w", PARTIAL, ["v: u.v IDENTITY"]),
    ("SELECT x, COLUMNS(c -> c > 'k') FROM a", PARTIAL, ["x: a.x IDENTITY"]),
    ("SELECT v FROM my_function('f')", UNAVAILABLE, []),
    ("PIVOT b ON k USING sum(z)", PARTIAL, ["*: b.z AGGREGATION, b.k CONDITIONAL"]),
    ("SELECT x FROM a UNION ALL SELECT k, z FROM b", PARTIAL, ["x: a.x IDENTITY, b.k IDENTITY"]),
]  # fmt: skip


@pytest.mark.parametrize(("query", "status", "edges"), CASES, ids=[case[0] for case in CASES])
def test_status_and_edges(query, status, edges):
    lineage = script(f"CREATE TABLE o AS {query}")

    assert found(lineage) == stated(*edges)
    assert (lineage.status, bool(lineage.issues)) == (status, status is not COMPLETE)


@pytest.mark.parametrize(
    "query", ["SELECT * REPLACE (1 AS v) FROM u", "SELECT * FROM u JOIN (SELECT 1 AS v) USING (v)"]
)
def test_a_column_somewhere_inside_a_star_is_given_no_position(query):
    lineage = script(f"INSERT INTO t {query}")

    assert lineage.status is PARTIAL
    assert {edge for edge in found(lineage) if "JOIN" not in edge} == {"*: u.* IDENTITY"}


def test_an_issue_has_its_place_in_the_script():
    bound = binder("mysql")
    bound.script("\n" * 9 + "REPLACE INTO t SELECT x,\n   a.missing FROM a")

    assert bound.issues == [Issue('no column "a.missing"', 11, 4)]


def test_one_bad_statement_keeps_its_table_edges_and_spoils_nothing(caplog):
    lineage = script(
        "INSERT INTO o WITH c AS (SELECT extract(year FROM x) FROM a) SELECT ) FROM c JOIN s.u",
        "CALL load('secret')",
        "DELETE FROM w WHERE j -> '0-secret' IS NULL AND )",
        "INSERT INTO t (p) SELECT z FROM b",
        dialect="postgres",
    )

    assert (lineage.status, len(lineage.issues), caplog.text) == (PARTIAL, 3, "")
    assert table_edges(lineage) == {"a -> o", "u -> o", "b -> t"}
    assert (found(lineage, "o"), found(lineage, "t")) == (set(), stated("p: b.z IDENTITY"))


def test_a_temporary_table_filled_by_a_bad_statement_is_not_called_constant():
    lineage = script(
        "CREATE TEMP TABLE s (v INT)", "INSERT INTO s SELECT ) FROM a", "INSERT INTO t (p) FROM s"
    )

    assert (lineage.status, table_edges(lineage)) == (UNAVAILABLE, {"a -> t"})


def test_a_query_with_no_columns_fills_no_variable():
    lineage = script(
        "DO $$ DECLARE v int; BEGIN SELECT INTO v FROM a; INSERT INTO t (p) VALUES (v); END $$",
        dialect="postgres",
    )

    assert (table_edges(lineage), found(lineage)) == ({"a -> t"}, stated("p: SYSTEM CONSTANT"))


def test_a_failing_catalog_does_not_raise():
    def catalog(name):
        raise ConnectionError("password")

    bound = Binder("postgres", catalog)
    bound.script("INSERT INTO t SELECT 1")
    lineage = bound.lineage()

    assert lineage.status is UNAVAILABLE
    assert lineage.issues == (Issue("the SQL could not be bound (ConnectionError)", 1, 1),)


@pytest.mark.parametrize(
    "sql", ["INSERT INTO t SELECT 'open", "INSERT INTO t SELECT " + "(" * 5000, "\1", "REPLACE"]
)
def test_broken_text_gives_an_issue_with_a_place(sql):
    (issue,) = script(sql, dialect="mysql").issues

    assert issue.line == 1
    assert issue.column
