"""`make test` runs the short form of the suite, and `make test-long` all of it.

The short form leaves out what is marked `long`. Of a test that runs on every combination of servers and cases,
it keeps enough for each server and each case to come once. A test that differs only in its databases runs on
one of them, except those of the store and of the connectors' contract.
"""

from collections import defaultdict
from hashlib import md5

import pytest

from tests.databases import DATABASES

_ON_EVERY_DATABASE = ("tests/store/", "tests/connectors/test_contract.py")


def long(*values):
    """Further cases for `parametrize`."""
    return [pytest.param(value, marks=pytest.mark.long) for value in values]


def pytest_addoption(parser):
    parser.addoption("--long", action="store_true", help="Run every combination, and the tests marked long.")


def pytest_collection_modifyitems(config, items):
    # Together and first, so that one process takes them all, and only that one starts Flink.
    # The browser's come next: they are long, and at the end they would leave a core idle.
    items.sort(
        key=lambda item: (
            "stream" not in item.nodeid.partition("::")[0],
            not item.nodeid.startswith("tests/web/"),
        )
    )
    if config.getoption("--long"):
        return
    forms = defaultdict(list)
    for item in items:
        if not item.get_closest_marker("long"):
            forms[item.parent.nodeid, item.originalname].append(item)
    kept = {item for own in forms.values() for item in _covering(own)}
    config.hook.pytest_deselected(items=[item for item in items if item not in kept])
    items[:] = [item for item in items if item in kept]


def _covering(items):
    if len(items) == 1 or not any(item.get_closest_marker("servers") for item in items):
        return items
    # Unlike `indices`, which pytest may number by combination, the parts of an id go by parametrisation.
    values = {item: set(enumerate(item.callspec._idlist)) for item in items}
    # In an order of its own for each test, so that together they try many combinations.
    left, seen, kept = sorted(items, key=lambda item: md5(item.nodeid.encode()).digest()), set(), []
    names = {name for own in values.values() for _, name in own}
    if names <= set(DATABASES) and not items[0].nodeid.startswith(_ON_EVERY_DATABASE):
        return left[:1]
    while values[best := max(left, key=lambda item: len(values[item] - seen))] - seen:
        seen |= values[best]
        kept.append(best)
    return kept
