"""Flink SQL, with no JVM. `tests/streams/test_lineage_agrees.py` gives the same scripts to Flink's planner."""

import json

import pytest

from tests.lineage.notation import assert_exactly, found, read, stated, table_edges

ORDERS = """
CREATE TABLE RawOrders (order_id BIGINT, customer_id BIGINT, fee BIGINT, payload STRING) WITH ('connector' = 'datagen');
CREATE TABLE Customers (customer_id BIGINT, name STRING, tier STRING) WITH ('connector' = 'datagen');
CREATE TABLE TierSummary (tier STRING, total_amount BIGINT, order_count BIGINT) WITH ('connector' = 'print');
CREATE TEMPORARY SYSTEM FUNCTION add_fee AS 'shop.AddFee' LANGUAGE JAVA USING JAR 'file:///udfs.jar';
CREATE VIEW Unpacked AS
  SELECT *, CAST(JSON_VALUE(payload, '$.amount') AS BIGINT) amount, JSON_VALUE(payload, '$.status') state FROM RawOrders;
CREATE VIEW Paid AS
  SELECT order_id, customer_id, add_fee(amount, fee) net FROM Unpacked WHERE state = 'paid' AND amount IS NOT NULL;
CREATE VIEW Tiered AS
  SELECT p.order_id, c.tier, p.net, c.name FROM Paid p JOIN Customers c ON p.customer_id = c.customer_id WHERE c.tier <> 'blocked';
INSERT INTO TierSummary SELECT tier, SUM(net), COUNT(order_id) FROM Tiered GROUP BY tier;
"""
ROWS = "rows: RawOrders.payload FILTER, RawOrders.customer_id JOIN, Customers.customer_id JOIN, Customers.tier FILTER GROUP_BY"


def summary(
    total="RawOrders.payload AGGREGATION, RawOrders.fee AGGREGATION", count="RawOrders.order_id AGGREGATION"
):
    return f"tier: Customers.tier IDENTITY; total_amount: {total}; order_count: {count}; {ROWS}"


VARIANTS = [
    ("", "", summary()),
    ("add_fee(amount, fee)", "add_fee(amount, 0)", summary(total="RawOrders.payload AGGREGATION")),
    ("COUNT(order_id)", "COUNT(*)", summary(count="SYSTEM AGGREGATION")),
    ("CREATE VIEW", "CREATE TEMPORARY VIEW", summary()),
    ("CREATE TABLE", "CREATE TEMPORARY TABLE", summary()),
]


@pytest.mark.parametrize("dialect", ["flink", "ansi"])
@pytest.mark.parametrize(("old", "new", "edges"), VARIANTS)
def test_the_summary_of_orders(dialect, old, new, edges):
    lineage = read(ORDERS.replace(old, new), dialect)

    assert_exactly(lineage, {"TierSummary": edges})
    assert table_edges(lineage) == {"RawOrders -> TierSummary", "Customers -> TierSummary"}


WRAPPINGS = ["{}", "EXECUTE STATEMENT SET BEGIN {} END;", "BEGIN STATEMENT SET; {} END;", "COMPILE PLAN 'p.json' FOR STATEMENT SET BEGIN {} END"]  # fmt: skip
UNRELATED = "INSERT INTO u SELECT x FROM a WHERE y > 0; INSERT INTO w SELECT z FROM b GROUP BY z;"


@pytest.mark.parametrize("wrapping", WRAPPINGS)
def test_unrelated_sinks_share_no_edge(wrapping):
    lineage = read(wrapping.format(UNRELATED), "flink")

    assert_exactly(lineage, {"u": "x: a.x IDENTITY, a.y FILTER", "w": "z: b.z IDENTITY GROUP_BY"})
    assert table_edges(lineage) == {"a -> u", "b -> w"}


