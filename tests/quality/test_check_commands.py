"""The example, and the commands for checks and profiles."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

import headwater
from tests.databases import on
from tests.quality.checking import AT_MOST_100, ORDERS, check, table
from tests.serving import Served

EXAMPLES = Path(headwater.__file__).with_name("examples")
CHECK, RULE = "order_detail_is_sound", ("order_detail", "range net_amount")


def lines(result):
    return [" ".join(line.split()) for line in result.stdout.splitlines()]


@pytest.fixture
def example(monkeypatch):
    def prepare(database):
        monkeypatch.setenv("WAREHOUSE_URL", database.url)
        headwater.apply(EXAMPLES / "orders", deploy=True)
        headwater.run("summarise_orders")

    return prepare


def test_the_example_works_as_it_is_written(example, sqlite, command):
    example(sqlite)

    passed = command("run", EXAMPLES / "quality" / "check.yaml", "--json")
    failed = command("run", EXAMPLES / "quality" / "check.yaml", "-p", "ceiling=200")

    assert (passed.returncode, json.loads(passed.stdout)["status"], passed.stderr) == (0, "PASS", "")
    assert failed.returncode == 1
    assert [line.split(" PASS ")[0] for line in lines(failed)[1:5]] == [
        f"order_detail {rule}" for rule in ("row_count", "not_null tier", "unique order_id", "one_of tier")
    ]
    assert lines(failed)[5].startswith("order_detail range net_amount NOT_PASS 1 ")
    assert lines(failed)[6].startswith(f"{CHECK}: NOT_PASS in ")
    assert lines(failed)[6].endswith("; 1 of 1 table failed")
    assert failed.stderr.startswith("not passed: ")
    assert "check.yaml:13: table order_detail, rule range net_amount: " in failed.stderr
    # The latest run of a check, and not of anything.
    headwater.run("summarise_orders")
    assert lines(command("checks", "sample", "latest", *RULE)) == ["order_id tier net_amount", "4 silver 305"]


@pytest.mark.long
def test_the_example_is_checked_and_traced_on_every_database(example, database, command, tmp_path):
    example(database)
    headwater.apply(EXAMPLES / "quality", deploy=True)
    assert headwater.run(CHECK).status == "PASS"
    with pytest.raises(headwater.NotPassed):
        headwater.run(CHECK, {"ceiling": 200})

    traced = command("checks", "trace", "latest", *RULE).stdout

    assert ("raw_orders.fee" in traced, "workflow/summarise_orders  SUCCESS" in traced) == (True, True)
    assert {"kind": "check", "name": CHECK} in json.loads(
        command("impact", "raw_orders.fee", "--json").stdout
    )["resources"]
    assert lines(command("checks"))[1].split()[::2][:2] == [CHECK, "NOT_PASS"]
    assert [line.split()[3:5] for line in lines(command("checks", "history", CHECK, *RULE))[1:]] == [
        ["NOT_PASS", "1"],
        ["PASS", "0"],
    ]
    assert command("checks", "report", "latest", "report.csv").returncode == 0
    assert len((tmp_path / "report.csv").read_text().splitlines()) == 6


@pytest.mark.long
def test_a_file_is_profiled_and_its_suggestions_are_saved(file, command):
    path = file("drop/people.csv", "id,name\n1,ada\n2,\n")
    headwater.apply(file("drop.yaml", "{kind: connection, name: drop, type: files, root: drop}"))

    shown = command("profile", path)
    saved = command("profile", "drop", "--path", "people.csv", "--save", "people", "--accept", 1, "--deploy")

    assert lines(shown)[0] == "2 rows"
    assert lines(saved)[-1] == "check/people: deployed, with 1 rule"
    assert command("run", "people").returncode == 0
    assert "SRC must be the name of one" in command("profile", path, "--save", "other").stderr


@on("postgresql")
@pytest.mark.long
def test_a_check_inside_postgresql_loads_no_heavy_library(database, file):
    database.execute(ORDERS)
    connection = f"{{kind: connection, name: db, url: '{database.url}'}}"
    path = file("check.yaml", f"{connection}\n---\n{check(table(AT_MOST_100 | {'max': 300}))}")
    probe = "import sys, headwater; headwater.run(sys.argv[1]); print(*sys.modules)"

    loaded = subprocess.run([sys.executable, "-c", probe, path], capture_output=True, text=True, check=True)

    assert {"pyarrow", "duckdb", "sqlglot"} & set(loaded.stdout.split()) == set()


@pytest.mark.long
def test_the_commands_work_on_a_server(sqlite, command, tmp_path):
    def remote(*arguments):
        return command("--server", served.url, *arguments, HEADWATER_TOKEN=served.admin.token)

    sqlite.execute(ORDERS)
    served = Served.start(command)
    served.admin.apply(
        f"{{kind: connection, name: db, url: '{sqlite.url}'}}\n---\n{check(table(AT_MOST_100))}"
    )

    failed = remote("run", "sound")

    assert failed.returncode == 1
    assert lines(failed)[1].startswith("orders range amount NOT_PASS 1 ")
    assert lines(remote("checks", "sample", "latest", "orders", "range amount"))[1] == "3 private cell 300"
    assert lines(remote("checks", "history", "sound"))[1].endswith(" 1 of 1 0")
    assert remote("checks", "report", "latest", "report.xlsx").returncode == 0
    assert (tmp_path / "report.xlsx").read_bytes()[:2] == b"PK"
    assert lines(remote("profile", "db", "--table", "orders"))[0] == "3 rows"
    assert "libarrow" not in Path(f"/proc/{served.process.pid}/maps").read_text()
    served.stop()
