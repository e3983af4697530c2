"""Flink SQL that is read and written again is the same statement."""

import pytest
import sqlglot

from headwater.sql.flink import Flink


def statements(text):
    """One to a line; an indented line continues the one before."""
    return text.strip().replace("\n  ", " ").split("\n")


DEFINITIONS = statements("""
CREATE TABLE trips (id BIGINT NOT NULL, rider STRING COMMENT 'who rode') WITH ('connector' = 'datagen')
CREATE TEMPORARY TABLE IF NOT EXISTS lake.city.trips (id INT PRIMARY KEY NOT ENFORCED) COMMENT 'all trips'
CREATE TABLE trips (fare INT, doubled AS fare * 2 COMMENT 'twice', seen AS PROCTIME())
CREATE TABLE trips (sent TIMESTAMP_LTZ(3) METADATA FROM 'timestamp' VIRTUAL, topic STRING NOT NULL METADATA)
CREATE TABLE trips (ended TIMESTAMP(3), WATERMARK FOR ended AS ended - INTERVAL '7' SECOND)
CREATE TABLE trips (leg ROW<ended TIMESTAMP(3)>, WATERMARK FOR leg.ended AS SOURCE_WATERMARK())
CREATE TABLE trips (id INT, leg INT, CONSTRAINT one_leg PRIMARY KEY (id, leg) NOT ENFORCED)
CREATE TABLE trips (id INT CONSTRAINT one_id PRIMARY KEY NOT ENFORCED, code INT, UNIQUE (code) NOT ENFORCED)
CREATE TABLE trips (id INT, dt STRING) DISTRIBUTED BY HASH(id) INTO 8 BUCKETS PARTITIONED BY (dt)
CREATE TABLE trips (id INT) DISTRIBUTED BY (id)
CREATE TABLE trips (id INT) DISTRIBUTED INTO 3 BUCKETS
CREATE TABLE late WITH ('topic' = 'late') LIKE trips (EXCLUDING ALL INCLUDING GENERATED OVERWRITING OPTIONS)
CREATE TABLE late (delay INT) LIKE city.trips
CREATE TABLE fares WITH ('connector' = 'print') AS SELECT fare FROM trips
CREATE TABLE fares (fare, id) AS SELECT id, fare FROM trips
CREATE OR REPLACE TABLE fares AS SELECT fare FROM trips
REPLACE TABLE fares (PRIMARY KEY (id) NOT ENFORCED) AS SELECT id FROM trips
CREATE MATERIALIZED TABLE daily PARTITIONED BY (dt) WITH ('format' = 'csv') FRESHNESS = INTERVAL '2' HOUR
  REFRESH_MODE = FULL AS SELECT dt FROM trips
CREATE MODEL mood INPUT (review STRING) OUTPUT (score FLOAT) COMMENT 'tone' WITH ('provider' = 'own')
CREATE TEMPORARY MODEL mood WITH ('task' = 'regression') AS SELECT review, stars FROM reviews
CREATE TEMPORARY VIEW IF NOT EXISTS short (a, b) COMMENT 'under a mile' AS SELECT id, fare FROM trips
CREATE CATALOG IF NOT EXISTS lake COMMENT 'cold' WITH ('type' = 'generic_in_memory')
CREATE DATABASE IF NOT EXISTS lake.city COMMENT 'one town' WITH ('owner' = 'ops')
CREATE TEMPORARY SYSTEM FUNCTION IF NOT EXISTS tip AS 'fares.tip' LANGUAGE PYTHON
CREATE FUNCTION lake.city.tip AS 'org.city.Tip' LANGUAGE JAVA USING JAR 'a.jar', JAR 'b.jar'
ALTER TABLE IF EXISTS trips RENAME TO journeys
ALTER TABLE trips RENAME fare TO price
ALTER TABLE trips ADD toll INT COMMENT 'bridges' AFTER fare
ALTER TABLE trips ADD (toll INT FIRST, total AS toll + fare, PRIMARY KEY (id) NOT ENFORCED, WATERMARK FOR ended AS ended)
ALTER TABLE trips ADD leg.miles DOUBLE
ALTER TABLE trips MODIFY (fare BIGINT NOT NULL FIRST, WATERMARK FOR ended AS ended)
ALTER TABLE trips MODIFY CONSTRAINT one_id PRIMARY KEY (id) NOT ENFORCED
ALTER TABLE trips ADD DISTRIBUTION BY RANGE(id) INTO 2 BUCKETS
ALTER TABLE trips MODIFY DISTRIBUTION INTO 4 BUCKETS
ALTER TABLE trips DROP (toll, fare)
ALTER TABLE trips DROP toll
ALTER TABLE trips DROP PRIMARY KEY
ALTER TABLE trips DROP CONSTRAINT one_id
ALTER TABLE trips DROP WATERMARK
ALTER TABLE trips DROP DISTRIBUTION
ALTER TABLE trips ADD IF NOT EXISTS PARTITION(dt = 'mon') WITH ('cold' = 'yes') PARTITION(dt = 'tue')
ALTER TABLE trips DROP IF EXISTS PARTITION(dt = 'mon'), PARTITION(dt = 'tue')
ALTER TABLE trips SET ('topic' = 'rides', 'format' = 'avro')
ALTER TABLE trips RESET ('topic', 'format')
ALTER VIEW short AS SELECT id FROM trips
ALTER VIEW short RENAME TO brief
ALTER CATALOG lake COMMENT 'warm'
ALTER DATABASE city SET ('owner' = 'data')
ALTER MODEL IF EXISTS mood SET ('task' = 'ranking')
ALTER TEMPORARY SYSTEM FUNCTION IF EXISTS tip AS 'fares.better_tip' LANGUAGE PYTHON
ALTER MATERIALIZED TABLE daily SUSPEND
ALTER MATERIALIZED TABLE daily RESUME WITH ('sink.parallelism' = '2')
ALTER MATERIALIZED TABLE daily REFRESH PARTITION(dt = 'mon')
ALTER MATERIALIZED TABLE daily SET FRESHNESS = INTERVAL '3' HOUR
ALTER MATERIALIZED TABLE daily SET REFRESH_MODE = CONTINUOUS
DROP TEMPORARY TABLE IF EXISTS trips
DROP MATERIALIZED TABLE daily
DROP TEMPORARY SYSTEM FUNCTION tip
DROP DATABASE IF EXISTS lake.city CASCADE
DROP CATALOG lake
DROP MODEL mood
""")

