"""Faults that other tools have shipped when they copy tables."""

import threading
from datetime import UTC, date, datetime
from decimal import Decimal
from pathlib import Path

import pytest

from headwater import BuildError, DirtyLimitExceeded, copy, dirty_rows
from headwater.connectors.cancellation import Cancellation
from headwater.connectors.protocols import ReadRequest
from headwater.connectors.registry import connect
from headwater.spec.definitions import define
from headwater.spec.endpoints import Source, Split
from tests.databases import FILES, MYSQLS, SERVERS, eventually, on

LOOK_ALIKES = ["", "NULL", "\\N", "\t", "\n", "\r\n", "\\", '"', "'", "😀", "NA", " ", "\\.", ",", "\ufeff"]


@on(*SERVERS, "duckdb", fixture="source")
def test_the_declared_type_is_not_lost_to_a_sample(source, database):
    source.execute("CREATE TABLE t (id int, v numeric(18,7))")
    source.execute(f"INSERT INTO t VALUES {', '.join(f'({n}, 3)' for n in range(5000))}, (5000, 3.0000007)")

    copy(source.url, database.url, table="t", batch_rows=1000)

    assert [Decimal(v) for _, v in database.rows("t")[-2:]] == [3, Decimal("3.0000007")]


@pytest.mark.parametrize("batch_rows", [1, 2, 1000])
@pytest.mark.parametrize("suffix", FILES)
def test_empty_null_and_look_alikes_stay_distinct_through_a_file(database, suffix, batch_rows):
    rows = list(enumerate([None, None, *LOOK_ALIKES, None]))
    database.execute("CREATE TABLE t (id int, v varchar(10))")
    database.insert("t", rows)

    copy(database.url, f"t.{suffix}", table="t", batch_rows=batch_rows)
    copy(f"t.{suffix}", database.url, to="back", batch_rows=batch_rows)

    assert database.rows("back") == rows


@pytest.mark.parametrize("batch_rows", [1, 1000])
def test_a_single_column_keeps_its_nulls_and_look_alikes(source, database, batch_rows):
    values = [None, "\ufeffa", *LOOK_ALIKES, None]
    source.execute("CREATE TABLE t (v varchar(10))")
    source.insert("t", [(value,) for value in values])

    copy(source.url, database.url, table="t", batch_rows=batch_rows)
    copy(database.url, "t.csv", table="t", batch_rows=batch_rows)
    copy("t.csv", source.url, to="back", batch_rows=batch_rows)

    assert sorted(source.rows("back"), key=repr) == sorted(((value,) for value in values), key=repr)


@on(*MYSQLS, fixture="source")
@on("postgresql")
def test_a_nul_character_is_a_dirty_row_in_postgresql(source, database):
    source.execute(
        "CREATE TABLE t (id int, note text); INSERT INTO t VALUES (1, 'a'), (2, CONCAT('a', CHAR(0)))"
    )

    with pytest.raises(DirtyLimitExceeded, match="row 2, column note: holds the NUL character"):
        copy(source.url, database.url, table="t")


@pytest.fixture(params=["LOAD DATA", "INSERT"])
def either_way_in(request, database):
    ((before,),) = database.query("SELECT @@local_infile")
    database.execute(f"SET GLOBAL local_infile = {int(request.param == 'LOAD DATA')}")
    yield
    database.execute(f"SET GLOBAL local_infile = {before}")


