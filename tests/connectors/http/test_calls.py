"""Signing in, redirects, retries and the limits on a call."""

import base64
import gzip
import socket
import threading
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime
from urllib.parse import parse_qsl

import pytest

import headwater
from headwater import ConnectionFailed, DefinitionError, HeadwaterError
from headwater.connectors.cancellation import Cancellation
from headwater.connectors.http import signing
from headwater.control.access.actors import local_actor
from headwater.control.connections import check_connection
from headwater.control.previews import preview_node
from headwater.control.settings import load_settings
from headwater.control.workspace import open_workspace
from headwater.errors import Cancelled, Forbidden
from headwater.spec.hosts import allows
from tests.connectors.reading import connection, read_through
from tests.mailbox import certify
from tests.web_service import HANG_UP, Answer

SECRET, ROWS = "s3cret/of+the key", [{"id": 1}]
WAYS = {
    "basic": {"auth": "basic", "user": "ada", "password": SECRET},
    "header": {"auth": "key", "key": SECRET},
    "query": {"auth": "key", "key": SECRET, "key_in": "query", "key_name": "api_key"},
    "bearer": {"auth": "bearer", "token": f"{SECRET}\n"},
}


def basic(pair):
    return f"Basic {base64.b64encode(pair.encode()).decode()}"


def moved(to, status=302):
    return Answer(status, headers={"Location": to})


def oauth(issuer, **more):
    fields = {"auth": "oauth2", "token_url": f"{issuer.url}/token", "client_id": "app"}
    return fields | {"client_secret": SECRET} | more


@pytest.mark.parametrize(
    ("way", "name", "value"),
    [
        ("basic", "Authorization", basic(f"ada:{SECRET}")),
        ("header", "X-API-Key", SECRET),
        ("query", "api_key", SECRET),
        ("bearer", "Authorization", f"Bearer {SECRET}"),
    ],
)
def test_credentials_follow_a_redirect_on_their_host_and_to_no_other(get, web, new_web, way, name, value):
    other = new_web().gives(ROWS)
    web.gives(moved("/v3/orders"), lambda call: moved(f"{other.url}{call.target}"))

    found = get(via=WAYS[way] | {"headers": {"X-Tenant": "7"}}, headers={"X-Own": "8"})

    assert found.ids == [1]
    assert [{**call.headers, **call.query}.get(name) or call.headers[name] for call in web.calls] == [
        value
    ] * 2
    [call] = other.calls
    assert call.target == "/v3/orders"
    assert set(map(str.lower, call.headers)) == {"host", "user-agent", "accept", "accept-encoding"}


def test_another_host_cannot_lead_credentials_anywhere(get, web, new_web):
    other = new_web().gives(moved(f"{web.url}/v2/other"))
    web.gives(moved(other.url), Answer(401))

    with pytest.raises(HeadwaterError, match="Another host gets no credentials"):
        get(via=WAYS["bearer"])

    assert "Authorization" not in web.calls[1].headers


def test_a_link_to_another_host_gets_no_credentials(get, web, new_web):
    other = new_web().gives({"data": [{"id": 2}]})
    web.gives({"data": ROWS, "next": f"{other.url}/more"})

    assert get(via=WAYS["bearer"], paging={"by": "link", "next": "next"}).ids == [1, 2]
    assert "Authorization" not in other.calls[0].headers


def test_a_body_or_a_key_in_a_path_is_not_taken_to_another_host(get, web, new_web):
    other = new_web()
    for to, options in (("", {"method": "POST", "body": "{}"}), (f"/{SECRET}", {"via": WAYS["header"]})):
        web.gives(moved(other.url + to, 307))
        with pytest.raises(HeadwaterError, match="to another host"):
            get(**options)

    assert other.calls == []


