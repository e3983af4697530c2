"""Streams, from the editor or the canvas to their live page."""

import json

import pytest
from playwright.sync_api import expect

from tests.databases import eventually
from tests.serving import ADMIN_PASSWORD

SALES = """\
{"shop": "north", "amount": 5, "sold_at": "2026-01-01 10:00:01"}
{"shop": "north", "amount": 7, "sold_at": "2026-01-01 10:00:30"}
{"shop": "south", "amount": 1, "sold_at": "2026-01-01 10:00:40"}
{"shop": "south", "amount": 9, "sold_at": "2026-01-01 10:05:00"}
"""
# Flink's planner and a job take their time to start on a busy machine.
SLOW = 120_000


@pytest.fixture
def lake(served, flink, tmp_path):
    (folder := tmp_path / "lake/sales").mkdir(parents=True)
    (folder / "first.jsonl").write_text(SALES)
    served.admin.apply(
        f"{flink.yaml}---\n{{kind: connection, name: lake, type: files, root: {folder.parent}}}"
    )
    return folder.parent


def written(folder):
    lines = (line for file in folder.glob("part-*") for line in file.read_text().splitlines())
    return sorted(tuple(json.loads(line).values()) for line in lines)


def declare(tab, within, **columns):
    group = within.get_by_role("group", name="Columns", exact=True)
    for name, type in columns.items():
        tab.press("Add", group)
        group.get_by_placeholder("Name").last.fill(name)
        tab.fill({f"Value of {name}": type}, group)
        tab.page.keyboard.press("Escape")


def previews(tab, text):
    """On a busy machine, a job may not even start within the first ten seconds."""
    result = tab.page.get_by_role("region", name="Result")
    expect(result).to_contain_text("More may come", timeout=SLOW)
    if "was up: 0." in result.inner_text():
        tab.press("Wait longer")
    expect(result).to_contain_text(text, timeout=SLOW, use_inner_text=True)


def deploy(tab):
    tab.press("Publish")
    tab.confirm("Publish")
    tab.shows("v1 deployed")


@pytest.mark.timeout(400)
@pytest.mark.long
def test_a_stream_is_written_tried_started_and_stopped(served, lake, open_tab):
    tab = open_tab(served, "pipelines/streams")
    side, result = tab.side, tab.page.get_by_role("region", name="Result")
    tab.press("New stream")
    tab.fill({"Name": "big_sales"})
    tab.shot("new")
    tab.confirm("Create")
    for page, name, label in (("Sources", "sales", "File or folder"), ("Targets", "big", "Folder")):
        side.get_by_role("radiogroup").get_by_text(page).click()
        tab.press("Add", side)
        side.get_by_placeholder("Name").fill(name)
        tab.choose("Connection", "lake", side)
        tab.fill({label: name}, side)
        declare(tab, side, shop="text", amount="bigint")
    side.get_by_role("radiogroup").get_by_text("Settings").click()
    tab.choose("Cluster", "flink", side)
    tab.fill({"Checkpoint interval": "1s"}, side)

    tab.write("SQL", "INSERT INTO big\nSELECT shop, amuont\nFROM sales WHERE amount > 1")
    tab.press("Validate")
    expect(result).to_contain_text("Line 2: Column 'amuont' not found", timeout=SLOW)
    expect(tab.page.locator(".cm-line:has(.cm-lintRange-error)")).to_have_text("SELECT shop, amuont")
    tab.shot("fault")
    tab.write("SQL", "INSERT INTO big\nSELECT shop, amount * 2\nFROM sales WHERE amount > 1")
    tab.press("Validate")
    tab.shows("sales.amount", result)
    tab.shot("lineage")
    result.get_by_text("Flink's plan").click()
    tab.shows("Optimized Execution Plan", result)
    tab.shot("plan")
    tab.press("Preview")
    previews(tab, "north")
    tab.has_cells("north", "10", "north", "14", "south", "18")
    tab.shot("preview")
    assert not (lake / "big").exists()

    deploy(tab)
    tab.follow("Start and watch")
    tab.press("Start")
    tab.confirm("Start")
    tab.follow("Checkpoints")
    expect(tab.row("Completed").first).to_be_visible(timeout=SLOW)
    tab.shows("Running", tab.main.locator("header"))
    eventually(lambda: written(lake / "big") == [("north", 10), ("north", 14), ("south", 18)])
    tab.shot("checkpoints")
    tab.follow("Overview", tab.main)
    tab.shows("Rows a second")
    tab.shot("live")
    tab.press("Stop")
    tab.confirm("Stop")
    tab.follow("Starts")
    tab.shows("Stopped", tab.row("With no state"))
    assert "savepoint" in served.admin("GET /streams/big_sales")["last"]["point"]
    tab.press("Start")
    tab.shows("goes on from the last savepoint", tab.dialog)


