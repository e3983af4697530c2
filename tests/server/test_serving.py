"""The real `headwater serve` and `headwater worker`."""

import os
import signal
import socket
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

import httpx
import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.databases import eventually, on
from tests.serving import ADMIN_PASSWORD, OWN_PAGE, Caller

LOAD = """
kind: workflow
name: load
control: {max_dirty: 1}
parameters: {least: {type: number, many: true}}
steps:
  - name: rows
    type: copy
    source: {connection: db, query: "SELECT a FROM source WHERE n IN (${least})"}
    target: {connection: db, table: target}
"""


def sleeping(database):
    return [session for session, sql in database.running() if "sleep" in sql.lower()]


def test_a_queued_run_is_carried_out_and_recorded(store, serve, sqlite, db):
    sqlite.execute(
        "CREATE TABLE source (n int, a text); CREATE TABLE target (a int); INSERT INTO source VALUES (1, '7'), (2, 'x'), (3, '9')"
    )
    served = serve()
    (admin := served.admin).apply(f"{db(sqlite)}---{LOAD}")

    assert admin.refused("POST /runs", ref="load") == 'invalid: parameter "least" needs a value'
    run = admin.ended(admin("POST /runs", ref="load", parameters={"least": ["1", "2"]}))

    assert (run["status"], run["started_by"], run["version"], run["rows_written"]) == (
        "SUCCESS",
        "admin",
        1,
        1,
    )
    assert sqlite.rows("target") == [(7,)]
    edges = {(edge["source_column"], edge["subtype"]) for edge in run["steps"][0]["lineage"]["columns"]}
    assert ("n", "FILTER") in edges
    log = admin("GET /runs/latest/log")
    assert (log["items"][-1]["message"].startswith("wrote 1 row to"), log["next"]) == (True, None)
    assert [row["values"] for row in admin("GET /runs/latest/dirty")["items"]] == [{"a": "x"}]

    def samples():
        text = admin.http.get("metrics", headers={"Authorization": f"Bearer {admin.token}"}).text
        return {
            (s.name, *s.labels.values()): s.value
            for family in text_string_to_metric_families(text)
            for s in family.samples
        }

    assert eventually(lambda: samples().get(("headwater_runs_ended_total", "SUCCESS"))) == 1
    assert samples()["headwater_http_requests_total", "POST", "/api/v1/runs", "422"] == 1
    assert admin.http.get("healthz").json() == {"status": "ok"}
    assert admin.http.head("healthz").status_code == 200


def test_runs_wait_for_a_worker_and_of_two_workers_one_takes_each(store, serve, command, sqlite, db, task):
    sqlite.execute("CREATE TABLE ran (a int)")
    admin = serve(HEADWATER_PARALLEL_RUNS="0").admin
    admin.apply(f"{db(sqlite)}---\n{task(sql='INSERT INTO ran VALUES (1)')}")
    ada = admin.user("ada", run=["/", "db"])
    runs = [caller("POST /runs", ref="task") for caller in (admin, admin, admin, admin, ada)]
    admin(f"POST /runs/{runs[0]['run_id']}/stop")
    admin.grant("ada", "db", "view")

    workers = [command.start("worker") for _ in range(2)]

    ended = [admin.ended(run) for run in runs]
    assert [run["status"] for run in ended] == ["INVALID", "SUCCESS", "SUCCESS", "SUCCESS", "BUILD_FAIL"]
    assert 'no grant to run connection "db"' in ended[-1]["error"]
    assert len(sqlite.rows("ran")) == 3
    for worker in workers:
        assert worker.stdout.readline().startswith("Waiting for runs")
        worker.terminate()
        assert command.finish(worker).returncode == 0


def test_with_no_room_for_runs_a_worker_and_a_waiting_command_say_so(serve, command, home, sqlite, db, task):
    home.mkdir()
    (home / "headwater.toml").write_text("parallel_runs = 0")
    (served := serve()).admin.apply(f"{db(sqlite)}---\n{task()}")

    waiting = command.start("run", "task", "--server", served.url, HEADWATER_TOKEN=served.admin.token)
    idle = command("worker")

    assert (idle.returncode, "this worker would run nothing" in idle.stderr) == (2, True)
    assert waiting.stderr.readline() == "warning: task: it is waiting for a worker\n"
    command.start("worker", HEADWATER_PARALLEL_RUNS="1")
    assert command.finish(waiting).returncode == 0


@on("postgresql")
def test_a_run_can_be_stopped_and_one_that_is_killed_is_closed(serve, database, db, task, store):
    admin = serve().admin
    admin.apply(f"{db(database)}---\n{task(sql='SELECT pg_sleep(100)')}")

    run = admin("POST /runs", ref="task")
    eventually(lambda: sleeping(database))
    admin("POST /runs/latest/stop")

    assert [admin.ended(run)[name] for name in ("status", "error")] == ["INTERRUPT", "stopped by admin"]
    assert sleeping(database) == []
    assert admin.refused("POST /runs/latest/stop").endswith("has ended already")

    run = admin("POST /runs", ref="task")
    eventually(lambda: sleeping(database))
    os.kill(store.query("SELECT pid FROM runs WHERE status = 'RUNNING'")[0][0], signal.SIGKILL)

    assert admin.ended(run)["error"] == "its process was killed by signal 9 before the run ended"