@pytest.mark.parametrize("way", WAYS)
def test_a_secret_that_the_service_echoes_is_not_shown(get, web, caplog, way):
    caplog.set_level("DEBUG")
    web.gives(lambda call: Answer(400, {"bad": [call.target, *call.headers.values()[4:]]}))

    with pytest.raises(HeadwaterError, match=r"HTTP 400: .*\*\*\*") as refusal:
        get(via=WAYS[way])

    assert "s3cret" not in str(refusal.value) + caplog.text
    assert basic(f"ada:{SECRET}") not in str(refusal.value)


@pytest.mark.parametrize("client_auth", ["basic", "body"])
def test_a_token_is_fetched_once_and_again_when_it_is_refused(get, web, new_web, client_auth):
    issuer = new_web().gives(*({"access_token": f"token-{n}", "expires_in": 3600} for n in (1, 2)))
    web.gives(ROWS, Answer(401), [{"id": 2}], [])

    via = oauth(issuer, client_auth=client_auth, token_fields={"scope": "read all"})
    assert get(via=via, paging={"by": "page"}).ids == [1, 2]

    assert [call.headers["Authorization"] for call in web.calls] == [f"Bearer token-{n}" for n in "1122"]
    in_body = {"client_id": "app", "client_secret": SECRET} if client_auth == "body" else {}
    asked = issuer.calls[0]
    assert dict(parse_qsl(asked.body.decode())) == {
        "grant_type": "client_credentials",
        "scope": "read all",
        **in_body,
    }
    assert asked.headers["Authorization"] == (None if in_body else basic("app:s3cret%2Fof%2Bthe+key"))


def test_a_token_is_replaced_before_it_runs_out(get, web, new_web, monkeypatch):
    issuer = new_web().gives({"access_token": "token", "expires_in": "100"})
    web.gives(ROWS, [{"id": 2}], [])
    monkeypatch.setattr(signing, "monotonic", lambda: 40 * len(web.calls))

    get(via=oauth(issuer), paging={"by": "page"})

    assert len(issuer.calls) == 2


def test_a_sign_in_that_keeps_failing_ends(get, web, new_web):
    issuer, other = new_web().gives({"access_token": "token"}), new_web()
    web.gives(Answer(401))
    with pytest.raises(ConnectionFailed, match="HTTP 401. Check the connection's auth"):
        get(via=oauth(issuer))
    assert len(web.calls) == 2

    issuer.gives(Answer(400, {"error": "invalid_client", "error_description": f"not {SECRET}"}))
    with pytest.raises(ConnectionFailed, match=r"gave no token.*invalid_client not \*\*\*"):
        get(via=oauth(issuer))

    issuer.gives(moved(other.url, 307))
    with pytest.raises(ConnectionFailed, match="HTTP 307"):
        get(via=oauth(issuer))
    assert other.calls == []


def test_retries_wait_as_long_as_they_are_asked_and_else_ever_longer(get, web, waits):
    later = format_datetime(datetime.now(UTC) + timedelta(seconds=500), usegmt=True)
    asked = [Answer(429, headers={"Retry-After": "90"}), Answer(503, headers={"Retry-After": later})]
    cut = Answer(200, b'[{"id": 7}]', {"Content-Length": 99, "Connection": "close"})
    web.gives(*asked, HANG_UP, Answer(502), cut, ROWS)

    assert get().ids == [1]
    assert waits[0] == 90
    assert 300 < waits[1] <= 500
    assert 2 <= waits[2] <= 4 <= waits[3] <= 8 <= waits[4] <= 16


