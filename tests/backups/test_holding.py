"""A copy that is restored with a hold starts nothing until it is told."""

import threading
import time
from datetime import timedelta

import pytest

from headwater import Conflict
from headwater.control.access.actors import local_actor
from headwater.control.backups.holding import resume_installation
from headwater.control.doctor import working
from headwater.control.replication.supervising import ReplicationSupervisor
from headwater.control.runs import dispatcher
from headwater.control.runs.carriers import carrier_of
from headwater.control.services import supervising
from headwater.control.workspace import open_workspace
from headwater.store.database import clock
from tests.backups.stores import apply

HOURLY = """
{kind: workflow, name: task, steps: [{name: one, type: noop}]}
---
{kind: schedule, name: hourly, tasks: [task], every: 1h}
"""


@pytest.fixture
def held(new_home, file, command):
    original = new_home()
    apply(file, HOURLY)
    backup, copy = original.back_up(), new_home()
    assert "run headwater resume" in command("restore", backup, "--hold").stderr
    return copy


def test_no_schedule_fires_and_no_service_starts_until_it_is_resumed(held, monkeypatch):
    stopping, looks = threading.Event(), []
    monkeypatch.setattr(dispatcher, "clock", lambda store: clock(store) + timedelta(hours=1, seconds=5))
    monkeypatch.setattr(ReplicationSupervisor, "_look", lambda _: (looks.append(1), stopping.set()))
    monkeypatch.setattr(supervising, "_LOOK_SECONDS", 0.01)
    with open_workspace() as workspace:
        scheduler = dispatcher.Dispatcher(workspace, carrier_of(workspace))
        services = threading.Thread(
            target=ReplicationSupervisor(workspace).serve, args=[stopping], daemon=True
        )
        services.start()
        scheduler.fire()
        time.sleep(0.1)
        assert (held.store.rows("runs"), looks) == ([], [])
        assert "restored with a hold" in next(working.findings(workspace)).message

        resume_installation(workspace, local_actor())

        scheduler.fire()
        services.join(30)
        assert (len(held.store.rows("runs")), looks) == (1, [1])
        with pytest.raises(Conflict, match="not held"):
            resume_installation(workspace, local_actor())


@pytest.mark.long
def test_the_hold_is_not_part_of_a_backup(held, new_home, command):
    backup = held.back_up()

    (warning,) = new_home().restore(backup)

    assert "stop the original" in warning
    assert "not held" in command("resume").stderr
    held.enter()
    assert command("resume").returncode == 0