TABLES = """
CREATE CATALOG lake WITH ('type' = 'generic_in_memory');
SET 'parallelism.default' = '1';
CREATE TABLE e (
  id BIGINT, v DOUBLE COMMENT 'a, b', tags ARRAY<STRING>, who ROW<name STRING, home ROW<city STRING, zip INT>>,
  ts TIMESTAMP(3) METADATA FROM 'file.modification-time', pt AS PROCTIME(),
  WATERMARK FOR ts AS ts - INTERVAL '5' SECOND, PRIMARY KEY (id) NOT ENFORCED
) PARTITIONED BY (id) WITH ('connector' = 'filesystem', 'path' = '/e', 'format' = 'json');
CREATE TABLE d (id BIGINT, label STRING) WITH ('connector' = 'datagen');
"""
QUERIES = {
    "SELECT window_start, window_end, SUM(v) s FROM TABLE(TUMBLE(TABLE e, DESCRIPTOR(ts), INTERVAL '1' HOUR)) GROUP BY window_start, window_end":
        "window_start: e.ts TRANSFORMATION; window_end: e.ts TRANSFORMATION; s: e.v AGGREGATION; rows: e.ts GROUP_BY",
    "SELECT w.id, w.window_time FROM HOP(DATA => TABLE e, TIMECOL => DESCRIPTOR(ts), SLIDE => INTERVAL '1' MINUTE, SIZE => INTERVAL '5' MINUTES) w":
        "id: e.id IDENTITY; window_time: e.ts TRANSFORMATION",
    "SELECT window_end FROM TABLE(CUMULATE((SELECT ts AS at1 FROM e WHERE v > 0), DESCRIPTOR(at1), INTERVAL '1' HOUR, INTERVAL '1' DAY))":
        "window_end: e.ts TRANSFORMATION, e.v FILTER",
    "SELECT window_start FROM TABLE(SESSION(TABLE e PARTITION BY id, DESCRIPTOR(ts), INTERVAL '1' HOUR))":
        "window_start: e.ts TRANSFORMATION, e.id WINDOW",
    "SELECT TUMBLE_START(ts, INTERVAL '1' DAY) s, COUNT(DISTINCT v) FILTER (WHERE id > 0) n FROM e GROUP BY TUMBLE(ts, INTERVAL '1' DAY)":
        "s: e.ts TRANSFORMATION; n: e.v AGGREGATION, e.id CONDITIONAL; rows: e.ts GROUP_BY",
    "SELECT AVG(v) OVER w m, LAG(v) OVER w l FROM e WINDOW w AS (PARTITION BY id ORDER BY pt RANGE BETWEEN INTERVAL '1' HOUR PRECEDING AND CURRENT ROW)":
        "m: e.v AGGREGATION, e.id WINDOW, e.pt WINDOW; l: e.v AGGREGATION, e.id WINDOW, e.pt WINDOW",
    "SELECT v, rownum FROM (SELECT *, ROW_NUMBER() OVER (PARTITION BY id ORDER BY ts DESC) AS rownum FROM e) WHERE rownum <= 3":
        "v: e.v IDENTITY; rownum: SYSTEM GENERATED, e.id WINDOW, e.ts WINDOW; rows: e.id FILTER, e.ts FILTER",
    "SELECT /*+ LOOKUP('table' = 'x') */ label FROM e /*+ OPTIONS('a' = 'b') */ LEFT JOIN d FOR SYSTEM_TIME AS OF e.pt AS x ON e.id = x.id":
        "label: d.label IDENTITY, e.id JOIN, d.id JOIN, e.pt JOIN",
    "SELECT word, n FROM d, LATERAL TABLE(split(label, id)) AS s (word, n)":
        "word: d.label TRANSFORMATION, d.id TRANSFORMATION; n: d.label TRANSFORMATION, d.id TRANSFORMATION",
    "SELECT id, word FROM d LEFT JOIN LATERAL TABLE(lake.db.split(label)) ON TRUE": "id: d.id IDENTITY; word: d.label TRANSFORMATION",
    "SELECT label, top FROM d, LATERAL (SELECT v AS top FROM e WHERE e.id = d.id ORDER BY ts LIMIT 1)":
        "label: d.label IDENTITY; top: e.v IDENTITY; rows: e.id FILTER, d.id FILTER, e.ts SORT",
    "SELECT tag, s.n FROM e CROSS JOIN UNNEST(tags) WITH ORDINALITY AS s (tag, n)": "tag: e.tags TRANSFORMATION; n: e.tags TRANSFORMATION",
    "SELECT s.m FROM e, UNNEST(e.tags) AS s": "m: e.tags TRANSFORMATION",
    "SELECT who.name, e.who.home.city, tags[1] AS first_tag, ROW(id, v) r FROM e WHERE who.home.zip > 0":
        "name: e.who.name IDENTITY; city: e.who.home.city IDENTITY; first_tag: e.tags TRANSFORMATION; r: e.id TRANSFORMATION, e.v TRANSFORMATION; rows: e.who.home.zip FILTER",
    """SELECT * FROM e MATCH_RECOGNIZE (PARTITION BY id ORDER BY ts MEASURES A.v AS low, LAST(B.v, 1) - A.v AS rise, COUNT(B.*) AS n, MATCH_ROWTIME() AS at1
       ONE ROW PER MATCH AFTER MATCH SKIP TO LAST B PATTERN (A B+ C) WITHIN INTERVAL '1' HOUR DEFINE B AS B.v > A.v, C AS who.name = 'end') m""":
        "id: e.id IDENTITY; low: e.v IDENTITY; rise: e.v AGGREGATION TRANSFORMATION; n: SYSTEM AGGREGATION; at1: SYSTEM GENERATED;"
        "rows: e.id GROUP_BY, e.ts SORT, e.v FILTER, e.who.name FILTER",
    "SELECT * FROM u MATCH_RECOGNIZE (MEASURES SUM(AB.v) AS s PATTERN (A B) SUBSET AB = (A, B) DEFINE B AS who.age > A.n)":
        "s: u.v AGGREGATION, u.who.age FILTER, u.n FILTER",
    "SELECT JSON_OBJECT(KEY 'a' VALUE id, 'b' VALUE label ABSENT ON NULL) j, JSON_VALUE(label, '$.a' RETURNING INT DEFAULT id ON EMPTY) v FROM d WHERE label IS JSON":
        "j: d.id TRANSFORMATION, d.label TRANSFORMATION; v: d.label TRANSFORMATION, d.id TRANSFORMATION; rows: d.label FILTER",
    "SELECT JSON_OBJECTAGG(KEY label VALUE id) j, JSON_ARRAYAGG(id) l, LISTAGG(label) s, COLLECT(id) c, IF(MAX(id) > 0, 1, 0) i FROM d":
        "j: d.id AGGREGATION, d.label AGGREGATION; l: d.id AGGREGATION; s: d.label AGGREGATION; c: d.id AGGREGATION; i: d.id CONDITIONAL, SYSTEM CONSTANT",
    "SELECT TIMESTAMPDIFF(DAY, ts, LOCALTIMESTAMP) n, FLOOR(ts TO HOUR) h, MAP['a', v] m, PROCTIME() p, id + 1 FROM e":
        "n: e.ts TRANSFORMATION, SYSTEM GENERATED; h: e.ts TRANSFORMATION; m: e.v TRANSFORMATION; p: SYSTEM GENERATED; EXPR$4: e.id TRANSFORMATION",
    "SELECT time, `user`, value, date, u.timestamp FROM u": "; ".join(f"{c}: u.{c} IDENTITY" for c in ("time", "user", "value", "date", "timestamp")),
    "SELECT id0 FROM (SELECT * FROM e JOIN d ON e.v = d.label)": "id0: d.id IDENTITY, e.v JOIN, d.label JOIN",
    "SELECT id, score FROM ML_PREDICT(TABLE d, MODEL m, DESCRIPTOR(label))": "id: d.id IDENTITY; score: d.label TRANSFORMATION",
    "SELECT RANK() OVER (ORDER BY v) r, PI() p FROM e": "r: SYSTEM GENERATED, e.v WINDOW; p: SYSTEM CONSTANT",
    "SELECT my_total(v) s, id FROM e GROUP BY id": "s: e.v AGGREGATION; id: e.id IDENTITY; rows: e.id GROUP_BY",
}  # fmt: skip


