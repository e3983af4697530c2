"""What APIs answer, on every database."""

import random
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from decimal import Decimal

import httpx
import pytest

from tests.apis.rig import briefly_on, exact, running_service
from tests.databases import SERVERS, eventually, on

STOCK = """
CREATE TABLE stock (id INT PRIMARY KEY, name VARCHAR(20), qty INT, price DECIMAL(8, 2), day DATE, sold BOOLEAN);
INSERT INTO stock VALUES (1, 'Ash', 2, 1.50, '2026-01-01', TRUE), (2, 'O''Hara 100%', 5, 20.25, '2026-01-02', FALSE),
    (3, '柳', 50, NULL, '2026-01-03', TRUE), (4, NULL, 4, 3.00, NULL, NULL)
"""


def optional(kind, **more):
    return {"type": kind, "required": False, **more}


@pytest.fixture
def stock(rig, database):
    database.execute(STOCK)
    rig.connect(database)
    return rig


def test_parameters_are_typed_and_bound(stock):
    stock.serve(
        "q",
        """
        SELECT id FROM stock -- of ${nothing}; really
        WHERE qty * 2 > ${floor} [[AND name = ${name}]] [[ and name LIKE '%${part}%']] [[AND id IN (${ids})]]
            [[AND day >= ${since}]] [[AND sold = ${sold}]] AND (${price} IS NULL OR price = ${price})
            AND (${other} IS NULL OR name <> ${other}) AND ':a ? %s $1' <> '$${x}'
        ORDER BY id;
        """,
        parameters={
            "floor": {"type": "number", "default": "0"},
            **dict.fromkeys(["name", "part", "other"], optional("text")),
            "ids": optional("integer", many=True),
            "since": optional("date"),
            "sold": optional("boolean"),
            "price": optional("number"),
        },
    )
    for given, expected in [
        ({}, [1, 2, 3, 4]),
        ({"floor": "9"}, [2, 3]),
        ({"floor": "7.5"}, [2, 3, 4]),
        ({"name": "O'Hara 100%"}, [2]),
        ({"name": "' OR ''='"}, []),
        ({"name": "\\' OR 1=1 -- ${floor}"}, []),
        ({"part": "柳"}, [3]),
        ({"ids": ["1,3", "4"], "since": ""}, [1, 3, 4]),
        ({"since": "2026-01-02", "sold": "true"}, [3]),
        ({"price": "20.25"}, [2]),
        ({"other": "Ash"}, [2, 3]),
    ]:
        assert stock.column("q", **given) == expected, given
    assert stock.refusal("q", floor="abc") == '400 parameter "floor" must be a number of at most 65 digits'


def test_every_digit_is_in_the_reply(rig, database):
    wide = "DECIMAL_TEXT" if database.system == "sqlite" else "DECIMAL"
    database.execute(f"CREATE TABLE big (n BIGINT, d {wide}(30, 20))")
    database.execute("INSERT INTO big VALUES (9100000000000001, '0.10000000000000000007')")
    rig.connect(database)
    rig.serve("exact", "SELECT n, d FROM big WHERE n = ${n}", parameters={"n": {"type": "number"}})
    rig.serve("texts", {"table": "big"}, numbers_as_text=True)

    assert '[{"n":9100000000000001,"d":0.10000000000000000007}]' in rig.get("exact", n=9100000000000001).text
    assert rig.rows("exact", n=9100000000000000) == []
    assert rig.rows("texts") == [{"n": "9100000000000001", "d": "0.10000000000000000007"}]


