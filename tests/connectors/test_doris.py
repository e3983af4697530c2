"""Doris and StarRocks, against a mock. With a URL in HEADWATER_TEST_DORIS or _STARROCKS, against that too."""

import io
import os
import threading
import uuid
from datetime import date, datetime
from decimal import Decimal
from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import headwater
from headwater import HeadwaterError
from headwater.connectors import lease
from headwater.connectors.cancellation import Cancellation
from headwater.connectors.doris import decoding, sql, stream_load, types
from headwater.connectors.doris.products import DORIS, STARROCKS
from headwater.connectors.doris.session import check_read_only
from headwater.connectors.mysql import row_packets
from headwater.connectors.protocols import Load
from headwater.connectors.registry import connect
from headwater.engine.databases import browsing
from headwater.errors import Cancelled
from headwater.spec.connections import fields_of_url
from headwater.spec.definitions import define
from headwater.spec.endpoints import Target
from headwater.sql.tables import Column, Table
from headwater.sql.types import parse_type
from tests.connectors import doris_mock
from tests.connectors.contract import Contract, Place
from tests.connectors.mysql_protocol import Fault, framed, sized
from tests.connectors.syncing import check_a_sync_both_ways

REAL = {
    product: url
    for product in ("doris", "starrocks")
    if (url := os.getenv(f"HEADWATER_TEST_{product.upper()}"))
}
COMMIT = "_2pc commit|transaction/commit"
LOAD = "_stream_load |transaction/prepare"
EVENTS = {"incremental": {"cursor": "id"}}

# Most of these tests would send StarRocks the same statements.
only_doris = pytest.mark.parametrize("mock", ["doris"], indirect=True)


def place_of(fields):
    return Place(
        fields,
        lambda name: {"table": name},
        lambda name: (
            f"{fields['type']}://{fields['host']}:{fields.get('port', 9030)}",
            f"{fields['database']}.{name}",
        ),
        cannot_hold=["raw"] * (fields["type"] == "doris"),
        wrong_secret={"password": "not-the-password"},
    )


def connector_of(fields):
    return connect(define({"kind": "connection", "name": "there", **fields}).resource)


@pytest.fixture(scope="module", params=["doris", "starrocks"])
def mock(request):
    with doris_mock.running(request.param) as cluster:
        yield cluster


@pytest.fixture
def cluster(mock):
    mock.reset()
    return mock


@pytest.fixture
def place(cluster):
    return place_of(fields_of_url(cluster.url))


@pytest.fixture
def events(place, sqlite):
    """One row has been appended."""
    sqlite.execute("CREATE TABLE events (id integer); INSERT INTO events VALUES (1)")
    place.put(sqlite, "events", step=EVENTS)
    sqlite.insert("events", [(2,)])
    return sqlite


def create(cluster, columns, model="DUPLICATE KEY(`id`)", name="t"):
    rest = 'DISTRIBUTED BY HASH(`id`) PROPERTIES ("replication_num" = "1")'
    cluster.run(f"CREATE TABLE `shop`.`{name}` (`id` INT NOT NULL, {columns}) {model} {rest}")


class TestMock(Contract):
    pass


if REAL:

    @pytest.mark.servers
    class TestServer(Contract):
        @pytest.fixture(params=REAL)
        def place(self, request):
            fields, name = fields_of_url(REAL[request.param]), f"headwater_{uuid.uuid4().hex[:12]}"
            with connector_of(fields).open_session(Cancellation()) as session:
                session.execute(f"CREATE DATABASE {name}")
                yield place_of(fields | {"database": name})
                session.execute(f"DROP DATABASE {name} FORCE")

        def test_it_is_the_target_and_the_source_of_a_sync(self, place, new_database):
            check_a_sync_both_ways(place, new_database)


@only_doris
def test_it_is_the_target_and_the_source_of_a_sync(place, cluster, new_database):
    check_a_sync_both_ways(place, new_database)

    assert set(cluster.tables) == {"orders", "notes", "headwater__state"}


