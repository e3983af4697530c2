import json

import pytest

from headwater.control.dirty.inspecting import run_dirty_rows
from headwater.lineage import union
from tests.databases import SERVERS, on
from tests.openlineage_schema import validate_event


def test_a_loop_over_rows_gives_each_column_and_sums_its_steps(notes_everywhere):
    notes = notes_everywhere
    notes.database.execute(
        "CREATE TABLE tiers (tier VARCHAR(9), rank_of INT); INSERT INTO tiers VALUES ('it''s', 1), (NULL, 2)"
    )

    run = notes.run("""
        steps:
          - name: each
            type: loop
            rows: {connection: db, query: SELECT * FROM tiers ORDER BY rank_of}
            item: row
            steps:
              - name: tell
                note: '${turn}: ${row.tier} ${row.rank_of}'
    """)

    assert notes.left == ["1: it's 1", "2:  2"]
    assert [(s.name, s.loop, s.status, s.turns, s.turns_expected, s.rows_written) for s in run.steps] == [
        ("each", None, "SUCCESS", 2, 2, 0),
        ("tell", "each", "SUCCESS", 2, None, 2),
    ]


def test_loops_nest_and_items_keep_their_types(notes):
    notes.run("""
        parameters: {sizes: {type: number, many: true, default: [1, 20]}}
        steps:
          - name: outer
            type: loop
            for_each: [a, "b${task_name}"]
            item: word
            steps:
              - name: inner
                type: loop
                for_each: ${sizes}
                steps:
                  - name: tell
                    note: ${word} || typeof(${item}) || ${item} || ${turn}
    """)

    assert notes.left == ["ainteger11", "ainteger202", "btaskinteger11", "btaskinteger202"]


def test_an_empty_list_takes_no_turn(notes):
    run = notes.run(
        """
        parameters: {items: {many: true}}
        steps:
          - {name: each, type: loop, for_each: "${items}", steps: [{name: never, type: noop}]}
        """,
        {"items": []},
    )

    assert [(step.status, step.turns) for step in run.steps] == [("SUCCESS", 0), ("SKIPPED", None)]


COUNTING = """
    parameters: {n: {type: number, default: 1}, most: {type: number}}
    steps:
      - name: doubling
        type: loop
        repeat_while: ${n} < 10
        max_turns: ${most}
        steps:
          - name: tell
            note: ${n}
          - {name: double, type: assign, after: [tell], set: {n: {value: "${n} * 2"}}}
      - name: afterwards
        after: [doubling]
        note: 'then ${n}'
"""


def test_a_while_loop_carries_values_from_turn_to_turn(notes):
    notes.run(COUNTING, {"most": 4})

    assert notes.left == ["1", "2", "4", "8", "then 1"]


def test_a_while_loop_fails_at_its_cap(notes):
    run = notes.run(COUNTING, {"most": 3})

    assert "step doubling: the condition still holds after 3 turns" in run.error
    assert notes.left == ["1", "2", "4"]


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ("for_each: [a, b, c], max_turns: 2", "more than 2 turns, so none was run"),
        ("rows: {connection: db, query: VALUES (1) UNION VALUES (2)}, max_turns: 1", "so none was run"),
        ('for_each: "${task_name}"', "${task_name} is not a list"),
        ('for_each: [a], parallel: "${task_name}"', "parallel: expected a whole number"),
    ],
)
def test_a_loop_that_cannot_end_well_takes_no_turn(notes, fields, message):
    run = notes.run(f"steps: [{{name: each, type: loop, {fields}, steps: [{{name: never, type: noop}}]}}]")

    assert message in run.error
    assert [step.status for step in run.steps] == ["BUILD_FAIL", "SKIPPED"]


@pytest.mark.parametrize(("on_failure", "left"), [("stop", ["1"]), ("continue", ["1", "3"])])
def test_a_failed_turn_fails_the_loop_and_is_named(notes, on_failure, left):
    run = notes.run(f"""
        steps:
          - name: each
            type: loop
            for_each: [notes, missing, notes]
            on_failure: {on_failure}
            steps:
              - {{name: look, type: sql, connection: db, sql: 'SELECT * FROM "${{item}}"'}}
              - name: tell
                after: [look]
                note: ${{turn}}
    """)

    assert notes.left == left
    assert "notes.yaml:9: step each, step look: turn 2: statement 1" in run.error
    assert [step.status for step in run.steps] == ["ERROR", "ERROR", "SUCCESS"]
    assert run.steps[0].error == "turn 2 failed"


def test_a_failure_that_a_turn_handles_fails_nothing(notes):
    run = notes.run("""
        steps:
          - name: each
            type: loop
            for_each: [missing, notes]
            steps:
              - {name: look, type: sql, connection: db, sql: 'SELECT * FROM "${item}"'}
              - name: rescue
                after: [{step: look, when: failure}]
                note: ${item}
    """)

    assert (run.status, notes.left) == ("SUCCESS", ["missing"])


