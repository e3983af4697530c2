"""A definition keeps the text that its author wrote."""

import pytest

import headwater
from headwater import DefinitionError
from headwater.control.lifecycle import browsing, drafts, in_force, releases
from headwater.control.lifecycle.submitting import Submission
from headwater.errors import Conflict

TASK = """\
# Runs every night.
name: task   # first, on purpose
kind: workflow

steps:
- &first {name: one, type: sql, connection: db, sql: "SELECT ${day}"}
# The second is like it.
- <<: *first
  name: two
  sql: |
    SELECT '${day | yyyy}' -- in a block
"""
OTHERS = "kind: connection\nname: db\nurl: postgresql://me:hidden@127.0.0.1:9/db\n--- # a day\nkind: parameter\nname: day\nvalue: x\n"


@pytest.fixture(autouse=True)
def applied(file):
    headwater.apply(file("all.yaml", f"{OTHERS}---\n{TASK}...\n".replace("\n", "\r\n")), deploy=True)


@pytest.fixture
def show(ask):
    return lambda name="task": ask(browsing.show_resource, name)


@pytest.fixture
def save(ask, show):
    return lambda yaml, **options: ask(
        drafts.save_draft, "task", Submission(yaml=yaml), show().resource.revision, **options
    )


def test_comments_order_and_anchors_are_kept_but_no_text_of_a_connection(show, home):
    assert show().yaml == TASK
    assert show("day").yaml == "# a day\nkind: parameter\nname: day\nvalue: x\n"
    assert not [path for path in home.rglob("*") if path.is_file() and b"hidden" in path.read_bytes()]


def test_renames_and_copies_change_only_the_names(ask, show):
    ask(drafts.rename, "db", "the warehouse (old)")
    ask(drafts.rename, "day", "when")
    ask(drafts.rename, "task", "nightly")
    ask(drafts.duplicate, "nightly", "null")

    renamed = TASK.replace(": db,", ": the warehouse (old),").replace("${day", "${when")
    assert show("nightly").yaml == renamed.replace("name: task", "name: nightly")
    assert show("null").yaml == renamed.replace("name: task", 'name: "null"')
    assert not show("nightly").resource.has_changes


def test_what_was_filled_in_when_the_file_was_read_stands_in_the_text(show, file, monkeypatch, tmp_path):
    monkeypatch.setenv("TARGET", "a: b")
    text = "kind: workflow\nname: task\nsteps:\n  - name: p # why\n    type: shell\n    file: %s\n    arguments: [%s]\n"

    headwater.apply(file("task.yaml", text % ("run.sh", '"${env:TARGET}"')))

    assert show().yaml == text % (f'"{tmp_path}/run.sh"', '"a: b"')


def test_a_text_that_is_not_the_document_is_never_shown(ask, show):
    document = {"kind": "workflow", "name": "task", "steps": [{"name": "truth", "type": "noop"}]}

    ask(drafts.save_draft, "task", Submission(document, text=TASK), show().resource.revision)

    assert show().yaml == "kind: workflow\nname: task\nsteps:\n  - name: truth\n    type: noop\n"


def test_a_comment_is_an_edit_that_is_published_and_not_overwritten(ask, save, file):
    assert save(TASK.replace("every night", "at two")).has_changes

    with pytest.raises(Conflict):
        headwater.apply(file("task.yaml", TASK))
    ask(releases.publish, "task")
    assert "-# Runs every night.\n+# Runs at two.\n" in ask(browsing.diff, "task", "1", "2").unified


def test_moving_a_box_is_saved_but_is_no_change(ask, save, show):
    before = show().resource.revision
    moved = f"{TASK}\npositions:\n  one: 0, 0\n  two: 240, -16\n"

    saved = save(moved)

    assert (show().yaml, saved.has_changes, ask(browsing.diff, "task").unified) == (moved, False, "")
    assert saved.revision > before
    assert ask(releases.publish, "task").latest_version == 1


def test_unfinished_work_is_kept_but_neither_published_nor_run(ask, save, show, file):
    unfinished = TASK + "- {name: three, type: copy}\n"
    with pytest.raises(DefinitionError, match='"source" is missing'):
        save(unfinished)

    assert save(unfinished, unfinished=True).has_changes

    assert show().yaml == unfinished
    assert "+- {name: three, type: copy}" in ask(browsing.diff, "task").unified
    for refused in (releases.validate, releases.publish):
        with pytest.raises(DefinitionError, match='step three: "source" is missing'):
            ask(refused, "task")
    with pytest.raises(DefinitionError, match='"source" is missing'):
        ask(in_force.stored_task, "task", draft=True)
    with pytest.raises(Conflict):
        headwater.apply(file("task.yaml", TASK))
    assert not save(TASK).has_changes


def test_a_workflow_starts_unfinished_under_a_valid_name(ask, show):
    text = "kind: workflow\nname: %s\nsteps: []\n"

    ask(drafts.create_resource, Submission(yaml=text % "new"), unfinished=True)
    ask(drafts.rename, "new", "newer")
    ask(drafts.duplicate, "newer", "newest")

    assert (show("newer").yaml, show("newest").yaml) == (text % "newer", text % "newest")
    with pytest.raises(DefinitionError, match="a name has at most"):
        ask(drafts.create_resource, Submission(yaml=text % "a/b"), unfinished=True)
    with pytest.raises(DefinitionError):
        ask(
            drafts.create_resource,
            Submission(yaml="{kind: connection, name: c, password: x}"),
            unfinished=True,
        )


def test_half_a_character_in_unfinished_work_stays_in_its_text(ask, show):
    text = 'kind: workflow\nname: new\ndescription: "\\ud800"\n'

    ask(drafts.create_resource, Submission(yaml=text), unfinished=True)

    assert (show("new").yaml, show("new").document.get("description")) == (text, None)
