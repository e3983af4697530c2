"""A check in the lineage graph, and in events."""

import json
import sqlite3
from contextlib import closing

import pytest

from headwater.control.graph import browsing, details, foreseeing, impact, pictures, tending
from headwater.control.graph.guarding import compare_folders
from headwater.control.quality import tracing
from headwater.control.runs import history
from tests.openlineage_schema import validate_event
from tests.quality.checking import AT_MOST_100, SOME_ROWS, check, table

pytestmark = pytest.mark.usefixtures("outlines_here")

AROUND = """
    kind: workflow
    name: load
    steps: [{name: a, type: sql, connection: db, sql: "INSERT INTO orders SELECT id, who, price + fee FROM raw"}]
    ---
    kind: workflow
    name: sum
    steps: [{name: a, type: sql, connection: db, sql: "INSERT INTO totals SELECT sum(amount), count(buyer) FROM orders"}]
"""
LOAD = """
{{kind: connection, name: db, url: 'postgresql://me@db.example/shop'}}
---
kind: workflow
name: load
steps: [{{name: a, type: sql, connection: db, sql: "CREATE TABLE orders AS SELECT {columns} FROM raw"}}]
"""
BUYERS = {"connection": "db", "table": "buyers"}


def edges(shop):
    picture = shop(pictures.show_lineage, task="sound", upstream=0, downstream=0)
    found = [shop(details.show_lineage_part, part.id) for part in picture.parts]
    assert [issue for part in found for issue in part.issues] == []
    names = {own.id: own.name for own in picture.tables}
    return {
        f"{names[edge.source]}.{edge.source_column} > {edge.target_column or 'rows'}"
        for part in found
        for edge in part.edges
        if edge.source
    }


def test_a_check_reads_the_columns_of_its_rules_before_and_after_it_runs(shop):
    shop.data.execute("CREATE TABLE buyers (name text, spent int, active int)")
    shop.apply("{kind: check_rule, name: positive, rule: {type: sql, condition: '${column} > id'}}")
    rules = (
        {
            "type": "references",
            "name": "known",
            "columns": ["BUYER"],
            "other": BUYERS,
            "other_columns": ["name"],
        },
        {"type": "reconcile", "name": "same", "function": "sum", "column": "amount", "other": BUYERS}
        | {"other_column": "spent", "other_where": "active = 1"},
        {"type": "shared", "name": "own", "rule": "positive", "column": "amount"},
    )
    query = {"source": {"connection": "db", "query": "SELECT active + 1 AS amount FROM buyers"}}
    shop.apply(check(table(*rules, where="orders.id > 0"), table(AT_MOST_100, **query)))
    expected = {
        *("orders.id > rows", "orders.buyer > known", "buyers.name > known"),
        *("orders.amount > same", "buyers.spent > same", "buyers.active > same"),
        *("orders.amount > own", "orders.id > own", "buyers.active > range amount"),
    }

    assert edges(shop) == expected
    assert shop.run().status == "NOT_PASS"
    assert edges(shop) == expected
    assert [task.name for task in shop(impact.show_impact, "buyers.spent").resources] == ["sound"]
    assert [own.task.name for own in shop(foreseeing.foresee_table_change, "db", "buyers").breaks][:1] == [
        "sound"
    ]
    assert {
        own.name: own.verdict and own.verdict.verdict
        for own in shop(pictures.show_lineage, task="sound").tables
    } == {
        "orders": "NOT_PASS",
        "buyers": None,
    }


@pytest.mark.parametrize("deploy", [True, False], ids=["deployed", "at work as its draft"])
def test_the_graph_follows_a_change_of_a_shared_rule(shop, deploy):
    def share(condition):
        rule = f"{{kind: check_rule, name: sane, rule: {{type: sql, condition: {condition}}}}}"
        shop.apply(rule, deploy=deploy)

    share("amount > 0")
    shop.apply(check(table({"type": "shared", "rule": "sane"})))
    assert edges(shop) == {"orders.amount > sane"}

    share("id > 0")
    assert edges(shop) == {"orders.id > sane"}


def test_the_graph_follows_a_connection_that_only_a_shared_rule_names(shop, tmp_path):
    def tables_with_far_at(name):
        with closing(sqlite3.connect(tmp_path / name)) as far:
            far.execute("CREATE TABLE buyers (id int)")
        shop.apply(f"{{kind: connection, name: far, url: 'sqlite:///{tmp_path / name}'}}")
        shop.apply(f"{{kind: check_rule, name: known, rule: {{type: references, other: {other}}}}}")
        shop.apply(check(table({"type": "shared", "rule": "known", "column": "id"})))
        return {own.name: own.id for own in shop(pictures.show_lineage, task="sound").tables}

    other = BUYERS | {"connection": "far"}
    before, after = tables_with_far_at("old.db"), tables_with_far_at("new.db")

    assert [name for name in before if before[name] != after[name]] == ["buyers"]