@on("postgresql")
def test_turns_run_side_by_side(notes_everywhere):
    """Each waits until it has seen all start."""
    notes_everywhere.database.execute("CREATE SEQUENCE arrivals")
    meet = "SET statement_timeout = 30000; SELECT nextval('arrivals'); DO $$ BEGIN WHILE (SELECT last_value FROM arrivals) < 3 LOOP END LOOP; END $$"
    step = json.dumps({"name": "meet", "type": "sql", "connection": "db", "sql": meet})

    run = notes_everywhere.run(
        f"steps: [{{name: each, type: loop, for_each: [a, b, c], parallel: 3, steps: [{step}]}}]"
    )

    assert (run.error, run.steps[1].turns) == (None, 3)


@on(*SERVERS)
def test_turns_share_a_session_but_nothing_that_was_left_in_it(notes_everywhere):
    notes = notes_everywhere
    own, set_it, get_it = {
        True: (
            "connection_id()",
            "SET @left = 'left', sql_mode = 'NO_BACKSLASH_ESCAPES', NAMES latin1",
            "@left",
        ),
        False: ("pg_backend_pid()", "SET my.kept = 'left'", "nullif(current_setting('my.kept', true), '')"),
    }[notes.database.is_mysql]

    run = notes.run(f"""
        steps:
          - name: each
            type: loop
            for_each: ['数\\a', '据\\b']
            steps:
              - name: litter
                type: sql
                connection: db
                sql: |
                  CREATE TEMPORARY TABLE scratch (a INT);
                  INSERT INTO notes VALUES (${{turn}}, concat({own}, ' ', coalesce({get_it}, ${{item}})));
                  {set_it}
    """)

    (first, one), (second, other) = (note.split() for note in notes.left)
    assert (run.error, first, one, other) == (None, second, "数\\a", "据\\b")


@on("mariadb", "mysql")
def test_a_turn_does_not_find_itself_in_the_database_that_the_last_chose(notes_everywhere):
    sql = "INSERT INTO notes VALUES (${turn}, 'here'); USE information_schema"

    notes_everywhere.run(
        f'steps: [{{name: each, type: loop, for_each: [a, b], steps: [{{name: s, type: sql, connection: db, sql: "{sql}"}}]}}]'
    )

    assert notes_everywhere.left == ["here", "here"]


@on("duckdb")
@pytest.mark.parametrize(
    "litter",
    ["CREATE TEMP TABLE scratch (a INT)", "SET GLOBAL default_order = 'DESC'"],
    ids=["own", "global"],
)
def test_turns_on_duckdb_find_nothing_that_was_left(notes_everywhere, litter):
    first = "(SELECT a FROM (VALUES ('up'), ('zown')) AS t (a) ORDER BY a LIMIT 1)"
    sql = f"INSERT INTO notes VALUES (${{turn}}, {first}); {litter}"

    run = notes_everywhere.run(
        f'steps: [{{name: each, type: loop, for_each: [a, b, c], steps: [{{name: s, type: sql, connection: db, sql: "{sql}"}}]}}]'
    )

    assert (run.error, notes_everywhere.left) == (None, ["up"] * 3)


COPIES = """
    steps:
      - name: each
        type: loop
        for_each: [a, b, a]
        steps:
          - name: fill
            type: sql
            connection: db
            sql: DROP TABLE IF EXISTS copy_${item}; CREATE TABLE copy_${item} AS SELECT n + ${turn} AS m FROM notes
"""


def test_a_step_has_the_lineage_of_all_its_turns_and_each_turn_its_events(notes, tmp_path):
    run = notes.run(COPIES, events=tmp_path / "events.jsonl")

    edges = [
        (edge.target_table.rpartition("/")[2], edge.source_column) for edge in run.steps[1].lineage.columns
    ]
    events = [json.loads(line) for line in (tmp_path / "events.jsonl").read_text().splitlines()]
    for event in events:
        validate_event(event)
    assert (run.steps[1].lineage.status, edges) == ("COMPLETE", [("copy_a", "n"), ("copy_b", "n")])
    assert [event["eventType"] for event in events] == ["START", "COMPLETE"] * 3
    assert len({event["run"]["runId"] for event in events}) == 3


def test_lineage_past_its_limit_says_that_it_is_partial(notes, monkeypatch):
    monkeypatch.setattr(union, "MAX_ITEMS", 2)

    lineage = notes.run(COPIES).steps[1].lineage

    assert (lineage.status, len(lineage.columns), len(lineage.issues)) == ("PARTIAL", 1, 1)


def test_a_dirty_row_names_its_turn(notes, ask):
    run = notes.run("""
        control: {max_dirty: 1}
        steps:
          - name: each
            type: loop
            for_each: ["1", many]
            steps:
              - {name: load, type: copy, source: {connection: db, query: "SELECT ${item} AS n"}, target: {connection: db, table: notes}}
    """)

    assert [row.place for row in ask(run_dirty_rows, run.run_id).items] == ["turn 2: row 1"]


def test_a_while_loop_that_fails_up_to_its_cap_says_why(notes):
    run = notes.run("""
        steps:
          - name: again
            type: loop
            repeat_while: "true"
            max_turns: 2
            on_failure: continue
            steps: [{name: look, type: sql, connection: db, sql: SELECT * FROM absent}]
    """)

    assert run.error.count("no such table: absent") == 2
