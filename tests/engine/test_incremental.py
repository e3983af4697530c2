import os
import random
from pathlib import Path

import pytest

from headwater import BuildError, DirtyLimitExceeded, HeadwaterError, copy
from headwater import run as run_workflow
from headwater.connectors.statements import StateTable
from headwater.engine.transfer import cursor
from headwater.sql.dialects import SQLITE
from tests.databases import DATABASES, FILES, SERVERS, on, params


@pytest.mark.parametrize(
    ("native", "values"),
    [
        ("bigint", (1, 2, 3)),
        ("decimal(9,2)", (1.25, 1.5, 1.75)),
        ("date", ("'2026-01-01'", "'2026-02-01'", "'2026-03-01'")),
    ],
)
def test_only_new_rows_are_read(source, sqlite, native, values):
    source.execute(
        f"CREATE TABLE t (id int, seen {native}); INSERT INTO t VALUES (1, {values[0]}), (2, {values[1]})"
    )
    copy(source.url, sqlite.url, table="t", cursor="seen")
    source.execute(f"INSERT INTO t VALUES (3, {values[2]})")

    run = copy(source.url, sqlite.url, table="t", cursor="seen")

    assert (sqlite.query("SELECT id FROM t"), run.rows_written) == ([(1,), (2,), (3,)], 1)
    assert run.rows_read == (3 if (source.system, native) == ("sqlite", "decimal(9,2)") else 2)


@pytest.mark.parametrize("seed", range(3))
def test_after_each_append_the_target_equals_the_source(database, sqlite, seed):
    """Whatever the ties, equal rows, NULL cursors and batch sizes."""
    chance = random.Random(seed)
    sqlite.execute("CREATE TABLE t (v int, at int)")
    now = 0
    for _ in range(6):
        for _ in range(chance.randrange(6)):
            now += chance.random() < 0.3
            sqlite.insert("t", [(chance.randrange(2), None if chance.random() < 0.2 else now)])
        query = "SELECT v, at AS seen FROM t ORDER BY (rowid * 7) % 5"

        copy(
            sqlite.url,
            database.url,
            query=query,
            to="t",
            cursor="seen",
            batch_rows=chance.choice([1, 2, 100]),
        )

        assert sorted(database.rows("t"), key=repr) == sorted(sqlite.rows("t"), key=repr)


def test_the_cursor_moves_only_with_the_rows(database, file):
    database.execute("CREATE TABLE t (id int, v int)")
    copy(file("t.csv", "id,v\n1,1\n"), database.url, cursor="id")
    with pytest.raises(DirtyLimitExceeded):
        copy(file("t.csv", "id,v\n1,1\n2,2\n3,x\n"), database.url, cursor="id")

    copy(file("t.csv", "id,v\n1,1\n2,2\n3,3\n"), database.url, cursor="id")

    assert database.rows("t") == [(1, 1), (2, 2), (3, 3)]


def test_the_checkpoint_lives_in_the_target_and_goes_with_its_table(database, file, monkeypatch, tmp_path):
    rows = file("t.csv", "id\n1\n2\n")
    copy(rows, database.url, cursor="id")
    monkeypatch.setenv("HEADWATER_HOME", str(tmp_path / "another home"))
    assert copy(rows, database.url, cursor="id").rows_written == 0

    database.execute("DROP TABLE t")

    assert copy(rows, database.url, cursor="id").rows_written == 2


def test_each_source_of_one_table_has_its_own_cursor(database, csv):
    for content in ("id\n9\n", "id\n1\n"):
        copy(csv(content), database.url, to="t", cursor="id")

    assert database.rows("t") == [(1,), (9,)]


