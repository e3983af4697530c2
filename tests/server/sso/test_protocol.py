"""What is believed of a browser and of a provider."""

import hmac
import json
import logging
import threading
import time
from base64 import urlsafe_b64encode
from urllib.parse import parse_qs

import httpx
import pytest
import time_machine
from joserfc import jws, jwt
from joserfc.jwk import ECKey, OKPKey

from headwater.connectors.openid import calling, provider
from headwater.control.access.sso import flow
from tests.mailbox import certify
from tests.openid_realm import CALLBACK, CLIENT_SECRET, DISCOVERY, key
from tests.serving import ADMIN_PASSWORD

pytestmark = pytest.mark.servers


@pytest.fixture
def refuses(site, caplog):
    """A sign-in fails for this reason, with this in the log, and leaves no user."""

    def check(reason, cause):
        caplog.clear()
        browser = site.browser()
        assert (browser.sign_in(), browser.me) == (reason, None)
        assert cause in caplog.text
        assert site.admin.names("GET /users") == ["admin"]

    return check


def test_a_person_signs_in_by_code_and_pkce_and_gets_the_page_that_was_asked_for(store, site, realm, caplog):
    caplog.set_level(logging.INFO, "headwater")
    browser = site.browser()

    there = browser.begin(next="/develop/workflow/订单?tab=runs#last")
    (cookie,) = browser.http.cookies.jar
    back = realm.visit(there)

    assert browser.finish(back) == "ada"
    assert browser.place == f"{site.url}/develop/workflow/%E8%AE%A2%E5%8D%95?tab=runs#last"
    asked = httpx.URL(there).params
    assert (asked["response_type"], asked["code_challenge_method"]) == ("code", "S256")
    assert (cookie.path, cookie.secure, cookie.has_nonstandard_attr("HttpOnly")) == (
        "/api/v1/session/sso",
        True,
        True,
    )
    assert list(browser.http.cookies) == ["headwater_session"]
    assert realm.times_asked("/me") == 0
    said = str(
        [site.admin("GET /audit"), site.admin("GET /users"), browser.reply.headers, there, caplog.text]
    )
    secrets = [
        httpx.URL(back).params["code"],
        realm.issued[0]["id_token"],
        realm.issued[0]["access_token"],
        "s3cret",
    ]
    assert [secret for secret in secrets if secret in said] == []


def test_a_wrong_state_is_refused_before_the_code_is_used(site, realm):
    browser, other = site.browser(), site.browser()
    back = httpx.URL(realm.visit(browser.begin()))
    others_state = httpx.URL(other.begin()).params["state"]

    assert browser.finish(back.copy_set_param("state", "a guess")) == "expired"
    assert browser.finish(back.copy_remove_param("state")) == "expired"
    assert browser.finish(back.copy_set_param("state", others_state)) == "expired"
    assert other.finish(back) == "expired"
    assert (realm.times_asked("/token"), browser.me, other.me) == (0, None, None)
    # With a state of its own, another browser still lacks the verifier of this code.
    assert other.finish(back.copy_set_param("state", others_state)) == "invalid"
    assert browser.finish(realm.visit(browser.begin())) == "ada"


@pytest.mark.long
def test_a_cookie_that_was_changed_fits_no_state(site, realm):
    browser = site.browser()
    back = realm.visit(browser.begin())
    (cookie,) = browser.http.cookies.jar
    secret, began, page = cookie.value.split(".")
    cookie.value = f"{secret}.{int(began) + 1}.{page}"

    assert browser.finish(back) == "expired"


def test_a_token_for_another_client_is_refused(site, realm, caplog):
    browser = site.browser()
    there = httpx.URL(browser.begin())
    verifier = "v" * 43
    theirs = there.copy_merge_params(
        {"client_id": "another-app", "code_challenge": provider.create_s256_code_challenge(verifier)}
    )
    form = {
        "grant_type": "authorization_code",
        "code": httpx.URL(realm.visit(theirs)).params["code"],
        "code_verifier": verifier,
        "redirect_uri": site.url + CALLBACK,
        "client_id": "another-app",
        "client_secret": CLIENT_SECRET,
    }
    tokens = (
        httpx.post(f"{realm.issuer}/token", data=form, verify=False, trust_env=False)
        .raise_for_status()
        .json()
    )
    realm.changes["/token"] = lambda _: tokens

    assert (browser.finish(realm.visit(there)), browser.me) == ("invalid", None)
    assert "the ID token is for another audience than oidc_client_id" in caplog.text


