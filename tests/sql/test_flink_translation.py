"""Queries from DuckDB and PostgreSQL, written as Flink SQL."""

import pytest
import sqlglot
from sqlglot.errors import UnsupportedError

from headwater.sql.flink import Flink

# Over t (id INT, n INT, name STRING, seen TIMESTAMP, doc STRING).
TRANSLATIONS = [
    (
        "postgres",
        r"SELECT log(id), concat_ws('-', 'a', id), E'it\'s' FROM t",
        "SELECT LOG10(id), CONCAT_WS('-', 'a', CAST(id AS STRING)), 'it''s' FROM t",
    ),
    ("duckdb", 'SELECT id AS "user id", n AS value FROM t', "SELECT id AS `user id`, n AS `value` FROM t"),
    (
        "duckdb",
        "SELECT id / 2, id // 2 FROM t",
        "SELECT CAST(id AS DOUBLE) / 2, CAST(CAST(id AS DOUBLE) / 2 AS BIGINT) FROM t",
    ),
    (
        "postgres",
        "SELECT id / 2, n::text, '2031-02-03'::date FROM t",
        "SELECT id / 2, CAST(n AS STRING), CAST('2031-02-03' AS DATE) FROM t",
    ),
    (
        "postgres",
        "SELECT name || id + 1 FROM t WHERE name ILIKE 'A%'",
        "SELECT CAST(name AS STRING) || CAST(id + 1 AS STRING) FROM t WHERE LOWER(name) LIKE LOWER('A%')",
    ),
    (
        "postgres",
        "SELECT id FROM t WHERE name NOT ILIKE 'A%' AND n IS NOT NULL AND id NOT IN (1, 9)",
        "SELECT id FROM t WHERE LOWER(name) NOT LIKE LOWER('A%') AND n IS NOT NULL AND NOT id IN (1, 9)",
    ),
    (
        "duckdb",
        "SELECT id FROM t ORDER BY n, id DESC LIMIT 2",
        "SELECT id FROM t ORDER BY n NULLS LAST, id DESC LIMIT 2",
    ),
    (
        "duckdb",
        "SELECT id % 2 AS odd, upper(name), count(*) FROM t GROUP BY odd, 2",
        "SELECT id % 2 AS odd, UPPER(name), COUNT(*) FROM t GROUP BY id % 2, UPPER(name)",
    ),
    (
        "duckdb",
        "SELECT name, 'k', sum(n) FROM t GROUP BY ALL",
        "SELECT name, 'k', SUM(n) FROM t GROUP BY name",
    ),
    (
        "postgres",
        "SELECT DISTINCT ON (name) name, id FROM t ORDER BY name, id DESC",
        "SELECT name, id FROM (SELECT name AS name, id AS id, ROW_NUMBER() OVER (PARTITION BY name ORDER BY name NULLS LAST, id DESC NULLS FIRST) AS _row_number FROM t) AS _t WHERE _row_number = 1",
    ),
    (
        "duckdb",
        "SELECT id FROM t SEMI JOIN u ON t.id = u.n",
        "SELECT id FROM t WHERE EXISTS(SELECT 1 FROM u WHERE t.id = u.n)",
    ),
    (
        "duckdb",
        "SELECT count_if(n > 1), bool_or(n > 1), median(id), string_agg(DISTINCT 'x', '-') FROM t",
        "SELECT COUNT(CASE WHEN n > 1 THEN 1 END), MAX(n > 1), PERCENTILE(id, 0.5), LISTAGG(DISTINCT 'x', '-') FROM t",
    ),
    (
        "postgres",
        "SELECT greatest(id, n), concat(name, id) FROM t",
        "SELECT GREATEST(COALESCE(id, n), COALESCE(n, id)), CONCAT_WS('', CAST(name AS STRING), CAST(id AS STRING)) FROM t",
    ),
    (
        "postgres",
        "SELECT seen + INTERVAL '1 day 300 minutes', seen - INTERVAL '250 milliseconds' FROM t",
        "SELECT seen + (INTERVAL '1' DAY + INTERVAL '300' MINUTE(3)), seen - INTERVAL '0.250' SECOND FROM t",
    ),
    (
        "postgres",
        "SELECT date_trunc('month', seen), date_trunc('week', seen), extract(dow FROM seen) FROM t",
        "SELECT FLOOR(seen TO MONTH), (FLOOR((seen - INTERVAL '1' DAY) TO WEEK) + INTERVAL '1' DAY), (EXTRACT(DOW FROM seen) - 1) FROM t",
    ),
    (
        "duckdb",
        "SELECT date_diff('day', seen, TIMESTAMP '2031-03-01 01:00:00'), day(seen) FROM t",
        "SELECT TIMESTAMPDIFF(DAY, FLOOR(CAST(seen AS TIMESTAMP) TO DAY), FLOOR(CAST('2031-03-01 01:00:00' AS TIMESTAMP) TO DAY)), DAYOFMONTH(seen) FROM t",
    ),
    (
        "duckdb",
        "SELECT strftime(seen, '%Y-%m-%dT%H:%M'), strptime('03/02/2031 04', '%d/%m/%Y %H') FROM t",
        "SELECT DATE_FORMAT(seen, 'yyyy-MM-dd''T''HH:mm'), TO_TIMESTAMP('03/02/2031 04', 'dd/MM/yyyy HH') FROM t",
    ),
    (
        "postgres",
        "SELECT length(name), strpos(name, 'n'), lpad(name, 5), split_part(name, 'n', 2) FROM t",
        "SELECT CHAR_LENGTH(name), LOCATE('n', name), LPAD(name, 5, ' '), COALESCE(SPLIT(name, 'n')[2], '') FROM t",
    ),
    (
        "duckdb",
        "SELECT regexp_replace(name, 'n', '$', 'g'), regexp_matches(name, '^a'), ltrim(name, 'a') FROM t",
        "SELECT REGEXP_REPLACE(name, 'n', '$'), REGEXP(name, '^a'), TRIM(LEADING 'a' FROM name) FROM t",
    ),
    (
        "duckdb",
        "SELECT doc ->> '$.a', doc ->> 'b' FROM t",
        "SELECT JSON_VALUE(doc, '$.a'), JSON_VALUE(doc, '$.b') FROM t",
    ),
    (
        "duckdb",
        "SELECT [id, n][1], list_contains([id, 7], 1), round(n * 1.26, 1), power(id, 2), ln(id) FROM t",
        "SELECT ARRAY[id, n][1], ARRAY_CONTAINS(ARRAY[id, 7], 1), ROUND(n * 1.26, 1), POWER(id, 2), LN(id) FROM t",
    ),
    (
        "postgres",
        "SELECT id, x FROM t, unnest(ARRAY[id, 7]) AS u(x)",
        "SELECT id, x FROM t, UNNEST(ARRAY[id, 7]) AS u(x)",
    ),
    (
        "postgres",
        "CREATE TABLE u (id bigint PRIMARY KEY, tags text[] NOT NULL, at timestamptz, raw bytea, price numeric(9, 2))",
        "CREATE TABLE u (id BIGINT PRIMARY KEY NOT ENFORCED, tags ARRAY<STRING> NOT NULL, `at` TIMESTAMP_LTZ, `raw` BYTES, price DECIMAL(9, 2))",
    ),
    ("postgres", "ALTER TABLE u ADD COLUMN a int, ADD COLUMN b text", "ALTER TABLE u ADD (a INT, b STRING)"),
]


