"""Each rule gives the same verdict on every database and on files."""

# ruff: noqa: F811
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal as D

import pytest

from tests.quality.measuring import (  # noqa: F401
    PLACES,
    assert_outcomes,
    at,
    checked,
    new_place,
    outcomes,
    place,
    rule,
)

COLUMNS = {
    "id": "int",
    "tier": "text",
    "amount": "money",
    "fee": "float",
    "paid": "flag",
    "shipped": "date",
    "made": "wall",
    "seen": "instant",
    "unset": "money",
}
NOON = datetime(2026, 3, 1, 12)
NOON_UTC = NOON.replace(tzinfo=UTC)
TICK = timedelta(microseconds=1)
ROWS = [
    (1, "gold", D("0.10"), 0.1, True, date(2026, 3, 1), NOON, NOON_UTC, None),
    (2, "Gold", D("0.20"), 0.2, False, date(2026, 3, 2), NOON + TICK, NOON_UTC + TICK, None),
    (3, "gold ", D("200.00"), 1e30, True, date(2026, 2, 28), NOON - TICK, NOON_UTC - TICK, None),
    (4, "gold", D("-0.01"), -0.5, True, date(2026, 3, 1), NOON, NOON_UTC, None),
    (5, "青山😀", None, None, None, None, None, None, None),
    (6, " \t\u3000", None, None, None, None, None, None, None),
    (7, "", None, None, None, None, None, None, None),
    (8, None, None, None, None, None, None, None, None),
    (8, None, None, None, None, None, None, None, None),
]
CASES = [
    # The rule, its outcome on those rows, and that on none.
    (rule("not_null", "id"), "PASS 0", "PASS 0"),
    (rule("not_null", "TIER"), "NOT_PASS 2", "PASS 0"),
    (rule("not_null", "tier", tolerance=2), "PASS 2", "PASS 0"),
    (rule("not_null", "tier", tolerance="22%"), "NOT_PASS 2", "PASS 0"),
    (rule("not_null", "tier", tolerance="23%"), "PASS 2", "PASS 0"),
    (rule("not_null", "tier", severity="warn"), "WARN 2", "PASS 0"),
    (rule("not_blank", "tier"), "NOT_PASS 4", "PASS 0"),
    (rule("not_blank", "amount"), "NOT_PASS 5", "PASS 0"),
    (rule("unique", ["id"]), "NOT_PASS 2", "PASS 0"),
    (rule("unique", ["tier"]), "NOT_PASS 2", "PASS 0"),
    (rule("unique", ["id", "tier"]), "PASS 0", "PASS 0"),
    (rule("unique", ["made", "paid", "shipped", "seen"]), "NOT_PASS 2", "PASS 0"),
    (rule("one_of", "tier", values=["gold", "青山😀"]), "NOT_PASS 4", "PASS 0"),
    (rule("one_of", "tier", values=["it's", "\\", "%"]), "NOT_PASS 7", "PASS 0"),
    (rule("one_of", "amount", values=["0.1", "0.201", "2e2", "1e40"]), "NOT_PASS 2", "PASS 0"),
    (rule("one_of", "id", values=["1.5"]), "NOT_PASS 9", "PASS 0"),
    (rule("one_of", "paid", values=[True]), "NOT_PASS 1", "PASS 0"),
    (rule("one_of", "shipped", values=["2026-03-01"]), "NOT_PASS 2", "PASS 0"),
    (rule("range", "amount", min="-0.01", max=200), "PASS 0", "PASS 0"),
    (rule("range", "amount", min="-0.009", max="199.999"), "NOT_PASS 2", "PASS 0"),
    (rule("range", "amount", min="-1e50", max="1e50"), "PASS 0", "PASS 0"),
    (rule("range", "id", min="1.5", max="7.5"), "NOT_PASS 3", "PASS 0"),
    (rule("range", "fee", min="0.1", max="0.2"), "NOT_PASS 2", "PASS 0"),
    (rule("range", "shipped", min="2026-03-01"), "NOT_PASS 1", "PASS 0"),
    (rule("range", "shipped", min="2026-03-01 00:00:01"), "NOT_PASS 3", "PASS 0"),
    (rule("range", "made", min="2026-03-01T12:00", max="2026-03-01 12:00:00"), "NOT_PASS 2", "PASS 0"),
    (rule("range", "made", max="2026-03-01 04:00Z"), "NOT_PASS 1", "PASS 0"),
    (rule("range", "seen", min="2026-03-01 20:00", max="2026-03-01 13:00+01:00"), "NOT_PASS 2", "PASS 0"),
    (rule("range", "unset", min=1), "PASS 0", "PASS 0"),
    (rule("length", "tier", min=3, max=4), "NOT_PASS 2", "PASS 0"),
    (rule("length", "id", max=1), "PASS 0", "PASS 0"),
    (rule("pattern", "tier", pattern="[a-z]+"), "NOT_PASS 5", "PASS 0"),
    (rule("pattern", "tier", pattern="^.{3}$"), "NOT_PASS 5", "PASS 0"),
    (rule("row_count", min=9, max=9), "PASS 9", "NOT_PASS 0"),
    (rule("row_count", max=8), "NOT_PASS 9", "PASS 0"),
    (rule("row_count", min=10, tolerance="10%"), "PASS 9", "NOT_PASS 0"),
    (rule("aggregate", "amount", function="sum", min="200.29", max="200.29"), "PASS 200.29", "NOT_PASS 0"),
    (rule("aggregate", "amount", function="avg", max=50), "NOT_PASS 50.0725", "NOT_PASS None"),
    (rule("aggregate", "amount", function="min", min="-0.01"), "PASS -0.01", "NOT_PASS None"),
    (rule("aggregate", "fee", function="min", min=0), "NOT_PASS -0.5", "NOT_PASS None"),
    (rule("aggregate", "id", function="max", max=8), "PASS 8", "NOT_PASS None"),
    (rule("aggregate", "tier", function="count", max=7), "PASS 7", "PASS 0"),
    (rule("aggregate", "tier", function="distinct", min=6), "PASS 6", "NOT_PASS 0"),
    (rule("aggregate", "unset", function="sum", max=0), "PASS 0", "PASS 0"),
    (rule("aggregate", "unset", function="max", max=0), "NOT_PASS None", "NOT_PASS None"),
    (rule("change", tolerance="10%"), "PASS 9", "NOT_PASS 0"),
    (rule("change", tolerance="9%"), "NOT_PASS 9", "NOT_PASS 0"),
    (rule("change", direction="up"), "PASS 9", "PASS 0"),
    (rule("change", runs=2, direction="down"), "PASS 9", "NOT_PASS 0"),
    (rule("change", runs=3), "NOT_PASS 9", "NOT_PASS 0"),
    (rule("sql", condition="amount >= 0"), "NOT_PASS 1", "PASS 0"),
    (rule("sql", "id", condition="${column} < ${limit} -- why"), "NOT_PASS 3", "PASS 0"),
]
OPTIONS = {"earlier": [10, 8, 3], "timezone": "Asia/Shanghai", "parameters": {"limit": 7}}


