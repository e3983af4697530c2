"""Checks, shared rules, cleaning rules and profiles, as their owners meet them."""

import csv
import hmac
import re

import pytest
from playwright.sync_api import expect

MARKUP = "<img src=x onerror=alert(1)>"
ORDERS = """
    CREATE TABLE orders (id int PRIMARY KEY, tier text, amount bigint, phone text);
    INSERT INTO orders VALUES
        (1, 'gold', 10, ' １３８-0013-8000'), (2, 'gold', 20, '13900139000'),
        (3, 'silver', 9007199254740993, NULL), (4, 'silver', 40, NULL)
"""
PIPELINE = """
kind: workflow
name: prepare
steps:
  - name: load
    type: sql
    connection: shop
    sql: |
      INSERT INTO paid (id, amount) SELECT id, amount FROM orders;
      INSERT INTO totals (total) SELECT sum(amount) FROM paid
---
kind: check
name: sound
tables:
  - source: {connection: shop, table: paid}
    rules: [{type: range, column: amount, max: 30}, {type: aggregate, function: sum, column: amount, min: 0}]
  - source: {connection: shop, table: orders}
    rules: [{type: not_null, column: gone}, {type: not_null, column: phone, severity: warn}]
"""
EXPORT = """
kind: workflow
name: export
steps:
  - name: load
    type: dataflow
    nodes:
      - {name: rows, type: read, source: {connection: shop, table: orders}}
      - {name: raw, type: write, input: rows, target: {connection: shop, table: raw_orders}}
"""


@pytest.fixture
def shop(served, new_database):
    database = new_database("sqlite")
    database.execute(ORDERS)
    served.admin.apply(f"kind: connection\nname: shop\nurl: {database.url}")
    return database


def part(tab, name):
    return tab.page.get_by_role("region", name=name, exact=True).last


def add(tab, button, type):
    tab.press(button)
    tab.confirm(type)
    return part(tab, type)


def stored(served, ref):
    return served.admin(f"GET /resources/{ref}")["document"]


def test_a_table_is_profiled_and_a_spoilt_row_is_found_by_the_suggested_rules(served, shop, open_tab):
    tab = open_tab(served, "quality")
    tab.shows("No table is checked yet")
    tab.follow("Profile a table")
    tab.choose("Connection", "shop")
    tab.choose("Table", "orders")
    tab.press("Profile a table")

    expect(part(tab, "amount").get_by_role("definition")).to_have_text(
        ["0 (0%)", "4 (100%)", "10", "9007199254740993"]
    )
    expect(part(tab, "tier").get_by_role("listitem")).to_have_text(["gold2", "silver2"])
    expect(part(tab, "amount").get_by_role("img", name="Spread of values: Rows 4")).to_be_visible()
    tab.shot("profile")
    tab.side.get_by_role("checkbox", name="Not NULL amount").uncheck()
    tab.press("Create the check and run it")
    tab.is_on("orders_check")
    tab.shows("Passed", tab.row("One of a list · tier"))
    expect(tab.row("Not NULL · amount")).to_have_count(0)

    shop.execute(f"UPDATE orders SET tier = '{MARKUP}' WHERE id = 3")
    tab.press("Run")
    tab.confirm("Run")
    tab.shows("Not passed", tab.row("One of a list · tier"))
    tab.shot("results")
    tab.follow("Show rows")
    tab.page.reload()

    expect(part(tab, "Failing rows").locator("tbody td")).to_have_text(
        ["3", MARKUP, "9007199254740993", "NULL"]
    )
    expect(tab.dialog.get_by_role("img", name="History: Failing rows 1 · Not passed")).to_be_visible()


