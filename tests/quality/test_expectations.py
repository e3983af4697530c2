from headwater.control.quality import results
from tests.quality.checking import check, table


def test_a_result_says_what_its_rule_asked_in_that_run(shop):
    shop.apply("{kind: check_rule, name: small, rule: {type: range, min: 0, max: 100, tolerance: 1}}")
    rules = [
        {"type": "shared", "rule": "small", "column": "amount", "max": "${ceiling}"},
        {"type": "one_of", "column": "id", "values": list(range(20))},
        {"type": "sql", "condition": "amount > 0"},
        {"type": "row_count", "max": "${ceiling}"},
    ]
    shop.apply(check(table(*rules), parameters={"ceiling": {"default": "5"}}))

    run = shop.run(parameters={"ceiling": "20.5"})

    assert [rule.expected for rule in shop(results.show_results, run.run_id).tables[0].rules] == [
        {"min": "0", "max": "20.5", "tolerance": "1"},
        {"values": list("012345678")},
        {},
        None,
    ]