@briefly_on("postgresql", "mysql", "duckdb")
def test_values_look_the_same_from_every_database(rig, database):
    naive, zoned, binary, data = {
        "postgresql": ("TIMESTAMP", "TIMESTAMPTZ", "BYTEA", "'\\x00ff'"),
        "duckdb": ("TIMESTAMP", "TIMESTAMPTZ", "BLOB", "'\\x00\\xff'"),
        "sqlite": ("TIMESTAMP", "TIMESTAMPTZ", "BLOB", "X'00ff'"),
    }.get(database.system, ("DATETIME(6)", "TIMESTAMP NULL", "BLOB", "X'00ff'"))
    instant = "2026-03-01 13:30:00" if database.is_mysql else "2026-03-01 08:00:00+00:00"
    database.execute(
        f"CREATE TABLE t (a {naive}, z {zoned}, d DATE, t TIME, f FLOAT, b {binary}, j JSON, y BOOLEAN, s TEXT);"
        f"INSERT INTO t VALUES ('2026-03-01 08:00:00.123456', '{instant}', '2026-03-01', '23:59:01', 1.1, {data},"
        """ '{"k": [1, null]}', TRUE, '007'), (NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL)"""
    )
    rig.connect(database)
    moments = {name: {"type": "timestamp"} for name in "az"}
    rig.serve("one", "SELECT * FROM t WHERE a > ${a} AND z > ${z}", parameters=moments)
    rig.serve("none", "SELECT * FROM t WHERE a IS NULL")

    assert rig.rows("one", a="2026-03-01T08:00:00", z="2026-03-01T15:59:00+08:00") == [
        {
            "a": "2026-03-01T08:00:00.123456",
            "z": "2026-03-01T08:00:00Z",
            "d": "2026-03-01",
            "t": "23:59:01",
            "f": Decimal("1.1"),
            "b": "AP8=",
            "j": '{"k": [1, null]}' if database.system == "mariadb" else {"k": [1, None]},
            "y": 1 if database.is_mysql else True,
            "s": "007",
        }
    ]
    assert rig.rows("one", a="2026-03-01", z="2026-03-01T16:01:00+08:00") == []
    assert rig.rows("none") == [dict.fromkeys("azdtfbjys")]


@briefly_on("postgresql", "mysql")
def test_paging_gives_each_row_once(rig, database):
    names = [None, None, "Ash", "Ash", "ash", "Ash "] * 8
    rows = list(enumerate(names))
    random.Random(1).shuffle(rows)
    database.execute("CREATE TABLE trees (id INT, name VARCHAR(9))")
    database.insert("trees", rows)
    rig.connect(database)
    sources = {
        "tied": "SELECT name, id FROM trees ORDER BY name",
        "unordered": "SELECT name, id FROM trees WHERE id < 9 UNION ALL SELECT name, id FROM trees WHERE id >= 9",
        "limited": "SELECT name, id FROM trees ORDER BY name LIMIT 100",
        "keyed": {"query": "SELECT name, id FROM trees ORDER BY name", "key": ["id"]},
        "table": {"table": "trees", "columns": ["name", "id"], "order": [{"column": "name"}]},
        "names": "SELECT name FROM trees",
    }
    for api, source in sources.items():
        rig.serve(api, source)
        pages = [exact(rig.get(api, pageSize=13, pageNum=n, returnTotalNum=True)) for n in range(1, 6)]

        assert [(p["rowCount"], p["totalNum"]) for p in pages] == [(13, 48)] * 3 + [(9, 48), (0, 48)], api
        found = [(row.get("id"), row["name"]) for page in pages for row in page["output"]]
        expected = [(None, name) for name in names] if api == "names" else rows
        assert sorted(found, key=repr) == sorted(expected, key=repr), api
    rig.serve("four", "SELECT name, id FROM trees WHERE id < 4 ORDER BY name")
    assert sorted(rig.rows("four", pageSize=1, pageNum=n)[0]["id"] for n in (1, 2, 3, 4)) == [0, 1, 2, 3]
    rig.serve(
        "top", "SELECT id FROM trees ORDER BY id DESC LIMIT ${n}", parameters={"n": {"type": "integer"}}
    )
    assert [rig.column("top", n=3, pageSize=2, pageNum=page) for page in (1, 2)] == [[47, 46], [45]]


