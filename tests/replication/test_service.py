"""Deployed replications, under workers."""

import os
import signal
from pathlib import Path
from types import SimpleNamespace

import pytest

import headwater
from headwater.control.alerts import history
from headwater.control.lifecycle import recycling, releases
from headwater.control.lifecycle.deployed import resource_in_force
from headwater.control.replication import checking, comparing, faults, ordering
from headwater.control.workspace import open_workspace
from headwater.store import resources
from tests.databases import eventually, on
from tests.replication.operating import (
    QUICK,
    TABLE,
    call,
    catch_up,
    equal,
    following,
    listed_captures,
    shown,
    slots,
    until,
)
from tests.serving import Served

pytestmark = pytest.mark.servers
EVERY_OCCASION = "[failure, dirty_rows, table_change, retry, recovery]"


def ends(source, target):
    return f"kind: connection\nname: shop\nurl: {source.url}\n---\nkind: connection\nname: dw\nurl: {target.url}\n---\n"


def replication(fields="", tables="[{name: t}]"):
    return f"kind: replication\nname: r\nsource: {{connection: shop}}\ntarget: {{connection: dw}}\ntables: {tables}\n{fields}\n"


def channel(hook):
    return f"{ {'kind': 'channel', 'name': 'ops', **hook.fields} }\n---\n"


def heard(hook, *occasions):
    eventually(lambda: len(hook.taken) >= len(occasions))
    assert [message["occasion"] for message in hook.taken] == list(occasions)
    return hook.taken[-1]


def process_in(store):
    return store.query("SELECT pid FROM replications WHERE holder IS NOT NULL")[0][0]


def parent_of(pid):
    return int(Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[1])


@on("sqlite", fixture="store")
def test_a_server_runs_what_is_deployed_alerts_and_drops_the_slot_in_the_end(
    postgres, sqlite, store, command, hook
):
    served = Served.start(command, HEADWATER_PUBLIC_URL="https://example.org")
    admin, control = (
        served.admin,
        f"control: {{max_dirty: 1, retry_delay: 0s, alerts: [{{channels: [ops], when: {EVERY_OCCASION}}}]}}",
    )
    sqlite.execute("CREATE TABLE t (id int PRIMARY KEY, n int CHECK (n > 0))")
    admin.apply(ends(postgres, sqlite) + channel(hook) + replication(control))
    assert admin("POST /replications/r/check")["tables"][0]["key"] == ["id"]
    following()

    postgres.execute("ALTER TABLE t ADD tier int; INSERT INTO t VALUES (3, 30, 1)")
    assert heard(hook, "table_change")["link"] == "https://example.org/pipelines/replications/r"
    postgres.execute("INSERT INTO t VALUES (4, -4, 1)")
    heard(hook, "table_change", "dirty_rows")
    postgres.execute("INSERT INTO t VALUES (5, -5, 1)")
    assert "public.t has stopped" in heard(hook, "table_change", "dirty_rows", "failure")["text"]
    assert admin("POST /replications/r/dirty/dismiss") == {"count": 1}
    heard(hook, "table_change", "dirty_rows", "failure", "recovery")
    hook.taken.clear()

    os.kill(process_in(store), signal.SIGKILL)
    postgres.execute("UPDATE t SET n = abs(n)")
    heard(hook, "retry", "recovery")
    assert "killed by signal 9" in hook.taken[0]["text"]
    equal(postgres, sqlite)

    postgres.execute(TABLE.replace(" t ", " u "))
    admin.apply(replication(control, "[{name: t}, {name: u, rename: {n: m}, deletes: mark}]"))
    until(lambda found: found.phases == {"following": 2})
    sqlite.execute("UPDATE u SET m = 0 WHERE id = 1")
    repaired = admin("POST /replications/r/compare", table="u", repair=True)
    assert (repaired["equal"], repaired["repair"]["written"], repaired["target_only"]) == (True, 1, [])
    assert "take it offline first" in admin.refused("DELETE /replications/r")

    admin("POST /bin", refs=["r"])
    eventually(lambda: listed_captures()[0].state == "idle")
    assert [(consumer.name, consumer.is_in_bin) for consumer in listed_captures()[0].consumers] == [
        ("r", True)
    ]
    admin("POST /bin/purge", refs=["r"])
    eventually(lambda: not listed_captures())
    assert slots(postgres) == []
    assert "pyarrow" not in Path(f"/proc/{served.process.pid}/maps").read_text()
    served.stop()