@pytest.mark.parametrize(
    ("answer", "calls", "said"),
    [
        (Answer(500, b"no database"), 3, "HTTP 500: no database"),
        (Answer(404), 1, "/v2/orders answered HTTP 404"),
        (Answer(429, headers={"Retry-After": "86400"}), 1, "a wait of 86,400 seconds"),
        (Answer(200, gzip.compress(b"[{}]")[:-4], {"Content-Encoding": "gzip"}), 3, "cut short"),
        (Answer(200, gzip.compress(b" " * (3 << 20)), {"Content-Encoding": "gzip"}), 1, "over 2 MB"),
        (Answer(200, gzip.compress(b" " * (3 << 20))), 1, "over 2 MB"),
        (moved("/v2/orders"), 11, "redirects more than 10 times"),
        (moved("ftp://127.0.0.1/rows"), 1, "not an HTTP address"),
        (Answer(200, b"<!DOCTYPE html><p>Sign in"), 1, "is a web page"),
        (Answer(200, b'{"data": [{"id": 1}'), 1, "cut short"),
    ],
)
def test_a_call_that_cannot_succeed_ends_with_its_cause(get, web, waits, answer, calls, said):
    web.gives(answer)

    with pytest.raises(HeadwaterError, match=said):
        get(via={"retries": 2, "max_reply_mb": 2})

    assert len(web.calls) == calls


def test_a_403_that_asks_for_a_wait_is_a_rate_limit(get, web, waits):
    limited = Answer(403, {"message": "secondary rate limit"}, {"Retry-After": "30"})
    web.gives(limited, [{"id": 1}], limited)

    assert (get().ids, waits) == ([1], [30])
    with pytest.raises(HeadwaterError, match='rate limit"}.$'):
        get(via={"retries": 0})


def test_a_403_with_no_allowance_left_is_a_rate_limit_and_another_is_not(get, web, waits):
    reset = {"X-RateLimit-Reset": int(datetime.now(UTC).timestamp()) + 500}
    spent, forbidden = (Answer(403, headers={"X-RateLimit-Remaining": left, **reset}) for left in (0, 59))
    web.gives(spent, [{"id": 1}], forbidden)

    assert get().ids == [1]
    with pytest.raises(HeadwaterError, match="Check the connection's auth"):
        get()
    assert [300 < wait <= 500 for wait in waits] == [True]


def test_a_silent_service_is_left_at_the_timeout_or_at_a_stop(get, web):
    over, stop = threading.Event(), Cancellation()
    web.gives(lambda _: over.wait())
    with pytest.raises(ConnectionFailed, match="did not answer within 0.05 seconds"):
        get(via={"timeout": 0.05, "retries": 0})

    web.gives(lambda _: stop.cancel() or over.wait())
    with pytest.raises(Cancelled):
        read_through(connection(url=web.url), stop, path="orders")
    over.set()


def test_tls_is_checked_and_never_left(get, new_web, web, tmp_path):
    authority, context = certify(tmp_path)
    secure = new_web(tls=context).gives(ROWS, moved(web.url))
    via = {"base_url": secure.url, "tls_ca": str(authority)}

    with pytest.raises(ConnectionFailed, match="certificate verify failed"):
        get(via={"base_url": secure.url})
    assert get(via=via).ids == [1]
    with pytest.raises(HeadwaterError, match="from https to http"):
        get(via=via)


@pytest.mark.parametrize("path", ["../admin", "a/%2e%2e/b", "a\\..\\b", "//127.0.0.1/x", "orders?key=1"])
def test_a_path_stays_below_the_base(get, web, path):
    with pytest.raises(HeadwaterError, match="a path"):
        get(path)

    assert web.calls == []


@pytest.mark.parametrize(
    ("fields", "said"),
    [
        ({"base_url": "https://ada:pw@example.org"}, "stored unencrypted"),
        ({"base_url": "example.org"}, "expected an address"),
        ({"headers": {"Authorization": "Bearer x"}}, "give the connection an auth"),
        ({"headers": {"X-A": "1\r\nX-B: 2"}}, "line break"),
        ({"token": "x"}, "token goes with auth: bearer"),
        ({"auth": "oauth2", "client_id": "a"}, "needs token_url"),
    ],
)
def test_a_wrong_connection_is_refused(fields, said):
    with pytest.raises(DefinitionError, match=said):
        connection(**{"type": "http", "base_url": "https://example.org", **fields})


def test_whoever_may_only_read_sends_no_post(web):
    with pytest.raises(Forbidden, match="POST"):
        read_through(connection(url=web.url).read_only(), path="orders", http={"method": "POST"})


