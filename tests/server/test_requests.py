"""Paging, the shape of errors, and the limits of a request."""

import base64
import json

import pytest

from headwater.control import overview
from headwater.errors import StoreFailed
from tests.serving import Caller


def pages(caller, route, **options):
    found, after = [], {}
    while after is not None:
        page = caller(route, limit=2, **options, **after)
        found += page["items"]
        after = page["next"] and {"after": page["next"]}
    return found


def raw(admin, content, path="/apply", **headers):
    headers = {"Authorization": f"Bearer {admin.token}", "Content-Type": "application/json", **headers}
    reply = admin.http.post(f"/api/v1{path}", content=content, headers=headers)
    return reply.status_code, reply.json()["error"]["message"]


def test_every_list_gives_by_pages_what_it_gives_whole(store, admin, sqlite, db, task):
    admin.apply("---\n".join(db(sqlite, name) for name in ("db", "db2", "db3")))
    for number, folder in enumerate(("B", "A", "B/C", "B/D", "E")):
        admin.apply("---\n".join(task(f"t{number}{n}") for n in range(5)), folder=folder)
        admin.apply(task(sql=f"SELECT {number}"))
        admin("POST /runs", ref="task")
        admin.user(f"user{number}", view=f"/{folder}")
        sqlite.execute(f"CREATE TABLE t{number} (a int)")
    admin("POST /bin", refs=["t00", "t01", "t02", "t13", "t24"])

    for route, options in [
        *(
            (f"GET /{name}", {})
            for name in (
                "resources",
                "connections",
                "bin",
                "runs",
                "users",
                "roles",
                "grants",
                "audit",
                "folders",
            )
        ),
        ("GET /resources", {"recent": True}),
        ("GET /resources", {"folder": "B", "kind": "workflow,script", "search": "3"}),
        ("GET /resources", {"folder": "E", "below": False}),
        ("GET /resources/task/versions", {}),
        ("GET /folders", {"below": True}),
        ("GET /tokens", {"everyone": True}),
        ("GET /connections/db/tables", {}),
    ]:
        whole = admin(route, limit=1000, **options)
        assert (len(whole["items"]) > 2, whole["next"]) == (True, None), route
        assert pages(admin, route, **options) == whole["items"], route
        for key in ("nonsense", -1, 1 << 70, "\0", ["9999-12-31T23:59:59-23:00", "a"], {}):
            after = base64.urlsafe_b64encode(json.dumps(key).encode()).decode()
            assert admin.send(*route.split(), after=after, **options).status_code in (200, 409, 422), route


def test_a_page_skips_nothing_when_an_earlier_item_goes(store, admin, task):
    admin.apply("---\n".join(task(name) for name in "abcd"), deploy=False)
    first = admin("GET /resources", limit=2)

    admin("POST /bin", refs=["a"])

    assert admin.names("GET /resources", after=first["next"]) == ["c", "d"]


def test_the_second_of_two_edits_is_told_and_loses_nothing(admin, task):
    revision = admin("POST /resources", definition={"yaml": task()})["revision"]
    admin("PUT /resources/task/draft", definition={"yaml": task(sql="SELECT 2")}, revision=revision)

    assert admin.refused(
        "PUT /resources/task/draft", definition={"yaml": task(sql="SELECT 3")}, revision=revision
    ).startswith("stale: admin changed")
    assert "SELECT 2" in admin("GET /resources/task")["yaml"]


def test_a_fault_in_a_definition_names_its_line_and_field(admin, task):
    checked = admin("POST /definitions/check", definition={"yaml": task() + "control:\n  max_dirty: lots\n"})
    assert checked["document"] is None
    assert checked["problems"] == [
        {"path": ["control", "max_dirty"], "line": 5, "message": "max_dirty: expected a whole number"}
    ]

    checked = admin("POST /definitions/check", definition={"yaml": "\ufeff" + task().replace("\n", "\r\n")})
    assert checked["document"]["name"] == "task"
    assert checked["problems"] == [
        {"path": ["steps", 0, "connection"], "line": 3, "message": 'no connection "db".'}
    ]


