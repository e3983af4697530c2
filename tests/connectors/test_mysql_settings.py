"""MySQL and MariaDB under the settings that real sites have."""

import socket
import time
from contextlib import ExitStack, closing
from dataclasses import replace

import pytest

from headwater import DirtyLimitExceeded, copy, dirty_rows
from headwater.connectors.cancellation import Cancellation
from headwater.connectors.mysql import catalog, client
from headwater.connectors.mysql.server import Server
from headwater.connectors.protocols import ReadRequest
from headwater.connectors.registry import connect
from headwater.spec.endpoints import Source
from scripts import servers
from tests.databases import MYSQLS, Database, on
from tests.replication.rig import Hub, connection

ROWS = [(1, "a", 1), (2, "b", 2), (3, "c", 3)]
TABLE = "CREATE TABLE t (id INT PRIMARY KEY, v TEXT, w INT)"


@pytest.fixture
def rows(sqlite):
    sqlite.execute(TABLE)
    sqlite.insert("t", ROWS)
    return sqlite


@pytest.fixture
def setting(database):
    """Holds for new connections until the test ends."""
    with closing(database.connect()) as own, ExitStack() as undoing:

        def put(name, value):
            (cursor := own.cursor()).execute(f"SELECT @@global.{name}")
            undoing.callback(cursor.execute, f"SET GLOBAL {name} = %s", cursor.fetchone())
            cursor.execute(f"SET GLOBAL {name} = {value}")

        yield put


def through_sqlalchemy(database):
    return database.url.replace("mysql:", "sqlalchemy+mysql+pymysql:")


def demanding_keys(database):
    return "innodb_force_primary_key" if database.system == "mariadb" else "sql_require_primary_key"


@on(*MYSQLS)
def test_every_mode_works_under_the_servers_guards(database, rows, setting):
    for name, value in {demanding_keys(database): 1, "sql_safe_updates": 1, "completion_type": 2}.items():
        setting(name, value)

    for mode in ("append", "replace", "upsert", "ignore"):
        copy(rows.url, database.url, table="t", mode=mode)

    assert database.rows("t") == ROWS


@pytest.mark.long
@on(*MYSQLS)
def test_changes_arrive_where_even_a_temporary_table_needs_a_key(database, new_database, setting, tmp_path):
    (source := new_database("postgresql")).execute(TABLE)
    source.insert("t", ROWS)
    setting(demanding_keys(database), 1)
    setting("sql_safe_updates", 1)

    with closing(Hub(source, tmp_path)) as hub:
        rig = hub.replicate(database).sync()
        source.execute("UPDATE t SET v = 'z' WHERE id = 1; DELETE FROM t WHERE id = 2")
        rig.sync()

    assert database.rows("t") == [(1, "z", 1), (3, "c", 3)]


@on(*MYSQLS)
@pytest.mark.parametrize("url", [lambda database: database.url, through_sqlalchemy], ids=["own", "generic"])
def test_a_limit_on_results_cuts_no_rows_and_no_columns(database, sqlite, setting, url):
    database.execute(TABLE)
    database.insert("t", ROWS)
    setting("sql_select_limit", 2)

    copy(url(database), sqlite.url, table="t")

    assert sqlite.rows("t") == ROWS


@pytest.mark.long
@on(*MYSQLS)
def test_a_char_is_read_without_the_padding_that_a_mode_adds(database, sqlite, setting):
    database.execute("CREATE TABLE t (code CHAR(4)); INSERT INTO t VALUES ('a')")
    setting("sql_mode", "'PAD_CHAR_TO_FULL_LENGTH'")

    copy(database.url, sqlite.url, table="t")

    assert sqlite.rows("t") == [("a",)]