SESSION = statements("""
SET 'pipeline.name' = 'fares'
SET
RESET 'pipeline.name'
RESET
USE CATALOG lake
USE lake.city
USE MODULES hive, core
ADD JAR 'tips.jar'
REMOVE JAR 'tips.jar'
LOAD MODULE hive WITH ('hive-version' = '3')
UNLOAD MODULE hive
SHOW CURRENT CATALOG
SHOW FULL MODULES
SHOW TABLES FROM lake.city NOT LIKE 'old%'
SHOW USER FUNCTIONS IN city ILIKE 't%'
SHOW COLUMNS IN trips
SHOW CREATE VIEW short
SHOW PARTITIONS trips PARTITION(dt = 'mon')
DESCRIBE trips
DESCRIBE CATALOG EXTENDED lake
DESCRIBE JOB 'abc'
EXPLAIN SELECT id FROM trips
EXPLAIN ESTIMATED_COST, CHANGELOG_MODE INSERT INTO fares SELECT fare FROM trips
EXPLAIN STATEMENT SET BEGIN INSERT INTO fares SELECT fare FROM trips; END
CALL lake.sys.compact(`table` => 'city.trips', workers => 2)
COMPILE PLAN 'fares.json' IF NOT EXISTS FOR INSERT INTO fares SELECT fare FROM trips
COMPILE AND EXECUTE PLAN 'fares.json' FOR STATEMENT SET BEGIN INSERT INTO fares SELECT fare FROM trips; END
EXECUTE PLAN 'fares.json'
ANALYZE TABLE trips PARTITION(dt = 'mon', hr) COMPUTE STATISTICS FOR COLUMNS id, fare
STOP JOB 'abc' WITH SAVEPOINT WITH DRAIN
TRUNCATE TABLE trips
""")

