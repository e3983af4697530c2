import csv
import re
import time
from datetime import UTC, datetime
from xml.etree import ElementTree

import pytest
from playwright.sync_api import expect

from headwater.control.graph import feeding
from headwater.control.workspace import open_workspace
from headwater.engine.context import PlanLineage
from headwater.lineage.model import Edge, Issue, Lineage, Role, Status, Subtype, TableEdge
from headwater.lineage.openlineage import Dataset
from headwater.store.graph.tasks import Author

REPORT = """\
kind: workflow
name: report
steps:
  - name: rank
    type: sql
    connection: warehouse
    sql: |
      CREATE TABLE ranking AS
      SELECT tier,
        total_amount * 2 AS score
      FROM tier_summary
      WHERE order_count > 1
"""


def picture(tab):
    return tab.page.get_by_role("group", name="Lineage graph")


def box(tab, name):
    return picture(tab).get_by_role("group", name=name, exact=True)


def edges(tab, title):
    return tab.side.get_by_role("region", name=title).get_by_role("listitem")


def exported(tab, item):
    with tab.page.expect_download() as download:
        tab.pick("Export", item)
    return download.value.path()


def tell(plans, issues=()):
    """Puts a job into the graph for each name: a source, a target, and the columns that it copies."""
    source = feeding.Provenance("event", datetime.now(UTC))
    with open_workspace() as workspace, workspace.store.writing() as store:
        for name, (read, written, columns) in plans.items():
            copies = tuple(Edge(written, c, read, c, Role.DIRECT, Subtype.IDENTITY, c) for c in columns)
            status = Status.PARTIAL if issues else Status.COMPLETE
            lineage = Lineage(status, (TableEdge(read, written),), copies, issues)
            datasets = {own: Dataset("postgres://db:5432", f"shop.public.{own}") for own in (read, written)}
            author = Author(feeding.unstored_id("job", name), "job", name)
            feeding.tell_of_plan(store, author, "", PlanLineage(lineage, datasets), source)


@pytest.fixture
def orders(demo, open_tab):
    """Opens the demo, in which a report reads `tier_summary`."""
    served, password = demo
    served.admin.apply(REPORT)
    return lambda path: open_tab(served, path, password=password)


def test_fee_is_followed_to_the_total_and_told_from_a_filter(demo, open_tab):
    served, password = demo
    tab = open_tab(served, "lineage", password=password)

    tab.fill({"Find a table, column or task": "fee"})
    tab.page.get_by_title("raw_orders.fee", exact=True).click()
    tab.is_on("raw_orders.fee")
    tab.press("total_amount", box(tab, "tier_summary"))
    tab.follow("Follow this column")
    tab.is_on("tier_summary.total_amount")

    for lane, title, source, dashes in [
        ("Aggregated → total_amount", "Values come from", "raw_orders.fee", "none"),
        ("Filter → its rows", "Rows are decided by", "customers.tier", "5px, 4px"),
    ]:
        tab.press(lane)
        expect(tab.button(lane).locator("path")).to_have_css("stroke-dasharray", dashes)
        expect(edges(tab, title).filter(has_text=source)).to_have_count(1)
    expect(tab.side).not_to_contain_text("fee")
    expect(edges(tab, "Rows are decided by").filter(has_text="customers.tier")).to_contain_text("tier <>")


@pytest.mark.long
def test_the_graph_is_walked_by_keys_narrowed_and_exported(orders):
    tab = orders("lineage/graph?table=raw_orders")
    expect(box(tab, "tier_summary")).to_be_visible()
    expect(box(tab, "ranking")).to_have_count(0)
    tab.press("Go on downstream of tier_summary")

    tab.button("Table ranking").focus()
    for key in ("ArrowDown", "ArrowDown", "ArrowLeft", "Enter"):
        tab.page.keyboard.press(key)
    expect(tab.side.get_by_role("heading", level=2)).to_have_text("ranking.score")
    tab.press("Line 3")
    expect(tab.dialog.locator("[aria-current]")).to_have_text("total_amount * 2 AS score")
    tab.shot("sql")
    tab.press("Close", tab.dialog)
    tab.follow("Open in the editor")
    expect(tab.field("Name", tab.side).first).to_have_value("rank")
    tab.page.go_back()

    assert exported(tab, "Picture as PNG").read_bytes().startswith(b"\x89PNG")
    texts = {text.text for text in ElementTree.parse(exported(tab, "Picture as SVG")).iterfind(".//{*}text")}
    assert {"orders.csv", "score", "Aggregated", "Gives values"} <= texts
    rows = list(csv.DictReader(exported(tab, "Edges as CSV").read_text(encoding="utf-8-sig").splitlines()))
    pairs = {(row["source_column"], row["target_column"]) for row in rows}
    assert {("fee", "total_amount"), ("total_amount", "score")} <= pairs

    tab.press("All roles")
    tab.page.get_by_role("checkbox", name="Rows").click()
    expect(tab.button("Filter → its rows")).to_have_count(0)
    tab.press("Roles: 3 of 9")
    tab.button("Aggregated → total_amount").press("Enter")
    tab.page.reload()
    tab.follow("Node totals")
    expect(tab.field("Name", tab.side).first).to_have_value("totals")


