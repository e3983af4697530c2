"""Collections, topics and web services are checked as tables, in which a field that is left out is NULL."""

from types import SimpleNamespace

import pytest

from headwater.spec.definitions import defined_connection
from scripts.services import mongodb
from tests.kafka_broker import Topic
from tests.quality.measuring import assert_outcomes, checked, profiled, rule
from tests.web_service import new_web, web  # noqa: F401

ORDERS = [
    {"id": 1, "buyer": "ada", "amount": 10.5, "address": {"city": "Wuxi"}},
    {"id": 2, "buyer": "Ada", "amount": -1},
    {"id": 2, "amount": 300},
    {"id": 4, "buyer": None, "amount": 20},
]
CASES = [
    (rule("row_count", min=4, max=4), "PASS 4"),
    (rule("not_null", "buyer"), "NOT_PASS 2"),
    (rule("not_null", "address"), "NOT_PASS 3"),
    (rule("range", "amount", min=0, max=100), "NOT_PASS 2"),
    (rule("range", "id", min=1), "PASS 0"),
]


def assert_checked(folder, url, **where):
    here = SimpleNamespace(
        name="here", connection=defined_connection("here", url=url), folder=folder / "here"
    )
    source = {"connection": "here", **where}

    assert_outcomes(here, source, CASES)
    rules = [rule("unique", ["id"]), rule("unique", ["buyer"]), rule("references", ["id"], other=source)]
    found = checked(here, source, rules, where="amount > 0", sample_rows=5).rules
    assert [own.verdict for own in found] == ["PASS"] * 3
    (repeated,) = checked(here, source, rules[:1], sample_rows=5).rules
    assert (repeated.verdict, bool(repeated.sample.rows)) == ("NOT_PASS", True)
    assert {own.name: own.nulls for own in profiled(here, source).columns}["buyer"] == 2


def test_a_web_service(web, tmp_path):  # noqa: F811
    web.gives({"data": ORDERS})

    assert_checked(tmp_path, web.url, path="orders")


@pytest.mark.long
@pytest.mark.servers
def test_a_collection(tmp_path):
    with mongodb.running(standalone=True) as server, server.connect() as client:
        client.shop.orders.insert_many(map(dict, ORDERS))

        assert_checked(tmp_path, server.url("shop"), table="orders")


@pytest.mark.long
@pytest.mark.servers
def test_a_topic(broker, outside, tmp_path):
    Topic(outside, "checked.orders").send(*ORDERS)

    assert_checked(tmp_path, f"kafka://127.0.0.1:{broker.port}", table="checked.orders")
