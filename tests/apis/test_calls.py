"""How calls are read, and what refuses them before any database is asked."""

import socket
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from datetime import datetime
from itertools import cycle
from zoneinfo import ZoneInfo

import httpx
import pytest
import schemathesis
from hypothesis import HealthCheck, given
from hypothesis import settings as examples

from headwater.engine.apis.threads import Threads
from tests.apis.rig import Rig, briefly_on, exact
from tests.databases import eventually
from tests.short_form import long

ECHO = {
    "id": {"type": "integer"},
    "word": {"type": "text", "default": "none"},
    "tags": {"type": "text", "many": True, "default": ["x"]},
}
ECHOING = "SELECT ${id} AS id, ${word} AS word, 'a,b' IN (${tags}) AS tagged"


def test_values_come_from_the_path_the_query_string_and_the_body(shop):
    shop.serve("echo", ECHOING, parameters=ECHO, method="POST")
    shop.serve("by_word", ECHOING, parameters=ECHO | {"word": {"type": "text"}}, path="words/{word}")
    shop.serve("fixed", "SELECT 'fixed' AS word", path="words/all")

    def posted(query="", **body):
        return shop.http.post(f"open/echo{query}", **body).json()

    expected = [{"id": 7, "word": "é", "tagged": 1}]
    assert posted(json={"id": 7, "word": "é", "tags": ["a,b", "c"]})["output"] == expected
    assert posted("?id=7", data={"word": "é", "tags": ["a,b"]})["output"] == expected
    assert posted(content='\ufeff{"id": "7", "word": "é", "tags": "a,b"}')["output"] == expected
    as_finedatalink = {"paging": {"pageSize": 10, "pageNum": 1}, "params": [{"name": "id", "value": 7}]}
    assert posted(json=as_finedatalink) == {
        "code": 0,
        "message": "success",
        "output": [{"id": 7, "word": "none", "tagged": 0}],
        "rowCount": 1,
        "pageNum": 1,
        "pageSize": 10,
        "totalNum": None,
    }
    assert shop.rows("words/a%2Fb%20柳?id=1&_=123")[0]["word"] == "a/b 柳"
    assert shop.rows("words/all/") == [{"word": "fixed"}]
    assert (shop.get("words//").status_code, shop.http.head("open/words/all").status_code) == (404, 200)
    assert (
        httpx.get(shop.url.replace("/service/", "/webroot/service/publish/open/items")).json()["rowCount"]
        == 1
    )


def test_a_wrong_call_is_told_which_parameter(shop):
    shop.serve("echo", ECHOING, parameters=ECHO, max_page_size=50)
    shop.serve("post", ECHOING, parameters=ECHO, method="POST")
    for query, refusal in {
        "": '400 parameter "id" is required',
        "id=1.5": '400 parameter "id" must be a whole number of at most 64 bits',
        "id=9223372036854775808": '400 parameter "id" must be a whole number of at most 64 bits',
        "id=1&id=2": '400 parameter "id" must be one value, not a list or an object',
        "id=1&wrod=a": '400 no parameter "wrod". Did you mean "word"?',
        "id=1&word=%00": '400 parameter "word" cannot hold the NUL character',
        "id=1&word=%ff": '400 parameter "word" is not in UTF-8',
        f"id=1&word={'a' * 4001}": '400 parameter "word" has more than 4,000 characters',
        "id=1" + "&tags=a" * 1001: '400 parameter "tags" has more than 1,000 items',
        "id=1&pageSize=51": '400 parameter "pageSize" must be a whole number from 1 to 50',
        "id=1&pageNum=0": '400 parameter "pageNum" must be a whole number from 1 to 1,000,000,000',
        "id=1&returnTotalNum=maybe": '400 parameter "returnTotalNum" must be true or false',
    }.items():
        assert shop.refusal(f"echo?{query}") == refusal
    for body in (
        b"{",
        b"[1]",
        b'{"id": 1e999999999999}',
        b'{"id": "\\ud800"}',
        b"[" * 100_000,
        b'{"params": [{}]}',
    ):
        assert shop.http.post("open/post", content=body).status_code == 400, body
    assert shop.refusal("nothing") == "404 this app has no such API"
    assert shop.http.get("nobody/items").status_code == 404
    assert (shop.refusal("post"), shop.get("post").headers["Allow"]) == ("405 this API takes POST", "POST")