@pytest.mark.long
def test_an_impact_tells_values_from_rows(orders):
    tab = orders("lineage/graph?table=tier_summary&column=order_count&tab=impact")

    expect(tab.row("ranking").get_by_role("link", name="score")).to_have_attribute("title", "Rows · Filter")
    expect(tab.row("Workflow")).to_contain_text("report")
    tab.choose("Column", "total_amount")
    expect(tab.row("ranking").get_by_role("link", name="score")).to_have_attribute(
        "title", "Values · Computed"
    )
    tab.page.get_by_text("Upstream").click()
    expect(tab.row("raw_orders").get_by_role("link", name="fee")).to_be_visible()


@pytest.mark.long
def test_publishing_says_what_would_break(orders):
    tab = orders("develop/workflow/summarise_orders")
    tab.switch_to("YAML")
    yaml = tab.page.request.get("api/v1/resources/summarise_orders").json()["yaml"]
    tab.write("YAML", re.sub(" *total_amount: .*\n", "", yaml).replace("count(order_id)", "count(fee)"))

    impact = re.compile("/impact")
    tab.page.route(impact, lambda route: route.fulfill(status=503))
    with tab.refused(503):
        tab.press("Publish")
        tab.shows("could not be checked", tab.dialog)
    expect(tab.button("Publish")).to_be_enabled()
    tab.page.unroute(impact)
    tab.press("Try again")
    tab.shows("Tasks that would break: 1", tab.dialog)
    expect(tab.dialog.get_by_role("listitem").first).to_have_text(
        re.compile("report › rank reads .*total_amount")
    )
    tab.shot("dialog")
    tab.confirm("Publish anyway")

    tab.follow("Versions")
    expect(tab.row("Removed").filter(has_text="raw_orders.fee")).to_contain_text("tier_summary.total_amount")
    expect(tab.row("Added").filter(has_text="raw_orders.fee")).to_contain_text("tier_summary.order_count")
    tab.row("Added").last.scroll_into_view_if_needed()
    tab.shot("diff")
    tab.follow("Lineage", tab.main)
    expect(tab.button("Aggregated → order_count")).to_be_visible()
    expect(tab.button("Aggregated → total_amount")).to_have_count(0)
    tab.choose("Version", "Version 1")
    expect(tab.button("Aggregated → total_amount")).to_be_visible()


@pytest.mark.long
def test_changing_a_table_says_what_would_break(orders):
    tab = orders("databases/warehouse/table?table=tier_summary&tab=lineage")
    expect(box(tab, "ranking")).to_be_visible()

    tab.act_on("tier_summary", "Drop")
    tab.shows("Tasks that would break: 2", tab.dialog)
    expect(tab.button("Drop anyway")).to_be_enabled()
    tab.shot("drop")
    tab.press("Cancel")
    tab.follow("Design")
    tab.main.locator("input[value=order_count]").fill("orders")
    tab.press("Review and apply")

    expect(tab.dialog.get_by_role("listitem").first).to_have_text(
        re.compile("report › rank reads .*order_count")
    )


@pytest.mark.long
def test_a_tag_follows_values_and_is_taken_off(orders):
    tab = orders("lineage/graph?table=raw_orders&tab=columns")
    tab.press("Put a tag on fee")
    tab.fill({"Tag": "<b>Money</b>"})
    tab.confirm("Add")

    tab.follow("<b>money</b>")
    expect(tab.row("tier_summary").get_by_role("link")).to_have_text(["tier_summary", "total_amount"])
    tab.shot("reach")
    tab.follow("score")
    tab.follow("Columns and tags")
    expect(tab.row("score")).to_contain_text("inherited")
    tab.follow("<b>money</b>")
    tab.press("Take off")

    tab.shows("No column has a tag yet")


