from base64 import b64encode
from datetime import date

import pytest
from ruamel.yaml import YAML

from headwater import DefinitionError
from headwater.control.lifecycle.deployed import calendar_of
from headwater.control.workspace import open_workspace
from headwater.spec.times import Times

DAYS = "kind: calendar\nname: days\ndates: [2026-01-05, 2026-07-06]\n"
TIMES = {"at": ["09:00"], "timezone": "Europe/Berlin", "calendar": "days"}


def in_force(name="days"):
    with open_workspace() as workspace, workspace.store.reading() as store:
        return calendar_of(store, Times(**TIMES | {"calendar": name}))


def test_a_preview_uses_a_calendar_that_the_caller_may_view(admin):
    admin.apply(DAYS, folder="Finance")
    viewer, stranger = admin.user("viewer", view="/Finance"), admin.user("stranger")

    assert viewer("POST /schedules/preview", times=TIMES, after="2026-01-01T00:00:00.123Z") == {
        "firings": ["2026-01-05T09:00:00+01:00", "2026-07-06T09:00:00+02:00"],
        "timezone": "Europe/Berlin",
        "calendar_last_day": "2026-07-06",
    }
    assert 'no calendar "days" that you may view' in stranger.refused("POST /schedules/preview", times=TIMES)


def test_a_wrong_preview_names_its_field(admin):
    reply = admin.send("POST", "/schedules/preview", times={"cron": "0 0 30 2 *"})

    assert (reply.status_code, reply.json()["error"]["problems"][0]["path"]) == (422, ["cron"])
    assert "after:" in admin.refused("POST /schedules/preview", times={"every": "1h"}, after="soon")
    assert "give times" in admin.refused("POST /schedules/preview")


def test_a_schedule_follows_renames_and_keeps_what_it_uses(admin):
    admin.apply(f"{DAYS}---\n{{kind: workflow, name: task, steps: [{{name: a, type: noop}}]}}")
    admin.apply("{kind: schedule, name: nightly, tasks: [task], every: 1d, calendar: days}")

    admin("POST /resources/days/rename", name="closing")
    admin("POST /resources/task/rename", name="job")

    preview = admin("POST /schedules/preview", schedule="nightly", after="2026-01-01", count=1)
    assert preview["firings"] == ["2026-01-05T00:00:00+00:00"]
    assert all("nightly" in admin.refused("POST /bin", refs=[name]) for name in ("closing", "job"))


def test_an_upload_gives_its_dates_or_the_option_that_it_needs(admin):
    upload = {"file": "days.csv", "content": b64encode("日期\n05/01/2026\n".encode("gb18030")).decode()}

    error = admin.send("POST", "/calendars/dates", **upload).json()["error"]

    assert [problem["path"] for problem in error["problems"]] == [["order"]]
    assert admin("POST /calendars/dates", **upload, options={"order": "day-first"}) == {
        "dates": ["2026-01-05"]
    }
    assert "base64" in admin.refused("POST /calendars/dates", file="days.csv", content="2026-01-05")


def test_the_calendar_in_force_follows_its_lifecycle(admin):
    with pytest.raises(DefinitionError, match='no calendar "days"'):
        in_force()
    admin("PUT /calendars/days/dates", dates=["2026-01-01"])
    assert in_force().last_day == date(2026, 1, 1)
    admin("PUT /calendars/days/dates", dates=["2026-02-02"])
    assert in_force().last_day == date(2026, 2, 2)
    admin("POST /resources/days/publish", deploy=True)
    admin("PUT /calendars/days/dates", dates=["2026-03-03"])
    assert in_force().last_day == date(2026, 2, 2)
    assert in_force() is in_force()
    admin("POST /resources/days/publish", deploy=True)
    assert in_force().last_day == date(2026, 3, 3)
    admin("POST /resources/days/rollback")
    assert in_force().last_day == date(2026, 2, 2)

    admin("POST /resources/days/offline")
    with pytest.raises(DefinitionError, match='calendar "days" is offline'):
        in_force()
    admin("POST /bin", refs=["days"])
    with pytest.raises(DefinitionError, match="in the recycle bin"):
        in_force()


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (" [2026-01-05]", " [2027-01-04, 2027-01-05]"),
        ("\n  - 2026-01-05\n  - 2026-01-06  # late", "\n  - 2027-01-04\n  - 2027-01-05"),
    ],
)
def test_new_dates_keep_the_other_fields_and_the_comments(admin, old, new):
    text = "kind: calendar\nname: days\ndates:{}\n# Finance needs time.\nwarn_days: 60\n"
    admin.apply(text.format(old))

    admin("PUT /calendars/days/dates", dates=["2027-01-05", "2027-01-04"])

    assert admin("GET /resources/days")["yaml"] == text.format(new)


def test_a_country_is_not_replaced_by_dates(admin):
    admin.apply("{kind: calendar, name: days, country: CN}")

    assert "has the working days of CN" in admin.refused("PUT /calendars/days/dates", dates=["2026-01-05"])


@pytest.mark.parametrize(
    "text",
    [
        "kind: calendar\nname: days\n# Kept.\ndates: [2026-01-01]\n",
        "{kind: calendar, name: days, dates: [2026-01-01]}",
    ],
)
def test_a_calendar_notes_the_file_of_its_last_import(admin, text):
    admin.apply(text)

    for name in ("a: b.csv", "工作日 #2.xlsx"):
        admin("PUT /calendars/days/dates", dates=["2026-02-02"], imported_from=name)

    shown = admin("GET /resources/days")
    assert shown["document"]["imported_from"] == YAML(typ="base").load(shown["yaml"])["imported_from"] == name
    assert ("# Kept." in shown["yaml"]) == ("# Kept." in text)
