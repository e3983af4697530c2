import json
import os
import pty
import re
import socket
import subprocess
import sys
from contextlib import suppress

import pytest

from headwater.control.demo import EXAMPLE


def test_the_demo_shows_the_rows_and_where_they_come_from(command, home):
    for _ in range(2):
        result = command("demo", "--no-serve")

        assert (result.returncode, result.stderr) == (0, "")
        lines = [line.split() for line in result.stdout.splitlines()]
        assert ["gold", "160", "2"] in lines
        assert ["silver", "305", "1"] in lines
        assert ["raw_orders.fee", "DIRECT", "AGGREGATION"] in lines
    assert command("runs").stdout == "Nothing has run yet.\n"
    days = command("runs", "--of", "daily_sales", "--json", HEADWATER_HOME=str(home / "demo")).stdout
    assert [run["status"] for run in json.loads(days)["runs"]] == [
        "SUCCESS",
        "SUCCESS",
        "NOT_PASS",
        "SUCCESS",
    ]


def test_help_imports_no_driver_store_or_arrow():
    result = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "headwater", "--help"], capture_output=True, text=True
    )

    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "headwater.cli.app" in imported
    assert not imported & {"pyarrow", "numpy", "duckdb", "psycopg", "sqlalchemy", "sqlglot", "rich"}


def test_apply_deploy_run_and_look_back(command, sqlite):
    environment = {"WAREHOUSE_URL": sqlite.url}
    assert (
        command("apply", EXAMPLE, **environment).stdout.splitlines()[-1]
        == "workflow/summarise_orders: saved, not deployed"
    )
    draft = command("run", "summarise_orders")
    assert (draft.returncode, "is a draft" in draft.stderr) == (2, True)

    command("apply", EXAMPLE, "--deploy", **environment)
    run = json.loads(command("run", "summarise_orders", "-p", "excluded_tier=gold", "--json").stdout)

    assert (run["status"], run["version"], run["parameters"]) == ("SUCCESS", 1, {"excluded_tier": "gold"})
    assert [(step["rows_read"], step["rows_written"]) for step in run["steps"]] == [(7, 7), (3, 3), (10, 4)]
    shown = json.loads(command("runs", "show", run["run_id"][:8], "--json").stdout)
    assert [line["message"].split(" to ")[0] for line in shown.pop("log")][-2:] == [
        "wrote 2 rows",
        "wrote 2 rows",
    ]
    assert shown == run | {
        "resource": "workflow:summarise_orders",
        "triggered_by": None,
        "retried_by": None,
        "host": socket.gethostname(),
        "is_settled": True,
        "may_stop": True,
        "may_retry": True,
        "may_see_dirty_rows": True,
    }
    assert run["run_id"][:8] in command("runs").stdout


def test_a_workflow_file_runs_with_applied_connections_and_they_serve_copy_too(command, sqlite, tmp_path):
    command("apply", EXAMPLE / "connections.yaml", WAREHOUSE_URL=sqlite.url)

    assert command("run", EXAMPLE / "workflow.yaml").returncode == 0
    assert (
        command("copy", "warehouse", "out.csv", "--query", "SELECT * FROM tier_summary ORDER BY 1").returncode
        == 0
    )
    assert (tmp_path / "out.csv").read_text() == "tier,total_amount,order_count\ngold,160,2\nsilver,305,1\n"


def test_copy_prints_one_line_and_says_where_its_dirty_rows_are(command, sqlite, csv):
    sqlite.execute("CREATE TABLE t (n int)")

    result = command("copy", csv("n\n1\n2\n三\n"), sqlite.url, "--to", "t", "--max-dirty", 1)

    summary = re.fullmatch(r"Copied 2 rows to t in [\d.]+ s; 1 dirty row: headwater (.*)\n", result.stdout)
    assert summary
    row = json.loads(command(*summary[1].split()).stdout)
    assert (row["place"], row["values"]) == ("line 4", {"n": "三"})