@pytest.mark.parametrize(
    ("logical", "doris", "starrocks"),
    [
        ("tinyint unsigned", "SMALLINT", "SMALLINT"),
        ("mediumint", "INT", "INT"),
        ("integer unsigned", "BIGINT", "BIGINT"),
        ("bigint unsigned", "DECIMAL(20, 0)", "DECIMAL(20, 0)"),
        ("decimal(39,2)", "STRING", "VARCHAR(1048576)"),
        ("decimal", "STRING", "VARCHAR(1048576)"),
        ("varchar(10)", "VARCHAR(40)", "VARCHAR(40)"),
        ("varchar(20000)", "STRING", "VARCHAR(1048576)"),
        ("binary", "STRING", "VARBINARY(1048576)"),
        ("timestamp(3)", "DATETIME(3)", "DATETIME"),
        ("timestamptz(9)", "DATETIME(6)", "DATETIME"),
        ("json", "STRING", "VARCHAR(1048576)"),
    ],
)
def test_a_new_column_has_room_for_its_source(logical, doris, starrocks):
    column = Column("c", parse_type(logical))

    assert [types.designed(column, product, is_key=False)[0] for product in (DORIS, STARROCKS)] == [
        doris,
        starrocks,
    ]


def test_each_spelling_of_a_native_type_is_understood():
    spellings = {
        "tinyint(1)": "boolean",
        "tinyint(4)": "tinyint",
        "int(11)": "integer",
        "largeint(40)": "decimal(39,0)",
        "bigint(20) unsigned": "decimal(39,0)",
        "DECIMALV3(10, 2)": "decimal(10,2)",
        "decimal128(38,9)": "decimal(38,9)",
        "datev2": "date",
        "datetimev2(3)": "timestamp(3)",
        "datetime": "timestamp(0)",
        "varchar(65533)": "text",
        "varchar(*)": "text",
        "char(3)": "varchar(3)",
        "array<int(11)>": "text",
    }

    assert {name: str(types.logical_type(name, DORIS)) for name in spellings} == spellings
    assert str(types.logical_type("datetime", STARROCKS)) == "timestamp"


def test_a_new_table_has_its_key_first_and_a_model_that_takes_it():
    def created(product, key):
        kinds = {"weight": "double", "price": "decimal(9,2)", "sku": "text"}
        table = Table(
            tuple(Column(name, parse_type(kind)) for name, kind in kinds.items()), key, comment="It's"
        )
        return sql.create_table("t", sql.design(table, product), product, None)

    assert created(DORIS, ("sku",)) == (
        "CREATE TABLE t (`sku` VARCHAR(65533) NOT NULL, `weight` DOUBLE NULL, `price` DECIMAL(9, 2) NULL)"
        " UNIQUE KEY(`sku`) COMMENT 'It''s' DISTRIBUTED BY HASH(`sku`) BUCKETS AUTO"
        ' PROPERTIES ("enable_unique_key_merge_on_write" = "true")'
    )
    assert created(STARROCKS, ()) == (
        "CREATE TABLE t (`price` DECIMAL(9, 2) NULL, `weight` DOUBLE NULL, `sku` VARCHAR(1048576) NULL)"
        " DUPLICATE KEY(`price`) COMMENT 'It''s' DISTRIBUTED BY RANDOM"
    )
    assert " PRIMARY KEY(`sku`) " in created(STARROCKS, ("sku",))
    assert " UNIQUE KEY(`sku`, `price`) " in created(STARROCKS, ("sku", "price"))
    with pytest.raises(HeadwaterError, match='"weight" is double, which Doris cannot have in a key'):
        created(DORIS, ("weight",))


def decoded(rows, width, end=b"\xfe\0\0\2\0"):
    data = b"".join(framed([*(b"".join(map(sized, row)) for row in rows), end]))
    found = []
    for part in row_packets.rows(SimpleNamespace(_rfile=io.BytesIO(data))):
        found += zip(*(column.to_pylist() for column in decoding.columns(part, width)), strict=True)
    return found


_CELLS = (
    st.none() | st.binary(max_size=3) | st.sampled_from([250, 251, 65535, 65536]).map(lambda n: b"\xfe" * n)
)


@settings(max_examples=30)
@given(st.lists(st.tuples(_CELLS, _CELLS, _CELLS), max_size=6))
def test_rows_are_decoded_as_they_were_sent(rows):
    assert decoded(rows, 3) == rows


def test_a_row_of_several_packets_is_not_taken_for_the_end():
    rows = [(b"x" * 2**24, None), (b"", b"y")]

    assert decoded(rows, 2) == rows


