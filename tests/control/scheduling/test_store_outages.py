"""The store goes away at each of a run's transactions in turn, also between a commit and its answer."""

from contextlib import contextmanager
from datetime import timedelta
from itertools import count

import pytest
from sqlalchemy import select

from headwater.control.runs import journal, queueing
from headwater.control.runs.child import claim
from headwater.errors import StoreFailed
from headwater.store.database import Store
from headwater.store.tables import run_logs


@contextmanager
def failing(number, *, has_committed):
    """Gives a list, which is empty for as long as there have not been so many transactions."""
    transaction, numbers, failed = Store._transaction, count(), []

    @contextmanager
    def upset(*arguments):
        with transaction(*arguments) as store:
            yield store
            if is_chosen := next(numbers) == number:
                failed.append(number)
            if is_chosen and not has_committed:
                raise StoreFailed("it is away")
        if is_chosen:
            raise StoreFailed("it is away")

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Store, "_transaction", upset)
        patch.setattr(journal, "_AGAIN_SECONDS", 0)
        patch.setattr(journal, "STORE_PATIENCE", timedelta(seconds=5))
        yield failed


def log_of(site, run):
    with site.workspace.store.reading() as store:
        return store.execute(select(run_logs).where(run_logs.c.run_id == run.run_id)).all()


@pytest.mark.parametrize("has_committed", [False, True])
def test_a_run_and_the_one_that_it_calls_go_on(site, has_committed):
    site.task("inner")
    site.apply("{kind: workflow, name: outer, steps: [{name: a, type: call, workflow: inner}]}")

    for number in count():
        run_id = site(queueing.start_run, "outer").run_id
        site.dispatcher.dispatch()
        with failing(number, has_committed=has_committed) as failed:
            assert claim(site.workspace, run_id, site.worker_id)
            site.finish(run_id)

        assert [run.status for run in site.runs()] == ["SUCCESS"] * 2 * (number + 1)
        assert site.notes() == ["inner"] * (number + 1)
        assert len({(run.name, len(log_of(site, run))) for run in site.runs()}) == 2
        if not failed:
            break
    assert number > 5


@pytest.mark.long
def test_a_call_that_does_not_wait_is_queued_once(site):
    site.task("inner")
    site.apply("{kind: workflow, name: outer, steps: [{name: a, type: call, workflow: inner, wait: false}]}")

    for number in count():
        run_id = site(queueing.start_run, "outer").run_id
        site.dispatcher.dispatch()
        with failing(number, has_committed=True) as failed:
            assert claim(site.workspace, run_id, site.worker_id)
            site.finish(run_id)

        assert [run.status for run in site.runs() if run.name == "outer"] == ["SUCCESS"] * (number + 1)
        assert len(site.runs()) == 2 * (number + 1)
        if not failed:
            break
    assert number > 3
