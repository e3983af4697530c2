import base64
import stat

import pytest

import headwater
from headwater import DefinitionError, HeadwaterError
from headwater.control.access.actors import local_actor
from headwater.control.lifecycle.in_force import find_connection
from headwater.control.workspace import open_workspace
from scripts.servers import PASSWORD
from tests.databases import SERVERS, on

pytestmark = pytest.mark.usefixtures("store")


def creating(table):
    return f"steps: [{{name: make, type: sql, connection: db, sql: CREATE TABLE {table} (id int)}}]"


def password_of(name):
    with open_workspace() as workspace:
        return find_connection(workspace, local_actor(), name).password.get_secret_value()


def test_a_name_runs_the_deployed_version_and_not_the_draft(sqlite, workflow):
    headwater.apply(workflow(sqlite, creating("first")), deploy=True)
    headwater.apply(workflow(sqlite, creating("second")))
    assert (headwater.run("task").version, sqlite.tables()) == (1, {"first"})

    results = headwater.apply(workflow(sqlite, creating("second")), deploy=True)

    assert [(r.name, r.changed, r.deployed_version) for r in results] == [
        ("db", False, 1),
        ("here", False, 1),
        ("task", True, 2),
    ]
    assert (headwater.run("workflow/task").version, sqlite.tables()) == (2, {"first", "second"})


def test_apply_is_all_or_nothing(sqlite, workflow):
    with pytest.raises(DefinitionError, match='workflow.yaml:3: step make: no connection "bd"'):
        headwater.apply(workflow(sqlite, creating("t").replace("db", "bd")), deploy=True)

    with pytest.raises(DefinitionError, match='no connection "db"'):
        password_of("db")


def test_errors_of_a_deployed_workflow_give_its_present_lines(sqlite, workflow):
    for gap in ("", "# a remark\n"):
        headwater.apply(workflow(sqlite, gap + creating("(")), deploy=True)

    with pytest.raises(HeadwaterError, match="workflow.yaml:4: step make"):
        headwater.run("task")


@on(*SERVERS)
def test_a_password_is_used_but_is_kept_nowhere_in_the_clear(database, workflow, home, store):
    headwater.apply(workflow(database, creating("t AS SELECT 1 AS").replace("(id int)", "id")), deploy=True)

    run = headwater.run("task", events=home / "events.jsonl")

    assert database.rows("t") == [(1,)]
    kept = b"".join(path.read_bytes() for path in home.rglob("*") if path.is_file()) + repr(run).encode()
    assert PASSWORD.encode() not in kept
    assert PASSWORD not in repr([store.rows(table) for table in store.tables()])
    assert stat.S_IMODE((home / "secret.key").stat().st_mode) == 0o600


def test_a_password_is_kept_outside_the_versions(file):
    for password in ("0123", "second"):
        (result,) = headwater.apply(
            file("c.yaml", f"{{kind: connection, name: db, type: mysql, password: {password}}}"), deploy=True
        )

        assert (result.changed, result.deployed_version, password_of("db")) == (True, 1, password)


def test_another_key_is_named_as_the_cause_and_applying_again_mends_it(file, monkeypatch):
    definition = file("c.yaml", "{kind: connection, name: db, url: 'mysql://u:secret@h/d'}")
    headwater.apply(definition)
    monkeypatch.setenv("HEADWATER_SECRET_KEY", base64.b64encode(bytes(32)).decode())

    with pytest.raises(HeadwaterError, match="encrypted with another key"):
        password_of("db")
    headwater.apply(definition, force=True)

    assert password_of("db") == "secret"
