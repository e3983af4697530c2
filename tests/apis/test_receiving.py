"""APIs that take rows, into tables."""

import json
import random
import re
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from itertools import count

import httpx
import pytest
import schemathesis
from hypothesis import HealthCheck, given
from hypothesis import settings as examples
from hypothesis import strategies as st

import headwater
from headwater.control.apis import destinations
from headwater.control.apis.recording import prune
from headwater.control.apis.rows import rows_in
from headwater.control.workspace import open_workspace
from headwater.errors import StoreFailed
from headwater.spec.apis.receiving import Receive
from tests.apis.posting import EVERY_TYPE, FIELDS, INBOX, ids, post, receiver, rows
from tests.apis.rig import Rig, briefly_on, exact, running_service, signed
from tests.databases import SERVERS, Database, eventually, on
from tests.short_form import long

REUSED = "422 this Idempotency-Key has been used with another body; other rows need a new one"


@pytest.fixture
def orders(rig, sqlite):
    rig.connect(sqlite)
    rig.publish(receiver())
    return rig


@briefly_on("mysql", "duckdb")
def test_rows_arrive_exactly_in_a_new_table_and_a_retry_adds_none(rig, database):
    rig.connect(database)
    rig.publish(receiver(fields=EVERY_TYPE))
    body = """[{"id": 9100000000000001, "name": "é😀\\t\\\\N", "price": 0.10000000000000000007, "paid": true,
        "day": "2026-01-31", "at": "2026-01-31T08:00:00.123456+08:00"}, {"id": "2", "name": null}]"""

    assert [post(rig, body, "first"), post(rig, rows(3), "second"), post(rig, body, "first")] == [2, 1, 2]
    assert post(rig, rows(4), "first") == REUSED
    assert [post(rig, {"id": 4}), post(rig, {"data": rows(5, 6)}), post(rig, [])] == [1, 2, 0]

    *others, (number, name, price, paid, day) = database.query(
        "SELECT id, name, price, paid, day FROM orders ORDER BY id"
    )
    assert others == [(n, None, None, None, None) for n in range(2, 7)]
    assert (number, name, Decimal(price), paid, str(day)) == (
        *(9100000000000001, "é😀\t\\N"),
        *(Decimal("0.10000000000000000007"), True, "2026-01-31"),
    )
    column = {"duckdb": "(\"at\" AT TIME ZONE 'UTC')"}.get(database.system, "at")
    ((moment,),) = database.query(f"SELECT {column} FROM orders WHERE id > 6")
    assert str(moment).startswith("2026-01-31 00:00:00.123456")
    assert len(database.rows("_headwater_state")) == 1


@briefly_on("postgresql", "mariadb")
def test_a_row_that_the_table_refuses_is_named_and_none_of_its_call_is_kept(rig, database):
    database.execute(
        "CREATE TABLE secret (id INT PRIMARY KEY, name VARCHAR(3) NOT NULL CHECK (name <> 'bad'), price DECIMAL(5,2));"
        "INSERT INTO secret VALUES (1, 'ash', 1)"
    )
    rig.connect(database)
    rig.publish(receiver(fields=FIELDS | {"price": {"type": "number"}}, table="secret"))

    def after_a_good_one(**row):
        return post(rig, [{"id": 2, "name": "elm"}, {"id": 3, "name": "oak"} | row], "key")

    assert re.fullmatch(r'400 row 2(: field "id")? has the key of another row', after_a_good_one(id=1))
    assert re.fullmatch(r'400 row 2(: field "id")? has the key of another row', after_a_good_one(id=2))
    assert after_a_good_one(name="bad") == "400 row 2 breaks a rule of the data"
    assert after_a_good_one(name=None) == '400 row 2: field "name" needs a value'
    assert after_a_good_one(price=1.005) == '400 row 2: field "price" cannot be stored exactly'
    assert after_a_good_one(price=1000) == '400 row 2: field "price" is out of the range that can be stored'
    if database.server:
        assert after_a_good_one(name="null") == '400 row 2: field "name" is too long to be stored'
    assert ids(database, "secret") == [1]
    assert (after_a_good_one(), ids(database, "secret")) == (2, [1, 2, 3])