def test_what_is_too_large_is_refused_before_it_has_all_come(shop, monkeypatch):
    shop.serve("post", ECHOING, parameters=ECHO, method="POST")
    address = httpx.URL(shop.url)

    def answer(start, more=b""):
        with closing(socket.create_connection((address.host, address.port), 60)) as line:
            line.sendall(b"POST /service/open/post HTTP/1.1\r\nHost: here\r\n" + start)
            with suppress(ConnectionError):
                for _ in range(100 * bool(more)):
                    line.sendall(more)
            return line.recv(1000)

    assert answer(b"Content-Length: 99999999999\r\n\r\n").startswith(b"HTTP/1.1 413")
    assert answer(b"Transfer-Encoding: chunked\r\n\r\n", b"8000\r\n" + bytes(0x8000) + b"\r\n").startswith(
        b"HTTP/1.1 413"
    )
    assert answer(b"Endless: ", b"a" * 30_000).startswith(b"HTTP/1.1 400")
    monkeypatch.setattr("headwater.engine.apis.lookups.MAX_REPLY_BYTES", 5)
    assert shop.refusal("items").endswith('give a smaller "pageSize"')


def test_large_bodies_share_a_bounded_room_and_a_slow_head_is_given_up(shop, monkeypatch):
    monkeypatch.setattr("headwater.server.service.lines.ROOM_BYTES", 110_000)
    shop.serve("post", ECHOING, parameters=ECHO, method="POST")
    address = httpx.URL(shop.url)

    def status(size):
        return shop.http.post("open/post", content=b'{"id": 1}'.ljust(size)).status_code

    with closing(socket.create_connection((address.host, address.port), 60)) as line:
        line.sendall(b"POST /service/open/post HTTP/1.1\r\nContent-Length: 999999\r\n\r\n" + bytes(60_000))
        eventually(lambda: status(100_000) == 503)
        assert status(60_000) == 200
    eventually(lambda: status(100_000) == 200)

    monkeypatch.setattr("headwater.server.listening.HEAD_SECONDS", 0.05)
    for start in (b"", b"GET /service/open/items HTTP/1.1\r\nHo"):
        with closing(socket.create_connection((address.host, address.port), 60)) as line:
            line.sendall(start)
            with suppress(ConnectionResetError):
                assert line.recv(1) == b""


def test_a_call_that_gives_up_waiting_leaves_nothing_behind():
    threads, held, work = Threads(1), threading.Event(), lambda: "late"
    first, second, third = threads.submit(held.wait), threads.submit(work), threads.submit(str, 3)
    left = weakref.ref(work)

    assert threads.withdraw(second)
    del work
    assert left() is None
    held.set()
    assert (first.result(), third.result(), second.done(), threads.withdraw(third)) == (
        True,
        "3",
        False,
        False,
    )


def test_a_default_may_be_the_time_of_the_call(shop):
    day = {"type": "date", "default": "${cyctime | yyyy-MM-dd}"}
    shop.serve("today", "SELECT ${day} AS day", parameters={"day": day}, timezone="Pacific/Kiritimati")
    days = [datetime.now(ZoneInfo("Pacific/Kiritimati")).date().isoformat()]

    assert shop.column("today")[0] in [*days, datetime.now(ZoneInfo("Pacific/Kiritimati")).date().isoformat()]


@pytest.mark.parametrize(
    ("source", "fields", "message"),
    [
        ("SELECT ${floor}", {"parameters": {"floor": {}}}, "type"),
        (
            "SELECT ${flor}",
            {"parameters": {"floor": {"type": "number"}}},
            'no parameter "flor". Did you mean',
        ),
        ("SELECT 1", {"parameters": {"id": {"type": "text"}}}, 'does not use the parameter "id"'),
        ("SELECT * FROM t_${id}", {"parameters": {"id": {"type": "text"}}}, "cannot be part of a name"),
        ("SELECT 1 WHERE 1 [[AND 2", {}, "must end with ]]"),
        (
            "SELECT 1 WHERE 1 NOT IN (${a})",
            {"parameters": {"a": {"type": "text", "many": True, "required": False}}},
            "put its condition in [[AND …]]",
        ),
        ("SELECT 1", {"path": "a/{id}"}, 'no parameter "id"'),
        ("SELECT upper(${a})", {"parameters": {"a": {"type": "text"}}}, "give it a name with AS"),
        ("SELECT 1 AS a, 2 AS b", {"fields": {"a": {"name": "b"}}}, 'two fields of the reply are named "b"'),
    ],
)
def test_a_faulty_api_is_not_published(admin, sqlite, source, fields, message):
    sqlite.execute("CREATE TABLE t (a)")
    (rig := Rig(admin, "")).connect(sqlite)

    assert message in rig.unpublishable(source, **fields)