def test_a_failed_copy_still_prints_its_json(command, sqlite, csv):
    result = command("copy", csv("a\n1\n1,2\n"), sqlite.url, "--json")

    run = json.loads(result.stdout)
    assert (result.returncode, run["status"], run["rows_written"], run["dirty_rows"]) == (1, "ERROR", 0, 1)


def test_a_terminal_gets_a_progress_bar(csv):
    ours, theirs = pty.openpty()
    words = [sys.executable, "-m", "headwater", "copy", csv("n\n1\n2\n"), "out.csv"]
    process = subprocess.Popen(
        words, stdout=subprocess.PIPE, stderr=theirs, env=os.environ | {"TERM": "xterm"}
    )
    os.close(theirs)
    shown = b""
    with suppress(OSError), os.fdopen(ours, "rb", buffering=0) as terminal:
        while piece := terminal.read(4096):
            shown += piece

    assert process.communicate()[0].startswith(b"Copied 2 rows")
    assert "━" in shown.decode()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["copy", "a.csv"], "Missing argument"),
        (["copy", "a.csv", "b.csv", "--max-dirty", "-1"], "max_dirty"),
        (["copy", "postgresql:/user:hunter2@host/db", "b.csv", "--table", "t"], "is not a URL"),
        (["copy", "postgresql://user:hunter2/db", "b.csv", "--table", "t"], "expected a URL"),
        (["copy", "a.csv", "b.csv", "--events", "no/folder/e.jsonl"], "cannot write events"),
        (["copy", "a.csv", "b.csv", "mysql://user:hunter2@host/db"], "unexpected extra argument"),
        (["copy", "sqlite:///a.db", "b.csv", "--table", "mysql://user:hunter2@host/db"], "not a URL"),
        (["run", "mysql://user:hunter2@host/db"], "no task or file"),
        (["apply", "mysql://user:hunter2@host/db"], "No such file"),
        (["run", "nightly"], 'no task or file "nightly"'),
        (["run", EXAMPLE / "workflow.yaml"], 'workflow.yaml:10: step load_orders: no connection "inbox"'),
        (["run", EXAMPLE, "-p", "excluded_teir=x"], 'Did you mean "excluded_tier"?'),
        (["run", EXAMPLE, "-p", "gold"], "-p takes KEY=VALUE"),
        (["apply", "absent.yaml"], "absent.yaml: No such file"),
        (["runs", "show", "abc"], 'no run "abc"'),
        (["runs", "--status", "ERROR", "list"], "--status has no effect before list"),
        (["sql", "db", "SELECT 1", "--output", "a.csv", "--json"], "give --output or --json, not both"),
    ],
)
def test_wrong_usage_exits_with_2(command, arguments, message):
    result = command(*arguments, WAREHOUSE_URL="sqlite:///unused.db")

    assert (result.returncode, result.stdout) == (2, "")
    assert message in result.stderr
    assert "hunter2" not in result.stderr


def test_a_filter_that_no_run_meets_does_not_say_that_nothing_has_run(command):
    assert command("runs", "--unresolved").stdout == "No run matches.\n"


@pytest.mark.long
def test_a_backup_with_the_key_says_if_there_is_none(command):
    command("runs")

    assert "this home has no key" in command("backup", "b.zip", "--with-key").stdout


@pytest.mark.long
def test_the_end_of_input_at_a_question_is_a_stop():
    ours, theirs = pty.openpty()
    os.write(ours, b"\x04")
    words = [sys.executable, "-m", "headwater", "restore", "b.zip"]

    result = subprocess.run(words, stdin=theirs, capture_output=True, text=True)
    os.close(ours)
    os.close(theirs)

    assert (result.returncode, "unexpected" in result.stderr) == (130, False)


@pytest.mark.long
def test_after_two_dashes_debug_is_a_value(command, file):
    rule = file("rule.yaml", "{kind: cleaning_rule, name: r, steps: [{type: case, to: upper}]}")

    assert '"--DEBUG"' in command("cleaning", "preview", rule, "--", "--debug").stdout


def test_debug_shows_the_traceback(command):
    process = command.start("copy", "absent.csv", "out.csv", "--debug")

    assert "Traceback" in process.communicate()[1]
    assert process.returncode == 1
