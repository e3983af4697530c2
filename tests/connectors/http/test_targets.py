"""Rows that are sent to a service, which can neither undo a write nor keep a checkpoint."""

import inspect
from collections import defaultdict

import pytest

import headwater
from headwater import DirtyLimitExceeded, HeadwaterError, copy, dirty_rows
from headwater.connectors.cancellation import Cancellation
from headwater.connectors.registry import connect
from headwater.engine.remembering import Remembering
from headwater.spec.endpoints import Target
from tests.connectors.contract import Contract, Place
from tests.connectors.reading import connection
from tests.web_service import HANG_UP, Answer

FIVE = "id\n1\n2\n3\n4\n5\n"


class InLists(Place):
    def put(self, *arguments, **options):
        return super().put(*arguments, http={"batch": 1000}, **options)


class TestService(Contract):
    @pytest.fixture
    def place(self, web):
        kept = defaultdict(list)

        def serve(call):
            if call.headers["Authorization"] != "Bearer right":
                return Answer(401)
            if call.method == "POST":
                kept[call.path].append(call.body.removeprefix(b"[").removesuffix(b"]"))
                return Answer(201)
            if call.path not in kept:
                return Answer(404)
            return b"[%s]" % b",".join(kept[call.path])

        web.gives(serve)
        return InLists(
            {"type": "http", "base_url": f"{web.url}/v2", "auth": "bearer", "token": "right"},
            lambda name: {"path": name},
            lambda name: (web.url, f"/v2/{name}"),
            modes=("append",),
            wrong_secret={"token": "not-the-token"},
        )


@pytest.fixture
def send(web, csv):
    def run(text=FIVE, path="orders", max_dirty=0, batch_rows=None, **http):
        options = {"max_dirty": max_dirty, "batch_rows": batch_rows, "target_options": {"http": http}}
        return copy(csv(text), f"{web.url}/{path}", **options)

    return run


def test_lists_of_rows_go_into_a_body(send, web):
    web.gives({})

    send(
        "id,price\n1,0.10\n2,\n3,7.25\n", batch=2, rows="$.数据.rows", body='{"v": 1.50}', query={"a": "b c"}
    )

    assert {call.target for call in web.calls} == {"/orders?a=b%20c"}
    assert [call.body.decode() for call in web.calls] == [
        '{"v":1.50,"数据":{"rows":[{"id":1,"price":0.10},{"id":2,"price":null}]}}',
        '{"v":1.50,"数据":{"rows":[{"id":3,"price":7.25}]}}',
    ]


@pytest.mark.parametrize(
    ("path", "options", "said"),
    [
        ("orders", {"to_format": "csv"}, "is sent json, not csv"),
        ("orders/{di}", {}, '"di"'),
        ("orders/{id}", {"target_options": {"http": {"batch": 2}}}, "no batch"),
    ],
)
def test_a_target_that_cannot_work_is_sent_nothing(web, csv, path, options, said):
    with pytest.raises(HeadwaterError, match=said):
        copy(csv(FIVE), f"{web.url}/{path}", **options)

    assert web.calls == []


def test_a_column_in_the_path_stays_one_part_of_it(send, web):
    web.gives({}, Answer(404))

    run = send("sku,n\na/b?c,1\n..,2\n,3\ngone,4\n", "items/{sku}", max_dirty=3, method="PUT")

    assert [(call.method, call.target) for call in web.calls] == [
        ("PUT", "/items/a%2Fb%3Fc"),
        ("PUT", "/items/gone"),
    ]
    assert [row["values"]["n"] for row in dirty_rows(run.run_id)] == ["2", "3", "4"]


@pytest.mark.parametrize(("batch", "batch_rows"), [(None, None), (2, None), (5, None), (5, 3)])
def test_refused_rows_are_dirty_and_the_others_are_taken_once(send, web, batch, batch_rows):
    taken = []

    def serve(call):
        ids = [row["id"] for row in (call.json if batch else [call.json])]
        return Answer(422, b"no such customer") if {2, 5} & set(ids) else taken.extend(ids)

    web.gives(serve)
    run = send(batch=batch, batch_rows=batch_rows, max_dirty=2)

    assert (taken, run.rows_written) == ([1, 3, 4], 3)
    cause = "the service answered HTTP 422: no such customer"
    assert [(row["place"], row["cause"]) for row in dirty_rows(run.run_id)] == [
        ("line 3", cause),
        ("line 6", cause),
    ]