@pytest.mark.long
@pytest.mark.timeout(600)
def test_a_stream_is_drawn_previewed_and_run_as_a_batch(served, lake, open_tab):
    tab = open_tab(served, "develop", viewport={"width": 1600, "height": 900})
    side, preview = tab.side, tab.page.get_by_role("region", name="Preview")
    tab.pick("New", "Stream")
    tab.fill({"Name": "by_minute"}, tab.dialog)
    for choice in ("Nodes on a canvas", "Batch"):
        tab.dialog.get_by_role("radio", name=choice).check()
    tab.confirm("Create")
    expect(tab.button("Sort")).to_have_count(0)
    tab.press("Stream settings")
    tab.field("Cluster", side).click()
    expect(tab.page.locator(".ant-select-item-option:visible")).to_have_text(["flink"])
    tab.page.keyboard.press("Enter")

    tab.add("Read", "sales")
    tab.field("Connection", side).click()
    expect(tab.page.locator(".ant-select-item-option:visible")).to_have_text(["lake"])
    tab.page.keyboard.press("Enter")
    expect(tab.button("Choose a file")).to_be_visible()
    tab.fill({"File or folder": "sales"}, side)
    declare(tab, side, shop="text", amount="bigint", sold_at="timestamp(3)")
    tab.choose("Time column", "sold_at", side)
    tab.shows("sold_at", preview)
    tab.shot("read")
    tab.add("Time window", "minutes")
    tab.fill({"Length": "1m"}, side)
    tab.field("Group by", side).click()
    tab.page.locator(".ant-select-dropdown:visible").get_by_title("shop").click()
    tab.page.keyboard.press("Escape")
    tab.press("Add", columns := side.get_by_role("group", name="Columns", exact=True))
    columns.get_by_placeholder("Name").fill("total")
    tab.write("Value of total", "sum(amuont)")
    expect(tab.box("minutes").get_by_role("img")).to_have_accessible_name(
        'no column "amuont". Did you mean "amount"?'
    )
    tab.write("Value of total", "sum(amount)")
    # It has no write node yet, and can be both saved and previewed.
    tab.press("Save draft", tab.page)
    expect(tab.button("Save draft")).to_be_disabled()
    preview.get_by_text("Data", exact=True).click()
    expect(preview).to_contain_text("Rows: 3. That is all of them.", timeout=SLOW)
    tab.shot("window")

    tab.add("Select", "kept")
    tab.tag("Columns to keep", "shop", "total")
    tab.add("Write", "totals")
    tab.choose("Connection", "lake", side)
    tab.fill({"Folder": "totals"}, side)
    tab.press("Validate")
    expect(tab.dialog).to_contain_text("sales.amount", timeout=SLOW)
    tab.shot("validated")
    tab.page.keyboard.press("Escape")
    deploy(tab)
    tab.press("Run")
    tab.confirm("Run")
    expect(tab.row("Flink job")).to_contain_text("Succeeded", timeout=SLOW)
    tab.shot("run")
    assert written(lake / "totals") == [("north", 12), ("south", 1), ("south", 9)]
    tab.follow("Open stream")
    tab.shows("Finished", tab.main.locator("header"))
    tab.shot("finished")

    served.admin.apply("{kind: stream, name: endless, sql: SELECT 1}")
    tab.page.goto("develop/new/schedule")
    tab.field("Tasks").click()
    expect(tab.page.locator(".ant-select-item-option:visible")).to_have_text(["by_minute"])


FROM_FILES = """\
kind: stream
name: checked
cluster: flink
checkpoint_interval: 1s
parameters: {least: {type: number}}
control: {max_dirty: 5}
sources:
  sales: {connection: lake, path: sales, columns: {shop: text, amount: bigint}}
targets:
  big: {connection: lake, path: big, columns: {shop: text, amount: bigint}}
  shops: {connection: lake, path: shops, columns: {shop: text}}
sql_file: job.sql
files:
  job.sql: INSERT INTO big SELECT * FROM sales
"""
TWO_INSERTS = """\
INSERT INTO big SELECT * FROM sales WHERE amount >= ${least};
INSERT INTO shops SELECT UPPER(shop) FROM sales WHERE amount >= ${least}"""


