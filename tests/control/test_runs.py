import json

import pytest

import headwater
from headwater import BuildError, HeadwaterError
from headwater.control.access.actors import local_actor
from headwater.control.runs import history
from headwater.control.workspace import open_workspace
from tests.databases import on
from tests.openlineage_schema import validate_event


def record_of(error):
    with open_workspace() as workspace:
        return history.show_run(workspace, local_actor(), error.run_id)


@on("postgresql")
def test_independent_steps_run_side_by_side(database, workflow):
    """Each step waits until it has seen the other start."""
    database.execute("CREATE SEQUENCE arrivals")
    meet = "SET statement_timeout = 30000; SELECT nextval('arrivals'); DO $$ BEGIN WHILE (SELECT last_value FROM arrivals) < 2 LOOP END LOOP; END $$"
    steps = [{"name": name, "type": "sql", "connection": "db", "sql": meet} for name in "ab"]

    assert headwater.run(workflow(database, f"steps: {json.dumps(steps)}")).status == "SUCCESS"


def test_a_failure_skips_what_follows_and_spares_the_rest(sqlite, workflow, tmp_path):
    task = workflow(
        sqlite,
        """
        steps:
          - {name: breaks, type: sql, connection: db, sql: INSERT INTO nowhere VALUES (1)}
          - {name: follows, type: sql, after: [breaks], connection: db, sql: CREATE TABLE follows (id int)}
          - {name: apart, type: sql, connection: db, sql: CREATE TABLE apart (id int)}
    """,
    )

    with pytest.raises(HeadwaterError, match="workflow.yaml:4: step breaks") as failure:
        headwater.run(task, events=tmp_path / "events.jsonl")

    run = record_of(failure.value)
    assert [run.status, *(step.status for step in run.steps)] == ["ERROR", "ERROR", "SKIPPED", "SUCCESS"]
    assert run.started_at <= run.steps[0].started_at <= run.steps[0].finished_at <= run.finished_at
    assert sqlite.tables() == {"apart"}
    start, fail = map(json.loads, (tmp_path / "events.jsonl").read_text().splitlines())
    validate_event(fail)
    assert (start["eventType"], fail["eventType"], fail["run"]["runId"]) == (
        "START",
        "FAIL",
        start["run"]["runId"],
    )
    assert "nowhere" in fail["run"]["facets"]["errorMessage"]["message"]


def test_a_step_that_does_not_fit_its_tables_is_a_build_failure(sqlite, csv):
    with pytest.raises(BuildError) as failure:
        headwater.copy(csv("a\n1\n"), sqlite.url, columns=["b"])

    assert record_of(failure.value).status == "BUILD_FAIL"


def test_parameters_work_in_any_field_and_are_checked_once_bound(sqlite, workflow, file):
    file("sales_2026-01-31.csv", "id\n1\n")
    task = workflow(
        sqlite,
        """
        parameters:
          day: {type: date}
          how: {default: replace}
          key: {many: true, default: [id]}
        steps:
          - name: load
            type: copy
            source: {connection: here, path: "sales_${day}.csv"}
            target:
              connection: db
              table: sales$${day}
              mode: ${how}
              key: ${key}
    """,
    )

    headwater.run(task, {"day": "2026-01-31"})
    with pytest.raises(HeadwaterError, match='workflow.yaml:14: step load: mode cannot be "blend"'):
        headwater.run(task, {"day": "2026-01-31", "how": "blend"})

    assert sqlite.rows('"sales${day}"') == [(1,)]


@pytest.mark.parametrize("path", ["../outside.csv", "link.csv", "{}/outside.csv"])
@pytest.mark.parametrize("end", ["source", "target"])
def test_a_folder_connection_reaches_nothing_outside_its_root(file, tmp_path, path, end):
    outside = file("outside.csv", "id\n1\n")
    file("root/inside.csv", "id\n2\n")
    (tmp_path / "root/link.csv").symlink_to(outside)
    ends = {name: {"connection": "root", "path": "inside.csv"} for name in ("source", "target")}
    ends[end]["path"] = path.format(tmp_path)
    steps = json.dumps([{"name": "s", "type": "copy", **ends}])
    task = file(
        "task.yaml",
        f"{{kind: connection, name: root, type: files, root: root}}\n---\n{{kind: workflow, name: w, steps: {steps}}}",
    )

    with pytest.raises(BuildError, match="is outside the root"):
        headwater.run(task)

    assert outside.read_text() == "id\n1\n"


def test_settings_come_from_the_environment_before_the_file(sqlite, file, csv, monkeypatch, tmp_path):
    file("home/headwater.toml", 'lineage_namespace = "from file"\nlineage_compact = true\n')
    monkeypatch.setenv("HEADWATER_LINEAGE_NAMESPACE", "from environment")

    headwater.copy(csv("a\n1\n"), sqlite.url, events="events.jsonl")

    event = json.loads((tmp_path / "events.jsonl").read_text().splitlines()[0])
    assert event["job"]["namespace"] == "from environment"
    assert "dataset" in event["outputs"][0]["facets"]["columnLineage"]
    file("home/headwater.toml", "memory_limt = '1GB'")
    with pytest.raises(headwater.DefinitionError, match='Did you mean "memory_limit"'):
        headwater.copy(csv("a\n1\n"), sqlite.url)
