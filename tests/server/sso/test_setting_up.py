import os
import posixpath
from dataclasses import replace
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from headwater.cli.app import app
from headwater.connectors.openid.claims import groups_in
from headwater.control.access.sso.attempts import Attempt, inside
from headwater.control.access.sso.options import check_together, roles_by_group
from headwater.control.doctor import sign_on
from headwater.control.settings import load_settings, settings_for_child
from headwater.errors import DefinitionError
from tests.databases import eventually
from tests.openid_realm import DISCOVERY
from tests.serving import ADMIN_PASSWORD, OWN_PAGE

GOOD = {
    "public_url": "https://headwater.test",
    "oidc_issuer": "https://id.test/realms/staff",
    "oidc_client_id": "headwater",
    "oidc_client_secret": "s3cret",
    "oidc_roles": "etl=developer",
}


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"oidc_issuer": "http://id.test"}, "HEADWATER_OIDC_ISSUER must be an https address"),
        ({"oidc_issuer": "http://127.0.0.1.test"}, "must be an https address"),
        ({"oidc_issuer": "https://me:s3cret@id.test"}, "must be an https address"),
        ({"oidc_issuer": "https://id.test:port"}, "must be an https address"),
        ({"oidc_issuer": f"https://id.test{DISCOVERY}"}, "must end before /.well-known/"),
        ({"oidc_issuer": ""}, "the setting oidc_client_id needs oidc_issuer"),
        ({"oidc_issuer": "", "password_sign_in": "false"}, "nobody could sign in"),
        (
            {"oidc_client_secret": "", "public_url": ""},
            "also needs the settings oidc_client_secret, public_url",
        ),
        ({"oidc_roles": "developer"}, "HEADWATER_OIDC_ROLES must give roles to groups"),
        ({"oidc_roles": '{"etl": 1}'}, "must give roles to groups"),
        ({"oidc_roles": '{"etl"'}, "must give roles to groups"),
        ({"oidc_scopes": "profile"}, "must include openid"),
        ({"oidc_client_auth": "basic"}, "must be one of client_secret_basic, client_secret_post"),
        ({"oidc_tls_ca": "none.pem"}, "cannot read oidc_tls_ca .*home/none.pem"),
        ({"public_url": "http://headwater.test"}, "needs a public_url with https"),
        ({"path_prefix": "/data"}, 'public_url has the path "", which must be path_prefix, "/data"'),
    ],
)
def test_a_wrong_setting_is_named(monkeypatch, changes, message):
    for name, value in (GOOD | changes).items():
        monkeypatch.setenv(f"HEADWATER_{name.upper()}", value)

    with pytest.raises(DefinitionError, match=message) as refusal:
        check_together(load_settings())
    assert "s3cret" not in str(refusal.value)


def test_the_manuals_example_is_read(file):
    page = (Path(__file__).parents[3] / "docs/guides/sign-on.md").read_text()
    file("home/headwater.toml", page.split("```toml\n")[1].partition("```")[0])
    settings = replace(load_settings(), oidc_client_secret="s3cret")

    check_together(settings)
    assert roles_by_group(settings.oidc_roles) == {
        "data-admins": ["administrator"],
        "data-engineers": ["developer"],
        "analysts": ["viewer"],
    }
    assert "s3cret" not in str([settings, settings_for_child(settings)])


def test_a_claims_name_may_hold_dots():
    claims = {"https://example.org/groups": ["a", 7, None, {}], "access": {"my.app": {"roles": "b"}}}

    assert groups_in(claims, "https://example.org/groups") == ["a", "7"]
    assert groups_in(claims, "access.my.app.roles") == ["b"]
    assert groups_in(claims, "access.my.app.roles.more") == []


@given(
    st.lists(st.sampled_from([*"/\\.?#@:\t\n a订", "..", "%2e", "%2f", "%5c", "api", "https://"])).map(
        "".join
    )
)
@example("//example.org")
@example("/%2e%2E/other")
@example("/.\t./other")
def test_the_page_that_opens_afterwards_is_inside_the_app(page):
    attempt = Attempt.begin(page)
    url = urlsplit(f"https://headwater.test/data{attempt.page}")
    path = posixpath.normpath(unquote(url.path).replace("\\", "/")) + "/"

    assert (url.netloc, path[:6]) == ("headwater.test", "/data/")
    assert attempt.page.isascii()
    assert attempt.page.isprintable()
    assert Attempt.kept_in(attempt.cookie) == attempt


def test_only_pages_open_afterwards():
    assert [
        inside(page) for page in ("/api/v1/users", "/service/a", "/" + "a" * 2000, "/a%20b?c=../d#e")
    ] == [
        *"///",
        "/a%20b?c=../d#e",
    ]


