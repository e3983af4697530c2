from contextlib import closing
from pathlib import Path

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import inspect

import headwater
from headwater import HeadwaterError
from headwater.control.access.actors import local_actor
from headwater.control.lifecycle import browsing
from headwater.control.lifecycle.in_force import find_connection
from headwater.control.workspace import open_workspace
from headwater.store.backends import backend_of
from headwater.store.database import Store
from headwater.store.revisions import migrate
from headwater.store.tables import REVISION, metadata
from scripts.servers import PASSWORD
from tests.databases import on
from tests.store import next_release


def place_of(database):
    return database.url if database.server else Path(database.name)


def content_of(database):
    return {table: database.rows(table) for table in database.tables()}


def schema_of(connection):
    found = inspect(connection)
    return {
        table: (
            {
                column["name"]: (str(column["type"]), column["nullable"], column["default"])
                for column in found.get_columns(table)
            },
            found.get_pk_constraint(table)["constrained_columns"],
            sorted(map(str, found.get_foreign_keys(table))),
            sorted(map(str, found.get_unique_constraints(table))),
            sorted(
                (
                    i["name"],
                    i["column_names"],
                    i["unique"],
                    [*map(str, i.get("dialect_options", {}).values())],
                )
                for i in found.get_indexes(table)
            ),
        )
        for table in found.get_table_names()
    }


@pytest.fixture
def used_store(store, sqlite, file):
    """Of this release, with definitions, a secret and a run."""
    step = "{name: make, type: sql, connection: db, sql: SELECT 1}"
    definitions = (
        f"{{kind: connection, name: db, type: sqlite, path: {sqlite.name}}}",
        "{kind: connection, name: shop, type: mysql, host: localhost, user: me, password: hidden}",
        f"{{kind: workflow, name: task, description: Nightly, steps: [{step}]}}",
    )
    headwater.apply(file("used.yaml", "\n---\n".join(definitions)), deploy=True)
    headwater.run("task")
    return store


def test_the_migrations_build_what_a_new_store_is(store, home, new_database):
    home.mkdir(exist_ok=True)
    backend = backend_of(place_of(store))
    with backend.migrating() as connection:
        migrate(connection)
    backend.engine.dispose()

    built = []
    for database in (store, new_database(store.system)):
        with closing(Store(place_of(database))) as opened, opened.reading() as connection:
            context = MigrationContext.configure(connection)
            assert (context.get_current_revision(), compare_metadata(context, metadata)) == (REVISION, [])
            schema = schema_of(connection)
        built.append((schema, content_of(database)))

    assert built[0] == built[1]


def test_a_migrated_store_has_all_that_it_had(used_store, monkeypatch, tmp_path):
    before = content_of(used_store)
    next_release.install(monkeypatch, tmp_path)

    with open_workspace() as workspace:
        task = browsing.show_resource(workspace, local_actor(), "task").resource
        assert (task.deployed_version, task.description) == (1, "Nightly, migrated")
        assert find_connection(workspace, local_actor(), "shop").secrets() == {"password": "hidden"}

    after = content_of(used_store)
    assert {table for table in before if after[table] != before[table]} == {"alembic_version", "resources"}
    assert after["alembic_version"] == [(next_release.NEXT,)]
    assert headwater.run("task").version == 1


def test_a_migration_that_fails_changes_nothing(used_store, monkeypatch, tmp_path):
    used_store.execute("CREATE INDEX ix_resources_type ON runs (name)")
    before = content_of(used_store)
    next_release.install(monkeypatch, tmp_path)

    with pytest.raises(HeadwaterError, match="ix_resources_type.* already exists"):
        Store(place_of(used_store))

    assert content_of(used_store) == before


@pytest.mark.parametrize(
    ("revision", "message"),
    [
        ("9999", "newer Headwater"),
        ("0019", "before Headwater's first release"),
        ("ae1027a6acf", "another program"),
    ],
)
def test_a_store_that_is_not_of_this_release_is_refused_untouched(store, csv, revision, message):
    headwater.copy(csv("a\n1\n"), "first.csv")
    store.execute(f"UPDATE alembic_version SET version_num = '{revision}'")
    before = content_of(store)

    with pytest.raises(HeadwaterError, match=message):
        headwater.copy(csv("a\n1\n"), "second.csv")

    assert content_of(store) == before
    assert not Path("second.csv").exists()


def test_several_first_runs_at_once_share_one_store(store, command, csv):
    processes = [command.start("copy", csv("a\n1\n"), "out.csv") for _ in range(4)]

    assert [command.finish(process).stderr for process in processes] == [""] * 4
    assert command("runs").stdout.count("SUCCESS") == 4
    assert Path("out.csv").read_text() == "a\n" + "1\n" * 4


@on("postgresql")
@pytest.mark.parametrize(
    ("change", "status", "message"),
    [
        (lambda url: url.replace(PASSWORD, PASSWORD + "x"), 1, "password authentication failed"),
        (lambda url: url + "_gone", 1, "does not exist"),
        (lambda url: url + "?tls=require", 1, "does not support SSL"),
        (lambda url: url + "?colour=red", 1, "colour"),
        (lambda url: url.replace("postgresql", "mysql"), 2, "the setting store must be a URL such as"),
        (lambda url: url.replace("://", ":"), 2, "the setting store must be a URL such as"),
    ],
)
def test_a_store_that_cannot_be_reached_is_named_without_its_password(
    database, command, change, status, message
):
    result = command("resources", HEADWATER_STORE=change(database.url))

    assert result.returncode == status
    assert message in result.stderr
