"""Real servers and workers on one PostgreSQL, which are killed, paused and cut off."""

import os
import signal
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

import pytest
from procrastinate.schema import SchemaManager

from headwater.control.workspace import open_workspace
from headwater.store import jobs
from scripts import servers
from tests.databases import Database, eventually, on

pytestmark = pytest.mark.servers
LEASE = 5


def processes_with(mark):
    """All that we start inherit it. Gives the parent of each."""
    found = {}
    for folder in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if f"TEST_MARK={mark}".encode() in (folder / "environ").read_bytes():
                found[int(folder.name)] = int((folder / "stat").read_text().rpartition(")")[2].split()[1])
    return found


@pytest.fixture
def mark(tmp_path):
    yield (mark := tmp_path.name + str(os.getpid()))
    for pid in processes_with(mark):
        with suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)


def signal_host(process, mark, number):
    """A worker with its runners, as if its machine stood still."""
    runners = [pid for pid, parent in processes_with(mark).items() if parent == process.pid]
    for pid in (process.pid, *runners):
        with suppress(ProcessLookupError):
            os.kill(pid, number)


@pytest.mark.timeout(300)
@pytest.mark.long
def test_each_due_time_runs_once_whoever_is_killed_or_paused_and_over_a_restart_of_the_store(
    serve, command, sqlite, db, mark, monkeypatch, tmp_path
):
    with servers.running("postgresql") as postgres:
        store = Database("postgresql", "postgres", postgres)
        monkeypatch.setenv("HEADWATER_STORE", store.url)
        own = {"TEST_MARK": mark, "HEADWATER_LEASE_SECONDS": str(LEASE), "HEADWATER_PARALLEL_RUNS": "1"}
        starts = [lambda: command.start("serve", "--port", 0, **own)] * 2 + [
            lambda: command.start("worker", **own)
        ] * 2
        first = serve(**own)
        hosts = [first.process, *(start() for start in starts[1:])]
        sqlite.execute("PRAGMA journal_mode = WAL; CREATE TABLE done (time text, run text)")
        first.admin.apply(f"""{db(sqlite)}---
kind: workflow
name: tick
control: {{retries: 9, retry_delay: 0s, overlap: allow}}
steps:
  - {{name: work, type: shell, script: "test -e {tmp_path}/enough || sleep 3"}}
  - {{name: note, type: sql, connection: db, after: [work], sql: "INSERT INTO done VALUES ('${{cyctime}}', '${{run_id}}')"}}
---
{{kind: schedule, name: often, tasks: [tick], every: 1s, missed: all}}
""")

        def count(condition):
            return store.query(f"SELECT count(*) FROM runs WHERE {condition}")[0][0]

        def run_of(process):
            """One that has just begun there."""
            query = f"SELECT r.id FROM runs r JOIN active_runs ON run_id = r.id JOIN workers w ON w.id = worker_id WHERE w.pid = {process.pid} AND state = 'running' AND r.started_at > now() AT TIME ZONE 'UTC' - interval '1s'"
            return eventually(lambda: store.query(query))[0][0]

        lost = []
        for number, start in enumerate(starts):
            lost.append(run_of(hosts[number]))
            signal_host(hosts[number], mark, signal.SIGSTOP)
            eventually(lambda: count(f"retry_of = '{lost[-1]}'"))
            signal_host(hosts[number], mark, signal.SIGCONT)
            lost.append(run_of(hosts[number]))
            hosts[number].kill()
            hosts[number] = start()
        run_of(hosts[-1])
        postgres.restart(LEASE + 1)
        for host in hosts:
            run_of(host)
        (tmp_path / "enough").touch()
        command("resources", "offline", "often")
        eventually(lambda: store.query("SELECT count(*) FROM active_runs") == [(0,)])
        for host in hosts:
            host.terminate()

        assert [host.wait() for host in hosts] == [0] * 4
        eventually(lambda: not processes_with(mark))
        due = [at for (at,) in store.query("SELECT business_time FROM runs WHERE attempt = 1 ORDER BY 1")]
        assert {(later - at).total_seconds() for at, later in pairwise(due)} == {1}
        succeeded = store.query(
            "SELECT business_time::text, id FROM runs WHERE status = 'SUCCESS' ORDER BY 1"
        )
        assert [at for at, _ in succeeded] == list(map(str, due))
        assert count(f"status = 'INTERRUPT' AND id IN {tuple(lost)}") == len(lost)
        assert count("status NOT IN ('SUCCESS', 'INTERRUPT')") == 0
        # A run that is lost between its write and its record is done again from that step. These were not.
        assert not {run for _, run in sqlite.rows("done")} & set(lost)
        assert {at for at, _ in sqlite.rows("done")} == set(map(str, due))


@on("postgresql", fixture="store")
def test_a_killed_worker_takes_its_runs_programs_along_and_a_stopped_one_drains(
    store, serve, command, mark, tmp_path
):
    admin = serve(HEADWATER_PARALLEL_RUNS="0").admin
    script = f"echo $$ > {tmp_path}/pid; until [ -e {tmp_path}/go ]; do sleep 0.1; done"
    admin.apply(f"{{kind: workflow, name: w, steps: [{{name: s, type: shell, script: '{script}'}}]}}")

    def begin():
        (tmp_path / "pid").unlink(missing_ok=True)
        worker, run = (
            command.start("worker", TEST_MARK=mark, HEADWATER_SHUTDOWN_SECONDS="100"),
            admin("POST /runs", ref="w"),
        )
        eventually((tmp_path / "pid").exists)
        return worker, run

    worker, run = begin()
    worker.kill()
    assert admin.ended(run)["error"] == "its worker ended before the run did"
    eventually(lambda: not processes_with(mark))

    worker, run = begin()
    later = admin("POST /runs", ref="w")
    worker.terminate()
    eventually(lambda: "draining" in [found["state"] for found in admin("GET /workers")["items"]])
    (tmp_path / "go").touch()

    assert (command.finish(worker).returncode, admin.ended(run)["status"]) == (0, "SUCCESS")
    assert admin(f"GET /runs/{later['run_id']}")["status"] == "QUEUING"
    assert (
        processes_with(mark),
        worker.pid in [found["pid"] for found in admin("GET /workers")["items"]],
    ) == (
        {},
        False,
    )


@on("postgresql", fixture="store")
def test_procrastinates_tables_of_an_older_release_are_migrated(store):
    migrations = sorted(Path(SchemaManager.get_migrations_path()).glob("*.sql"))
    older = [file for file in migrations if file.name < "03.01"]
    for file in older:
        store.execute(file.read_text())
    store.execute(f"COMMENT ON TABLE procrastinate_jobs IS '{older[-1].name}'")

    with open_workspace() as workspace:
        for run_id in ("a", "b"):
            with workspace.store.dispatching() as connection:
                jobs.install(connection)
                jobs.defer(connection, [run_id])

    assert store.query("SELECT args ->> 'run_id' FROM procrastinate_jobs ORDER BY id") == [("a",), ("b",)]