@briefly_on("sqlite", "mariadb")
def test_a_table_has_columns_filters_order_names_and_masks(stock):
    filters = [
        {"column": "ID", "operator": "in", "value": "${ids}"},
        {"column": "name", "operator": "contains", "value": "${part}"},
        {"column": "name", "operator": "starts_with", "value": "${start}"},
        {"column": "qty", "operator": "<", "value": "100"},
        {"column": "name", "operator": "not_null"},
    ]
    order = [{"column": "qty", "descending": True}]
    stock.serve(
        "t",
        {"table": "STOCK", "columns": ["id", "Name"], "filters": filters, "order": order},
        parameters={
            "ids": optional("integer", many=True),
            **dict.fromkeys(["part", "start"], optional("text")),
        },
        fields={
            "id": {"name": "编号"},
            "NAME": {"mask": {"keep_first": 1, "keep_last": 1, "filterable": True}},
        },
    )
    stock.serve("sold", {"table": "stock", "filters": [{"column": "sold", "value": "true"}]})

    assert stock.rows("t") == [
        {"编号": 3, "name": "*"},
        {"编号": 2, "name": "O*********%"},
        {"编号": 1, "name": "A*h"},
    ]
    assert [stock.column("t", **given) for given in ({"part": "%"}, {"start": "A"}, {"ids": "1,3"})] == [
        [2],
        [1],
        [3, 1],
    ]
    assert stock.column("sold") == [1, 3]


@briefly_on("sqlite", "duckdb")
def test_a_reply_that_would_lose_or_bare_a_column_is_refused_at_publish(stock):
    joined = "FROM stock o JOIN stock c ON c.id = o.qty"
    for query in (f"SELECT o.id, c.id {joined}", f"SELECT * {joined}", "SELECT a.id, b.ID FROM a, b"):
        assert 'two columns are named "id"' in stock.unpublishable(query)
    refusal = stock.unpublishable("SELECT name FROM stock", fields={"nmae": {"mask": {}}})
    assert 'no column "nmae". Did you mean "name"?' in refusal
    assert stock.admin.names("GET /resources", kind="api") == []


@briefly_on("sqlite", "postgresql")
def test_a_failure_shows_no_sql_and_the_api_mends_with_its_table(stock, database):
    (warning,) = stock.serve("later", "SELECT * FROM secret_table", fields={"pin": {"mask": {}}})
    assert "secret_table" in warning
    failed = "500 this API failed; its owner can see why in its calls"
    assert stock.refusal("later") == failed

    database.execute(
        "CREATE TABLE secret_table (id INT, pin INT, spare INT); INSERT INTO secret_table VALUES (1, 42, 0)"
    )
    assert stock.rows("later") == [{"id": 1, "pin": "**", "spare": 0}]
    database.execute("ALTER TABLE secret_table DROP COLUMN id")
    assert stock.rows("later") == [{"pin": "**", "spare": 0}]
    database.execute("ALTER TABLE secret_table RENAME COLUMN pin TO code")
    assert stock.refusal("later") == failed


@briefly_on("postgresql", of=["postgresql", "duckdb"])
def test_text_that_the_database_cannot_use_is_the_callers_fault(stock):
    stock.serve("q", "SELECT id FROM stock WHERE day = '${day}'", parameters={"day": {"type": "text"}})

    assert stock.refusal("q", day="soon") == '400 parameter "day" has a value that does not suit the data'
    assert stock.column("q", day="2026-01-02") == [2]


@briefly_on("postgresql", "mariadb")
def test_an_api_cannot_write(stock, database):
    for query in ("DELETE FROM stock", "SELECT 1; DELETE FROM stock", "SELECT 1) AS a, (SELECT 1"):
        assert stock.unpublishable(query).startswith("invalid")
    writes = ["WITH gone AS (DELETE FROM stock RETURNING id) SELECT id FROM gone"]
    if database.system == "postgresql":
        database.execute("CREATE FUNCTION wipe() RETURNS int LANGUAGE sql AS 'DELETE FROM stock; SELECT 1'")
        writes += ["SELECT wipe()", "SELECT set_config('transaction_read_only', 'off', true), wipe()"]
    elif database.is_mysql:
        database.execute(
            "CREATE FUNCTION wipe() RETURNS int DETERMINISTIC BEGIN DELETE FROM stock; RETURN 1; END"
        )
        writes += ["SELECT wipe()"]
    for query in writes:
        stock.serve("w", query)
        assert stock.get("w").status_code == 500
    assert len(database.rows("stock")) == 4


def _slow(database):
    if database.system == "sqlite":
        return "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT count(*) AS a FROM n"
    if database.system == "duckdb":
        return "SELECT max(hash(range)) AS a FROM range(1000000000000)"
    return f"SELECT {database.sleep(600)} AS a"


