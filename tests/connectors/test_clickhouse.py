"""ClickHouse, against its own engine."""

import http.client
import io
import itertools
import json
import re
import threading
from datetime import datetime
from types import SimpleNamespace
from unittest.mock import patch

import pyarrow as pa
import pytest

import headwater
from headwater import HeadwaterError
from headwater.connectors import lease
from headwater.connectors.cancellation import Cancellation
from headwater.connectors.clickhouse import lease as locks
from headwater.connectors.clickhouse.client import Client, Reply, open_client
from headwater.connectors.clickhouse.reader import blocks
from headwater.connectors.lease import Lease
from headwater.connectors.protocols import Load
from headwater.connectors.registry import connect
from headwater.engine.databases import browsing
from headwater.errors import Cancelled, ConnectionFailed
from headwater.spec.definitions import define
from headwater.spec.endpoints import Target
from headwater.sql.tables import Column, Table
from headwater.sql.types import BIGINT
from tests.connectors.contract import Contract, Place
from tests.connectors.syncing import check_a_sync_both_ways

pytestmark = pytest.mark.servers
_numbers = itertools.count()


@pytest.fixture
def place(house):
    return Place(
        {"url": house.url},
        lambda name: {"table": name},
        lambda name: (f"clickhouse://127.0.0.1:{house.port}", f"{house.name}.{name}"),
        wrong_secret={"password": "not-the-password"},
    )


class TestClickHouse(Contract):
    pass


@pytest.fixture
def local(new_database):
    return new_database("duckdb")


def connector_of(house):
    return connect(define({"kind": "connection", "name": "there", "url": house.url}).resource)


def test_it_is_the_target_and_the_source_of_a_sync(place, house, new_database):
    check_a_sync_both_ways(place, new_database)

    assert house.sql("SHOW TABLES") == [("_headwater_state",), ("notes",), ("orders",)]


def test_its_own_types_are_copied_unchanged(house):
    values = {
        "Int256": f"'{-(2**255)}'",
        "UInt128": f"'{2**128 - 1}'",
        "Decimal(76, 10)": f"'{'9' * 66}.1'",
        "LowCardinality(Nullable(String))": "'青'",
        "Enum8('a,b' = 1, '1' = 2)": "'1'",
        "FixedString(4)": "'ab'",
        "IPv4": "'10.0.0.1'",
        "IPv6": "'2001:db8::ff00:1'",
        "Date": "'2149-06-06'",
        "DateTime('Asia/Tokyo')": "'2026-01-01 08:00:00'",
        "DateTime64(9)": "'2026-01-01 08:00:00.123456789'",
        "Array(Array(Nullable(Int8)))": "[[1, NULL], []]",
        "Map(String, Array(Date))": "map('k', ['2026-01-01'])",
        "Tuple(a UUID, b Decimal(9, 2))": "('123e4567-e89b-12d3-a456-426614174000', 0.5)",
        "String": "unhex('FF00')",
    }
    house.sql(
        f"CREATE TABLE a ({', '.join(f'c{n} {kind}' for n, kind in enumerate(values))}) ORDER BY ()",
        f"INSERT INTO a VALUES ({', '.join(values.values())})",
    )

    headwater.copy(house.url, house.url, table="a", to="b")

    shown = "SELECT * REPLACE (hex(c14) AS c14) FROM {}"
    assert house.sql(shown.format("b")) == house.sql(shown.format("a"))
    assert [row[:2] for row in house.sql("DESCRIBE b")] == [row[:2] for row in house.sql("DESCRIBE a")]


def test_a_wall_time_stays_one_and_nested_values_come_back(place, local):
    local.execute(
        "CREATE TABLE t AS SELECT timestamp '2026-01-01 08:00' AS wall, [1, NULL] AS list, {'a': 'x'} AS pair"
    )

    place.put(local, "t")

    assert place.rows(local, "t") == [(datetime(2026, 1, 1, 8), [1, None], {"a": "x"})]


def test_what_the_server_would_wrap_pad_or_default_is_a_dirty_row(house, csv):
    house.sql(
        "CREATE TABLE t (n Int8, d Date, at DateTime, e Enum8('a' = 1), f FixedString(2), ip IPv4,"
        " big UInt128, list Array(UInt8), CONSTRAINT small CHECK n < 100) ORDER BY n"
    )
    good = ["1", "2026-01-01", "2026-01-01 00:00:00", "a", "ab", "10.0.0.1", "5", "[1]"]
    bad = [(0, "128"), (0, ""), (0, "100"), (1, "1969-12-31"), (2, "2107-01-01 00:00:00"), (3, "1")]
    bad += [(4, "abc"), (5, "::1"), (6, "-1"), (7, "[256]"), (7, "[null]")]
    rows = [good, *([*good[:at], value, *good[at + 1 :]] for at, value in bad)]
    path = csv("n,d,at,e,f,ip,big,list\n" + "".join(f"{','.join(row)}\n" for row in rows))

    result = headwater.copy(path, house.url, to="t", max_dirty=len(bad))

    assert len(list(headwater.dirty_rows(result.run_id))) == len(bad)
    assert house.sql("SELECT * REPLACE (toTimeZone(at, 'UTC') AS at) FROM t") == [tuple(good)]


