from datetime import UTC, datetime, timedelta

import pytest

import headwater
from headwater import DefinitionError
from headwater.control.lifecycle import browsing, drafts, recycling, usage
from headwater.errors import Conflict, InUse

AWKWARD = 'it\'s; "x" %s \\ $(id) ${cyctime} -- 数'


def test_assigned_values_keep_their_types_and_every_character(notes_everywhere):
    notes, database = notes_everywhere, notes_everywhere.database
    money = "TEXT" if database.system == "sqlite" else "DECIMAL(30, 10)"
    for table in ("given", "taken"):
        database.execute(
            f"CREATE TABLE {table} (id BIGINT, price {money}, day DATE, word VARCHAR(99), missing INT)"
        )
    database.insert(
        "given", [(9007199254740993, "12345678901234567890.0000000001", "2026-01-31", AWKWARD, None)]
    )

    run = notes.run("""
        steps:
          - name: read
            type: assign
            source: {connection: db, table: given}
            set: {id: {column: ID}, price: {column: price}, day: {column: day}, word: {column: word}, gap: {column: missing}}
          - name: write
            type: sql
            after: [read]
            connection: db
            sql: INSERT INTO taken VALUES (${id}, ${price}, ${day}, ${word}, ${gap})
    """)

    assert run.error is None
    assert database.rows("taken") == database.rows("given")


def test_no_rows_give_null_an_empty_list_and_zero(notes):
    notes.run("""
        steps:
          - name: read
            type: assign
            source: {connection: db, query: SELECT n FROM notes}
            set: {one: {}, all: {take: all}, count: {take: count}}
          - name: tell
            after: [read]
            note: coalesce(${one}, 'null') || ' [${all}] ' || ${count}
    """)

    assert notes.left == ["null [] 0"]


def test_count_sees_all_rows_and_all_has_a_limit(notes):
    rows = "WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM r WHERE n < 100001) SELECT n FROM r"
    task = """
        steps:
          - {name: read, type: assign, source: {connection: db, query: "%s"}, set: {x: {take: %s}}}
          - name: tell
            after: [read]
            note: ${x}
    """

    for take in ("first", "count"):
        notes.run(task % (rows, take))

    assert notes.left == ["1", "100001"]
    assert "take: all takes at most 100,000 rows" in notes.run(task % (rows, "all")).error


def test_an_assigned_value_reaches_only_the_steps_that_follow(notes):
    notes.run("""
        parameters: {who: {default: default}}
        control: {parallel_steps: 1}
        steps:
          - {name: early, type: assign, set: {who: {value: "'early'"}}}
          - {name: late, type: assign, after: [early], set: {who: {value: "${who} || ' and late'"}}}
          - name: aside
            note: ${who}
          - name: joined
            after: [late, early, aside]
            note: ${who}
    """)

    assert notes.left == ["default", "early and late"]


def test_a_name_that_nothing_before_gives_is_refused_before_anything_runs(notes):
    task = """
        steps:
          - name: first
            note: 'ran'
          - {name: sets, type: assign, set: {total: {value: "1"}}}
          - name: uses
            after: [first]
            note: ${%s}
    """

    with pytest.raises(
        DefinitionError, match='step uses: no parameter "total". Step "sets" assigns it, but only'
    ):
        notes.run(task % "total")
    with pytest.raises(DefinitionError, match='no parameter "cycletime". Did you mean "cyctime"'):
        notes.run(task % "cycletime")
    with pytest.raises(
        DefinitionError, match='notes.yaml:8: step uses: no parameter "tier". Did you mean "tiers"'
    ):
        notes.apply(
            "kind: workflow\nname: w\nparameters: {tiers: {}}\nsteps:\n  - name: uses\n    note: ${tier}"
        )
    assert notes.left == []


def test_a_value_whose_step_failed_is_an_error_and_not_null(notes):
    run = notes.run("""
        steps:
          - {name: sets, type: assign, source: {connection: db, table: missing}, set: {total: {take: count}}}
          - name: uses
            after: [{step: sets, when: failure}]
            note: ${total}
    """)

    assert "step uses: ${total}: the step that assigns it did not succeed" in run.error


