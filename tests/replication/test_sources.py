"""What is particular to each source: its pre-check, its positions, and first loads beside its writers."""

import re
from contextlib import closing

import pytest

from headwater import BuildError
from headwater.engine.replication import first_load
from scripts.servers import PASSWORD, USER
from tests.databases import eventually, on
from tests.replication.rig import connection


def test_each_statement_of_the_pre_check_mends_what_it_names(hub, source, sqlite):
    user = f"u{source.name}"
    source.execute("CREATE TABLE t (n int); INSERT INTO t VALUES (1)")
    if source.is_mysql:
        source.execute(f"CREATE USER {user} IDENTIFIED BY '{PASSWORD}'; GRANT SELECT ON t TO {user}")
        source.execute("SET GLOBAL binlog_row_metadata = MINIMAL, GLOBAL binlog_row_image = NOBLOB")
    else:
        source.execute(
            f"CREATE ROLE own{user}; ALTER TABLE t OWNER TO own{user}; CREATE ROLE {user} LOGIN PASSWORD '{PASSWORD}'"
        )
    hub.connection = connection("source", source.url.replace(f"//{USER}:", f"//{user}:"))
    rig = hub.replicate(sqlite)

    with pytest.raises(BuildError, match="the source is not ready") as refusal:
        rig.catch_up()
    for statement in (fixes := re.findall(r"Run: (.*)", refusal.value.message)):
        source.execute(statement.partition("; --")[0])

    assert len(fixes) == {"postgresql": 5, "mariadb": 3, "mysql": 4}[source.system]
    assert rig.sync().target.rows("t") == [(1,)]


@on("mysql", fixture="source")
def test_mysql_by_gtids(hub, source, new_database):
    def switch(*modes):
        source.execute("; ".join(f"SET GLOBAL gtid_mode = {mode}" for mode in modes))

    source.execute("SET GLOBAL enforce_gtid_consistency = ON")
    switch("OFF_PERMISSIVE", "ON_PERMISSIVE", "ON")
    try:
        source.execute("CREATE TABLE t (n int); INSERT INTO t VALUES (1)")
        rig = hub.replicate(new_database("sqlite")).sync()
        source.execute("INSERT INTO t VALUES (2)")
        ((point,),) = source.query("SELECT @@gtid_executed")
        source.execute("FLUSH BINARY LOGS; INSERT INTO t VALUES (3)")

        assert rig.sync().target.rows("t") == [(1,), (2,), (3,)]
        assert rig.status().position == source.query("SELECT @@gtid_executed")[0][0]
        assert hub.replicate(new_database("sqlite"), first_load=False, start=point).sync().target.rows(
            "t"
        ) == [(3,)]
    finally:
        switch("ON_PERMISSIVE", "OFF_PERMISSIVE", "OFF")
        source.execute("SET GLOBAL enforce_gtid_consistency = OFF")


def test_a_first_load_goes_on_by_chunk_while_the_source_is_written_and_altered(
    hub, source, sqlite, monkeypatch
):
    binary = "varbinary(4)" if source.is_mysql else "bytea"
    source.execute(f"CREATE TABLE t (a {binary}, b int, n int, PRIMARY KEY (a, b))")
    source.insert("t", [(bytes([a, 0, 255]), b, 0) for a in range(3) for b in range(3)])
    rig, move, chunks = hub.replicate(sqlite, chunk_rows=2), first_load._move, []

    def crash_in_the_third(*arguments):
        chunks.append(arguments)
        # This would wait for ever if the chunk's reader held the rows.
        source.execute("UPDATE t SET n = n + 1")
        if len(chunks) == 3:
            raise KeyboardInterrupt
        return move(*arguments)

    monkeypatch.setattr(first_load, "_move", crash_in_the_third)
    with pytest.raises(KeyboardInterrupt):
        rig.catch_up()
    assert len(sqlite.rows("t")) == 4

    assert rig.sync().target.rows("t", "1, 2") == source.rows("t", "1, 2")
    assert rig.status().work.loaded.rows == 5

    chunks.clear()
    rig.order(afresh="1")
    with pytest.raises(KeyboardInterrupt):
        rig.catch_up()
    monkeypatch.setattr(first_load, "_move", move)
    source.execute("ALTER TABLE t RENAME COLUMN n TO m")
    assert rig.sync().target.query("SELECT a, b, m FROM t ORDER BY 1, 2") == source.rows("t", "1, 2")


def test_a_transaction_that_is_open_when_a_table_joins_arrives_once(hub, source, sqlite):
    source.execute(
        "CREATE TABLE first (id int PRIMARY KEY); CREATE TABLE t (n int)"
        + ("" if source.is_mysql else "; ALTER TABLE t REPLICA IDENTITY FULL")
    )
    rig = hub.replicate(sqlite, "first").sync()
    rig.tables.append("t")
    with closing(source.connect()) as writer:
        writer.cursor().execute("BEGIN; INSERT INTO t VALUES (1)")
        with rig.running():
            source.execute("INSERT INTO first VALUES (1)")
            eventually(lambda: sqlite.rows("first"))
            writer.cursor().execute("INSERT INTO t VALUES (2)")
            writer.cursor().execute("COMMIT")

    assert rig.sync().target.rows("t") == [(1,), (2,)]


@pytest.mark.long
@on("mariadb", fixture="source")
def test_an_alter_in_two_phases_counts_once_and_only_if_it_commits(hub, source, sqlite):
    source.execute(
        "CREATE TABLE t (id int PRIMARY KEY, a int, b int); INSERT INTO t VALUES (1, 5, 6), (2, 5, 7)"
    )
    rig, two_phases = hub.replicate(sqlite).sync(), "SET binlog_alter_two_phase = 1; ALTER TABLE t"

    with pytest.raises(Exception, match="Duplicate entry"):
        source.execute(f"{two_phases} DROP b, ADD b int DEFAULT 9, ADD UNIQUE (a)")
    source.execute("INSERT INTO t VALUES (3, 5, 8)")
    rig.sync()
    assert sqlite.rows("t") == source.rows("t")

    source.execute(f"{two_phases} CHANGE a b int, CHANGE b a int, FORCE")
    rig.sync()
    assert sqlite.query("SELECT id, a, b FROM t") == source.query("SELECT id, a, b FROM t")