def test_a_replace_and_an_upsert_keep_the_table_its_view_and_other_columns(house, csv):
    house.sql(
        "CREATE TABLE t (id Int32, v Int32, note String DEFAULT 'new', twice Int32 MATERIALIZED v * 2,"
        " INDEX i v TYPE minmax) PARTITION BY id % 2 ORDER BY id",
        f"CREATE VIEW seen AS SELECT *, twice FROM {house.name}.t",
        "INSERT INTO t VALUES (9, 9, 'gone')",
    )
    created = house.sql("SHOW CREATE t")

    headwater.copy(csv("id,v,note\n1,10,a\n2,20,b\n3,30,c\n"), house.url, to="t", mode="replace")
    headwater.copy(csv("id,v\n1,11\n4,40\n"), house.url, to="t", mode="upsert", key=["id"])
    headwater.copy(csv("id,v\n5,50\n6,60\n"), house.url, to="t")

    assert [" ".join(row) for row in house.sql("SELECT * FROM seen ORDER BY id")] == [
        *("1 11 a 22", "2 20 b 40", "3 30 c 60", "4 40 new 80", "5 50 new 100", "6 60 new 120")
    ]
    assert house.sql("SHOW CREATE t") == created


def test_a_materialized_view_follows_an_append_and_so_forbids_a_replace(house, csv):
    house.sql(
        "CREATE TABLE t (n Int32) ORDER BY n",
        f"CREATE MATERIALIZED VIEW total ENGINE = Memory AS SELECT sum(n) AS n FROM {house.name}.t",
    )

    headwater.copy(csv("n\n1\n2\n"), house.url, to="t")
    with pytest.raises(HeadwaterError, match='feeds the materialized view "total"'):
        headwater.copy(csv("n\n5\n"), house.url, to="t", mode="replace")

    assert house.sql("FROM total SELECT n") == [("3",)]


def test_a_replacing_table_is_read_as_if_it_were_merged(house, place, local):
    house.sql(
        "CREATE TABLE t (id Int32, v Int32) ENGINE = ReplacingMergeTree ORDER BY id",
        "SYSTEM STOP MERGES t",
        "INSERT INTO t VALUES (1, 10)",
        "INSERT INTO t VALUES (1, 11)",
    )

    assert place.rows(local, "t") == [(1, 11)]


def test_an_upsert_does_not_undo_what_another_wrote_meanwhile(house, csv, monkeypatch):
    house.sql("CREATE TABLE t (id Int32, v Int32) ORDER BY id", "INSERT INTO t VALUES (1, 10)")
    monkeypatch.setattr(Lease, "check", lambda _: house.sql("INSERT INTO t VALUES (2, 20)"))

    with pytest.raises(HeadwaterError, match="something else wrote"):
        headwater.copy(csv("id,v\n1,11\n"), house.url, to="t", mode="upsert", key=["id"])

    assert house.sql("SELECT * FROM t ORDER BY id") == [("1", "10"), ("2", "20")]


def test_an_upsert_brings_back_no_row_that_is_being_deleted(house, csv):
    house.sql(
        "CREATE TABLE t (id Int32, v Int32) ORDER BY id",
        "INSERT INTO t VALUES (1, 10), (2, 20)",
        "SYSTEM STOP MERGES t",
        "ALTER TABLE t DELETE WHERE id = 2 SETTINGS mutations_sync = 0",
    )

    with pytest.raises(HeadwaterError, match=r"has not finished the mutation .*DELETE WHERE id = 2"):
        headwater.copy(csv("id,v\n1,11\n"), house.url, to="t", mode="upsert", key=["id"])


def test_an_upsert_rewrites_a_table_only_for_a_row_that_changes(house, csv):
    def upserted(rows):
        headwater.copy(csv(f"id,v\n{rows}"), house.url, to="t", mode="upsert", key=["id"])
        return house.sql("FROM system.tables SELECT uuid WHERE database = currentDatabase() AND name = 't'")

    first = upserted("1,\n2,20\n")

    assert upserted("1,\n2,20\n3,30\n") == first != upserted("2,20\n2,\n")
    assert house.sql("SELECT * FROM t ORDER BY id") == [("1", "\\N"), ("2", "\\N"), ("3", "30")]


