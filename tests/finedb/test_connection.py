"""finedb wherever a connection can be read, who may read it, and what cannot be done to it."""

import subprocess
import sys
from dataclasses import replace

import pytest
from argon2 import PasswordHasher
from starlette.testclient import TestClient

import headwater
from headwater import HeadwaterError
from headwater.connectors.cancellation import Cancellation
from headwater.control.access import passwords
from headwater.control.access.actors import local_actor
from headwater.control.graph import browsing, impact
from headwater.control.runs.worker import Worker
from headwater.control.workspace import open_workspace
from headwater.server.app import create_app
from headwater.store import resources
from tests.databases import eventually, on
from tests.finedb.known import query
from tests.replication.operating import TABLE, following
from tests.serving import ADMIN_PASSWORD, Caller, Served, admin_token

NOOP = "kind: workflow\nname: idle\nsteps: [{name: a, type: noop}]\n"
REPORT = (
    "SELECT i.name, r.taskStatus, r.triggerMethod FROM fdl_work_last_record r "
    "JOIN fdl_work_info i ON i.resource_id = r.taskId WHERE r.lastRecord"
)
READ_ONLY = 'connection "finedb" is built in and read-only'


def reporter(database):
    return f"""
kind: connection
name: db
url: {database.url}
---
kind: workflow
name: report
steps:
  - name: rows
    type: copy
    source: {{connection: finedb, query: SELECT name FROM fdl_work_info}}
    target: {{connection: db, table: tasks, mode: replace}}
"""


@pytest.fixture
def admin(monkeypatch):
    monkeypatch.setenv("HEADWATER_ADMIN_PASSWORD", ADMIN_PASSWORD)
    monkeypatch.setattr(passwords, "_hasher", PasswordHasher(time_cost=1, memory_cost=64))
    with open_workspace() as workspace, TestClient(create_app(workspace, Worker(workspace))) as http:
        yield Caller(http, admin_token())


def test_the_command_copies_a_report_and_shows_the_tables(command, file, tmp_path):
    headwater.apply(file("idle.yaml", NOOP), deploy=True)
    headwater.run("idle")
    headwater.run("idle")

    assert command("copy", "finedb", "report.csv", "--query", REPORT).returncode == 0

    assert (tmp_path / "report.csv").read_text() == "name,taskStatus,triggerMethod\nidle,SUCCESS,MANUAL\n"
    assert "The runs of workflows" in command("tables", "finedb").stdout
    assert "Always NULL" in command("tables", "finedb", "FDL_WORK_LAST_RECORD").stdout


def test_workflows_checks_and_syncs_read_it_with_lineage(sqlite, file, outlines_here):
    definitions = f"""
{reporter(sqlite)}
  - name: count
    type: assign
    after: [rows]
    source:
      connection: finedb
      query: SELECT count(*) FROM fdl_work_info WHERE name <> '${{odd}}' AND resource_type IN (${{types}})
    set: {{n: {{}}}}
  - name: flow
    type: dataflow
    after: [count]
    nodes:
      - {{name: in, type: read, source: {{connection: finedb, table: fdl_work_info, columns: [NAME]}}}}
      - {{name: more, type: compute, input: in, columns: {{n: "${{n}}"}}}}
      - {{name: out, type: write, input: more, target: {{connection: db, table: counted}}}}
parameters:
  odd: {{default: "it's \\\\"}}
  types: {{many: true, default: [OFFLINE, DETECTION]}}
---
kind: check
name: healthy
tables:
  - source: {{connection: finedb, table: fdl_work_last_record}}
    where: lastRecord
    rules: [{{type: not_null, column: finishTime}}, {{type: row_count, min: 1, max: 1}}]
---
kind: sync
name: keep
source: {{connection: finedb}}
target: {{connection: db}}
include: ["*_last_record"]
cursor: lastModifiedTime
"""
    headwater.apply(file("all.yaml", definitions), deploy=True)
    with open_workspace() as workspace:
        found = impact.show_impact(
            workspace, local_actor(), "finedb/fdl_work_info", "name", cancellation=Cancellation()
        )

        table = browsing.find_lineage_table(
            workspace, local_actor(), "finedb", "fdl_work_info", cancellation=Cancellation()
        )
    run = headwater.run("report")
    assert headwater.run("healthy").status == "PASS"
    headwater.run("keep")
    headwater.run("report")
    headwater.run("keep")

    assert table.name == "fdl_work_info"
    assert sorted(own.table.rpartition("/")[2] for own in found.columns) == ["counted", "tasks"]
    assert [edge[2:4] for edge in run.steps[0].lineage.columns] == [
        ("headwater://finedb/fdl_work_info", "name")
    ]
    assert sqlite.query("SELECT DISTINCT name, n FROM counted ORDER BY 1") == [
        ("healthy", 2),
        ("keep", 2),
        ("report", 2),
    ]
    assert sqlite.query("SELECT taskStatus FROM fdl_work_last_record") == [("SUCCESS",)] * 2


