"""Each product's own constructs. The tables are a(k, x, y), b(k, z) and t(p, q); u and w have no schema."""

import pytest

from headwater.lineage.sql import DIALECTS
from tests.lineage.notation import assert_exactly, read

HIVE = [
    ("INSERT OVERWRITE TABLE t PARTITION (p = '1') SELECT z FROM b", "p: SYSTEM CONSTANT; q: b.z IDENTITY"),
    ("INSERT INTO t PARTITION (p = '1', q) SELECT z FROM b", "p: SYSTEM CONSTANT; q: b.z IDENTITY"),
    ("INSERT OVERWRITE TABLE u PARTITION (dt) SELECT x, substr(y, 1, 10) FROM a", "x: a.x IDENTITY; dt: a.y TRANSFORMATION"),
    ("INSERT INTO u PARTITION (dt) (v) SELECT x, y FROM a", "v: a.x IDENTITY; dt: a.y IDENTITY"),
    ("CREATE TABLE o (v INT COMMENT 'a, b', m MAP<STRING, ARRAY<INT>>) PARTITIONED BY (dt STRING) ROW FORMAT DELIMITED FIELDS TERMINATED BY '\\t' STORED AS ORC; INSERT INTO o SELECT * FROM a",
     "v: a.k IDENTITY; m: a.x IDENTITY; dt: a.y IDENTITY"),
    ("FROM a JOIN b ON x = z INSERT OVERWRITE TABLE t SELECT x, z WHERE y > 0 INSERT INTO u SELECT y, count(*) AS n GROUP BY y",
     {"t": "p: a.x IDENTITY; q: b.z IDENTITY; rows: a.x JOIN, b.z JOIN, a.y FILTER", "u": "y: a.y IDENTITY; n: SYSTEM AGGREGATION; rows: a.x JOIN, b.z JOIN, a.y GROUP_BY"}),
    ("WITH c AS (SELECT x FROM a) FROM c LATERAL VIEW explode(x) e AS v INSERT INTO u SELECT v", "v: a.x TRANSFORMATION"),
    ("SELECT k, e.v, n FROM a LATERAL VIEW OUTER explode(x) e AS v LATERAL VIEW json_tuple(v, y) j AS n",
     "k: a.k IDENTITY; v: a.x TRANSFORMATION; n: a.x TRANSFORMATION, a.y TRANSFORMATION"),
    ("SELECT e.v, z FROM a LATERAL VIEW explode(x) e AS v LEFT JOIN b ON b.k = e.v", "v: a.x TRANSFORMATION; z: b.z IDENTITY; rows: a.x JOIN, b.k JOIN"),
    ("SELECT `(k|y)?+.+` FROM a", "x: a.x IDENTITY"),
    ("SELECT 7d_amount, 1L AS n, if(c > 0, \"Y\", \"N\") AS f, concat(d, \"_\") AS s FROM u", "7d_amount: u.7d_amount IDENTITY; n: SYSTEM CONSTANT; f: u.c CONDITIONAL, SYSTEM CONSTANT; s: u.d TRANSFORMATION"),
    ("WITH u AS (SELECT c FROM w UNION ALL SELECT c FROM u) SELECT c FROM u", "c: w.c IDENTITY, u.c IDENTITY"),
    ("SELECT explode(x) AS (m, n) FROM a", "m: a.x TRANSFORMATION; n: a.x TRANSFORMATION"),
    ("SELECT TRANSFORM (x, y) USING 'cat' AS (m) FROM a", "m: a.x TRANSFORMATION, a.y TRANSFORMATION"),
    ("SELECT x FROM a DISTRIBUTE BY k SORT BY y", "x: a.x IDENTITY, a.y SORT"),
    ("SELECT x FROM a LEFT SEMI JOIN b ON a.k = b.k", "x: a.x IDENTITY, a.k JOIN, b.k JOIN"),
    ("SELECT `_c1` AS n FROM (SELECT k, max(x) FROM a GROUP BY k) s", "n: a.x AGGREGATION, a.k GROUP_BY"),
    ("SELECT address.city, `tags`['a'] AS tag FROM u WHERE kind = \"new\"", "city: u.address.city IDENTITY; tag: u.tags TRANSFORMATION; rows: u.kind FILTER"),
    ("SELECT s.m FROM (SELECT named_struct('m', x, 'n', y) AS s FROM a) r", "m: a.x IDENTITY"),
    ("SELECT k, collect_set(x) AS v FROM a GROUP BY k, y GROUPING SETS ((k), (k, y))", "k: a.k IDENTITY; v: a.x AGGREGATION; rows: a.k GROUP_BY, a.y GROUP_BY"),
    ("SELECT date_add(day, 1) AS v, datediff(day, month) AS n, db.udf(c) AS f FROM u", "v: u.day TRANSFORMATION; n: u.day TRANSFORMATION, u.month TRANSFORMATION; f: u.c TRANSFORMATION"),
    ("INSERT OVERWRITE DIRECTORY 'hdfs://me:pw@host/out' ROW FORMAT DELIMITED SELECT z FROM b", {"hdfs://host/out": "z: b.z IDENTITY"}),
    ("ALTER TABLE t ADD COLUMNS (r INT, s MAP<INT, INT>); ALTER TABLE t CHANGE COLUMN p o INT AFTER r; ALTER TABLE t ADD PARTITION (d = 1); INSERT INTO t SELECT *, 1 FROM a",
     "q: a.k IDENTITY; r: a.x IDENTITY; o: a.y IDENTITY; s: SYSTEM CONSTANT"),
]  # fmt: skip
SPARK = [
    ("SELECT * FROM a PIVOT (sum(x) AS s, max(x) AS m FOR y IN (1 AS one))", "k: a.k IDENTITY; one_s: a.x AGGREGATION, a.y CONDITIONAL; one_m: a.x AGGREGATION, a.y CONDITIONAL; rows: a.k GROUP_BY"),
    ("SELECT * FROM a UNPIVOT INCLUDE NULLS (v FOR n IN (x, y))", "k: a.k IDENTITY; n: SYSTEM CONSTANT; v: a.x IDENTITY, a.y IDENTITY"),
    ("MERGE INTO b USING (SELECT y AS z, k FROM a) s ON b.k = s.k WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *", "k: a.k IDENTITY; z: a.y IDENTITY; rows: a.k JOIN, b.k JOIN"),
    ("MERGE INTO b USING u ON b.k = u.k WHEN NOT MATCHED THEN INSERT *", "k: u.k IDENTITY; z: u.z IDENTITY; rows: u.k JOIN, b.k JOIN"),
    ("CACHE TABLE c AS SELECT x FROM a; INSERT INTO u SELECT x FROM c", "x: a.x IDENTITY"),
    ("CREATE OR REPLACE GLOBAL TEMPORARY VIEW v AS SELECT x FROM a; INSERT INTO u SELECT x FROM global_temp.v", "x: a.x IDENTITY"),
    ("CREATE TEMPORARY VIEW v USING csv OPTIONS (path 'f'); INSERT INTO u SELECT x FROM v", "x: v.x IDENTITY"),
    ("CREATE TABLE o USING delta PARTITIONED BY (x) TBLPROPERTIES ('a' = 'b') AS SELECT x FROM parquet.`/data/in`", "x: /data/in.x IDENTITY"),
    ("SELECT transform(x, (e, i) -> e + i + y) AS v, aggregate(x, 0, (s, e) -> s + e) AS w FROM a", "v: a.x TRANSFORMATION, a.y TRANSFORMATION; w: a.x TRANSFORMATION"),
    ("SELECT timestampadd(DAY, 1, c) AS v, max_by(d, e) AS m FROM u", "v: u.c TRANSFORMATION; m: u.d AGGREGATION, u.e AGGREGATION"),
    ("INSERT INTO IDENTIFIER('s.o') SELECT x FROM a", {"s.o": "x: a.x IDENTITY"}),
    ("CREATE TEMP VIEW v AS SELECT x FROM a; CREATE OR REPLACE TEMP VIEW v AS SELECT x + 1 AS x FROM v; INSERT INTO u SELECT x FROM v", "x: a.x TRANSFORMATION"),
    ("SELECT id FROM range(10)", "id: SYSTEM GENERATED"),
    ("SELECT struct(x, y AS n).n AS v, struct(x, 1) AS w FROM a", "v: a.y IDENTITY; w: a.x TRANSFORMATION"),
]  # fmt: skip
TSQL = [
    ("SELECT TOP 5 total = x + y, [the key] = k FROM dbo.a WITH (NOLOCK) ORDER BY y", "total: dbo.a.x TRANSFORMATION, dbo.a.y TRANSFORMATION; the key: dbo.a.k IDENTITY; rows: dbo.a.y SORT"),
    ("UPDATE s SET s.q = b.z FROM t AS s JOIN b ON b.k = s.p", {"t": "q: b.z IDENTITY, t.p JOIN, b.k JOIN"}),
    ("UPDATE t SET q = z FROM t s JOIN b ON k = p", {"t": "q: b.z IDENTITY, t.p JOIN, b.k JOIN"}),
    ("UPDATE TOP (10) t WITH (ROWLOCK) SET q += z FROM b WHERE k = p OPTION (MAXDOP 1)", "q: t.q TRANSFORMATION, b.z TRANSFORMATION, b.k FILTER, t.p FILTER"),
    ("DELETE s FROM t s JOIN b ON k = p", {"t": "p: t.p IDENTITY; q: t.q IDENTITY; rows: t.p JOIN, b.k JOIN"}),
    ("DELETE t WHERE p = 1", {"t": "p: t.p IDENTITY; q: t.q IDENTITY; rows: t.p FILTER"}),
    ("WITH d AS (SELECT *, row_number() OVER (PARTITION BY p ORDER BY q) n FROM t) DELETE FROM d WHERE n > 1", {"t": "p: t.p IDENTITY; q: t.q IDENTITY; rows: t.p FILTER, t.q FILTER"}),
    ("WITH c AS (SELECT s.q AS old, z FROM t s JOIN b ON k = p) UPDATE c SET old = z", {"t": "q: b.z IDENTITY, t.p JOIN, b.k JOIN"}),
    ("SELECT x INTO #s FROM a WHERE y = 1\nINSERT t (p) SELECT x FROM #s", {"t": "p: a.x IDENTITY, a.y FILTER"}),
    ("SELECT x INTO #s FROM a", {"#s": "x: a.x IDENTITY"}),
    ("CREATE TABLE o (id INT IDENTITY(1, 1) PRIMARY KEY, v INT, twice AS v * 2, INDEX i (v))\nINSERT INTO o SELECT z FROM b", "v: b.z IDENTITY"),
    ("SELECT v, s.value FROM a CROSS APPLY (SELECT TOP 1 z AS v FROM b WHERE b.k = a.k) c OUTER APPLY string_split(x, ',') s", "v: b.z IDENTITY; value: a.x TRANSFORMATION; rows: a.k FILTER, b.k FILTER"),
    ("SELECT v, g.n FROM a CROSS APPLY (VALUES (x), (y)) c(v) CROSS APPLY dbo.f(k) g", "v: a.x IDENTITY, a.y IDENTITY; n: a.k TRANSFORMATION"),
    ("SELECT j.m, y.value('/a', 'int') AS v FROM a CROSS APPLY OPENJSON(x) WITH (m INT '$.m') j", "m: a.x TRANSFORMATION; v: a.y TRANSFORMATION"),
    ("SELECT k, [1] AS one FROM a PIVOT (sum(x) FOR y IN ([1], [2])) p", "k: a.k IDENTITY; one: a.x AGGREGATION, a.y CONDITIONAL; rows: a.k GROUP_BY"),
    ("SELECT n, v FROM a UNPIVOT (v FOR n IN (x, y)) p", "n: SYSTEM CONSTANT; v: a.x IDENTITY, a.y IDENTITY; rows: a.x FILTER, a.y FILTER"),
    ("SELECT dateadd(dd, 1, c) AS v, datediff(day, d, getdate()) AS n, convert(varchar(8), e, 112) AS s, isnull(f, 0) AS i, iif(g = 1, 1, 0) AS j FROM u",
     "v: u.c TRANSFORMATION; n: u.d TRANSFORMATION, SYSTEM GENERATED; s: u.e TRANSFORMATION; i: u.f TRANSFORMATION CONDITIONAL; j: u.g CONDITIONAL, SYSTEM CONSTANT"),
    ("SELECT stuff((SELECT ',' + z FROM b WHERE b.k = a.k FOR XML PATH('')), 1, 1, '') AS v FROM a", "v: b.z TRANSFORMATION, a.k FILTER, b.k FILTER"),
    ("SELECT (SELECT ',' + z FROM b WHERE b.k = a.k FOR XML PATH(''), TYPE).value('.', 'varchar(9)') AS v, 'Total' = CAST(x AS XML).value('/a', 'int') FROM a", "v: b.z TRANSFORMATION, a.k FILTER, b.k FILTER; Total: a.x TRANSFORMATION"),
    ("SELECT x INTO #values FROM a UPDATE t SET @v = p = x FROM #values", {"t": "p: a.x IDENTITY"}),
    ("MERGE t AS d USING b AS s ON p = k WHEN MATCHED THEN UPDATE SET q = z WHEN NOT MATCHED BY SOURCE THEN DELETE OUTPUT $action, inserted.q INTO u (m, n);",
     {"t": "q: b.z IDENTITY, t.p JOIN, b.k JOIN", "u": "m: SYSTEM GENERATED; n: t.q IDENTITY; rows: t.p JOIN, b.k JOIN"}),
    ("WITH r AS (SELECT k, 0 AS n FROM a UNION ALL SELECT z, n + 1 FROM b JOIN r ON b.k = r.k) SELECT k FROM r", "k: a.k IDENTITY JOIN, b.z IDENTITY JOIN, b.k JOIN"),
    ("USE shop\nGO\nCREATE TABLE dbo.o (v INT)\nGO\nINSERT INTO shop.dbo.o SELECT c FROM shop..u", {"shop.dbo.o": "v: shop.u.c IDENTITY"}),
]  # fmt: skip
ORACLE = [
    ("SELECT x, z FROM a, b WHERE a.k = b.k(+) AND ROWNUM < 10", "x: a.x IDENTITY; z: b.z IDENTITY; rows: a.k FILTER, b.k FILTER"),
    ("SELECT decode(k, 1, x, y) v, nvl2(k, 1, 0) n, s.NEXTVAL id, SYSDATE d FROM a", "v: a.k CONDITIONAL, a.x TRANSFORMATION, a.y TRANSFORMATION; n: a.k CONDITIONAL, SYSTEM CONSTANT; id: SYSTEM GENERATED; d: SYSTEM GENERATED"),
    ("SELECT LEVEL n, CONNECT_BY_ROOT c r FROM u START WITH d IS NULL CONNECT BY PRIOR e = d", "n: SYSTEM GENERATED; r: u.c IDENTITY; rows: u.d FILTER JOIN, u.e JOIN"),
    ("SELECT max(x) KEEP (DENSE_RANK FIRST ORDER BY y) v, listagg(x, ',') WITHIN GROUP (ORDER BY k) l FROM a", "v: a.x AGGREGATION, a.y WINDOW; l: a.x AGGREGATION, a.k SORT"),
    ("INSERT ALL INTO t VALUES (k, x) INTO u (v) VALUES (y) SELECT * FROM a", {"t": "p: a.k IDENTITY; q: a.x IDENTITY", "u": "v: a.y IDENTITY"}),
    ("INSERT FIRST WHEN x > 0 THEN INTO t (p) VALUES (k) WHEN y > 0 THEN INTO u (v) VALUES (k) ELSE INTO w SELECT k, x, y FROM a",
     {"t": "p: a.k IDENTITY, a.x FILTER", "u": "v: a.k IDENTITY, a.x FILTER, a.y FILTER", "w": "k: a.k IDENTITY; x: a.x IDENTITY; y: a.y IDENTITY; rows: a.x FILTER, a.y FILTER"}),
    ("INSERT /*+ APPEND */ INTO t s (s.q) SELECT c FROM u@remote LOG ERRORS INTO e REJECT LIMIT 1", "q: u@remote.c IDENTITY"),
    ("MERGE INTO t USING b ON (p = k) WHEN MATCHED THEN UPDATE SET q = z WHERE z > 0 DELETE WHERE q < 0", "q: b.z IDENTITY FILTER, t.q FILTER, t.p JOIN, b.k JOIN"),
    ("UPDATE (SELECT s.q, b.z FROM t s JOIN b ON k = p) SET q = z", {"t": "q: b.z IDENTITY, t.p JOIN, b.k JOIN"}),
    ("SELECT xmlagg(xmlelement(e, x)).getclobval() v, xmltype(a.y).extract('/a').getstringval() n FROM a", "v: a.x AGGREGATION; n: a.y TRANSFORMATION"),
    ("SELECT c FROM &owner..u WHERE d = &day AND e = :1", "c: &owner..u.c IDENTITY, &owner..u.d FILTER, &owner..u.e FILTER"),
    ("SELECT x FROM a MINUS SELECT 1 FROM dual", "x: a.x IDENTITY FILTER"),
    ("SELECT j.m, column_value c FROM a, JSON_TABLE(x, '$' COLUMNS (m INT PATH '$.m')) j, TABLE(f(y))", "m: a.x TRANSFORMATION; c: a.y TRANSFORMATION"),
    ("SELECT q'[it's; fine]' || x v, nth_value(y, 2) FROM LAST OVER (ORDER BY k) n FROM a", "v: a.x TRANSFORMATION; n: a.y AGGREGATION, a.k WINDOW"),
    ("CREATE MATERIALIZED VIEW o BUILD IMMEDIATE REFRESH FAST ON COMMIT AS SELECT z FROM b WITH READ ONLY", "z: b.z IDENTITY"),
    ("CREATE TABLE s (\"v\" INT, v INT); INSERT INTO u SELECT \"v\" m, v n FROM s", "m: s.v IDENTITY; n: s.v IDENTITY"),
]  # fmt: skip
BIGQUERY = [
    ("INSERT my-project.sales.2020_out (v) SELECT c FROM `my-project.raw.events_*` e", {"my-project.sales.2020_out": "v: my-project.raw.events_*.c IDENTITY"}),
    ("CREATE OR REPLACE TABLE my-project.d.2020_out PARTITION BY DATE(x) CLUSTER BY k OPTIONS (description = 'a') AS SELECT x FROM a", {"my-project.d.2020_out": "x: a.x IDENTITY"}),
    ("SELECT * EXCEPT (k) REPLACE (x + 1 AS x) FROM a", "x: a.x TRANSFORMATION; y: a.y IDENTITY"),
    ("SELECT i.sku, n, o FROM a, UNNEST(x) AS i WITH OFFSET o, a.y AS n", "sku: a.x TRANSFORMATION; o: a.x TRANSFORMATION; n: a.y TRANSFORMATION"),
    ("SELECT (SELECT value.n FROM UNNEST(params) WHERE key = 'a') AS v FROM u", "v: u.params TRANSFORMATION FILTER"),
    ("SELECT ARRAY(SELECT AS STRUCT z, k FROM b) AS v, SAFE.f(x) AS s, x[SAFE_OFFSET(0)].m AS m FROM a", "v: b.z TRANSFORMATION, b.k TRANSFORMATION; s: a.x TRANSFORMATION; m: a.x TRANSFORMATION"),
    ("SELECT s.n FROM (SELECT STRUCT(x AS m, y AS n) AS s FROM a)", "n: a.y IDENTITY"),
    ("SELECT date_trunc(day, MONTH) AS v, date_diff(c, d, WEEK(MONDAY)) AS n, timestamp_trunc(e, DAY, 'UTC') AS s FROM u", "v: u.day TRANSFORMATION; n: u.c TRANSFORMATION, u.d TRANSFORMATION; s: u.e TRANSFORMATION"),
    ("SELECT array_agg(x IGNORE NULLS ORDER BY y LIMIT 1) AS v, countif(k > 0) AS n FROM a", "v: a.x AGGREGATION, a.y SORT; n: a.k AGGREGATION"),
    ("SELECT r.x FROM (SELECT array_agg(a ORDER BY y DESC LIMIT 1)[OFFSET(0)] AS r FROM a GROUP BY k)", "x: a.x IDENTITY, a.y SORT, a.k GROUP_BY"),
    ("CREATE TEMP FUNCTION f(v INT64) AS (v + (SELECT max(z) FROM b)); SELECT f(x) AS v FROM a", "v: a.x TRANSFORMATION, b.z AGGREGATION"),
    ("MERGE t USING b ON p = k WHEN NOT MATCHED THEN INSERT ROW", "p: b.k IDENTITY; q: b.z IDENTITY; rows: t.p JOIN, b.k JOIN"),
    ("FROM a |> WHERE y > 0 |> AGGREGATE sum(x) AS s GROUP BY k", "k: a.k IDENTITY; s: a.x AGGREGATION; rows: a.y FILTER, a.k GROUP_BY"),
    ("EXPORT DATA OPTIONS (uri = 'gs://b/*.csv', format = 'CSV') AS SELECT z FROM b", {"gs://b/*.csv": "z: b.z IDENTITY"}),
    ("CREATE TEMP FUNCTION f(v INT64) AS (v + 1); SELECT f(x) AS v, '''it's; fine''' AS s FROM a # note; more", "v: a.x TRANSFORMATION; s: SYSTEM CONSTANT"),
]  # fmt: skip
SNOWFLAKE = [
    ("SELECT x:m.n::INT AS v, f.value:id AS i, g.index FROM a, LATERAL FLATTEN(input => y) f, TABLE(FLATTEN(k)) g", "v: a.x TRANSFORMATION; i: a.y TRANSFORMATION; index: a.k TRANSFORMATION"),
    ("SELECT * EXCLUDE k RENAME (x AS v) FROM a QUALIFY row_number() OVER (PARTITION BY k ORDER BY y) = 1", "v: a.x IDENTITY; y: a.y IDENTITY; rows: a.k FILTER, a.y FILTER"),
    ("SELECT $2 AS v, iff(k, 1, 0) AS i, dateadd(month, 1, y) AS d FROM IDENTIFIER('a')", "v: a.x IDENTITY; i: a.k CONDITIONAL, SYSTEM CONSTANT; d: a.y TRANSFORMATION"),
    ("COPY INTO t FROM (SELECT $1, upper(s.$2) FROM @stage/in s) FILE_FORMAT = (TYPE = csv)", "p: @stage/in.$1 IDENTITY; q: @stage/in.$2 TRANSFORMATION"),
    ("COPY INTO @stage/out FROM b CREDENTIALS = (AWS_SECRET_KEY = 'x')", {"@stage/out": "k: b.k IDENTITY; z: b.z IDENTITY"}),
    ("SET name = 'a'; SELECT x FROM IDENTIFIER($name)", "x: a.x IDENTITY"),
    ("SELECT c FROM IDENTIFIER(:name)", "c: ${name}.c IDENTITY"),
    ("CREATE TRANSIENT TABLE o CLONE b", "k: b.k IDENTITY; z: b.z IDENTITY"),
    ("CREATE DYNAMIC TABLE o (v) TARGET_LAG = '1 minute' WAREHOUSE = w AS SELECT z FROM b", "v: b.z IDENTITY"),
    ("CREATE TABLE o (v STRING NOT NULL) COPY GRANTS AS SELECT z FROM b", "v: b.z IDENTITY"),
    ("CREATE STREAM s ON TABLE b; CREATE TASK j SCHEDULE = '5 minute' WHEN SYSTEM$STREAM_HAS_DATA('s') AS INSERT INTO t SELECT k, z FROM s", "p: b.k IDENTITY; q: b.z IDENTITY"),
    ("SET top = (SELECT max(z) FROM b); SELECT $top AS v // note; more", "v: b.z AGGREGATION"),
    ("SELECT * FROM a MATCH_RECOGNIZE (PARTITION BY k ORDER BY y MEASURES match_number() AS n, last(up.x) AS v PATTERN (up+) DEFINE up AS x > lag(x))",
     "k: a.k IDENTITY; n: SYSTEM GENERATED; v: a.x AGGREGATION; rows: a.k GROUP_BY, a.y SORT, a.x FILTER"),
]  # fmt: skip
POSTGRES = [
    ("SELECT e.key, v, n FROM a, jsonb_each(x) e, LATERAL unnest(y) WITH ORDINALITY AS s (v, n)", "key: a.x TRANSFORMATION; v: a.y TRANSFORMATION; n: a.y TRANSFORMATION"),
    ("SELECT g, (x).f, y ->> 'a' AS j FROM a, generate_series(1, k) g", "g: a.k TRANSFORMATION; f: a.x.f IDENTITY; j: a.y TRANSFORMATION"),
    ("SELECT sum(x), max(y) OVER (), (b).* FROM a, b", "sum: a.x AGGREGATION; max: a.y AGGREGATION; k: b.k IDENTITY; z: b.z IDENTITY"),
    ("SELECT r.m FROM a, jsonb_to_recordset(x) AS r (m int)", "m: a.x TRANSFORMATION"),
    ("CREATE TABLE o (LIKE b INCLUDING ALL, n int) PARTITION BY RANGE (k); CREATE TABLE o1 PARTITION OF o DEFAULT; INSERT INTO o1 TABLE a", "k: a.k IDENTITY; z: a.x IDENTITY; n: a.y IDENTITY"),
    ("COPY (SELECT z FROM b) TO '/tmp/out.csv' WITH (FORMAT csv)", {"/tmp/out.csv": "z: b.z IDENTITY"}),
    ("COPY u (v) FROM stdin;\nit's; a row\n\\.\nINSERT INTO u SELECT E'it\\'s;' || z AS v FROM b", "v: b.z TRANSFORMATION"),
    ("CREATE TABLE RawCopy AS SELECT Amount FROM RawOrders; INSERT INTO o SELECT AMOUNT FROM rawcopy", {"RawCopy": "Amount: RawOrders.Amount IDENTITY", "o": "Amount: RawCopy.Amount IDENTITY"}),
    ("CREATE TABLE s (\"V\" int, v int); INSERT INTO o SELECT V AS m, \"V\" AS n FROM s", "m: s.v IDENTITY; n: s.V IDENTITY"),
    ("CREATE TABLE s.o (v int); CREATE TABLE o (n int); SET search_path = other, s, public; INSERT INTO t (p) SELECT * FROM o", "p: s.o.v IDENTITY"),
    ("SELECT c FROM @extschema@.u WHERE d = :'day' AND e # 4 = 0", "c: @extschema@.u.c IDENTITY, @extschema@.u.d FILTER, @extschema@.u.e FILTER"),
    ("CREATE RULE r AS ON INSERT TO b DO ALSO INSERT INTO t VALUES (new.k, new.z)", "p: b.k IDENTITY; q: b.z IDENTITY"),
    ("PREPARE p (int) AS INSERT INTO t SELECT z, $1 FROM b; EXECUTE p (1)", "p: b.z IDENTITY; q: SYSTEM CONSTANT"),
]  # fmt: skip
MYSQL = [
    ("INSERT IGNORE t SET p = 1, q = (SELECT max(z) FROM b)", "p: SYSTEM CONSTANT; q: b.z AGGREGATION"),
    ("INSERT LOW_PRIORITY INTO t PARTITION (p0) SELECT k, z FROM b FORCE INDEX (i)", "p: b.k IDENTITY; q: b.z IDENTITY"),
    ("INSERT INTO u (v) SELECT z FROM b ON DUPLICATE KEY UPDATE n = VALUES(n)", "v: b.z IDENTITY; n: SYSTEM CONSTANT"),
    ("UPDATE t, b SET q = z, z = 0 WHERE p = k", {"t": "q: b.z IDENTITY, t.p FILTER, b.k FILTER", "b": "z: SYSTEM CONSTANT, t.p FILTER, b.k FILTER"}),
    ("CREATE TABLE o (`key` INT, `index` VARCHAR(9), KEY by_key (`key`), UNIQUE KEY (`index`), CONSTRAINT c CHECK (1)) ENGINE=InnoDB; INSERT INTO o SELECT * FROM b", "key: b.k IDENTITY; index: b.z IDENTITY"),
    ("/*!50001 CREATE ALGORITHM=MERGE */ /*!50013 DEFINER=`root`@`%` SQL SECURITY DEFINER */ /*!50001 VIEW v AS select `b`.`z` AS `n` from `b` */", {"v": "n: b.z IDENTITY"}),
    ("SELECT group_concat(DISTINCT x ORDER BY y SEPARATOR ',') AS v, timestampdiff(DAY, k, now()) AS n FROM a", "v: a.x AGGREGATION, a.y SORT; n: a.k TRANSFORMATION, SYSTEM GENERATED"),
    ("SELECT z FROM b INTO OUTFILE '/tmp/out' FIELDS TERMINATED BY ','", {"/tmp/out": "z: b.z IDENTITY"}),
    ("SELECT x FROM a JOIN b JOIN t WHERE z = 'it\\'s; fine'", "x: a.x IDENTITY, b.z FILTER"),
]  # fmt: skip
OTHERS = [
    ("teradata", "SEL x (TITLE 'X'), y (FORMAT '999') AS v, k (NAMED n) FROM a", "x: a.x IDENTITY; v: a.y IDENTITY; n: a.k IDENTITY"),
    ("teradata", "CREATE MULTISET VOLATILE TABLE s, NO LOG AS (SEL z FROM b) WITH DATA PRIMARY INDEX (z) ON COMMIT PRESERVE ROWS; COLLECT STATS ON s; INS INTO t (p) SEL z FROM s", "p: b.z IDENTITY"),
    ("teradata", ".LOGON host/me,pw\nREPLACE VIEW v AS LOCKING ROW FOR ACCESS SELECT z FROM b;\n.QUIT", {"v": "z: b.z IDENTITY"}),
    ("teradata", "SELECT x TITLE 'X', y AS v (TITLE 'Y', FORMAT '9'), k (INTEGER, NAMED n) FROM a", "x: a.x IDENTITY; v: a.y IDENTITY; n: a.k IDENTITY"),
    ("redshift", "CREATE TABLE #s AS SELECT z FROM b; INSERT INTO u SELECT * FROM #s", "z: b.z IDENTITY"),
    ("teradata", "UPDATE s FROM t s, b SET q = z WHERE p = k", {"t": "q: b.z IDENTITY, t.p FILTER, b.k FILTER"}),
    ("teradata", "CREATE SET TABLE o, FALLBACK (v INT TITLE 'V', n INT) PRIMARY INDEX (v); INSERT INTO o SELECT * FROM b", "v: b.k IDENTITY; n: b.z IDENTITY"),
    ("clickhouse", "WITH x + 1 AS n SELECT n AS v, e, sumIf(k, k > 0) AS s FROM a FINAL ARRAY JOIN y AS e PREWHERE k = 1", "v: a.x TRANSFORMATION; e: a.y TRANSFORMATION; s: a.k AGGREGATION; rows: a.k FILTER"),
    ("clickhouse", "CREATE MATERIALIZED VIEW v ON CLUSTER c TO t AS SELECT z AS q, multiIf(k = 1, 1, 0) AS p FROM b", {"t": "q: b.z IDENTITY; p: b.k CONDITIONAL, SYSTEM CONSTANT"}),
    ("clickhouse", "ALTER TABLE t UPDATE q = p WHERE p > 0", "q: t.p IDENTITY FILTER"),
    ("redshift", "UNLOAD ('SELECT z FROM b') TO 's3://bucket/out' IAM_ROLE 'r'", {"s3://bucket/out": "z: b.z IDENTITY"}),
    ("redshift", "CREATE TABLE o DISTKEY (z) SORTKEY (z) AS SELECT dateadd(day, 1, z) AS z FROM b; CREATE VIEW v AS SELECT z FROM o WITH NO SCHEMA BINDING", "z: b.z TRANSFORMATION"),
    ("trino", "CREATE TABLE o WITH (format = 'ORC') AS SELECT v, approx_distinct(k) AS n FROM a CROSS JOIN UNNEST(x) AS s (v) GROUP BY 1", "v: a.x TRANSFORMATION; n: a.k AGGREGATION; rows: a.x GROUP_BY"),
    ("athena", "CREATE EXTERNAL TABLE `o` (`v` INT) LOCATION 's3://b/'; INSERT INTO \"o\" SELECT z FROM b", "v: b.z IDENTITY"),
    ("duckdb", "SELECT lower(x).concat(a.y).upper() AS v FROM a", "v: a.x TRANSFORMATION, a.y TRANSFORMATION"),
    ("ansi", "SELECT k, [1] FROM a PIVOT (sum(x) FOR y IN ([1])) p", "k: a.k IDENTITY; 1: a.x AGGREGATION, a.y CONDITIONAL; rows: a.k GROUP_BY"),
    ("ansi", "SELECT convert(money, c) AS v, map['a', d] AS m, e.value('/a', 'int') AS n FROM u", "v: u.c TRANSFORMATION; m: u.d TRANSFORMATION; n: u.e TRANSFORMATION"),
    ("duckdb", "PIVOT a ON y IN (1, 2) USING sum(x)", "k: a.k IDENTITY; 1: a.x AGGREGATION, a.y CONDITIONAL; 2: a.x AGGREGATION, a.y CONDITIONAL; rows: a.k GROUP_BY"),
    ("duckdb", "SELECT COLUMNS('^[xy]$') FROM a", "x: a.x IDENTITY; y: a.y IDENTITY"),
    ("duckdb", "SELECT v FROM read_csv('f.csv')", "v: f.csv.v IDENTITY"),
    ("sqlite", "CREATE TABLE o (v, n AS (v + 1), m); INSERT INTO o SELECT * FROM [b]", "v: b.k IDENTITY; m: b.z IDENTITY"),
    ("doris", "CREATE TABLE o (v INT, n BIGINT SUM) AGGREGATE KEY (v) DISTRIBUTED BY HASH (v) BUCKETS 1; INSERT INTO o WITH LABEL l SELECT * FROM b", "v: b.k IDENTITY; n: b.z IDENTITY"),
]  # fmt: skip
GROUPS = {
    "hive": HIVE,
    "spark": HIVE + SPARK,
    "tsql": TSQL,
    "oracle": ORACLE,
    "bigquery": BIGQUERY,
    "snowflake": SNOWFLAKE,
    "postgres": POSTGRES,
    "mysql": MYSQL,
}
CASES = [(dialect, *case) for dialect, cases in GROUPS.items() for case in cases] + OTHERS


