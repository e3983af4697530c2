"""Every route, as people who may do little. A new route fails here until it is listed."""

import pytest
from fastapi.routing import APIRoute

from headwater.server.guard import GuardedRoute
from headwater.server.operations import BASE, OPERATIONS
from tests.serving import OWN_PAGE, Caller

NEW = {"document": {"kind": "script", "name": "new", "connection": "db"}}
TASK = {"yaml": "{kind: workflow, name: task, steps: [{name: a, type: sql, connection: db, sql: SELECT 2}]}"}
SYNC = {"yaml": "{kind: sync, name: all, source: {connection: db}, target: {connection: db}}"}
MIRROR = "{kind: replication, name: mirror, source: {connection: db}, target: {connection: db}, tables: [{name: t}]}"
FLOW = """{kind: stream, name: flow, nodes: [{name: a, type: read, source: {connection: db, table: t}},
  {name: b, type: write, input: a, target: {connection: db, table: u}}]}"""
SERVER = {
    "document": {"kind": "connection", "name": "other", "type": "postgresql", "host": "127.0.0.1", "port": 1}
}
RULE = {"type": "row_count", "min": 1}
CHECK = f"{{kind: check, name: sound, tables: [{{source: {{connection: db, table: t}}, rules: [{RULE}]}}]}}"
API = "{kind: api, name: rows, path: rows, source: {connection: db, table: t}}"
APP = "{kind: app, name: reports, auth: {type: app_code, code: private}, apis: [rows]}"
DESIGN = {"name": "u", "columns": [{"name": "a", "type": "int"}]}
# Each: its arguments; then the status for a viewer of everything, and for one who may edit and run in
# every folder but has no grant on the connection.
WALK = {
    "GET /overview": ({}, 200, 200),
    "GET /system": ({}, 403, 403),
    "POST /system/examine": ({}, 403, 403),
    "POST /system/resume": ({}, 403, 403),
    "GET /audit": ({}, 403, 403),
    "GET /schemas": ({}, 200, 200),
    "POST /definitions/check": ({"definition": NEW}, 200, 200),
    "POST /apply": ({"definitions": [TASK], "deploy": True}, 403, 422),
    "POST /previews": (
        {"node": "n", "nodes": [{"name": "n", "type": "read", "source": {"connection": "db", "table": "t"}}]},
        200,
        200,
    ),
    "POST /syncs/preview": ({"definition": SYNC}, 403, 422),
    "GET /resources": ({}, 200, 200),
    "POST /resources": ({"definition": NEW}, 403, 200),
    "GET /resources/db": ({}, 200, 404),
    "PUT /resources/db/draft": ({"definition": SERVER, "revision": 2}, 403, 404),
    "POST /resources/db/copy": ({"name": "mine"}, 403, 404),
    "POST /resources/db/move": ({"folder": "Mine"}, 403, 404),
    "POST /resources/db/rename": ({"name": "mine"}, 403, 404),
    "POST /resources/db/revert": ({}, 403, 404),
    "GET /validity": ({}, 200, 200),
    "POST /resources/task/validate": ({}, 403, 422),
    "POST /resources/task/publish": ({}, 403, 422),
    "POST /resources/task/deploy": ({"version": 1}, 403, 422),
    "POST /resources/task/rollback": ({}, 403, 422),
    "POST /resources/db/offline": ({"force": True}, 403, 404),
    "PATCH /resources/task/control": ({"values": {"max_dirty": 9}}, 403, 422),
    "GET /resources/db/versions": ({}, 200, 404),
    "GET /resources/db/diff": ({}, 200, 404),
    "GET /resources/db/used-by": ({}, 200, 404),
    "GET /folders": ({}, 200, 200),
    "GET /folder": ({"path": "Sales"}, 200, 200),
    "PUT /folder": ({"path": "Sales/Mine"}, 403, 200),
    "DELETE /folder": ({"path": "Sales", "recursive": True, "force": True}, 403, 403),
    "POST /folder/move": ({"path": "Sales", "new_path": "Mine/Sales"}, 403, 403),
    "GET /bin": ({}, 200, 200),
    "POST /bin": ({"refs": ["db"], "force": True}, 403, 404),
    "POST /bin/purge": ({"refs": ["gone"]}, 403, 404),
    "POST /bin/gone/restore": ({}, 403, 404),
    "POST /export/preview": ({"names": ["task"]}, 200, 200),
    "POST /export": ({"names": ["db"]}, 200, 404),
    "POST /import/plan": ({}, 403, 422),
    "POST /import": ({}, 403, 422),
    "GET /connections": ({}, 200, 200),
    "GET /connections/db": ({}, 200, 404),
    "POST /connections/db/test": ({}, 200, 404),
    "POST /definitions/test": ({"definition": SERVER, "editing": "db"}, 403, 404),
    "GET /connections/db/schemas": ({}, 200, 404),
    "GET /connections/db/tables": ({}, 200, 404),
    "POST /connections/db/tables": ({"design": DESIGN}, 403, 404),
    "GET /connections/db/table": ({"table": "t"}, 200, 404),
    "PUT /connections/db/table": ({"table": "t", "design": DESIGN}, 403, 404),
    "DELETE /connections/db/table": ({"table": "t"}, 403, 404),
    "GET /connections/db/rows": ({"table": "t"}, 200, 404),
    "GET /connections/db/completions": ({}, 200, 404),
    "POST /connections/db/sql": ({"sql": "DELETE FROM t"}, 200, 404),
    "POST /connections/db/download": ({"sql": "SELECT * FROM t"}, 200, 404),
    "POST /diffs": ({"source": "db", "target": "db", "comparison": {"table": "t"}, "repair": True}, 403, 404),
    "DELETE /queries/q": ({}, 404, 404),
    "GET /scripts/look/log": ({}, 200, 200),
    "GET /connections/drop/files": ({}, 200, 404),
    "GET /connections/drop/file": ({"path": "a.csv"}, 200, 404),
    "PUT /connections/drop/file?path=b.csv": ({}, 403, 404),
    "DELETE /connections/drop/file": ({"path": "a.csv"}, 403, 404),
    "POST /connections/drop/file/preview": ({"path": "a.csv"}, 200, 404),
    "GET /runs": ({}, 200, 200),
    "POST /runs": ({"ref": "task"}, 403, 422),
    "POST /copies": ({"source": "db", "target": "db", "options": {"table": "t", "to": "u"}}, 403, 404),
    "GET /runs/latest": ({}, 200, 200),
    "GET /runs/latest/graph": ({}, 200, 200),
    "GET /runs/latest/log": ({}, 200, 200),
    "GET /runs/latest/events": ({}, 200, 200),
    "POST /runs/latest/stop": ({}, 403, 200),
    "POST /runs/latest/retry": ({}, 409, 422),
    "POST /runs/batch": ({"action": "retry", "run_ids": ["latest"]}, 200, 200),
    "POST /runs/prune": ({"days": 0}, 403, 403),
    "GET /runs/latest/dirty": ({}, 200, 403),
    "GET /runs/latest/dirty/download": ({}, 200, 403),
    "POST /runs/latest/dirty/correct": ({"row_ids": [1], "values": {"a": None}}, 403, 403),
    "POST /runs/latest/dirty/revert": ({"row_ids": [1]}, 403, 403),
    "POST /runs/latest/dirty/dismiss": ({}, 403, 403),
    "POST /runs/latest/dirty/reopen": ({}, 403, 403),
    "POST /runs/latest/dirty/replay": ({}, 403, 403),
    "POST /runs/latest/dirty/resolve": ({"written": True}, 403, 403),
    "GET /checks": ({}, 200, 200),
    "POST /checks": (
        {"name": "new check", "connection": "db", "source": {"table": "t"}, "rules": [RULE]},
        403,
        404,
    ),
    "GET /checks/sound/runs": ({}, 200, 200),
    "GET /checks/sound/history": ({"table": "t", "rule": "row_count"}, 200, 200),
    "GET /runs/latest/results": ({}, 404, 404),
    "GET /runs/latest/results/sample": ({"table": "t", "rule": "row_count"}, 404, 404),
    "GET /runs/latest/results/trace": ({"table": "t", "rule": "row_count"}, 404, 404),
    "GET /runs/latest/results/report": ({}, 404, 404),
    "POST /connections/db/profile": ({"source": {"table": "t"}}, 200, 404),
    "GET /shared-rules": ({"kind": "cleaning_rule"}, 200, 200),
    "GET /apis": ({}, 200, 200),
    "POST /apis/try": ({"definition": {"yaml": API}}, 200, 404),
    "POST /apis/warnings": ({"definition": {"yaml": API}}, 200, 200),
    "GET /apis/rows": ({}, 200, 200),
    "GET /apps": ({}, 200, 200),
    "GET /apps/reports": ({}, 200, 200),
    "GET /apps/reports/openapi": ({}, 200, 200),
    "POST /apps/reports/credential": ({}, 403, 200),
    "DELETE /apps/reports/old-credential": ({}, 403, 204),
    "GET /connections/inbox/queues": ({}, 200, 404),
    "GET /api-policies": ({}, 200, 200),
    "GET /api-calls": ({}, 200, 200),
    "GET /api-calls/trends": ({}, 200, 200),
    "GET /replications": ({}, 200, 200),
    "POST /replications/check": ({"definition": {"yaml": MIRROR}}, 403, 404),
    "GET /replications/mirror": ({}, 200, 200),
    "DELETE /replications/mirror": ({}, 403, 403),
    "POST /replications/mirror/check": ({}, 403, 404),
    "POST /replications/mirror/pause": ({}, 403, 200),
    "POST /replications/mirror/resume": ({}, 403, 200),
    "POST /replications/mirror/afresh": ({}, 403, 403),
    "POST /replications/mirror/compare": ({"table": "t", "repair": True}, 403, 403),
    "GET /replications/mirror/log": ({}, 200, 200),
    "GET /replications/mirror/catch-ups": ({}, 200, 200),
    "GET /replications/mirror/lineage": ({"table": "t"}, 404, 404),
    "GET /replications/mirror/dirty": ({}, 200, 403),
    "POST /replications/mirror/dirty/replay": ({}, 403, 403),
    "POST /replications/mirror/dirty/dismiss": ({}, 403, 403),
    "GET /captures": ({}, 403, 403),
    "DELETE /captures/any": ({}, 403, 403),
    "POST /captures/any/measure": ({}, 403, 403),
    "POST /captures/any/pause": ({}, 403, 403),
    "POST /captures/any/resume": ({}, 403, 403),
    "POST /captures/any/unpin": ({}, 403, 403),
    "GET /streams": ({}, 200, 200),
    "POST /streams/validate": ({"ref": "flow"}, 403, 200),
    "POST /streams/preview": (
        {"definitions": [{"yaml": "{kind: stream, name: raw, sql: SELECT 1}"}]},
        403,
        403,
    ),
    "POST /streams/compile": ({"ref": "flow"}, 403, 422),
    "GET /streams/flow": ({}, 200, 200),
    "DELETE /streams/flow": ({}, 403, 403),
    "POST /streams/flow/start": ({}, 403, 422),
    "POST /streams/flow/stop": ({}, 403, 409),
    "GET /streams/flow/starts": ({}, 200, 200),
    "GET /streams/flow/log": ({}, 200, 200),
    "GET /streams/flow/lineage": ({}, 404, 404),
    "GET /streams/flow/events": ({}, 404, 404),
    "GET /streams/flow/dirty": ({}, 200, 403),
    "GET /lineage/summary": ({}, 200, 200),
    "GET /lineage/search": ({"text": "t"}, 200, 200),
    "GET /lineage/graph": ({"task": "task"}, 200, 200),
    "GET /lineage/download": ({"task": "task"}, 200, 200),
    "GET /lineage/table": ({"table": "none"}, 404, 404),
    "GET /lineage/parts/0": ({}, 404, 404),
    "GET /lineage/impact": ({"table": "none.a"}, 404, 404),
    "GET /lineage/problems": ({}, 200, 200),
    "GET /lineage/dialects": ({}, 200, 200),
    "POST /lineage/scratch": ({"sql": "SELECT * FROM t", "connection": "db"}, 200, 404),
    "GET /lineage/tags": ({}, 200, 200),
    "GET /lineage/tag": ({"tag": "personal"}, 404, 404),
    "PUT /lineage/tag": ({"tag": "personal", "table": "none.a"}, 403, 404),
    "DELETE /lineage/tag": ({"tag": "personal", "table": "none.a"}, 403, 404),
    "GET /lineage/tasks": ({}, 200, 200),
    "DELETE /lineage/task": ({"task": "none"}, 403, 404),
    "POST /lineage/views": ({"connection": "db"}, 200, 404),
    "POST /lineage/rebuild": ({}, 403, 403),
    "GET /resources/flow/lineage": ({}, 200, 200),
    "GET /resources/flow/lineage/diff": ({}, 200, 200),
    "GET /resources/flow/impact": ({}, 200, 200),
    "GET /connections/db/table/lineage": ({"table": "t"}, 200, 404),
    "POST /connections/db/table/impact": ({"table": "t"}, 200, 404),
    "GET /trends": ({}, 200, 200),
    "GET /queue": ({}, 200, 200),
    "GET /workers": ({}, 200, 200),
    "GET /schedules": ({}, 200, 200),
    "GET /schedules/none": ({}, 404, 404),
    "GET /backfills": ({}, 200, 200),
    "POST /backfills": ({"ref": "task", "start": "2026-01-01", "end": "2026-01-02"}, 403, 422),
    "POST /backfills/preview": ({"ref": "task", "start": "2026-01-01", "end": "2026-01-02"}, 403, 200),
    "GET /backfills/0": ({}, 404, 404),
    "POST /backfills/0/stop": ({}, 404, 404),
    "POST /backfills/0/resume": ({}, 404, 404),
    "POST /schedules/preview": ({"times": {"cron": "@daily"}}, 200, 200),
    "POST /calendars/dates": ({"file": "days.csv", "content": "MjAyNi0wMS0wNQ=="}, 200, 200),
    "PUT /calendars/days/dates": ({"dates": ["2026-01-05"]}, 403, 200),
    "POST /cleaning-rules/preview": ({"ref": "pseudonym", "values": ["a guess"]}, 403, 200),
    "GET /cleaning-rules/pseudonym/uses": ({}, 200, 200),
    "GET /deliveries": ({}, 200, 200),
    "GET /deliveries/0": ({}, 404, 404),
    "POST /deliveries/0/resend": ({}, 404, 404),
    "POST /channels/chat/test": ({}, 403, 200),
    "PATCH /profile": ({"email": ""}, 200, 200),
    "PUT /password": ({"old": "a guess", "new": "a long new password"}, 401, 401),
    "GET /tokens": ({"user": "admin"}, 403, 403),
    "POST /tokens": ({"name": "mine", "user": "admin"}, 403, 403),
    "DELETE /tokens": ({"name": "for tests", "user": "admin"}, 403, 403),
    "GET /users": ({}, 403, 403),
    "POST /users": ({"name": "mine"}, 403, 403),
    "PATCH /users/caller": ({"roles": ["administrator"]}, 403, 403),
    "DELETE /users/admin": ({}, 403, 403),
    "POST /users/admin/password": ({}, 403, 403),
    "PUT /users/admin/link": ({"subject": "mine"}, 403, 403),
    "DELETE /users/admin/link": ({}, 403, 403),
    "GET /roles": ({}, 403, 403),
    "PUT /roles/viewer": ({"permissions": ["admin"]}, 403, 403),
    "DELETE /roles/viewer": ({}, 403, 403),
    "GET /grants": ({"connection": "db"}, 403, 404),
    "PUT /grants": ({"connection": "db", "user": "caller", "actions": ["run"]}, 403, 404),
    "GET /grantees": ({"folder": "/"}, 403, 403),
    "POST /lineage/sql": ({"name": "n", "files": [{"name": "a", "text": ""}], "connection": "db"}, 403, 404),
    "GET /lineage/transports": ({}, 403, 403),
    "POST /lineage/transports/send": ({}, 403, 403),
}