@pytest.mark.long
def test_a_viewer_is_told_what_is_hidden_and_cannot_tag(demo, open_tab):
    served, _ = demo
    served.admin.apply(REPORT)
    served.admin("POST /users", name="vera", password="a long password", roles=[])
    served.admin.grant("vera", "/Sales", "view")
    tab = open_tab(served, "lineage/graph?table=tier_summary", user="vera", password="a long password")

    tab.shows("Tables that you may not view: 1")
    tab.press("total_amount")
    expect(edges(tab, "Values come from")).to_contain_text(["raw_orders.fee"])
    expect(tab.button("Put a tag on total_amount")).to_have_count(0)
    tab.follow("Impact", tab.side)
    tab.shows("Tasks that you may not view: 1")
    expect(tab.main).not_to_contain_text(re.compile("ranking|Nothing depends"))


@pytest.mark.long
def test_pasted_sql_is_drawn_with_its_issues(served, open_tab):
    tab = open_tab(served, "lineage")
    tab.follow("Try it on some SQL")
    tab.press("Draw an example")
    tab.press("Aggregated → total_amount")
    expect(edges(tab, "Values come from")).to_contain_text(["orders.fee"])
    tab.shot("example")

    tab.query("INSERT INTO c\nSELECT a.id,\n  whose\nFROM a, b")

    expect(tab.main.get_by_role("alert").first).to_contain_text(re.compile("Partial.*Line 3.*whose"))
    expect(tab.main.locator(".cm-lintRange")).to_have_text("whose")
    expect(tab.button("Copied → id")).to_be_visible()


@pytest.mark.long
def test_a_gap_is_listed_with_its_reason_and_its_job_is_forgotten(served, open_tab):
    tell({"nightly": ("a", "b", ["id"])}, (Issue("the function blend is unknown", 7),))
    tab = open_tab(served, "lineage/problems")

    expect(tab.row("nightly")).to_contain_text("Line 7 the function blend is unknown")
    tab.follow("Details")
    expect(tab.side).to_contain_text(re.compile("blend is unknown.*An outside event"))
    expect(picture(tab)).to_contain_text("Partial")
    tab.page.goto("lineage/sources")
    tab.press("Rebuild")
    tab.confirm("Rebuild")
    tab.shows("Done. Tables: 2, tasks: 1")
    tab.press("Forget")
    tab.confirm("Forget")

    tab.shows("Nothing has come from elsewhere")


@pytest.mark.long
def test_a_table_of_300_columns_with_500_neighbours_stays_usable(served, open_tab, record_property):
    columns = [f"c{number}" for number in range(300)]
    fan = {f"job_{n}": ("hub", f"mart_{n}", columns[n % 280 :][:20]) for n in range(499)}
    tell({"load": ("origin", "hub", columns), **fan})
    served.admin("GET /lineage/summary")
    tab, since = open_tab(served, "lineage"), time.monotonic()

    def note(name):
        nonlocal since
        record_property(name, round(-since + (since := time.monotonic()), 2))

    tab.shows("Busiest tables")
    note("landing")
    tab.follow("hub")
    expect(tab.button("491 more")).to_be_attached()
    note("opening")
    tab.shot("folded")
    tab.press("Unfold all")
    expect(tab.button("491 more")).to_have_count(0)
    note("unfolding")
    assert picture(tab).get_by_role("group").count() < 100
    tab.press("Other columns: 288", box(tab, "hub"))
    expect(tab.button("c13", box(tab, "hub"))).to_be_attached()
    note("all columns")
    assert box(tab, "hub").get_by_role("button").count() < 150
    tab.shot("unfolded")
    tab.fill({"Filter by name": "mart_417"})
    expect(picture(tab).get_by_role("button", name=re.compile("^Table "))).to_have_count(2)
    note("filtering")

    tab.fill({"Filter by name": "c298"})
    tab.press("c298", box(tab, "origin"))
    expect(tab.button("c298", box(tab, "mart_279"))).to_have_attribute("data-lit", "values")