@pytest.mark.long
@pytest.mark.parametrize(("mode", "kept"), [("upsert", "oak"), ("ignore", "ash")])
def test_rows_of_one_key_are_written_as_if_one_by_one(rig, database, mode, kept):
    rig.connect(database)
    rig.publish(receiver(mode=mode, key=["id"]))

    assert post(rig, {"id": 1, "name": "ash"}) == 1
    assert post(rig, [{"id": 1, "name": "elm"}, {"id": 2, "name": "fir"}, {"id": 1, "name": "oak"}]) == 3

    assert database.rows("orders") == [(1, kept), (2, "fir")]


@on("postgresql", "sqlite")
def test_a_constraint_that_fails_at_the_commit_is_the_callers_fault_too(rig, database):
    database.execute(
        "CREATE TABLE known (id INT PRIMARY KEY);"
        "CREATE TABLE orders (id INT REFERENCES known DEFERRABLE INITIALLY DEFERRED, name TEXT)"
    )
    rig.connect(database)
    rig.publish(receiver())

    assert post(rig, rows(1), "key") == "400 one of the rows refers to something that is not there"
    database.execute("INSERT INTO known VALUES (1)")
    assert (post(rig, rows(1), "key"), ids(database)) == (1, [1])


def test_a_wrong_body_is_told_what_is_wrong_with_it(orders, sqlite):
    shapes = 'the body must be an array of rows, one row, or {"data": [...]} with nothing else'
    refusals = {
        '[{"id": 1}, {"id": 1.5}]': 'row 2: field "id" must be a whole number of at most 64 bits',
        '[{"id": 1}, {"name": "a"}]': 'row 2: field "id" is required',
        '{"id": null}': 'row 1: field "id" cannot be null',
        '{"id": 1, "nmae": "a"}': 'row 1: no field "nmae". Did you mean "name"?',
        '{"id": 1, "id": 2}': 'row 1: field "id" is given twice',
        '{"id": 1, "name": {"a": 1}}': 'row 1: field "name" must be one value, not a list or an object',
        '{"id": 1, "name": "\\u0000"}': 'row 1: field "name" cannot hold the NUL character',
        '{"id": 1e99999999999999999999}': "row 1 has a number that is out of range",
        '[{"id": 1}, [1]]': 'row 2 must be an object, such as {"name": "value"}',
        '{"data": [{"id": 1}], "data": []}': shapes,
        '{"data": [{"id": 1}], "more": 1}': shapes,
        "7": shapes,
        json.dumps(
            dict.fromkeys(["id", *map(str, range(2000))], 1)
        ): 'row 1: no field "0". Choose from: id, name.',
    }
    not_json = ["", '{"id": NaN}', '{"id": 1} 2', "[" * 100_000, b'{"id": 1, "name": "\xff"}']
    not_json += ['{"id": 1, "name": "\\ud800"}', '{"id": 1, "name": "\\udc00"}', '{"\\ud800": 1}']

    assert {body: post(orders, body) for body in refusals} == {b: f"400 {m}" for b, m in refusals.items()}
    for body in not_json:
        assert re.match("400 .* is not JSON in UTF-8", post(orders, body))
    for key in ("", "k" * 256):
        assert post(orders, rows(1), key).startswith("400 the header Idempotency-Key must have 1 to 255")
    assert orders.refusal("orders") == "405 this API takes POST"
    assert sqlite.tables() == set()


@examples(max_examples=50)
@given(
    st.lists(st.dictionaries(st.sampled_from(["data", '}"\\']), st.none() | st.text('a,"\\{}[] \n'))),
    st.sampled_from([None, 1]),
    st.booleans(),
)
def test_rows_are_found_whatever_their_texts_and_spaces(sent, indent, is_wrapped):
    fields = {name: {"type": "text"} for name in ("data", '}"\\')}
    receive = Receive.model_validate(receiver(fields=fields)["receive"])
    body = json.dumps({"data": sent} if is_wrapped else sent, indent=indent, separators=(" ,", " :")).encode()

    assert rows_in(body, receive).columns == {name: [row.get(name) for row in sent] for name in fields}