@pytest.fixture
def furnished(store, admin, sqlite, db, task, file, outlines_here):
    root = file("drop/a.csv", "a\nprivate cell\n").parent
    admin.apply(f"{{kind: connection, name: drop, type: files, root: {root}}}")
    sqlite.execute("CREATE TABLE t (a text); INSERT INTO t VALUES ('private cell')")
    admin.apply(
        "---\n".join([db(sqlite), db(sqlite, "gone"), task(), "{kind: script, name: look, connection: db}"]),
        folder="Sales",
    )
    admin.apply(task(sql="SELECT 3"))
    admin.apply("{kind: connection, name: inbox, type: queue}")
    admin.apply(f"{MIRROR}\n---\n{FLOW}\n---\n{CHECK}\n---\n{API}\n---\n{APP}")
    admin.apply("{kind: channel, name: chat, type: slack}", deploy=False)
    admin.apply("{kind: cleaning_rule, name: pseudonym, key: private cell, steps: [{type: hash}]}")
    admin("POST /bin", refs=["gone"])
    admin("POST /runs", ref="task")


def routes_of(app):
    assert all(isinstance(route, GuardedRoute) for route in app.routes)
    return [
        (method, route) for route in app.routes if isinstance(route, APIRoute) for method in route.methods
    ]


