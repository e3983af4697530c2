"""Captures, as their consumers come and go."""

import fcntl
import json
import time
from contextlib import ExitStack

import pytest

import headwater
from headwater import Conflict, DefinitionError, HeadwaterError
from headwater.control.replication import captures, releasing, sessions
from headwater.control.workspace import open_workspace
from headwater.engine.replication.writing import TableWriter
from headwater.errors import ConnectionFailed
from headwater.store import replications
from headwater.store.captures import CaptureStatus, set_status
from tests.databases import eventually, on
from tests.replication.operating import (
    QUICK,
    TABLE,
    call,
    catch_up,
    equal,
    following,
    listed_captures,
    running,
    shown,
    slots,
    until,
)

pytestmark = pytest.mark.servers


def test_a_paused_capture_lets_go_of_its_source_and_loses_nothing(postgres, sqlite):
    is_read = "SELECT active FROM pg_replication_slots WHERE database = current_database()"
    with running(postgres, sqlite):
        name = following().capture
        assert call(captures.pause_capture, name).state == "paused"
        eventually(lambda: postgres.query(is_read) == [(False,)] and listed_captures()[0].host is None)
        postgres.execute("INSERT INTO t VALUES (3, 30)")
        assert (shown().is_capture_paused, shown().error, len(sqlite.rows("t"))) == (True, None, 2)

        call(captures.resume_capture, name)

        equal(postgres, sqlite)
    call(captures.pause_capture, name)
    with pytest.raises(HeadwaterError, match="its capture is paused"):
        catch_up(postgres, sqlite)


@pytest.mark.long
def test_a_paused_capture_is_not_said_to_be_full(postgres, sqlite):
    catch_up(postgres, sqlite)
    name = shown().capture
    with open_workspace() as workspace, workspace.store.writing() as store:
        set_status(store, name, CaptureStatus(is_full=True))
    assert shown().is_log_full

    call(captures.pause_capture, name)

    assert not shown().is_log_full


@pytest.mark.long
def test_a_pause_of_its_capture_is_no_recovery_from_a_fault(postgres, sqlite):
    def reports(count):
        for _ in range(count):
            until(lambda found, last=shown().seen_at: found.seen_at != last)  # noqa: B008

    def alerted():
        with workspace.store.reading() as store:
            return replications.alerted(store, own.id)

    with running(postgres, sqlite), open_workspace() as workspace:
        call(captures.pause_capture, name := following().capture)
        reports(2)
        with workspace.store.writing() as store:
            (own,) = replications.every(store)
            replications.set_alerted(store, own.id, ["capture"])

        reports(3)

        assert alerted() == ["capture"]
        call(captures.resume_capture, name)
        eventually(lambda: not alerted())


@pytest.mark.long
def test_a_capture_is_paused_and_resumed_by_commands(postgres, sqlite, command):
    catch_up(postgres, sqlite)
    name = shown().capture

    assert command("captures", "pause", name).returncode == 0

    assert " paused " in command("captures").stdout
    lines = command("replications", "show", "r").stdout.splitlines()
    assert lines[-2].startswith("first started 20")
    assert lines[-1] == "its capture is paused"
    assert json.loads(command("captures", "resume", name, "--json").stdout)["state"] == "idle"


def test_two_replications_share_one_slot_hand_it_over_and_the_last_drops_it(
    postgres, new_database, store, home
):
    postgres.execute(TABLE.replace(" t ", " u "))
    one, other = new_database("sqlite"), new_database("sqlite")
    with ExitStack() as first:
        first.enter_context(running(postgres, one, "a"))
        following("a")
        assert catch_up(postgres, other, "b", "u").tables[0].loaded == 2
        with running(postgres, other, "b", ["u"]):
            following("b")
            (capture,) = listed_captures()
            assert (slots(postgres), capture.state, capture.tables) == (
                [capture.name],
                "running",
                ["public.t", "public.u"],
            )

            first.close()
            postgres.execute("INSERT INTO t VALUES (3, 30); INSERT INTO u VALUES (3, 30)")

            equal(postgres, other, "u")
    # The second has captured for the first, which was not running.
    assert catch_up(postgres, one, "a").tables[0].inserted == 1

    assert call(releasing.delete_replication, "a").capture is None
    assert [(c.state, c.tables, c.read.rows, [r.name for r in c.consumers]) for c in listed_captures()] == [
        ("idle", ["public.u"], 2, ["b"])
    ]
    assert call(captures.measure_capture, capture.name).held_bytes > 0
    assert call(releasing.delete_replication, "b") == releasing.Released(capture.name)
    assert (slots(postgres), listed_captures(), list((home / "changes").iterdir())) == ([], [], [])
    assert postgres.query("SELECT * FROM pg_publication") == []


def test_a_namespace_keeps_a_capture_over_a_move_but_lets_no_other_address_in(postgres, new_database, file):
    def follow(host, name, target):
        url = postgres.url.replace("127.0.0.1", host)
        headwater.apply(file("shop.yaml", f"kind: connection\nname: shop\nnamespace: shop\nurl: {url}"))
        headwater.replicate("shop", target.url, name=name, tables="t", until_caught_up=True)
        return shown(name).capture

    target = new_database("sqlite")
    first = follow("127.0.0.1", "a", target)

    assert follow("localhost", "b", new_database("sqlite")) != first
    assert follow("localhost", "a", target) == first


