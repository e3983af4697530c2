"""The manual's streams over connections, through the command."""

import json
import signal
import uuid
from datetime import datetime
from decimal import Decimal
from pathlib import Path

import pytest

from scripts.servers import PASSWORD
from tests.databases import eventually
from tests.kafka_broker import Topic
from tests.manual.pages import blocks

pytestmark = [pytest.mark.servers, pytest.mark.long, pytest.mark.timeout(400)]
FOLLOWING = """
kind: stream
name: tiers
checkpoint_interval: 1s
nodes:
  - {name: customers, type: read, source: {connection: shop, table: customers, changes_via: events}}
  - {name: tiers, type: aggregate, input: customers, by: [tier], columns: {ids: sum(customer_id)}}
  - {name: out, type: write, input: tiers, target: {connection: warehouse, table: tiers, key: [tier]}}
"""


@pytest.fixture
def shop(new_database):
    (database := new_database("postgresql")).execute("""
        CREATE TABLE customers (customer_id bigint PRIMARY KEY, tier text);
        INSERT INTO customers VALUES (1, 'gold'), (2, 'silver'), (4, 'gold')""")
    return database


@pytest.fixture
def orders(outside):
    return Topic(outside, f"orders_{uuid.uuid4().hex[:8]}")


@pytest.fixture
def define(file, shop, broker, flink):
    urls = {"events": broker.url, "shop": shop.url, "warehouse": shop.url}
    connections = "".join(f"kind: connection\nname: {name}\nurl: {url}\n---\n" for name, url in urls.items())
    return lambda stream: file("stream.yaml", f"{connections}{flink.yaml}---\n{stream}cluster: flink\n")


def example(name, orders):
    (stream,) = [own.text for own in blocks("docs/guides/stream.md", "yaml") if f"name: {name}\n" in own.text]
    return stream.replace("table: orders", f"table: {orders.name}")


def run_until(command, stream, database, table, expected, *more):
    """Then Ctrl-C. Gives what it has said."""
    process = command.start("run", stream, *more)

    def has_them():
        assert process.poll() is None, process.communicate()
        return table in database.tables() and sorted(database.rows(table)) == expected

    eventually(has_them, 150)
    process.send_signal(signal.SIGINT)
    return command.finish(process).stderr


def sources_of(column):
    (output,) = json.loads(Path("events.jsonl").read_text().splitlines()[0])["outputs"]
    fields = output["facets"]["columnLineage"]["fields"][column]["inputFields"]
    direct = (one for one in fields if any(way["type"] == "DIRECT" for way in one["transformations"]))
    return [(one["name"].split(".")[-1], one["field"]) for one in direct]


def test_nodes_look_orders_up_and_sum_them_by_the_minute(define, shop, orders, command):
    sold = [(1, 1, 1.5, "08:00:01"), (1, 1, 1.5, "08:00:01"), (2, 4, 2, "08:00:59"), (3, 9, 4, "08:00:30")]
    for number, customer, amount, at in [*sold, (4, 2, 8, "08:05:00")]:
        orders.send({"id": number, "customer_id": customer, "amount": amount, "paid_at": f"2026-01-31T{at}Z"})
    minute = datetime(2026, 1, 31, 8), datetime(2026, 1, 31, 8, 1)
    expected = [(*minute, "gold", Decimal("3.50")), (*minute, "none", 4)]
    stream = define(example("sales_by_minute", orders))

    run_until(command, stream, shop, "sales", expected, "--events", "events.jsonl")

    assert (sources_of("tier"), sources_of("total")) == ([("customers", "tier")], [(orders.name, "amount")])


def test_a_tables_changes_are_counted_once_across_a_stop(define, shop, command):
    stream = define(FOLLOWING)
    run_until(command, stream, shop, "tiers", [("gold", 5), ("silver", 2)], "--events", "events.jsonl")
    shop.execute("""
        DELETE FROM customers WHERE customer_id = 2; UPDATE customers SET tier = 'lead' WHERE customer_id = 1;
        INSERT INTO customers VALUES (8, 'gold')""")

    run_until(command, stream, shop, "tiers", [("gold", 12), ("lead", 1)])

    starts = json.loads(command("streams", "starts", "tiers", "--json").stdout)["starts"]
    assert [(one["how"], one["outcome"]) for one in starts] == [("resume", "stopped"), ("start", "stopped")]
    assert sources_of("ids") == [("customers", "customer_id")]


def test_a_saved_plan_takes_its_passwords_from_the_connections(define, shop, orders, command):
    shop.execute("ALTER TABLE customers RENAME customer_id TO id")
    orders.send(*({"id": n, "customer_id": n, "amount": n} for n in (1, 2, 4)))
    text = example("tier_totals", orders)

    compiled = command("streams", "compile", define(text), "--output", "plan.json")
    assert compiled.returncode == 0, compiled.stderr
    stream = define(text[: text.index("sql: |")] + "plan_file: plan.json\n")
    run_until(command, stream, shop, "tier_totals", [("gold", 5), ("silver", 2)], "--events", "events.jsonl")

    assert PASSWORD not in Path("plan.json").read_text() + Path("events.jsonl").read_text()
    assert (sources_of("tier"), sources_of("total")) == ([("customers", "tier")], [(orders.name, "amount")])