@on(*MYSQLS)
@pytest.mark.usefixtures("either_way_in")
def test_a_bulk_load_into_mysql_hides_no_error(database, csv):
    database.execute("""CREATE TABLE t (
        id int PRIMARY KEY, name varchar(3), n int CHECK (n <> 13), tiny tinytext, u decimal(4,1) unsigned,
        latin varchar(3) CHARACTER SET latin1, e enum('a', 'b'), y year)""")
    lines = [
        "1,abc,1,,,,,",
        "2,abcd,1,,,,,",
        "1,dup,1,,,,,",
        "3,a,many,,,,,",
        "4,a,13,,,,,",
        f"5,a,1,{'é' * 128},,,,",
    ]
    lines += ["6,a,1,,-1,,,", "7,a,1,,,青,,", "8,a,1,,,,2,", "9,a,1,,,,,24", "10,ok,1,,,é,b,2024"]

    run = copy(csv("id,name,n,tiny,u,latin,e,y\n" + "\n".join(lines)), database.url, to="t", max_dirty=9)

    assert database.query("SELECT id, name FROM t ORDER BY id") == [(1, "abc"), (10, "ok")]
    assert {row["place"] for row in dirty_rows(run.run_id)} == {f"line {n}" for n in range(3, 12)}


@on("postgresql", fixture="source")
@on(*MYSQLS)
@pytest.mark.usefixtures("either_way_in")
def test_text_passed_straight_from_postgresql_hides_no_error(source, database):
    source.execute("""
        CREATE TABLE t (id bigint, name varchar(3), n bigint, ok bool, f float8, d date);
        INSERT INTO t VALUES (1, 'a', 1, true, 0.1, '2024-01-01'), (1, 'dup', 1, true, 0, NULL), (2, NULL, 1, true, 0, NULL),
          (3, 'a', 1e10, true, 0, NULL), (4, 'a', 1, true, 'NaN', NULL), (5, 'a', 1, true, 0, '0044-03-15 BC'),
          (6, E'\\f\\\\\\t', 1, false, 0, NULL)""")
    database.execute(
        "CREATE TABLE t (id int PRIMARY KEY, name varchar(3) NOT NULL, n int, ok bool, f double, d date)"
    )

    run = copy(source.url, database.url, table="t", max_dirty=5)

    assert database.rows("t") == [(1, "a", 1, 1, 0.1, date(2024, 1, 1)), (6, "\f\\\t", 1, 0, 0, None)]
    assert sorted(row["place"] for row in dirty_rows(run.run_id)) == [f"row {n}" for n in range(2, 7)]


def test_replace_keeps_the_table_and_what_hangs_on_it(database, csv):
    database.execute("""
        CREATE TABLE prices (id int, price int); CREATE INDEX by_price ON prices (price);
        CREATE VIEW dear AS SELECT id FROM prices WHERE price > 15; INSERT INTO prices VALUES (1, 10)""")
    indexes = {
        "postgresql": "SELECT indexname FROM pg_indexes WHERE tablename = 'prices'",
        "sqlite": "SELECT name FROM sqlite_master WHERE type = 'index'",
        "duckdb": "SELECT index_name FROM duckdb_indexes()",
    }.get(
        database.system,
        "SELECT index_name FROM information_schema.statistics WHERE table_schema = DATABASE()",
    )
    if database.server:
        database.execute(
            f"CREATE ROLE reader_{database.name}; GRANT SELECT ON prices TO reader_{database.name}"
        )

    copy(csv("id,price\n2,20\n"), database.url, to="prices", mode="replace")
    with pytest.raises(DirtyLimitExceeded, match='line 3, column price: "cheap" is not an integer'):
        copy(csv("id,price\n3,30\n4,cheap\n"), database.url, to="prices", mode="replace", batch_rows=1)

    assert (database.rows("prices"), database.rows("dear")) == ([(2, 20)], [(2,)])
    assert database.query(indexes) == [("by_price",)]
    if database.server:
        grants = f"SELECT privilege_type FROM information_schema.table_privileges WHERE grantee LIKE '%reader_{database.name}%'"
        assert database.query(grants) == [("SELECT",)]


@pytest.mark.parametrize("batch_rows", [1, 2, 1000])
@pytest.mark.parametrize(("mode", "kept"), [("upsert", "third"), ("ignore", "first")])
@pytest.mark.parametrize("key", ["PRIMARY KEY", ""])
def test_a_repeated_key_gives_one_row(database, csv, key, mode, kept, batch_rows):
    database.execute(f"CREATE TABLE t (id int {key}, v varchar(10))")

    copy(
        csv("id,v\n5,first\n5,second\n6,x\n5,third\n"),
        database.url,
        to="t",
        mode=mode,
        key="id",
        batch_rows=batch_rows,
    )

    assert database.rows("t") == [(5, kept), (6, "x")]