def test_an_older_server_is_given_its_partitions_one_by_one(house, csv, monkeypatch):
    def as_of_2024(client, sql, *more):
        assert "PARTITION ALL" not in sql
        client.version = "24.8.4.1"
        return execute(client, sql, *more)

    house.sql("CREATE TABLE t (id Int32) PARTITION BY id ORDER BY id")
    execute = Client.execute
    monkeypatch.setattr(Client, "execute", as_of_2024)

    headwater.copy(csv("id\n1\n2\n"), house.url, to="t")

    assert house.sql("SELECT id FROM t ORDER BY id") == [("1",), ("2",)]


def test_a_column_that_hides_the_partition_is_refused(house, csv):
    house.sql("CREATE TABLE t (id Int32, _partition_id String) ORDER BY id")

    with pytest.raises(HeadwaterError, match=r'"_partition_id" .* rename it'):
        headwater.copy(csv("id,_partition_id\n1,a\n"), house.url, to="t")


@pytest.mark.parametrize("url", ["+https://h", "://h?secure=true", "+http://h/?protocol=https"])
def test_each_way_to_ask_for_https_is_heard(url):
    spec = define({"kind": "connection", "name": "there", "url": f"clickhouse{url}"}).resource

    assert (spec.port, spec.tls_mode, spec.options) == (8443, "verify", {})


@pytest.mark.parametrize("arrives", [True, False])
@pytest.mark.parametrize("layout", ["", "ORDER BY id", "PARTITION BY id ORDER BY id"])
def test_a_run_lost_at_its_commit_neither_loses_nor_repeats_rows(house, place, sqlite, layout, arrives):
    def cut_off(client, sql, *more):
        if not re.match("RENAME|ALTER TABLE .* PARTITION", sql):
            return execute(client, sql, *more)
        raise ConnectionFailed(f"lost {arrives and execute(client, sql, *more)}")

    house.sql(f"CREATE TABLE events (id Int64) {layout}" if layout else "SELECT 1")
    sqlite.execute("CREATE TABLE events (id integer); INSERT INTO events VALUES (1), (2)")
    execute, step = Client.execute, {"incremental": {"cursor": "id"}}
    with patch.object(Client, "execute", cut_off), pytest.raises(HeadwaterError, match="lost"):
        place.put(sqlite, "events", step=step)

    place.put(sqlite, "events", step=step)

    assert house.sql("SELECT id FROM events ORDER BY id") == [("1",), ("2",)]
    assert house.sql("SHOW TABLES") == [("_headwater_state",), ("events",)]


def test_a_move_that_was_cut_short_is_finished_and_an_insert_stops_the_next_append(house, place, sqlite):
    def cut_off(client, sql, *more):
        if not re.match(r'ALTER TABLE .* MOVE|INSERT INTO \S+"logged"', sql):
            return execute(client, sql, *more)
        raise ConnectionFailed(f"lost after {execute(client, sql.partition(', MOVE')[0], *more)}")

    house.sql(
        "CREATE TABLE parted (id Int64) PARTITION BY id ORDER BY id",
        "CREATE TABLE logged (id Int64) ENGINE = Log",
    )
    sqlite.execute("CREATE TABLE events (id integer); INSERT INTO events VALUES (1), (2)")
    execute, source, step = Client.execute, {"table": "events"}, {"incremental": {"cursor": "id"}}
    for table in ("parted", "logged"):
        with patch.object(Client, "execute", cut_off), pytest.raises(HeadwaterError, match="lost"):
            place.put(sqlite, table, source, step=step)

    place.put(sqlite, "parted", source, step=step)
    # Another load in between settles nothing.
    place.put(sqlite, "logged", source, mode="ignore", key=["id"])
    with pytest.raises(HeadwaterError, match="could lose or repeat some"):
        place.put(sqlite, "logged", source, step=step)
    house.sql(
        "ALTER TABLE _headwater_state UPDATE state = pending, proof = '' WHERE target = 'logged' SETTINGS mutations_sync = 1"
    )
    place.put(sqlite, "logged", source, step=step)

    assert (
        house.sql("FROM parted SELECT id ORDER BY id")
        == house.sql("FROM logged SELECT id")
        == [("1",), ("2",)]
    )


def test_a_lock_is_renewed_also_in_a_database_that_keeps_no_times(house, monkeypatch):
    monkeypatch.setattr(lease, "RENEWAL_SECONDS", 0.02)
    house.sql(f"CREATE DATABASE {house.name}_memory ENGINE = Memory")
    spec = define({"kind": "connection", "name": "there", "url": house.url}).resource
    with open_client(spec, Cancellation()) as client:
        held = locks.lease(client, f"{house.name}_memory", "lock")
        with held.held(Cancellation()):
            house.sql(f"ALTER TABLE {house.name}_memory.lock MODIFY COMMENT '{held.token} 1'")

            ages = (held._sign.read()[1] for _ in range(2000))

            assert any(age < lease.LEASE_SECONDS for age in ages)