WRITES = statements("""
INSERT INTO fares SELECT * FROM trips
INSERT OVERWRITE fares PARTITION(dt = 'mon') (id, fare) SELECT id, fare FROM trips
INSERT INTO fares /*+ OPTIONS('path' = '/in/*/out') */ (id) (SELECT id FROM trips)
INSERT INTO fares VALUES (1, 'a'), (2, DEFAULT)
INSERT INTO fares WITH short AS (SELECT id FROM trips) SELECT id FROM short
EXECUTE INSERT INTO fares SELECT * FROM trips
UPSERT INTO fares SELECT * FROM trips
EXECUTE STATEMENT SET BEGIN INSERT INTO fares SELECT 1; INSERT INTO tolls SELECT 2; END
BEGIN STATEMENT SET; INSERT INTO fares SELECT 1; INSERT INTO tolls SELECT 2; END
UPDATE trips SET fare = fare + 1, toll = 0 WHERE id = 4
DELETE FROM trips /*+ OPTIONS('mode' = 'soft') */ WHERE id = 4
""")

QUERIES = statements("""
SELECT /*+ LOOKUP('table' = 'r', 'async' = 'true'), STATE_TTL('t' = '1d'), BROADCAST(t, r), PLAIN */ id FROM t
SELECT id FROM (SELECT /*+ SHUFFLE_HASH(t) */ id FROM trips /*+ OPTIONS(mode = 'latest') */ AS t) AS s
SELECT * FROM TABLE(TUMBLE(TABLE trips, DESCRIPTOR(ended), INTERVAL '5' MINUTE)) AS w
SELECT * FROM HOP(TABLE city.trips, DESCRIPTOR(ended), INTERVAL '1' MINUTE, INTERVAL '5' MINUTE) AS w
SELECT * FROM TABLE(CUMULATE(DATA => TABLE trips, TIMECOL => DESCRIPTOR(ended), STEP => INTERVAL '1' HOUR, SIZE => INTERVAL '1' DAY))
SELECT * FROM TABLE(TUMBLE((SELECT ended FROM trips), DESCRIPTOR(ended), INTERVAL '5' MINUTE))
SELECT * FROM TABLE(SESSION(TABLE trips PARTITION BY (rider, city), DESCRIPTOR(ended), INTERVAL '9' MINUTE))
SELECT * FROM streaks(r => TABLE trips PARTITION BY rider ORDER BY ended DESC, gap => DEFAULT, on_time => DESCRIPTOR(ended))
SELECT * FROM ML_PREDICT(TABLE reviews, MODEL lake.ai.mood, DESCRIPTOR(review), MAP['async', 'true'])
SELECT * FROM asks, LATERAL TABLE(VECTOR_SEARCH(TABLE answers, DESCRIPTOR(embedding), asks.embedding, 3))
SELECT TUMBLE_END(ended, INTERVAL '1' HOUR), COUNT(*) FROM trips GROUP BY TUMBLE(ended, INTERVAL '1' HOUR), rider
SELECT SESSION_START(ended, INTERVAL '9' MINUTE) FROM trips GROUP BY SESSION(ended, INTERVAL '9' MINUTE)
SELECT rider, GROUPING(city) FROM trips GROUP BY GROUPING SETS ((rider, city), (rider), ()) HAVING COUNT(*) > 1
SELECT COUNT(*) FROM trips TABLESAMPLE BERNOULLI (10) GROUP BY 1
SELECT SUM(fare) OVER w FROM trips WINDOW w AS (PARTITION BY rider ORDER BY ended RANGE BETWEEN INTERVAL '1' HOUR PRECEDING AND CURRENT ROW)
SELECT id FROM trips QUALIFY ROW_NUMBER() OVER (PARTITION BY rider ORDER BY ended DESC) = 1
SELECT r.rate FROM trips AS t LEFT JOIN rates /*+ OPTIONS('a' = 'b') */ FOR SYSTEM_TIME AS OF t.seen AS r ON r.city = t.city
SELECT * FROM trips FOR SYSTEM_TIME AS OF TIMESTAMP '2031-02-03 04:05:06' - INTERVAL '1' DAY
SELECT stop FROM trips LEFT JOIN LATERAL TABLE(lake.city.stops(route)) AS s(stop, n) ON TRUE
SELECT * FROM riders, LATERAL (SELECT fare FROM trips WHERE rider = riders.id ORDER BY fare LIMIT 3) AS cheap
SELECT stop, n FROM trips CROSS JOIN UNNEST(stops) WITH ORDINALITY AS s(stop, n)
SELECT * FROM trips NATURAL FULL OUTER JOIN riders JOIN (VALUES (1)) USING (id)
SELECT * FROM (trips JOIN riders ON trips.rider = riders.id) CROSS JOIN (VALUES (1, 2)) AS v(a, b)
(SELECT id FROM trips) UNION ALL (SELECT id FROM late) EXCEPT SELECT id FROM lost ORDER BY id LIMIT 2 OFFSET 1
SELECT id FROM trips ORDER BY id NULLS LAST OFFSET 2 FETCH FIRST 3 ROWS ONLY
SELECT * FROM trips MATCH_RECOGNIZE (PARTITION BY rider ORDER BY ended MEASURES FINAL LAST(up.fare, 1) - RUNNING FIRST(up.fare) AS rise,
  MATCH_ROWTIME() AS found ONE ROW PER MATCH AFTER MATCH SKIP TO LAST up PATTERN (`start` up{2,}? (down | flat)*) WITHIN INTERVAL '1' HOUR
  SUBSET moved = (up, down) DEFINE up AS up.fare > PREV(up.fare), down AS down.fare < AVG(up.fare)) AS m JOIN riders ON m.rider = riders.id
SELECT * FROM (SELECT * FROM trips) MATCH_RECOGNIZE (ALL ROWS PER MATCH AFTER MATCH SKIP TO b PATTERN (a {- b -}) DEFINE b AS TRUE)
""")

