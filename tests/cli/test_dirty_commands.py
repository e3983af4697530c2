"""The commands for dirty rows, at home and with --server."""

import json
import shlex

import pytest
from typer.testing import CliRunner

import headwater
from headwater.cli.app import app
from headwater.errors import DefinitionError
from tests.serving import Served


def say(line):
    result = CliRunner().invoke(
        app, ["runs", *shlex.split(line)], obj={"debug": False}, catch_exceptions=False
    )
    assert result.exit_code == 0, result.output
    return result.stdout


@pytest.mark.parametrize("is_remote", [False, True], ids=["here", "server"])
def test_rows_are_corrected_replayed_and_downloaded(
    sqlite, file, csv, command, monkeypatch, tmp_path, is_remote
):
    sqlite.execute("CREATE TABLE prices (id INT, price INT)")
    headwater.apply(file("db.yaml", f"kind: connection\nname: db\nurl: {sqlite.url}"), deploy=True)
    run = headwater.copy(csv("id,price\n1,a\n2,b\n3,c\n4,d\n"), "db", to="prices", max_dirty=4).run_id[:8]
    if is_remote:
        served = Served.start(command)
        monkeypatch.setenv("HEADWATER_SERVER", served.url)
        monkeypatch.setenv("HEADWATER_TOKEN", served.admin.token)

    assert say(f"correct {run} 1 3 --set price=10") == "Corrected 2 rows\n"
    assert say(f"correct {run} 2 --null price") == "Corrected 1 row\n"
    assert say(f"correct {run} 3 --undo") == "Restored 1 row\n"
    assert say(f"dismiss {run} 4") == "Dismissed 1 row\n"
    summary = say(f"replay {run} --events events.jsonl")

    assert f"a replay of {run})\nDirty rows of run {run}: 1 open, 2 replayed, 1 dismissed\n" in summary
    assert sqlite.rows("prices") == [(1, 10), (2, None)]
    assert len((tmp_path / "events.jsonl").read_text().splitlines()) == 2
    assert json.loads(say("dirty --state open"))["values"] == {"id": "3", "price": "c"}
    assert say(f"dismiss {run} --undo") == "Reopened 1 row\n"
    assert say(f"resolve {run} --not-written") == "Resolved 0 rows\n"
    assert json.loads(say("dirty --counts"))["open"] == 2
    say("dirty --state replayed --output rows.csv")
    assert [line[-5:] for line in (tmp_path / "rows.csv").read_text().splitlines()] == [
        "price",
        ",1,10",
        '}",2,',
    ]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("correct latest --set a=1", "name the rows to correct"),
        ("correct latest 1", "give either --set and --null, or --undo"),
        ("correct latest 1 --set a=1 --null a", 'column "a" has both'),
        ("resolve latest", "give --written or --not-written"),
        ("dirty --state opne", 'Did you mean "open"'),
    ],
)
def test_wrong_usage_is_refused(line, message):
    with pytest.raises(DefinitionError, match=message):
        say(line)