@pytest.mark.parametrize("query", QUERIES, ids=[query[:80] for query in QUERIES])
def test_queries(query):
    assert_exactly(read(TABLES + query, "flink"), QUERIES[query])


STATEMENTS = [
    ("CREATE TABLE o (n AS m + 1, m INT, part INT METADATA VIRTUAL, ts STRING METADATA) WITH ('connector' = 'print'); INSERT INTO o SELECT * FROM d", "m: d.id IDENTITY; ts: d.label IDENTITY"),
    ("CREATE TABLE o (extra INT) WITH ('connector' = 'print') LIKE d (EXCLUDING OPTIONS); INSERT INTO o SELECT *, 1 FROM d", "id: d.id IDENTITY; label: d.label IDENTITY; extra: SYSTEM CONSTANT"),
    ("CREATE TABLE s LIKE e (EXCLUDING ALL INCLUDING GENERATED); INSERT INTO o SELECT pt, who FROM s", "pt: s.pt IDENTITY; who: s.who IDENTITY"),
    ("CREATE TABLE o (dt STRING, n INT) PARTITIONED BY (dt); INSERT OVERWRITE o PARTITION (dt = 'a') SELECT id FROM d", "dt: SYSTEM CONSTANT; n: d.id IDENTITY"),
    ("EXECUTE INSERT INTO d /*+ OPTIONS('a' = 'b') */ (label) SELECT who.name FROM e", "label: e.who.name IDENTITY"),
    ("CREATE OR REPLACE TABLE o WITH ('connector' = 'print') AS SELECT label FROM d", "label: d.label IDENTITY"),
    ("CREATE TABLE o (c AS id + 1) WITH ('connector' = 'datagen') AS SELECT id FROM d; INSERT INTO t (p) SELECT c FROM o", {"o": "id: d.id IDENTITY", "t": "p: o.c IDENTITY"}),
    ("CREATE TABLE o (label, id) AS SELECT * FROM d", "label: d.label IDENTITY; id: d.id IDENTITY"),
    ("CREATE MATERIALIZED TABLE o FRESHNESS = INTERVAL '1' HOUR AS SELECT label FROM d", "label: d.label IDENTITY"),
    ("CREATE VIEW v (label, id) COMMENT 'swapped' AS SELECT * FROM d", "label: d.id IDENTITY; id: d.label IDENTITY"),
    ("USE CATALOG lake; USE shop; CREATE TABLE o (n INT); INSERT INTO lake.shop.o SELECT id FROM default_catalog.default_database.d", {"lake.shop.o": "n: default_catalog.default_database.d.id IDENTITY"}),
    ("ALTER TABLE d ADD (n INT FIRST, WATERMARK FOR ts AS ts); ALTER TABLE d RENAME label TO title; ALTER TABLE d DROP id; INSERT INTO t SELECT * FROM d", "p: d.n IDENTITY; q: d.title IDENTITY"),
    ("EXPLAIN STATEMENT SET BEGIN INSERT INTO u SELECT id FROM d; INSERT INTO w SELECT id FROM d; END; INSERT INTO t (p) SELECT id FROM d", "p: d.id IDENTITY"),
]  # fmt: skip


