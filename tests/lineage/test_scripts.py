"""Scripts as people write them, under the default dialect. The tables are a(k, x, y), b(k, z) and t(p, q)."""

import pytest

from tests.lineage.notation import assert_exactly, found, read, stated, table_edges

COPY = "INSERT INTO t SELECT * FROM b"
COPY_OF_B = "p: b.k IDENTITY; q: b.z IDENTITY"


@pytest.mark.parametrize(
    "sql",
    [
        f"\ufeff{COPY}",
        f"-- it's a note; really\r\n{COPY};\r\n\x1a",
        f"-- old line ends\r{COPY}",
        f"/* a path like in/* is no comment */ {COPY} /* nor /* is */ this */",
        f"# MySQL's\n{COPY} # and here;",
        f"// Snowflake's\n{COPY}",
        f"SET hive.exec.dynamic.partition.mode=nonstrict;\nset mapred.job.name=a-b c;\nADD JAR /tmp/a.jar;\n{COPY};",
        f"SET 'table.local-time-zone' = 'UTC';RESET;;{COPY};;",
        f"SET NAMES utf8mb4\nUSE shop\n{COPY}",
        f"CREATE TABLE o (v INT)\n{COPY}",
        f"{COPY}\nGO\n",
        f"SET ANSI_NULLS ON\ngo\n{COPY}\nGO 2 -- twice\n",
        f"DELIMITER //\n{COPY}//\nDELIMITER ;\n",
        f"\\set ON_ERROR_STOP on\n\\echo it's time\n{COPY};",
        f"WHENEVER SQLERROR EXIT\nSPOOL it's.log\n@other.sql\n{COPY}\n/\nEXIT\n",
        f"%flink.ssql\n{COPY}",
        f"BEGIN; LOCK TABLES t WRITE; {COPY}; ANALYZE t; GRANT SELECT ON t TO me; COMMIT;",
        f"(({COPY}))",
        "insert\u00a0into\u3000T select B.K, z from B".replace("T", "t").replace("from B", "from b"),
        "INSERT INTO t (SELECT * FROM b)",
        "WITH c AS (SELECT * FROM b) INSERT INTO t (P, Q) ((SELECT * FROM c))",
        "INSERT INTO t WITH c AS (SELECT * FROM b) SELECT * FROM c",
        "INSERT INTO t (WITH c AS (SELECT * FROM b) SELECT * FROM c)",
        "INSERT INTO t SELECT /*+ MAPJOIN(b) */ b.* FROM b AS other",
        f"EXPLAIN INSERT INTO u SELECT x FROM a; {COPY}",
    ],
)
def test_what_surrounds_a_statement_changes_nothing(sql):
    assert_exactly(read(sql), COPY_OF_B)


@pytest.mark.parametrize(
    ("sql", "edges"),
    [
        ("INSERT INTO ${db}.Sales_${hivevar:day} SELECT v, ${n} AS n, '${s}' AS s FROM ${db}.u WHERE d > ${start} LIMIT ${top}",
         {"${db}.Sales_${hivevar:day}": "v: ${db}.u.v IDENTITY; n: SYSTEM CONSTANT; s: SYSTEM CONSTANT; rows: ${db}.u.d FILTER"}),
        ("SELECT v FROM {{ ref('u') }} WHERE d IN (#{ids}) AND e = $[yyyyMMdd-1] AND f = :f AND g = ?",
         "v: {{ ref('u') }}.v IDENTITY, {{ ref('u') }}.d FILTER, {{ ref('u') }}.e FILTER, {{ ref('u') }}.f FILTER, {{ ref('u') }}.g FILTER"),
        ("SELECT c + INTERVAL ${n} DAY AS v, amount_${currency} FROM u", "v: u.c TRANSFORMATION; amount_${currency}: u.amount_${currency} IDENTITY"),
        ("SELECT v FROM u WHERE c = 'it\\'s; fine' AND d = 'a'", "v: u.v IDENTITY, u.c FILTER, u.d FILTER"),
        ("SELECT v FROM u WHERE c LIKE 'a' ESCAPE '\\' AND d = 'C:\\'; SELECT 'b' AS n", "v: u.v IDENTITY, u.c FILTER, u.d FILTER; n: SYSTEM CONSTANT"),
        ('SELECT "v", "Two Words" FROM u WHERE c = "paid" AND d IN ("a", "b")', "v: u.v IDENTITY; Two Words: u.Two Words IDENTITY; rows: u.c FILTER, u.d FILTER"),
        ('SELECT "x", "text" AS n FROM a', "x: a.x IDENTITY; n: SYSTEM CONSTANT"),
        ('SELECT v FROM "u" WHERE c = "d"', "v: u.v IDENTITY, u.c FILTER, u.d FILTER"),
        ("SELECT 金额 AS `合 计` FROM 订单 WHERE 状态 = '已付；'", "合 计: 订单.金额 IDENTITY, 订单.状态 FILTER"),
        ("SELECT convert(varchar(8), c) AS v, convert(d, char) AS n FROM u", "v: u.c TRANSFORMATION; n: u.d TRANSFORMATION"),
        ("SELECT c\n/\nd AS v, e,\ngo\nFROM u", "v: u.c TRANSFORMATION, u.d TRANSFORMATION; e: u.e IDENTITY; go: u.go IDENTITY"),
        ("SELECT date, year, user, time, level, comment, offset FROM u", "; ".join(f"{c}: u.{c} IDENTITY" for c in ("date", "year", "user", "time", "level", "comment", "offset"))),
        ("INSERT INTO Out SELECT Amount FROM Orders WHERE AMOUNT > 0; INSERT INTO OUT SELECT AMOUNT + 1 AS amount FROM ORDERS",
         {"Out": "Amount: Orders.Amount IDENTITY FILTER TRANSFORMATION"}),
        ("INSERT INTO t SELECT * FROM b\nINSERT INTO u SELECT x FROM a", {"t": COPY_OF_B, "u": "x: a.x IDENTITY"}),
    ],
)  # fmt: skip
def test_edges(sql, edges):
    assert_exactly(read(sql), edges)