BUILT_INS = """
    timezone: Asia/Shanghai
    parameters:
      day: {type: date, default: "${cyctime - 1d | date}"}
    steps:
      - name: tell
        note: ${cyctime} || ' ${day} sales_${cyctime - 1 month | yyyyMM} ${task_name} ${run_id}'
"""


@pytest.mark.parametrize("given", ["2026-03-01 02:00:00.9", "2026-02-28T18:00:00Z"])
def test_built_ins_go_by_the_business_time_in_the_tasks_zone(notes, given):
    run = notes.run(BUILT_INS, {"cyctime": given})

    assert notes.left == [f"2026-03-01 02:00:00 2026-02-28 sales_202602 task {run.run_id}"]
    assert (run.business_time, run.parameters) == (
        datetime(2026, 2, 28, 18, tzinfo=UTC),
        {"day": "2026-02-28"},
    )


def test_the_business_time_is_by_default_now(notes):
    run = notes.run(BUILT_INS)

    assert run.business_time == run.started_at.replace(microsecond=0)
    assert notes.left[0].startswith(f"{run.business_time + timedelta(hours=8):%Y-%m-%d %H:%M:%S} ")


REGION = "kind: parameter\nname: region\nvalue: global\n"


@pytest.mark.parametrize(
    ("declared", "given", "value"),
    [
        ("{}", {}, "global"),
        ("{region: {}}", {}, "global"),
        ("{region: {default: own}}", {}, "own"),
        ("{}", {"region": AWKWARD}, AWKWARD),
        ("{region: {default: own}}", {"region": "given"}, "given"),
    ],
)
def test_the_caller_comes_before_the_default_and_that_before_the_global(notes, declared, given, value):
    notes.apply(REGION)

    notes.run(f"parameters: {declared}\nsteps:\n  - name: tell\n    note: ${{region}}", given)

    assert notes.left == [value]


def test_a_global_parameter_is_read_from_its_source_once_in_each_run(notes):
    notes.apply("""
        kind: parameter
        name: seen
        type: number
        source: {connection: db, query: "SELECT count(*) FROM notes WHERE ${task_name} = 'task'"}
    """)
    task = """
        steps:
          - name: one
            note: ${seen} + 10
          - name: two
            after: [one]
            note: ${seen} + 10
    """

    notes.run(task)
    notes.run(task)
    notes.run(task, {"seen": 50})

    assert notes.left == ["10", "10", "12", "12", "60", "60"]


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("SELECT 1 UNION SELECT 2", "its source has more than one row; for a list, say many: true"),
        ("SELECT 1, 2", "its source must have one column, not 2"),
        ("SELECT 'many'", '"many" is not a number'),
        ("SELECT * FROM missing", "no such table"),
    ],
)
def test_a_global_parameter_that_cannot_be_read_lets_no_step_start(notes, query, message):
    notes.apply(
        f'{{kind: parameter, name: seen, type: number, source: {{connection: db, query: "{query}"}}}}'
    )

    run = notes.run("steps:\n  - name: tell\n    note: ${seen}")

    assert run.error.startswith('parameter "seen": ')
    assert message in run.error
    assert [step.status for step in run.steps] == ["SKIPPED"]


def test_a_global_parameter_knows_its_users_and_they_follow_its_name(notes, ask):
    notes.apply(
        REGION + "---\nkind: workflow\nname: user\nparameters: {own: {default: x}}\n"
        "steps:\n  - name: tell\n    note: ${region} || ' ${region} $${region}'"
    )

    assert [user.name for user in ask(usage.list_dependants, "parameter/region").resources] == ["user"]
    with pytest.raises(InUse):
        ask(recycling.delete_resources, ["region"])
    with pytest.raises(Conflict, match='has a parameter "own" of its own'):
        ask(drafts.rename, "region", "own")
    with pytest.raises(DefinitionError, match="built-in"):
        ask(drafts.rename, "region", "cyctime")
    ask(drafts.rename, "region", "area")
    headwater.run("user")

    assert "${area} || ' ${area} $${region}'" in ask(browsing.show_resource, "user").yaml
    assert notes.left == ["global global ${region}"]


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_a_value_stays_text_in_a_path(notes, tmp_path, suffix):
    name = 'it\'s; "x" %s $(id) ${cyctime} 数'
    notes.apply("{kind: connection, name: here, type: files, root: .}")
    file = f'{{connection: here, path: "${{name}}.{suffix}"}}'

    notes.run(
        f"""
        parameters: {{name: {{}}}}
        steps:
          - {{name: out, type: copy, source: {{connection: db, query: "SELECT ${{name}} AS note"}}, target: {file}}}
          - name: back
            type: dataflow
            after: [out]
            nodes:
              - {{name: rows, type: read, source: {file}}}
              - {{name: noted, type: write, input: rows, target: {{connection: db, table: notes}}}}
        """,
        {"name": name},
    )

    assert (tmp_path / f"{name}.{suffix}").exists()
    assert notes.left == [name]


