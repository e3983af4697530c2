# ruff: noqa: F811
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal as D

import pytest

from headwater.engine.quality.results import Bin, Frequency
from headwater.errors import BuildError
from tests.quality.measuring import at, checked, new_place, place, profiled  # noqa: F401

COLUMNS = {
    "id": "int",
    "tier": "text",
    "amount": "money",
    "fee": "float",
    "email": "text",
    "sku": "text",
    "shipped": "date",
    "seen": "instant",
    "paid": "flag",
    "unset": "text",
}


def orders(count):
    now = datetime.now(UTC).replace(microsecond=0)
    return [
        (
            n,
            ["gold", "gold", "Gold", "gold ", "${x}"][n % 5],
            D(n) / 4,
            n / 10 - 1,
            f"user{n}@example.org" if n % 10 else None,
            f"S-{n % 30:03}",
            date(2024, 1, 1) + timedelta(days=10 * n),
            now - timedelta(hours=n),
            n % 4 == 0,
            None,
        )
        for n in range(1, count + 1)
    ]


def test_a_profile_is_the_same_everywhere_and_its_suggestions_pass(place):
    source = place.put("orders", COLUMNS, orders(40))

    found = profiled(place, source, 40)

    columns = {column.name: column for column in found.columns}
    assert (found.rows, found.is_whole, list(columns)) == (40, True, list(COLUMNS))
    facts = {name: (c.nulls, c.distinct, c.least, c.greatest) for name, c in columns.items()}
    assert {name: facts[name] for name in ("id", "tier", "amount", "fee", "shipped", "unset")} == {
        "id": (0, 40, "1", "40"),
        "tier": (0, 4, "${x}", "gold "),
        "amount": (0, 40, "0.25", "10"),
        "fee": (0, 40, "-0.9", "3"),
        "shipped": (0, 40, "2024-01-11", "2025-02-04"),
        "unset": (40, 0, None, None),
    }
    assert columns["tier"].commonest == [
        Frequency("gold", 16),
        *(Frequency(v, 8) for v in ("${x}", "Gold", "gold ")),
    ]
    assert [frequency.rows for frequency in columns["paid"].commonest] == [30, 10]
    assert (columns["tier"].histogram_of, columns["tier"].histogram) == (
        "lengths",
        [Bin("4", "5", 32), Bin("5", "5", 8)],
    )
    assert columns["amount"].histogram[:2] == [Bin("0.25", "1", 3), Bin("1", "2", 4)]
    assert columns["shipped"].histogram[0] == Bin("2024-01-11", "2024-02-01", 3)
    for name in ("id", "fee", "email", "seen"):
        assert sum(bin.rows for bin in columns[name].histogram) == 40 - columns[name].nulls
    suggested = {(s.column, s.rule.get("format", s.rule["type"])) for s in found.suggestions}
    assert suggested - {(name, "not_null") for name in COLUMNS if name not in ("email", "unset")} == {
        (None, "row_count"),
        (None, "schema"),
        ("id", "unique"),
        ("tier", "one_of"),
        ("amount", "range"),
        ("email", "email"),
        ("sku", "length"),
        ("seen", "freshness"),
    }
    assert {
        result.verdict for result in checked(place, source, [s.rule for s in found.suggestions]).rules
    } == {"PASS"}


@at("postgresql", "mariadb", "sqlite", "duckdb")
def test_what_is_suggested_from_the_first_rows_holds_for_all(place):
    rows = [*orders(30), (1, None, D(-1), *orders(1)[0][3:])]
    source = place.put("orders", COLUMNS, rows)

    found = profiled(place, source, 25)

    assert (found.rows, found.is_whole, found.columns[0].greatest) == (25, False, "25")
    assert [s.rule["type"] for s in found.suggestions if s.column in ("id", "tier", "amount")] == [
        "not_null",
        "one_of",
        "not_null",
    ]


@at("csv", "parquet")
def test_only_the_first_rows_of_a_larger_file_are_profiled(place):
    found = profiled(place, place.put("orders", COLUMNS, orders(30)), 25)

    assert (found.rows, found.is_whole, found.columns[0].greatest) == (25, False, "25")


@at("mysql", "sqlite", "csv", "jsonl")
def test_an_empty_table_has_a_profile(place):
    found = profiled(place, place.put("orders", COLUMNS, []))

    assert (found.rows, {s.rule["type"] for s in found.suggestions} - {"schema"}) == (0, set())
    assert all((c.nulls, c.distinct, c.commonest, c.histogram) == (0, 0, [], []) for c in found.columns)


ODD_VALUES = {
    "postgresql": "'NaN'::numeric AS a, 'Infinity'::float8 AS b, 'infinity'::date AS c, '{}'::json AS d, ARRAY[1] AS e, "
    "'x'::bytea AS f, interval '1 day' AS g, '08:00'::time AS h, 1e300::numeric AS i, point(1, 2) AS j",
    "mariadb": "CAST('x' AS BINARY) AS a, TIME '08:00:00' AS b, 1e300 AS c, JSON_OBJECT() AS d, POINT(1, 2) AS e",
    "duckdb": "[1] AS a, {'x': 1} AS b, 'x'::BLOB AS c, INTERVAL 1 DAY AS d, 1::HUGEINT AS e, 'nan'::DOUBLE AS f, uuid() AS g",
    "sqlite": "x'00ff' AS a, 1e999 AS b, 'x' AS c",
}


@at(*ODD_VALUES)
def test_any_type_can_be_profiled(place):
    place.put("orders", {"id": "int"}, [(1,)])

    found = profiled(place, {"connection": "here", "query": f"SELECT {ODD_VALUES[place.system]}"})

    assert {(column.nulls, column.distinct) for column in found.columns} == {(0, 1)}


@at("sqlite")
def test_a_table_that_is_not_there_is_named(place):
    place.put("orders", {"id": "int"}, [])

    with pytest.raises(BuildError, match='no table "order"'):
        profiled(place, place.source("order"))