@pytest.mark.parametrize(
    ("sql", "edges"),
    [
        ("SELECT x FROM a", {"<query>": "x: a.x IDENTITY"}),
        ("CREATE VIEW v AS SELECT x FROM a; CREATE TEMPORARY VIEW w AS SELECT x + 1 AS n FROM v", {"v": "x: a.x IDENTITY", "w": "n: a.x TRANSFORMATION"}),
        ("CREATE VIEW v AS SELECT x FROM a; SELECT * FROM v", {"v": "x: a.x IDENTITY", "<query>": "x: a.x IDENTITY"}),
        ("CREATE VIEW v AS SELECT x, y FROM a; INSERT INTO u SELECT x FROM v", {"u": "x: a.x IDENTITY"}),
        ("CREATE TABLE s AS SELECT x FROM a; INSERT INTO u SELECT * FROM s", {"s": "x: a.x IDENTITY", "u": "x: s.x IDENTITY"}),
        ("CREATE TEMP TABLE s AS SELECT x FROM a; INSERT INTO u SELECT * FROM s", {"u": "x: a.x IDENTITY"}),
        ("CREATE TEMP TABLE s AS SELECT x FROM a", {"s": "x: a.x IDENTITY"}),
        ("CREATE GLOBAL TEMPORARY TABLE s (v INT); INSERT INTO u SELECT * FROM s", {"u": "v: s.v IDENTITY"}),
        ("CREATE TABLE o (v INT); DROP TABLE IF EXISTS b; -- nothing moves", {}),
        ("CREATE VIEW v AS SELECT x FROM a; INSERT INTO u (n) VALUES (3)", {"v": "x: a.x IDENTITY", "u": "n: SYSTEM CONSTANT"}),
        ("CREATE TEMP TABLE s (v INT); CREATE TEMP VIEW w AS SELECT v FROM s; INSERT INTO s SELECT x FROM a; INSERT INTO u SELECT v FROM w", {"u": "v: a.x IDENTITY"}),
        ("CREATE VIEW v AS SELECT x FROM a; CREATE VIEW m AS SELECT x FROM v; CREATE VIEW n AS SELECT x FROM m; INSERT INTO u SELECT x FROM n;"
         "CREATE OR REPLACE VIEW v AS SELECT z AS x FROM b; INSERT INTO w SELECT x FROM n", {"u": "x: a.x IDENTITY", "w": "x: b.z IDENTITY"}),
        ("DELETE FROM u WHERE d = '1'; INSERT INTO u SELECT x FROM a", {"u": "x: a.x IDENTITY, u.d FILTER"}),
        ("USE one; CREATE TABLE s (v INT); USE two; CREATE TABLE s (n INT); INSERT INTO s SELECT * FROM one.s", {"two.s": "n: one.s.v IDENTITY"}),
        ("CREATE TABLE s (v INT); INSERT INTO s SELECT n FROM raw.s", {"s": "v: raw.s.n IDENTITY"}),
    ],
)  # fmt: skip
def test_targets(sql, edges):
    assert_exactly(read(sql), edges)


