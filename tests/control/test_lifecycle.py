import base64
import sqlite3
import stat
from contextlib import closing
from pathlib import Path

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import create_engine

import headwater
from headwater import DefinitionError, HeadwaterError
from headwater.control.lifecycle import find_connection
from headwater.control.workspace import open_workspace
from headwater.store import database as store_database
from headwater.store.tables import REVISION, metadata
from scripts.servers import PASSWORD
from tests.databases import SERVERS, on


def creating(table):
    return f"steps: [{{name: make, type: sql, connection: db, sql: CREATE TABLE {table} (id int)}}]"


def password_of(name):
    with open_workspace() as workspace:
        return find_connection(workspace, name).password.get_secret_value()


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
def test_a_password_is_used_but_is_in_no_file(database, workflow, home, tmp_path):
    headwater.apply(workflow(database, creating("t AS SELECT 1 AS").replace("(id int)", "id")), deploy=True)

    run = headwater.run("task", events=home / "events.jsonl")

    assert database.rows("t") == [(1,)]
    kept = b"".join(path.read_bytes() for path in home.rglob("*") if path.is_file()) + repr(run).encode()
    assert PASSWORD.encode() not in kept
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
    headwater.apply(definition)

    assert password_of("db") == "secret"


def test_the_migrations_build_the_schema_that_a_new_store_gets(home, sqlite, workflow):
    home.mkdir()
    engine = create_engine(f"sqlite:///{home}/headwater.db")
    with engine.begin() as connection:
        store_database.migrate(connection)
        context = MigrationContext.configure(connection)
        assert (context.get_current_revision(), compare_metadata(context, metadata)) == (REVISION, [])
    engine.dispose()

    headwater.apply(workflow(sqlite, creating("t")), deploy=True)
    assert headwater.run("task").status == "SUCCESS"


def test_a_store_of_a_newer_release_is_refused_untouched(home, sqlite, workflow):
    task = workflow(sqlite, creating("t"))
    headwater.apply(task)
    with closing(sqlite3.connect(home / "headwater.db", isolation_level=None)) as store:
        store.execute("UPDATE alembic_version SET version_num = '9999'")
    before = (home / "headwater.db").read_bytes()

    with pytest.raises(HeadwaterError, match="newer Headwater"):
        headwater.apply(task, deploy=True)

    assert (home / "headwater.db").read_bytes() == before


def test_several_first_runs_at_once_share_one_store(command, csv):
    processes = [command.start("copy", csv("a\n1\n"), "out.csv") for _ in range(4)]

    assert [command.finish(process).stderr for process in processes] == [""] * 4
    assert command("runs").stdout.count("SUCCESS") == 4
    assert Path("out.csv").read_text() == "a\n" + "1\n" * 4
