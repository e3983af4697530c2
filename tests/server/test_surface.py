"""What all routes, and all commands, do alike."""

import json

import typer
from typer.testing import CliRunner

from headwater.cli.app import app
from headwater.server.operations import OPERATIONS


def test_a_list_is_the_items_of_an_object(admin):
    assert admin("GET /workers").keys() == {"items"}
    assert not [own.path for own in OPERATIONS.values() if str(own.reply).startswith(("list", "tuple"))]


def test_a_group_that_lists_does_so_alone_and_with_list():
    groups = typer.main.get_command(app).commands
    listing = {name for name, own in groups.items() if "list" in getattr(own, "commands", ())}
    assert {"runs", "schedule", "backfill", "streams", "token"} < listing

    for name in ("schedule", "backfill", "roles"):
        alone, spelt = (CliRunner().invoke(app, [name, *word, "--json"]).stdout for word in ([], ["list"]))
        assert json.loads(alone) == json.loads(spelt)


def test_yaml_that_was_sent_has_lines_and_no_file(admin):
    broken, invalid = "kind: workflow\nname: a: b\n", "kind: workflow\nname: a\nstpes: []\n"

    assert admin.refused("POST /apply", definitions=[{"yaml": broken}]).startswith("invalid: line 2: ")
    error = admin.send("POST", "/apply", definitions=[{"yaml": invalid}]).json()["error"]
    assert "yaml" not in error["message"]
    assert 3 in [problem["line"] for problem in error["problems"]]
