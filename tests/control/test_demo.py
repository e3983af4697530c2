"""The demo's tea shops. `tests/cli/test_commands.py` has what the command prints."""

import json
import sqlite3
from contextlib import closing
from datetime import UTC, date, datetime
from pathlib import Path

import pytest
from python_calamine import CalamineWorkbook

from headwater.control.demo import demo_workspace
from headwater.control.demo_shops import open_shops
from headwater.control.workspace import open_workspace
from headwater.examples.tea_shops import shop
from headwater.spec.calendars import Calendar
from headwater.spec.yaml_files import load


def rows_of(file, query, *values):
    with closing(sqlite3.connect(file)) as database:
        return database.execute(query, values).fetchall()


def expected_summary(folder, days):
    names = {code: (id, name) for id, code, name in shop.STORES}
    paid = "SELECT total(amount) FROM orders WHERE status = 'paid' AND ordered_on = ? AND store_id = ?"
    return sorted(
        (
            day,
            names[code][1],
            takings,
            round(takings + rows_of(folder / "shop.db", paid, day, names[code][0])[0][0], 2),
        )
        for day in days
        for code, _, takings in shop.tills(date.fromisoformat(day))
    )


def reports_in(folder):
    return {
        file.name: CalamineWorkbook.from_path(file).get_sheet_by_index(0).to_python()
        for file in (folder / "reports").iterdir()
    }


def test_the_shops_come_to_the_same_however_their_days_are_played(tmp_path):
    plays = {"a": ["01-30", "03-02"], "b": ["01-05", "01-31", "02-01", "03-02", "03-02", "02-10", "03-01"]}
    for name, days in plays.items():
        (tmp_path / name).mkdir()
        for day in days:
            shop.trade(tmp_path / name, date.fromisoformat(f"2028-{day}"))

    a, b = (rows_of(tmp_path / name / "shop.db", "SELECT * FROM orders") for name in plays)
    assert (a[0][1], a[-1][1]) == ("2027-12-01", "2028-03-02")
    assert a == b
    assert reports_in(tmp_path / "a") == reports_in(tmp_path / "b")
    assert len(reports_in(tmp_path / "a")["tills_2028-02.xlsx"]) == 3 + 29 * 4 + 1


def test_the_shops_calendar_never_runs_out():
    definitions = load([Path(shop.__file__).with_name("3-schedule.yaml")])

    assert [own.resource.last_day for own in definitions if isinstance(own.resource, Calendar)] == [None]


@pytest.mark.long
@pytest.mark.parametrize(
    ("now", "days", "later"),
    [
        # It is Tuesday there already, and the Friday was a holiday.
        ("2027-01-04 17:00", ["2026-12-30", "2026-12-31", "2027-01-04"], "2027-09-01"),
        # The typo is in a report of a single day.
        ("2028-03-03 09:00", ["2028-02-29", "2028-03-01", "2028-03-02"], "2029-01-31"),
    ],
)
def test_the_shops_have_a_true_history_and_go_on_for_months(home, command, now, days, later):
    def asks(*words):
        done = command(*words, "--json")
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    def summary():
        return rows_of(home / "tea_shops/warehouse.db", "SELECT * FROM daily_summary ORDER BY 1, 2")

    with open_workspace() as workspace:
        open_shops(workspace, datetime.fromisoformat(now).replace(tzinfo=UTC))

    runs = asks("runs", "--of", "daily_sales")["runs"][::-1]
    assert [(run["parameters"]["day"], run["status"], run["trigger"]) for run in runs] == [
        (days[0], "SUCCESS", "manual"),
        (days[1], "NOT_PASS", "manual"),
        (days[1], "SUCCESS", "retry"),
        (days[2], "SUCCESS", "manual"),
    ]
    assert "rule known store" in runs[1]["error"]
    assert asks("runs", "--unresolved")["runs"] == []
    assert summary() == expected_summary(home / "tea_shops", days)
    calls = asks("apis", "calls")["calls"][::-1]
    assert [(call["status"], call["rows"]) for call in calls] == [(200, 4)] * 3 + [(200, 3), (400, 0)]
    for column, role in [("amount", "DIRECT"), ("status", "INDIRECT")]:
        reached = asks("impact", f"orders.{column}")
        assert {"table": "sales_by_day", "column": "total", "role": role} in reached["columns"]
        assert {"kind": "app", "name": "dashboard"} in reached["resources"]

    asks("run", "close_the_day", "-p", f"cyctime={later}T23:00")

    assert summary() == expected_summary(home / "tea_shops", [*days, later])


def test_the_demo_sends_no_events_to_where_the_users_own_go(home, monkeypatch):
    monkeypatch.setenv("HEADWATER_LINEAGE_TRANSPORTS", str(home / "events.jsonl"))
    (home / "demo").mkdir(parents=True)
    (home / "demo" / "filled").touch()

    with demo_workspace() as workspace:
        assert workspace.settings.lineage_transports == ""