@only_doris
def test_a_query_is_typed_and_one_that_fails_midway_writes_nothing(cluster, place, new_database):
    local, query = new_database("duckdb"), {"table": None, "query": "SELECT * FROM shop.t"}
    create(cluster, "`price` DECIMAL(9, 2) NULL, `day` DATE NULL, `seen` DATETIME NULL")
    cluster.run(
        "INSERT INTO `shop`.`t` (`id`, `price`, `day`, `seen`) VALUES (1, 0.1, '2026-01-02', '2026-01-02 03:04:05')"
    )
    place.get(local, "t", "copy", **query)

    cluster.hooks[r"^SELECT \* FROM shop.t$"] = lambda work: (
        work()[0],
        [(2, None, None, None), Fault("timeout")],
    )
    with pytest.raises(HeadwaterError, match="timeout"):
        place.get(local, "t", "copy", **query)

    assert local.rows("copy") == [(1, Decimal("0.10"), date(2026, 1, 2), datetime(2026, 1, 2, 3, 4, 5))]


@only_doris
def test_a_float_keeps_the_digits_that_doris_would_not_print(cluster, place, new_database):
    create(cluster, "`x` FLOAT NULL")
    cluster.run("INSERT INTO `shop`.`t` (`id`, `x`) VALUES (1, 12345678)")

    assert place.rows(new_database("duckdb"), "t") == [(1, 12345678)]


def test_what_a_load_would_alter_is_a_dirty_row(cluster, csv):
    create(cluster, "`v` VARCHAR(6) NULL, `x` DOUBLE NULL, `d` DATE NULL, `j` JSON NULL, `big` LARGEINT NULL")
    good = ["青山", "1.5", "2026-01-01", "[0.5]", str(2**127 - 1)]
    bad = [
        (0, "青山茶"),
        (1, "NaN"),
        (2, "infinity"),
        (3, "{oops"),
        (3, "[0.10000000000000000007]"),
        (4, str(2**127)),
    ]
    rows = [good, *([*good[:at], value, *good[at + 1 :]] for at, value in bad)]
    path = csv("id,v,x,d,j,big\n" + "".join(f"{n},{','.join(row)}\n" for n, row in enumerate(rows)))

    with pytest.raises(HeadwaterError, match=r'line 3, column v: "青山茶" does not fit varchar\(6\).*bytes'):
        headwater.copy(path, cluster.url, to="t")
    assert cluster.rows("t") == []
    result = headwater.copy(path, cluster.url, to="t", max_dirty=6)

    assert (len(list(headwater.dirty_rows(result.run_id))), cluster.rows("t")) == (
        6,
        [(0, "青山", 1.5, date(2026, 1, 1), "[0.5]", 2**127 - 1)],
    )


def test_a_row_that_the_server_filters_fails_the_load_though_http_says_200(cluster, place, events):
    cluster.filters = lambda row: row["id"] == "2"

    with pytest.raises(HeadwaterError, match=r"too many filtered rows.*/api/_load_error_log"):
        place.put(events, "events")

    assert cluster.rows("events") == [(1,)]
    loads = [headers for _, headers, body in cluster.requests if body]
    assert {(headers["strict_mode"], headers["max_filter_ratio"]) for headers in loads} == {("true", "0")}


@pytest.mark.parametrize("counts", [{"NumberLoadedRows": 1}, {"NumberFilteredRows": 1}])
def test_a_success_that_lacks_a_row_is_rolled_back(cluster, place, events, counts):
    cluster.hooks[LOAD] = lambda work: work() | counts

    with pytest.raises(HeadwaterError, match="of the 2 rows that were sent, so nothing was written"):
        place.put(events, "events")

    assert [load.state for load in cluster.loads.values()] == ["VISIBLE", "ABORTED"]


def test_a_commit_whose_reply_is_lost_is_found_by_its_label(cluster, place, events):
    cluster.hooks[COMMIT] = lambda work: work() and None

    place.put(events, "events", step=EVENTS)
    place.put(events, "events", step=EVENTS)

    assert cluster.rows("events") == [(1,), (2,)]