@pytest.mark.long
@pytest.mark.timeout(900)
def test_a_stream_from_files_is_edited_and_steered_by_those_who_may(served, lake, open_tab):
    (lake / "sales/second.jsonl").write_text('{"shop": "west", "amount": "plenty"}\n')
    served.admin.apply(FROM_FILES, folder="Sales")
    tab = open_tab(served, "develop/stream/checked")
    result, header = tab.page.get_by_role("region", name="Result"), tab.main.locator("header").first
    tab.write("SQL", TWO_INSERTS)
    tab.shot("sources")
    tab.press("Python file")
    tab.confirm("Add")
    tab.write("udfs.py", "FEE = 1\n")
    tab.shot("python")
    tab.press("Save draft")
    expect(tab.button("Save draft")).to_be_disabled()
    saved = served.admin("GET /resources/checked")["document"]
    assert (saved["python_files"], saved["files"]) == (
        ["udfs.py"],
        {"job.sql": TWO_INSERTS, "udfs.py": "FEE = 1\n"},
    )
    tab.press("Remove udfs.py")
    tab.confirm("Delete")
    tab.press("Preview")
    tab.fill({"least": 9}, tab.dialog)
    tab.confirm("Preview")
    previews(tab, "south")
    tab.choose("Target to preview", "shops", result)
    previews(tab, "SOUTH")
    tab.press("Values of parameters")
    tab.fill({"least": 7}, tab.dialog)
    tab.confirm("Preview")
    previews(tab, "NORTH")
    with tab.page.expect_request("**/streams/preview") as sent:
        tab.press("Wait longer")
    asked = sent.value.post_data_json
    assert (asked["target"], asked["parameters"], asked["seconds"] > 10) == ("shops", {"least": "7"}, True)
    tab.press("Cancel")
    tab.press("Publish")
    tab.shows("it stops with a savepoint", tab.dialog)
    tab.confirm("Publish")
    tab.shows("v2 deployed")

    tab.follow("Start and watch")
    tab.shows("Press Start.")
    tab.shot("unstarted")
    tab.press("Start")
    tab.fill({"least": 7}, tab.dialog)
    tab.shot("start")
    tab.confirm("Start")
    expect(tab.page.get_by_role("img", name="Rows a second")).to_be_visible(timeout=SLOW)
    eventually(lambda: written(lake / "big") == [("north", 7), ("south", 9)])
    tab.follow("Dirty rows (1)")
    tab.shows("plenty", tab.row("second.jsonl"))
    tab.shot("dirty")

    served.admin("POST /users", name="ada", password=ADMIN_PASSWORD)
    served.admin.grant("ada", "/Sales", "view")
    ada = open_tab(served, "pipelines/streams/checked", user="ada")
    ada.shows("least = 7")
    expect(ada.main.locator("header").first.get_by_role("button")).to_have_count(0)
    expect(ada.page.get_by_role("link", name="Dirty rows")).to_have_count(0)
    ada.follow("Definition")
    ada.shows("UPPER(shop)")
    expect(ada.button("Validate")).to_have_count(0)

    tab.act_on("checked", "Start afresh")
    expect(tab.field("least")).to_have_value("7")
    tab.confirm("Start afresh")
    tab.follow("Starts")
    expect(tab.row("Afresh")).to_contain_text("Running", timeout=SLOW)
    tab.press("Stop")
    tab.dialog.get_by_role("radio", name="Without a savepoint").check()
    tab.shot("stop")
    tab.confirm("Stop")
    expect(header).to_contain_text("Stopped", timeout=SLOW)
    tab.row("Afresh").get_by_role("button").click()
    tab.shows("Job id on Flink")
    tab.shot("starts")
    tab.follow("Log")
    tab.shows("submitted job")
    tab.shot("log")
    tab.follow("Lineage", tab.main)
    tab.shows("shops.shop")
    tab.follow("Overview", tab.main)
    tab.act_on("checked", "Forget")
    tab.confirm("Forget")
    tab.shows("It has not been started yet")
    tab.follow("Definition")
    tab.follow("History")
    tab.shows("Started afresh")


UNFORGIVING = """\
kind: stream
name: strict
cluster: flink
parameters: {least: {type: number}}
nodes:
  - {name: sales, type: read, source: {connection: lake, path: sales, columns: {shop: text, amount: bigint}}}
  - {name: large, type: filter, input: sales, where: "amount >= ${least}"}
  - {name: big, type: write, input: large, target: {connection: lake, path: big}}
"""


@pytest.mark.long
@pytest.mark.timeout(400)
def test_a_wrong_value_is_put_right_and_a_failing_job_says_why(served, lake, open_tab):
    (lake / "sales/second.jsonl").write_text('{"shop": "west", "amount": "plenty"}\n')
    served.admin.apply(UNFORGIVING)
    tab = open_tab(served, "develop/stream/strict")
    tab.press("Validate")
    tab.fill({"least": "few"}, tab.dialog)
    tab.confirm("Validate")
    expect(tab.dialog.get_by_role("alert")).to_contain_text("few")
    tab.press("Values of parameters")
    tab.fill({"least": 7}, tab.dialog)
    tab.press("Validate")
    expect(tab.dialog).to_contain_text("sales.amount", timeout=SLOW)
    tab.shot("validated")
    tab.page.keyboard.press("Escape")

    served.admin("POST /streams/strict/start", parameters={"least": "7"})
    tab.page.goto("pipelines/streams/strict?tab=exceptions")
    expect(tab.row("plenty").first).to_be_visible(timeout=SLOW)
    tab.shot("exceptions")
    tab.follow("Streams")
    expect(tab.row("strict")).to_contain_text("Streaming")
    tab.shot("list")