EXPRESSIONS = statements(r"""
JSON_VALUE(doc, 'lax $.a' RETURNING INT DEFAULT fallback ON EMPTY ERROR ON ERROR)
JSON_VALUE(doc, '$.a' RETURNING INT NULL ON EMPTY)
JSON_QUERY(doc, '$.a' RETURNING ARRAY<STRING> WITH CONDITIONAL ARRAY WRAPPER EMPTY ARRAY ON EMPTY NULL ON ERROR)
JSON_EXISTS(doc, 'strict $.a' UNKNOWN ON ERROR)
JSON_OBJECT(KEY 'a' VALUE a, KEY k VALUE JSON(doc) ABSENT ON NULL)
JSON_OBJECT()
JSON_ARRAY(a, NULL NULL ON NULL)
JSON_OBJECTAGG(KEY k VALUE v NULL ON NULL)
JSON_ARRAYAGG(a ABSENT ON NULL)
doc IS JSON AND doc IS NOT JSON OBJECT
INTERVAL '1-6' YEAR TO MONTH
INTERVAL '100 02:03:04.5' DAY(3) TO SECOND(1)
INTERVAL n DAY + INTERVAL (n + 1) HOUR
FLOOR(ended TO HOUR) < CEILING(ended TO DAY)
TIMESTAMPDIFF(DAY, began, ended) + EXTRACT(DOW FROM TIMESTAMPADD(WEEK, 2, began))
(began, INTERVAL '1' HOUR) OVERLAPS (TIME '08:00:00', TIME '09:00:00')
a NOT SIMILAR TO 'x%' ESCAPE '!' OR a NOT LIKE 'y!%' ESCAPE '!'
a NOT BETWEEN SYMMETRIC b AND c
NOT a IN (1, 2) AND a NOT IN (SELECT id FROM trips)
a > ALL (SELECT fare FROM trips) OR a = ANY (SELECT fare FROM trips) OR NOT EXISTS(SELECT 1 FROM trips)
a IS NOT UNKNOWN AND a = b IS NOT TRUE AND a IS NOT DISTINCT FROM b
MAP['a', 1, 'b', 2]['a'] + ARRAY[1, 2][1] + legs[n].miles
ROW(1, 'a') = (2, 'b')
MULTISET[1, 1]
DATE '2031-02-03' < TIMESTAMP WITH LOCAL TIME ZONE '2031-02-03 04:05:06'
U&'\00e9' || U&'!00e9' UESCAPE '!' || 'C:\new' || 'it''s' || x'0A' || _UTF16'a'
CASE a WHEN 1, 2 THEN 'few' ELSE 'many' END
IF(a, b, c) + IFNULL(a, b) + COALESCE(a, b, c) + NULLIF(a, b)
COUNT(DISTINCT a) FILTER(WHERE b) + COUNT(DISTINCT a, b)
LISTAGG(a, '|') || ARRAY_AGG(DISTINCT a)[1] || FIRST_VALUE(a, b)
LAG(a, 2, 0) OVER (ORDER BY b)
TRIM(LEADING 'x' FROM a) || SUBSTR(a, 2) || OVERLAY(a PLACING b FROM 2 FOR 1)
POSITION(a IN b FROM 2) + LOCATE(a, b, 2) + INSTR(a, b)
DATE_FORMAT(a, 'yyyy-MM-dd''T''HH') || TO_TIMESTAMP_LTZ(a, 3) || REGEXP_EXTRACT(a, '\d') || LOG(2, a) || MOD(a, 2)
myFunction(a) + lake.city.tip(a) + `select`(a) + ABS(a, 'an overload')
CURRENT_DATE < LOCALTIMESTAMP AND LOCALTIME < CURRENT_TIME AND CURRENT_TIMESTAMP(3) > NOW()
TRY_CAST(a AS DECIMAL(9, 2)) / b % 2
CAST(a AS INTERVAL DAY(2) TO SECOND(3))
`a``b`.`order` + EXPR$0 + 车费
""")