def test_a_token_that_another_key_has_signed_is_refused(realm, refuses):
    realm.set(keys=[key("other", kid="first")])
    realm.changes["/jwks"] = lambda _: {"keys": [key("first").as_dict(private=False)]}

    refuses("invalid", "signature is not by a key of the provider")


@pytest.mark.long
@pytest.mark.parametrize("algorithm", ["PS256", "ES256", "EdDSA", "Ed25519"])
def test_each_family_of_signatures_is_believed(site, realm, algorithm):
    keys = [key("first"), ECKey.generate_key("P-256"), OKPKey.generate_key("Ed25519")]
    realm.set(keys=keys, client={"id_token_signed_response_alg": algorithm})

    assert site.sign_in() == "ada"
    assert jws.extract_compact(realm.issued[0]["id_token"].encode()).headers()["alg"] == algorithm


def part(fields):
    return urlsafe_b64encode(json.dumps(fields).encode()).decode().rstrip("=")


def test_a_token_that_was_changed_or_is_not_signed_by_a_private_key_is_refused(realm, refuses):
    def claims(text):
        return jwt.decode(text, key("first")).claims

    realm.changes[DISCOVERY] = lambda own: (
        own | {"id_token_signing_alg_values_supported": ["RS256", "HS256", "none"]}
    )
    realm.change_id_token(
        lambda text: text.replace(text.split(".")[1], part(claims(text) | {"groups": ["it"]}))
    )
    refuses("invalid", "signature is not by a key of the provider")

    realm.change_id_token(lambda text: f"{part({'alg': 'none'})}.{text.split('.')[1]}.")
    refuses("invalid", 'algorithm is "none", not one of RS256')

    def with_the_public_key(text):
        start = f"{part({'alg': 'HS256', 'kid': 'first'})}.{text.split('.')[1]}"
        signature = hmac.digest(key("first").as_pem(private=False), start.encode(), "sha256")
        return f"{start}.{urlsafe_b64encode(signature).decode().rstrip('=')}"

    realm.change_id_token(with_the_public_key)
    refuses("invalid", 'algorithm is "HS256", not one of RS256')

    for text in ("", "a.b.c", f"{part([])}.{part({})}.", "é"):
        realm.change_id_token(lambda _, text=text: text)
        refuses("invalid", "the ID token is not a signed JWT")


def test_each_claim_is_checked(site, realm, refuses):
    now = int(time.time())
    for claims, cause in [
        ({"iss": "https://id.example.org"}, "is from another issuer"),
        ({"nonce": "another"}, "its nonce differs"),
        ({"nonce": None}, "has no valid nonce"),
        ({"exp": now - 90}, "has expired"),
        ({"exp": None}, "has no valid exp"),
        ({"iat": now + 600}, "is from the future"),
        ({"aud": ["headwater", "another-app"]}, "has no valid azp"),
        ({"aud": ["headwater", "another-app"], "azp": "another-app"}, "was issued to another client"),
        ({"at_hash": "another"}, "has no valid at_hash"),
        ({"sub": ""}, "has no valid sub"),
        ({"sub": 1}, "has no valid sub"),
    ]:
        realm.change_claims(**claims)
        refuses("invalid", cause)

    realm.change_claims(exp=int(time.time()) - 5, aud=["headwater", "another-app"], azp="headwater")
    assert site.sign_in() == "ada"


def test_any_server_finishes_a_sign_in_but_only_once(store, new_site, realm, monkeypatch):
    first, second, third = (new_site().browser() for _ in range(3))
    back = realm.visit(first.begin())
    cookies = dict(first.http.cookies)
    second.http.cookies = third.http.cookies = cookies

    assert second.finish(back) == "ada"
    assert (first.finish(back), first.me, realm.times_asked("/token")) == ("expired", None, 1)
    # Nor if two servers look at the same moment, and the provider takes its code twice.
    monkeypatch.setattr(flow.sign_ons, "is_spent", lambda *_: False)
    realm.changes["/token"] = lambda _: (200, realm.issued[0])
    assert (third.finish(back), third.me) == ("expired", None)