@only_doris
@pytest.mark.parametrize("loses_the_reply", [False, True])
def test_a_cluster_with_no_two_phases_for_a_key_takes_the_rows_in_one(cluster, csv, loses_the_reply):
    cluster.is_decoupled = True
    headwater.copy(csv("id,v\n1,a\n"), cluster.url, to="t", key="id", mode="upsert")

    def lose(work):
        return None if (reply := work()).get("TwoPhaseCommit") == "false" else reply

    cluster.hooks = {"/t/_stream_load ": lose} if loses_the_reply else {}
    headwater.copy(csv("id,v\n2,b\n"), cluster.url, to="t")

    assert cluster.rows("t") == [(1, "a"), (2, "b")]


@only_doris
def test_a_checkpoint_goes_by_the_name_that_the_cluster_stores(cluster, csv):
    cluster.lower_case_table_names = "1"

    headwater.copy(csv("id\n1\n"), cluster.url, to="Events", cursor="id")

    assert [row[1] for row in cluster.rows("headwater__state")] == ["events"]


def lose_a_commit(cluster, place, events, *, arrives):
    def cut_off(work):
        cluster.hooks = {COMMIT: lambda _: None, "get_load_state": lambda _: None}
        return None if not arrives else work() and None

    cluster.hooks[COMMIT] = cut_off
    with pytest.raises(HeadwaterError, match="may or may not have been committed"):
        place.put(events, "events", step=EVENTS)
    cluster.hooks = {}


@pytest.mark.parametrize("arrives", [True, False])
def test_a_run_lost_at_its_commit_neither_loses_nor_repeats_rows(cluster, place, events, arrives):
    lose_a_commit(cluster, place, events, arrives=arrives)

    place.put(events, "events", step=EVENTS)

    assert cluster.rows("events") == [(1,), (2,)]
    assert {load.state for load in cluster.loads.values()} <= {"VISIBLE", "ABORTED"}


@only_doris
def test_a_lost_commit_whose_label_has_expired_stops_the_next_run(cluster, place, events):
    lose_a_commit(cluster, place, events, arrives=True)
    cluster.loads.clear()

    with pytest.raises(HeadwaterError, match="could lose or repeat some"):
        place.put(events, "events", step=EVENTS)


@pytest.mark.parametrize("arrives", [True, False])
@only_doris
def test_a_first_run_lost_at_its_rename_neither_loses_nor_repeats_rows(cluster, place, sqlite, arrives):
    def cut_off(work):
        raise ConnectionError(arrives and work())

    sqlite.execute("CREATE TABLE events (id integer); INSERT INTO events VALUES (1)")
    cluster.hooks["RENAME"] = cut_off
    with pytest.raises(HeadwaterError, match="lost the connection"):
        place.put(sqlite, "events", step=EVENTS)
    cluster.hooks = {}

    place.put(sqlite, "events", step=EVENTS)

    assert (cluster.rows("events"), set(cluster.tables)) == ([(1,)], {"events", "headwater__state"})


def test_a_large_load_is_one_transaction(cluster, place, events, monkeypatch):
    monkeypatch.setattr(stream_load, "PIECE_BYTES", 1)
    cluster.requests.clear()
    cluster.statements.clear()

    place.put(events, "events", step={"batch_rows": 1})

    loads = [headers["label"] for _, headers, body in cluster.requests if body]
    assert (len(loads), len(set(loads))) == (2 if cluster.product == "starrocks" else 1, 1)
    assert cluster.rows("events") == [(1,), (1,), (2,)]
    assert not [statement for statement in cluster.statements if statement.startswith("CREATE")]


@only_doris
def test_an_append_never_takes_the_place_of_a_row(cluster, csv):
    create(cluster, "`v` INT NULL", "UNIQUE KEY(`id`)")
    headwater.copy(csv("id,v\n1,10\n"), cluster.url, to="t")

    for rows, to, mode, fault in [
        ("1,11\n", "t", "append", '"1" is in the table already'),
        ("2,20\n2,21\n", "t", "append", '"2" comes twice'),
        ("2,20\n2,21\n", "t", "replace", '"2" comes twice'),
    ]:
        with pytest.raises(HeadwaterError, match=f"the key id = {fault}"):
            headwater.copy(csv(f"id,v\n{rows}"), cluster.url, to=to, mode=mode)

    assert (cluster.rows("t"), set(cluster.tables)) == ([(1, 10)], {"t"})