@on("sqlite", fixture="store")
def test_it_has_its_deployers_grants_and_gives_up_after_its_retries(postgres, sqlite, store, command, hook):
    served = Served.start(command)
    admin = served.admin
    admin.apply(ends(postgres, sqlite) + channel(hook).removesuffix("---\n"))
    developer = admin.user("dev", "developer", view="shop", run="dw")
    developer.apply(replication("control: {retries: 1, retry_delay: 0s, alerts: [{channels: [ops]}]}"))
    following()

    admin.grant("dev", "dw", "view")

    assert 'no grant to run connection "dw"' in until(lambda found: found.state == "failed").error
    assert heard(hook, "failure", "failure")["title"] == "r has failed, and is not tried again"
    postgres.execute("DELETE FROM t WHERE id = 1")
    admin.grant("dev", "dw", "run")
    developer("POST /replications/r/resume")
    equal(postgres, sqlite)
    assert admin("GET /audit")["items"][0]["action"] == "resume"
    served.stop()
    assert shown().state == "waiting"


@on("postgresql", fixture="store")
@pytest.mark.long
def test_another_worker_takes_over_from_one_that_is_killed_or_stands_still(
    postgres, sqlite, store, command, file, tmp_path, monkeypatch
):
    monkeypatch.setenv("HEADWATER_SECRET_KEY", "A" * 43 + "=")
    monkeypatch.setenv("HEADWATER_LEASE_SECONDS", "3")
    headwater.apply(file("all.yaml", ends(postgres, sqlite) + replication()), deploy=True)
    first = command.start("worker")
    following()
    workers = {worker.pid: worker for worker in (command.start("worker"), command.start("worker"))}
    command.start("worker", HEADWATER_HOME=str(tmp_path / "without the log"))

    first.kill()
    postgres.execute("INSERT INTO t VALUES (3, 30)")
    equal(postgres, sqlite)
    started = until(
        lambda found: found.state == "running" and parent_of(process_in(store)) in workers
    ).started_at

    stalled = [parent_of(process_in(store)), process_in(store)]
    try:
        for pid in stalled:
            os.kill(pid, signal.SIGSTOP)
        until(lambda found: found.started_at != started and process_in(store) not in stalled)
    finally:
        for pid in stalled:
            os.kill(pid, signal.SIGCONT)
    postgres.execute("UPDATE t SET n = n + 1")

    equal(postgres, sqlite)
    assert parent_of(process_in(store)) in workers.keys() - stalled
    assert len(slots(postgres)) == 1
    call(releases.take_offline, "r")
    until(lambda found: found.state == "off")
    call(recycling.delete_resources, ["r"])
    call(recycling.purge, ["r"])
    eventually(lambda: not slots(postgres))


def test_a_name_belongs_to_a_resource_or_to_the_command_line(postgres, sqlite, file):
    catch_up(postgres, sqlite)
    with pytest.raises(headwater.Conflict, match="from the command line"):
        headwater.apply(file("r.yaml", ends(postgres, sqlite) + replication()))
    headwater.apply(file("r.yaml", ends(postgres, sqlite) + replication().replace("name: r", "name: stored")))

    with pytest.raises(headwater.Conflict, match="is a stored replication"):
        catch_up(postgres, sqlite, "stored")
    with pytest.raises(headwater.Conflict, match="deploy it first"):
        call(ordering.pause_tables, "stored")


def test_topics_are_not_compared(sqlite, file):
    topics = SimpleNamespace(url="kafka://127.0.0.1:1")
    headwater.apply(file("r.yaml", ends(topics, sqlite) + replication()))

    assert not shown().is_comparable
    with pytest.raises(headwater.DefinitionError, match='the topics of "shop" hold changes'):
        call(comparing.compare_replicated, "r", "t", repair=True)


