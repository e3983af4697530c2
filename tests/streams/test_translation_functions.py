"""Each listed function gives on Flink what it gives on DuckDB."""

import random
import re
from datetime import datetime, timedelta
from decimal import Decimal
from pathlib import Path

import pytest

from headwater.engine.streams.translation import aggregates, functions
from headwater.spec.nodes.on_flink import FUNCTIONS
from tests.streams.two_engines import engines  # noqa: F401

TEXTS = [
    "",
    " ",
    "a",
    "Ab c",
    " pad\u3000",
    "straße İǅ",
    "青山，茶",
    "😀x😀",
    "，",
    "a,b,,c",
    "50%_\\",
    "x\ny\n",
    "it's",
    "12.5kg",
]
POOLS = {
    "i INTEGER": ["0", "1", "-1", "2", "3", "-7", "15", "-25", "40000"],
    "k SMALLINT": ["0", "1", "2", "3", "5", "-1", "-2", "-9"],
    "big BIGINT": ["0", "7", "9007199254740993", "9223372036854775807", "-9223372036854775808"],
    "u UBIGINT": ["0", "7", "18446744073709551615"],
    "m DECIMAL(12,2)": ["0", "0.05", "-0.05", "1", "2.5", "-2.5", "19.99", "-1234567.55"],
    "w DECIMAL(38,10)": ["0", "0.0000000001", "2.5", "-123456789012345.6789012345"],
    "part DECIMAL(2,2)": ["0", "0.5", "-0.07"],
    "x DOUBLE": ["0", "-0.0", "0.1", "2.5", "-2.5", "3.735", "1", "2e-3", "1e-7", "1e15", "1e16", "2e23", "1e308", "5e-324", "nan", "inf", "-inf"],
    "y DOUBLE": ["0", "0.25", "2.5", "-1024", "3"],
    "r FLOAT": ["0", "0.1", "-2.5", "16777216", "3e38", "nan"],
    "b BOOLEAN": ["true", "false"],
    "s VARCHAR": TEXTS,
    "s2 VARCHAR": [*TEXTS, ",", "x", "%a%", "_", "😀", "a%"],
    "n VARCHAR": ["4", " 4 ", "+4", "-4.0", "4.6", "4.", ".5", "1e2", "15e-1", "0.125", "300", "9223372036854775808", "1e400", "nan", "-inf", "", "four", "4 5", "TRUE", "no", "1"],
    "iso VARCHAR": ["2024-02-29", "2023-02-29", "2024/1/5", " 1969-12-31 23:59:59.9999995", "2024-03-31T02:30", "2024-10-27 02:30:00", "2024-06-01T00:00:00Z", "2024-06-01 01:02:03.5+05:30", "05/01/2024", "", "soon"],
    "d DATE": ["0001-03-01", "1582-10-10", "1969-12-31", "2021-01-03", "2024-01-31", "2024-02-29", "9998-12-31"],
    "ts TIMESTAMP": ["1000-01-01", "1969-12-31 23:59:59.999999", "2024-01-31 12:34:56.789", "2024-03-31 02:30:00", "2024-10-27 02:30:00", "2024-12-30"],
    "tz TIMESTAMPTZ": ["1969-12-31 23:59:59.5Z", "2024-03-30 01:30:00Z", "2024-10-26 00:30:00Z", "2024-10-27 00:30:00Z", "2024-10-27 01:30:00Z", "2024-12-31 23:30:00.000001Z"],
}  # fmt: skip
OF_ONE_ROW = r"""
i + k; i - big // 4; i * k; -i; CASE WHEN k <> 0 THEN i // k END; i % -4; i / k; big // 2 + 1; m + i; m - w; m * m; m * 1.5; m % 0.3; -m; m / 3; w / y
x + y; x * y; x - r; x / y; x % y; -x; r * 2; i + 0.5; y + i
i = k; i <> m; big > 5; u >= 7; m <= w; x = y; x > y; x = x; r < 1; s < s2; s >= '，'; s = 'a'; d < ts; ts <= tz; d > '2021-01-03'; b < true
i = '1.5'; i IS DISTINCT FROM k; x IS NOT DISTINCT FROM -x; s IS NULL; x IS NOT NULL; b IS TRUE; b IS NOT FALSE
b AND i > 0; b OR NOT i > 0; i BETWEEN k AND 3; s NOT BETWEEN 'a' AND '😀'; i IN (1, 2, k); i NOT IN (1, NULL); s IN ('a', 'Ab c', ''); x IN (0, 2.5)
s LIKE s2; s NOT LIKE '_'; s LIKE '%\'; s ILIKE 'ab%'; s || s2; s || i || m
CASE WHEN b THEN 'a' WHEN i > 0 THEN 'longer' END; CASE k WHEN 1 THEN m WHEN i THEN 0.125 ELSE i END; CASE WHEN b THEN d ELSE ts END
if(b, s, 'it''s 茶 😀 \u0041 "q" `'); coalesce(i, m, 0); ifnull(s, 'none'); nullif(i, k); nullif(s, ''); nullif(x, 0)
greatest(i, k, 1); least(m, i); greatest(s, s2); least(x, 2.5); greatest(d, ts)
1; NULL::INT; 1.50; 1e-3; 'inf'::DOUBLE; 'text'; DATE '2024-02-29' + 1; TIMESTAMP '1969-12-31 23:59:59.000001'; TIMESTAMPTZ '2024-10-27 02:30:00.5'; -9223372036854775808
cast(i AS BIGINT); i::DOUBLE; i::DECIMAL(12,2); m::DOUBLE; w::DOUBLE; r::DOUBLE; b::INT; i::BOOLEAN; x::BOOLEAN; u::DOUBLE; big::FLOAT
i::TEXT; m::TEXT; w::TEXT; part::TEXT; x::TEXT; b::TEXT; d::TEXT; ts::TEXT; tz::TEXT
try_cast(n AS INT); try_cast(n AS TINYINT); try_cast(n AS BIGINT); try_cast(n AS DECIMAL(5,2)); try_cast(n AS DOUBLE); try_cast(n AS FLOAT); try_cast(n AS BOOLEAN)
try_cast(big AS INT); try_cast(u AS BIGINT); try_cast(i AS UTINYINT); try_cast(m AS INT); try_cast(w AS DECIMAL(4,1)); try_cast(x AS BIGINT); try_cast(x AS DECIMAL(20,3)); try_cast(x AS FLOAT)
try_cast(iso AS DATE); try_cast(iso AS TIMESTAMP); try_cast(iso AS TIMESTAMPTZ); ts::DATE; d::TIMESTAMP; ts::TIMESTAMPTZ; tz::TIMESTAMP; tz::DATE
abs(i); abs(m); abs(x); sign(i); sign(m); sign(x); sqrt(abs(x)); round(m); round(m, 1); round(m, -1); round(i, -1); round(x); round(x, 2); round(x, -1); round(m / 3, 2)::DECIMAL(12,2)
floor(m); floor(x); floor(i); ceil(m); ceiling(x); trunc(m); trunc(x); trunc(m, 1)
length(s); lower(s); upper(s); trim(s); ltrim(s); rtrim(s); trim(s, s2); md5(s); replace(s, s2, '$1'); concat(s, i, NULL); concat_ws(s2, s, n)
substring(s, k); substr(s, k, i); left(s, k); right(s, k); lpad(s, k, '😀.'); rpad(s, 6, '-'); split_part(s, s2, k); split_part(s, ',', 2)
contains(s, s2); starts_with(s, s2); ends_with(s, s2); strpos(s, s2)
regexp_matches(s, '^\w+\s?.$'); regexp_matches(s, 'y$'); regexp_full_match(s, '[^,\s]*|\d+\.\dkg'); regexp_extract(s, '([a-c]),(x)?', 1); regexp_extract(s, '.x'); regexp_replace(s, '(\w)(,)', '\2$\10'); regexp_replace(s, '[\s,]+', '_', 'g')
year(d); quarter(d); month(tz); week(d); day(ts); dayofweek(d); isodow(d); dayofyear(ts); hour(tz); minute(ts); second(ts); extract(year FROM tz); date_part('dow', ts)
date_trunc('year', d); date_trunc('quarter', ts); date_trunc('month', tz); date_trunc('week', ts); date_trunc('day', tz); date_trunc('hour', ts); date_trunc('minute', ts); date_trunc('second', ts)
date_diff('year', d, ts); date_diff('quarter', d, ts); date_diff('month', d, ts); date_diff('week', d, ts); date_diff('day', d, ts); date_diff('hour', d, ts); date_diff('minute', ts, d); date_diff('second', d, ts)
d + k; d - 1; d - DATE '2024-01-01'; d + INTERVAL 1 MONTH; ts - INTERVAL '1 year 2 days 3.5 seconds'; tz + INTERVAL 1 DAY; tz - INTERVAL 2 HOUR; tz + INTERVAL 7 MONTH; last_day(ts)
strftime(ts, '%d.%m.%Y %H:%M:%S.%f %%'); strftime(tz, '%Y%m%d%H'); strftime(d, '%Y'); try_strptime(iso, '%d/%m/%Y'); try_strptime(iso, '%Y-%m-%d %H:%M:%S'); strptime(strftime(ts, '%Y%m%d %f'), '%Y%m%d %f')
now() > tz; current_timestamp > tz; current_date > d
"""
OF_GROUPS = """
count(*); count(s); count(DISTINCT x); count_if(b); sum(i); sum(m); sum(w); sum(m * m); sum(y); sum(big // 1000); avg(i); avg(-m); avg(y)
min(s); max(s); min(x + 0); max(x + 0); min(big); max(m); min(d); max(ts); max(tz); bool_and(b); bool_or(b)
sum(i) FILTER (WHERE b); count(*) FILTER (WHERE i > 0); round(avg(-m), 2)::DECIMAL(12,2); k + sum(i)
"""
OVER_WINDOWS = "row_number(); rank(); dense_rank(); lag(s); lag(ts, 2); lead(i, 1, 0); sum(i); avg(m); avg(i); min(s); count(*); y / sum(y)"


