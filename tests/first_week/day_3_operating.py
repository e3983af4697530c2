"""Wednesday: it is scheduled, a bad report stops it, the alert leads to the cure, and last month is filled in."""

from datetime import UTC, date, datetime, timedelta

from headwater.control.workspace import open_workspace
from headwater.store import resources, timers
from tests.first_week import shop

WORKING_DAYS = [day for day in shop.days() if day.weekday() < 5 or day == date(2025, 9, 28)]
BAD_DAY = date(2025, 9, 2)


def schedule_it(team):
    # Today's report is not there, so it must not fire while the test runs.
    team.deploys("3-wednesday", FIRST_EVENING=date.today() + timedelta(days=3))

    times = team.headwater(
        "backfill",
        "start",
        "daily_sales",
        "--from=2025-09-26",
        "--to=2025-10-09",
        "--schedule=evenings",
        "--dry-run",
    )

    # A Sunday is worked, to make up for the eight days' holiday that follows.
    days = ["09-26", "09-28", "09-29", "09-30", "10-09"]
    assert times.split() == [f"2025-{day}T23:00:00+08:00" for day in days]


def _fire_once(team, day):
    """A time that has passed before its schedule is deployed never fires, so a slow machine takes a later one."""
    for seconds in (3, 15, 60):
        soon = datetime.now(UTC).replace(microsecond=0) + timedelta(seconds=seconds)
        team.served.admin.apply(
            f"{{kind: schedule, name: in_{seconds}, tasks: [daily_sales], once: '{soon:%F %T}', parameters: {{day: '{day}'}}}}"
        )
        with open_workspace() as workspace, workspace.store.reading() as store:
            timer = timers.of(store, resources.find(store, "schedule", f"in_{seconds}").id)[timers.WHOLE]
        if timer.opened_at < soon:
            return


def break_it_and_recover(team):
    team.saves_report(
        [
            till._replace(store_code="HZ002") if till[:2] == (BAD_DAY, "HZ001") else till
            for till in shop.tills()
        ]
    )

    _fire_once(team, BAD_DAY)

    (alert,) = team.reads_mail("daily_sales did not pass")
    assert "rule known store: expected a row of ods.stores; 1 of 5 rows fail" in alert
    page, _, run_id = alert.split()[-1].rpartition("/")
    assert page == f"{team.served.url}operations/runs"
    run = team.served.admin(f"GET /runs/{run_id}")
    assert (run["name"], run["trigger"], run["status"]) == ("daily_sales", "schedule", "NOT_PASS")
    assert [step["status"] for step in run["steps"]] == ["SUCCESS", "NOT_PASS", "SKIPPED"]
    team.has_summary_of([shop.MONTH])
    assert "HZ002" in team.headwater("checks", "sample", "latest", "till_sales", "known store")

    team.saves_report()
    team.headwater("runs", "retry", run_id, "--server", team.served.url, "--token", team.served.admin.token)

    team.has_summary_of([shop.MONTH, BAD_DAY])
    team.reads_mail("daily_sales has recovered")
    assert team.asks("runs", "--of", "daily_sales", "--unresolved")["runs"] == []


def backfill_last_month(team):
    printed = team.headwater(
        "backfill",
        "start",
        "daily_sales",
        "--from=2025-09-01",
        "--to=2025-09-30",
        "--schedule=evenings",
        "--wait",
    )

    assert "SUCCESS, 23 of 23 done" in printed
    team.has_summary_of(WORKING_DAYS)