TYPES = statements("""
ROW<id INT NOT NULL 'the key', `row` ROW<tags ARRAY<STRING NOT NULL>>> NOT NULL
MAP<STRING NOT NULL, MULTISET<BIGINT>>
BYTES
VARBINARY(4)
VARCHAR(9)
TIME(3)
VARIANT
RAW('org.city.Fare', 'c25hcA==')
STRUCTURED<'org.city.Fare', amount INT>
""")

CANONICAL = [
    *DEFINITIONS,
    *SESSION,
    *WRITES,
    *QUERIES,
    *(f"SELECT {expression}" for expression in EXPRESSIONS),
    *(f"CREATE TABLE t (c {kind})" for kind in TYPES),
]

RESPELLED = [
    ("CREATE TABLE t (a INT ARRAY NOT NULL MULTISET)", "CREATE TABLE t (a MULTISET<ARRAY<INT> NOT NULL>)"),
    ("CREATE TABLE t (a ROW(b INTEGER, c DOUBLE PRECISION))", "CREATE TABLE t (a ROW<b INT, c DOUBLE>)"),
    ("CREATE TABLE t (a TIMESTAMP(3) WITH LOCAL TIME ZONE)", "CREATE TABLE t (a TIMESTAMP_LTZ(3))"),
    ("CREATE TABLE t (a ROW<b: INT COMMENT 'c'>)", "CREATE TABLE t (a ROW<b INT 'c'>)"),
    ('CREATE TABLE t (a INT,) WITH ("k" = "v", type = 3,)', "CREATE TABLE t (a INT) WITH ('k' = 'v', 'type' = '3')"),
    ("CREATE TABLE t (a INT, PRIMARY KEY (a), PERIOD FOR SYSTEM_TIME)", "CREATE TABLE t (a INT, PRIMARY KEY (a) NOT ENFORCED)"),
    ("CREATE TABLE t (a INT) WITH ('k' = 'v') COMMENT 'c'", "CREATE TABLE t (a INT) COMMENT 'c' WITH ('k' = 'v')"),
    ("CREATE TABLE t (LIKE s)", "CREATE TABLE t LIKE s"),
    ("CREATE TABLE t (a INT, WATERMARK late FOR a AS a)", "CREATE TABLE t (a INT, WATERMARK FOR a AS a)"),
    ("CREATE TABLE t (watermark INT, primary INT, comment INT, from AS 1)", "CREATE TABLE t (`watermark` INT, `primary` INT, `comment` INT, `from` AS 1)"),
    ("ALTER TABLE t ADD COLUMN a INT", "ALTER TABLE t ADD a INT"),
    ("SET state.savepoints.dir = hdfs:///jobs/a-1", "SET 'state.savepoints.dir' = 'hdfs:///jobs/a-1'"),
    ("SET table.exec.state.ttl=90 min", "SET 'table.exec.state.ttl' = '90 min'"),
    ("RESET table.local-time-zone", "RESET 'table.local-time-zone'"),
    ("ADD JAR /opt/tips.jar", "ADD JAR '/opt/tips.jar'"),
    ("DESC t", "DESCRIBE t"),
    ("EXPLAIN PLAN FOR SELECT 1", "EXPLAIN SELECT 1"),
    ("INSERT OVERWRITE TABLE t (a) PARTITION (dt = 'x') SELECT 1", "INSERT OVERWRITE t PARTITION(dt = 'x') (a) SELECT 1"),
    ("INSERT INTO t PARTITION (dt = 'x', hr) SELECT 1", "INSERT INTO t PARTITION(dt = 'x') SELECT 1"),
    ("INSERT INTO t TABLE s", "INSERT INTO t SELECT * FROM s"),
    ("WITH s AS (SELECT 1) INSERT INTO t SELECT * FROM s", "INSERT INTO t WITH s AS (SELECT 1) SELECT * FROM s"),
    ("VALUES ROW(1, 2), ROW(3, 4)", "VALUES (1, 2), (3, 4)"),
    ("SELECT * FROM t AS a /*+ OPTIONS('k'='v') */", "SELECT * FROM t /*+ OPTIONS('k' = 'v') */ AS a"),
    ("SELECT * FROM (SELECT 1) /*+ OPTIONS('k'='v') */ s", "SELECT * FROM (SELECT 1) AS s"),
    ("SELECT * FROM t CROSS APPLY f(a) s(b)", "SELECT * FROM t CROSS JOIN LATERAL TABLE(f(a)) AS s(b)"),
    ("SELECT * FROM t OUTER APPLY (SELECT a) s", "SELECT * FROM t LEFT JOIN LATERAL (SELECT a) AS s ON TRUE"),
    ("SELECT * FROM TUMBLE(t, DESCRIPTOR(a), INTERVAL 5 MINUTES)", "SELECT * FROM TUMBLE(TABLE t, DESCRIPTOR(a), INTERVAL '5' MINUTE)"),
    ("SELECT INTERVAL '2 days', INTERVAL -'3' HOUR, INTERVAL '900' SECOND", "SELECT INTERVAL '2' DAY, INTERVAL '-3' HOUR, INTERVAL '900' SECOND(3)"),
    ("SELECT JSON_OBJECT('a': 1, key VALUE value, KEY value VALUE 2)", "SELECT JSON_OBJECT(KEY 'a' VALUE 1, KEY key VALUE `value`, KEY `value` VALUE 2)"),
    ("SELECT SUBSTRING(a FROM 2 FOR 3), a != \"it's\", pi", "SELECT SUBSTRING(a, 2, 3), a <> 'it''s', PI()"),
    ("SELECT time, user.date AS count FROM order AS user", "SELECT `time`, `user`.`date` AS `count` FROM `order` AS `user`"),
    ("SELECT a // the first\nFROM t", "SELECT a /* the first */ FROM t"),
]  # fmt: skip


