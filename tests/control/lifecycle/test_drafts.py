import shlex
import sys
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import pytest

from headwater import Conflict, DefinitionError
from headwater.control.access.actors import Actor
from headwater.control.lifecycle import drafts
from headwater.control.lifecycle.submitting import submission_of
from headwater.control.workspace import open_workspace
from headwater.spec.yaml_files import load


@pytest.fixture
def editor(monkeypatch):
    """Makes the editor a Python program, which finds the file's text in `text` and leaves the new one there."""

    def use(code):
        program = f"import os, pathlib, sys\nfile = pathlib.Path(sys.argv[1])\ntext = file.read_text()\n{code}\nfile.write_text(text)"
        monkeypatch.setenv("VISUAL", shlex.join([sys.executable, "-c", program]))

    return use


def test_of_several_who_save_one_revision_at_once_one_wins_and_the_others_are_told(desk, task, file):
    desk.apply(task("first"))
    revision = desk.json("resources show task")["revision"]
    people = [f"person{n}" for n in range(6)]
    together = Barrier(len(people))

    def save(person):
        (definition,) = load([file(f"{person}.yaml", task(person))])
        with open_workspace() as workspace:
            assert workspace.store
            together.wait()
            try:
                return drafts.save_draft(
                    workspace, Actor(person), "task", submission_of(definition), revision
                ).updated_by
            except Conflict as error:
                return error

    with ThreadPoolExecutor(len(people)) as pool:
        results = list(pool.map(save, people))

    (winner,) = [result for result in results if isinstance(result, str)]
    assert all(str(result).startswith(winner) for result in results)
    assert f"'{winner}'" in desk("resources show task")


@pytest.mark.parametrize("step", ["publish", "revert"])
def test_a_step_can_insist_on_the_revision_that_was_seen(desk, task, step):
    desk.apply(task("one"), "--deploy")
    seen = desk.json("resources show task")["revision"]
    desk.edit("task", task("two"))

    with pytest.raises(Conflict, match=rf"revision \d+, not {seen}"):
        desk(f"resources {step} task --revision {seen}")


@pytest.mark.parametrize(
    "steps", [["resources delete task", "bin purge task"], ["resources rename task old"]]
)
def test_an_edit_does_not_land_on_a_new_bearer_of_the_name(desk, task, steps):
    desk.apply(task("one"))
    seen = desk.json("resources show task")["revision"]
    for step in steps:
        desk(step)
    desk.apply(task("another"))

    with pytest.raises(Conflict):
        desk.edit("task", task("two"), seen)


def test_revert_discards_unpublished_edits_only_when_told_their_revision(desk, task):
    desk.apply(task("one"), "--deploy")
    desk.edit("task", task("two"))
    revision = desk.json("resources show task")["revision"]

    with pytest.raises(Conflict, match=f"--revision {revision} discards them"):
        desk("resources revert task")

    assert desk(f"resources revert task --revision {revision}") == "workflow/task: version 1 is deployed"


def test_a_path_typed_in_the_editor_starts_from_the_working_folder(desk, editor, tmp_path):
    editor("text = '{kind: connection, name: db, type: sqlite, path: new.db}'")

    desk("resources edit db")

    assert desk.json("resources show db")["document"]["path"] == str(tmp_path / "new.db")


def test_a_rename_leaves_alone_what_meant_an_earlier_bearer_of_the_name(desk, task, run):
    desk.apply(task("one"), "--deploy")
    desk("resources delete db task")
    desk.apply("{kind: connection, name: db, url: 'sqlite:///other.db'}")
    desk("resources rename db scratch")

    for name in ("db", "task"):
        desk(f"bin restore {name}")
        desk(f"resources deploy {name}")

    assert run() == "one"


def test_a_file_replaces_unpublished_edits_only_by_force(desk, task):
    desk.apply(task("one"), "--deploy")
    desk.be("bo")
    desk.edit("task", task("by hand"))

    with pytest.raises(Conflict, match=r"bo \(local\) has edits to workflow/task that are not published"):
        desk.apply(task("new", name="other") + "---\n" + task("two"))

    assert desk.listed() == ["/db", "/task"]
    assert "by hand" in desk("resources show task")
    desk.apply(task("two"), "--force")
    desk.apply(task("three"))
    assert "three" in desk("resources show task")


def test_the_editor_changes_the_draft_and_leaves_no_file(desk, task, editor, home):
    desk.apply(task("one"))
    editor("text = text.replace('one', 'two')")

    desk("resources edit task")

    assert "'two'" in desk("resources show task")
    assert not list(home.glob("edit-*"))


@pytest.mark.parametrize(
    ("code", "error", "message"),
    [
        (
            "os.system(sys.executable + ' -m headwater resources rename db store')",
            Conflict,
            "it is now at revision",
        ),
        ("text += 'colour: red'", DefinitionError, "colour"),
        ("text = text.replace('name: task', 'name: job')", DefinitionError, "cannot change its kind or name"),
    ],
)
def test_an_edit_that_cannot_be_saved_is_kept_in_a_file(desk, task, editor, home, code, error, message):
    desk.apply(task("one"))
    editor(f"text = text.replace('one', 'two')\n{code}")

    with pytest.raises(error, match=message) as raised:
        desk("resources edit task")

    (kept,) = home.glob("edit-*")
    assert str(raised.value).endswith(f"Your text is in {kept}")
    assert "'two'" in kept.read_text()
    assert "'one'" in desk("resources show task")


def test_a_rename_reaches_every_version_that_names_it(desk, task, run):
    for mark in ("one", "two"):
        desk.apply(task(mark), "--deploy")
    desk.apply(task("three", name="binned"), "--deploy")
    desk("resources delete binned")

    desk("resources rename db warehouse")
    desk("resources rename task job")

    assert run("job") == "two"
    desk("resources rollback job")
    assert run("job") == "one"
    desk("bin restore binned")
    desk("resources deploy binned")
    assert run("binned") == "three"
    assert desk("resources diff job") == ""
    assert desk("resources used-by warehouse") == "workflow/binned (deployed)\nworkflow/job (deployed)"


@pytest.mark.parametrize("step", ["rename", "copy"])
def test_a_name_is_not_taken_twice(desk, task, step):
    desk.apply(task("one") + "---\n" + task("two", name="other"))

    with pytest.raises(Conflict, match='there is already a workflow "other"'):
        desk(f"resources {step} task other")


def test_a_copy_is_a_draft_of_its_own_beside_the_original(desk, task, run):
    desk.apply(task("one"), "--deploy --folder Sales")

    assert desk("resources copy task twin") == "workflow/twin: not deployed"
    desk("resources copy task far --folder Archive")
    desk.edit("twin", task("two", name="twin"))
    desk("resources publish twin --deploy")

    assert (run("task"), run("twin")) == ("one", "two")
    assert desk.listed() == ["/db", "/Sales/task", "/Sales/twin", "/Archive/far"]


def test_a_name_is_the_same_however_its_accents_were_typed_and_may_be_in_any_script(desk, task):
    desk.apply(task("first", name="cafe\u0301"), "--folder E\u0301te\u0301")
    desk.apply(task("second", name="caf\u00e9"))
    desk("resources copy cafe\u0301 हिन्दी --folder \u00c9t\u00e9")
    desk("resources rename हिन्दी ลูกค้า")

    assert desk.listed() == ["/db", "/\u00c9t\u00e9/caf\u00e9", "/\u00c9t\u00e9/ลูกค้า"]
