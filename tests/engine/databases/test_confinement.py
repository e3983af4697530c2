"""What a read-only session cannot change, and what no session can reach."""

import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from headwater.connectors.cancellation import Cancellation
from headwater.connectors.registry import connect
from headwater.engine.databases.grid import Grid, Room
from headwater.errors import ConnectionFailed, HeadwaterError
from tests.databases import EMBEDDED, on

EVERYWHERE = [
    "INSERT INTO t VALUES (2)",
    "COMMIT; INSERT INTO t VALUES (2)",
    "SELECT 1; DROP TABLE t",
    "SET TRANSACTION READ WRITE",
    "SELECT * INTO made FROM t",
    "WITH gone AS (DELETE FROM t RETURNING a) SELECT * FROM gone",
    "WITH x AS (SELECT 2) INSERT INTO t SELECT * FROM x",
    "EXPLAIN ANALYZE DELETE FROM t",
    "EXPLAIN ANALYZE CREATE TABLE made AS SELECT 1",
]
MYSQL = [
    "SELECT 1 INTO OUTFILE '{out}'",
    "SELECT 1.0into dumpfile '{out}'",
    "SELECT 1 /*!50000INTO OUTFILE '{out}' */",
    "SELECT a /*M! INTO @x */ FROM t",
    "/*! DELETE FROM t WHERE a IN */ (SELECT 1)",
    "SELECT 1 --\x01 '\n; TRUNCATE t; -- '",
    "SET STATEMENT tx_read_only = 0 FOR DELETE FROM t",
]
OWN = {
    "postgresql": [
        "SELECT set_config('transaction_read_only', 'off', true)",
        "SELECT set_config('default_transaction_read_only', 'off', false)",
        "SELECT 1 --\r; COMMIT; TRUNCATE t;\n, 2",
        "SELECT nextval('s')",
        "SELECT lo_create(0)",
        "SELECT 1 --\r, pg_stat_reset()\n, 2",
        r'SELECT U&"pg_stat_rese\0074"()',
        "SELECT query_to_xml('SELECT pg_stat' || '_reset()', true, true, '')",
        "COPY t TO '{out}'",
    ],
    "mariadb": [*MYSQL, "SELECT NEXT VALUE FOR s"],
    "mysql": MYSQL,
    "sqlite": [
        "PRAGMA user_version = 7",
        "PRAGMA main.user_version(7)",
        "PRAGMA query_only = OFF",
        "PRAGMA journal_mode = WAL",
        "EXPLAIN PRAGMA query_only = OFF",
        "SELECT * FROM pragma_optimize",
        "VACUUM INTO '{out}'",
    ],
    "duckdb": [
        "SELECT nextval('s')",
        "SELECT 1 --\r; COMMIT; TRUNCATE t;\nSELECT 2",
        "PRAGMA force_checkpoint",
        "EXPLAIN ANALYZE SET TimeZone = 'Asia/Tokyo'",
        "FROM enable_logging()",
        "COPY t TO '{out}'",
    ],
}


@pytest.fixture
def table(database):
    sequence = "" if database.system in ("mysql", "sqlite") else "; CREATE SEQUENCE s"
    database.execute(f"CREATE TABLE t (a INT); INSERT INTO t VALUES (1){sequence}")


def test_read_only_refuses_every_way_to_write(database, table, run, tmp_path):
    scripts = [sql.format(out=tmp_path / "out") for sql in EVERYWHERE + OWN[database.system]]

    passed = [
        sql for sql in scripts if "failed" not in [result.status for result in run(sql, read_only=True)]
    ]

    assert passed == []
    assert database.rows("t") == [(1,)]
    assert database.tables() - {"s"} == {"t"}
    assert not (tmp_path / "out").exists()


def test_the_database_itself_refuses_what_our_check_might_miss(database, table, connection):
    for sql in ("DELETE FROM t", "DROP TABLE t", "COMMIT; DELETE FROM t", "SELECT 1; SELECT 2"):
        with (
            connect(connection).open_console(Cancellation(), read_only=True) as console,
            pytest.raises(HeadwaterError),
        ):
            console.run(sql, Grid(1, Room()))

    assert database.rows("t") == [(1,)]


def test_read_only_runs_queries_and_reports(database, table, run):
    mysql = "SHOW CREATE TABLE t; DESCRIBE t; SELECT insert('abc', 1, 1, 'x')"
    own = {
        "postgresql": "SHOW TimeZone; TABLE t; EXPLAIN ANALYZE SELECT random(), pg_total_relation_size('t')",
        "sqlite": "PRAGMA table_info(t); PRAGMA user_version; SELECT * FROM json_each('[1]'), pragma_table_info('t')",
        "duckdb": "SHOW TABLES; DESCRIBE t; SUMMARIZE t; FROM t; PIVOT t ON a USING count(*); UNPIVOT t ON a INTO NAME k VALUE v",
    }.get(database.system, mysql)

    results = run(
        f"WITH x AS (SELECT 'delete; into' AS b) SELECT replace(b, 'a', 'b') FROM x; EXPLAIN SELECT * FROM t; {own}",
        read_only=True,
    )

    assert [result.error for result in results if not (result.result and result.result.rows)] == []


@on(*EMBEDDED)
def test_read_only_makes_no_file(database, run):
    with pytest.raises(ConnectionFailed, match="no such file"):
        run("SELECT 1", read_only=True)

    assert not Path(database.name).exists()


@on("sqlite")
def test_sqlite_cannot_reach_the_process_or_other_files(run, tmp_path):
    scripts = [
        f"PRAGMA temp_store_directory = '{tmp_path}'",
        "PRAGMA HARD_HEAP_LIMIT = 100000000000",
        "PRAGMA main.soft_heap_limit = 100000000000",
        "PRAGMA cache_size = -99999999",
        f"ATTACH '{tmp_path}/out' AS other",
        f"ATTACH '{tmp_path}/' || 'out' AS other",
        f"VACUUM INTO '{tmp_path}/out'",
        "SELECT fts3_tokenizer('simple')",
        "SELECT zeroblob(900000000)",
    ]

    assert [sql for sql in scripts if run(sql)[0].status != "failed"] == []
    assert run("VACUUM")[0].status == "done"
    assert not (tmp_path / "out").exists()
    with closing(sqlite3.connect(":memory:")) as other:
        assert other.execute("PRAGMA hard_heap_limit").fetchall() == [(0,)]


@on("duckdb")
def test_duckdb_cannot_reach_the_process_or_other_files(database, run, file, tmp_path):
    secret = file("secret.csv", "a\n1\n")
    scripts = [
        f"FROM '{secret}'",
        f"FROM read_text('{database.name}.tmp/../secret.csv')",
        f"COPY (SELECT 1) TO '{tmp_path}/out'",
        f"ATTACH '{tmp_path}/out'",
        "SET memory_limit = '100GB'",
        "RESET memory_limit",
        "SET lock_configuration = false",
        "PRAGMA threads = 64",
        f"CALL enable_profiling(save_location = '{tmp_path}/out')",
    ]

    assert [sql for sql in scripts if run(sql)[0].status != "failed"] == []
    assert not (tmp_path / "out").exists()
    assert run("SET TimeZone = 'Asia/Tokyo'; SELECT current_setting('memory_limit')")[1].result.rows == [
        ["953.6 MiB"]
    ]
