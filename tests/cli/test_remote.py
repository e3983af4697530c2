"""Commands with --server do what they do at home."""

import json
import re
import shlex
import signal

import pytest
from typer.testing import CliRunner

from headwater import HeadwaterError
from headwater.cli.app import app
from headwater.control.demo import EXAMPLE
from tests.databases import eventually, on
from tests.openlineage_schema import validate_event
from tests.serving import Served

STEPS = """
apply {example} --folder Sales -m First --deploy
apply {script}
resources --search orders
resources show workflow/summarise_orders
resources edit look --file {edited} --revision 1
resources copy summarise_orders "订单 (2)" --folder Sales/Trials
resources publish "订单 (2)" --deploy
resources control "订单 (2)" max_dirty=3
resources diff "订单 (2)" 1 deployed
resources rollback "订单 (2)"
resources rename warehouse store
resources used-by store
resources move look Sales --position 1
resources history summarise_orders
resources validate look
resources revert summarise_orders
resources offline store
resources delete "订单 (2)" look
resources show look
bin restore look
bin purge --all
folders set Sales --description Trade
folders move Sales/Trials Trials
folders delete Sales
folders
connections test store
connections
run summarise_orders -p excluded_tier=gold
run summarise_orders -p unknown=1
run {example}
copy store store --table customers --to people
copy store store --table missing
runs --of summarise_orders --status success
runs show
runs dirty
tables store
tables store tier_summary
tables store --schemas
sql store "SELECT tier FROM tier_summary ORDER BY 1; SELECT nonsense"
sql --script look --max-rows 1
sql store "SELECT * FROM people" --output {out}
roles set analyst --permissions connect,local
users create ada --role analyst --ask
users set ada --disable --full-name Ada
grants set run,edit --folder Sales --user ada
grants set view --connection * --role analyst
grants
roles
users delete ada
roles delete analyst
audit store
"""


@pytest.fixture
def served(command):
    return Served.start(command)


def test_each_command_says_and_does_the_same(served, tmp_path, file, monkeypatch, sqlite):
    script = (
        "{kind: script, name: look, connection: warehouse, sql: SELECT name FROM sqlite_master ORDER BY 1}"
    )
    places = {
        "example": EXAMPLE,
        "script": file("s.yaml", script),
        "edited": file("e.yaml", script),
        "out": tmp_path / "out.csv",
    }

    def transcript(home, **environment):
        lines = []
        for name, value in {
            "HEADWATER_HOME": tmp_path / home,
            "WAREHOUSE_URL": f"sqlite:///{tmp_path}/{home}.db",
            **environment,
        }.items():
            monkeypatch.setenv(name, str(value))
        for step in STEPS.strip().splitlines():
            result = CliRunner().invoke(
                app, shlex.split(step.format(**places)), "a long password\n", obj={"debug": False}
            )
            assert isinstance(result.exception, HeadwaterError | SystemExit | None), step
            error = result.exception if isinstance(result.exception, HeadwaterError) else ""
            text = f"$ {step}\n{result.output}{result.exit_code} {type(error).__name__} {error}"
            varying = rf"[\d-]{{10}} |\d\d:\d\d:\d\d|\d+\.\d s|\b[0-9a-f]{{8}}\b|\w+ \(local\)|admin\b|evision \d+|{home}\.db"
            lines.append(" ".join(re.sub(varying, "", text).split()))
        return [*lines, places["out"].read_text()]

    here = transcript("here")
    there = transcript("there", HEADWATER_SERVER=served.url, HEADWATER_TOKEN=served.admin.token)

    assert there == here
    assert "silver" in here[-1]
    assert not (tmp_path / "there" / "headwater.db").exists()


def test_a_remote_run_gives_its_record_and_events(served, command, sqlite, tmp_path):
    remote = {
        "HEADWATER_TOKEN": served.admin.token,
        "WAREHOUSE_URL": sqlite.url,
        "HEADWATER_HOME": str(tmp_path / "laptop"),
    }

    result = command("run", EXAMPLE, "--json", "--events", "events.jsonl", "--server", served.url, **remote)

    assert (result.returncode, json.loads(result.stdout)["started_by"]) == (0, "admin")
    events = [json.loads(line) for line in (tmp_path / "events.jsonl").read_text().splitlines()]
    assert sorted(event["eventType"] for event in events) == ["COMPLETE"] * 3 + ["START"] * 3
    validate_event(events[-1])


@on("postgresql")
@pytest.mark.parametrize("words", [["run", "slow"], ["sql", "db", "SELECT pg_sleep(100)"]])
@pytest.mark.parametrize("is_remote", [False, True])
def test_ctrl_c_stops_the_work_on_the_database(served, command, database, words, is_remote):
    step = "{name: a, type: sql, connection: db, sql: SELECT pg_sleep(100)}"
    served.admin.apply(
        f"{{kind: connection, name: db, url: '{database.url}'}}\n---\n{{kind: workflow, name: slow, steps: [{step}]}}"
    )
    process = command.start(*words, *[f"--server={served.url}", "--token", served.admin.token] * is_remote)
    eventually(lambda: "pg_sleep" in str(database.running()))

    process.send_signal(signal.SIGINT)

    assert command.finish(process).returncode == 130
    eventually(lambda: not database.running())


@pytest.mark.long
def test_a_server_that_cannot_be_used_is_explained(served, command):
    def error(url, token=served.admin.token, words=("resources",)):
        result = command(*words, "--server", url, HEADWATER_TOKEN=token)
        assert served.admin.token not in result.stderr
        return result.returncode, result.stderr.strip().splitlines()[-1]

    assert error(served.url, "hwt1_old") == (
        1,
        f"error: {served.url} does not take this token: it is wrong, revoked or too old",
    )
    assert "takes a token in HEADWATER_TOKEN" in error(served.url, "")[1]
    assert "check the URL and its path prefix" in error(served.url + "elsewhere")[1]
    assert error("localhost:8420")[1].startswith("error: --server takes a URL")
    assert error("")[1].endswith("--server is empty")
    assert "takes no --server" in error(served.url, words=["serve"])[1]
    served.stop()
    assert error(served.url)[1].startswith(f"error: cannot reach the server {served.url}")
