"""Statements of SQL steps. The tables are a(k, x, y), b(k, z) and t(p, q)."""

import pytest

from headwater.lineage.model import Status
from tests.lineage.notation import binder, found, script, stated, table_edges

COPY_OF_B = ["p: b.k IDENTITY", "q: b.z IDENTITY"]
CASES = [
    ("postgres", "INSERT INTO t SELECT * FROM b", COPY_OF_B),
    ("postgres", "WITH c AS (SELECT x FROM a) INSERT INTO t (Q) (SELECT x FROM c)", ["q: a.x IDENTITY"]),
    ("postgres", "INSERT INTO t VALUES (DEFAULT, now())", ["p: SYSTEM CONSTANT", "q: SYSTEM GENERATED"]),
    ("postgres", "INSERT INTO t DEFAULT VALUES", ["p: SYSTEM CONSTANT", "q: SYSTEM CONSTANT"]),
    ("duckdb", "INSERT INTO t BY NAME SELECT x AS Q FROM a", ["q: a.x IDENTITY"]),
    ("duckdb", "INSERT INTO unknown SELECT x, x FROM a", ["x: a.x IDENTITY", "x_1: a.x IDENTITY"]),
    ("mysql", "/* why */ REPLACE INTO t SELECT * FROM b", COPY_OF_B),
    ("sqlite", "INSERT OR REPLACE INTO t SELECT * FROM b", COPY_OF_B),
    ("postgres", "INSERT INTO t SELECT *"
     " FROM b ON CONFLICT (p) DO UPDATE SET q = t.q + excluded.q WHERE t.q > 0",
     ["p: b.k IDENTITY", "q: b.z IDENTITY, b.z TRANSFORMATION, t.q TRANSFORMATION",
      "rows: t.p JOIN, b.k JOIN, t.q FILTER"]),
    ("mysql", "INSERT INTO t SELECT k, x FROM a ON DUPLICATE KEY UPDATE q = q + VALUES(q) + a.y",
     ["p: a.k IDENTITY", "q: a.x IDENTITY, a.x TRANSFORMATION, a.y TRANSFORMATION, t.q TRANSFORMATION"]),
    ("mysql", "INSERT INTO t VALUES (1, 2) AS new ON DUPLICATE KEY UPDATE q = new.q",
     ["p: SYSTEM CONSTANT", "q: SYSTEM CONSTANT"]),
    ("postgres", "CREATE TABLE o (v) AS SELECT * FROM b", ["v: b.k IDENTITY", "z: b.z IDENTITY"]),
    ("mysql", "CREATE TABLE o (v INT, z INT) SELECT z FROM b", ["v: SYSTEM CONSTANT", "z: b.z IDENTITY"]),
    ("postgres", "CREATE MATERIALIZED VIEW o AS SELECT z FROM b WITH DATA", ["z: b.z IDENTITY"]),
    ("postgres", "INSERT INTO t OVERRIDING SYSTEM VALUE TABLE b", COPY_OF_B),
    ("postgres", "CREATE TEMP TABLE s ON COMMIT DROP AS TABLE b; INSERT INTO t TABLE s", COPY_OF_B),
    ("postgres", "UPDATE t SET p.field = q", ["p: t.q IDENTITY"]),
    ("postgres", "INSERT INTO t (p) SELECT mode() WITHIN GROUP (ORDER BY z) FROM b", ["p: b.z AGGREGATION"]),
    ("postgres", "MERGE INTO t USING b ON true WHEN NOT MATCHED THEN INSERT DEFAULT VALUES",
     ["p: SYSTEM CONSTANT", "q: SYSTEM CONSTANT"]),
    ("sqlite", "INSERT INTO t SELECT datetime('now'), max(k, 1.5) FROM b",
     ["p: SYSTEM GENERATED", "q: b.k TRANSFORMATION"]),
    ("duckdb", "INSERT INTO t SELECT x.sum(), list_apply(max(y), k -> 1) FROM a",
     ["p: a.x AGGREGATION", "q: a.y AGGREGATION"]),
    ("postgres", "SELECT z INTO o FROM b", ["z: b.z IDENTITY"]),
    ("postgres", "UPDATE t SET q = z FROM b WHERE p = k", ["q: b.z IDENTITY, t.p FILTER, b.k FILTER"]),
    ("postgres", "UPDATE t AS u SET (p, q) = (SELECT x, y FROM a WHERE k = u.p)",
     ["p: a.x IDENTITY", "q: a.y IDENTITY", "rows: a.k FILTER, t.p FILTER"]),
    ("mysql", "UPDATE b JOIN t AS u ON u.p = b.k SET u.q = z, p = 0",
     ["p: SYSTEM CONSTANT", "q: b.z IDENTITY", "rows: t.p JOIN, b.k JOIN"]),
    ("postgres", "DELETE FROM t USING b WHERE p = z",
     ["p: t.p IDENTITY", "q: t.q IDENTITY", "rows: t.p FILTER, b.z FILTER"]),
    ("mysql", "DELETE u FROM b JOIN t AS u ON p = z",
     ["p: t.p IDENTITY", "q: t.q IDENTITY", "rows: t.p JOIN, b.z JOIN"]),
    ("mysql", "DELETE FROM t USING t JOIN b ON p = z",
     ["p: t.p IDENTITY", "q: t.q IDENTITY", "rows: t.p JOIN, b.z JOIN"]),
    ("postgres", "MERGE INTO b USING a ON a.k = b.k WHEN MATCHED AND y > 0 THEN UPDATE SET z = z + x"
     " WHEN NOT MATCHED THEN INSERT VALUES (k, x)",
     ["k: a.k IDENTITY", "z: a.x IDENTITY, a.x TRANSFORMATION, b.z TRANSFORMATION",
      "rows: a.k JOIN, b.k JOIN, a.y FILTER"]),
    ("duckdb", "MERGE INTO t USING b ON p = k WHEN MATCHED THEN UPDATE WHEN NOT MATCHED THEN INSERT",
     [*COPY_OF_B, "rows: t.p JOIN, b.k JOIN"]),
    ("duckdb", "MERGE INTO b USING a USING (k) WHEN MATCHED THEN DELETE",
     ["k: b.k IDENTITY", "z: b.z IDENTITY", "rows: a.k JOIN, b.k JOIN"]),
    ("postgres", "ALTER TABLE b RENAME TO o", ["k: b.k IDENTITY", "z: b.z IDENTITY"]),
    ("mysql", "RENAME TABLE `db`.b TO o", ["k: b.k IDENTITY", "z: b.z IDENTITY"]),
    ("postgres", "ALTER TABLE t ALTER COLUMN p TYPE INT USING q::INT", ["p: t.q TRANSFORMATION"]),
]  # fmt: skip


