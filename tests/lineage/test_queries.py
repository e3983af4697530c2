"""Roles, construct by construct. The tables are a(k, x, y) and b(k, z)."""

import duckdb
import pytest

from headwater.lineage.model import Status
from tests.lineage.notation import SCHEMAS, binder, found, script, stated, table_edges

USING = "rows: a.k JOIN, b.k JOIN"
CASES = {
    "SELECT x AS v, (y), k::TEXT FROM a": ["v: a.x IDENTITY", "y: a.y IDENTITY", "k: a.k TRANSFORMATION"],
    "SELECT my_macro(x, 1) + y AS v FROM a": ["v: a.x TRANSFORMATION, a.y TRANSFORMATION"],
    "SELECT 1 AS c, now() AS n, 2 * 3, uuid() AS u FROM a": [
        "c: SYSTEM CONSTANT", "n: SYSTEM GENERATED", "_col2: SYSTEM CONSTANT", "u: SYSTEM GENERATED"],
    "SELECT count(*) AS n, sum(1) AS s, round(avg(x + 1)) AS v, product(y) AS p FROM a": [
        "n: SYSTEM AGGREGATION", "s: SYSTEM AGGREGATION", "v: a.x AGGREGATION", "p: a.y AGGREGATION"],
    "SELECT sum(x * r) AS v FROM (SELECT x, 0.5 AS r, y AS unused FROM a)": ["v: a.x AGGREGATION"],
    "SELECT CASE WHEN x > 0 THEN y END AS v, CASE k WHEN 1 THEN 'a' ELSE 'b' END AS w FROM a": [
        "v: a.x CONDITIONAL, a.y TRANSFORMATION", "w: a.k CONDITIONAL, SYSTEM CONSTANT"],
    "SELECT if(k, x, 0) AS v, coalesce(y, 0) AS w FROM a": [
        "v: a.k CONDITIONAL, a.x TRANSFORMATION", "w: a.y CONDITIONAL, a.y TRANSFORMATION"],
    "SELECT sum(x) FILTER (y > 0) AS v, sum(CASE WHEN k THEN 1 ELSE 0 END) AS w FROM a": [
        "v: a.x AGGREGATION, a.y CONDITIONAL", "w: a.k CONDITIONAL, SYSTEM AGGREGATION"],
    "SELECT string_agg(x, ',' ORDER BY y) AS v, percentile_cont(0.5) WITHIN GROUP (ORDER BY k) AS w FROM a": [
        "v: a.x AGGREGATION, a.y SORT", "w: a.k AGGREGATION"],
    "SELECT k, sum(x) AS s FROM a GROUP BY 1 HAVING max(y) > 0 ORDER BY s": [
        "k: a.k IDENTITY", "s: a.x AGGREGATION", "rows: a.k GROUP_BY, a.y FILTER, a.x SORT"],
    "SELECT sum(x) AS y FROM a GROUP BY ROLLUP (k) HAVING y > 0": [
        "y: a.x AGGREGATION, a.k GROUP_BY, a.x FILTER"],
    "SELECT k + 1 AS g, max(x) AS m FROM a GROUP BY ALL": [
        "g: a.k TRANSFORMATION", "m: a.x AGGREGATION", "rows: a.k GROUP_BY"],
    "SELECT DISTINCT x FROM a": ["x: a.x IDENTITY, a.x GROUP_BY"],
    "SELECT DISTINCT ON (k) x AS y FROM a ORDER BY y": ["y: a.x IDENTITY, a.k GROUP_BY, a.x SORT"],
    "SELECT x + 1 AS v, v * 2 AS w, k AS y, y AS u FROM a": [
        "v: a.x TRANSFORMATION", "w: a.x TRANSFORMATION", "y: a.k IDENTITY", "u: a.y IDENTITY"],
    "SELECT k, sum(x) OVER (w ORDER BY y) AS v FROM a WINDOW w AS (PARTITION BY k)": [
        "k: a.k IDENTITY", "v: a.x AGGREGATION, a.k WINDOW, a.y WINDOW"],
    "SELECT rank() OVER (ORDER BY y) AS r FROM a": ["r: SYSTEM GENERATED, a.y WINDOW"],
    "SELECT x FROM (SELECT x, row_number() OVER (PARTITION BY k ORDER BY y) AS r FROM a) WHERE r = 1": [
        "x: a.x IDENTITY, a.k FILTER, a.y FILTER"],
    "SELECT x FROM a QUALIFY row_number() OVER (ORDER BY y) = 1": ["x: a.x IDENTITY, a.y FILTER"],
    "SELECT k, a.k AS l, z FROM a FULL JOIN b USING (k)": [
        "k: a.k IDENTITY, b.k IDENTITY", "l: a.k IDENTITY", "z: b.z IDENTITY", USING],
    "SELECT z FROM a NATURAL JOIN b": ["z: b.z IDENTITY", USING],
    "SELECT k FROM a ANTI JOIN b USING (k)": ["k: a.k IDENTITY", USING],
    "SELECT j.z FROM (a ASOF JOIN b ON x >= z) AS j": ["z: b.z IDENTITY, a.x JOIN, b.z JOIN"],
    "SELECT x, (SELECT max(z) FROM b WHERE b.k = a.k) AS m FROM a": [
        "x: a.x IDENTITY", "m: b.z AGGREGATION, a.k FILTER, b.k FILTER"],
    "SELECT x FROM a WHERE y IN (SELECT k FROM b)": ["x: a.x IDENTITY, a.y FILTER, b.k FILTER"],
    "SELECT x FROM a WHERE NOT EXISTS (SELECT * FROM b WHERE z = y)": [
        "x: a.x IDENTITY, a.y FILTER, b.z FILTER"],
    "SELECT v FROM a, LATERAL (SELECT z + x AS v FROM b) AS l": ["v: a.x TRANSFORMATION, b.z TRANSFORMATION"],
    "SELECT x FROM a UNION ALL SELECT z FROM b UNION ALL SELECT 1": [
        "x: a.x IDENTITY, b.z IDENTITY, SYSTEM CONSTANT"],
    "SELECT x FROM a UNION SELECT z FROM b": ["x: a.x IDENTITY, b.z IDENTITY, a.x GROUP_BY, b.z GROUP_BY"],
    "SELECT x FROM a EXCEPT SELECT z FROM b": ["x: a.x IDENTITY, a.x FILTER, b.z FILTER"],
    "SELECT y FROM a UNION ALL SELECT x FROM a INTERSECT SELECT z FROM b": [
        "y: a.y IDENTITY, a.x IDENTITY, b.z IDENTITY, a.x FILTER, b.z FILTER"],
    "SELECT x, k FROM a UNION ALL BY NAME SELECT k FROM b ORDER BY x": [
        "x: a.x IDENTITY", "k: a.k IDENTITY, b.k IDENTITY", "rows: a.x SORT"],
    "WITH a(v) AS (SELECT z FROM b) SELECT v FROM a": ["v: b.z IDENTITY"],
    "WITH RECURSIVE r(p, q, s) AS (SELECT k, x, y FROM a UNION ALL SELECT q, s, s + 1"
    " FROM r) SELECT p FROM r": [
        "p: a.k IDENTITY, a.x IDENTITY, a.y IDENTITY, a.y TRANSFORMATION"],
    "SELECT * EXCLUDE (k) REPLACE (x + k AS x) RENAME (y AS w) FROM a": [
        "x: a.x TRANSFORMATION, a.k TRANSFORMATION", "w: a.y IDENTITY"],
    "SELECT * EXCLUDE (b.k, x, y, z) FROM a, b": ["k: a.k IDENTITY"],
    "SELECT k_1 FROM (SELECT * FROM a, b)": ["k_1: b.k IDENTITY"],
    "SELECT list_transform(x, k -> k + y) AS v, [k * 2 FOR k IN x]"
    " AS w, list_filter(x, lambda k: k) AS u FROM a": [
        "v: a.x TRANSFORMATION, a.y TRANSFORMATION", "w: a.x TRANSFORMATION", "u: a.x TRANSFORMATION"],
    "SELECT f(x -> 'key') AS v, y.lower() AS w FROM a": ["v: a.x TRANSFORMATION", "w: a.y TRANSFORMATION"],
    "SELECT s.f.g, (s).h, {'k': y} AS r FROM (SELECT x AS s, y FROM a)": [
        "g: a.x.f.g IDENTITY", "h: a.x.h IDENTITY", "r: a.y TRANSFORMATION"],
    "SELECT to_json(b) AS j FROM b": ["j: b.k TRANSFORMATION, b.z TRANSFORMATION"],
    "SELECT e, j.value FROM a, unnest(x) AS u(e), json_each(y) AS j": [
        "e: a.x TRANSFORMATION", "value: a.y TRANSFORMATION"],
    "SELECT * FROM (VALUES (1)) AS v(c), range(3)": ["c: SYSTEM CONSTANT", "range: SYSTEM GENERATED"],
    "SELECT X FROM a AS Q WHERE q.Y": ["x: a.x IDENTITY, a.y FILTER"],
}  # fmt: skip