@on("sqlite", fixture="store")
@pytest.mark.long
def test_a_dropped_source_table_is_told_once_and_holds_no_other_up(postgres, sqlite, store, command, hook):
    postgres.execute(TABLE.replace(" t ", " u "))
    served = Served.start(command)
    control = "control: {retry_delay: 0s, alerts: [{channels: [ops], when: [table_dropped, recovery]}]}"
    served.admin.apply(
        ends(postgres, sqlite) + channel(hook) + replication(control, "[{name: t}, {name: u}]")
    )
    following()

    postgres.execute("DROP TABLE u")

    assert heard(hook, "table_dropped")["text"].startswith("public.u: the source no longer has")
    os.kill(process_in(store), signal.SIGKILL)
    eventually(lambda: shown().started_at > shown().first_started_at)
    postgres.execute("INSERT INTO t VALUES (3, 30)")
    equal(postgres, sqlite)
    until(lambda found: found.state == "running" and found.phases == {"following": 1, "stopped": 1})
    assert served.admin("POST /replications/r/compare", table="t")["equal"]
    assert "the source no longer has public.u" in served.admin.refused(
        "POST /replications/r/compare", table="u"
    )
    postgres.execute("CREATE TABLE u (id int PRIMARY KEY, n int); INSERT INTO u VALUES (7, 70)")
    served.admin("POST /replications/r/afresh", tables=["public.u"])
    equal(postgres, sqlite, "u")
    heard(hook, "table_dropped", "recovery")
    served.stop()


@pytest.mark.long
def test_the_pre_check_finds_what_the_target_would_refuse(postgres, sqlite, file):
    postgres.execute(TABLE.replace(" t ", " u "))
    sqlite.execute(
        "CREATE TABLE parent (id int PRIMARY KEY); CREATE TABLE u (id int REFERENCES parent, n int)"
    )
    headwater.apply(file("r.yaml", ends(postgres, sqlite) + replication(tables="[{name: t}, {name: u}]")))

    checked = call(checking.check_replication, "r")

    (found,) = [own for own in checked.findings if not own.is_warning]
    assert (checked.passed, found.table, sqlite.tables()) == (False, "public.u", {"parent", "u"})
    assert found.problem.startswith("the target cannot take public.u: ")


@pytest.mark.long
def test_tables_that_stop_for_one_cause_share_a_line_of_the_alert(postgres, sqlite, file, hook):
    control = "control: {alerts: [{channels: [ops]}]}"
    headwater.apply(
        file("r.yaml", ends(postgres, sqlite) + channel(hook) + replication(control)), deploy=True
    )
    troubles = {f"table t{n}": "no schema" for n in range(7)} | {"table u": "no key", "log": "it is full"}

    with open_workspace() as workspace:
        with workspace.store.writing() as store:
            stored = resources.find(store, "replication", "r")
            faults.record_troubles(
                store, stored.id, resource_in_force(store, stored), troubles, is_steady=True
            )
        (delivery,) = call(history.list_deliveries).items

    assert call(history.show_delivery, delivery.id).body.text.splitlines() == [
        "t0, t1, t2, t3, t4 and 2 more have stopped: no schema",
        "u has stopped: no key",
        "it is full",
    ]


@on("sqlite", fixture="store")
@pytest.mark.long
def test_a_lone_worker_replaces_a_process_that_stands_still(
    postgres, sqlite, store, command, file, monkeypatch
):
    monkeypatch.setenv("HEADWATER_LEASE_SECONDS", "3")
    headwater.apply(file("all.yaml", ends(postgres, sqlite) + replication(f"control: {QUICK}")), deploy=True)
    command.start("worker")
    following()

    os.kill(stalled := process_in(store), signal.SIGSTOP)
    postgres.execute("INSERT INTO t VALUES (3, 30)")

    equal(postgres, sqlite)
    assert process_in(store) != stalled
