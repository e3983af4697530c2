import headwater


def test_a_preview_of_cron_needs_no_store(command, home):
    result = command(
        *("schedule", "preview", "--cron", "0 15 2 ? * 1", "--timezone", "America/New_York"),
        *("--after", "2026-03-01T02:15", "--count", "2"),
    )

    assert (result.returncode, result.stderr) == (0, "")
    assert result.stdout == "2026-03-08T03:00:00-04:00\n2026-03-15T02:15:00-04:00\n"
    assert not home.exists()


def test_a_wrong_expression_is_wrong_usage(command):
    result = command("schedule", "preview", "--cron", "0 0 30 2 *", "--timezone", "UTC")

    assert (result.returncode, result.stdout) == (2, "")
    assert 'there is no day "30" in February' in result.stderr


def test_an_imported_calendar_decides_the_days(command, file):
    days = file("days.csv", "day\n05/01/2026\n06/01/2026\n")
    task = "{kind: workflow, name: task, steps: [{name: a, type: noop}]}"
    schedule = "{kind: schedule, name: early, tasks: [task], at: '06:30', timezone: Asia/Shanghai}"
    headwater.apply(file("all.yaml", f"{task}\n---\n{schedule}"), deploy=True)

    refused = command("calendar", "import", "days", days)
    imported = command("calendar", "import", "days", days, "--order", "day-first", "--deploy")
    shown = command("schedule", "preview", "early", "--calendar", "days", "--after", "2026-01-01")

    assert (refused.returncode, "--order day-first" in refused.stderr) == (2, True)
    assert imported.stdout == "calendar/days: 2 dates from 2026-01-05 to 2026-01-06; version 1 is deployed\n"
    assert shown.stdout == "2026-01-05T06:30:00+08:00\n2026-01-06T06:30:00+08:00\n"
    assert shown.stderr == "It does not fire after that. Its calendar ends on 2026-01-06.\n"