@on(*SERVERS, fixture="source")
def test_a_query_can_have_a_cursor_on_an_instant(source, sqlite):
    source.execute(
        f"CREATE TABLE t (id int, seen {'timestamp(6) NULL' if source.is_mysql else 'timestamptz'})"
    )
    for number, time in enumerate(("08:00:00.000001", "08:00:00.000002", "09:00:00")):
        source.execute(f"INSERT INTO t VALUES ({number}, '2026-01-05 {time}')")
        run = copy(source.url, sqlite.url, query="SELECT id, seen FROM t", to="t", cursor="seen")

    assert (sqlite.query("SELECT id FROM t"), run.rows_read) == ([(0,), (1,), (2,)], 2)


@on("postgresql", fixture="source")
def test_an_infinite_cursor_does_not_hide_later_rows(source, sqlite):
    source.execute("CREATE TABLE t (id int, at date)")
    for row in ("1, 'infinity'", "2, '2026-01-01'", "3, '2026-01-02'"):
        source.execute(f"INSERT INTO t VALUES ({row})")
        copy(source.url, sqlite.url, table="t", cursor="at")

    assert sqlite.query("SELECT id FROM t") == [(1,), (2,), (3,)]


def test_timestamps_kept_as_text_compare_as_times(sqlite):
    sqlite.execute("CREATE TABLE t (id int, at TEXT)")
    for row in ((1, "2026-01-05T09:00:00"), (2, "2026-01-05 10:00:00"), (3, "2026-01-05 06:00:00-05:00")):
        sqlite.insert("t", [row])
        copy(sqlite.url, sqlite.url, table="t", to="copied", cursor="at")

    assert sqlite.query("SELECT id FROM copied") == [(1,), (2,), (3,)]


def test_a_numeric_look_back_reads_that_far_and_no_further(sqlite, file):
    options = {"cursor": "id", "lookback": "1", "mode": "upsert", "key": "id"}
    copy(file("t.csv", "id,v\n1,old\n2,old\n3,old\n"), sqlite.url, **options)

    copy(file("t.csv", "id,v\n1,new\n2,new\n3,new\n"), sqlite.url, **options)

    assert sqlite.rows("t") == [(1, "old"), (2, "new"), (3, "new")]


@pytest.mark.parametrize("suffix", FILES)
def test_a_file_gets_each_row_once_even_if_its_last_load_did_not_get_published(
    sqlite, file, suffix, monkeypatch
):
    out = f"out.{suffix}"
    copy(file("t.csv", "id\n1\n"), out, cursor="id")
    rows = file("t.csv", "id\n1\n2\n")
    replace = Path.replace

    def fail_on_the_data(self, target):
        if Path(target).name == out:
            raise OSError(5, os.strerror(5))
        return replace(self, target)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", fail_on_the_data)
        with pytest.raises(HeadwaterError, match="cannot write"):
            copy(rows, out, cursor="id")
    for _ in range(2):
        copy(rows, out, cursor="id")

    copy(out, sqlite.url)
    assert sqlite.rows("out") == [(1,), (2,)]


def test_more_ties_than_can_be_remembered_are_refused(sqlite, csv, monkeypatch):
    monkeypatch.setattr(cursor, "MAX_TIES", 2)

    with pytest.raises(HeadwaterError, match="use mode upsert or ignore"):
        copy(csv("id,at\n1,1\n2,1\n3,1\n"), sqlite.url, to="t", cursor="at")


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"cursor": "idd"}, BuildError, 'no column "idd" in the columns to copy. Did you mean "id"'),
        ({"cursor": "ok"}, BuildError, "a cursor is a number, date or timestamp"),
        ({"cursor": "name"}, HeadwaterError, 'cursor "name": "a" is not a timestamp'),
        (
            {"cursor": "id", "lookback": "5m", "mode": "upsert", "key": "id"},
            BuildError,
            "its lookback is a plain number",
        ),
    ],
)
def test_a_cursor_that_cannot_work_is_refused(sqlite, csv, options, error, message):
    with pytest.raises(error, match=message):
        copy(csv("id,ok,name\n1,true,a\n"), sqlite.url, to="t", **options)


