"""Headwater's functions for Flink, against DuckDB on texts that are made at random.

They are called in the planner's JVM, so no job runs. One may refuse a text, but never read it differently.
"""

import random
import unicodedata
from datetime import datetime

import duckdb
import pytest
from py4j.protocol import Py4JJavaError
from sqlglot import exp

from headwater.connectors.cancellation import Cancellation
from headwater.engine.dataflow.casts import Casts
from headwater.engine.dataflow.operators import parse_json
from headwater.engine.streams.translation.library import CLASS, library_jar

pytestmark = [pytest.mark.servers, pytest.mark.long]

NUMBERS = [*"0123456789", *"0011..eE+-_x \t", "00", "inf", "nan", "inity", "999999999", "\u00a0"]
TIMES = [
    *"-/ T:.Z+0112359",
    "2024-02-29",
    "2024-02-29 ",
    "0001-1-1T",
    "12",
    "24",
    "00",
    "5",
    "60",
    "12:30",
    "23:59:59",
    "+02",
    "1234567",
    " UTC",
]
JSON = [
    *'{}[]",: -.e0',
    '{"a":',
    '{"a":',
    "}",
    "[1,",
    '"a"',
    '"\\u00e9\\t"',
    "\\",
    "1.50",
    "-0",
    "1E400",
    "123456789012345678901",
    "null",
    "true",
    "NaN",
    "\x7f",
]


@pytest.fixture(scope="module")
def function(planner):
    loader = planner.loader([library_jar(Cancellation())])
    return lambda name: loader.loadClass(f"{CLASS}${name}").newInstance().eval


def texts(parts, examples):
    """The examples, with up to two of the parts put in anywhere."""
    chance, found = random.Random(1), set()
    for text in chance.choices(examples, k=700):
        for part in chance.choices(parts, k=chance.randint(0, 2)):
            at = chance.choice([len(text), chance.randint(0, len(text))])
            text = text[:at] + part + text[at + chance.randint(0, 1) :]
        found.add(text)
    return sorted(found)


def disagreements(given, expression, own, *macros):
    found, read = [], 0
    with duckdb.connect() as connection:
        for macro in macros:
            connection.execute(macro)
        for text in given:
            try:
                got = own(text)
            except Py4JJavaError as error:
                if str(error.java_exception.getMessage()).startswith("on Flink"):
                    continue
                got = "fails"
            try:
                ((wanted,),) = connection.execute(
                    f"SELECT {expression} FROM (SELECT $1::VARCHAR AS x)", [text]
                ).fetchall()
            except duckdb.Error:
                wanted = "fails"
            read += wanted not in (None, "fails")
            if got != wanted and not (got != got and wanted != wanted):
                found.append((text, got, wanted))
    assert read > 10
    return found


@pytest.mark.parametrize(
    ("native", "name", "arguments"),
    [
        ("INTEGER", "toInteger", (-(2**31), 2**31 - 1, "sql", "")),
        ("DECIMAL(12,2)", "toDecimal", ("sql", "", 12, 2)),
        ("DOUBLE", "toDouble", ("sql", "")),
    ],
)
def test_numbers(function, native, name, arguments):
    casts, own = Casts(), function(name)
    expression = casts.checked(exp.column("x"), native, or_null=True).sql("duckdb")

    assert (
        disagreements(
            texts(NUMBERS, ["", "1", "-12.50", "1.5e1", "2147483647", "100e-2"]),
            expression,
            lambda x: own(x, *arguments),
            *casts.macros.values(),
        )
        == []
    )


def time_of(found):
    return found and datetime.fromisoformat(found.toString())


def test_times(function):
    cast, parsed = function("toTimestamp"), function("parsed")
    given = texts(
        TIMES, ["2024-02-29", "2024/2/1T1:02", "2024-02-29 23:59:59", "0099-12-31 00:00:00.5+05:30"]
    )

    assert (
        disagreements(given, "TRY_CAST(x AS TIMESTAMP)", lambda x: time_of(cast(x, "UTC", "sql", ""))) == []
    )
    for pattern in ("%Y-%m-%d %H:%M:%S", "%Y-%m-%d %H:%M:%S.%f", "%Y%m%d"):
        given = texts(
            TIMES, [datetime(2024, n, 2 * n, n, 5 * n - 1, 7, n).strftime(pattern) for n in range(1, 13)]
        )
        assert (
            disagreements(
                given, f"try_strptime(x, '{pattern}')", lambda x, p=pattern: time_of(parsed(x, p, "sql", ""))
            )
            == []
        )


def test_json(function):
    own = function("jsonText")
    given = texts(
        JSON,
        ['{"a": -0}', '{"a": 1.50}', '{"a": "x"}', '{"b": 0, "a": [1, {"c": "d"}, ]}', '{"a": NaN}', "7"],
    )

    for path in ("$", "$.a"):
        assert (
            disagreements(given, f"json_text(x, '{path}')", lambda x, p=path: own(x, p), parse_json._MACROS)
            == []
        )


def test_the_case_of_each_letter_that_java_11_knows(function):
    letters = "".join(c for c in map(chr, range(1, 0x2000)) if unicodedata.ucd_3_2_0.category(c) != "Cn")

    for name in ("upper", "lower"):
        ((wanted,),) = duckdb.execute(f"SELECT {name}($1)", [letters]).fetchall()
        assert [
            (c, got)
            for c, got, own in zip(letters, function(name)(letters), wanted, strict=True)
            if got != own
        ] == []