@pytest.mark.parametrize(("dialect", "statement", "edges"), CASES, ids=[case[1] for case in CASES])
def test_edges(dialect, statement, edges):
    lineage = script(statement, dialect=dialect)

    assert (lineage.status, lineage.issues) == (Status.COMPLETE, ())
    assert found(lineage) == stated(*edges)


@pytest.mark.parametrize(
    "statement",
    [
        "",
        "-- nothing",
        "SELECT nonsense FROM a",
        "BEGIN",
        "SAVEPOINT s",
        "VACUUM ANALYZE a",
        "SET search_path = s",
        "CREATE UNIQUE INDEX i ON a (k)",
        "CREATE TABLE o (v INT)",
        "CREATE TABLE o AS SELECT * FROM a WITH NO DATA",
        "CREATE TABLE IF NOT EXISTS t AS SELECT * FROM a",
        "CREATE TEMP VIEW v AS SELECT * FROM a",
        "ALTER TABLE a ADD PRIMARY KEY (k)",
        "ALTER TABLE a OWNER TO someone",
        "DROP TABLE IF EXISTS a, b",
    ],
)
def test_a_statement_that_moves_no_data_gives_nothing(statement):
    bound = binder("postgres")

    bound.script(statement)

    assert (bound.writes(), bound.issues) == ([], [])


@pytest.mark.parametrize(
    "statement", ["TRUNCATE t", "DELETE FROM t", "UPDATE t SET p = 1", "INSERT INTO t VALUES (1, 2)"]
)
def test_a_target_with_no_source_is_still_a_target(statement):
    lineage = script(statement, dialect="postgres")

    assert (lineage.status, lineage.targets, lineage.tables) == (Status.COMPLETE, ("t",), ())


def test_edges_run_through_views_and_temporary_tables():
    lineage = script(
        "CREATE VIEW v AS SELECT k, x, y AS unused FROM a WHERE k > 0",
        "CREATE TEMP TABLE s (id INT, amount INT)",
        "INSERT INTO s SELECT k, x FROM v",
        "INSERT INTO s (id) SELECT k FROM b",
        "UPDATE s SET amount = z FROM b WHERE z > 9",
        "INSERT INTO t SELECT * FROM pg_temp.s",
        dialect="postgres",
    )

    assert table_edges(lineage) == {"a -> t", "b -> t"}
    assert found(lineage) == stated(
        "p: a.k IDENTITY, b.k IDENTITY", "q: a.x IDENTITY, b.z IDENTITY, b.z FILTER", "rows: a.k FILTER"
    )


@pytest.mark.parametrize(
    ("change", "edges"),
    [
        ("DELETE FROM s WHERE y", "x: a.x IDENTITY, a.y FILTER"),
        ("UPDATE s SET x = y", "x: a.y IDENTITY"),
        ("TRUNCATE s; INSERT INTO s (x) SELECT z FROM b", "x: b.z IDENTITY"),
        ("ALTER TABLE s DROP COLUMN x; ALTER TABLE s RENAME COLUMN k TO x", "x: a.k IDENTITY"),
        ("DROP TABLE s", "x: s.x IDENTITY"),
    ],
)
def test_a_temporary_table_follows_its_changes(change, edges):
    lineage = script("CREATE TEMP TABLE s AS FROM a", change, "CREATE TABLE o AS SELECT x FROM s")

    assert found(lineage) == stated(edges)


def test_later_statements_see_the_schemas_that_earlier_ones_made():
    lineage = script(
        "CREATE TABLE o LIKE t",
        "ALTER TABLE o ADD COLUMN n INT FIRST, CHANGE q r INT",
        "INSERT INTO o SELECT * FROM a",
        dialect="mysql",
    )

    assert found(lineage) == stated("n: a.k IDENTITY", "p: a.x IDENTITY", "r: a.y IDENTITY")


def test_rows_moved_by_a_cte_are_followed():
    lineage = script(
        "WITH gone AS (DELETE FROM b WHERE z < 0 RETURNING *) INSERT INTO t SELECT * FROM gone",
        dialect="postgres",
    )

    assert lineage.targets == ("b", "t")
    assert found(lineage, "t") == stated(*COPY_OF_B, "rows: b.z FILTER")


def test_a_run_that_writes_no_table_has_its_lasting_views_as_targets():
    lineage = script(
        "CREATE VIEW v (w) AS SELECT x FROM a", "CREATE TEMPORARY VIEW hidden AS SELECT x FROM a"
    )

    assert found(lineage) == stated("w: a.x IDENTITY")