def test_a_stored_connection_does_not_reach_this_machine_by_another_name(web, monkeypatch):
    resolve = socket.getaddrinfo
    monkeypatch.setattr(socket, "getaddrinfo", lambda _, *rest: resolve("127.0.0.1", *rest))
    named, plain = connection(url=f"http://service.test:{web.port}"), connection(url=web.url)
    web.gives(ROWS)

    with pytest.raises(ConnectionFailed, match="the machine that Headwater runs on"):
        read_through(named.shared(), path="orders")

    assert web.calls == []
    assert (named.local_fields(), plain.local_fields()) == ([], ["base_url"])
    assert read_through(named, path="orders").ids == read_through(plain.shared(), path="orders").ids == [1]


@pytest.mark.parametrize(
    ("hosts", "allowed", "refused"),
    [
        ("API.example.com", "api.example.com.:443", "api.example.com.example.org:443"),
        ("*.example.com", "a.b.example.com:80", "badexample.com:80"),
        ("erp:8443, crm", "erp:8443", "erp:443"),
        ("10.0.0.0/8", "10.1.2.3:80", "10.example.org:80"),
        ("[2001:db8::1]", "2001:db8:0::1:80", "2001:db8::2:80"),
        ("*.例子.com", "a.xn--fsqu00a.com:443", "a.com:443"),
    ],
)
def test_the_spellings_of_http_hosts(hosts, allowed, refused):
    places = [place.rpartition(":") for place in (allowed, refused)]

    assert [allows(hosts, host, int(port)) for host, _, port in places] == [True, False]


def test_http_hosts_is_checked_when_it_is_read(file, home):
    file("home/headwater.toml", 'http_hosts = ["a.example.com", "b:81"]')
    assert load_settings(home).http_hosts == "a.example.com,b:81"

    file("home/headwater.toml", 'http_hosts = "https://a.example.com"')
    with pytest.raises(DefinitionError, match="is not a host such as"):
        load_settings(home)


def test_http_hosts_holds_for_every_kind_of_call(web, new_web, file, csv, monkeypatch):
    other = new_web().gives(ROWS)
    monkeypatch.setenv("HEADWATER_HTTP_HOSTS", f"127.0.0.1:{web.port}")
    web.gives(ROWS, Answer(200, ROWS, {"Link": f"<{other.url}>; rel=next"}), moved(other.url))
    tokens = f"auth: oauth2, token_url: '{other.url}', client_id: a, client_secret: b"
    documents = [
        f"{{kind: connection, name: api, type: http, base_url: '{web.url}', {tokens}}}",
        f"{{kind: channel, name: hook, type: webhook, url: '{other.url}'}}",
        "{kind: workflow, name: tell, steps: [{name: s, type: notify, channels: [hook], title: t, text: t}]}",
    ]
    headwater.apply(file("all.yaml", "\n---\n".join(documents)), deploy=True)

    assert headwater.copy(f"{web.url}/orders", "out.csv").rows_written == 1
    for ends in (
        (f"{other.url}/orders", "out.csv"),
        *[(f"{web.url}/orders", "out.csv")] * 2,
        (csv("a\n1\n"), other.url),
    ):
        with pytest.raises(HeadwaterError, match=f"http_hosts does not allow calls to {other.url}"):
            headwater.copy(*ends)
    with pytest.raises(HeadwaterError, match="http_hosts does not allow the host"):
        headwater.run("tell")
    with open_workspace() as workspace:
        tested = check_connection(workspace, local_actor(), "api", cancellation=Cancellation())
        read = {"name": "r", "type": "read", "source": {"connection": "api", "path": "orders"}}
        previewed = preview_node(workspace, local_actor(), [read], "r", cancellation=Cancellation())
    assert "http_hosts does not allow" in str(previewed)
    assert "http_hosts does not allow" in tested.message
    assert other.calls == []
