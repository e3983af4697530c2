import re
from pathlib import Path

import pytest

from headwater.engine.quality.regexes import may_backtrack
from headwater.errors import DefinitionError
from headwater.spec.definitions import validated
from headwater.spec.quality.check_rules import CheckRule
from headwater.spec.quality.checks import Check, resolved
from headwater.spec.quality.formats import FORMATS
from headwater.spec.quality.patterns import parse_pattern
from headwater.spec.quality.sharing import SharedRule

ORDERS = {"connection": "db", "table": "orders"}


def check(*rules, **fields):
    return validated(Check, {"name": "sound", "tables": [{"source": ORDERS, "rules": list(rules)}], **fields})


@pytest.mark.parametrize(
    ("rule", "field", "message"),
    [
        ({"type": "not_null"}, "column", '"column" is missing'),
        ({"type": "aggregate", "function": "sum", "min": 1}, "column", '"column" is missing'),
        ({"type": "sql", "condition": "${column} > 0"}, "column", '"column" is missing'),
        ({"type": "uniq"}, "type", 'Did you mean "unique"?'),
        ({"type": "row_count", "min": 1, "tolerance": "some"}, "tolerance", "or a share such as 0.5%"),
        ({"type": "not_null", "column": "a", "tolerance": "0.5"}, "tolerance", "a whole number of rows"),
        ({"type": "range", "column": "a", "min": 10, "max": 9}, "min", "min is greater than max"),
        ({"type": "aggregate", "max": "many"}, "max", "expected a number"),
        ({"type": "pattern", "column": "a", "pattern": "a(?=b)"}, "pattern", "at character 2"),
        ({"type": "freshness", "column": "a", "max_age": "soon"}, "max_age", "expected a duration"),
        ({"type": "range", "column": "a", "max": "${x | nonsense}"}, "max", "nonsense"),
    ],
)
def test_a_fault_is_refused_with_its_place(rule, field, message):
    with pytest.raises(DefinitionError, match=re.escape(message)) as caught:
        check({"type": "row_count", "min": 1}, rule)

    assert caught.value.problems[0].path == ("tables", 0, "rules", 1, field)


def test_what_databases_read_differently_is_no_pattern():
    refused = [
        r"\bx",
        r"(a)\1",
        "(?i)a",
        "[[:alpha:]]",
        r"\p{Han}",
        "a++",
        "a{256}",
        "(a{50}){50}",
        "a^b",
        "(a$)",
        "[]",
        "[z-a]",
    ]
    for pattern in [
        *refused,
        r"[\d-z]",
        "[a&&b]",
        "a{",
        "a)",
        "\\",
        r"\ud800",
        r"[^\s\S]",
        "(" * 30 + ")" * 30,
    ]:
        with pytest.raises(ValueError, match=r"at character|counts within counts"):
            parse_pattern(pattern)


def test_only_patterns_that_could_take_long_leave_the_database():
    quick = [*FORMATS.values(), r"SKU-\d+", ".*@.*", r"(\d+,)*\d+", "(a|ab)(c|bc)"]
    slow = ["(a+)+", "(a|a)*", ".*a.*a.*b", r"(\w+\s?)*", "(a*)*", "(a?){30}a{30}"]

    assert [pattern for pattern in quick + slow if may_backtrack(parse_pattern(pattern))] == slow


def test_labels_are_made_distinct_and_names_must_be():
    rule = {"type": "range", "column": "amount", "min": 0}
    tables = [{"source": ORDERS, "rules": [rule, rule, rule | {"name": "range amount"}]}] * 2

    found = check(tables=tables)

    assert [table.label for table in found.tables] == ["orders", "orders (2)"]
    assert [rule.label for rule in found.tables[0].rules] == [
        "range amount (2)",
        "range amount (3)",
        "range amount",
    ]
    with pytest.raises(DefinitionError, match='two rules are named "Same"'):
        check(rule | {"name": "same"}, rule | {"name": "Same"})


def test_a_check_names_all_that_it_uses():
    found = check(
        {"type": "references", "columns": ["id"], "other": {"connection": "crm", "table": "t_${region}"}},
        {"type": "shared", "rule": "positive", "column": "amount", "max": "${ceiling}"},
        {"type": "sql", "column": "day", "condition": "${column} < ${cyctime}", "description": "${note}"},
        parameters={"ceiling": {"default": "1"}},
        control={"alerts": [{"channels": ["mail"]}]},
    )

    assert [(used.kind, used.name, used.only_reads) for used in found.references()] == [
        ("connection", "db", True),
        ("connection", "crm", True),
        ("check_rule", "positive", True),
        ("parameter", "region", True),
        ("channel", "mail", False),
    ]


def test_a_shared_rule_is_resolved_under_the_label_of_its_use():
    positive = validated(CheckRule, {"name": "positive", "rule": {"type": "range", "min": 0}})
    (table,) = check(
        {"type": "shared", "rule": "positive", "column": "amount"}, {"type": "shared", "rule": "gone"}
    ).tables

    rules = resolved(table, {("check_rule", "positive"): SharedRule(positive, 3)})

    assert [(rule.type, rule.label, rule.checked_columns) for rule in rules] == [
        ("range", "positive amount", ["amount"]),
        ("shared", "gone", []),
    ]
    assert positive.applies_to == "column"
    with pytest.raises(DefinitionError, match="a shared rule sees only cyctime"):
        validated(CheckRule, {"name": "low", "rule": {"type": "range", "max": "${ceiling}"}})


def test_every_format_is_in_the_manual():
    page = (Path(__file__).parents[2] / "docs/guides/check.md").read_text()

    assert set(FORMATS) <= set(re.findall(r"`(\w+)`", page.partition("### Formats")[2]))