@pytest.mark.long
def test_a_sign_in_lasts_a_quarter_of_an_hour_and_several_tabs_may_have_one(site, realm):
    browser = site.browser()
    dropped, late, second, first = [browser.begin(next=f"/{n}") for n in range(5)][:4]

    assert len(browser.http.cookies) == 4
    assert (browser.finish(realm.visit(first)), browser.place) == ("ada", f"{site.url}/3")
    assert (browser.finish(realm.visit(second)), browser.place) == ("ada", f"{site.url}/2")
    assert browser.finish(realm.visit(dropped)) == "expired"
    back, browser.http.cookies = realm.visit(late), dict(browser.http.cookies)
    with time_machine.travel(time.time() + 16 * 60):
        assert browser.finish(back) == "expired"
    assert browser.place == f"{site.url}/1?sso_refusal=expired"


@pytest.mark.long
def test_the_answer_must_be_the_providers_and_a_yes(site, realm, caplog):
    def outcome(change):
        browser = site.browser()
        return browser.finish(change(httpx.URL(realm.visit(browser.begin()))))

    assert outcome(lambda back: back.copy_set_param("iss", "https://id.example.org")) == "invalid"
    assert outcome(lambda back: back.copy_remove_param("iss")) == "invalid"
    assert outcome(lambda back: back.copy_remove_param("code")) == "invalid"
    assert outcome(lambda back: back.copy_set_param("error", "access_denied")) == "denied"
    assert outcome(lambda back: back.copy_set_param("error", "invalid_scope\n")) == "invalid"
    assert 'the provider answered "invalid_scope\\n"' in caplog.text
    assert realm.times_asked("/token") == 0


@pytest.mark.long
def test_a_new_key_is_fetched_once_and_a_withdrawn_one_is_forgotten(site, realm, monkeypatch):
    monkeypatch.setattr(provider, "REFETCH_SECONDS", 3600)
    assert [site.sign_in(), site.sign_in(), realm.times_asked("/jwks")] == ["ada", "ada", 1]

    realm.set(keys=[key("second"), key("first")])
    assert [site.sign_in(), realm.times_asked("/jwks")] == ["ada", 2]

    realm.set(keys=[key("other", kid="first")])
    assert [site.sign_in(), site.sign_in(), realm.times_asked("/jwks")] == ["invalid", "invalid", 2]

    realm.set(keys=[key("first")])
    realm.changes["/jwks"] = lambda _: {"keys": [{"kty": "RSA"}, "?", key("second").as_dict(private=False)]}
    assert site.sign_in() == "ada"
    monkeypatch.setattr(provider, "KEEP_SECONDS", 0)
    assert site.sign_in() == "invalid"


def test_the_user_info_gives_what_the_token_lacks_if_it_is_of_the_same_subject(site, realm, refuses):
    realm.set(claims_in_token=False)
    realm.changes["/me"] = lambda own: own | {"sub": "u-2"}
    refuses("invalid", "the user info is of another subject")

    realm.changes.clear()
    assert site.sign_in() == "ada"
    assert (site.user("ada")["roles"], site.user("ada")["email"]) == (["developer"], "ada@example.org")

    realm.changes["/me"] = lambda _: (503, b"")
    assert (site.sign_in(), site.user("ada")["roles"]) == ("unreachable", ["developer"])