@on("postgresql")
def test_a_shutdown_lets_a_run_end_cancels_queries_and_keeps_the_queue(serve, command, database, db, task):
    served = serve(HEADWATER_PARALLEL_RUNS="1", HEADWATER_SHUTDOWN_SECONDS="100")
    (admin := served.admin).apply(f"{db(database)}---\n{task(sql='SELECT pg_advisory_lock(1), pg_sleep(0)')}")
    with database.connect() as holder, ThreadPoolExecutor() as pool:
        holder.execute("SELECT pg_advisory_lock(1)")
        for _ in range(2):
            admin("POST /runs", ref="task")
        query = pool.submit(admin, "POST /connections/db/sql", sql="SELECT pg_sleep(100)")
        eventually(lambda: len(sleeping(database)) == 2)

        served.process.terminate()

        assert query.result()["statements"][0]["status"] == "cancelled"
        assert "waiting for 1 runs" in served.process.stderr.readline()
    assert command.finish(served.process).returncode == 0
    assert [
        line.split()[2]
        for line in sorted(command("runs").stdout.splitlines()[1:], key=lambda line: line.split()[2])
    ] == ["QUEUING", "SUCCESS"]


@on("postgresql")
def test_a_run_that_outlasts_a_shutdown_is_undone(serve, command, database, db, task):
    served = serve(HEADWATER_SHUTDOWN_SECONDS="0")
    served.admin.apply(
        f"{db(database)}---\n{task(sql='BEGIN; CREATE TABLE half (a int); SELECT pg_sleep(100); COMMIT')}"
    )
    served.admin("POST /runs", ref="task")
    eventually(lambda: sleeping(database))

    served.stop()

    assert "stopped by the shutdown of its worker" in command("runs", "show", "--json").stdout
    assert (database.running(), database.tables()) == ([], set())


@on("postgresql")
def test_slow_queries_hold_up_no_other_request_and_end_with_their_callers(serve, database, db):
    served = serve()
    (admin := served.admin).apply(db(database))
    callers = [admin.user(f"user{n}", view="db") for n in range(3)]
    # More than the threads that answer other requests.
    lines = [socket.create_connection(("127.0.0.1", urlsplit(served.url).port)) for _ in range(48)]
    for number, line in enumerate(lines):
        body = f'{{"sql": "SELECT pg_sleep(100)", "query_id": "q{number}"}}'
        head = f"Authorization: Bearer {callers[number % 3].token}\r\nContent-Type: application/json\r\nContent-Length: {len(body)}"
        line.sendall(f"POST /api/v1/connections/db/sql HTTP/1.1\r\nHost: a\r\n{head}\r\n\r\n{body}".encode())
    eventually(lambda: len(sleeping(database)) == 48)

    assert admin.names("GET /resources") == ["db"]
    assert admin("POST /connections/db/sql", sql="SELECT 1")["statements"][0]["result"]["rows"] == [["1"]]
    assert callers[0].refused("POST /connections/db/sql", sql="SELECT 1").startswith("too_many")
    assert callers[1].refused("DELETE /queries/q0").startswith("not_found")

    callers[0]("DELETE /queries/q0")
    eventually(lambda: len(sleeping(database)) == 47)
    for line in lines:
        line.close()
    eventually(lambda: not sleeping(database))


def test_it_works_under_a_prefix_whether_or_not_the_proxy_takes_that_off(serve):
    served = serve("--path-prefix", "tools/hw/")
    root = served.url.removesuffix("tools/hw/")

    for base in (served.url, root):
        http = httpx.Client(
            base_url=base, headers=OWN_PAGE | {"X-Forwarded-Proto": "https", "X-Forwarded-For": "10.1.2.3"}
        )
        cookie = http.post("api/v1/session", json={"name": "admin", "password": ADMIN_PASSWORD}).headers[
            "set-cookie"
        ]
        assert {"Path=/tools/hw", "Secure"} < set(cookie.split("; "))
        assert Caller(http, served.admin.token)("GET /audit")["items"][0]["detail"] == "from 10.1.2.3"
        assert http.get("openapi.json").json()["servers"] == [{"url": "/tools/hw"}]
        assert '<base href="/tools/hw/"' in http.get("develop/deep/link").text
        assert http.get("assets/missing.js").status_code == 404
    assert '<base href="/tools/hw/"' in httpx.get(served.url.rstrip("/")).text
    assert "def " not in httpx.get(f"{served.url}%2e%2e/app.py").text


def test_it_listens_on_loopback_and_says_when_its_port_is_taken(serve, command):
    address = urlsplit(serve().url)

    second = command("serve", "--port", address.port)

    assert address.hostname == "127.0.0.1"
    assert (second.returncode, second.stderr) == (
        1,
        f"error: cannot listen on {address.netloc}: Address already in use; choose another --host or --port\n",
    )


@pytest.mark.parametrize(
    ("setting", "value", "message"),
    [
        ("PATH_PREFIX", '/a"b', "a path prefix is such as"),
        ("PATH_PREFIX", "/api", "cannot start with /api"),
        ("ADMIN_PASSWORD", "short", "the setting admin_password: a password has 10"),
        ("PARALLEL_RUNS", "many", "HEADWATER_PARALLEL_RUNS must be a whole number"),
    ],
)
def test_a_wrong_setting_is_named(command, setting, value, message):
    result = command("serve", "--port", 0, **{f"HEADWATER_{setting}": value})

    assert (result.returncode, message in result.stderr) == (2, True)
