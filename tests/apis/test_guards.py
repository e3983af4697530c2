"""Credentials, grants and policies."""

from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address, ip_network

import httpx
import pytest
from hypothesis import given
from hypothesis import strategies as st

from headwater.control.apis.catalog import next_catalog
from headwater.control.apis.policies import Addresses, address_number
from headwater.errors import StoreFailed
from headwater.spec.apis.policies import span_of
from tests.apis.rig import running_service, signed
from tests.databases import eventually

PROXIED = pytest.mark.parametrize("settings", [{"trusted_proxies": "127.0.0.1, 192.168.0.0/24"}], ids=[""])
SCOPES = {
    "global": ({}, {"a/items", "a/other", "b/items", "b/other"}),
    "app": ({"apps": ["a"]}, {"a/items", "a/other"}),
    "api": ({"apis": ["items"]}, {"a/items", "b/items"}),
    "grant": ({"apps": ["a"], "apis": ["items"]}, {"a/items"}),
}
EVERY_CALL = sorted(SCOPES["global"][1])


def app_of(name, kind="none", apis=("items", "other"), **auth):
    field = {"app_code": "code", "digest": "secret"}.get(kind)
    auth = {"type": kind} | ({field: f"key-of-{name}"} if field else {}) | auth
    return {"kind": "app", "name": name, "auth": auth, "apis": apis}


def policy(name="guard", **fields):
    return {"kind": "api_policy", "name": name, **fields}


def credential(kind, key, path):
    return {"none": {}, "app_code": {"Authorization": f"AppCode {key}"}, "digest": signed(key, "GET", path)}[
        kind
    ]


@pytest.fixture
def two(shop):
    """Two open apps, each with two APIs."""
    shop.apply(shop.api("other", "SELECT 1 AS a"), app_of("a"), app_of("b"))
    return shop


def statuses(rig, address=None):
    headers = {"X-Forwarded-For": address} if address else {}
    return {path: rig.http.get(path, headers=headers).status_code for path in EVERY_CALL}


@pytest.mark.parametrize("kind", ["none", "app_code", "digest"])
def test_a_credential_opens_only_its_own_apps_grants_while_they_last(two, kind):
    now = datetime.now(UTC)
    grants = [
        {"api": "items", "expires": str(now.date() + timedelta(1))},
        {"api": "other", "expires": now.isoformat()},
    ]
    two.apply(two.api("private", "SELECT 1"), app_of("a", kind, grants), app_of("b", kind, ["private"]))

    def status(path, key="key-of-a", how=kind):
        return two.http.get(path, headers=credential(how, key, path)).status_code

    assert [status(f"a/{api}") for api in ("items", "other", "private", "openapi.json")] == [
        200,
        403,
        404,
        200,
    ]
    assert list(
        two.http.get("a/openapi.json", headers=credential(kind, "key-of-a", "a/openapi.json")).json()["paths"]
    ) == ["/items"]
    if kind != "none":
        others = [how for how in ("none", "app_code", "digest") if how != kind]
        for path in ("a/items", "a/other", "a/nothing", "a/openapi.json"):
            assert {
                status(path, "key-of-b"),
                status(path, "key-of-"),
                *(status(path, how=how) for how in others),
            } == {401}
        assert (status("b/private"), status("b/private", "key-of-b")) == (401, 200)
        assert two.http.get("api/v1/resources", headers=credential(kind, "key-of-a", "")).status_code == 404


