"""Schedules, calendars and alerts, for someone who never sees YAML."""

import pytest
from playwright.sync_api import expect

TASKS = """\
{kind: workflow, name: load, control: {timeout: 1h, retries: 2}, steps: [{name: only, type: noop}]}
---
{kind: workflow, name: report, steps: [{name: only, type: noop}]}
"""


@pytest.fixture
def admin(served):
    served.admin.apply(TASKS)
    return served.admin


def deployed(admin, ref):
    return admin(f"GET /resources/{ref}", version="deployed")["document"]


@pytest.mark.long
def test_a_schedule_is_made_by_form_with_a_preview_and_its_past_is_backfilled(served, admin, open_tab):
    tab = open_tab(served, "develop/workflow/load?tab=schedules", timezone_id="Asia/Shanghai")
    firings = tab.page.get_by_role("region", name="Next firings")
    tab.follow("New schedule")
    tab.fill({"Name": "mondays"})

    tab.main.get_by_text("Cron", exact=True).click()
    with tab.refused(422):
        tab.fill({"Cron expression": "0 0 31 2 *"})
        tab.shows("never fires", firings)
    tab.main.get_by_text("At chosen times").click()
    tab.tag("Times of day", "06:45", within=tab.main)
    tab.tag("Weekdays", "Mon", within=tab.main)

    expect(firings.get_by_role("listitem").filter(has_text="Mon,").locator("time")).to_have_text(
        ["06:45"] * 7
    )
    tab.press("Create and deploy")
    tab.follow("Status and runs")
    tab.shows("Mon · 06:45")
    expect(tab.page.get_by_role("switch")).to_be_checked()
    assert admin("GET /schedules/mondays")["times"] == {
        "at": ["06:45"],
        "weekdays": ["mon"],
        "timezone": "Asia/Shanghai",
    }

    tab.follow("Backfills")
    tab.press("New backfill")
    tab.choose("Task", "load")
    tab.choose("Times", "As schedule mondays")
    for label, day in {"From": "2026-03-01", "Up to and including": "2026-03-09"}.items():
        tab.fill({label: day})
        tab.page.keyboard.press("Tab")
    expect(tab.dialog.get_by_role("listitem")).to_contain_text(["Mar 2, 2026 06:45", "Mar 9, 2026 06:45"])
    tab.confirm("Start")
    tab.shows("2 of 2 succeeded")
    tab.follow("Runs", tab.row("load"))
    expect(tab.row("Backfill")).to_have_count(2)


@pytest.mark.long
def test_a_calendar_is_uploaded_and_times_a_group_of_an_event_schedule(served, admin, open_tab, tmp_path):
    (file := tmp_path / "closing.csv").write_text("Closing day\n05/01/2031\n04/02/2031\n")
    tab = open_tab(served, "develop/new/calendar", timezone_id="UTC")
    tab.fill({"Name": "closing"})
    tab.press("Read from a file")

    with tab.refused(422):
        tab.dialog.locator("[type=file]").set_input_files(file)
        tab.shows("may be 2031-01-05")
    tab.choose("Order of day and month", "Day first: 31/01/2026")
    tab.shows("Dates: 2, from 2031-01-05 to 2031-02-04")
    tab.confirm("Use these dates")
    tab.press("Create and deploy")

    tab.is_on("closing")
    assert deployed(admin, "closing")["dates"] == ["2031-01-05", "2031-02-04"]
    assert deployed(admin, "closing")["imported_from"] == "closing.csv"

    tab.pick("Add to /", "Event schedule")
    tab.is_on("New event schedule")
    groups = tab.main.locator("section[aria-label]:has(> header)")
    tab.field("Name").first.fill("mornings")
    for number, (name, task) in enumerate([("loads", "load"), ("reports", "report")]):
        tab.fill({"Name": name}, groups.nth(number))
        tab.tag("Tasks", task, within=groups.nth(number))
    tab.tag("After the groups", "loads", within=groups.last)
    for name in ("", "reports", "imports"):
        tab.fill({"Name": name}, groups.first)
    groups.last.get_by_text("At an interval").click()
    tab.fill({"Every": 12}, groups.last)
    tab.choose("Calendar", "closing", groups.last)

    expect(groups.last.get_by_role("listitem")).to_have_count(4)
    tab.press("Create and deploy")
    tab.is_on("mornings")
    assert deployed(admin, "mornings")["groups"] == [
        {"name": "imports", "tasks": ["load"]},
        {
            "name": "reports",
            "tasks": ["report"],
            "after": ["imports"],
            "judge": {"every": "12h", "calendar": "closing"},
        },
    ]


@pytest.mark.long
def test_alerts_are_set_up_with_an_address_a_tested_channel_and_task_control(served, admin, hook, open_tab):
    tab = open_tab(served, "account")
    tab.press("Change mail address")
    tab.fill({"Mail address": "ada@example.org"}, tab.dialog)
    tab.confirm("Save")
    tab.shows("ada@example.org")

    tab.follow("Operations")
    tab.follow("Alerts")
    tab.follow("New alert channel")
    tab.main.get_by_role("button", name="Webhook A POST").click()
    tab.fill({"Name": "on_call", "Webhook address": hook.url, "Signing secret": hook.fields["secret"]})
    tab.press("Create")
    hook.answers.append((404, "no such hook"))
    tab.press("Send a test")
    tab.shows("Not sent.")
    assert hook.fields["secret"] not in tab.page.content()

    tab.follow("Deliveries")
    tab.press("Resend")
    expect(tab.row("A test from Headwater")).to_contain_text("Sent")
    assert len(hook.taken) == 1

    tab.page.goto("develop/workflow/load")
    tab.act_on("load", "Task control")
    tab.fill({"Timeout": "", "Retries": ""}, tab.dialog)
    tab.press("Add")
    tab.field("Channels").click()
    tab.page.locator(".ant-select-dropdown").get_by_title("on_call").click()
    tab.dialog.get_by_text("Changes how the deployed version runs").click()
    tab.confirm("Save")
    assert admin("GET /resources/load")["resource"]["deployed_control"] == {
        "timeout": None,
        "retries": None,
        "alerts": [{"channels": ["on_call"]}],
    }