@on("postgresql", fixture="source")
@on("postgresql")
@pytest.mark.parametrize(("mode", "kept"), [("upsert", "second"), ("ignore", "first")])
def test_a_repeated_key_passed_straight_between_two_postgresql_tables(source, database, mode, kept):
    source.execute("CREATE TABLE t (id int, v text); INSERT INTO t VALUES (5, 'first'), (5, 'second')")

    copy(source.url, database.url, table="t", mode=mode, key="id")

    assert database.rows("t") == [(5, kept)]


@on("postgresql", fixture="source")
@pytest.mark.parametrize("mode", ["append", "upsert", "ignore"])
def test_keys_that_differ_in_case_or_a_last_space_stay_apart(source, database, mode):
    source.execute(
        "CREATE TABLE t (k text PRIMARY KEY, n int); INSERT INTO t VALUES ('sku', 1), ('SKU', 2), ('a', 3), ('a ', 4)"
    )

    copy(source.url, database.url, table="t", mode=mode)

    assert database.rows("t", "n") == [("sku", 1), ("SKU", 2), ("a", 3), ("a ", 4)]


@on(*MYSQLS)
@pytest.mark.parametrize("batch_rows", [1, 1000])
def test_keys_that_an_existing_collation_confuses_are_never_merged(database, csv, batch_rows):
    database.execute("CREATE TABLE t (k varchar(5) COLLATE utf8mb4_general_ci PRIMARY KEY, n int)")

    with pytest.raises(DirtyLimitExceeded, match="line 3: Duplicate entry 'SKU'"):
        copy(csv("k,n\nsku,1\nSKU,2\n"), database.url, to="t", mode="upsert", batch_rows=batch_rows)


def test_a_null_in_the_split_column_is_read(source, sqlite):
    source.execute("CREATE TABLE t (id int, n int); INSERT INTO t VALUES (1, 1), (2, 900), (3, NULL)")

    copy(source.url, sqlite.url, table="t", split="n", readers=2)

    assert sqlite.rows("t") == [(1, 1), (2, 900), (3, None)]


@on(*SERVERS)
def test_split_readers_share_one_snapshot(database):
    database.execute("CREATE TABLE t (id int, n int); INSERT INTO t VALUES (1, 1), (2, 900), (3, NULL)")
    connector = connect(define({"kind": "connection", "name": "db", "url": database.url}).resource)

    with connector.open_source(Source(connection="db", table="t"), Cancellation()) as reader:
        low, high = reader.streams(ReadRequest([0], 10, split=Split(column="n", readers=2)))
        first = [batch.rows["id"].to_pylist() for batch in low]
        database.execute("UPDATE t SET n = 901 - n")
        second = [batch.rows["id"].to_pylist() for batch in high]

    assert (first, second) == ([[1, 3]], [[2]])


@pytest.mark.parametrize(
    ("mode", "key"), [("append", ()), ("append", "id"), ("upsert", "id"), ("ignore", "id")]
)
def test_a_row_that_ties_with_the_cursor_is_loaded_once(database, mode, key):
    database.execute(f"CREATE TABLE t (id int, seen {'datetime' if database.is_mysql else 'timestamp'})")

    for number in (1, 2, None):
        if number:
            database.execute(f"INSERT INTO t VALUES ({number}, '2026-01-05 08:00:00')")
        copy(database.url, database.url, table="t", to="copied", cursor="seen", mode=mode, key=key)

    assert database.query("SELECT id FROM copied ORDER BY id") == [(1,), (2,)]