@pytest.mark.long
def test_a_check_is_written_in_its_form_with_a_shared_rule(served, shop, open_tab):
    tab = open_tab(served, "quality/rules")
    tab.follow("New shared rule")
    tab.fill({"Name": "small"})
    tab.choose("Type", "Range")
    tab.fill({"At least": "0", "At most": "9007199254740992"})
    tab.shot("shared")
    tab.press("Create and deploy")
    tab.is_on("small")

    tab.page.goto("quality")
    tab.follow("New check")
    tab.field("Name").first.fill("sound")
    tab.choose("Connection", "shop")
    tab.choose("Table", "orders")
    tab.write("Filter", "id > 1")
    tab.press("Add a rule")
    tab.shot("types")
    tab.confirm("Shared rule")
    tab.choose("Shared rule", "small", part(tab, "Shared rule"))
    expect(tab.field("At most")).to_have_attribute("placeholder", "9007199254740992")
    tab.choose("Column", "amount")
    tab.shot("sharing")
    rule = add(tab, "Add a rule", "Not NULL")
    tab.choose("Column", "phone", rule)
    tab.choose("If it is not met", "Only warn", rule)
    tab.fill({"Tolerance": "50%"}, rule)
    tab.press("Move up", rule)
    tab.shot("rules")
    tab.press("Create and deploy")
    tab.is_on("sound")
    assert stored(served, "check:sound")["tables"] == [
        {
            "source": {"connection": "shop", "table": "orders"},
            "where": "id > 1",
            "rules": [
                {"type": "not_null", "column": "phone", "severity": "warn", "tolerance": "50%"},
                {"type": "shared", "rule": "small", "column": "amount"},
            ],
        }
    ]
    tab.press("Run")
    tab.confirm("Run")
    expect(tab.row("small amount")).to_contain_text(re.compile("Not passed.*Shared rule small v1"))
    expect(tab.row("Not NULL · phone").get_by_role("cell")).to_have_text(
        ["Warning", "Not NULL · phone", "2 failing (66.7%)", "No value is NULL · tolerance 50%", "Show rows"]
    )
    tab.shows("from 0 to 9007199254740992", tab.row("small amount"))

    tab.follow("small")
    tab.fill({"At most": "9007199254740993"})
    tab.press("Publish")
    tab.shows("sound", part(tab, "Affected tasks"))
    tab.confirm("Publish")
    tab.page.goto("quality/checks/sound")
    tab.press("Run")
    tab.confirm("Run")
    expect(tab.row("small amount")).to_contain_text(re.compile("Passed.*Shared rule small v2"))
    tab.follow("History")
    expect(tab.main.get_by_role("img", name="Passed 1, Warning 2, Not passed 1, Error 0")).to_be_visible()
    tab.follow("Shared rules")
    tab.shows("from 0 to 9007199254740993", tab.row("small"))
    tab.follow("Checks: 1")
    tab.shows("Deployed", tab.row("sound"))


@pytest.mark.long
def test_the_other_types_of_rule_are_written_for_a_query_and_a_fault_is_shown_in_its_place(
    served, shop, open_tab
):
    shop.execute("CREATE TABLE tiers (code text); INSERT INTO tiers VALUES ('gold'), ('silver')")
    tab = open_tab(served, "develop/new/check")
    tab.field("Name").first.fill("wide")
    tab.choose("Connection", "shop")
    tab.write("Query", "SELECT id AS number, tier FROM orders")

    rule = add(tab, "Add a rule", "Unique")
    tab.field("Columns", rule).click()
    tab.page.locator(".ant-select-dropdown:visible").get_by_title("number").click()
    tab.page.keyboard.press("Escape")
    rule = add(tab, "Add a rule", "One of a list")
    expect(tab.field("Column", rule)).to_be_focused()
    tab.choose("Column", "tier", rule)
    tab.tag("Allowed values", "gold", "silver", "a, b", within=rule)
    rule = add(tab, "Add a rule", "Columns and types")
    tab.press("Add", rule)
    tab.field("Name", rule).first.fill("tier")
    tab.choose("Value of tier", "text", rule)
    tab.shot("schema")
    rule = add(tab, "Add a rule", "References")
    tab.tag("Columns", "tier", within=rule)
    tab.choose("Connection", "shop", rule)
    tab.choose("Table", "tiers", rule)
    tab.field("Its columns", rule).click()
    tab.page.locator(".ant-select-dropdown:visible").get_by_title("code").click()
    tab.page.keyboard.press("Escape")
    tab.shot("references")
    rule = add(tab, "Add a rule", "Reconcile")
    tab.choose("Connection", "shop", rule)
    tab.choose("Table", "orders", rule)
    tab.shot("reconcile")
    add(tab, "Add a rule", "SQL")
    tab.write("Condition", "number < 5")
    tab.shot("sql")
    rule = add(tab, "Add a rule", "Row count")
    with tab.refused(422):
        tab.press("Create and deploy")
        tab.shows("give min, max or both", rule)
    tab.shot("fault")
    tab.fill({"At least": "4"}, rule)
    tab.press("Create and deploy")

    tab.is_on("wide")
    assert stored(served, "check:wide")["tables"][0]["rules"][:3] == [
        {"type": "unique", "columns": ["number"]},
        {"type": "one_of", "column": "tier", "values": ["gold", "silver", "a, b"]},
        {"type": "schema", "types": {"tier": "text"}},
    ]
    tab.press("Run")
    tab.confirm("Run")
    expect(tab.row("Passed")).to_have_count(7)


