import threading

import pytest
from hypothesis import given
from hypothesis import strategies as st

import headwater
from headwater import DefinitionError, HeadwaterError
from headwater.control.demo import EXAMPLE
from headwater.control.runs.graph import Ending, Graph, failed
from headwater.spec.steps import Step

BREAKS = "{name: breaks, type: sql, connection: db, sql: SELECT * FROM missing}"


def statuses(run):
    return {step.name: step.status for step in run.steps}


def test_the_control_example_works_as_written(database, monkeypatch):
    monkeypatch.setenv("WAREHOUSE_URL", database.url)
    headwater.apply(EXAMPLE, EXAMPLE.with_name("control"), deploy=True)
    headwater.run("summarise_orders")

    run = headwater.run("note_tiers")

    assert database.query("SELECT note FROM run_notes") == [
        ("gold",),
        ("silver",),
        ("recovered",),
        ("two tiers",),
    ]
    assert (run.status, run.error) == ("SUCCESS", None)
    assert {n: s for n, s in statuses(run).items() if s != "SUCCESS"} == {
        "breaks": "ERROR",
        "other": "SKIPPED",
    }


@given(st.data())
def test_steps_run_exactly_when_their_edges_are_met(data):
    whens, steps, failing = st.sampled_from(["success", "failure", "always"]), [], set()
    for n in range(data.draw(st.integers(1, 8))):
        edges = data.draw(st.dictionaries(st.integers(0, n - 1), whens, max_size=3)) if n else {}
        after = [{"step": f"s{k}", "when": when} for k, when in edges.items()]
        wait_for, disabled = data.draw(st.sampled_from(["all", "any"])), data.draw(st.integers(0, 5)) == 5
        steps.append(Step(name=f"s{n}", type="any", after=after, wait_for=wait_for, disabled=disabled))
        failing |= {f"s{n}"} if data.draw(st.booleans()) else set()
    ran = []

    def run(position, _):
        ran.append(name := steps[position].name)
        return failed(HeadwaterError(name)) if name in failing else Ending()

    errors = Graph(steps, run, lambda step: None).go(data.draw(st.integers(1, 3)), lambda: False).errors

    ended, expected, handled = {}, [], set()
    for step in steps:
        met = [edge.when in ("always", ended[edge.step]) for edge in step.edges]
        is_due = not met or (any if step.wait_for == "any" else all)(met)
        ended[step.name] = "success" if is_due else "skipped"
        if is_due and not step.disabled:
            expected.append(step.name)
            handled |= {edge.step for edge in step.edges if edge.when == "failure"}
            ended[step.name] = "failure" if step.name in failing else "success"
    assert sorted(ran) == expected
    assert {error.message for error in errors} == (failing & set(expected)) - handled
    waiting = [step for step in steps if step.name in ran and step.wait_for == "all"]
    assert all(
        ran.index(name) < ran.index(step.name) for step in waiting for name in step.upstream if name in ran
    )


def test_any_does_not_wait_for_the_slower_edge():
    steps = [Step(name=name, type="any") for name in ("slow", "quick")]
    steps.append(Step(name="first", type="any", after=["slow", "quick"], wait_for="any"))
    has_run = threading.Event()

    def run(position, _):
        if position == 2:
            has_run.set()
        return Ending() if position or has_run.wait(60) else failed(HeadwaterError("it waited"))

    assert Graph(steps, run, lambda step: None).go(2, lambda: False).errors == []


def test_always_runs_after_a_failure_but_does_not_handle_it(notes):
    run = notes.run(f"""
        steps:
          - {BREAKS}
          - {{name: next, type: noop, after: [breaks]}}
          - name: tidy
            after: [{{step: next, when: always}}]
            note: 'tidied'
    """)

    assert statuses(run) == {"breaks": "ERROR", "next": "SKIPPED", "tidy": "SUCCESS"}
    assert (run.status, notes.left) == ("ERROR", ["tidied"])


def test_a_disabled_step_lets_the_others_through_and_needs_no_connection(notes):
    run = notes.run("""
        steps:
          - {name: off, type: sql, connection: gone, sql: SELECT 1, disabled: true}
          - name: on
            after: [off]
            note: 'ran'
    """)

    assert (statuses(run), notes.left) == ({"off": "SKIPPED", "on": "SUCCESS"}, ["ran"])