@pytest.mark.long
def test_the_secret_is_sent_as_the_provider_or_the_setting_says(new_site, realm, caplog):
    def sent(**settings):
        assert new_site(**settings).sign_in() == "ada"
        _, headers, form = [asked for asked in realm.asked if asked[0] == "/token"][-1]
        return "Authorization" in headers, parse_qs(form).get("client_secret")

    assert sent() == (True, None)
    realm.set(app_url="https://headwater.test", client={"token_endpoint_auth_method": "client_secret_post"})
    assert sent(oidc_client_auth="client_secret_post") == (False, [CLIENT_SECRET])
    realm.changes[DISCOVERY] = lambda own: (
        own | {"token_endpoint_auth_methods_supported": ["client_secret_post"]}
    )
    assert sent() == (False, [CLIENT_SECRET])

    realm.changes["/token"] = lambda own: own | {"error_description": "a wrong s3cret"}
    assert new_site(oidc_client_secret="a wrong s3cret").sign_in() == "invalid"
    assert 'HTTP 401, "invalid_client"; check oidc_client_id, oidc_client_secret' in caplog.text
    assert "s3cret" not in caplog.text


@pytest.mark.long
def test_the_providers_description_is_checked(site, realm, refuses):
    for change, cause in [
        (lambda own: own | {"issuer": realm.issuer + "/"}, f'calls itself "{realm.issuer}/"'),
        (lambda own: own | {"issuer": "https://login.microsoftonline.com/{tenantid}/v2.0"}, "own tenant"),
        (
            lambda own: own | {"authorization_endpoint": "http://id.example.org"},
            "authorization_endpoint: must be an https",
        ),
        (
            lambda own: own | {"end_session_endpoint": "javascript:1"},
            "end_session_endpoint: must be an https",
        ),
        (lambda own: own | {"jwks_uri": None}, "jwks_uri: input should be a valid string"),
        (
            lambda own: own | {"id_token_signing_alg_values_supported": ["HS256"]},
            "signs ID tokens with none of",
        ),
        (lambda own: own | {"more": "x" * 2**20}, "answered with a megabyte or more"),
        (lambda _: b"<html>", "did not answer with a JSON object"),
        (lambda _: (302, b""), "answered HTTP 302"),
    ]:
        realm.changes[DISCOVERY] = change
        refuses("invalid", cause)

    realm.changes.clear()
    assert site.sign_in() == "ada"


def test_a_provider_that_hangs_or_is_down_leaves_passwords_working(site, realm, refuses, monkeypatch):
    monkeypatch.setattr(calling, "SECONDS", 0.2)
    realm.changes[DISCOVERY] = lambda _: is_over.wait()
    is_over = threading.Event()
    refuses("unreachable", "did not answer within 0.2 seconds")

    is_over.set()
    realm.close()
    refuses("unreachable", f"cannot connect to {realm.issuer}")
    assert site.browser()("POST /session", name="admin", password=ADMIN_PASSWORD)["user"]["name"] == "admin"


@pytest.mark.long
def test_a_private_authority_is_believed_only_when_it_is_named(new_site, new_realm, tmp_path, caplog):
    authority, context = certify(tmp_path)
    secure = new_realm(context)

    assert new_site(realm=secure).sign_in() == "unreachable"
    assert "certificate verify failed: self-signed certificate. Give as oidc_tls_ca" in caplog.text
    assert new_site(realm=secure, oidc_tls_ca=authority).sign_in() == "ada"


@pytest.mark.long
def test_behind_a_prefix_the_browser_stays_inside_the_app(new_site):
    site = new_site("https://example.test/data/headwater", path_prefix="/data/headwater")
    browser = site.browser()

    assert (browser.sign_in(next="/admin/users"), browser.place) == ("ada", f"{site.url}/admin/users")
    assert [cookie.path for cookie in browser.http.cookies.jar] == ["/data/headwater"]
    assert (browser.sign_in(next="/../other"), browser.place) == ("ada", f"{site.url}/")


@pytest.mark.long
def test_signing_out_leads_to_the_provider_only_if_that_is_asked_for(new_site, realm):
    def place(**settings):
        return new_site(**settings).browser().http.get("api/v1/session/sso/end").headers["location"]

    assert place() == "https://headwater.test/"
    assert place(oidc_sign_out=True) == (
        f"{realm.issuer}/session/end?client_id=headwater&post_logout_redirect_uri=https%3A%2F%2Fheadwater.test%2F"
    )
    realm.close()
    assert place(oidc_sign_out=True) == "https://headwater.test/?sso_refusal=unreachable"
