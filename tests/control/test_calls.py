import signal

import pytest

from headwater import DefinitionError
from headwater.control.lifecycle import drafts, releases, usage
from headwater.control.runs import history
from tests.databases import eventually

CHILD = """
    kind: workflow
    name: child
    timezone: Asia/Tokyo
    parameters: {words: {many: true}, table: {default: notes}}
    steps:
      - {name: look, type: sql, connection: db, sql: 'SELECT * FROM "${table}"'}
      - name: tell
        after: [look]
        note: printf('%s|%s at %s', ${words}, ${cyctime})
"""
PARENT = """
    parameters: {words: {many: true, default: ["a,b", "$${c}'"]}, table: {default: notes}}
    steps:
      - {name: calls, type: call, workflow: child, wait: %s, parameters: {words: "${words}", table: "${table}"}}
      - name: afterwards
        after: [calls]
        note: 'parent'
"""
TOLD = "a,b|${c}' at 2026-01-01 09:00:00"


def calling(name, other):
    return f"kind: workflow\nname: {name}\nsteps: [{{name: calls, type: call, workflow: {other}}}]\n"


def test_a_child_gets_values_and_the_business_time_and_is_waited_for(notes, ask):
    notes.apply(CHILD)

    run = notes.run(PARENT % "true", {"cyctime": "2026-01-01"})

    (child,) = ask(history.list_runs, parent=run.run_id).items
    assert notes.left == [TOLD, "parent"]
    assert (child.name, child.version, child.status, child.parent_run_id) == (
        "child",
        1,
        "SUCCESS",
        run.run_id,
    )


def test_the_latest_run_is_the_parent_and_not_what_it_called(notes, ask):
    notes.apply(CHILD)

    run = notes.run(PARENT % "true")

    assert ask(history.show_run, "latest").run_id == run.run_id


def test_a_child_that_fails_fails_its_step(notes, ask):
    notes.apply(CHILD)

    run = notes.run(PARENT % "true", {"table": "missing"})

    (child,) = ask(history.list_runs, parent=run.run_id).items
    assert f"step calls: run {child.run_id[:8]} of child ended as ERROR: " in run.error
    assert notes.left == []


@pytest.mark.parametrize(("table", "status"), [("notes", "SUCCESS"), ("missing", "ERROR")])
def test_a_child_that_is_not_waited_for_runs_with_no_server_and_fails_by_itself(notes, ask, table, status):
    notes.apply(CHILD)

    run = notes.run(PARENT % "false", {"cyctime": "2026-01-01", "table": table})

    eventually(lambda: ask(history.list_runs, parent=run.run_id).items[0].finished_at)
    assert (run.status, ask(history.list_runs, parent=run.run_id).items[0].status) == ("SUCCESS", status)
    assert (TOLD in notes.left) == (status == "SUCCESS")


def test_a_child_that_cannot_run_is_found_before_any_step(notes, ask):
    notes.apply(CHILD)
    ask(releases.take_offline, "child")

    with pytest.raises(DefinitionError, match='step calls: workflow "child" is offline'):
        notes.run(PARENT % "true")


def test_a_wrong_parameter_of_a_child_is_named(notes):
    notes.apply(CHILD)

    run = notes.run("steps: [{name: calls, type: call, workflow: child, parameters: {word: x}}]")

    assert 'step calls: no parameter "word". Did you mean "words"?' in run.error


def test_a_cycle_is_refused_at_publish_and_at_a_rollback(notes, ask):
    ends = "kind: workflow\nname: c\nsteps: [{name: rests, type: noop}]\n"
    notes.apply("---\n".join([calling("a", "b"), calling("b", "c"), ends]))

    with pytest.raises(
        DefinitionError, match="step calls: workflows call each other in a cycle: c → a → b → c"
    ):
        notes.apply(calling("c", "a"))
    with pytest.raises(DefinitionError, match="cycle: d → d"):
        notes.apply(calling("d", "d"))
    with pytest.raises(DefinitionError, match="cycle: f → e → f"):
        notes.apply(calling("e", "f") + "---\n" + calling("f", "e"))
    notes.apply(ends.replace("name: c", "name: b") + "---\n" + calling("c", "a"))
    with pytest.raises(DefinitionError, match="cycle: b → c → a → b"):
        ask(releases.roll_back, "b")


def test_a_cycle_through_a_file_is_refused_when_it_runs(notes):
    notes.apply(
        calling("other", "task") + "---\nkind: workflow\nname: task\nsteps: [{name: rests, type: noop}]"
    )

    run = notes.run("steps: [{name: calls, type: call, workflow: other}]")

    assert "cycle: task → other → task" in run.error


def test_callers_are_a_workflows_users_and_follow_its_name(notes, ask):
    notes.apply(CHILD)
    notes.apply(calling("parent", "child"))

    ask(drafts.rename, "child", "renamed")

    assert [str(user) for user in ask(usage.list_dependants, "renamed").resources] == [
        "workflow/parent (deployed)"
    ]


def test_stopping_a_parent_stops_the_loop_in_its_child(notes, ask, command):
    endless = "{name: endless, type: loop, repeat_while: 'true', max_turns: 100000, steps: [{name: rests, type: noop}]}"
    notes.apply(f"{calling('parent', 'child')}---\nkind: workflow\nname: child\nsteps: [{endless}]")
    process = command.start("run", "parent")
    eventually(lambda: len(ask(history.list_runs).items) == 2)

    process.send_signal(signal.SIGINT)

    assert command.finish(process).returncode == 130
    assert [(run.name, run.status, run.error) for run in ask(history.list_runs).items] == [
        ("child", "INTERRUPT", "stopped by the run that called it"),
        ("parent", "INTERRUPT", "stopped on request"),
    ]


def test_a_null_in_a_list_reaches_the_child_as_null(notes):
    notes.apply(CHILD.replace("printf('%s|%s at %s', ${words}, ${cyctime})", "json_array(${words})"))

    notes.run("""
        steps:
          - {name: list, type: assign, set: {words: {value: "['', NULL]"}}}
          - {name: calls, type: call, after: [list], workflow: child, parameters: {words: "${words}"}}
    """)

    assert notes.left == ['["",null]']


def test_a_grandchild_that_nobody_waits_for_runs_with_no_server(notes):
    unwaited = "steps: [{name: calls, type: call, workflow: %s, wait: false, parameters: {words: 'a,b'}}]\n"
    notes.apply(CHILD)
    notes.apply("kind: workflow\nname: middle\nparameters: {words: {}}\n" + unwaited % "child")

    notes.run(unwaited % "middle")

    eventually(lambda: notes.left)