def test_the_walk_takes_every_route(app):
    def name(line):
        method, path = line.partition("?")[0].split()
        return next(
            route.name
            for verb, route in routes_of(app)
            if verb == method and route.path_regex.match(BASE + path)
        )

    assert [name(line) for line in WALK] == [use_case.__name__ for use_case in OPERATIONS]


@pytest.mark.parametrize(
    "credentials", [{}, {"Authorization": "Bearer hwt1_guess"}, {"Cookie": "headwater_session=hws1_guess"}]
)
def test_a_stranger_gets_no_further_than_the_routes_that_are_declared_open(app, admin, credentials):
    statuses = {
        f"{method} {route.path}": admin.http.request(
            method, route.path.replace("{", "").replace("}", ""), headers=OWN_PAGE | credentials
        ).status_code
        for method, route in routes_of(app)
    }

    assert {route for route, status in statuses.items() if status != 401} == {
        "GET /healthz",
        "HEAD /healthz",
        "GET /openapi.json",
        "GET /api/v1/session",
        "POST /api/v1/session",
        "DELETE /api/v1/session",
        "GET /api/v1/session/ways",
    }


def test_a_route_that_declares_nothing_is_closed(app, admin):
    app.get("/api/v1/later")(lambda: "private")

    assert Caller(admin.http).refused("GET /later").startswith("unauthenticated")
    assert admin("GET /later") == "private"