def test_a_signature_covers_the_whole_call_and_works_once(store, two):
    word = {"word": {"type": "text"}}
    two.apply(
        two.api("other", "SELECT ${word} AS a", parameters=word),
        two.api("post", "SELECT ${word} AS a", parameters=word, method="POST"),
        app_of("a", "digest", ["other", "post"]),
    )
    body, kind = b'{"word": "a"}', "application/json"

    def posted(headers, content=body):
        return two.http.post("a/post", content=content, headers=headers).json()["message"]

    def got(path, signed_as=None, **how):
        return two.http.get(path, headers=signed("key-of-a", "GET", signed_as or path, **how)).json()[
            "message"
        ]

    assert (
        got("a/other?word=柳 a")
        == got("a/other?word=%E6%9F%B3")
        == got("a/other?word=a", ago=280)
        == "success"
    )
    assert got("a/other?word=b", "a/other?word=a") == "the signature does not fit this call"
    assert got("a/other?word=a%26_=b", "a/other?word=a&_=b") == "the signature does not fit this call"
    assert all("within 5 minutes" in got("a/other?word=a", ago=ago) for ago in (320, -320))
    headers = signed("key-of-a", "POST", "a/post", body, kind)
    assert posted(headers, b'{"word": "b"}') == "the signature does not fit this call"
    assert posted(headers | {"Content-Type": f"{kind}; charset=UTF-8"}) == "success"
    assert posted(headers) == "this nonce has been used; each call needs its own"

    headers = signed("key-of-a", "GET", "a/other?word=a")
    with running_service() as second, ThreadPoolExecutor(8) as threads:
        urls = [f"{url}a/other?word=a" for url in (two.url, second)] * 4
        found = threads.map(lambda url: two.http.get(url, headers=headers).status_code, urls)
        assert sorted(found) == [200] + [401] * 7


@pytest.mark.parametrize("kind", ["app_code", "digest"])
def test_a_credential_is_rotated_with_an_overlap(two, kind):
    def works(*keys):
        return [two.http.get("a/items", headers=credential(kind, key, "a/items")).is_success for key in keys]

    two.apply(app_of("a", kind))
    new = two.admin("POST /apps/a/credential", overlap="1h")["credential"]
    assert works("key-of-a", new) == [True, True]
    two.admin("DELETE /apps/a/old-credential")
    assert works("key-of-a", new) == [False, True]

    # A file that names none keeps it, and one that names another must say that it means to.
    two.apply(app_of("a", kind) | {"auth": {"type": kind}})
    assert works(new) == [True]
    assert "changed in an edit" in two.admin.refused(
        "POST /apply", definitions=[{"document": app_of("a", kind)}]
    )
    two.apply(app_of("a", kind, overlap="1s"), force=True)
    eventually(lambda: works("key-of-a", new) == [True, False])

    routes = (
        "/resources/app:a",
        "/resources/app:a/versions",
        "/apps/a",
        "/apps/a/openapi",
        "/audit",
        "/api-calls",
    )
    shown = str([two.admin(f"GET {route}") for route in routes])
    assert new not in shown
    assert "key-of-a" not in shown


def test_an_app_is_not_deployed_without_its_credential(two):
    bare = app_of("c") | {"auth": {"type": "app_code"}}

    assert 'app "c" has no auth.code' in two.admin.refused(
        "POST /apply", definitions=[{"document": bare}], deploy=True
    )


@PROXIED
def test_address_lists_at_each_scope(two):
    lists = {
        "allow": ["10.0.0.0/8", "2001:db8::/32", "172.16.0.5-172.16.0.9"],
        "deny": ["8.8.8.8", "2002::/16", "172.16.0.10 - 172.16.1.0"],
    }
    for scope, (targets, covered) in SCOPES.items():
        for name, ranges in lists.items():
            two.apply(policy(**targets, **{name: ranges}))
            for address in ("10.1.2.3", "::ffff:10.1.2.3", "[2001:db8::1]:443", "172.16.0.9:80"):
                assert set(statuses(two, address).values()) == {200}, (scope, name, address)
            for address in ("8.8.8.8", "2002::1", "172.16.0.10", "unknown"):
                refused = {path for path, status in statuses(two, address).items() if status == 403}
                assert refused == covered, (scope, name, address)
        two.apply(policy(**targets, **lists, disabled=True))
        assert set(statuses(two, "8.8.8.8").values()) == {200}


@PROXIED
def test_allow_lists_add_up_within_a_scope_and_deny_always_wins(two):
    two.apply(
        policy("office", allow=["10.0.0.0/8"]),
        policy("vpn", allow=["11.0.0.0/8"], priority=1),
        policy("narrow", apps=["a"], allow=["11.0.0.0/8", "12.0.0.0/8"]),
        policy("banned", apis=["items"], deny=["11.1.1.1"], priority=9),
    )

    def admitted(address):
        return {path for path, status in statuses(two, address).items() if status == 200}

    assert admitted("10.0.0.1") == {"b/items", "b/other"}
    assert admitted("11.0.0.1") == set(EVERY_CALL)
    assert admitted("12.0.0.1") == set()
    assert admitted("11.1.1.1") == {"a/other", "b/other"}
    assert two.admin("GET /apps/a")["grants"][0]["policies"] == ["vpn", "office", "narrow", "banned"]
    # Only what our own proxies have added counts.
    assert admitted("11.0.0.1, 12.0.0.1") == set()
    assert admitted("12.0.0.1, 11.0.0.1, 192.168.0.7") == set(EVERY_CALL)


