"""A password that is planted wherever one can be given turns up nowhere."""

import base64
import json

from scripts.servers import PASSWORD
from tests.databases import on
from tests.serving import ADMIN_PASSWORD, OWN_PAGE

WRONG = "planted-Wrong-9f3a"


@on("postgresql")
def test_a_password_is_in_no_file_log_event_diff_or_reply(store, serve, database, db, home):
    database.execute("CREATE TABLE t (a int); INSERT INTO t VALUES (1)")
    served, replies = serve(), []
    admin = served.admin
    admin.http.event_hooks["response"] = [lambda reply: replies.append(f"{reply.headers} {reply.read()}")]
    step = "{name: a, type: copy, source: {connection: db, table: t}, target: {connection: db, table: u}}"
    task, wrong = f"{{kind: workflow, name: task, steps: [{step}]}}", db(database).replace(PASSWORD, WRONG)

    def save(text, **options):
        revision = admin("GET /resources/db")["resource"]["revision"]
        admin("PUT /resources/db/draft", definition={"yaml": text}, revision=revision, **options)
        return admin("POST /connections/db/test", draft=True)["passed"]

    admin.apply(f"{wrong}---\n{task}")
    assert admin.ended(admin("POST /runs", ref="task", events=True))["status"] == "ERROR"
    assert save(db(database) + "description: mended")
    admin("POST /resources/db/publish", deploy=True)
    admin("POST /resources/db/rollback")
    admin("POST /resources/db/copy", name="twin")
    for run in (
        admin("POST /runs", ref="task", events=True),
        admin("POST /runs", definitions=[{"yaml": f"{db(database)}---\n{task}"}], events=True),
        admin(
            "POST /copies", source=database.url, target="db", options={"table": "t", "to": "v"}, events=True
        ),
    ):
        assert admin.ended(run)["status"] == "SUCCESS"
    assert admin("POST /definitions/check", definition={"yaml": wrong})["secrets"] == ["password"]
    assert not admin("POST /definitions/test", definition={"yaml": wrong})["passed"]
    admin("POST /connections/db/sql", sql="SELECT 1")
    admin("POST /users", name="ada", password=WRONG)
    admin.http.post("api/v1/session", headers=OWN_PAGE, json={"name": WRONG, "password": WRONG})
    for broken in (
        f"password: [{WRONG}]",
        f'password: "{WRONG}',
        f"pasword: {WRONG}",
        f"options: {{password: {WRONG}}}",
        f"port: {WRONG}",
    ):
        admin.refused("POST /resources", definition={"yaml": wrong + broken})
    admin.refused("POST /resources", definition={"document": wrong})
    admin.refused("POST /copies", source=f"me:{WRONG}@host/db", target="db", options={})
    admin.refused("POST /copies", source=f"postgres://me:{WRONG}@host:x/db", target="db", options={})
    for path in ("", "?version=1", "/versions", "/diff?old=1&new=2", "/used-by"):
        assert admin.http.get(
            f"api/v1/resources/db{path}", headers={"Authorization": f"Bearer {admin.token}"}
        ).is_success
    for path in ("audit", "connections", "system", "users", "tokens"):
        admin(f"GET /{path}")
    for run in admin("GET /runs")["items"]:
        assert all(admin(f"GET /runs/{run['run_id']}/{part}")["items"] for part in ("log", "events"))
    kept = admin("GET /resources/db")["yaml"]
    assert admin("POST /definitions/test", definition={"yaml": kept}, editing="db")["passed"]
    assert not save(kept, clear_secrets=["password"])

    files = [path.read_bytes().decode("latin-1") for path in home.rglob("*") if path.is_file()]
    rows = [str(store.query(f"SELECT * FROM {table}")) for table in store.tables()]
    everything = json.dumps([replies, served.stop(), files, rows])
    for secret in (PASSWORD, WRONG, ADMIN_PASSWORD, admin.token):
        assert secret not in everything
        assert base64.b64encode(secret.encode()).decode()[:12] not in everything
