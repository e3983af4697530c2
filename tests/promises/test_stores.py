"""The home, the backup and the bundle of every release open, and say what they said then."""

import json
import zipfile

import pytest

from headwater.control.access.actors import local_actor
from headwater.control.bundles.importing import import_bundle
from headwater.control.lifecycle.in_force import find_connection
from headwater.control.replication.joining import connection_of
from headwater.control.workspace import open_workspace
from headwater.store import captures
from headwater.store.backups.sealed import every_sealed
from headwater.version import __version__
from scripts.servers import PASSWORD
from tests.databases import Database
from tests.promises import asking
from tests.promises.release import RELEASES
from tests.replication.operating import call
from tests.server.conftest import admin, app  # noqa: F401
from tests.serving import OWN_PAGE

WITHOUT_ROWS = {
    "lineage_queue": "a server carries out each entry at once, and so does whoever asks",
    "spent_sign_ons": "it takes an OpenID provider, and a row counts for minutes",
}


def check_answers(release, old):
    """Gives the status that the release's session gets. A restore ends it."""
    cookie = {"Cookie": f"headwater_session={release.facts['test_session']}"}
    with asking.at_the_time_of(release), asking.administrator(release) as caller:
        new = asking.answers(caller, old)
        with_session = caller.http.get("api/v1/users", headers=cookie)
        signed_in = caller.http.post(
            "api/v1/session", json={"name": "reader", "password": "test-password"}, headers=OWN_PAGE
        )
    # Only a store that hosts can share has captures to unpin.
    lost = [own for own in asking.losses(old, new, release.folder.name) if "/may_unpin " not in own]
    assert not lost, "\n".join(lost)
    assert signed_in.status_code == 200
    return with_session.status_code


def check_secrets():
    with open_workspace() as workspace, workspace.store.reading() as store:
        opened = {workspace.vault.open(own.value, own.place) for own in every_sealed(store)}
        captured = [connection_of(workspace, capture) for capture in captures.every(store)]
        stored = [find_connection(workspace, local_actor(), name) for name in ("erp", "pos")]
    assert None not in opened
    assert opened >= {
        *("test-bearer", "test-signing-secret", "test-hash-key"),
        *("test-old-code", "test-new-code", "test-digest-secret"),
    }
    assert [own.secrets() for own in (*captured, *stored)] == [{"password": PASSWORD}] * 4


def test_the_folder_of_the_first_release_is_there():
    """With no folder, the other tests would be skipped."""
    assert (RELEASES / "0.1.0").is_dir()


def test_the_home_gives_its_answers_and_secrets_and_its_users_sign_in(release, site):
    assert check_answers(release, release.answers["home"]) == 200
    check_secrets()


@pytest.mark.long
@pytest.mark.parametrize(
    "system",
    ["sqlite", pytest.param("postgresql", marks=pytest.mark.servers)],
    ids="into_{}".format,
)
def test_so_does_its_backup(release, site, new_database, monkeypatch, system):
    if system == "postgresql":
        monkeypatch.setenv("HEADWATER_STORE", new_database(system).url)

    asking.restore(release, site)

    assert check_answers(release, release.answers["home"] | release.answers["restored"]) == 401
    check_secrets()


def test_the_bundle_imports_with_the_definitions_that_were_deployed(release, admin):  # noqa: F811
    with (release.folder / "bundle.zip").open("rb") as bundle:
        call(import_bundle, bundle)

    old = release.answers["home"]
    for own in old["resources"]["items"]:
        then = old[url := f"resources/{own['kind']}:{own['name']}"]
        document = then["document"]
        if own["name"] == "prices":
            # Its draft is ahead of what was deployed, and its control was changed since.
            document = document | {"control": document["control"] | {"max_dirty": 6, "priority": 9}}
        now = admin(f"GET /{url}")
        assert (now["resource"]["folder"], now["document"]) == (own["folder"], document)


def test_every_table_has_rows_in_the_home_or_in_the_backup(release, site):
    store = Database("sqlite", str(site / "home" / "headwater.db"))
    with zipfile.ZipFile(release.folder / "backup.zip") as backup:
        tables = json.loads(backup.read("manifest.json"))["tables"]
        empty = {name for name in tables if not (backup.read(f"tables/{name}.jsonl") or store.rows(name))}

    assert empty == set(WITHOUT_ROWS)


@pytest.mark.parametrize(
    ("new", "losses"),
    [
        ({"a": [{"b": 0}, {"b": 1, "c": 5}, {"b": 2}], "more": 1}, []),
        ({}, ["/a is gone"]),
        ({"a": [{"b": 1}]}, ["/a/1 is gone"]),
        ({"a": [{"b": 2}, {"b": 1}, {"b": 3}]}, ["/a/1 is gone"]),
        ({"a": [{"b": 1}, {"b": "2"}]}, ["/a/1/b was 2, and is '2'"]),
    ],
)
def test_an_answer_may_only_gain(new, losses):
    assert list(asking.losses({"a": [{"b": 1}, {"b": 2}]}, new, __version__)) == losses