def test_only_administrators_and_those_granted_it_by_name_may_use_it(store, admin, sqlite):
    admin.apply(reporter(sqlite))
    bo = admin.user("bo", "developer", manage="*")
    picker = {"kind": "connection", "built_in": True}

    assert admin.names("GET /resources", **picker) == ["db", "finedb"]
    assert admin.names("GET /resources") == ["db", "report"]
    assert bo.names("GET /resources", **picker) == ["db"]
    assert 'no connection "finedb" that you may view' in bo.refused("GET /connections/finedb/tables")
    assert 'no connection "finedb"' in bo.refused("POST /runs", ref="report")
    own = {"yaml": "kind: connection\nname: finedb\ntype: finedb"}
    assert "name it without defining it" in bo("POST /definitions/test", definition=own)["message"]

    admin.grant("bo", "finedb", "view")

    assert bo.names("GET /resources", **picker, search="FINE") == ["finedb"]
    assert "fdl_work_info" in bo.names("GET /connections/finedb/tables")
    assert bo("POST /runs", ref="report")["status"] == "QUEUING"
    assert [own["connection"] for own in admin("GET /grants", user="bo")["items"]] == ["*", "finedb"]
    assert [own["user"] for own in admin("GET /grants", connection="*")["items"]] == ["bo"]
    assert "no grant to manage" in bo.refused(
        "PUT /grants", role="viewer", connection="finedb", actions=["view"]
    )
    assert "only grant on it is view" in admin.refused(
        "PUT /grants", user="bo", connection="finedb", actions=["run"]
    )

    admin.grant("bo", "finedb")

    assert "no connection" in bo.refused("GET /connections/finedb/tables")
    assert bo.names("GET /resources", **picker) == ["db"]


@pytest.mark.long
def test_every_way_in_takes_the_grant(admin, sqlite, outlines_here):
    source = {"connection": "finedb", "table": "fdl_work_info"}
    admin.apply(
        f"""{reporter(sqlite)}
---
kind: parameter
name: tasks
source: {{connection: finedb, query: SELECT max(name) FROM fdl_work_info}}
---
kind: workflow
name: asks
steps: [{{name: a, type: sql, connection: db, sql: "SELECT '${{tasks}}'"}}]
---
kind: check
name: nameless
tables: [{{source: {source}, rules: [{{type: one_of, column: name, values: [none]}}]}}]
---
kind: sync
name: keep
source: {{connection: finedb}}
target: {{connection: db}}
"""
    )
    bo = admin.user("bo", "developer", manage="*")
    own = {
        "kind": "workflow",
        "name": "mine",
        "steps": [{"name": "a", "type": "assign", "source": source, "set": {"n": {}}}],
    }
    ways = [
        *(("POST /runs", {"ref": name}) for name in ("asks", "nameless", "keep")),
        ("POST /apply", {"definitions": [{"document": own}], "deploy": True}),
        ("POST /connections/finedb/sql", {"sql": "SELECT 1"}),
        ("POST /connections/finedb/test", {}),
        ("GET /connections/finedb/rows", {"table": "fdl_work_info"}),
        ("POST /connections/finedb/profile", {"source": {"table": "fdl_work_info"}}),
        ("POST /previews", {"nodes": [{"name": "in", "type": "read", "source": source}], "node": "in"}),
        ("POST /diffs", {"source": "finedb", "target": "db", "comparison": {"table": "fdl_work_info"}}),
    ]

    for way, given in ways:
        reply = bo.send(*way.split(), **given).json()
        (refusal,) = [reply["error"]] if "error" in reply else reply["problems"]
        assert 'no connection "finedb" that you may view' in refusal["message"], way


