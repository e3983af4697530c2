"""Each fault is made, and must be found with its remedy."""

import json
import sqlite3
import sys
import tomllib
from contextlib import closing
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
import time_machine

import headwater
from headwater.connectors.registry import EXTRAS
from headwater.control.doctor import machine
from headwater.control.streams.holding import StreamLease
from headwater.control.streams.steering import start_stream
from headwater.control.workspace import open_workspace
from headwater.store import streams, workers
from headwater.store.tables import REVISION
from headwater.store.workers import StoredWorker
from headwater.version import __version__
from tests.databases import Database, on
from tests.replication.operating import call
from tests.small_disk import on_a_small_disk
from tests.store import next_release

SECRET = "kind: connection\nname: db\nurl: postgresql://me:private-word@127.0.0.1:1/shop\n"
SCHEDULED = """
kind: workflow
name: task
steps: [{name: one, type: sql, connection: db, sql: SELECT 1}]
---
kind: schedule
name: nightly
cron: 0 0 1 * * ?
tasks: [task]
---
"""
STREAM = "kind: stream\nname: ticks\nsql: INSERT INTO a SELECT * FROM b\n"


@pytest.fixture
def apply(file):
    return lambda text: headwater.apply(file("given.yaml", text), deploy=True)


def report(*changes):
    now = datetime.now(UTC)
    sound = StoredWorker("", "here", 7, __version__, 4, 0, False, now, now, now + timedelta(days=9))
    with open_workspace() as workspace, workspace.store.writing() as store:
        for number, change in enumerate(changes):
            workers.report(store, replace(sound, id=str(number), **change))


def test_the_command_makes_no_home_and_fails_only_on_a_fault(command, home, apply):
    new = command("doctor")
    assert (new.returncode, "holds nothing yet" in new.stdout, home.exists()) == (0, True, False)

    apply(SECRET)
    assert command("doctor", "--no-connections").returncode == 0
    failed = command("doctor", "--json")

    (fault,) = [one for one in json.loads(failed.stdout)["findings"] if one["level"] == "fault"]
    assert (failed.returncode, fault["topic"], "127.0.0.1:1" in fault["message"]) == (1, "connections", True)
    assert "private-word" not in failed.stdout + failed.stderr


def faults_of(result):
    assert result.returncode == 1, result.stderr
    found = json.loads(result.stdout)["findings"]
    return {one["topic"]: one["message"] for one in found if one["level"] == "fault"}


def test_a_wrong_setting_and_a_home_that_cannot_be_made(command, file):
    path = file("home/headwater.toml", "parallel_run = 2")
    assert 'Did you mean "parallel_runs"' in faults_of(command("doctor", "--json"))["home"]
    below = command("doctor", "--json", HEADWATER_HOME=str(path / "home"))
    assert faults_of(below) == {"home": f"{path} is not a folder"}


@pytest.mark.long
def test_a_user_who_may_not_enter_the_home_or_write_the_store(command, home, apply):
    def faults(path, mode, **environment):
        before = path.stat().st_mode
        path.chmod(mode)
        # In a namespace of its own, not even root is above the modes of files.
        result = command("doctor", "--json", "--no-connections", under=["unshare", "--user"], **environment)
        path.chmod(before)
        return faults_of(result)

    apply(SECRET)
    files, store = sorted(home.iterdir()), home / "headwater.db"

    assert faults(home, 0) == {"home": f"cannot read {home}/headwater.toml: Permission denied"}
    assert faults(home, 0o500, HEADWATER_HOME=str(home / "new")) == {
        "home": f"this user cannot write to {home}"
    }
    assert faults(store, 0o400) == {"store": f"this user cannot read and write {store}"}
    assert sorted(home.iterdir()) == files


def test_a_part_that_fails_leaves_the_others(store, apply, found, only):
    apply(SECRET)
    store.execute("ALTER TABLE workers RENAME TO gone")

    only("workers", "fault", "could not be examined", "workers", connections=False)
    only("extras", "ok", connections=False)


@pytest.mark.parametrize("mend", ["deploy", "offline"])
def test_a_workflow_that_cannot_be_read_is_named_and_its_remedies_work(home, apply, found, command, mend):
    workflow = SCHEDULED.partition("---")[0]
    apply(f"{workflow}---\n{SECRET}")
    with closing(sqlite3.connect(home / "headwater.db")) as store, store:
        store.execute("UPDATE versions SET definition = replace(definition, '\"sql\",', '\"gone\",')")
    assert "workflow/task cannot be read" in dict(found("store", connections=False))["fault"]

    if mend == "deploy":
        apply(workflow.replace("SELECT 1", "SELECT 2"))
    else:
        assert command("resources", "offline", "workflow/task").stderr == ""

    assert "fault" not in dict(found("store", connections=False))


def test_an_older_store_is_left_as_it_is_and_a_newer_one_is_named(
    store, apply, found, only, monkeypatch, tmp_path
):
    apply(SECRET)
    (level, _), *more = found("store", connections=False)
    # The tests' server does not flush.
    assert (level, ["fsync" in text for _, text in more]) == ("ok", [True] * bool(store.server))
    next_release.install(monkeypatch, tmp_path)
    assert "older release" in found("store")[0][1]
    assert store.rows("alembic_version") == [(REVISION,)]
    store.execute("UPDATE alembic_version SET version_num = '9999'")
    only("store", "fault", "newer Headwater")