def single_sign_on_faults(workspace):
    found = sign_on.findings(workspace, has_store=True)
    return [f"{one.message}; {one.mend}" for one in found if one.level != "ok"]


def test_without_a_provider_there_are_only_passwords(admin):
    assert admin("GET /session/ways") == {"password": True, "single_sign_on": None}
    assert admin.refused("GET /session/sso").startswith("not_found")
    assert "the setting oidc_issuer is missing" in admin.refused("PUT /users/admin/link", subject="u-1")
    assert single_sign_on_faults(admin.http.app.state.workspace) == []


@pytest.mark.servers
def test_the_check_finds_what_would_keep_people_out(site, new_site, new_realm, realm):
    assert (site.sign_in(), single_sign_on_faults(site.workspace)) == ("ada", [])

    moved = new_site(
        realm=(other := new_realm()), oidc_roles="etl=developer,audit=auditor", oidc_sign_out=True
    )
    other.changes[DISCOVERY] = lambda own: own | {"end_session_endpoint": None}
    assert single_sign_on_faults(moved.workspace) == [
        "the provider has no address for signing out; turn oidc_sign_out off",
        'oidc_roles names the role "auditor", which does not exist; make it with headwater roles set, or correct oidc_roles',
        "linked to another issuer than oidc_issuer: ada; use headwater users link, or disable those who have left",
    ]
    moved.admin("PATCH /users/ada", disabled=True)
    assert len(single_sign_on_faults(moved.workspace)) == 2

    realm.changes["/jwks"] = lambda _: {"keys": [{"kty": "oct", "k": "c2VjcmV0"}]}
    (fault,) = single_sign_on_faults(site.workspace)
    assert fault.startswith("the provider has no public key for signatures")


@pytest.mark.long
@pytest.mark.servers
def test_a_server_starts_without_its_provider_and_keeps_the_secret_from_its_children(serve, realm):
    settings = realm.settings("https://headwater.test")
    realm.close()
    served = serve(**settings)

    def children():
        threads = Path(f"/proc/{served.process.pid}/task").glob("*/children")
        folders = [Path("/proc", pid) for own in threads for pid in own.read_text().split()]
        return [
            (own / "environ").read_text() for own in folders if "runs.child" in (own / "cmdline").read_text()
        ]

    served.admin.apply("{kind: workflow, name: task, steps: [{name: a, type: shell, script: 'true'}]}")
    served.admin.ended(served.admin("POST /runs", ref="task"))
    environments = eventually(children)

    assert all("HEADWATER_OIDC_CLIENT_ID" in own and "s3cret" not in own for own in environments)
    assert served.admin.http.get("api/v1/session/sso").headers["location"].endswith("=unreachable")
    assert "s3cret" not in served.stop()


def test_another_command_has_no_secret_to_hand_on(monkeypatch):
    monkeypatch.setenv("HEADWATER_OIDC_CLIENT_SECRET", "s3cret")

    app(["users"], standalone_mode=False)

    assert "HEADWATER_OIDC_CLIENT_SECRET" not in os.environ


@pytest.mark.long
@pytest.mark.servers
def test_the_servers_machine_is_the_way_back_in(serve, command, realm):
    settings = realm.settings("https://headwater.test") | {"HEADWATER_PASSWORD_SIGN_IN": "false"}
    closed = serve(**settings)

    def status(served, password):
        given = {"name": "admin", "password": password}
        return served.admin.http.post("api/v1/session", headers=OWN_PAGE, json=given).status_code

    assert status(closed, ADMIN_PASSWORD) == 403
    assert (
        command("users", "link", "admin", "--subject", "u-9", **settings).stdout
        == "user admin: uses single sign-on\n"
    )
    assert "single sign-on" in command("users").stdout
    assert "first run headwater users unlink" in command("users", "reset-password", "admin").stderr
    command("users", "unlink", "admin", "--server", closed.url, HEADWATER_TOKEN=closed.admin.token)
    password = command("users", "reset-password", "admin").stdout.strip()
    closed.admin("DELETE /tokens", name="for tests")
    beside = serve(**settings | {"HEADWATER_PASSWORD_SIGN_IN": "true", "HEADWATER_PARALLEL_RUNS": "0"})

    assert (status(beside, password), status(closed, password)) == (200, 403)
    wrong = command("serve", **settings | {"HEADWATER_OIDC_ROLES": ""})
    assert (wrong.returncode, wrong.stderr) == (
        2,
        "error: single sign-on also needs the settings oidc_roles\n",
    )