def rewrite(sql, **options):
    [tree] = sqlglot.parse(sql, Flink)
    return tree.sql(Flink, unsupported_level=sqlglot.ErrorLevel.RAISE, **options)


@pytest.mark.parametrize("sql", CANONICAL)
def test_a_statement_is_written_as_it_was_read(sql):
    assert rewrite(sql) == sql
    assert rewrite(rewrite(sql, pretty=True)) == sql


@pytest.mark.parametrize(("read", "written"), RESPELLED)
def test_other_spellings_are_written_in_one_that_flink_takes(read, written):
    assert rewrite(read) == written


def test_pretty_text_has_a_line_for_each_column_and_option():
    assert rewrite("CREATE TABLE t (a INT, b AS a + 1) WITH ('k' = 'v')", pretty=True).splitlines() == [
        "CREATE TABLE t (",
        "  a INT,",
        "  b AS a + 1",
        ")",
        "WITH (",
        "  'k' = 'v'",
        ")",
    ]


def test_comments_may_stand_between_any_two_tokens():
    for sql in CANONICAL:
        tokens = Flink().tokenize(sql)
        commented = " -- note\n".join(sql[token.start : token.end + 1] for token in tokens)
        [tree] = [each for each in sqlglot.parse(commented, Flink) if each.key != "semicolon"]

        if "PATTERN" not in sql:
            assert rewrite(tree.sql(Flink), comments=False) == sql