def test_no_forwarded_address_counts_until_a_proxy_is_configured(two):
    two.apply(policy(allow=["10.0.0.1"]))

    reply = two.http.get("a/items", headers={"X-Forwarded-For": "10.0.0.1"})
    assert reply.json() == {"code": 403, "message": "calls from 127.0.0.1 are not allowed"}


@given(st.lists(st.tuples(st.integers(0, 255), st.integers(24, 32))), st.integers(0, 255))
def test_a_list_holds_what_one_of_its_networks_does(ranges, last):
    networks = [ip_network((f"10.0.0.{start}", bits), strict=False) for start, bits in ranges]
    address = f"10.0.0.{last}"

    found = address_number(address) in Addresses(span_of(str(own)) for own in networks)
    assert found == any(ip_address(address) in own for own in networks)


def test_a_rate_limit_at_each_scope(two):
    for scope, (targets, covered) in SCOPES.items():
        two.apply(policy(**targets, rate_limit={"calls": 2, "per": "1h"}))
        assert [two.http.get("a/items").status_code for _ in range(2)] == [200, 200], scope

        assert {path for path, status in statuses(two).items() if status == 429} == covered, scope
        assert 3500 < int(two.http.get("a/items").headers["Retry-After"]) <= 3600
        two.admin("POST /resources/api_policy:guard/offline")
        assert set(statuses(two).values()) == {200}


@PROXIED
def test_a_refused_call_uses_up_no_other_limit(two):
    two.apply(
        policy("all", rate_limit={"calls": 5, "per": "1h"}),
        policy("each", apps=["a"], rate_limit={"calls": 1, "per": "1h", "by": "address"}),
    )

    def status(path, address):
        return two.http.get(path, headers={"X-Forwarded-For": address}).status_code

    assert [status("a/items", "10.0.0.1") for _ in range(9)] == [200] + [429] * 8
    assert [status("a/items", address) for address in ("10.0.0.2", "2001:db8::1", "2001:db8::2")] == [
        200,
        200,
        429,
    ]
    assert [status("b/items", "10.0.0.1") for _ in range(3)] == [200, 200, 429]


def test_a_limit_holds_across_processes_and_starts_again(store, two):
    two.apply(
        policy(apps=["a"], rate_limit={"calls": 150, "per": "1h"}),
        policy("brief", apps=["b"], rate_limit={"calls": 1, "per": "1s"}),
    )
    with running_service() as second, ThreadPoolExecutor(8) as threads:
        urls = [f"{url}a/items" for url in (two.url, second)] * 100
        found = list(threads.map(lambda url: two.http.get(url).status_code, urls))

    assert (found.count(200), found.count(429)) == (150, 50)
    eventually(lambda: two.http.get("b/items").status_code == 429)
    eventually(lambda: two.http.get("b/items").status_code == 200)


def test_cors_is_set_for_each_app(two):
    two.apply(app_of("a", "app_code") | {"cors_origins": ["https://Reports.example.org/"]})

    def allowed(method, path, origin="https://reports.example.org"):
        reply = two.http.request(
            method, path, headers={"Origin": origin, "Access-Control-Request-Method": "GET"}
        )
        return reply.status_code, reply.headers.get("Access-Control-Allow-Origin")

    assert allowed("OPTIONS", "a/items") == (204, "https://reports.example.org")
    assert allowed("GET", "a/items") == (401, "https://reports.example.org")
    assert (
        allowed("OPTIONS", "a/items", "https://other.example.org")
        == allowed("OPTIONS", "b/items")
        == (403, None)
    )
    assert allowed("GET", "b/items") == (200, None)


