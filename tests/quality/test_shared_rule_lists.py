from headwater.control.lifecycle import browsing
from headwater.control.quality.sharing import list_shared_rules
from tests.quality.checking import check, table


def test_a_shared_rule_is_listed_as_it_is_deployed_with_the_count_of_its_checks(shop):
    shop.apply("{kind: check_rule, name: small, rule: {type: range, max: 100}}")
    shop.apply(check(table({"type": "shared", "rule": "small", "column": "amount"})))
    shop.apply("{kind: check_rule, name: small, rule: {type: range, max: 5}}", deploy=False)

    [listed] = shop(list_shared_rules, "check_rule").items

    assert (listed.document["rule"], listed.users) == ({"type": "range", "max": "100"}, 1)


def test_a_cleaning_rule_is_listed_with_its_signature_and_without_its_key(shop):
    shop.apply("{kind: cleaning_rule, name: pseudonym, key: private cell, steps: [{type: hash}]}")

    [listed] = shop(list_shared_rules, "cleaning_rule").items

    assert listed.signature == shop(browsing.show_resource, "pseudonym").signature
    assert listed.document == {"kind": "cleaning_rule", "name": "pseudonym", "steps": [{"type": "hash"}]}
