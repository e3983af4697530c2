"""A pooler such as PgBouncer gives a session to others between transactions, so nothing may stay in it."""

import pytest

import headwater
from headwater.connectors.cancellation import Cancellation
from headwater.connectors.postgres.writer import PostgresWriter
from headwater.connectors.registry import connect
from headwater.spec.definitions import defined_connection
from tests.databases import on

LEFT = """SELECT
  (SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND pid = pg_backend_pid()) AS locks,
  (SELECT count(*) FROM pg_class WHERE relnamespace = pg_my_temp_schema()) AS stages,
  current_setting('idle_in_transaction_session_timeout') AS patience"""


@on("postgresql")
@pytest.mark.parametrize("mode", ["upsert", "append"])
def test_a_write_leaves_no_lock_table_or_setting(database, csv, monkeypatch, mode):
    database.execute("CREATE TABLE t (id int PRIMARY KEY, parent int REFERENCES t)")
    url = f"{database.url}?options=-c%20idle_in_transaction_session_timeout%3D9s"
    commit, left = PostgresWriter.commit, []
    monkeypatch.setattr(
        PostgresWriter, "commit", lambda *given: commit(*given) or left.extend(given[0]._client.query(LEFT))
    )

    headwater.copy(csv("id,parent\n1,1\n"), url, to="t", mode=mode, cursor="id")

    assert database.rows("t") == [(1, 1)]
    assert left == [(0, 0, "9s")]


@on("postgresql")
def test_a_write_outlasts_a_limit_on_idle_transactions(database):
    url = f"{database.url}?options=-c%20idle_in_transaction_session_timeout%3D300"

    headwater.copy(database.url, url, query="SELECT 1 AS id FROM pg_sleep(0.6)", to="t")

    assert database.rows("t") == [(1,)]


@on("postgresql")
def test_a_replication_turns_off_foreign_keys_only_within_its_transactions(database):
    database.execute("CREATE TABLE t (id int PRIMARY KEY, parent int REFERENCES t)")

    with connect(defined_connection("db", url=database.url)).open_replica(Cancellation()) as replica:
        replica.find("t")
        with replica.transaction():
            within = replica._query("SHOW session_replication_role")

        assert (within, replica._query("SHOW session_replication_role")) == ([("replica",)], [("origin",)])