def test_too_much_is_refused_before_it_is_read(orders, sqlite):
    orders.publish(receiver(max_rows=2))
    address = httpx.URL(orders.url)

    assert post(orders, rows(1, 2, 3)) == "413 a call may have at most 2 rows"
    with socket.create_connection((address.host, address.port), 20) as line:
        line.sendall(b"POST /service/open/orders HTTP/1.1\r\nHost: a\r\nContent-Length: 10485761\r\n\r\n[")
        assert line.recv(1000).startswith(b"HTTP/1.1 413")
    assert orders.http.post("open/orders", content=(b" " * 2**20 for _ in range(11))).status_code == 413
    assert sqlite.tables() == set()


@pytest.mark.long
def test_the_largest_call_is_stored_while_others_are_answered(rig, database):
    rig.connect(database)
    rig.publish(receiver(max_rows=100_000, timeout="5m"))
    body, waits = json.dumps([{"id": n, "name": "x" * 75} for n in range(100_000)]), []

    assert post(rig, body[:-1] + ', {"id": 1}]').startswith("413 a call may have at most 100,000 rows")
    with ThreadPoolExecutor(1) as threads:
        posted, started = threads.submit(post, rig, body), time.monotonic()
        while not posted.done():
            waits.append(rig.http.get("../healthz").elapsed.total_seconds())
            time.sleep(0.01)

    assert max(waits) < (time.monotonic() - started) / 2
    assert posted.result() == 100_000
    assert database.query("SELECT count(*), count(DISTINCT id) FROM orders") == [(100_000, 100_000)]


def test_a_table_that_does_not_fit_is_told_to_the_owner_alone(orders, sqlite):
    sqlite.execute("CREATE TABLE orders (id INT, title TEXT)")

    assert post(orders, rows(1)) == "500 this API failed; its owner can see why in its calls"

    (call,) = eventually(lambda: orders.admin("GET /api-calls")["items"])
    assert call["cause"].startswith('no column "name" in orders')


def test_what_could_not_work_is_not_published(rig, sqlite):
    rig.connect(sqlite)
    rig.apply(INBOX, {"kind": "connection", "name": "house", "url": "clickhouse://127.0.0.1:1"})

    def refusal(**fields):
        return rig.admin.refused("POST /apply", definitions=[{"document": receiver(**fields)}], deploy=True)

    assert "receive into a connection of type queue" in refusal(connection="house")
    assert "a queue only appends" in refusal(connection="inbox", mode="upsert")
    assert "a queue's name has" in refusal(connection="inbox", table="a.b")
    assert "is not name or schema.name" in refusal(table="a.b.c")
    assert 'no field "di"' in refusal(key=["di"])
    assert "differ only in case" in refusal(fields=FIELDS | {"ID": {"type": "text"}})
    viewer = rig.admin.user("viewer", "developer", view="db")
    assert viewer.refused("POST /apply", definitions=[{"document": receiver()}], deploy=True).startswith(
        "forbidden"
    )


def test_a_key_belongs_to_one_app_and_one_api_and_outlasts_a_new_version(orders, sqlite):
    orders.publish(receiver("more"))
    auth = {"type": "digest", "secret": "s3cret"}
    orders.apply({"kind": "app", "name": "other", "auth": auth, "apis": ["orders"]})
    body = b'{"id": 3}'

    assert [post(orders, rows(1), "key"), post(orders, rows(2), "key", "open/more")] == [1, 1]
    for _ in range(2):
        headers = signed("s3cret", "POST", "other/orders", body, "application/json") | {
            "Idempotency-Key": "key"
        }
        assert orders.http.post("other/orders", content=body, headers=headers).json()["rowCount"] == 1
    orders.publish(receiver(fields={"code": {"type": "text", "required": True}}, table="codes"))
    assert post(orders, rows(1), "key") == 1

    assert ids(sqlite) == [1, 2, 3]
    assert "codes" not in sqlite.tables()


def test_a_key_is_forgotten_after_its_time(store, orders, sqlite, monkeypatch):
    assert [post(orders, rows(1), "old"), post(orders, rows(2), "last")] == [1, 1]

    def after(hours):
        for module in ("receiving", "destinations", "recording"):
            later = datetime.now(UTC) + timedelta(hours=hours)
            monkeypatch.setattr(f"headwater.control.apis.{module}.clock", lambda _, later=later: later)
        with open_workspace() as workspace:
            prune(workspace)

    after(47)
    assert post(orders, rows(3), "old") == REUSED
    after(49)
    assert store.rows("api_receipts") == []
    assert [post(orders, rows(3), "last"), post(orders, rows(3), "last"), ids(sqlite)] == [1, 1, [1, 2, 3]]