@pytest.mark.parametrize(("sql", "edges"), STATEMENTS)
def test_statements(sql, edges):
    assert_exactly(read(TABLES + sql, "flink"), edges)


COMPUTED = """
CREATE TABLE s (price INT, n INT, cost AS price * n COMMENT 'all of it', pt AS PROCTIME()) WITH ('connector' = 'datagen');
INSERT INTO u SELECT cost FROM s"""


def test_a_computed_column_is_a_source_and_what_it_comes_from_is_apart():
    lineage = read(COMPUTED, "flink")

    assert found(lineage) == stated("cost: s.cost IDENTITY")
    assert tuple(edge[:7] for edge in lineage.computed) == (
        ("s", "cost", "s", "price", "DIRECT", "TRANSFORMATION", "price * n"),
        ("s", "cost", "s", "n", "DIRECT", "TRANSFORMATION", "price * n"),
        ("s", "pt", None, None, "SYSTEM", "GENERATED", "PROCTIME()"),
    )


CONNECTED = "CREATE TABLE s (v INT) WITH ({}); INSERT INTO s VALUES (1)"
CONNECTORS = [
    ("'connector' = 'kafka', 'topic' = 'a;b', 'properties.bootstrap.servers' = 'one:9093,two:9093', 'properties.sasl.jaas.config' = 'secret'", [("kafka://one:9093", "a"), ("kafka://one:9093", "b")]),
    ("'connector' = 'upsert-kafka', 'topic' = 'a', 'properties.bootstrap.servers' = 'one'", [("kafka://one:9092", "a")]),
    ("'connector.type' = 'kafka', 'connector.topic' = 'a', 'connector.properties.bootstrap.servers' = '${brokers}'", [("kafka://${brokers}", "a")]),
    ("'connector' = 'jdbc', 'url' = 'jdbc:mysql://db/shop?user=me&password=secret', 'table-name' = 'orders', 'password' = 'secret'", [("mysql://db:3306", "shop.orders")]),
    ("'connector' = 'jdbc', 'url' = 'jdbc:mysql://db:3306/shop?password=a@secret', 'table-name' = 'orders'", [("mysql://db:3306", "shop.orders")]),
    ("'connector' = 'jdbc', 'url' = 'jdbc:mysql://db/shop?u=a:b&password=a@secret', 'table-name' = 'orders'", [("mysql://db:3306", "shop.orders")]),
    ("'connector' = 'jdbc', 'url' = 'jdbc:postgresql://me:se/cret@db:6432/shop', 'table-name' = 'orders'", [("postgres://db:6432", "shop.public.orders")]),
    ("'connector' = 'jdbc', 'url' = 'jdbc:sqlserver://db;databaseName=shop;password=secret', 'table-name' = 'dbo.orders'", [("mssql://db:1433", "shop.dbo.orders")]),
    ("'connector' = 'jdbc', 'url' = 'jdbc:oracle:thin:me/secret@//db:1521/x', 'table-name' = 'SHOP.ORDERS'", [("oracle://db:1521", "SHOP.ORDERS")]),
    ("'connector' = 'mysql-cdc', 'hostname' = 'db', 'port' = '3307', 'database-name' = 'shop', 'table-name' = 'orders'", [("mysql://db:3307", "shop.orders")]),
    ("'connector' = 'filesystem', 'path' = 's3a://key:secret@bucket/in'", [("s3://bucket", "in")]),
    ("'connector' = 'filesystem', 'path' = 'file:///data/in'", [("file", "/data/in")]),
    ("'connector' = 'elasticsearch-7', 'hosts' = 'http://me:secret@es:9200', 'index' = 'orders'", [("elasticsearch://es:9200", "orders")]),
    ("'connector' = 'datagen'", []),
]  # fmt: skip


@pytest.mark.parametrize(("options", "datasets"), CONNECTORS)
def test_a_table_is_what_its_connector_points_to(options, datasets):
    lineage = read(CONNECTED.format(options), "flink")

    assert [(dataset.table, dataset.namespace, dataset.name) for dataset in lineage.datasets] == [
        ("s", *d) for d in datasets
    ]
    assert "cret" not in json.dumps(lineage.to_json())


LIKE = """
CREATE TABLE s (v INT) WITH ('connector' = 'kafka', 'topic' = 'a', 'properties.bootstrap.servers' = 'k:1');
CREATE TABLE o WITH ('topic' = 'b') LIKE s"""


def test_like_takes_options_and_overwrites_them():
    lineage = read(LIKE, "flink")

    assert lineage.datasets == (("s", "kafka", "kafka://k:1", "a"), ("o", "kafka", "kafka://k:1", "b"))