@pytest.mark.long
def test_the_server_is_spared_arrow_and_duckdb():
    script = """
import sys
from headwater.connectors.cancellation import Cancellation
from headwater.control import connections
from headwater.control.access.actors import local_actor
from headwater.control.databases import console, tables
from headwater.control.workspace import open_workspace

with open_workspace() as workspace:
    at, own = (workspace, local_actor(), "finedb"), {"cancellation": Cancellation()}
    connections.check_connection(*at, **own)
    tables.list_tables(*at, **own)
    (result,) = console.execute_sql(*at, "SELECT count(*) FROM fdl_work_status", **own).statements
print(result.status, {"pyarrow", "duckdb"} & set(sys.modules))
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)

    assert done.stdout == "done set()\n", done.stderr


def test_it_cannot_be_made_changed_or_written(admin, sqlite, csv):
    admin.apply(reporter(sqlite))
    namesake = {"yaml": f"kind: connection\nname: finedb\nurl: {sqlite.url}"}

    def applying(yaml):
        return admin.refused("POST /apply", definitions=[{"yaml": yaml}], deploy=True)

    for refusal in (
        applying(namesake["yaml"]),
        applying("kind: connection\nname: other\ntype: finedb"),
        applying("kind: workflow\nname: w\nsteps: [{name: a, type: sql, connection: finedb, sql: SELECT 1}]"),
        applying("kind: sync\nname: s\nsource: {connection: db}\ntarget: {connection: finedb}"),
        admin.refused("POST /resources", definition=namesake),
        admin.refused("POST /resources/db/rename", name="finedb"),
        admin.refused("POST /resources/finedb/rename", name="other"),
        admin.refused("POST /resources/finedb/publish"),
        admin.refused("POST /bin", refs=["finedb"], force=True),
    ):
        assert READ_ONLY in refusal
    api = "kind: api\nname: a\npath: a\nsource: {connection: finedb, table: fdl_work_info}"
    assert "cannot answer an API's queries; copy its data" in applying(api)
    with pytest.raises(HeadwaterError, match="of type finedb, which cannot be written"):
        headwater.copy(csv("a\n1\n"), "finedb")
    assert admin("POST /connections/finedb/test")["message"].startswith("built in, with")
    assert [own["name"] for own in admin("GET /resources/finedb/used-by")["resources"]] == ["report"]


@pytest.mark.long
def test_a_connection_that_already_has_the_name_keeps_it_until_it_is_renamed(admin, sqlite, monkeypatch):
    sqlite.execute("CREATE TABLE fdl_work_info (name TEXT); INSERT INTO fdl_work_info VALUES ('from before')")
    with monkeypatch.context() as earlier:
        earlier.setattr(resources, "BUILT_IN", replace(resources.BUILT_IN, name="unreserved"))
        admin.apply(f"kind: connection\nname: finedb\nurl: {sqlite.url}\n---{reporter(sqlite)}")

    assert admin.names("GET /resources", kind="connection", built_in=True) == ["finedb", "db"]
    headwater.run("report")
    admin("POST /resources/finedb/rename", name="fdl")
    headwater.run("report")

    assert sqlite.rows("tasks") == [("from before",)]
    with open_workspace() as workspace:
        assert query(workspace, "SELECT name FROM fdl_work_info") == [("report",)]


@pytest.mark.long
def test_on_a_server_it_serves_copies_the_console_previews_and_schedules(store, command, sqlite):
    served = Served.start(command)
    admin = served.admin
    admin.apply(reporter(sqlite))
    bo = admin.user("bo", "developer", run="db", view="finedb")
    remote = {"HEADWATER_SERVER": served.url, "HEADWATER_TOKEN": bo.token}

    assert command("copy", "finedb", "db", "--table", "fdl_work_info", **remote).returncode == 0
    assert sqlite.query("SELECT name FROM fdl_work_info") == [("report",)]
    shown = command("sql", "finedb", "SELECT name FROM `fdl_work_info`; DROP TABLE fdl_work_info", **remote)
    assert ("report" in shown.stdout, READ_ONLY in shown.stdout + shown.stderr) == (True, True)
    assert bo("GET /connections/finedb/rows", table="fdl_work_info")["rows"][0][3] == "report"
    source = {"connection": "finedb", "query": "SELECT upper(name) AS n FROM fdl_work_info"}
    node = {"name": "in", "type": "read", "source": source}
    assert "REPORT" in str(bo("POST /previews", nodes=[node], node="in"))
    assert "OFFLINE" in str(bo("POST /connections/finedb/profile", source={"table": "fdl_work_info"}))

    bo.apply("kind: schedule\nname: often\ntasks: [report]\nevery: 1s")
    eventually(lambda: bo("GET /runs", status="SUCCESS", ref="report")["items"])
    admin.grant("bo", "finedb")
    failed = eventually(lambda: [own for own in admin("GET /runs", ref="report")["items"] if own["error"]])
    assert 'no connection "finedb" that you may view' in failed[0]["error"]
    served.stop()


@pytest.mark.long
@on("postgresql", "mysql", fixture="source")
def test_it_shows_a_replication_that_runs(source, sqlite, command):
    source.execute(TABLE)
    served = Served.start(command)
    served.admin.apply(
        f"kind: connection\nname: shop\nurl: {source.url}\n---\nkind: connection\nname: dw\nurl: {sqlite.url}\n---\n"
        "kind: replication\nname: r\nsource: {connection: shop}\ntarget: {connection: dw}\n"
        "tables: [{name: t, to: u, rename: {n: m}}]"
    )
    following()
    sql = """
    SELECT p.status, s.fdl_database, s.fdl_table, s.full_sync_finished, d.fdl_table, d.fdl_columns,
      c.insert_record_count, k.rtc_active, k.rtc_columns, g.connection, v.type
    FROM fdl_pipeline_task_record p JOIN fdl_pipe_src_table_define s ON s.task_id = p.id
    JOIN fdl_pipe_dest_table_define d ON d.id = s.target_table_id JOIN fdl_pipe_table_record c ON c.id = s.id
    JOIN fdl_pipe_savepoint v ON v.id = s.id JOIN fdl_rtc_table_state k ON k.rtc_table = c.table_full_name
    JOIN fine_rtc_task_config g ON g.id = k.capture_key
    """

    with open_workspace() as workspace:
        rows = eventually(lambda: [row for row in query(workspace, sql) if row[5]])

    read, written = '[{"name":"id"},{"name":"n"}]', '[{"name":"id"},{"name":"m"}]'
    mode = "BINLOG" if source.is_mysql else "PGOUTPUT"
    assert rows == [("RUNNING", source.name, "t", True, "u", written, 2, True, read, "shop", mode)]
    served.admin("POST /bin", refs=["r"])
    served.admin("POST /bin/purge", refs=["r"])
    served.stop()