@pytest.mark.parametrize("start", [0, 8192])
def test_a_damaged_store(home, apply, only, start):
    apply(SECRET)
    with (home / "headwater.db").open("r+b") as file:
        file.seek(start)
        file.write(b"\xff" * 4096)
    only("store", "fault", "headwater restore")


def test_a_store_that_is_away(monkeypatch, only):
    monkeypatch.setenv("HEADWATER_STORE", "postgresql://me:private-word@127.0.0.1:1/shop")
    only("store", "fault", "127.0.0.1:1", "start its server")


@on("postgresql", fixture="store")
def test_a_store_that_takes_no_writes_and_one_whose_clock_differs(store, only):
    only("clock", "ok")
    for seconds, level, words in [(10, "warning", "ahead of"), (-600, "fault", "behind")]:
        with time_machine.travel(datetime.now(UTC) + timedelta(seconds=seconds)):
            only("clock", level, words, "NTP")
    Database("postgresql", "postgres", store.server).execute(
        f"ALTER DATABASE {store.name} SET default_transaction_read_only = on"
    )
    only("store", "fault", "takes no writes")


def test_a_clock_that_went_back(apply, only):
    apply(SECRET)
    with time_machine.travel(datetime.now(UTC) - timedelta(hours=1)):
        only("clock", "fault", "the last change was made at", connections=False)


def test_a_key_that_is_open_to_all_wrong_or_gone(home, apply, found, only):
    apply(SECRET)
    only("key", "ok", connections=False)
    (key := home / "secret.key").chmod(0o644)
    assert "chmod 600" in dict(found("key", connections=False))["warning"]
    key.chmod(0o600)
    for text, words in [("A" * 43 + "=", "1 of 1"), ("short", "32 bytes")]:
        key.write_text(text)
        only("key", "fault", words, "HEADWATER_SECRET_KEY", connections=False)
    key.unlink()
    only("key", "fault", "1 of 1", connections=False)


def test_a_home_that_is_open_to_all_or_on_the_network(home, file, found, only, monkeypatch):
    only("home", "ok")
    home.chmod(0o755)
    only("home", "warning", "chmod 700")
    mounts = file("mounts", f"/dev/a / ext4 rw 0 0\nnas:/a {home.parent.resolve()} nfs4 rw 0 0\n")
    monkeypatch.setattr(machine, "_MOUNTS", mounts)
    assert "nfs4" in dict(found("home"))["fault"]


def test_a_disk_that_is_nearly_full(command, home):
    result = command("doctor", under=on_a_small_disk(home, "50m"))
    assert (result.returncode, "FAULT    disk         only 50 MB free" in result.stdout) == (1, True)


def test_work_that_nobody_does(apply, found, only):
    here = {"connections": False}
    apply(SECRET)
    only("workers", "ok", "nothing waits", **here)
    apply(SCHEDULED + SECRET)
    only("workers", "fault", "there are schedules", "headwater serve", **here)
    report({"draining": True})
    only("workers", "warning", "all are shutting down", **here)
    report({})
    only("workers", "ok", "room for 4 runs", **here)
    with time_machine.travel(datetime.now(UTC) + timedelta(days=2)):
        only("workers", "fault", "have not fired", **here)
    report({}, {"version": "0.0.0"}, {"host": "there", "lease_until": datetime.now(UTC)})
    _, (_, older), (_, silent) = found("workers", **here)
    assert ("is Headwater 0.0.0" in older, "on there is silent" in silent) == (True, True)


def test_a_calendar_needs_no_worker_and_a_stream_one_that_takes_work(apply, only):
    apply("kind: calendar\nname: days\ndates: [2099-01-01]\n")
    only("workers", "ok", "nothing waits", connections=False)

    apply(STREAM)
    call(start_stream, "ticks")
    report({"slots": 0})
    only("workers", "fault", "no worker takes the streams", "parallel_runs", connections=False)

    with open_workspace() as workspace, workspace.store.writing() as store:
        (stream,) = streams.to_attend(store)
        StreamLease(workspace, stream.id).take(store, stream)
    only("workers", "ok", connections=False)


def test_a_java_that_does_not_run_is_no_fault_where_none_is_needed(file, only, monkeypatch):
    (java := file("jdk/bin/java", "for another processor")).chmod(0o755)
    monkeypatch.setenv("JAVA_HOME", str(java.parents[1]))
    only("java", "ok", "nothing runs on Flink")


def test_extras_and_java_are_missed_only_by_what_needs_them(apply, found, only, monkeypatch, tmp_path):
    here = {"connections": False}
    for module in ("pymongo", "py4j"):
        monkeypatch.setitem(sys.modules, module, None)
    monkeypatch.setenv("JAVA_HOME", str(tmp_path))
    apply(SECRET)
    only("extras", "ok", "not needed: flink, mongodb", **here)
    only("java", "ok", "nothing runs on Flink", **here)

    apply(f"{STREAM}---\nkind: connection\nname: events\nurl: mongodb://127.0.0.1:1/shop\n")

    assert found("extras", **here) == [
        (
            "fault",
            f"{extra} is not installed, and is needed by {ref} | run {sys.executable} -m pip install {packages}",
        )
        for extra, ref, packages in [
            ("flink", "stream/ticks", "apache-flink-libraries==2.2.1 'py4j<0.11,>=0.10.9.7'"),
            ("mongodb", "connection/events", "'pymongo>=4.13'"),
        ]
    ]
    only("java", "fault", "stream/ticks", "| install Java 17", **here)


def test_it_knows_every_extra():
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
    assert project["optional-dependencies"].keys() - {"dev"} == EXTRAS.keys()