@briefly_on("postgresql", "sqlite")
def test_a_receipt_that_never_reached_the_store_is_found_in_the_table(store, rig, database, monkeypatch):
    rig.connect(database)
    rig.publish(receiver())

    def store_is_away(*_):
        raise StoreFailed("it is away")

    with monkeypatch.context() as patch:
        patch.setattr(destinations._Table, "_keep", store_is_away)
        assert post(rig, rows(1), "a") == 1
        # Its commit would overwrite the only receipt of the first.
        assert post(rig, rows(2), "b").startswith("503")
    assert store.rows("api_receipts") == []
    assert [post(rig, rows(9), "a"), post(rig, rows(1), "a")] == [REUSED, 1]
    store.execute("DELETE FROM api_receipts")
    assert [post(rig, rows(0)), post(rig, rows(2), "b"), post(rig, rows(1), "a")] == [1, 1, 1]

    assert ids(database) == [0, 1, 2]


@briefly_on("postgresql")
def test_calls_with_one_key_at_once_on_two_hosts_are_stored_once(rig, database):
    rig.connect(database)
    rig.publish(receiver())

    with running_service() as other, ThreadPoolExecutor(6) as threads:
        calls = [(rows(n), f"key {n}", f"{url}open/orders") for n in range(3) for url in (rig.url, other) * 2]
        assert list(threads.map(lambda call: post(rig, *call), calls)) == [1] * 12

    assert ids(database) == [0, 1, 2]


@pytest.mark.long
@on(*SERVERS)
def test_a_connection_is_kept_with_no_lock_and_replaced_when_it_is_cut(rig, database, csv):
    rig.connect(database)
    rig.publish(receiver())
    others = (
        "SELECT id FROM information_schema.processlist WHERE db = DATABASE() AND id <> CONNECTION_ID()"
        if database.is_mysql
        else "SELECT pid FROM pg_stat_activity WHERE datname = current_database() AND application_name = 'headwater'"
    )

    def only_session():
        return eventually(lambda: len(found := database.query(others)) == 1 and found[0][0])

    assert post(rig, rows(1), "a") == 1
    first = only_session()
    assert (post(rig, rows(2), "b"), only_session()) == (1, first)
    headwater.copy(csv("id\n3\n"), database.url, to="orders")
    database.cut(first)
    eventually(lambda: not database.query(others))
    assert (post(rig, rows(4), "c"), ids(database)) == (1, [1, 2, 3, 4])


@pytest.mark.long
@on("postgresql", "mariadb", "sqlite")
def test_a_call_that_waits_too_long_is_given_up_and_can_be_retried(rig, database):
    database.execute("CREATE TABLE orders (id INT, name TEXT)")
    rig.connect(database)
    rig.publish(receiver(timeout="1s"))
    locks = {"postgresql": ["BEGIN", "LOCK orders"], "mariadb": ["LOCK TABLES orders WRITE"]}

    with closing(database.connect()) as holder:
        for statement in locks.get(database.system, ["BEGIN IMMEDIATE"]):
            holder.cursor().execute(statement)
        assert post(rig, rows(1), "key") == "504 this API took longer than 1 s"
    rig.publish(receiver())

    assert (post(rig, rows(1), "key"), ids(database)) == (1, [1])