@at(*PLACES)
def test_each_rule_on_nulls_bounds_and_text_that_differs_little(place):
    source = place.put("orders", COLUMNS, ROWS)

    assert_outcomes(place, source, [case[:2] for case in CASES], **OPTIONS)


@at(*PLACES)
def test_each_rule_on_an_empty_table(place):
    source = place.put("orders", COLUMNS, [])
    # An empty file has no types for SQL to compute on.
    cases = [(own, empty) for own, _, empty in CASES if own["type"] != "sql" or place.system != "csv"]

    assert_outcomes(
        place, source, [*cases, (rule("freshness", "made", max_age="1d"), "NOT_PASS None")], **OPTIONS
    )


def test_a_filter_holds_for_every_rule_and_sample(place):
    source = place.put("orders", COLUMNS, ROWS)
    rules = [
        rule("range", "amount", max="${ceiling}"),
        rule("unique", ["tier"]),
        rule("sql", query="SELECT id, tier FROM checked WHERE id > 3"),
        rule("sql", query="WITH own AS (SELECT id FROM checked) SELECT sum(id) FROM own;", max=10),
        rule("aggregate", "fee", function="sum", max=0),
        rule("not_null", "tier"),
    ]
    parameters = {"last": 4, "ceiling": D("0.15")}

    found = checked(
        place, source, rules, where="id <= ${last} AND id <> 3", parameters=parameters, sample_rows=2
    )

    assert found.rows == 3
    assert found.dataset.name.removesuffix(f".{place.system}").endswith("orders")
    assert outcomes(found) == ["NOT_PASS 1", "NOT_PASS 2", "NOT_PASS 1", "PASS 7", "PASS -0.2", "PASS 0"]
    too_high, twice, custom, *_, passed = (result.sample for result in found.rules)
    assert too_high.columns == list(COLUMNS)
    assert [row[:2] + row[5:] for row in too_high.rows] == [
        ["2", "Gold", "2026-03-02", "2026-03-01 12:00:00.000001", "2026-03-01 12:00:00.000001+00:00", None]
    ]
    assert sorted(row[0] for row in twice.rows) == ["1", "4"]
    assert (custom.columns, custom.rows, passed) == (["id", "tier"], [["4", "gold"]], None)
    assert found.rules[0].message == "expected at most 0.15; 1 of 3 rows fail"