@on(*SERVERS, fixture="source")
def test_a_late_commit_arrives_through_the_look_back_window(source, database):
    source.execute(
        f"CREATE TABLE t (id int PRIMARY KEY, seen {'datetime' if source.is_mysql else 'timestamp'})"
    )

    def load():
        copy(source.url, database.url, table="t", cursor="seen", lookback="5m", mode="upsert")
        return database.query("SELECT id FROM t ORDER BY id")

    with source.connect() as slow:
        slow.cursor().execute("BEGIN")
        slow.cursor().execute("INSERT INTO t VALUES (1, '2026-01-05 08:00:00')")
        source.execute("INSERT INTO t VALUES (2, '2026-01-05 08:01:00')")
        assert load() == [(2,)]
        slow.cursor().execute("COMMIT")

    assert load() == [(1,), (2,)]


def test_names_that_look_alike_stay_two_columns(database, csv):
    copy(csv('unit price,unit-price,"a""b`c%s",数量\n1,2,3,4\n'), database.url, to="t")
    copy(database.url, "back.csv", table="t")

    assert Path("back.csv").read_text() == 'unit price,unit-price,"a""b`c%s",数量\n1,2,3,4\n'


@on(*SERVERS)
def test_names_that_the_target_would_cut_to_one_are_both_named(database, csv):
    one, other = "x" * 64 + "a", "x" * 64 + "b"

    with pytest.raises(BuildError, match=f'"{one}" and "{other}"'):
        copy(csv(f"{one},{other}\n1,2\n"), database.url, to="t")


@on(*MYSQLS, "sqlite", "duckdb")
def test_names_that_differ_in_case_are_both_named_where_they_cannot_differ(database, csv):
    with pytest.raises(BuildError, match='"sku" and "SKU"'):
        copy(csv("sku,SKU\n1,2\n"), database.url, to="t")


@on(*SERVERS, fixture="source")
def test_no_time_zone_but_a_value_s_own_has_any_effect(source, database, new_database, command):
    """The servers are at +05:30. The wall time does not exist in Denver, where clocks jump that night."""
    types = (
        "wall datetime, instant timestamp NULL" if source.is_mysql else "wall timestamp, instant timestamptz"
    )
    source.execute(
        f"CREATE TABLE t ({types}); INSERT INTO t VALUES ('2024-03-10 02:30:00', '2024-03-10 15:00:00')"
    )
    postgres = new_database("postgresql")
    postgres.execute("CREATE TABLE t (wall timestamp, instant timestamptz)")

    for start, end in ((source, database), (database, postgres)):
        assert command("copy", start.url, end.url, "--table", "t", TZ="America/Denver").returncode == 0

    assert postgres.rows("t") == [(datetime(2024, 3, 10, 2, 30), datetime(2024, 3, 10, 9, 30, tzinfo=UTC))]


@on(*SERVERS)
def test_readers_see_the_old_rows_until_a_replace_commits_and_writers_take_turns(database, new_database):
    gate = new_database("postgresql")
    database.execute("CREATE TABLE t (id int); INSERT INTO t VALUES (0)")
    # The first rows flow, and the last waits for a lock that the test holds.
    query = "SELECT i AS id FROM generate_series(1, 5000) i WHERE CASE WHEN i < 5000 THEN true ELSE pg_advisory_xact_lock_shared(1)::text = '' END"
    replace = {"query": query, "to": "t", "mode": "replace", "batch_rows": 100}
    copies = [threading.Thread(target=copy, args=(gate.url, database.url), kwargs=replace) for _ in range(2)]

    with gate.connect() as holder:
        holder.execute("SELECT pg_advisory_lock(1)")
        for thread in copies:
            thread.start()
        eventually(
            lambda: gate.query(
                "SELECT 1 FROM pg_locks WHERE locktype = 'advisory' AND objid = 1 AND NOT granted"
            )
        )
        assert database.rows("t") == [(0,)]
    for thread in copies:
        thread.join()

    assert database.query("SELECT count(*), min(id) FROM t") == [(5000, 1)]
