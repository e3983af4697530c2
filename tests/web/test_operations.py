"""The person on call."""

import re
import sqlite3
from contextlib import closing

import pytest
from playwright.sync_api import expect

from tests.databases import eventually
from tests.serving import ADMIN_PASSWORD

SHOP = """\
{kind: connection, name: db, type: sqlite, path: "FOLDER/shop.db"}
---
{kind: connection, name: inbox, type: files, root: "FOLDER"}
---
kind: workflow
name: nightly
control: {max_dirty: 5}
steps:
  - {name: note, type: sql, connection: db, sql: INSERT INTO starts VALUES (1)}
  - name: load
    type: copy
    after: [note]
    source: {connection: inbox, path: prices.csv}
    target: {connection: db, table: prices}
---
{kind: workflow, name: rates, steps: [{name: only, type: noop}]}
---
{kind: workflow, name: report, steps: [{name: only, type: noop}]}
"""
PLAN = """\
kind: event_schedule
name: morning
groups:
  - {name: loads, tasks: [nightly, rates]}
  - {name: reports, tasks: [report], after: [loads]}
"""


@pytest.fixture
def shop(served, tmp_path):
    """Gives the rows of a query. `nightly` fails until there is a prices.csv."""

    def rows(sql):
        with closing(sqlite3.connect(tmp_path / "shop.db")) as database:
            return database.execute(sql).fetchall()

    rows("CREATE TABLE starts (n integer)")
    rows("CREATE TABLE prices (id integer, price integer)")
    served.admin.apply(SHOP.replace("FOLDER", str(tmp_path)))
    return rows


def run(served, name):
    return served.admin.ended(served.admin("POST /runs", ref=name))


def test_last_nights_failure_is_found_on_the_overview_and_retried(served, shop, open_tab, tmp_path):
    failed = run(served, "nightly")
    tab = open_tab(served, "operations")
    failure = tab.main.get_by_role("listitem", name="nightly")
    expect(failure).to_contain_text(failed["error"])
    expect(failure).to_contain_text("At step load")
    expect(tab.page.get_by_role("img", name="Runs by status")).to_have_accessible_name(
        re.compile("Build failed 1")
    )

    (tmp_path / "prices.csv").write_text("id,price\n1,10\n")
    tab.press("Retry from the failed step", failure)

    tab.shows("No failure in this time is waiting")
    eventually(lambda: shop("SELECT * FROM prices") == [(1, 10)])
    assert shop("SELECT * FROM starts") == [(1,)]
    tab.page.goto(f"operations/runs/{failed['run_id']}")
    expect(tab.page.get_by_role("group", name="load")).to_contain_text("Build failed")
    tab.follow("Open the retry")
    expect(tab.page.get_by_role("group", name="load")).to_contain_text("Succeeded · 1 row")
    tab.follow("Timeline")
    expect(tab.main.locator("tbody td:first-child")).to_have_text(["Waiting in the queue", "load", "note"])


@pytest.mark.long
def test_an_event_schedule_says_what_it_waits_for_and_those_runs_are_retried_at_once(served, shop, open_tab):
    served.admin.apply(PLAN)
    run(served, "nightly")
    run(served, "rates")
    tab = open_tab(served, "operations/schedules")
    tab.follow("morning")

    expect(tab.page.get_by_role("group", name="reports", exact=True)).to_contain_text("Waits for nightly")
    expect(tab.page.get_by_label("loads → reports")).to_have_count(1)
    expect(tab.row("When all have succeeded").locator(".ant-tag")).to_have_text(
        ["Waiting", "Failed", "Ready"]
    )

    tab.page.get_by_role("switch").click()
    tab.shows("It is off, and starts nothing")
    assert served.admin("GET /schedules/morning")["state"] == "CLOSED"
    tab.page.get_by_role("switch").click()
    expect(tab.page.get_by_role("switch")).to_be_checked()

    tab.follow("Runs")
    tab.is_on("Runs")
    tab.field("Select all").check()
    tab.press("Retry from the failed step")
    tab.press("Retry from the failed step", tab.dialog)
    tab.shows("Retries queued: 1", tab.dialog)
    expect(tab.dialog.get_by_role("alert")).to_contain_text(["rates no step of run"])
    tab.confirm("Done")
    tab.choose("Trigger", "Retry")
    expect(tab.main.locator("tbody a")).to_have_text(["nightly"])
    assert tab.page.url.endswith("?trigger=retry")


@pytest.mark.long
def test_a_dirty_row_is_corrected_and_replayed_and_another_dismissed(served, shop, open_tab, tmp_path):
    (tmp_path / "prices.csv").write_text("id,price\n1,10\n2,cheap\n3,<b>dear</b>\n")
    tab = open_tab(served, f"operations/runs/{run(served, 'nightly')['run_id']}?tab=dirty")

    tab.row("<b>dear</b>").get_by_role("checkbox").check()
    tab.press("Dismiss")
    tab.shows("Dismissed (1)")
    tab.press("Correct", tab.row("cheap"))
    tab.fill({"price": 20}, tab.dialog)
    tab.confirm("Save")
    tab.shows("Corrected: price = 20")
    tab.press("Replay the open rows")
    tab.confirm("Replay")

    expect(tab.row("cheap")).to_contain_text("Replayed")
    assert shop("SELECT * FROM prices") == [(1, 10), (2, 20)]
    with tab.page.expect_download() as download:
        tab.press("Download CSV")
    assert download.value.path().read_text("utf-8-sig").splitlines()[1].endswith(",2,20")


@pytest.mark.long
def test_a_viewer_sees_why_a_retry_waits_and_is_offered_nothing(served, shop, open_tab):
    served.admin("PATCH /resources/nightly/control", values={"retries": 1, "retry_delay": "1h"})
    served.admin("POST /users", name="vera", password=ADMIN_PASSWORD)
    served.admin.grant("vera", "/", "view")
    run(served, "nightly")
    tab = open_tab(served, "operations/queue", user="vera")

    expect(tab.row("nightly")).to_contain_text("It is a retry, and is not due until")
    tab.follow("nightly")

    tab.is_on("nightly")
    expect(tab.main.get_by_role("alert")).to_contain_text("It is a retry")
    expect(tab.main.get_by_role("button", name=re.compile("Stop|Retry|Run again"))).to_have_count(0)