def test_an_assigned_instant_finds_its_row_whatever_the_servers_zone(notes_everywhere):
    notes, database = notes_everywhere, notes_everywhere.database
    kind = "TIMESTAMPTZ" if database.system in ("postgresql", "duckdb") else "TIMESTAMP"
    database.execute(f"CREATE TABLE seen (moment {kind} NULL)")
    database.execute("INSERT INTO seen VALUES ('2026-03-01 10:00:00')")

    run = notes.run("""
        timezone: Asia/Shanghai
        steps:
          - {name: read, type: assign, source: {connection: db, table: seen}, set: {last: {}, all: {take: all}}}
          - {name: drop, type: sql, after: [read], connection: db, sql: "DELETE FROM seen WHERE moment = ${last} AND moment IN (${all})"}
    """)

    assert (run.error, database.rows("seen")) == (None, [])


def assigning(notes, expression, term="x"):
    return notes.run(f"""
        timezone: Asia/Shanghai
        parameters: {{none: {{many: true, default: []}}, missing: {{many: true, required: false}}}}
        steps:
          - {{name: work out, type: assign, set: {{x: {{value: "{expression}"}}}}}}
          - name: tell
            after: [work out]
            note: '${{{term}}}'
    """)


@pytest.mark.parametrize(
    ("expression", "term", "text"),
    [
        ("TIMESTAMPTZ '2026-03-01 01:00:00+08'", "x | yyyyMMdd HH", "20260301 01"),
        ("INTERVAL 2 DAY", "x", "2 days"),
        ("['101'::BIT]", "x", "101"),
        ("len([${none}])", "x", "0"),
        ("'a' NOT IN (coalesce(${missing}, 'b'))", "x", "true"),
    ],
)
def test_an_expression_gives_its_value(notes, expression, term, text):
    assert (assigning(notes, expression, term).error, notes.left) == (None, [text])


@pytest.mark.parametrize("items", ["${none}", "${missing}", "lower('B'), /* and */ ${none}"])
def test_not_in_refuses_what_would_make_it_match_nothing(notes, items):
    assert "NOT IN (NULL) would match no row" in assigning(notes, f"'a' NOT IN ({items})").error


@pytest.mark.parametrize(
    "node",
    ["compute, columns: {'sum_${cyctime | MM}': '1'}", "map_values, column: note, values: {'${old}': new}"],
)
def test_a_parameter_in_a_key_is_refused(notes, node):
    with pytest.raises(
        DefinitionError, match=r"node made: .* is a key, and a parameter can stand only in a value"
    ):
        notes.run(f"""
            parameters: {{old: {{default: a}}}}
            steps:
              - name: flow
                type: dataflow
                nodes:
                  - {{name: rows, type: read, source: {{connection: db, table: notes}}}}
                  - {{name: made, input: rows, type: {node}}}
                  - {{name: out, type: write, input: made, target: {{connection: db, table: made}}}}
        """)


def test_a_run_reads_the_source_and_never_the_preview_value(sqlite, file):
    sqlite.execute("CREATE TABLE seen (n int)")
    text = f"""
{{kind: connection, name: db, url: '{sqlite.url}'}}
---
{{kind: parameter, name: most, type: number, source: {{connection: db, query: SELECT 900}}, preview_value: 7}}
---
{{kind: workflow, name: w, steps: [{{name: s, type: sql, connection: db, sql: "INSERT INTO seen VALUES (${{most}})"}}]}}
"""
    headwater.run(file("w.yaml", text))

    assert sqlite.rows("seen") == [(900,)]
    with pytest.raises(DefinitionError, match='"many" is not a number'):
        headwater.run(file("w.yaml", text.replace("value: 7", "value: many")))
