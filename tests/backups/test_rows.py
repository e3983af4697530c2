"""Every table comes through, on each kind of store and from each revision."""

from datetime import UTC, datetime
from itertools import count

import pytest
import sqlalchemy as sa
from sqlalchemy import Text, cast, delete, insert, select, text

import headwater
from headwater.control.backups.archives import open_backup
from headwater.control.workspace import open_workspace
from headwater.store import jobs, tables
from headwater.store.backends import backend_of
from headwater.store.backups.filling import open_filling
from headwater.store.backups.schemas import schema_at
from headwater.store.revisions import FIRST, migrate
from headwater.store.tables import REVISION, metadata
from tests.backups.stores import apply, moves
from tests.store import next_release
from tests.store.test_opening import place_of, schema_of

SCHEMA = schema_at(REVISION)
VALUES = {
    "text": ['\\N\t\r\n"青😀', ""],
    "integer": [-(2**31), 7],
    "float": [0.1, -1e300],
    "boolean": [True, False],
    "time": [datetime(987, 1, 2, 3, 4, 5, 6, UTC), datetime(2026, 3, 29, 1, 30, tzinfo=UTC)],
    "json": [{"z": [None, 2**70, 0.1], "a": "\0\ud800青 NaN"}, 12, None],
    "bytes": [bytes(range(256)), b""],
}


def fill_every_table(store, revision=REVISION):
    """A row of awkward values in each, and one with every NULL that it can have."""
    numbers, schema = count(100), schema_at(revision)
    for today in (table for table in metadata.sorted_tables if table.name in schema):
        columns = [today.c[field.name] for field in schema[today.name]]
        table = sa.table(today.name, *(sa.column(column.name, column.type) for column in columns))
        for n in range(3):
            row = {}
            for column, field in zip(columns, schema[table.name], strict=True):
                is_key = (
                    column.primary_key
                    or column.unique
                    or any(column.name in i.columns for i in today.indexes if i.unique)
                )
                if n == 1 and column.nullable:
                    continue
                if column.foreign_keys:
                    (other,) = (key.column for key in column.foreign_keys)
                    known = store.scalars(select(other).order_by(other)).all()
                    row[column.name] = known[n % len(known)]
                elif field.kind == "text" and (is_key or (field.length or 99) < 16 or column.name == "name"):
                    row[column.name] = str(next(numbers))
                elif field.kind == "integer" and is_key:
                    row[column.name] = next(numbers)
                else:
                    row[column.name] = (own := VALUES[field.kind])[n % len(own)]
            store.execute(insert(table), row)


def contents():
    with open_workspace() as workspace, workspace.store.reading() as store:
        return {
            name: sorted(
                map(
                    repr,
                    store.execute(
                        select(
                            *(
                                cast(c, Text) if f.kind == "json" else c
                                for c, f in zip(metadata.tables[name].c, fields, strict=True)
                            )
                        )
                    ),
                )
            )
            for name, fields in SCHEMA.items()
        }


@moves(short=["sp", "ps"])
def test_every_value_of_every_table_comes_through(new_home, monkeypatch, old, new):
    original = new_home(old)
    with open_workspace() as workspace, workspace.store.writing() as store:
        fill_every_table(store)
        # It comes before its parent in the table.
        store.execute(
            text(
                "UPDATE folders SET parent_id = (SELECT max(id) FROM folders WHERE id < 'r') WHERE id = 'root'"
            )
        )
    monkeypatch.setattr("headwater.control.backups.taking._warnings", lambda *_: [])
    before, path, copy = contents(), original.back_up(), new_home(new)
    copy.path.mkdir()

    # These rows mean nothing, so they are only moved, and not settled.
    with open_backup(path) as backup, open_filling(place_of(copy.store)) as filling:
        assert filling.fill(REVISION, backup.tables, backup.rows, {}) == []

    assert contents() == before
    assert min(map(len, before.values())) == 3


@moves(short=[])
def test_numbers_go_on_past_those_that_were_given_out(new_home, file, old, new):
    def add_job():
        job = {"task_id": "t", "digest": "d", "time": datetime.now(UTC), "document": b""}
        with open_workspace() as workspace, workspace.store.writing() as store:
            number = store.scalar(insert(tables.replayed_jobs).returning(tables.replayed_jobs.c.id), job)
            store.execute(delete(tables.replayed_jobs))
        return number

    original = new_home(old)
    apply(file)
    assert [add_job(), add_job()] == [1, 2]
    backup, entries = original.back_up(), len(original.store.rows("audit"))

    (copy := new_home(new)).restore(backup)

    assert add_job() == 3
    assert copy.store.query("SELECT id, action FROM audit WHERE kind = 'backup'") == [
        (entries + 1, "restore")
    ]


@pytest.mark.servers
def test_what_postgresql_cannot_hold_is_changed_and_named(new_home, csv):
    original = new_home()
    headwater.copy(csv("a\n1\n"), "out.csv")
    original.store.execute(
        f"""UPDATE runs SET host = 'a' || char(0) || 'b', parameters = '{{"x": NaN}}'; UPDATE run_steps SET name = '{"青" * 200}'"""
    )
    backup = original.back_up()

    warnings = (copy := new_home("postgresql")).restore(backup)

    assert [warning.split()[2] for warning in warnings] == ["run_steps.name", "runs.host", "runs.parameters"]
    assert copy.store.query("SELECT host, parameters FROM runs") == [("a\\x00b", {"x": "NaN"})]
    assert copy.store.query("SELECT name FROM run_steps") == [("青" * 128,)]


@pytest.mark.long
@pytest.mark.servers
def test_a_restored_store_has_the_schema_of_a_new_one_and_no_table_of_others(new_home, file):
    def schema():
        with open_workspace() as workspace, workspace.store.reading() as store:
            return schema_of(store)

    original = new_home("postgresql")
    apply(file)
    expected = schema()
    with open_workspace() as workspace, workspace.store.editing() as store:
        jobs.install(store)
    original.store.execute("CREATE TABLE mine (a xml)")
    backup = original.back_up()

    new_home("postgresql").restore(backup)

    assert schema() == expected


@pytest.mark.long
@pytest.mark.parametrize("revision", [f"{number:04}" for number in range(int(FIRST), int(REVISION) + 1)])
@moves(short=[])
def test_the_rows_of_an_earlier_revision_end_as_a_migration_leaves_them(
    new_home, monkeypatch, tmp_path, revision, old, new
):
    (original := new_home(old)).path.mkdir()
    backend = backend_of(place_of(original.store))
    with backend.migrating() as connection:
        migrate(connection, revision)
        fill_every_table(connection, revision)
    backend.engine.dispose()
    next_release.install(monkeypatch, tmp_path)
    migrated = contents()

    (copy := new_home(new)).path.mkdir()
    path = original.path / "backups" / f"before-upgrade-from-{revision}.zip"
    with open_backup(path) as backup, open_filling(place_of(copy.store)) as filling:
        assert filling.fill(revision, backup.tables, backup.rows, backup.manifest.counters) == []

    assert contents() == migrated
    assert sum(map(bool, migrated.values())) == len(schema_at(revision)) > 40