def test_the_server_s_environment_is_out_of_reach(admin, monkeypatch):
    monkeypatch.setenv("PRIVATE", "of the server")
    fields = {"kind": "script", "name": "s", "connection": "db", "description": "${env:PRIVATE}"}

    assert "never by the server" in admin.refused("POST /resources", definition={"yaml": json.dumps(fields)})
    assert admin("POST /resources", definition={"document": fields})["description"] == "${env:PRIVATE}"
    shown = admin("GET /resources/s")
    assert (
        admin("POST /definitions/check", definition={"yaml": shown["yaml"]})["document"] == shown["document"]
    )


def test_every_error_has_one_shape(admin, monkeypatch, caplog):
    def fail(error):
        def raising(*_):
            raise error

        monkeypatch.setattr(overview, "reading", raising)
        return admin.send("GET", "/overview")

    private = "private " + "text"
    replies = {
        (404, "not_found"): admin.send("GET", "/nothing"),
        (405, "not_allowed"): admin.send("PUT", "/runs"),
        (401, "unauthenticated"): Caller(admin.http).send("GET", "/runs"),
        (422, "invalid"): admin.send("POST", "/users", name="a", password=[private]),
        (500, "internal"): fail(KeyError(private)),
        (503, "unavailable"): fail(StoreFailed("cannot use the store at its place")),
    }

    for (status, code), reply in replies.items():
        assert (reply.status_code, reply.json()["error"]["code"]) == (status, code)
        assert list(reply.json()["error"]) == ["code", "message", "advice", "problems"]
        assert reply.headers["x-content-type-options"] == "nosniff"
        assert private not in reply.text + caplog.text
        assert "its place" not in reply.text
    assert "KeyError in /api/v1/overview" in caplog.text


@pytest.mark.parametrize(
    ("content", "status", "message"),
    [
        (lambda: b" " * 4_000_001, 413, "at most 4,000,000 bytes"),
        (lambda: (b" " * 100_000 for _ in range(41)), 413, "at most 4,000,000 bytes"),
        (lambda: b"[" * 61 + b"]" * 61, 413, "deeper than 60"),
        (lambda: b"[" * 1_000_000, 413, "deeper than 60"),
        (lambda: b"[" + b"0," * 200_000 + b"0]", 413, "more than 200,000 values"),
        (lambda: b'{"definitions": [}', 422, "line 1, column 18"),
        (lambda: b'{"message": NaN}', 422, "not JSON"),
        (lambda: b'{"message": 1e999}', 422, "not JSON"),
        (lambda: b'{"message": ' + b"9" * 5000 + b"}", 422, "not JSON"),
        (lambda: '{"message": "é"}'.encode("latin-1"), 422, "UTF-8"),
        (lambda: rb'{"message": "\ud800"}', 422, "half a character"),
        (lambda: b'{"definitions": [], "deplyo": true}', 422, "deplyo: extra inputs are not permitted"),
    ],
)
def test_a_body_past_a_limit_or_past_reading_is_refused(admin, content, status, message):
    found = raw(admin, content())

    assert (found[0], message in found[1]) == (status, True), found


def test_a_stranger_may_send_only_a_little(admin):
    assert raw(admin, b" " * 4001, "/session", **{"X-Requested-With": "test"})[0] == 413


def nest(levels):
    return "".join(f"a{n + 1}: &a{n + 1} [{', '.join([f'*a{n}'] * 9)}]\n" for n in range(levels))


@pytest.mark.parametrize(
    ("yaml", "message"),
    [
        (lambda: "a0: &a0 x\n" + nest(30), "more than 200,000 values"),
        (lambda: f"a0: &a0 {'x' * 20_000}\n" + nest(4), "more than 20,000,000 characters"),
        (lambda: f"a0: &a0 x\n{nest(5)}---\n" * 100, "more than 200,000 values"),
        (lambda: "a: &a [*a]", "deeper than 50"),
        (lambda: "#" * 500_001, "at most 500,000 characters"),
        (lambda: "%YAML 1.9\n---\na: b", "YAML"),
        (lambda: r'a: "\UFFFFFFFF"', "not valid"),
        (lambda: r'a: "\ud800"', "half a character"),
    ],
)
def test_yaml_that_would_swell_or_cannot_be_read_is_refused(admin, yaml, message):
    assert message in admin.refused("POST /apply", definitions=[{"yaml": yaml()}])


def test_the_limit_on_aliases_holds_for_all_files_of_a_request_together(admin):
    files = [{"yaml": f"a0: &a0 x\n{nest(5)}"}] * 100

    assert len(admin.refused("POST /apply", definitions=files).splitlines()) < 4