@pytest.mark.parametrize("query", CASES)
def test_edges(query):
    lineage = script(f"CREATE TABLE o AS {query}")

    assert (lineage.status, lineage.issues) == (Status.COMPLETE, ())
    assert found(lineage) == stated(*CASES[query])


@pytest.mark.parametrize(
    "query",
    [
        "SELECT * FROM (SELECT x, k FROM a) JOIN b USING (k)",
        "SELECT * FROM b RIGHT JOIN (SELECT y, k, x FROM a) USING (k)",
        "SELECT * FROM (SELECT * FROM a JOIN b ON x = z)",
        "SELECT b.*, a.* EXCLUDE (k) FROM a JOIN b USING (k)",
        "SELECT * REPLACE (1 AS x) RENAME (k AS id) FROM a SEMI JOIN b USING (k)",
        "SELECT * FROM a UNION BY NAME SELECT * FROM b",
        "SELECT * FROM (VALUES (1, 2)), range(1), unnest([1])",
    ],
)
def test_a_star_gives_the_columns_that_duckdb_gives(query):
    with duckdb.connect() as database:
        for table, columns in SCHEMAS.items():
            database.execute(f"CREATE TABLE {table} ({', '.join(f'{name} INT' for name in columns)})")
        assert list(binder().query(query).columns) == database.sql(query).columns


@pytest.mark.parametrize(
    ("dialect", "join", "columns"),
    [
        ("postgres", "RIGHT", "kxz"),
        ("mysql", "LEFT", "kxz"),
        ("mysql", "RIGHT", "kzx"),
        ("sqlite", "LEFT", "xkz"),
    ],
)
def test_each_dialect_places_a_using_column_its_own_way(dialect, join, columns):
    relation = binder(dialect).query(f"SELECT * FROM (SELECT x, k FROM a) AS s {join} JOIN b USING (k)")

    assert relation.columns == tuple(columns)


def test_postgres_folds_names_unless_they_are_quoted():
    lineage = script('CREATE TABLE O AS SELECT V, "V" FROM S', dialect="postgres", schemas={"s": ("V", "v")})

    assert found(lineage, "o") == stated("v: s.v IDENTITY", "V: s.V IDENTITY")


def test_a_table_read_only_for_its_rows_is_a_source():
    lineage = script("CREATE TABLE o AS SELECT count(*) AS n FROM a WHERE EXISTS (SELECT 1 FROM b)")

    assert table_edges(lineage) == {"a -> o", "b -> o"}