@pytest.mark.parametrize(
    ("columns", "condition", "breaks"),
    [
        ("id, fee", "fee > 1", ["amount"]),
        ("id, amount", "fee > 0", ["fee"]),
        ("id, amount", "id > 0", []),
    ],
    ids=["of a rule", "of a shared rule", "no longer read"],
)
def test_a_folder_that_drops_a_column_breaks_the_checks_that_read_it(file, columns, condition, breaks):
    def folder(name, columns, condition):
        file(f"{name}/load.yaml", LOAD.format(columns=columns))
        file(
            f"{name}/rule.yaml",
            f"{{kind: check_rule, name: sane, rule: {{type: sql, condition: {condition}}}}}",
        )
        return file(
            f"{name}/check.yaml", check(table(AT_MOST_100, {"type": "shared", "rule": "sane"}))
        ).parent

    base, head = folder("base", "id, amount, fee", "fee > 0"), folder("head", columns, condition)
    found = compare_folders(base, head, None, [])

    assert [(own.task.name, own.table, own.column) for own in found.breaks] == [
        ("sound", "shop.public.orders", name) for name in breaks
    ]


def test_a_table_shows_the_gravest_of_the_latest_verdicts_of_deployed_checks(either_shop):
    def verdicts():
        return [(own.check, own.verdict) for own in shop(browsing.show_lineage_table, "orders").verdicts]

    (shop := either_shop).apply(check(table(SOME_ROWS), name="any"))
    shop.apply(check(table(AT_MOST_100)))
    assert verdicts() == []

    shop.run("any"), shop.run()
    shop.mend()
    shop.run(draft=True)
    shop(tending.rebuild_lineage)
    assert verdicts() == [("sound", "NOT_PASS"), ("any", "PASS")]
    assert [own.verdict.check for own in shop(pictures.show_lineage, "orders").tables] == ["sound"]

    shop.run()
    assert verdicts() == [("any", "PASS"), ("sound", "PASS")]


def test_a_failed_column_is_traced_to_its_writers_and_to_what_it_reaches(shop):
    shop.data.execute(
        "CREATE TABLE raw (id int, who text, price int, fee int); CREATE TABLE totals (total int, n int)"
    )
    shop.apply(AROUND)
    shop.apply(check(table(AT_MOST_100, SOME_ROWS, where="buyer <> ''")))
    load, run = shop.run("load"), shop.run()

    found = shop(tracing.trace_rule, run.run_id, "orders", "range amount")

    assert [(own.table.name, own.columns) for own in found.checked] == [("orders", ["amount"])]
    assert [(own.table, own.column) for own in found.upstream.columns] == [("raw", "fee"), ("raw", "price")]
    assert [(own.name, own.status, own.last_run_id) for own in found.writers] == [
        ("load", "SUCCESS", load.run_id)
    ]
    assert [(own.table, own.column) for own in found.downstream.columns] == [("totals", "total")]
    assert [own.name for own in found.downstream.resources] == ["sum"]
    assert len(shop(tracing.trace_rule, run.run_id, "orders", "row_count").upstream.columns) == 4


def test_events_carry_the_facets_of_data_quality_and_no_row(shop):
    rules = (
        {"type": "not_null", "column": "Buyer"},
        AT_MOST_100 | {"severity": "warn"},
        SOME_ROWS | {"max": 2},
    )
    query = {"source": {"connection": "db", "query": "SELECT id AS amount FROM orders"}}
    shop.apply(check(table(*rules), table(AT_MOST_100, **query), control={"parallel_steps": 1}))
    run = shop.run(events=True)

    events = shop(history.run_events, run.run_id).items

    for event in events:
        validate_event(event)
    assert [(event["job"]["name"], event["eventType"], event["outputs"]) for event in events] == [
        ("sound.orders", "START", []),
        ("sound.orders", "FAIL", []),
        ("sound.query", "START", []),
        ("sound.query", "COMPLETE", []),
    ]
    (of_table,), (of_query,) = ([own["inputFacets"] for own in event["inputs"]] for event in events[1::2])
    assert [
        (own["assertion"], own.get("column"), own["success"], own["severity"], own["actual"])
        for facets in (of_table, of_query)
        for own in facets["dataQualityAssertions"]["assertions"]
    ] == [
        ("not_null", "buyer", True, "error", "0"),
        ("range", "amount", False, "warn", "1"),
        ("row_count", None, False, "error", "3"),
        ("range", None, True, "error", "0"),
    ]
    metrics = of_table["dataQualityMetrics"]
    assert (metrics["rowCount"], metrics["columnMetrics"]) == (3, {"buyer": {"nullCount": 0}})
    assert "dataQualityMetrics" not in of_query
    assert "private cell" not in json.dumps(events) + str(shop(history.run_log, run.run_id))