def cases(text):
    return {case: case for case in re.split(r"; |\n", text.strip())}


def test_each_listed_function_has_a_case_a_translation_and_an_entry_in_the_manual():
    manual = (Path(__file__).parents[2] / "docs/systems/flink.md").read_text().partition("## Dataflows")[2]

    assert set(re.findall(r"\b([a-z]\w+)\(", OF_ONE_ROW + OF_GROUPS + OVER_WINDOWS)) == FUNCTIONS
    assert set(re.findall(r"`(\w+)`", manual)) >= FUNCTIONS
    assert FUNCTIONS - {"cast", "try_cast", "extract", "if", "ifnull"} == {
        *functions.FUNCTIONS,
        *aggregates.AGGREGATES,
        *aggregates.PLACES,
    }


def drawn_at_random():
    """Numbers of every size, and times around the days when clocks have changed at midnight."""
    chance = random.Random(1)

    def numbers(digits, scales):
        sizes = (10 ** chance.randint(1, digits) - 1 for _ in range(3000))
        return [f"{chance.randint(-size, size)}e-{chance.choice(scales)}" for size in sizes]

    days = [datetime(2017, 10, 15), datetime(2018, 2, 18), datetime(2017, 3, 15), datetime(2017, 7, 18)]
    times = [str(day + timedelta(minutes=30 * n)) for day in days for n in range(-100, 100)]
    return POOLS | {
        "m DECIMAL(12,2)": [f"{Decimal(text):f}" for text in numbers(8, [2])],
        "w DECIMAL(38,10)": [f"{Decimal(text):f}" for text in numbers(27, [10])],
        "x DOUBLE": numbers(19, range(9)),
        "r FLOAT": numbers(9, range(9)),
        "d DATE": [str(datetime(1900, 1, 1) + timedelta(chance.randrange(70_000)))[:10] for _ in range(3000)],
        "ts TIMESTAMP": times,
        "tz TIMESTAMPTZ": [f"{text}Z" for text in times],
    }


@pytest.mark.servers
@pytest.mark.parametrize(
    ("zone", "count", "pools"),
    [
        pytest.param("Europe/Berlin", 800, POOLS.copy, id="edges"),
        pytest.param("America/Sao_Paulo", 5000, drawn_at_random, id="random", marks=pytest.mark.long),
    ],
)
def test_they_give_equal_values_types_and_edges(engines, zone, count, pools):  # noqa: F811
    engines.drawn("t", count, pools())
    engines.parallelism = 1  # Each TaskManager would compile all of the expressions.
    order = [{"column": "id", "descending": True}]
    nodes = [
        {"name": "computed", "type": "compute", "input": "t", "columns": cases(OF_ONE_ROW)},
        {"name": "grouped", "type": "aggregate", "input": "t", "by": ["k", "n"], "columns": cases(OF_GROUPS)},
        {
            "name": "windowed",
            "type": "window",
            "input": "t",
            "by": ["n"],
            "order": order,
            "columns": cases(OVER_WINDOWS),
        },
    ]

    assert engines.differences(nodes, ["computed", "grouped", "windowed"], timezone=zone) == {}
