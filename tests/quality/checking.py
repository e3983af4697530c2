"""A shop's orders, and a check of them."""

import json

import pytest

from headwater.connectors.cancellation import Cancellation
from headwater.control.quality import results
from headwater.control.runs import history, queueing

ORDERS = """
    CREATE TABLE orders (id int, buyer text, amount int);
    INSERT INTO orders VALUES (1, 'ada', 10), (2, 'bo', 20), (3, 'private cell', 300)
"""
AT_MOST_100 = {"type": "range", "column": "amount", "max": 100}
SOME_ROWS = {"type": "row_count", "min": 1}


def table(*rules, of="orders", **fields):
    return {"source": {"connection": "db", "table": of}, "rules": rules, **fields}


def check(*tables, name="sound", **fields):
    return json.dumps({"kind": "check", "name": name, "tables": tables, **fields})


class Shop:
    def __init__(self, place):
        self.site, self.data, self.apply = place, place.data, place.apply
        place.data.execute(ORDERS)

    def __call__(self, use_case, *arguments, **options):
        if "cancellation" in use_case.__annotations__:
            options["cancellation"] = Cancellation()
        return self.site(use_case, *arguments, **options)

    def run(self, name="sound", **options):
        run_id = self(queueing.start_run, name, **options).run_id
        self.site.work()
        return self(history.show_run, run_id)

    def mend(self):
        self.data.execute("UPDATE orders SET amount = 30 WHERE id = 3")

    def verdicts(self, run):
        return {
            f"{own.name}: {rule.name}": (rule.verdict, rule.value)
            for own in self(results.show_results, run.run_id).tables
            for rule in own.rules
        }


@pytest.fixture
def shop(new_site):
    return Shop(new_site())


@pytest.fixture
def either_shop(store, new_site):
    """On each kind of store."""
    return Shop(new_site())


def steps(run):
    return {step.name: step.status for step in run.steps}
