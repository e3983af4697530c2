"""The two front ends of lineage, on the same Flink scripts: one reads the text, and one asks the planner."""

import json
import re

import pytest

from headwater.connectors.flink import digests
from headwater.control.lineage.planning import script_lineage
from headwater.lineage.sql import read_script
from tests.lineage import test_flink as shared
from tests.streams.planned import shop_jar, step_context  # noqa: F401

pytestmark = pytest.mark.servers

# What the scripts use and do not define, by a pattern of its use. Both front ends are given it.
SINK = "WITH ('connector' = 'blackhole')"
SOURCE = "WITH ('connector' = 'datagen')"
GIVEN = {
    r"FROM a\b": f"CREATE TABLE a (k INT, x INT, y INT) {SOURCE}; CREATE TABLE b (k INT, z INT) {SOURCE}",
    r"INTO u\b": f"CREATE TABLE u (x BIGINT) {SINK}; CREATE TABLE w (z BIGINT) {SINK}",
    r"INTO t\b": f"CREATE TABLE t (p BIGINT, q STRING) {SINK}",
    r"INTO o SELECT pt": f"CREATE TABLE o (pt TIMESTAMP_LTZ(3), who ROW<n STRING, h ROW<c STRING, z INT>>) {SINK}",
    r"FROM u\b": f"CREATE TABLE u (v INT, n INT, who ROW<age INT>) {SOURCE}",
    r"\(split\(": "CREATE TEMPORARY SYSTEM FUNCTION split AS 'shop.Shop$CountedSplit' USING JAR '{jar}'",
    r"lake\.db\.split": "CREATE DATABASE lake.db; CREATE FUNCTION lake.db.split AS 'shop.Shop$Split' USING JAR '{jar}'",
    r"my_total": "CREATE FUNCTION my_total AS 'shop.Shop$Total' USING JAR '{jar}'",
    r"MODEL m": "ADD JAR '{jar}'; CREATE MODEL m INPUT (text STRING) OUTPUT (score DOUBLE) WITH ('provider' = 'shop')",
}  # fmt: skip

# The scripts that Flink refuses, by a part of each, with what it says.
REFUSED = {
    # LAG takes no frame.
    "LAG(v) OVER w": "ROW/RANGE not allowed",
    "OPTIONS('a' = 'b') */ LEFT JOIN": "Unsupported options: a",
    # The elements are strings, which have no fields.
    "SELECT s.m FROM": "Column 'm' not found",
    # A pattern's conditions cannot read the field of a ROW.
    "C AS who.name": "Unknown field 'who'",
    "B AS who.age": "Unknown field 'who'",
    # Reserved words need backticks.
    "SELECT time,": 'Encountered "time ,"',
    # The table is left with no connector.
    "EXCLUDING ALL": "do not contain an option key 'connector'",
    # Only Flink's SQL gateway can keep one fresh, so the session stops it on the way to Flink.
    "MATERIALIZED": "cannot hold CREATE MATERIALIZED",
    "USE shop;": r"database with name \[shop\] does not exist",
    "ADD (n INT FIRST, WATERMARK": "Invalid column name 'ts'",
}  # fmt: skip