@pytest.mark.parametrize("system", params((*DATABASES, "csv")))
def test_after_a_replace_an_append_refuses_to_repeat_rows(system, new_database, file):
    target = "out.csv" if system == "csv" else new_database(system).url
    copy(file("t.csv", "id\n1\n"), target, cursor="id")
    rows = file("t.csv", "id\n1\n2\n")
    copy(rows, target, mode="replace")

    with pytest.raises(BuildError, match="replaced since its last incremental load"):
        copy(rows, target, cursor="id")
    if system != "csv":
        assert (
            copy(file("t.csv", "id\n1\n2\n3\n"), target, cursor="id", mode="ignore", key="id").rows_written
            == 1
        )


@pytest.mark.parametrize("bad", ["oops", "0"])
def test_a_dirty_row_neither_moves_the_cursor_nor_counts_as_loaded(database, file, bad):
    database.execute("CREATE TABLE t (id int, n int CHECK (n > 0))")
    copy(file("t.csv", f"id,n\n1,5\n1,{bad}\n999,{bad}\n"), database.url, cursor="id", max_dirty=2)

    copy(file("t.csv", "id,n\n1,5\n1,6\n2,7\n"), database.url, cursor="id")

    assert database.rows("t", "n") == [(1, 5), (1, 6), (2, 7)]


def test_a_tie_is_still_known_after_a_new_column_or_a_longer_scale(sqlite, file):
    copy(file("t.csv", "id,v\n1,1.5\n"), sqlite.url, cursor="id")
    copy("t.csv", "out.jsonl", cursor="id")
    sqlite.execute("ALTER TABLE t ADD COLUMN note text")
    file("t.csv", "id,v,note\n1,1.5,a\n2,1.25,b\n")

    assert copy("t.csv", "out.jsonl", cursor="id").rows_written == 1
    assert copy(file("t.csv", "id,v,note\n1,1.5,a\n"), sqlite.url, cursor="id").rows_written == 0


@on(*SERVERS, "duckdb", fixture="source")
def test_a_row_dated_before_all_time_is_still_loaded(source, sqlite):
    source.execute("CREATE TABLE t (id int, seen date NOT NULL); INSERT INTO t VALUES (1, '2026-01-01')")
    copy(source.url, sqlite.url, table="t", cursor="seen")
    source.execute(
        "SET sql_mode = ''; INSERT INTO t VALUES (2, '0000-00-00')"
        if source.is_mysql
        else "INSERT INTO t VALUES (2, '-infinity')"
    )

    assert [copy(source.url, sqlite.url, table="t", cursor="seen").rows_written for _ in range(2)] == [1, 0]


def test_a_named_checkpoint_outlives_a_change_of_source(sqlite, file, workflow):
    for name, content in (("a.csv", "id\n1\n"), ("b.csv", "id\n1\n2\n")):
        file(name, content)
        ends = f"source: {{connection: here, path: {name}}}, target: {{connection: db, table: t}}"
        run_workflow(
            workflow(
                sqlite, f"steps: [{{name: s, type: copy, {ends}, incremental: {{cursor: id, name: daily}}}}]"
            )
        )

    assert sqlite.rows("t") == [(1,), (2,)]


def test_a_writer_whose_checkpoint_has_moved_meanwhile_cannot_commit(sqlite):
    connection = sqlite.connect()

    def state():
        return StateTable(
            "state",
            "t",
            SQLITE,
            lambda sql: connection.execute(sql).fetchall(),
            lambda sql: connection.execute(sql).rowcount,
            lambda: True,
        )

    state().create()
    state().write({"c": "first"})
    stale, fresh = state(), state()
    assert stale.read("c") == fresh.read("c") == "first"
    fresh.write({"c": "second"})

    with pytest.raises(HeadwaterError, match="another run moved"):
        stale.write({"c": "third"})
    connection.close()