def walk(caller):
    return {line: caller.send(*line.split(), **arguments) for line, (arguments, *_) in WALK.items()}


def test_a_viewer_sees_all_and_changes_nothing(furnished, admin, sqlite):
    viewer = admin.user("caller", "viewer", view="*")
    before = admin("GET /audit")["items"]

    replies = walk(viewer)

    assert {line: reply.status_code for line, reply in replies.items()} == {
        line: row[1] for line, row in WALK.items()
    }
    assert replies["POST /connections/db/sql"].json()["statements"][0]["status"] == "failed"
    assert (sqlite.tables(), sqlite.rows("t")) == ({"t"}, [("private cell",)])
    assert [entry["action"] for entry in admin("GET /audit")["items"][: -len(before)]] == [
        "fail to sign in",
        "download",
        "download",
        "download",
        "export",
    ]


def test_a_developer_with_no_grant_on_the_connection_gets_nothing_of_it(furnished, admin, sqlite):
    developer = admin.user("caller", "developer")
    before = admin("GET /resources/db"), admin("GET /resources/task")

    replies = walk(developer)

    assert {line: reply.status_code for line, reply in replies.items()} == {
        line: row[2] for line, row in WALK.items()
    }
    assert [line for line, reply in replies.items() if "private cell" in reply.text] == []
    # A task's tables are named with their instance, in the graph as in its runs.
    assert [line for line, reply in replies.items() if sqlite.name in reply.text] == [
        "GET /lineage/summary",
        "GET /lineage/search",
    ]
    assert replies["GET /connections"].json()["items"] == replies["GET /bin"].json()["items"] == []
    assert all(
        'no connection \\"db\\" that you may view' in reply.text
        for line, reply in replies.items()
        if reply.status_code == 422 and "/import" not in line
    )
    assert (admin("GET /resources/db"), admin("GET /resources/task")) == before