@pytest.mark.long
def test_a_check_is_scheduled_and_stops_a_workflow(served, shop, open_tab):
    table = "{source: {connection: shop, table: orders}, rules: [{type: row_count, max: 1}]}"
    served.admin.apply(f"{{kind: check, name: sound, tables: [{table}]}}\n---{EXPORT}")
    tab = open_tab(served, "develop/new/schedule")
    tab.fill({"Name": "hourly"})
    tab.field("Tasks").click()
    expect(tab.page.locator(".ant-select-item-option")).to_have_text(["sound", "export"])
    served.admin.apply('{kind: schedule, name: daily, tasks: [sound], at: "07:00", start: 2100-01-01}')

    tab.page.goto("develop/workflow/export")
    tab.select("load")
    tab.add("Check", "gate")
    tab.field("Check", tab.side).click()
    expect(tab.page.locator(".ant-select-item-option")).to_have_text(["sound"])
    tab.page.keyboard.press("Enter")
    tab.press("Run")
    tab.confirm("Run")
    tab.shows("Not passed", tab.box("gate"))
    tab.shot("step")

    tab.page.goto("quality/checks?status=NOT_PASS")
    expect(tab.row("sound")).to_contain_text(re.compile("Not passed.*1 of 1.*Daily at 07:00"))
    tab.choose("Last verdict", "Passed")
    tab.shows("Nothing matches")


@pytest.mark.long
def test_a_file_is_profiled_from_its_page(served, open_tab, tmp_path):
    rows = "".join(
        f"2026-01-{n % 28 + 1:02} 0{n % 9}:30:00,{n * n / 8},{'甲乙丙'[n % 3] * (n % 4)}\n"
        for n in range(500)
    )
    (tmp_path / "in").mkdir()
    (tmp_path / "in/sales.csv").write_text(f"sold_at,amount,{MARKUP}\n{rows}", encoding="utf-8")
    served.admin.apply(f"{{kind: connection, name: inbox, type: files, root: {tmp_path / 'in'}}}")
    tab = open_tab(served, "databases/inbox/file?path=sales.csv")
    tab.follow("Profile")

    expect(part(tab, MARKUP).get_by_role("definition").first).to_have_text("125 (25%)")
    expect(part(tab, "sold_at").get_by_role("img", name="Spread of values: Rows 500")).to_be_visible()
    tab.shot("profile")
    tab.press("Create the check and run it")
    tab.is_on("sales_check")
    tab.shows("Passed", tab.row("Range · amount"))