@pytest.mark.long
@on(*MYSQLS)
def test_a_source_outwaits_the_timeouts_for_idle_connections(database, setting):
    database.execute(TABLE)
    database.insert("t", ROWS)
    for name in ["wait_timeout", *["idle_readonly_transaction_timeout"] * (database.system == "mariadb")]:
        setting(name, 1)

    source = Source(connection="db", table="t")
    with connect(connection("db", database.url)).open_source(source, Cancellation()) as reader:
        time.sleep(2)
        assert sum(batch.rows.num_rows for batch in reader.streams(ReadRequest([0], 10))[0]) == 3


@on(*MYSQLS)
def test_a_row_past_the_largest_packet_is_dirty_where_rows_are_inserted(database, sqlite, setting):
    sqlite.execute(TABLE)
    sqlite.insert("t", [(n, "x" * (70_000 if n == 7 else 3000), n) for n in range(40)])
    setting("max_allowed_packet", 65536)

    with pytest.raises(DirtyLimitExceeded, match=r"row 8: .* max_allowed_packet of 65,536 bytes"):
        copy(sqlite.url, f"{database.url}?local_infile=false", table="t")
    copy(sqlite.url, f"{database.url}?local_infile=false", table="t", max_dirty=1)

    assert database.query("SELECT count(*) FROM t") == [(39,)]


@pytest.mark.long
@pytest.mark.servers
def test_a_checkpoint_is_found_again_where_names_are_stored_in_small_letters(rows):
    with servers.running("mariadb", options=["--lower-case-table-names=1"]) as server:
        with server.connect() as own:
            own.cursor().execute("CREATE DATABASE shop")
        database = Database("mariadb", "shop", server)
        rows.execute("CREATE TABLE events AS SELECT w FROM t")

        for url, table in [(database.url, "Own"), (through_sqlalchemy(database), "Generic")] * 2:
            copy(rows.url, url, table="events", to=table, cursor="w")

        assert database.rows("own") == database.rows("generic") == [(1,), (2,), (3,)]


@on("mysql")
def test_an_old_server_gets_no_table_inside_a_transaction(database, csv, monkeypatch):
    monkeypatch.setattr(client, "Server", lambda *facts: replace(Server(*facts), version="5.7.44-log"))
    sent, execute = [], client.Client.execute
    monkeypatch.setattr(
        client.Client, "execute", lambda self, sql, **o: sent.append(sql) or execute(self, sql, **o)
    )
    database.execute("CREATE TABLE t (id INT PRIMARY KEY, v INT CHECK (v > 0))")

    rows = csv("id,v\n1,1\n2,2\n1,3\n3,-1\n4,4\n")
    run = copy(rows, database.url, to="t", mode="upsert", batch_rows=2, max_dirty=1)

    assert (database.rows("t"), len(list(dirty_rows(run.run_id)))) == ([(1, 3), (2, 2), (4, 4)], 1)
    assert not [sql for sql in sent[sent.index("START TRANSACTION") :] if "TEMPORARY" in str(sql)]


@pytest.mark.parametrize(
    ("version", "collation"),
    [
        ("5.7.44-log", "utf8mb4_bin"),
        ("8.0.16", "utf8mb4_bin"),
        ("8.0.17-8", "utf8mb4_0900_bin"),
        ("10.5.27-MariaDB-log", "utf8mb4_nopad_bin"),
    ],
)
def test_a_key_gets_a_collation_that_the_server_has(version, collation):
    assert Server(version, 0, 1 << 20, 0).exact_collation == collation


@on(*MYSQLS)
def test_a_server_is_known_whatever_a_proxy_greets_with(database, monkeypatch):
    monkeypatch.setattr(client._Connection, "get_server_info", lambda _: "5.5.30")
    database.execute("CREATE TABLE t (j JSON, a INT, b INT DEFAULT 1, c VARCHAR(9) DEFAULT 'NULL')")

    with client.open_client(connection("db", database.url), Cancellation()) as own:
        columns = catalog.locate(own, ["t"]).table.columns
        assert own.connection._sock.getsockopt(socket.IPPROTO_TCP, socket.TCP_KEEPINTVL) == 10

    assert str(columns[0].type) == "json"
    assert [column.has_default for column in columns] == [False, False, True, True]
