"""What the API adds to the console: exact cells in JSON, grants, the audit log and a script's last log."""

import os
import signal
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tests.databases import eventually, on


@on("postgresql")
def test_cells_keep_every_digit_and_a_download_has_every_row(admin, database, db):
    admin.apply(db(database))
    sql = "SELECT 9007199254740993::bigint AS big, 0.1000000000000000000001 AS fine, '<b>x</b>' AS text, NULL AS nothing FROM generate_series(1, 3)"

    (statement,) = admin("POST /connections/db/sql", sql=sql, max_rows=1)["statements"]
    download = admin.send("POST", "/connections/db/download", sql=sql)

    assert (statement["result"]["rows"], statement["result"]["more"]) == (
        [["9007199254740993", "0.1000000000000000000001", "<b>x</b>", None]],
        True,
    )
    assert download.text.count("9007199254740993,0.1000000000000000000001") == 3
    assert download.headers["content-disposition"].startswith("attachment")


def test_a_download_runs_only_the_statement_that_it_names(admin, sqlite, db):
    admin.apply(db(sqlite))
    sqlite.execute("CREATE TABLE t (a INT); INSERT INTO t VALUES (7)")
    sql = "DELETE FROM t; SELECT a FROM t"

    download = admin.send("POST", "/connections/db/download", sql=sql, statement=2)

    assert download.content.decode("utf-8-sig").split() == ["a", "7"]
    assert "not of 2 statements" in admin.refused("POST /connections/db/download", sql=sql)
    assert "the number of the statement" in admin.refused(
        "POST /connections/db/download", sql=sql, statement=3
    )
    admin.refused("POST /connections/db/download", sql=sql, statement=1)
    assert sqlite.rows("t") == [(7,)]


def test_a_change_is_audited_without_its_text(admin, sqlite, db):
    admin.apply(db(sqlite))
    ada, design = admin.user("ada", run="db"), {"name": "t", "columns": [{"name": "a", "type": "text"}]}

    ada("POST /connections/db/tables", design=design, dry_run=True)
    ada("POST /connections/db/tables", design=design)
    ada("POST /connections/db/sql", sql="INSERT INTO t VALUES ('private')")
    ada("DELETE /connections/db/table", table="t")

    entries = [(e["action"], e["kind"], e["name"], e["detail"]) for e in ada("GET /audit", by="ada")["items"]]
    assert entries == [
        ("delete", "database", "db", "table t"),
        ("run sql", "database", "db", ""),
        ("create", "database", "db", "table t"),
    ]
    assert ada.names("GET /resources", mine=True) == []


def test_a_script_keeps_the_log_of_its_own_text_and_no_rows(store, admin, sqlite, db):
    sql = "SELECT 'cell' || 1;\nSELECT * FROM missing;\nSELECT 3"
    admin.apply(db(sqlite))
    admin(
        "POST /resources",
        definition={"document": {"kind": "script", "name": "look", "connection": "db", "sql": sql}},
    )
    assert admin("GET /scripts/look/log") is None

    admin("POST /connections/db/sql", sql=sql, script="look")
    admin("POST /connections/db/sql", sql="SELECT 'something private'", script="look")

    log = admin("GET /scripts/look/log")
    assert [(s["line"], s["status"], s["result"]) for s in log["statements"]] == [
        (1, "done", None),
        (2, "failed", None),
        (3, "skipped", None),
    ]
    assert (log["actor"], "no such table: missing" in log["statements"][1]["error"]) == ("admin", True)
    assert (
        admin.refused("POST /bin", refs=["db"])
        == "in_use: connection/db is used by script/look (in its draft)"
    )


@on("duckdb")
def test_duckdb_works_and_crashes_outside_the_server(admin, database, db):
    database.execute("CREATE TABLE t AS SELECT 7 AS a")
    admin.apply(db(database))

    assert admin("GET /connections/db/rows", table="t")["rows"] == [["7"]]
    assert admin.refused("GET /connections/db/table", table="u").startswith('not_found: no table "u"')
    assert admin.send("POST", "/connections/db/download", sql="FROM t").content.decode(
        "utf-8-sig"
    ).split() == ["a", "7"]

    def ended_by(end):
        with ThreadPoolExecutor() as pool:
            sql = "INSERT INTO t VALUES (8); SELECT sum(range) FROM range(1e15::bigint)"
            reply = pool.submit(admin.send, "POST", "/connections/db/sql", sql=sql, query_id="q")
            eventually(Path(f"{database.name}.wal").exists)
            end()
            return reply.result().json()

    def kill():
        children = " ".join(file.read_text() for file in Path("/proc/self/task").glob("*/children")).split()
        (pid,) = [pid for pid in children if "isolation" in Path(f"/proc/{pid}/cmdline").read_text()]
        os.kill(int(pid), signal.SIGKILL)

    assert "cancelled" in [
        statement["status"] for statement in ended_by(lambda: admin("DELETE /queries/q"))["statements"]
    ]
    assert ended_by(kill)["error"]["message"].startswith("DuckDB crashed")


def test_a_script_keeps_no_log_of_another_connection(admin, sqlite, db):
    script = "{kind: script, name: look, connection: db, sql: SELECT 1}"
    admin.apply(f"{db(sqlite)}---\n{db(sqlite, 'other')}---\n{script}")

    admin("POST /connections/other/sql", sql="SELECT 1", script="look")

    assert admin("GET /scripts/look/log") is None


def test_a_design_does_not_undo_a_change_that_was_made_since_it_was_read(admin, database, db):
    database.execute("CREATE TABLE t (a int)")
    admin.apply(db(database))
    seen = admin("GET /connections/db/table", table="t")
    design = {"name": "t", "columns": [{"name": "b", "type": seen["columns"][0]["type"], "was": "a"}]}
    database.execute("ALTER TABLE t ADD theirs int; INSERT INTO t VALUES (1, 2)")

    assert (
        admin.refused("PUT /connections/db/table", table="t", design=design, revision=seen["revision"])
        == 'stale: the table "t" has changed since you opened it; open it again'
    )
    assert database.rows("t") == [(1, 2)]

    seen = admin("GET /connections/db/table", table="t")
    database.execute("INSERT INTO t VALUES (3, 4)")
    admin("PUT /connections/db/table", table="t", design=design, revision=seen["revision"])
    assert database.rows("t") == [(1,), (3,)]