def test_two_apis_or_apps_cannot_share_a_path(shop):
    shop.serve("other", "SELECT 1")
    app = {"kind": "app", "name": "second", "path": "open", "auth": {"type": "none"}}

    def refusal(document):
        return shop.admin.refused("POST /apply", definitions=[{"document": document}], deploy=True)

    assert '"items" and "other" would take the same calls' in refusal(
        shop.api("other", "SELECT 1", path="items")
    )
    assert 'the app "open" has the path "open"' in refusal(app)


def test_deploys_rollbacks_and_renames_fail_no_call(shop):
    stop = threading.Event()

    def call():
        seen = []
        while not stop.is_set():
            seen += shop.column("v")
        return seen

    shop.serve("v", "SELECT 1 AS a")
    with ThreadPoolExecutor(2) as threads:
        callers = [threads.submit(call) for _ in range(2)]
        try:
            shop.serve("v", "SELECT 2 AS b")
            assert shop.column("v") == [2]
            shop.admin("POST /resources/api:v/rollback")
            assert shop.column("v") == [1]
            for kind, old in (("api", "v"), ("app", "open"), ("connection", "db")):
                shop.admin(f"POST /resources/{kind}:{old}/rename", name="renamed")
                assert shop.column("v") == [1]
        finally:
            stop.set()
        assert {*callers[0].result(), *callers[1].result()} <= {1, 2}
    shop.admin("POST /resources/api:renamed/offline", force=True)
    assert shop.get("v").status_code == 404


def test_a_cached_reply_lasts_until_its_time_or_a_deploy(shop, sqlite):
    query, name = "SELECT name FROM items WHERE id <= ${id}", {"id": {"type": "integer"}}
    shop.serve("long", query, parameters=name, cache="1h")
    shop.serve("short", query, parameters=name, cache="1s")
    assert shop.column("long", id=1) == shop.column("short", id=1) == ["ash"]
    sqlite.execute("UPDATE items SET name = 'elm'")

    assert (shop.column("long", id=1), shop.column("long", id=2)) == (["ash"], ["elm"])
    eventually(lambda: shop.column("short", id=1) == ["elm"])
    shop.serve("long", query, parameters=name, cache="2h")
    assert shop.column("long", id=1) == ["elm"]


def test_a_locked_sqlite_file_holds_up_no_other_call(shop, sqlite):
    assert shop.column("items") == shop.column("items") == [1]
    with closing(sqlite.connect()) as writer, ThreadPoolExecutor(1) as threads:
        writer.execute("BEGIN EXCLUSIVE")
        writer.execute("UPDATE items SET id = 2")
        waiting = threads.submit(shop.column, "items")
        for _ in range(20):
            assert shop.get("nothing").status_code == 404
        writer.execute("COMMIT")

        assert waiting.result() == [2]


@briefly_on("sqlite")
@pytest.mark.parametrize("method", ["POST", *long("GET")])
def test_fuzzing_an_apps_description_finds_no_fault(rig, database, method):
    database.execute(
        "CREATE TABLE t (id INT, name VARCHAR(9), price DECIMAL(8, 2), day DATE, moment TIMESTAMP NULL, sold BOOLEAN);"
        "INSERT INTO t VALUES (1, 'a', 1.5, '2026-01-01', '2026-01-01 00:00:00', TRUE)"
    )
    rig.connect(database)
    kinds = {"name": "text", "price": "number", "day": "date", "moment": "timestamp", "sold": "boolean"}
    parameters = {
        name: {"type": kind, "required": False, "many": many}
        for (name, kind), many in zip(kinds.items(), cycle([method == "GET", method != "GET"]))
    }
    conditions = " ".join(f"[[OR {name} IN (${{{name}}})]]" for name in kinds)
    query = f"SELECT id, name, price, day FROM t WHERE id <> ${{id}} {conditions}"
    rig.serve("t", query, parameters=parameters | {"id": {"type": "integer"}}, method=method, path="t/{id}")
    document = exact(rig.get("openapi.json"))
    assert "SELECT" not in str(document)
    schema = schemathesis.openapi.from_dict(document)
    schema.validate()
    checks = [schemathesis.checks.not_a_server_error, schemathesis.checks.response_schema_conformance]
    modes, statuses = list(schemathesis.GenerationMode), set()

    for mode in modes:

        @examples(max_examples=25, suppress_health_check=list(HealthCheck))
        @given(schema["/t/{id}"][method].as_strategy(generation_mode=mode))
        def fuzz(case):
            statuses.add(case.call_and_validate(base_url=f"{rig.url}open", checks=checks).status_code)

        fuzz()
    assert {200, 400} <= statuses