def test_a_failure_says_what_the_service_has_taken(send, web):
    web.gives({"ok": True}, {"ok": True}, {"ok": False, "why": "full"})

    with pytest.raises(DirtyLimitExceeded, match=r"ok is false: full.*has taken 2 rows") as failure:
        send(success={"path": "ok", "equals": True, "message": "why"})

    assert "unchanged" not in str(failure.value)


@pytest.mark.parametrize(
    "answer",
    [
        HANG_UP,
        Answer(500),
        Answer(503, headers={"RateLimit-Remaining": 0, "RateLimit-Reset": 9}),
        Answer(207),
        Answer(307, headers={"Location": "/b"}),
    ],
)
def test_a_post_that_may_have_been_taken_is_not_sent_again(send, web, waits, answer):
    web.gives(Answer(429, headers={"Retry-After": "7"}), answer)

    with pytest.raises(HeadwaterError, match="may have taken|redirect is not followed"):
        send()

    assert ([call.json for call in web.calls], waits) == ([{"id": 1}] * 2, [7])


@pytest.mark.parametrize(("kind", "different"), [("random", 4), ("content", 2)])
def test_a_post_with_a_key_is_sent_again_under_that_key(send, web, waits, kind, different):
    web.gives(HANG_UP, Answer(500), {})

    for _ in range(2):
        send("id\n1\n2\n", idempotency_header="Idempotency-Key", idempotency_key=kind)

    keys = [call.headers["Idempotency-Key"] for call in web.calls]
    assert (len(keys), len(set(keys[:3])), len(set(keys))) == (6, 1, different)


def test_the_store_keeps_the_cursor_until_the_service_has_all_rows(store, web, sqlite, file):
    sqlite.execute("CREATE TABLE t (id integer PRIMARY KEY, at integer); INSERT INTO t VALUES (1, 5), (2, 8)")

    def load(*answers, url=f"{web.url}/orders", **http):
        web.gives(*answers, {})
        copy(sqlite.url, url, table="t", cursor="at", target_options={"http": http})
        return [call.json["id"] for call in web.calls]

    assert [load(), load()] == [[1, 2], []]
    sqlite.insert("t", [(3, 8), (4, 9)])
    with pytest.raises(HeadwaterError, match="has taken 1 row"):
        load({}, Answer(403))
    assert [load(), load()] == [[3, 4], []]
    assert load(url=f"{web.url}/orders?shop=2") == load(query={"shop": 3}, name="shop") == [1, 2, 3, 4]
    assert load(query={"shop": 3, "day": 2}, name="shop") == []


def test_the_store_keeps_a_sources_position_for_each_connection(web, new_web, file):
    origin = new_web().gives([{"id": 1}])
    web.gives({})
    source = "{connection: origin, path: rows, http: {since: {field: id, parameter: from}}}"
    documents = [f"{{kind: connection, name: origin, url: '{origin.url}'}}"]
    for name in ("east", "west"):
        step = f"{{name: s, type: copy, source: {source}, target: {{connection: {name}, path: rows}}}}"
        documents += [
            f"{{kind: connection, name: {name}, url: '{web.url}', auth: bearer, token: {name}}}",
            f"{{kind: workflow, name: to_{name}, steps: [{step}]}}",
        ]
    headwater.apply(file("all.yaml", "\n---\n".join(documents)), deploy=True)

    for name in ("to_east", "to_west", "to_east"):
        headwater.run(name)

    assert [call.query.get("from") for call in origin.calls] == [None, None, "1"]
    assert [call.headers["Authorization"] for call in web.calls] == ["Bearer east", "Bearer west"]


def test_a_writer_keeps_its_protocols_when_it_is_given_checkpoints(web):
    target = Target(connection="there", path="rows")
    with connect(connection(url=web.url)).open_target(target, Cancellation()) as writer:
        # This is how `isinstance` looks from Python 3.12 on.
        assert inspect.getattr_static(Remembering(writer, None), "may_have_written", None)