def test_nobody_publishes_data_or_guards_that_they_have_no_grant_on(two):
    two.admin("PUT /folder", path="/Own")
    user = two.admin.user("ann", edit="/Own", view="/")

    def refusal(document):
        return user.refused("POST /apply", definitions=[{"document": document}], deploy=True, folder="/Own")

    assert 'no connection "db" that you may view' in refusal(two.api("mine", "SELECT 1"))
    assert 'no connection "db"' in user.refused(
        "POST /apis/try", definition={"document": two.api("x", "SELECT 1")}
    )
    assert 'making an app takes the permission "connect"' in refusal(app_of("mine"))
    assert "only an administrator" in refusal(policy(deny=["10.0.0.1"]))
    assert 'no grant to edit app "a"' in refusal(policy(apps=["a"], allow=["::/0"]))

    two.admin("PUT /roles/makers", permissions=["connect"])
    user = two.admin.user("bob", "makers", edit="/Own", view="/")
    assert 'no grant to run api "items"' in refusal(app_of("mine"))
    two.apply(app_of("theirs", "app_code"), folder="/Own")
    assert 'no grant to run api "items"' in user.refused("POST /apps/theirs/credential")
    assert httpx.get(f"{two.url}theirs/items", headers={"Authorization": "AppCode key-of-theirs"}).is_success


def test_only_an_administrator_lifts_a_policy_for_every_call(two):
    two.apply(policy(deny=["127.0.0.1"]))
    editor = two.admin.user("eve", edit="/")
    narrower = [{"document": policy(apps=["b"], deny=["127.0.0.1"])}]

    for refusal in (
        editor.refused("POST /resources/api_policy:guard/offline"),
        editor.refused("POST /bin", refs=["guard"]),
        editor.refused("POST /apply", definitions=narrower, deploy=True),
    ):
        assert 'only an administrator may lift "guard"' in refusal
    assert set(statuses(two).values()) == {403}


def test_a_name_that_was_left_open_gives_away_no_later_bearers_data(two, sqlite):
    two.admin("PUT /folder", path="/Own")
    two.admin("PUT /roles/makers", permissions=["connect"])
    eve = two.admin.user("eve", "makers", edit="/Own", view="db")
    two.admin.grant("eve", "/Own", "manage")
    bait = [{"document": own} for own in (two.api("pay", "SELECT 1 AS a"), app_of("trap", apis=["pay"]))]
    eve("POST /apply", definitions=bait, deploy=True, folder="/Own")
    eve("POST /bin", refs=["api:pay"], force=True)

    for refusal in (
        two.admin.refused("POST /apply", definitions=[{"document": two.api("pay", "SELECT 2 AS a")}]),
        two.admin.refused("POST /resources/api:items/rename", name="pay"),
    ):
        assert 'app/trap, which eve deployed, still uses the name "pay"' in refusal
    two.admin("POST /bin/api:pay/restore")
    eve("POST /resources/api:pay/deploy")
    assert two.http.get("trap/pay").json()["output"] == [{"a": 1}]

    two.admin("POST /bin", refs=["connection:db"], force=True)
    another = [{"document": {"kind": "connection", "name": "db", "url": sqlite.url}}]
    assert "api/pay, which eve deployed" in two.admin.refused("POST /apply", definitions=another)
    assert two.http.get("trap/pay").status_code == 503


def test_a_policy_holds_for_an_app_that_is_renamed_or_made_again(two):
    two.apply(policy(apps=["a"], deny=["127.0.0.1"]))
    two.admin("POST /resources/app:a/rename", name="c")
    assert two.http.get("a/items").status_code == 403

    two.admin("POST /bin", refs=["app:c"], force=True)
    two.apply(app_of("c"))
    assert two.http.get("c/items").status_code == 403


def test_without_the_store_an_idle_process_goes_on_with_the_latest_credential(two, monkeypatch):
    def statuses_of(*keys):
        return [two.http.get("a/items", headers=credential("app_code", k, "")).status_code for k in keys]

    def look(*arguments):
        if is_away:
            raise StoreFailed("it is away")
        seen.append(found := next_catalog(*arguments))
        return found

    two.apply(app_of("a", "app_code"))
    assert statuses_of("key-of-a") == [200]
    new, seen, is_away = two.admin("POST /apps/a/credential")["credential"], [], False
    monkeypatch.setattr("headwater.control.apis.following.next_catalog", look)
    eventually(lambda: seen)
    is_away = True

    assert statuses_of("key-of-a", new) == [401, 200]
