"""What the store keeps for a commit that may not have happened."""

from dataclasses import replace

import pytest

from headwater.control.replication.assignments import Assignment
from headwater.control.replication.holding import Lease
from headwater.control.replication.journal import StoredJournal
from headwater.control.replication.lineage import TableEvents
from headwater.control.workspace import open_workspace
from headwater.engine.replication.journal import DirtyChange, TableChange
from headwater.errors import LeaseLost
from headwater.spec.replications import Replication
from headwater.store import replication_logs, replications
from headwater.store.replications import StoredReplication

ENDS = {"source": {"connection": "a"}, "target": {"connection": "b"}}
SPEC = Replication.model_validate({"name": "r", "tables": [{"name": "t"}], **ENDS})
ONE, TWO = (
    DirtyChange(n, "insert", {"z": n, "a": None}, {"z": n, "a": "\0"}, "0/1", None, "refused", 0)
    for n in "12"
)


@pytest.fixture
def workspace(store):
    with open_workspace() as workspace:
        with workspace.store.writing() as store:
            replications.add(store, StoredReplication(id="r", name="r", actor_name="me", actor_id=None))
        yield workspace


def take_over(workspace):
    with workspace.store.writing() as store:
        lease = Lease(workspace, "r")
        assert lease.take(store, replications.get(store, "r"))
    events = TableEvents(lease, work := Assignment(SPEC, {}), None)
    return StoredJournal(lease, work, enrol=print, hurry=print, tell=print, events=events)


def test_what_was_settled_for_a_lost_commit_is_taken_back(workspace):
    first = take_over(workspace)
    first.settle_dirty("t", 1, [ONE], {})
    first.settle_dirty("t", 2, [again := replace(ONE, cause="refused again")], {})
    first.settle_dirty("t", 3, [TWO], {"1": "superseded"})
    second = take_over(workspace)

    assert second.open_dirty("t", 3) == [TWO]
    assert second.open_dirty("t", 2) == [again]
    assert list(second.open_dirty("t", 2)[0].key) == ["z", "a"]
    with pytest.raises(LeaseLost):
        first.settle_dirty("t", 4, [TWO], {})
    with pytest.raises(LeaseLost):
        first.confirm()


def test_a_table_change_that_comes_twice_is_recorded_once(workspace):
    journal, change = take_over(workspace), TableChange("truncated", "it was truncated", "applied")

    for sequence in (1, 1, 2):
        journal.table_changed("t", sequence, change)

    with workspace.store.reading() as store:
        assert len(replication_logs.latest(store, "r", "t", True, None, 10)) == 2
