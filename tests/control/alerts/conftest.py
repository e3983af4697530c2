import json
from datetime import UTC, datetime, timedelta

import pytest
from argon2 import PasswordHasher

from headwater.connectors.cancellation import Cancellation
from headwater.control.access import passwords
from headwater.control.access.actors import local_actor
from headwater.control.alerts import attempts, history, outbox
from headwater.control.alerts.courier import Courier
from headwater.control.lifecycle import applying
from headwater.control.lifecycle.submitting import Submission
from headwater.control.workspace import open_workspace
from headwater.spec.control import Recipients
from headwater.store import resources


class Office:
    """An outbox with a clock that moves only when it is told to."""

    def __init__(self, workspace):
        self.workspace, self.now, self.couriers = workspace, datetime.now(UTC), []

    def clock(self):
        return self.now

    def wait(self, **span):
        self.now += timedelta(**span)
        for courier in self.couriers:
            courier.wake()

    def ask(self, use_case, *arguments, **options):
        return use_case(self.workspace, local_actor(), *arguments, **options)

    def channel(self, name, peer, deploy=True, **fields):
        yaml = json.dumps({"kind": "channel", "name": name, **peer.fields, **fields})
        self.ask(applying.apply, [Submission(yaml=yaml)], deploy)

    def post(self, *recipients, title="nightly failed", text="", **facts):
        """A recipient is the name of a channel, or the fields of `Recipients`."""
        groups = [Recipients(channels=[r]) if isinstance(r, str) else Recipients(**r) for r in recipients]
        with self.workspace.store.writing() as store:
            outbox.post(store, outbox.Notice("failure", title, text, None, "r1", facts), groups, self.now)

    def deliveries(self, **filters):
        """Oldest first."""
        return self.ask(history.list_deliveries, limit=1000, **filters).items[::-1]

    def claim(self, channel):
        with self.workspace.store.reading() as store:
            channel_id = resources.find(store, "channel", channel).id
        return attempts.claim(self.workspace, channel_id, self.now)

    def finish(self, held):
        attempts.record(self.workspace, held, attempts.send(self.workspace, held, self.clock, Cancellation()))

    def drain(self, channel):
        """What a courier would do by now, in this thread. Gives the number of attempts."""
        count = 0
        while held := self.claim(channel):
            self.finish(held)
            count += 1
        return count

    def courier(self, workspace=None):
        self.couriers.append(Courier(workspace or self.workspace, self.clock))
        self.couriers[-1].start()
        return self.couriers[-1]


@pytest.fixture
def office(monkeypatch):
    """On SQLite, unless `store` comes before it."""
    monkeypatch.setattr(passwords, "_hasher", PasswordHasher(time_cost=1, memory_cost=64))
    monkeypatch.setenv("HEADWATER_PUBLIC_URL", "https://hw.example.org/etl/")
    with open_workspace() as workspace:
        yield (made := Office(workspace))
        for courier in made.couriers:
            courier.stop()
            courier.join()