def test_a_capture_stays_listed_until_its_source_can_be_reached(postgres, sqlite, command):
    catch_up(postgres, sqlite)
    (name,) = slots(postgres)
    with pytest.raises(Conflict, match="still has: r"):
        call(captures.drop_capture, name)
    with pytest.raises(Conflict, match="is not pinned"):
        call(captures.unpin_capture, name)
    with postgres.server.connect() as connection:
        connection.execute(f"ALTER DATABASE {postgres.name} ALLOW_CONNECTIONS false")

        deleted = command("replications", "delete", "r")

        assert (deleted.returncode, f"headwater captures drop {name}" in deleted.stderr) == (1, True)
        assert [
            (c["name"], c["state"]) for c in json.loads(command("captures", "--json").stdout)["captures"]
        ] == [(name, "left")]
        connection.execute(f"ALTER DATABASE {postgres.name} ALLOW_CONNECTIONS true")
    assert command("captures", "drop", name).returncode == 0
    assert (slots(postgres), listed_captures()) == ([], [])


@on("postgresql", fixture="store")
@on("mariadb", fixture="source")
def test_segment_files_pin_a_capture_to_their_home_until_it_is_unpinned(
    source, sqlite, store, tmp_path, monkeypatch
):
    source.execute(TABLE)
    monkeypatch.setenv("HEADWATER_SECRET_KEY", "A" * 43 + "=")
    catch_up(source, sqlite)
    source.execute("INSERT INTO t VALUES (3, 30)")
    monkeypatch.setenv("HEADWATER_HOME", str(tmp_path / "elsewhere"))

    with pytest.raises(Conflict, match="captures unpin"):
        catch_up(source, sqlite)

    call(captures.unpin_capture, shown().capture)
    assert catch_up(source, sqlite).tables[0].inserted == 1


def test_a_consumer_that_is_away_fills_the_log_and_nothing_is_lost(postgres, new_database, monkeypatch):
    monkeypatch.setenv("HEADWATER_CHANGE_LOG_MB", "1")
    monkeypatch.setattr(sessions, "PATIENCE_SECONDS", 0.5)
    one, other = new_database("sqlite"), new_database("sqlite")
    catch_up(postgres, one, "a")
    catch_up(postgres, other, "b")

    turns = iter(range(1, 7))

    def write_and_follow():
        for turn in turns:
            postgres.execute(f"INSERT INTO t SELECT n + {turn * 10_000}, n FROM generate_series(1, 8000) n")
            catch_up(postgres, one, "a")

    with pytest.raises(HeadwaterError, match="the change log is full"):
        write_and_follow()

    assert [(consumer.name, consumer.holds_log) for consumer in listed_captures()[0].consumers] == [
        ("a", False),
        ("b", True),
    ]
    with running(postgres, other, "b"), running(postgres, one, "a"):
        count = "SELECT count(*) FROM t"
        eventually(lambda: one.query(count) == other.query(count) == postgres.query(count))


@on("postgresql", fixture="store")
def test_a_log_in_kafka_is_reached_from_any_home(
    postgres, sqlite, store, broker, outside, file, tmp_path, monkeypatch
):
    monkeypatch.setenv("HEADWATER_SECRET_KEY", "A" * 43 + "=")
    monkeypatch.setenv("HEADWATER_CHANGE_LOG", "bus")
    with pytest.raises(DefinitionError, match="neither files nor a Kafka connection"):
        catch_up(postgres, sqlite)
    headwater.apply(file("bus.yaml", f"kind: connection\nname: bus\nurl: {broker.url}"))
    catch_up(postgres, sqlite)
    postgres.execute("INSERT INTO t VALUES (3, 30)")
    monkeypatch.setenv("HEADWATER_HOME", str(tmp_path / "elsewhere"))
    monkeypatch.delenv("HEADWATER_CHANGE_LOG")

    assert catch_up(postgres, sqlite).tables[0].inserted == 1

    (capture,) = listed_captures()
    assert (capture.log, capture.pinned_to) == ("bus", None)
    assert capture.name in outside[0].list_topics(timeout=30).topics
    assert call(releasing.delete_replication, "r").error is None
    eventually(lambda: capture.name not in outside[0].list_topics(timeout=30).topics)


@pytest.mark.long
def test_a_log_that_a_paused_process_keeps_locked_is_a_fault(postgres, sqlite, home, monkeypatch):
    monkeypatch.setenv("HEADWATER_LEASE_SECONDS", "3")
    catch_up(postgres, sqlite)
    postgres.execute("INSERT INTO t VALUES (3, 30)")

    with next(home.rglob("lock")).open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        with running(postgres, sqlite):
            until(lambda found: "another process writes" in (found.error or ""))
            fcntl.flock(lock, fcntl.LOCK_UN)

            equal(postgres, sqlite)
            until(lambda found: found.error is None)


@pytest.mark.long
def test_a_target_that_is_slow_to_fail_each_write_has_not_recovered(postgres, sqlite, monkeypatch):
    tries = []

    def write(*_, **__):
        time.sleep(3.5)
        tries.append(1)
        assert len(tries) < 5
        raise ConnectionFailed("it has hung up")

    catch_up(postgres, sqlite)
    postgres.execute("INSERT INTO t VALUES (3, 30)")
    monkeypatch.setattr(TableWriter, "write", write)

    with pytest.raises(ConnectionFailed, match="it has hung up"):
        catch_up(postgres, sqlite, control=QUICK | {"retries": 2})

    assert len(tries) == 3
