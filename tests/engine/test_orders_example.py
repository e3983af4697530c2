"""The example, as written, on every database."""

import json

import pytest

import headwater
from headwater.control.demo import EXAMPLE
from tests.openlineage_schema import validate_event

SHAPING = {
    ("raw_orders.payload", "INDIRECT FILTER"),
    ("raw_orders.customer_id", "INDIRECT JOIN"),
    ("customers.customer_id", "INDIRECT JOIN"),
    ("customers.tier", "INDIRECT FILTER"),
}
GROUPED = SHAPING | {("customers.tier", "INDIRECT GROUP_BY")}


def edges(event, table, column):
    (output,) = (output for output in event["outputs"] if output["name"].endswith(table))
    return {
        (f"{field['name'].rpartition('.')[2]}.{field['field']}", f"{how['type']} {how['subtype']}")
        for field in output["facets"]["columnLineage"]["fields"][column]["inputFields"]
        for how in field["transformations"]
    }


@pytest.fixture
def deployed(database, monkeypatch):
    monkeypatch.setenv("WAREHOUSE_URL", database.url)
    headwater.apply(EXAMPLE, deploy=True)
    return database


def test_it_gives_the_same_rows_and_edges_each_time(deployed, tmp_path):
    for attempt in range(2):
        log = tmp_path / f"events{attempt}.jsonl"
        run = headwater.run("summarise_orders", events=log)

        assert (
            repr(deployed.rows("order_detail")) == "[(1, 'gold', 105), (4, 'silver', 305), (6, 'gold', 55)]"
        )
        assert repr(deployed.rows("tier_summary")) == "[('gold', 160, 2), ('silver', 305, 1)]"
        assert deployed.rows("customers")[1] == (20, "青山茶业", "silver")
        events = [json.loads(line) for line in log.read_text().splitlines()]
        for event in events:
            validate_event(event)
            assert event["run"]["facets"]["parent"]["run"]["runId"] == run.run_id
            assert event["run"]["facets"]["headwater_lineage"]["status"] == "COMPLETE"
            assert all("columnLineage" in output["facets"] for output in event["outputs"])
        for step in run.steps:
            assert [
                e["eventType"] for e in events if e["job"]["name"] == f"summarise_orders.{step.name}"
            ] == ["START", "COMPLETE"]
        start, complete = events[-2:]
        summed = {("raw_orders.payload", "DIRECT AGGREGATION"), ("raw_orders.fee", "DIRECT AGGREGATION")}
        added = {("raw_orders.payload", "DIRECT TRANSFORMATION"), ("raw_orders.fee", "DIRECT TRANSFORMATION")}
        assert edges(start, "tier_summary", "total_amount") == GROUPED | summed
        assert edges(start, "tier_summary", "order_count") == GROUPED | {
            ("raw_orders.order_id", "DIRECT AGGREGATION")
        }
        assert edges(start, "order_detail", "net_amount") == SHAPING | added
        assert [output["outputFacets"]["outputStatistics"]["rowCount"] for output in complete["outputs"]] == [
            3,
            2,
        ]


def test_its_parameter_is_a_value_and_never_sql(deployed):
    headwater.run("summarise_orders", {"excluded_tier": "gold"})
    assert deployed.rows("tier_summary") == [("blocked", 405, 1), ("silver", 305, 1)]

    headwater.run("summarise_orders", {"excluded_tier": "x' AND tier = 'gold"})
    assert len(deployed.rows("tier_summary")) == 3


def test_datasets_are_named_as_openlineage_names_them(deployed, tmp_path):
    headwater.run("summarise_orders", events=tmp_path / "events.jsonl")

    events = [json.loads(line) for line in (tmp_path / "events.jsonl").read_text().splitlines()]
    event = next(event for event in events if event["job"]["name"].endswith("load_orders"))
    address = deployed.server and f"127.0.0.1:{deployed.server.port}"
    expected = {
        "postgresql": (f"postgres://{address}", f"{deployed.name}.public.raw_orders"),
        "sqlite": (f"sqlite://{deployed.name}", "raw_orders"),
        "duckdb": (f"duckdb://{deployed.name}", "main.raw_orders"),
    }.get(deployed.system, (f"mysql://{address}", f"{deployed.name}.raw_orders"))
    names = [(dataset["namespace"], dataset["name"]) for dataset in event["inputs"] + event["outputs"]]
    assert names == [("file", str(EXAMPLE / "data" / "orders.csv")), expected]
