import pytest

from headwater import DirtyLimitExceeded, HeadwaterError, copy, dirty_rows
from headwater.engine.transfer.loading import Loader
from tests.databases import SERVERS, on


def test_dirty_rows_are_set_aside_with_their_values_place_and_cause(database, csv):
    database.execute("CREATE TABLE t (id int NOT NULL, price decimal(5,2), due date)")
    content = (
        'id,price,due\n1,1.50,2024-01-01\n\n2,1.505,\n"3\n",x,\n,1,\n4,1000,\n5,1,2024-02-30\n6,1,2,3\n7,2,\n'
    )

    run = copy(csv(content), database.url, to="t", max_dirty=6)

    assert database.query("SELECT id FROM t ORDER BY id") == [(1,), (7,)]
    assert (run.rows_read, run.rows_written, run.dirty_rows) == (8, 2, 6)
    found = sorted(dirty_rows(run.run_id), key=lambda row: int(row["place"].split()[1]))
    assert [(row["place"], row["column"], row["cause"]) for row in found] == [
        ("line 4", "price", '"1.505" would be rounded in decimal(5,2)'),
        ("line 5", "price", '"x" is not a number'),
        ("line 7", "id", "is NULL, and the column needs a value"),
        ("line 8", "price", '"1000" is out of range for decimal(5,2)'),
        ("line 9", "due", '"2024-02-30" is not a day of the calendar'),
        ("line 10", None, "has 4 fields where there are 3 columns"),
    ]
    assert (found[0]["values"], found[-1]["values"]) == (
        {"id": "2", "price": "1.505", "due": None},
        {"line": "6,1,2,3"},
    )


@pytest.mark.parametrize("batch_rows", [1, 3, 1000])
@pytest.mark.parametrize("through", ["file", "table"])
def test_rows_that_break_a_constraint_are_found(database, csv, through, batch_rows):
    database.execute("""
        CREATE TABLE parent (id int PRIMARY KEY); INSERT INTO parent VALUES (1);
        CREATE TABLE t (id int PRIMARY KEY, n int CHECK (n > 0), parent int, FOREIGN KEY (parent) REFERENCES parent (id));
        INSERT INTO t VALUES (1, 1, 1); CREATE TABLE staged (id int, n int, parent int)""")
    rows = csv("id,n,parent\n1,1,1\n2,1,\n3,0,1\n4,1,9\n5,1,1\n5,2,1\n6,1,1\n")
    copy(rows, database.url, to="staged")
    place, table = (rows, ()) if through == "file" else (database.url, "staged")

    run = copy(place, database.url, table=table, to="t", max_dirty=4, batch_rows=batch_rows)

    assert database.rows("t") == [(1, 1, 1), (2, 1, None), (5, 1, 1), (6, 1, 1)]
    places = [f"line {n + 1}" if through == "file" else f"row {n}" for n in (1, 3, 4, 6)]
    assert [(row["place"], row["values"]["id"]) for row in dirty_rows(run.run_id)] == list(
        zip(places, "1345", strict=True)
    )


@pytest.mark.parametrize("mode", ["append", "replace", "upsert", "ignore"])
def test_past_the_limit_the_target_is_unchanged_and_the_rows_are_kept(database, csv, mode):
    database.execute("CREATE TABLE t (id int PRIMARY KEY, n int CHECK (n > 0)); INSERT INTO t VALUES (1, 1)")

    with pytest.raises(DirtyLimitExceeded, match="dirty row 2 and the limit is 1") as failure:
        copy(csv("id,n\n2,2\n3,0\n4,4\n5,x\n"), database.url, to="t", mode=mode, max_dirty=1, batch_rows=1)

    assert database.rows("t") == [(1, 1)]
    assert [row["place"] for row in dirty_rows(failure.value.run_id)] == ["line 3", "line 5"]


def test_an_upsert_keeps_the_last_good_row_of_a_key_and_refuses_a_null_key(database, csv):
    database.execute("CREATE TABLE t (id int UNIQUE, n int CHECK (n > 0))")

    run = copy(csv("id,n\n1,1\n1,2\n1,0\n,5\n"), database.url, to="t", mode="upsert", key="id", max_dirty=2)

    assert (database.rows("t"), run.dirty_rows) == ([(1, 2)], 2)


def test_one_bad_row_in_a_million_is_found_by_halving(database, new_database, monkeypatch):
    numbers = new_database("duckdb")
    numbers.execute("CREATE TABLE t AS SELECT i::int AS n FROM range(1000000) r(i)")
    database.execute("CREATE TABLE t (n int CHECK (n <> 765432))")
    writes = []
    original = Loader._write
    monkeypatch.setattr(Loader, "_write", lambda self, batch: writes.append(1) or original(self, batch))

    run = copy(numbers.url, database.url, table="t", max_dirty=1)

    assert database.query("SELECT count(*) FROM t") == [(999_999,)]
    assert [row["place"] for row in dirty_rows(run.run_id)] == ["row 765433"]
    assert len(writes) < 100


@on("postgresql", fixture="source")
@on(*SERVERS)
def test_a_bad_row_deep_in_a_long_statement_keeps_its_number(source, database):
    source.execute(
        "CREATE TABLE t AS SELECT i AS n, repeat('x', 500) AS pad FROM generate_series(1, 100000) i"
    )
    database.execute("CREATE TABLE t (n int CHECK (n <> 90001), pad text)")

    run = copy(source.url, database.url, table="t", max_dirty=1)

    assert database.query("SELECT count(*), count(DISTINCT n) FROM t") == [(99_999, 99_999)]
    assert [(row["place"], row["values"]["n"]) for row in dirty_rows(run.run_id)] == [("row 90001", "90001")]


def test_sqlite_never_rounds_a_decimal_or_skips_a_row_in_silence(sqlite, csv):
    sqlite.execute("CREATE TABLE t (id int UNIQUE ON CONFLICT IGNORE, v DECIMAL(30,10))")

    run = copy(csv("id,v\n1,1.25\n1,2\n2,1234567890.0123456789\n"), sqlite.url, to="t", max_dirty=2)

    assert (sqlite.rows("t"), run.dirty_rows) == ([(1, 1.25)], 2)


@on("postgresql")
def test_a_constraint_deferred_to_the_commit_fails_the_whole_load(database, csv):
    database.execute("CREATE TABLE t (id int UNIQUE DEFERRABLE INITIALLY DEFERRED)")

    with pytest.raises(HeadwaterError, match=r"Key \(id\)=\(1\) already exists"):
        copy(csv("id\n1\n1\n"), database.url, to="t", max_dirty=5)

    assert database.rows("t") == []


@pytest.mark.parametrize(
    ("database", "native", "good", "bad"),
    [
        pytest.param("postgresql", "numeric(5,-2)", "100", "149", marks=pytest.mark.servers),
        pytest.param("postgresql", '"char"', "h", "hello", marks=pytest.mark.servers),
        pytest.param("mariadb", "set('a','b')", "a", "3", marks=pytest.mark.servers),
        ("sqlite", "STRING", "a", "007"),
        ("sqlite", "JSON", "12", "12345678901234567890123"),
    ],
    indirect=["database"],
)
def test_a_value_that_an_odd_type_would_change_is_dirty(database, csv, native, good, bad):
    database.execute(f"CREATE TABLE t (v {native})")

    run = copy(csv(f"v\n{good}\n{bad}\n"), database.url, to="t", max_dirty=1)

    assert ([str(v) for (v,) in database.rows("t")], run.dirty_rows) == ([good], 1)