MORE = [
    "SELECT AVG(v) OVER w m, SUM(v) OVER w s, STDDEV_SAMP(v) OVER w sd, COUNT(*) OVER w n, COUNT(id) OVER w c FROM e WINDOW w AS (PARTITION BY id ORDER BY pt RANGE BETWEEN INTERVAL '1' HOUR PRECEDING AND CURRENT ROW)",
    "SELECT LAG(v) OVER (PARTITION BY id ORDER BY ts) l, RANK() OVER (ORDER BY v) r FROM e QUALIFY ROW_NUMBER() OVER (PARTITION BY who.name ORDER BY pt) = 1",
    "SELECT id, v FROM (SELECT *, ROW_NUMBER() OVER (PARTITION BY id ORDER BY pt) AS n FROM e) WHERE n = 1",
    "SELECT label FROM e LEFT JOIN d FOR SYSTEM_TIME AS OF e.pt AS x ON e.id = x.id AND label <> ''",
    "SELECT x.v FROM e JOIN e FOR SYSTEM_TIME AS OF e.ts AS x ON x.id = CAST(e.who.home.zip AS BIGINT) WHERE x.v > 0",
    "SELECT * FROM e MATCH_RECOGNIZE (PARTITION BY id ORDER BY ts MEASURES A.v AS low, LAST(B.v, 1) - A.v AS rise, FIRST(B.v) AS f, COUNT(*) AS n, MATCH_ROWTIME() AS at1 PATTERN (A B+ C) DEFINE B AS B.v > A.v, C AS CARDINALITY(tags) > 0)",
    "SELECT * FROM e MATCH_RECOGNIZE (PARTITION BY id ORDER BY ts MEASURES AVG(AB.v) AS m ALL ROWS PER MATCH PATTERN (A B) SUBSET AB = (A, B) DEFINE B AS v > PREV(v))",
    "SELECT id, (SELECT MAX(v) FROM e WHERE e.id = d.id) m FROM d WHERE id IN (SELECT k FROM a WHERE x = d.id) AND NOT EXISTS (SELECT 1 FROM b WHERE z = id) AND id > ALL (SELECT y FROM a)",
    "SELECT x FROM a JOIN b ON a.k + 1 = b.k AND EXISTS (SELECT 1 FROM d WHERE id = b.k AND EXISTS (SELECT 1 FROM e WHERE v = y AND e.id = d.id))",
    "SELECT y, (SELECT MAX(k) FROM b WHERE z = y) m FROM a GROUP BY y HAVING EXISTS (SELECT 1 FROM d WHERE id = y) AND SUM(x) > 0",
    "SELECT x, l.z FROM a JOIN LATERAL (SELECT * FROM b WHERE z > a.y) l ON l.k = a.k",
    "SELECT k, k + 1 AS n, z FROM a FULL JOIN b USING (k)",
    "SELECT COALESCE(a.k, b.k) k, IFNULL(x, 0) i, CASE y WHEN 1 THEN x ELSE z END c FROM a FULL JOIN b ON a.k = b.k",
    "SELECT x FROM a UNION SELECT z FROM b EXCEPT SELECT id FROM d UNION ALL (SELECT k FROM b INTERSECT SELECT y FROM a)",
    "SELECT DISTINCT x, y + 1 AS n FROM a ORDER BY n DESC LIMIT 2",
    "SELECT x, GROUPING(y) g, COUNT(*) n, COUNT(1) o, ARRAY_AGG(k ORDER BY y) l FROM a GROUP BY ROLLUP (x, y)",
    "SELECT COUNT(id) i, COUNT(*) n, COUNT(v) c, COUNT(id) + COUNT(*) m FROM e",
    "SELECT v FROM e GROUP BY v HAVING COUNT(id) > 1",
    "SELECT n, s, RAND(n) r, PI() p, UUID() u, CURRENT_DATE t, TRY_CAST(s AS INT) c FROM (VALUES (1, 'a'), (2, 'b')) AS v (n, s)",
    "CREATE TABLE r (`a, b` ROW<`x>` INT NOT NULL, y ROW<z INT> NOT NULL>, `$1` ARRAY<ROW<f INT, g INT>>, m MAP<INT, INT>) WITH ('connector' = 'datagen');"
    "SELECT `a, b`.`x>`, `a, b`.y.z, `$1`[1].f AS f, i.g, p.k, '$0, $1)' AS s FROM r, UNNEST(`$1`) AS i (h, g), UNNEST(m) AS p (k, v)",
    "CREATE TABLE o (c AS p + 1, p BIGINT, r INT, q STRING, dt STRING) PARTITIONED BY (dt); INSERT INTO o PARTITION (dt = 'a') (q, p) SELECT label, id FROM d",
    "CREATE TABLE o (extra INT, c AS id + 1) WITH ('connector' = 'datagen') AS SELECT id FROM d; SELECT * FROM o",
    "CREATE DATABASE lake.shop; USE lake.shop; CREATE TABLE d (n BIGINT); INSERT INTO d SELECT id FROM default_catalog.default_database.d",
    "SELECT * FROM d; ALTER TABLE d RENAME label TO title; INSERT INTO t SELECT * FROM d",
    "CREATE TABLE s WITH ('path' = '/s') LIKE e; INSERT INTO o SELECT pt, who FROM s",
    "CREATE VIEW v1 AS SELECT id, ts, pt, who FROM e; CREATE VIEW v2 AS SELECT who.name, pt FROM v1 WHERE id > 0",
]  # fmt: skip

SCRIPTS = [
    *(shared.ORDERS.replace(old, new) for old, new, _ in shared.VARIANTS),
    *(wrapping.format(shared.UNRELATED) for wrapping in shared.WRAPPINGS),
    *(shared.TABLES + sql for sql in (*shared.QUERIES, *(sql for sql, _ in shared.STATEMENTS), *MORE)),
    *(shared.CONNECTED.format(options) for options, _ in shared.CONNECTORS),
    shared.COMPUTED,
    shared.LIKE,
]


def name(script):
    return " ".join(script.removeprefix(shared.TABLES).split())[-70:]


@pytest.fixture
def both(planner, shop_jar):  # noqa: F811
    def read(script):
        head = shared.TABLES if script.startswith(shared.TABLES) else ""
        given = "".join(f"{sql};\n" for use, sql in GIVEN.items() if re.search(use, script))
        sql = head + given.replace("{jar}", str(shop_jar)) + script.removeprefix(head)
        sql = sql.replace("shop.AddFee", "shop.Shop$AddFee").replace("file:///udfs.jar", str(shop_jar))
        return read_script(sql, "flink").lineage(), script_lineage(planner, step_context(), sql, None)

    return read


def outline(lineage):
    """All but the texts of expressions, which each front end spells in its own way."""
    return {
        "issues": lineage.issues,
        "status": lineage.status,
        "targets": lineage.targets,
        "tables": lineage.tables,
        "columns": {edge[:6] for edge in lineage.columns},
        "computed": {edge[:6] for edge in lineage.computed},
        "datasets": set(lineage.datasets),
    }


@pytest.mark.parametrize("script", SCRIPTS, ids=name)
def test_the_text_and_the_planner_agree(both, script):
    written, planned = both(script)

    if said := next((said for part, said in REFUSED.items() if part in script), None):
        assert re.match(f"Flink's planner refuses this: .*{said}", planned.issues[0].message)
        assert (planned.status, planned.tables) == ("UNAVAILABLE", written.tables)
    else:
        assert outline(planned) == outline(written)
        assert planned.status == "COMPLETE"
        assert (
            not any(re.search(r"\$(f|cor)?\d|_UTF", edge.expression) for edge in planned.columns)
            or "`$1`" in script
        )
    assert "cret" not in json.dumps(planned.to_json())


@pytest.mark.parametrize(
    "script",
    [pytest.param(script, marks=() if "`$1`" in script else pytest.mark.long) for script in SCRIPTS],
    ids=name,
)
def test_reading_the_text_of_an_expression_gives_what_walking_it_does(both, monkeypatch, script):
    read = both(script)[1]
    monkeypatch.setattr(digests, "plain_at", lambda *_: None)

    assert both(script)[1] == read