@pytest.mark.parametrize(
    ("dialect", "sql", "edges"), CASES, ids=[f"{case[0]}: {case[1][:70]}" for case in CASES]
)
def test_edges(dialect, sql, edges):
    assert_exactly(read(sql, dialect), edges)


# What only the dialect's name can tell: which names its database makes up, and how it folds case.
NEEDS_ITS_NAME = (
    "`_c1`",
    "SELECT sum(x), max(y)",
    'CREATE TABLE s ("V"',
    "range(10)",
)
LENIENT = [
    case for case in HIVE + SPARK + MYSQL + POSTGRES if not any(part in case[0] for part in NEEDS_ITS_NAME)
]


@pytest.mark.parametrize(("sql", "edges"), LENIENT, ids=[case[0][:70] for case in LENIENT])
def test_the_default_takes_hive_spark_mysql_and_postgresql_untold(sql, edges):
    assert_exactly(read(sql), edges)


# These are query languages of their own, with no INSERT.
NOT_SQL = {"dax", "prql"}


@pytest.mark.parametrize("dialect", sorted(set(DIALECTS) - NOT_SQL))
def test_every_dialect_reads_plain_sql(dialect):
    sql = """
        -- a note; and more
        CREATE VIEW v AS SELECT k, CASE WHEN x > 0 THEN y END AS n FROM a;
        INSERT INTO t SELECT v.k, SUM(COALESCE(n, z)) FROM v JOIN b ON v.k = b.k WHERE z <> ';' GROUP BY v.k
    """

    assert_exactly(
        read(sql, dialect),
        "p: a.k IDENTITY; q: a.x CONDITIONAL, a.y AGGREGATION CONDITIONAL, b.z AGGREGATION CONDITIONAL;"
        "rows: a.k JOIN GROUP_BY, b.k JOIN, b.z FILTER",
    )