def test_a_second_writer_waits_and_takes_over_from_one_that_is_lost(house, monkeypatch):
    connector, target = connector_of(house), Target(connection="there", table="t")
    with connector.open_target(target, Cancellation()) as first:
        first.begin(Load(first.design(Table((Column("id", BIGINT),))).columns, "append"))
        impatient = Cancellation()
        threading.Timer(0.1, impatient.cancel).start()
        with pytest.raises(Cancelled), connector.open_target(target, impatient):
            pass

        monkeypatch.setattr(lease, "LEASE_SECONDS", -1)
        with connector.open_target(target, Cancellation()), pytest.raises(HeadwaterError):
            first.commit({})

    assert house.sql("SHOW TABLES") == []


def test_a_sql_step_keeps_its_session_and_a_parameter_stays_text(house, place, local, workflow):
    script = (
        "CREATE TEMPORARY TABLE scratch AS SELECT ${word} AS w, '<${word}>' AS inside;"
        "CREATE TABLE t ORDER BY () AS SELECT * FROM scratch"
    )
    word = "a'b\\' $$ \n#"

    fields = {
        "parameters": {"word": {"default": word}},
        "steps": [{"name": "s", "type": "sql", "connection": "db", "sql": script}],
    }

    headwater.run(
        workflow(house, "".join(f"{name}: {json.dumps(value)}\n" for name, value in fields.items()))
    )

    assert place.rows(local, "t") == [(word, f"<{word}>")]


def test_a_query_cannot_write_and_a_failing_one_says_why(house, tmp_path):
    house.sql("CREATE TABLE t (n Int32) ORDER BY n")

    for query, fault in [
        ("DROP TABLE t", "Syntax error"),
        ("SELECT throwIf(number = 5, 'five') FROM numbers(9)", "five"),
    ]:
        with pytest.raises(HeadwaterError, match=fault):
            headwater.copy(house.url, tmp_path / "out.csv", query=query)

    assert house.sql("SHOW TABLES") == [("t",)]
    assert not (tmp_path / "out.csv").exists()


@pytest.mark.parametrize(
    ("ending", "fault"),
    [
        (b"", "cut short"),
        (b"Code: 241. DB::Exception: Memory limit exceeded. (version 25.3.1)\n", "Memory limit exceeded"),
        (
            b"\r\n__exception__\r\nabc\r\nCode: 159. DB::Exception: Timeout. (version 26.1)\n50 abc\r\n__exception__\r\n",
            "Timeout",
        ),
    ],
)
def test_a_failure_after_http_200_is_not_taken_for_the_end_of_the_rows(ending, fault):
    sink, batch = io.BytesIO(), pa.record_batch({"n": [1, 2]})
    writer = pa.ipc.new_stream(sink, batch.schema)
    writer.write_batch(batch)
    raw = io.BytesIO(b"HTTP/1.1 200 OK\r\nConnection: close\r\n\r\n" + sink.getvalue() + ending)
    response = http.client.HTTPResponse(SimpleNamespace(makefile=lambda _: io.BufferedReader(raw)))
    response.begin()

    with pytest.raises(HeadwaterError, match=fault):
        list(blocks(Reply(response, "ClickHouse")))


def test_tables_can_be_browsed(house):
    house.sql(
        "CREATE TABLE t (id Int32 COMMENT 'key', v Nullable(String)) ORDER BY id",
        "INSERT INTO t VALUES (1, 'a\tb'), (2, NULL)",
    )
    spec = define({"kind": "connection", "name": "there", "url": house.url}).resource

    page = browsing.rows(spec, Cancellation(), None, "t", offset=0, limit=5, order_by="id", descending=True)

    assert page.rows == [["2", None], ["1", "a\tb"]]


@pytest.mark.parametrize(
    ("limit", "query"),
    [
        ("max_rows_to_group_by=2&group_by_overflow_mode=any", "SELECT n FROM t GROUP BY n"),
        ("max_rows_in_distinct=2&distinct_overflow_mode=break", "SELECT DISTINCT n FROM t"),
    ],
)
def test_a_limit_that_would_leave_rows_out_fails_the_read(house, sqlite, limit, query):
    house.sql("CREATE TABLE t ENGINE = Log AS SELECT toInt64(number) AS n FROM numbers(9)")

    with pytest.raises(HeadwaterError, match=r"Limit for .* exceeded"):
        headwater.copy(f"{house.url}?{limit}&max_block_size=1", sqlite.url, query=query, to="t")


def test_a_limit_on_every_query_cuts_no_table(house, sqlite):
    house.sql("CREATE TABLE t ENGINE = Log AS SELECT toInt64(number) AS n FROM numbers(9)")

    headwater.copy(f"{house.url}?limit=4", sqlite.url, table="t")

    assert len(sqlite.rows("t")) == 9