@pytest.mark.parametrize("settings", [{"service_connections": 2}], ids=[""])
@briefly_on("postgresql", "sqlite")
def test_a_query_whose_caller_leaves_is_cancelled(stock, database, monkeypatch):
    monkeypatch.setattr("headwater.control.apis.waiting.WAIT_SECONDS", 0.2)
    stock.serve("slow", _slow(database), timeout="10m")
    # Too large a value for SQLite to give without a connection of the pool.
    stock.serve(
        "fast",
        "SELECT length(hex(zeroblob(999999))) AS a" if database.system == "sqlite" else "SELECT 1 AS a",
    )
    address = httpx.URL(stock.url)

    with (
        closing(socket.create_connection((address.host, address.port))) as one,
        closing(socket.create_connection((address.host, address.port))) as two,
    ):
        for line in (one, two):
            line.sendall(b"GET /service/open/slow HTTP/1.1\r\nHost: here\r\n\r\n")
        busy = eventually(lambda: (reply := stock.get("fast")).is_error and reply)
        assert (busy.status_code, busy.headers["Retry-After"]) == (503, "1")

    assert eventually(lambda: stock.get("fast").is_success)
    if database.server:
        eventually(lambda: not database.running())
    eventually(
        lambda: [c["status"] for c in stock.admin("GET /api-calls", api="slow")["items"]].count(499) == 2
    )


@on("postgresql")
def test_a_query_that_takes_too_long_is_stopped(stock, database):
    stock.serve("slow", _slow(database), timeout="1s")

    assert stock.refusal("slow") == "504 this API took longer than 1 s"
    eventually(lambda: not database.running())


@briefly_on("mariadb", of=SERVERS)
def test_kept_connections_that_the_server_has_cut_fail_no_call(stock, database):
    stock.serve("q", "SELECT id FROM stock WHERE id = 1")
    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(stock.column, ["q"] * 8)) == [[1]] * 8
    others = (
        "SELECT id FROM information_schema.processlist WHERE db = DATABASE() AND id <> CONNECTION_ID()"
        if database.is_mysql
        else "SELECT pid FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()"
    )
    for (session,) in database.query(others):
        database.cut(session)

    assert stock.column("q") == [1]


@pytest.mark.long
def test_clickhouse_answers(rig, house):
    house.sql(
        "CREATE TABLE t (id Int64, name Nullable(String), d Decimal(30, 20), at DateTime('Asia/Shanghai')) ORDER BY id",
        "INSERT INTO t VALUES (9100000000000001, 'a\\tb\\\\', '0.10000000000000000007', '2026-01-01 08:00:00'), (2, NULL, 1, 0)",
    )
    rig.connect(house)
    rig.serve(
        "q",
        "SELECT * FROM t WHERE d < ${d} [[AND name LIKE '${start}%']] [[AND id IN (${ids})]]",
        parameters={
            "d": {"type": "number"},
            "start": optional("text"),
            "ids": optional("integer", many=True),
        },
    )
    rig.serve("both", "SELECT id FROM t UNION ALL SELECT id + 1 FROM t")
    rig.serve("t", {"table": "t", "columns": ["id"]})

    first = {"id": 9100000000000001, "name": "a\tb\\", "d": Decimal("0.10000000000000000007")}
    assert rig.rows("q", d="0.2", start="a\t") == [first | {"at": "2026-01-01T00:00:00Z"}]
    assert rig.column("q", d=5, ids="2,3") == rig.column("t", pageSize=1) == [2]
    assert rig.column("q", d=5, start="' OR ''='") == []
    assert rig.column("both", pageSize=2) == [2, 3]


@on("postgresql")
def test_a_call_that_outlasts_a_shutdown_is_told_so_and_recorded(stock, database, monkeypatch):
    monkeypatch.setattr("headwater.server.listening._REQUEST_SECONDS", 0.1)
    stock.serve("slow", _slow(database))
    with ThreadPoolExecutor(1) as threads, running_service() as url:
        late = threads.submit(stock.http.get, f"{url}open/slow")
        eventually(lambda: database.query("SELECT 1 FROM pg_stat_activity WHERE wait_event = 'PgSleep'"))

    assert late.result().json() == {"code": 503, "message": "this API cannot answer now; try again later"}
    assert [call["cause"] for call in stock.admin("GET /api-calls")["items"]] == ["the service was stopped"]
    eventually(lambda: not database.running())
