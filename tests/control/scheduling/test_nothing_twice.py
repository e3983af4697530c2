"""What a retry must not do again, and when there must be no retry."""

import pytest
from sqlalchemy import delete

import headwater
from headwater.control.runs import queueing, retrying, running
from headwater.control.runs.child import carry_out
from headwater.control.scheduling import backfills
from headwater.errors import Conflict, HeadwaterError
from headwater.store.tables import run_outcomes


def note(name, more="", text=""):
    return f"{{name: {name}, type: sql, connection: db, sql: \"INSERT INTO notes VALUES ('{name}', '{text}')\", {more}}}"


def workflow(*steps, control=""):
    return (
        f"{{kind: workflow, name: w, control: {{parallel_steps: 1, {control}}}, steps: [{', '.join(steps)}]}}"
    )


FALLBACK = (
    note("fetch"),
    note("spare", "after: [{step: fetch, when: failure}]"),
    note("load", "after: [fetch, spare], wait_for: any"),
)


def test_a_retry_does_not_go_back_to_a_failure_that_the_run_had_got_past(site):
    site.apply(workflow(*FALLBACK, note("sum", "after: [load]"), control="retries: 2"))
    site.breaks("fetch", "sum")
    site(queueing.start_run, "w")
    site.work().at("2026-03-02 00:02").work().breaks()

    assert site.at("2026-03-02 00:04").work().notes() == ["spare", "load", "sum"]
    assert [run.status for run in site.runs()] == ["ERROR", "ERROR", "SUCCESS"]


def test_a_handled_failure_is_retried_if_no_other_came_after_it(site):
    site.apply(workflow(*FALLBACK[:2], note("other")))
    site.breaks("fetch", "other")
    site(queueing.start_run, "w")
    site.work().breaks()

    site(retrying.retry_run, "latest", True)

    assert site.work().notes() == ["spare", "fetch", "other"]


def test_a_retry_works_out_again_the_values_whose_steps_were_mended(site):
    def version(value):
        return workflow(
            f"{{name: first, type: assign, set: {{x: {{value: '{value}'}}}}}}",
            note("load", "after: [first]"),
            "{name: second, type: assign, after: [load], set: {y: {value: '${x} + 1'}}}",
            note("sum", "after: [second]", "${y}"),
        )

    site.apply(version(1))
    site.breaks("sum")
    site(queueing.start_run, "w")
    site.work().breaks()
    site.apply(version(10))

    site(retrying.retry_run, "latest", True)

    assert (site.work().notes(), site.notes("sum")) == (["load", "sum"], ["11"])


def test_a_run_from_before_outcomes_were_stored_keeps_what_it_did(site):
    first = "{name: first, type: assign, set: {x: {value: '1'}}}"
    site.apply(workflow(first, note("load", "after: [first]"), note("sum", "after: [load]", "${x}")))
    site.breaks("sum")
    site(queueing.start_run, "w")
    site.work().breaks()
    with site.workspace.store.writing() as store:
        store.execute(delete(run_outcomes))

    site(retrying.retry_run, "latest", True)

    assert (site.work().notes(), site.notes("sum")) == (["load", "sum"], ["1"])


@pytest.mark.parametrize("is_queued", [True, False])
def test_a_run_that_is_about_to_be_retried_by_itself_is_not_by_hand(site, is_queued):
    site.task("a", control="retries: 1")
    site.breaks("a")
    failed = site(queueing.start_run, "a").run_id
    site.finish(*site.begin())

    with pytest.raises(Conflict, match="was retried already") as refusal:
        site(retrying.retry_run if is_queued else retrying.retry_request, failed, from_failed_step=False)

    assert [run.run_id[:8] for run in site.runs()] == [failed[:8], refusal.value.message[-8:]]


def test_a_command_leaves_the_next_attempt_to_a_retry_by_hand(site, monkeypatch):
    site.task("a", control="retries: 1, retry_delay: 0s")
    site.breaks("a")
    duration_of = running.duration_of

    def during_the_delay(text):
        site.breaks()
        site(retrying.retry_run, "latest")
        return duration_of(text)

    monkeypatch.setattr(running, "duration_of", during_the_delay)
    with pytest.raises(HeadwaterError, match="broken"):
        headwater.run("a")

    assert site.work().notes() == ["a"]


def test_a_run_that_fails_before_it_hears_of_its_stop_is_not_retried(site):
    site.task("a", control="retries: 1, retry_delay: 0s")
    site.breaks("a")
    site(queueing.start_run, "a")
    (held,) = site.begin()

    def begun(run):
        run._journal._halt = lambda halt: None
        site(queueing.stop_run, held)

    carry_out(site.workspace, held, begun)

    assert [run.status for run in site.work().runs()] == ["ERROR"]


def test_a_backfill_waits_for_a_retry_by_hand_of_one_of_its_runs(site):
    site.task("a", control="overlap: allow")
    site.breaks("a")
    made = site(backfills.start_backfill, "a", "2026-01-01", "2026-01-02", parallel=2, keep_going=True)
    first, second = site.begin()
    site.finish(first)
    site.breaks()
    site(retrying.retry_run, first)
    retry = site.begin()
    site.finish(second)

    assert site.work()(backfills.show_backfill, made.id).status == "RUNNING"
    site.breaks("a")
    site.finish(*retry)
    assert site.work()(backfills.show_backfill, made.id).error == "1 of its runs did not succeed"
