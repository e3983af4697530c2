import textwrap

import pytest

import headwater
from headwater import HeadwaterError
from headwater.control.access.actors import local_actor
from headwater.control.runs import history
from headwater.control.workspace import open_workspace


@pytest.fixture
def ask():
    """Calls a use case."""

    def call(use_case, *arguments, **options):
        with open_workspace() as workspace:
            return use_case(workspace, local_actor(), *arguments, **options)

    return call


class Notes:
    """Runs workflows whose steps leave notes. In their YAML, `note: X` stands for the fields of such a step."""

    def __init__(self, database, file, ask):
        self.database, self._file, self._ask = database, file, ask
        database.execute("CREATE TABLE notes (n INTEGER, note VARCHAR(300))")
        self.apply(f"kind: connection\nname: db\nurl: {database.url}")

    def _written(self, text):
        lines = []
        for line in textwrap.dedent(text).splitlines():
            start, found, value = line.partition("note: ")
            pad, sql = " " * len(start), f"INSERT INTO notes SELECT count(*), {value} FROM notes"
            lines.append(
                f"{start}type: sql\n{pad}connection: db\n{pad}sql: >-\n{pad}  {sql}" if found else line
            )
        return self._file("notes.yaml", "\n".join(lines) + "\n")

    def apply(self, text, **options):
        return headwater.apply(self._written(text), **{"deploy": True, **options})

    def run(self, fields, parameters=None, **options):
        """Gives the record, also of a run that fails."""
        task = self._written("kind: workflow\nname: task\n" + textwrap.dedent(fields).lstrip("\n"))
        try:
            run_id = headwater.run(task, parameters, **options).run_id
        except HeadwaterError as error:
            if (run_id := error.run_id) is None:
                raise
        return self._ask(history.show_run, run_id)

    @property
    def left(self):
        return [note for _, note in self.database.rows("notes")]


@pytest.fixture
def notes(sqlite, file, ask):
    return Notes(sqlite, file, ask)


@pytest.fixture
def notes_everywhere(database, file, ask):
    return Notes(database, file, ask)