@pytest.mark.parametrize(
    ("system", "into", "cases"),
    [
        ("sqlite", "db", 15),
        pytest.param("sqlite", "inbox", 60, marks=pytest.mark.long),
        *(pytest.param(own, "db", 60, marks=[pytest.mark.long, pytest.mark.servers]) for own in SERVERS),
        pytest.param("duckdb", "db", 60, marks=pytest.mark.long),
    ],
)
def test_schemathesis_finds_no_server_error(rig, new_database, system, into, cases):
    rig.connect(new_database(system))
    rig.apply(INBOX)
    rig.publish(receiver(fields=EVERY_TYPE, connection=into, table="secret"))
    document = exact(rig.get("openapi.json"))
    assert "secret" not in str(document)
    assert rig.admin("GET /apps/open/openapi")["paths"] == document["paths"]
    (schema := schemathesis.openapi.from_dict(document)).validate()
    checks = [schemathesis.checks.not_a_server_error, schemathesis.checks.response_schema_conformance]
    statuses = set()

    for mode in schemathesis.GenerationMode:

        @examples(max_examples=cases, suppress_health_check=list(HealthCheck))
        @given(schema["/orders"]["POST"].as_strategy(generation_mode=mode))
        def fuzz(case):
            statuses.add(case.call_and_validate(base_url=f"{rig.url}open", checks=checks).status_code)

        fuzz()
    assert {200, 400} <= statuses


def _started(command):
    process = command.start("service", "--port", 0)
    return process, re.fullmatch(r"The data service is at (\S+)\n", process.stdout.readline())[1]


@pytest.mark.long
@on(*SERVERS, "sqlite")
def test_a_kill_between_the_commit_and_the_receipt_repeats_no_row(rig, command, database, home):
    rig.connect(database)
    rig.publish(receiver())
    (process, url), store = _started(command), Database("sqlite", str(home / "headwater.db"))

    with closing(store.connect()) as holder, ThreadPoolExecutor(1) as threads:
        holder.execute("BEGIN IMMEDIATE")
        lost = threads.submit(post, rig, rows(1), "a", f"{url}open/orders")
        eventually(lambda: "orders" in database.tables() and ids(database))
        process.kill()
        assert isinstance(lost.exception(), httpx.TransportError)

    assert store.rows("api_receipts") == []
    assert [post(rig, rows(2), "b"), post(rig, rows(1), "a"), ids(database)] == [1, 1, [1, 2]]


def _post_through_kills(admin, command, database, into, kills):
    """Callers retry each call until it is acknowledged. Gives the ids that they sent."""
    urls, acknowledged, stop, numbers = [], [], threading.Event(), count()

    def start():
        process, url = _started(command)
        urls.append(url)
        return process

    def call():
        while not stop.is_set():
            own = [(first := 3 * next(numbers)), first + 1, first + 2]
            while not tried(own):
                assert time.monotonic() < deadline
                time.sleep(0.05)
            acknowledged.extend(own)

    def tried(own):
        with suppress(httpx.TransportError):
            reply = post(rig, rows(*own), f"call {own[0]}", f"{urls[-1]}open/orders")
            assert reply == 3 or reply.startswith(("503", "504")), reply
            return reply == 3
        return False

    process, chance, deadline = start(), random.Random(1), time.monotonic() + 100 + 20 * kills
    rig = Rig(admin, urls[0])
    rig.connect(database)
    rig.apply(INBOX)
    rig.publish(receiver(connection=into))
    eventually(lambda: rig.get("orders").status_code == 405)
    with closing(rig.http), ThreadPoolExecutor(4) as threads:
        callers = [threads.submit(call) for _ in range(4)]
        try:
            for _ in range(kills):
                before = len(acknowledged)
                eventually(lambda: len(acknowledged) > before + 15)  # noqa: B023
                time.sleep(chance.random() / 20)
                process.kill()
                process.wait()
                process = start()
        finally:
            stop.set()
    assert [caller.result() for caller in callers] == [None] * 4
    process.kill()
    process.wait()
    if into == "inbox":
        headwater.copy("inbox", database.url, table="orders")
    return sorted(acknowledged)


@pytest.mark.parametrize("into", ["db", *long("inbox")])
def test_each_acknowledged_row_is_there_once_after_a_kill(admin, command, sqlite, into):
    assert _post_through_kills(admin, command, sqlite, into, 1) == ids(sqlite)


@pytest.mark.long
def test_each_acknowledged_row_is_in_its_table_once_after_many_kills(admin, command, database):
    assert _post_through_kills(admin, command, database, "db", 8) == ids(database)


@pytest.mark.long
def test_each_acknowledged_row_is_in_its_queue_once_after_many_kills(store, admin, command, sqlite):
    assert _post_through_kills(admin, command, sqlite, "inbox", 8) == ids(sqlite)
