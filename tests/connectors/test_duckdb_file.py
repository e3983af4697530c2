"""A `sql` step that comes again keeps DuckDB running, and must treat the file as the first did."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import duckdb
import pytest

from headwater.connectors.cancellation import Cancellation
from headwater.connectors.duckdb import opening
from headwater.connectors.duckdb.connector import DuckDb
from headwater.errors import HeadwaterError
from headwater.spec.connections import DuckDbConnection
from tests.databases import eventually


@pytest.fixture
def path(tmp_path):
    return str(tmp_path / "it's.a.duckdb")


@pytest.fixture
def connector(path):
    return DuckDb(DuckDbConnection(name="db", path=path))


@pytest.fixture
def session(connector):
    with connector.open_session(Cancellation()) as session:
        session.execute("CREATE TABLE t (a INT)")
        session.reset()
        yield session


def is_locked(path):
    probe = "import fcntl, sys; fcntl.lockf(open(sys.argv[1], 'r+b'), fcntl.LOCK_EX | fcntl.LOCK_NB)"
    return subprocess.run([sys.executable, "-S", "-c", probe, path], capture_output=True).returncode != 0


def test_the_file_is_locked_only_during_a_turn(session, path):
    assert not is_locked(path)
    assert session.execute("""INSERT INTO "it's".main.t VALUES (1)""") == 1
    assert is_locked(path)
    session.reset()
    assert not is_locked(path)


def test_it_spills_into_a_folder_of_its_own(session, path):
    session.execute("CREATE TABLE spill AS SELECT current_setting('temp_directory') AS folder")
    session.reset()

    with duckdb.connect(path) as plain:
        ((ours, theirs),) = plain.execute(
            "SELECT folder, current_setting('temp_directory') FROM spill"
        ).fetchall()
    assert ours.startswith(f"{theirs}-")


@pytest.mark.parametrize(
    ("sql", "message"),
    [
        ("FROM read_text('other.txt')", "disabled by configuration"),
        ("ATTACH 'other.duckdb'", "disabled by configuration"),
        ("SET enable_external_access = true", "Cannot"),
        ("CREATE TABLE memory.lost (a INT)", "memory"),
    ],
)
def test_a_later_turn_reaches_nothing_but_the_file(session, file, sql, message):
    file("other.txt", "secret")

    with pytest.raises(HeadwaterError, match=message):
        session.execute(sql)


def test_a_reader_waits_for_a_turn_and_the_next_turn_joins_it(connector, session, path):
    def read():
        with connector.open_catalog(Cancellation()) as catalog:
            names = catalog.table_names("main")
            session.execute("CREATE TABLE v (a INT)")
            session.reset()
            return sorted(names), sorted(catalog.table_names("main"))

    session.execute("CREATE TABLE u (a INT)")
    with ThreadPoolExecutor() as threads:
        reading = threads.submit(read)
        eventually(lambda: opening._wanted[path])
        assert is_locked(path)
        session.reset()

    assert reading.result() == (["t", "u"], ["t", "u", "v"])


def test_a_turn_finds_a_table_as_the_last_has_left_it(session):
    assert session.find_table(["t"])[1].names == ("a",)
    session.execute("ALTER TABLE t ADD b INT")
    session.reset()

    assert session.find_table(["t"])[1].names == ("a", "b")