def translate(sql, dialect):
    [written] = sqlglot.transpile(sql, read=dialect, write=Flink, unsupported_level=sqlglot.ErrorLevel.RAISE)
    return written


@pytest.mark.parametrize(("dialect", "sql", "flink"), TRANSLATIONS)
def test_a_query_is_written_in_flinks_words(dialect, sql, flink):
    assert translate(sql, dialect) == flink
    assert translate(flink, Flink) == flink


@pytest.mark.parametrize(
    ("sql", "message"),
    [
        ("SELECT levenshtein(a, b)", "Flink has no function LEVENSHTEIN"),
        ("SELECT * EXCLUDE (a) FROM t", "cannot leave columns out"),
        ("SELECT string_agg(a, ',' ORDER BY b) FROM t", "LISTAGG has no order"),
        ("SELECT regexp_replace(a, 'b', 'c')", "replaces every match"),
        (r"SELECT regexp_replace(a, '(b)', '\1', 'g')", "cannot refer to a group"),
        ("SELECT strftime(a, '%U')", "no format for %U"),
        ("SELECT a & 1", "Flink has no BitwiseAnd"),
        ("SELECT a::GEOMETRY", "Flink has no type GEOMETRY"),
        ("CREATE TABLE t (a INT DEFAULT 1)", "Flink has no default constraint"),
        ("INSERT INTO t SELECT 1 ON CONFLICT DO NOTHING", "INSERT has no CONFLICT clause"),
        ("WITH RECURSIVE r AS (SELECT 1 UNION ALL SELECT * FROM r) SELECT * FROM r", "no recursive queries"),
    ],
)
def test_what_flink_cannot_say_is_reported(sql, message):
    with pytest.raises(UnsupportedError, match=message):
        translate(sql, "duckdb")
