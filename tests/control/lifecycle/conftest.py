import json
import shlex

import pytest
from typer.testing import CliRunner

from headwater.cli.app import app


class Desk:
    """The commands, in this process. An error is raised and not printed."""

    def __init__(self, file, monkeypatch):
        self._file, self._monkeypatch = file, monkeypatch
        self.be("ada")

    def be(self, user):
        self._monkeypatch.setenv("LOGNAME", user)

    def __call__(self, line, status=0):
        result = CliRunner().invoke(
            app, shlex.split(line), catch_exceptions=False, color=True, obj={"debug": True}
        )
        assert result.exit_code == status, result.output
        return result.stdout.rstrip("\n")

    def json(self, line):
        return json.loads(self(f"{line} --json"))

    def apply(self, text, options=""):
        return self(f"apply {self._file('definitions.yaml', text)} {options}")

    def edit(self, name, text, revision=None):
        revision = revision or self.json(f"resources show {name}")["revision"]
        return self(f"resources edit {name} --file {self._file('edit.yaml', text)} --revision {revision}")

    def listed(self, command="resources"):
        """The path of each resource, in the order that it is listed."""
        return [f"{r['folder'].rstrip('/')}/{r['name']}" for r in self.json(command)["resources"]]


@pytest.fixture
def desk(store, file, monkeypatch, sqlite):
    """On each store, with a deployed connection `db` to the database `sqlite`."""
    desk = Desk(file, monkeypatch)
    sqlite.execute("CREATE TABLE ran (mark text)")
    desk.apply(f"{{kind: connection, name: db, url: '{sqlite.url}'}}", "--deploy")
    return desk


@pytest.fixture
def task():
    """The text of a workflow that leaves a mark."""

    def text(mark, name="task", connection="db", more=""):
        step = f"{{name: mark, type: sql, connection: {connection}, sql: INSERT INTO ran VALUES ('{mark}')}}"
        return f"kind: workflow\nname: {name}\nsteps: [{step}]\n{more}\n"

    return text


@pytest.fixture
def run(desk, sqlite):
    """Runs a deployed workflow, and gives the mark that it left."""

    def mark(name="task"):
        sqlite.execute("DELETE FROM ran")
        desk(f"run {name}")
        return sqlite.rows("ran")[0][0]

    return mark
