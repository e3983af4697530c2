"""A database that cannot run the rules itself is checked on a copy, to the same verdicts."""

from types import SimpleNamespace

import pytest

from headwater.spec.definitions import defined_connection
from tests.quality.measuring import assert_outcomes, checked, profiled, rule
from tests.quality.test_rules import CASES, OPTIONS, ROWS

pytestmark = [pytest.mark.servers, pytest.mark.long]
# ClickHouse has no wall times, so `made` is in the zone of the cases.
TABLE = """
    CREATE TABLE orders (
        id Int64, tier Nullable(String), amount Nullable(Decimal(12, 2)), fee Nullable(Float64),
        paid Nullable(Bool), shipped Nullable(Date), made Nullable(DateTime64(6, 'Asia/Shanghai')),
        seen Nullable(DateTime64(6, 'UTC')), unset Nullable(Decimal(12, 2))
    ) ENGINE = MergeTree ORDER BY id
"""
SOURCE = {"connection": "here", "table": "orders"}


def literal(value):
    return "NULL" if value is None else f"'{str(value).removesuffix('+00:00')}'"


def test_each_rule_on_clickhouse(house, tmp_path):
    here = SimpleNamespace(
        name="here", connection=defined_connection("here", url=house.url), folder=tmp_path / "here"
    )
    house.sql(TABLE)
    assert_outcomes(here, SOURCE, [(own, on_none) for own, _, on_none in CASES], **OPTIONS)

    house.sql("INSERT INTO orders VALUES " + ", ".join(f"({', '.join(map(literal, row))})" for row in ROWS))
    assert_outcomes(here, SOURCE, [case[:2] for case in CASES], **OPTIONS)

    rules = [
        rule("range", "amount", min=0),
        rule("references", ["id"], other=SOURCE),
        rule("not_null", "gone"),
    ]
    found = checked(here, SOURCE, rules, where="id < 5", sample_rows=5).rules
    assert [own.verdict for own in found] == ["NOT_PASS", "PASS", "ERROR"]
    assert [row[:3] for row in found[0].sample.rows] == [["4", "gold", "-0.01"]]
    assert [own.nulls for own in profiled(here, SOURCE).columns[:3]] == [0, 2, 5]