@pytest.mark.long
def test_a_failed_column_is_traced_and_its_rows_are_kept_from_a_viewer(served, shop, open_tab):
    shop.execute("CREATE TABLE paid (id int, amount bigint); CREATE TABLE totals (total bigint)")
    served.admin.apply(PIPELINE, folder="Sales")
    tab = open_tab(served, "develop/workflow/prepare?tab=runs")
    tab.press("Run")
    tab.confirm("Run")
    tab.shows("Succeeded")
    tab.page.goto("quality/checks/sound")
    tab.press("Run")
    tab.confirm("Run")
    tab.shows("9,007,199,254,741,063", tab.row("Aggregate · Sum · amount"))
    tab.shows("Error", tab.row("Not NULL · gone"))
    tab.shot("results")
    with tab.page.expect_download() as download:
        tab.pick("Download report", "CSV, with verdicts only")
    with download.value.path().open(encoding="utf-8-sig") as report:
        assert [row["verdict"] for row in csv.DictReader(report)] == ["NOT_PASS", "PASS", "ERROR", "WARN"]
    tab.main.get_by_label("Hide what passed").click()
    expect(tab.row("Aggregate")).to_have_count(0)

    tab.follow("Range · amount")
    tab.shows("orders", part(tab, "Upstream columns"))
    expect(part(tab, "Tasks upstream").get_by_role("row").last).to_contain_text(
        re.compile("prepare.*Succeeded")
    )
    tab.shows("totals", part(tab, "What it reaches"))
    tab.shot("rule")
    address = tab.page.url
    tab.follow("paid.amount")
    tab.shows("Check not passed", tab.page.get_by_role("group", name="paid", exact=True))
    tab.press("Table paid")
    expect(part(tab, "Checks")).to_contain_text(re.compile("sound.*Not passed"))
    tab.shot("lineage")

    served.admin("POST /users", name="vera", password="a long password", roles=[])
    served.admin.grant("vera", "/Sales", "view")
    viewer = open_tab(served, address, user="vera", password="a long password")
    viewer.shows("shown only to those who may view the table's connection")
    viewer.shows("2 failing", viewer.dialog)
    expect(viewer.page.get_by_text("9007199254740993")).to_have_count(0)
    viewer.shot("viewer")
    viewer.page.keyboard.press("Escape")
    expect(viewer.dialog).to_have_count(0)
    expect(viewer.button("Run")).to_have_count(0)


@pytest.mark.long
def test_a_cleaning_rule_is_tried_and_applied_and_shows_what_its_change_affects(served, shop, open_tab):
    served.admin.apply(EXPORT)
    tab = open_tab(served, "quality/cleaning")
    tab.follow("New cleaning rule")
    tab.fill({"Name": "phone", "Values to try": " １３８-0013-8000\n139"})
    add(tab, "Add a step", "Half-width")
    tab.fill({"Pattern": r"\D"}, add(tab, "Add a step", "Replace a pattern"))
    expect(tab.side.locator("td code")).to_have_text(["１３８-0013-8000", "13800138000", "139", "139"])
    tab.shot("typed")
    tab.press("Create and deploy")
    tab.is_on("phone")

    tab.page.goto("develop/workflow/export?in=load")
    tab.select("rows")
    tab.add("Clean", "tidy")
    tab.tag("Columns", "phone")
    tab.choose("Cleaning rule", "phone", tab.side)
    part(tab, "Preview").get_by_text("Before and after").click()
    expect(part(tab, "Before and after").locator("tbody td")).to_have_text(
        ["１３８-0013-8000", "13800138000", "13900139000", "13900139000", *["NULL"] * 4]
    )
    tab.shot("canvas")
    tab.add("Write", "out")
    tab.choose("Connection", "shop", tab.side)
    tab.fill({"Table": "tidy_orders"}, tab.side)
    tab.press("Publish")
    tab.confirm("Publish")

    tab.page.goto("quality/cleaning")
    tab.shows(served.admin("GET /resources/cleaning_rule:phone")["signature"][:12], tab.row("phone"))
    tab.follow("Tasks: 1")
    tab.shows("load › tidy phone", tab.row("export"))
    tab.follow("Definition")
    add(tab, "Add a step", "Hash")
    tab.shows("A hash needs the rule's key")
    tab.fill({"Key for hashing": "k" * 32})
    tab.side.get_by_text("From a column").click()
    tab.choose("Connection", "shop", tab.side)
    tab.choose("Table", "orders", tab.side)
    tab.choose("Column", "phone", tab.side)
    tab.shows(hmac.new(b"k" * 32, b"13800138000", "sha256").hexdigest(), tab.side)
    tab.shot("column")
    tab.press("Publish")
    tab.shows("export load › tidy: phone", part(tab, "Affected tasks"))
    tab.shot("publish")
    tab.confirm("Publish")
    assert served.admin("GET /resources/cleaning_rule:phone")["secrets"] == ["key"]