FORMATS = {
    "email": (["a.b+c@ex-ample.co.uk"], ["a@b", "a..b@c.de", "a@b.cd\n", "a@-b.cd", "é@b.cd"]),
    "phone": (
        ["+44 20 7946 0958", "(555) 123-4567", "13800138000"],
        ["123456", "12--34567", "１２３４５６７"],
    ),
    "china_mobile": (["13800138000", "+86 19912345678"], ["12800138000", "1380013800"]),
    "china_id": (
        ["11010519491231002X", "11010519491231002x", "110105200002290021"],
        ["110105194912310021", "110105190002290017", "11010519491231002"],
    ),
    "url": (["https://a.example:8080/x?y=青"], ["ftp://a.example", "http://a b", "http://"]),
    "uuid": (["123e4567-E89B-12d3-a456-426614174000"], ["123e4567e89b12d3a456426614174000"]),
    "ipv4": (["0.10.199.255"], ["256.1.1.1", "01.1.1.1", "1.1.1"]),
    "date": (["2024-02-29", "2000-02-29", "2026-12-31"], ["2100-02-29", "2026-04-31", "2026-1-01"]),
}


def test_named_formats(place):
    rows = [
        (is_good, *(value if name == own else None for own in FORMATS))
        for name, (good, bad) in FORMATS.items()
        for is_good, values in ((1, good), (0, bad))
        for value in values
    ]
    source = place.put("people", {"good": "int", **{f"c_{name}": "text" for name in FORMATS}}, rows)
    rules = [rule("format", f"c_{name}", format=name) for name in FORMATS]

    found = checked(place, source, rules, sample_rows=9)

    assert outcomes(found) == [f"NOT_PASS {len(bad)}" for _, bad in FORMATS.values()]
    assert {row[0] for result in found.rules for row in result.sample.rows} == {"0"}


def test_patterns_mean_the_same_everywhere(place):
    values = [
        "abc",
        "abc\n",
        "ABC",
        "a\nc",
        "a\rc",
        "a\u2028c",
        "a😀c",
        "٣",
        "é",
        "\xa0",
        "a.c",
        "a" * 40 + "!",
    ]
    source = place.put("words", {"id": "int", "word": "text"}, list(enumerate(values)))
    matching = {
        "^abc$": 1,
        "a.c": 6,
        r"a\.c|ABC": 2,
        r"\d": 0,
        r"\w+": 2,
        r"\s": 0,
        r"[^\x00-\x7f]": 3,
        r"a[^\n]c": 5,
        r"a[😀-😎]c": 1,
        r"[\D]": 3,
        "(a|)(b?c)?": 1,
        # An engine that backtracks would take for ever on the last value, or give up.
        "(a+)+": 0,
        "(a|a)*b|a*!": 1,
    }

    assert_outcomes(
        place,
        source,
        [(rule("pattern", "word", pattern=p), f"NOT_PASS {len(values) - n}") for p, n in matching.items()],
    )


def test_freshness_reads_a_wall_time_in_the_zone_of_the_task(place):
    then = datetime.now(UTC) - timedelta(hours=3)
    wall = (then + timedelta(hours=8)).replace(tzinfo=None)
    rows = [(wall.date() - timedelta(days=2), wall, then), (None, NOON, NOON_UTC)]
    source = place.put("events", {"shipped": "date", "made": "wall", "seen": "instant"}, rows)
    ages = [
        ("made", "190m"),
        ("made", "170m"),
        ("seen", "190m"),
        ("seen", "170m"),
        ("shipped", "4d"),
        ("shipped", "2d"),
    ]

    found = checked(
        place, source, [rule("freshness", c, max_age=a) for c, a in ages], timezone="Asia/Shanghai"
    )

    assert [result.verdict for result in found.rules] == ["PASS", "NOT_PASS"] * 3
    assert 10_800 <= found.rules[0].value < 11_000


