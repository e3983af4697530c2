import textwrap
import uuid
from datetime import UTC, datetime, timedelta

import pytest
import time_machine

from headwater.control.access.actors import local_actor
from headwater.control.lifecycle import applying
from headwater.control.lifecycle.submitting import Submission
from headwater.control.runs import history, waiting
from headwater.control.runs.carriers import ByLooking
from headwater.control.runs.child import carry_out, claim
from headwater.control.runs.dispatcher import Dispatcher
from headwater.control.workspace import open_workspace
from headwater.store import database, run_queue, workers
from headwater.store.workers import StoredWorker


class Site:
    """A dispatcher and a worker that move only when the test says so, by a clock that it sets.

    A task notes its business time in the table `notes`, and fails while its name is in `broken`.
    """

    def __init__(self, workspace, data, set_clock):
        self.workspace, self.data, self._set_clock = workspace, data, set_clock
        self.dispatcher, self.worker_id = Dispatcher(workspace, ByLooking(workspace)), str(uuid.uuid4())
        data.execute("""
            CREATE TABLE notes (task text, note text); CREATE TABLE broken (task text);
            CREATE TRIGGER refuse BEFORE INSERT ON notes WHEN NEW.task IN broken BEGIN SELECT RAISE(FAIL, 'broken'); END
        """)
        self.at("2026-03-02 00:00")
        self.staff(4)
        self.apply(f"kind: connection\nname: db\nurl: {data.url}")

    def at(self, text):
        moment = datetime.fromisoformat(text)
        self._set_clock(moment if moment.tzinfo else moment.replace(tzinfo=UTC))
        return self

    def staff(self, slots, max_runs=0):
        now = datetime.now(UTC)
        worker = StoredWorker(
            self.worker_id, "host", 1, "0", slots, max_runs, False, now, now, now + timedelta(9999)
        )
        with self.workspace.store.writing() as store:
            workers.report(store, worker)

    def __call__(self, use_case, *arguments, **options):
        return use_case(self.workspace, local_actor(), *arguments, **options)

    def apply(self, text, deploy=True):
        return self(applying.apply, [Submission(yaml=textwrap.dedent(text))], deploy)

    def task(self, *names, control="", note="${cyctime}", more="", deploy=True):
        for name in names:
            step = f"{{name: note, type: sql, connection: db, sql: \"INSERT INTO notes VALUES ('{name}', '{note}')\"}}"
            self.apply(
                f"kind: workflow\nname: {name}\ncontrol: {{{control}}}\nsteps: [{step}]\n{more}", deploy
            )

    def breaks(self, *tasks):
        self.data.execute(
            "DELETE FROM broken;" + "".join(f"INSERT INTO broken VALUES ('{task}');" for task in tasks)
        )

    def begin(self):
        """One turn of the dispatcher. Gives the runs that the worker then holds."""
        while not self.dispatcher.fire():
            pass
        self.dispatcher.dispatch()
        with self.workspace.store.reading() as store:
            admitted = run_queue.every(store, "admitted")
        return [run.run_id for run in admitted if claim(self.workspace, run.run_id, self.worker_id)]

    def finish(self, *run_ids):
        return [carry_out(self.workspace, run_id) for run_id in run_ids]

    def work(self):
        """Until nothing is left to do at this time."""
        while self.finish(*self.begin()):
            pass
        self.dispatcher.sweep()
        return self

    def notes(self, task=None):
        rows = self.data.rows("notes", "rowid")
        return [note for name, note in rows if name == task] if task else [name for name, _ in rows]

    def runs(self, task=None, **filters):
        """Oldest first."""
        found = self(history.list_runs, task, limit=1000, **filters).items
        return sorted(found, key=lambda run: run.queued_at)

    def reasons(self):
        return [(item.run.name, item.reason) for item in self(waiting.show_queue).items]


@pytest.fixture
def new_site(sqlite, monkeypatch):
    with time_machine.travel(datetime(2026, 1, 1, tzinfo=UTC)) as clock, open_workspace() as workspace:

        def set_clock(moment):
            clock.move_to(moment)
            # PostgreSQL's clock is its own, so its reading is shifted by as much.
            shift = moment.timestamp() - time_machine.escape_hatch.time.time()
            monkeypatch.setattr(database, "_EPOCH", f"SELECT extract(epoch FROM clock_timestamp()) + {shift}")

        yield lambda: Site(workspace, sqlite, set_clock)


@pytest.fixture
def site(new_site):
    return new_site()


@pytest.fixture
def either_site(store, new_site):
    """On each kind of store."""
    return new_site()