@only_doris
def test_an_upsert_keeps_the_columns_that_it_lacks(cluster, csv):
    create(cluster, "`v` INT NULL, `note` VARCHAR(9) NULL, `tier` INT NULL DEFAULT '5'", "UNIQUE KEY(`id`)")
    headwater.copy(csv("id,v,note,tier\n1,10,kept,\n"), cluster.url, to="t")

    headwater.copy(csv("id,v\n1,11\n2,20\n"), cluster.url, to="t", mode="upsert")

    assert cluster.rows("t") == [(1, 11, "kept", None), (2, 20, None, 5)]


@only_doris
def test_what_a_table_cannot_take_or_give_is_refused(cluster, csv, tmp_path):
    create(cluster, "`v` INT NULL, `tags` ARRAY<INT> NULL, `seen` BITMAP NULL")
    create(cluster, "`v` INT NULL", "UNIQUE KEY(`id`)", "keyed")

    for text, options, fault in [
        ("id,v\n1,2\n", {"to": "t", "mode": "upsert", "key": ["id"]}, "cannot take mode upsert"),
        ("id,v\n1,2\n", {"to": "keyed", "mode": "upsert", "key": ["v"]}, "the key of shop.keyed is id"),
        ("id,tags\n1,[2]\n", {"to": "t"}, '"tags" is array<int>, which Headwater cannot write'),
        ('id,"a\nb"\n1,2\n', {"to": "new"}, "cannot be sent in a load's header"),
    ]:
        with pytest.raises(HeadwaterError, match=fault):
            headwater.copy(csv(text), cluster.url, **options)
    with pytest.raises(HeadwaterError, match='"seen" is bitmap, which has no values to copy'):
        headwater.copy(cluster.url, tmp_path / "out.csv", table="t")


def test_a_redirect_is_followed_only_to_a_load_and_its_password_is_never_shown(cluster, place, events):
    cluster.requests.clear()
    for path, port, fault in [
        ("/api/other", cluster.backend_port, "not a node's own address"),
        (
            "/api/shop/events/_stream_load" if cluster.product == "doris" else "/api/transaction/begin",
            cluster.http_port,
            "without end",
        ),
    ]:
        cluster.location = f"http://loader:{doris_mock.PASSWORD}@127.0.0.1:{port}{path}"
        with pytest.raises(HeadwaterError, match=fault) as failure:
            place.put(events, "events")
        assert "s3cret" not in str(failure.value)

    assert not [body for _, _, body in cluster.requests if body]


@only_doris
def test_a_wrong_http_port_is_told_by_the_test_of_the_connection(cluster, place):
    assert "loads may fail" not in connector_of(place.connection).test(Cancellation())

    said = connector_of(place.connection | {"http_port": cluster.port}).test(Cancellation())

    assert "It can be read, but loads may fail" in said


@only_doris
def test_a_second_writer_waits_and_takes_over_from_one_that_is_lost(cluster, place, monkeypatch):
    connector, target = connector_of(place.connection), Target(connection="there", table="t")
    table = Table((Column("id", parse_type("integer")),))
    with connector.open_target(target, Cancellation()) as first:
        first.begin(Load(first.design(table).columns, "append"))
        impatient = Cancellation()
        threading.Timer(0.1, impatient.cancel).start()
        with pytest.raises(Cancelled), connector.open_target(target, impatient):
            pass

        monkeypatch.setattr(lease, "LEASE_SECONDS", -1)
        with (
            connector.open_target(target, Cancellation()),
            pytest.raises(HeadwaterError, match="took this table over"),
        ):
            first.commit({})

    assert not cluster.tables


@pytest.mark.parametrize(
    "statement",
    [
        "DROP TABLE t",
        "WITH a AS (SELECT 1) INSERT OVERWRITE t SELECT 1",
        "SELECT 1 /* /* */ ' */; DROP TABLE t -- '",
    ],
)
def test_a_read_only_session_runs_only_queries(statement):
    check_read_only("SELECT 'delete', updated_at FROM t", DORIS.dialect)

    with pytest.raises(HeadwaterError, match="read-only"):
        check_read_only(statement, DORIS.dialect)


@only_doris
def test_tables_can_be_browsed_but_for_our_own(cluster, place, events):
    spec = define({"kind": "connection", "name": "there", **place.connection}).resource
    page = {"offset": 0, "limit": 5, "order_by": "id", "descending": False}

    assert [table.name for table in browsing.tables(spec, Cancellation(), None)] == ["events"]
    assert browsing.rows(spec, Cancellation(), None, "events", **page).rows == [["1"]]