@pytest.mark.parametrize(("size", "path"), [("3", "large"), ("1", "small"), (None, "small")])
def test_a_branch_takes_one_path_and_any_joins_them(notes, size, path):
    notes.run(
        """
        parameters: {size: {type: number, required: false}}
        steps:
          - {name: is_large, type: branch, condition: "${size} > 2"}
          - name: large
            after: [{step: is_large, when: then}]
            note: 'large'
          - name: small
            after: [{step: is_large, when: else}]
            note: 'small'
          - name: joined
            after: [large, small]
            wait_for: any
            note: 'joined'
        """,
        {"size": size},
    )

    assert notes.left == [path, "joined"]


@pytest.mark.parametrize(
    ("condition", "message"),
    [
        ("1 + 1", "a condition must be true or false"),
        ("size > 2", "write a parameter as ${size}"),
        ("(SELECT count(*) FROM read_text('/etc/hostname')) > 0", "disabled"),
    ],
)
def test_a_wrong_condition_fails_its_step(notes, condition, message):
    run = notes.run(f'steps: [{{name: b, type: branch, condition: "{condition}"}}]')

    assert "step b: " in run.error
    assert message in run.error


PARTS = """
    steps:
      - name: first
        note: 'first'
      - {name: name_it, type: assign, after: [first], set: {word: {value: "'assigned'"}}}
      - {name: never, type: branch, after: [name_it], condition: "false"}
      - name: middle
        after: [{step: never, when: then}]
        note: ${word}
      - name: aside
        note: 'aside'
      - name: last
        after: [middle, aside]
        note: 'last'
      - name: rescue
        after: [{step: middle, when: failure}, {step: aside, when: failure}]
        wait_for: any
        note: 'rescue'
"""


@pytest.mark.parametrize(
    ("option", "left"),
    [
        ({"step": "middle"}, ["assigned"]),
        ({"from_step": "middle"}, ["assigned", "last"]),
        ({"step": "rescue"}, ["rescue"]),
        ({"from_step": "name_it"}, []),
    ],
)
def test_a_step_runs_alone_or_with_all_that_follow_it(notes, option, left):
    run = notes.run(PARTS, **option)

    assert (run.status, notes.left, statuses(run)["first"]) == ("SUCCESS", left, "SKIPPED")


@pytest.mark.parametrize(
    ("steps", "message"),
    [
        ("{name: b, type: noop, after: [{step: a, when: then}]}", '"a" is not a branch, so it has no then'),
        (
            "{name: b, type: noop, after: [a, {step: a, when: failure}]}",
            'two edges from "a" need wait_for: any',
        ),
        (
            "{name: b, type: noop, after: [{step: a, when: failed}]}",
            'when cannot be "failed". Did you mean "failure"',
        ),
        ("{name: b, type: noop, after: [{step: c, when: always}]}", 'no step "c"'),
        ("{name: b, type: loop, for_each: [x], steps: [{name: A, type: noop}]}", 'two steps are named "A"'),
        ("{name: b, type: loop, for_each: [x], steps: [{name: c, type: noop, after: [a]}]}", 'no step "a"'),
        (
            "{name: b, type: branch, condition: '${turn} > 1'}",
            "counts the turns of a loop, and this is in none",
        ),
        ("{name: b, type: branch, condition: '${cyctime - 1m}'}", '"m" is no unit'),
    ],
)
def test_wrong_structure_is_refused_with_its_line(notes, steps, message):
    with pytest.raises(DefinitionError, match=f"notes.yaml:5: step b.*{message}"):
        notes.run(f"steps:\n  - {{name: a, type: noop}}\n  - {steps}")


@pytest.mark.parametrize("option", [{"step": "tell"}, {"from_step": "join"}])
@pytest.mark.parametrize(("size", "word"), [("9", "large"), ("1", "small")])
def test_a_part_takes_its_values_from_the_way_that_a_whole_run_would_go(notes, option, size, word):
    run = notes.run(
        """
        parameters: {size: {type: number}}
        steps:
          - {name: limit, type: assign, set: {most: {value: "5"}}}
          - {name: which, type: branch, after: [limit], condition: "${size} > ${most}"}
          - {name: load, type: noop, after: [{step: which, when: then}]}
          - {name: large, type: assign, after: [load], set: {word: {value: "'large'"}}}
          - {name: small, type: assign, after: [{step: which, when: else}], set: {word: {value: "'small'"}}}
          - {name: rescue, type: assign, after: [{step: load, when: failure}], set: {word: {value: "'lost'"}}}
          - {name: join, type: noop, wait_for: any, after: [large, small, rescue]}
          - name: tell
            after: [join]
            note: ${word}
        """,
        {"size": size},
        **option,
    )

    assert (run.error, notes.left) == (None, [word])
