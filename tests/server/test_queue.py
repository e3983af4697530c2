"""What happens to a run between its request and its first step, and at its end."""

import pytest

from headwater.control.runs.child import carry_out, claim
from tests.databases import eventually, on


@pytest.fixture
def worker(app):
    """Does as a worker and its child do, with `between` between the two."""

    def work(run, between=lambda: None):
        assert claim(app.state.workspace, run["run_id"], None)
        between()
        carry_out(app.state.workspace, run["run_id"])

    return work


@pytest.fixture
def wipe(admin, sqlite, db, task):
    sqlite.execute("CREATE TABLE t (a int); INSERT INTO t VALUES (1)")
    admin.apply(f"{db(sqlite)}---\n{task('wipe', sql='DELETE FROM t')}")


def test_a_run_that_is_stopped_while_its_process_starts_does_nothing(wipe, admin, worker, sqlite):
    run = admin("POST /runs", ref="wipe")

    worker(run, lambda: admin("POST /runs/latest/stop"))

    assert [admin.ended(run)[name] for name in ("status", "error")] == ["INTERRUPT", "stopped by admin"]
    assert sqlite.rows("t") == [(1,)]


@pytest.mark.parametrize(
    ("route", "arguments", "error"),
    [
        ("PATCH /users/ada", {"disabled": True}, "its starter ada is disabled or deleted"),
        ("DELETE /users/ada", {}, "its starter ada is disabled or deleted"),
        (
            "PUT /grants",
            {"user": "ada", "folder": "/", "actions": ["view"]},
            'you have no grant to run workflow "wipe"',
        ),
        ("POST /resources/wipe/offline", {}, 'workflow "wipe" is offline'),
        ("POST /bin", {"refs": ["wipe"]}, "its workflow was deleted"),
    ],
)
def test_a_waiting_run_starts_only_if_it_could_still_be_asked_for(
    wipe, admin, worker, sqlite, route, arguments, error
):
    run = admin.user("ada", run=["/", "db"])("POST /runs", ref="wipe")
    admin(route, **arguments)

    worker(run)

    assert [admin.ended(run)[name] for name in ("status", "error")] == ["BUILD_FAIL", error]
    assert sqlite.rows("t") == [(1,)]


def test_a_waiting_run_follows_new_names(wipe, admin, worker, sqlite, new_database, db):
    (other := new_database("sqlite")).execute("CREATE TABLE t (a int); INSERT INTO t VALUES (2)")
    run = admin("POST /runs", ref="wipe")
    admin("POST /resources/wipe/rename", name="empty")
    admin("POST /resources/db/rename", name="old")
    admin.apply(db(other))

    worker(run)

    assert (admin.ended(run)["status"], sqlite.rows("t"), other.rows("t")) == ("SUCCESS", [], [(2,)])


def test_dirty_rows_go_by_the_connection_that_ran_whatever_its_name_is_now(store, admin, worker, sqlite, db):
    sqlite.execute("CREATE TABLE t (a text); CREATE TABLE u (a int); INSERT INTO t VALUES ('x')")
    step = "{name: a, type: copy, max_dirty: 1, source: {connection: db, table: t}, target: {connection: db, table: u}}"
    admin.apply(f"{db(sqlite)}---\n{db(sqlite, 'other')}---\n{{kind: workflow, name: w, steps: [{step}]}}")
    ada, bo = admin.user("ada", "viewer", view="db"), admin.user("bo", "viewer", view="other")
    worker(admin("POST /runs", ref="w"))

    admin("POST /resources/db/rename", name="old")
    admin("POST /resources/other/rename", name="db")

    assert [row["values"] for row in ada("GET /runs/latest/dirty")["items"]] == [{"a": "x"}]
    assert bo.refused("GET /runs/latest/dirty").startswith("forbidden")


@on("postgresql", "mariadb")
def test_a_source_query_without_the_grant_run_is_held_as_the_console_is(admin, worker, database, sqlite, db):
    query, cause = (
        ("SELECT 1 /*! + 1 */ AS a", "a /*! comment, which the server would run")
        if database.is_mysql
        else ("SELECT set_config('application_name', 'a', false) AS a", "the function set_config")
    )
    admin.apply(f"{db(database)}---\n{db(sqlite, 'out')}")
    ada = admin.user("ada", view="db", run="out")

    def copied(query):
        worker(run := ada("POST /copies", source="db", target="out", options={"query": query, "to": "t"}))
        return ada.ended(run)["error"]

    assert copied(query) == f"this session is read-only, so it runs only queries, and not {cause}"
    assert copied("SELECT '1' AS a") is None

    admin.grant("ada", "db", "run")
    assert copied(query) is None


@on("postgresql")
def test_a_run_that_ends_while_the_store_is_away_is_recorded_when_it_is_back(
    serve, database, new_database, db, task, monkeypatch
):
    monkeypatch.setenv("HEADWATER_STORE", (store := new_database("postgresql")).url)
    admin = serve().admin
    admin.apply(f"{db(database)}---\n{task(sql='CREATE TABLE made AS SELECT pg_advisory_lock(1)::text')}")
    with database.connect() as holder:
        holder.execute("SELECT pg_advisory_lock(1)")
        run = admin("POST /runs", ref="task")
        eventually(lambda: any("made" in sql for _, sql in database.running()))
        holder.execute(f"ALTER DATABASE {store.name} ALLOW_CONNECTIONS false")
        holder.execute(
            "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = %s", [store.name]
        )
        holder.execute("SELECT pg_advisory_unlock(1)")
        eventually(lambda: "made" in database.tables())
        holder.execute("SELECT pg_sleep(1)")
        holder.execute(f"ALTER DATABASE {store.name} ALLOW_CONNECTIONS true")

    assert [admin.ended(run)[name] for name in ("status", "error")] == ["SUCCESS", None]