@pytest.mark.parametrize(
    ("sql", "edges"),
    [
        ("SELECT v, w.n FROM u JOIN w ON u.k = w.k WHERE u.v > 0", "v: u.v IDENTITY; n: w.n IDENTITY; rows: u.k JOIN, w.k JOIN, u.v FILTER"),
        ("INSERT INTO u (v) VALUES (1); SELECT v FROM u, w", "v: u.v IDENTITY"),
        ("WITH c AS (SELECT * FROM u WHERE v > 0) SELECT v FROM c, w", "v: u.v IDENTITY FILTER"),
        ("SELECT c, v, g FROM u, UNNEST(d) AS v, generate_series(1, e) g", "c: u.c IDENTITY; v: u.d TRANSFORMATION; g: u.e TRANSFORMATION"),
        ("SELECT to_json(r) AS j, upper(v) AS n FROM (SELECT c FROM u) r, w AS v", "j: u.c TRANSFORMATION; n: w.v TRANSFORMATION"),
        ("SELECT x FROM a WHERE EXISTS (SELECT 1 FROM u WHERE c = y)", "x: a.x IDENTITY, u.c FILTER, a.y FILTER"),
        ("SELECT d FROM w WHERE EXISTS (SELECT 1 FROM u WHERE c = d)", "d: w.d IDENTITY FILTER, u.c FILTER"),
        ("SELECT x FROM a WHERE EXISTS (SELECT 1 FROM u WHERE c = d)", "x: a.x IDENTITY, u.c FILTER, u.d FILTER"),
        ("SELECT c AS n, n AS m FROM u", "n: u.c IDENTITY; m: u.n IDENTITY"),
        ("SELECT x AS n, n AS m, k AS y, y AS v FROM a", "n: a.x IDENTITY; m: a.x IDENTITY; y: a.k IDENTITY; v: a.y IDENTITY"),
        ("SELECT sum(c * d) AS c FROM u GROUP BY c HAVING max(c) > 0", "c: u.c AGGREGATION GROUP_BY FILTER, u.d AGGREGATION"),
    ],
)  # fmt: skip
def test_a_column_goes_to_the_only_table_that_can_have_it(sql, edges):
    lineage = read(sql)

    assert (lineage.issues, found(lineage, "<query>")) == ((), stated(edges))


@pytest.mark.parametrize(
    ("broken", "issue"),
    [
        ("INSERT INTO u SELECT x,, FROM a WHERE )", ('cannot parse the SQL near ")"', 1, 39)),
        ("INSERT INTO u SELECT x FROM a WHERE y = 'open", ("this quote is not closed", 1, 41)),
        ("INSERT INTO u SELECT `x FROM a", None),
        ("INSERT INTO u SELECT x，y FROM a", ("， is not SQL: type it in ASCII, or quote the name that holds it", 1, 23)),
        ("INSERT INTO u SELECT x FROM a WHERE y = 1 'secret'", ("cannot parse the SQL near a string", 1, 43)),
        ("INSERT INTO u SELECT x FROM a WHERE", ("cannot parse the SQL: it ends too soon", 1, 31)),
    ],
)  # fmt: skip
def test_a_broken_statement_spoils_no_other(broken, issue):
    lineage = read(f"{broken};\nINSERT INTO t SELECT k, z FROM b WHERE 'a' = 'a';\nSELECT 'b' AS n")

    assert (lineage.status, len(lineage.issues)) == ("PARTIAL", 1)
    assert (found(lineage, "t"), found(lineage, "<query>")) == (
        stated(COPY_OF_B),
        stated("n: SYSTEM CONSTANT"),
    )
    if issue:
        assert (lineage.issues[0], table_edges(lineage)) == (issue, {"a -> u", "b -> t"})


@pytest.mark.parametrize("clause", ["WHERE y > 0 ${more}", "${more} WHERE y > 0"])
def test_a_placeholder_for_a_whole_clause_is_said_to_be_unknown(clause):
    lineage = read(f"SELECT x FROM a {clause}")

    assert_exactly(lineage, "x: a.x IDENTITY, a.y FILTER", ["what ${more} adds here is unknown"])


def test_a_view_that_cannot_be_read_makes_its_readers_partial():
    lineage = read("CREATE VIEW v AS SELECT ) FROM a, b; INSERT INTO t SELECT v.x, 1 FROM v")

    assert (lineage.status, table_edges(lineage), found(lineage)) == (
        "PARTIAL",
        {"a -> t", "b -> t"},
        {"q: SYSTEM CONSTANT"},
    )


def test_an_edge_shows_its_own_expression_as_it_was_written():
    lineage = read("""
        SELECT Sum( x  -- the amount
          * ${rate} ) AS v
        FROM a JOIN b ON a.k = b.k AND y <> 'two  spaces' WHERE (z > 0 OR z IS NULL) GROUP BY y""")

    assert {(e.source_column, e.subtype, e.expression) for e in lineage.columns} == {
        ("x", "AGGREGATION", "Sum( x * ${rate} )"),
        ("k", "JOIN", "a.k = b.k"),
        ("y", "JOIN", "y <> 'two  spaces'"),
        ("z", "FILTER", "z > 0 OR z IS NULL"),
        ("y", "GROUP_BY", "y"),
    }


def test_a_side_of_a_correlation_is_not_guessed():
    lineage = read("SELECT v FROM w WHERE EXISTS (SELECT 1 FROM u WHERE c = d)")

    assert_exactly(
        lineage, "v: w.v IDENTITY", ['cannot tell whether "c" or "d" is from outside this subquery']
    )


def test_a_key_is_not_shown_in_an_expression():
    (edge,) = read("SELECT upper(pgp_sym_decrypt(x, 'it''s secret')) FROM a").columns

    assert edge.expression == "upper(pgp_sym_decrypt(x, '***'))"


def test_a_file_is_a_source_whose_columns_are_unknown():
    lineage = read(
        "LOAD DATA INPATH 's3://key:secret@bucket/in?token=secret' OVERWRITE INTO TABLE t PARTITION (p = 1)"
    )

    assert_exactly(
        lineage,
        "*: s3://bucket/in.* IDENTITY",
        ["the columns of s3://bucket/in are unknown, so * stands for them"],
    )