def test_expected_columns_and_types(place):
    source = place.put("orders", COLUMNS, ROWS)
    right = {
        "ID": "bigint",
        "tier": "text",
        "amount": "number",
        "paid": "boolean",
        "made": "timestamp",
        "unset": "decimal",
    }
    rules = [
        rule("schema", types=right),
        rule("schema", types={"id": "text", "gone": "any"}),
        rule("schema", types=right, other_columns=False),
        rule("schema", types={"id": "bigit"}),
    ]

    found = checked(place, source, rules)

    assert outcomes(found)[:3] == ["PASS 0", "NOT_PASS 2", "NOT_PASS 3"]
    assert found.rules[1].message.endswith('"id" is bigint, not text, "gone" is missing')
    assert 'unknown type "bigit". Did you mean "bigint"?' in found.rules[3].message


def _against(place, other):
    source = place.put("orders", COLUMNS, ROWS)
    known = [
        ("gold", 1, D("200.00")),
        ("gold", 1, D("0.30")),
        ("GOLD", 2, None),
        (None, 3, None),
        ("", 8, None),
    ]
    tiers = other.put("tiers", {"name": "text", "id": "int", "total": "money"}, known)
    none = other.put("nobody", {"id": "int", "total": "money"}, [])
    total = {"function": "sum", "other_column": "total"}
    cases = [
        (rule("references", ["tier"], other=tiers, other_columns=["name"]), "NOT_PASS 4"),
        (rule("references", ["id"], other=tiers, tolerance=4), "PASS 4"),
        (rule("references", ["id", "tier"], other=tiers, other_columns=["id", "name"]), "NOT_PASS 6"),
        (rule("references", ["amount"], other=tiers, other_columns=["total"]), "NOT_PASS 3"),
        (rule("references", ["unset"], other=tiers, other_columns=["total"]), "PASS 0"),
        (rule("references", ["amount"], other=none, other_columns=["total"]), "NOT_PASS 4"),
        (
            rule("references", ["tier"], other=tiers, other_columns=["nme"]),
            'ERROR no column "nme" in the other table. Did you mean "name"?',
        ),
        (rule("reconcile", other=tiers), "NOT_PASS 4"),
        (rule("reconcile", other=tiers, other_where="id < 8", tolerance="125%"), "PASS 5"),
        (rule("reconcile", "amount", other=tiers, **total), "NOT_PASS -0.01"),
        (rule("reconcile", "amount", other=tiers, tolerance="0.01", **total), "PASS -0.01"),
        (rule("reconcile", "unset", other=none, **total), "PASS 0"),
    ]
    others = [other] * (other is not place)
    assert_outcomes(place, source, cases, *others)
    (orphans,) = checked(place, source, [cases[0][0]], *others, sample_rows=9).rules
    at_tier = orphans.sample.columns.index("tier")
    assert sorted(row[at_tier] for row in orphans.sample.rows) == [" \t\u3000", "Gold", "gold ", "青山😀"]


def test_references_and_reconciling_on_one_connection(place):
    _against(place, place)


@pytest.mark.servers
@pytest.mark.parametrize(
    ("own", "other"),
    [
        ("postgresql", "mariadb"),
        *(
            pytest.param(*pair, marks=pytest.mark.long)
            for pair in [
                ("mysql", "csv"),
                ("parquet", "sqlite"),
                ("mariadb", "duckdb"),
                ("sqlite", "postgresql"),
                ("duckdb", "jsonl"),
                ("csv", "mysql"),
            ]
        ),
    ],
)
def test_references_and_reconciling_across_connections(new_place, own, other):
    _against(new_place("here", own), new_place("there", other))


def test_long_values_are_told_apart_and_cut_in_samples(place):
    long = "青" * 3000
    source = place.put("notes", {"note": "text"}, [(f"{long}a",), (f"{long}b",), (f"{long}c",)])
    rules = [
        rule("unique", ["note"]),
        rule("aggregate", "note", function="distinct", min=3),
        rule("length", "note", max=3000),
    ]

    found = checked(place, source, rules, sample_rows=2)

    assert outcomes(found) == ["PASS 0", "PASS 3", "NOT_PASS 3"]
    assert found.rules[2].sample.rows == [["青" * 200 + "…"]] * 2
