"""Timeouts, retries by themselves and by hand, and backfills."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

import headwater
from headwater.control.lifecycle import releases
from headwater.control.lifecycle.submitting import Submission
from headwater.control.runs import history, outcomes, queueing, retrying
from headwater.control.runs.graph import Ending
from headwater.control.scheduling import backfills
from headwater.errors import Conflict, DefinitionError, HeadwaterError
from tests.databases import on

STEPS = """
    kind: workflow
    name: w
    parameters: {tags: {many: true, default: [x]}}
    control: {%s}
    steps:
      - {name: mark, type: assign, source: {connection: db, query: SELECT count(*) AS n FROM notes}, set: {seen: {column: n}}}
      - {name: load, type: sql, connection: db, after: [mark], sql: "INSERT INTO notes VALUES ('load', ${seen})"}
      - {name: sum, type: sql, connection: db, after: [load], sql: "INSERT INTO notes SELECT 'sum', ${seen} || count(*) FROM (SELECT 1) WHERE 'a,b' IN (${tags})"}
      - {name: tidy, type: sql, connection: db, after: [{step: sum, when: always}], sql: "INSERT INTO notes VALUES ('tidy', '')"}
"""


def test_a_retry_waits_its_delay_and_keeps_its_place_in_the_line(either_site):
    (site := either_site).task("a", control="retries: 2, retry_delay: 5m")
    site.breaks("a")
    for day in (1, 2):
        site(queueing.start_run, "a", parameters={"cyctime": f"2026-01-0{day}"})

    assert site.at("2026-03-02 00:01").work().reasons() == [("a", "retry_delay"), ("a", "overlap")]
    site.breaks()
    assert site.at("2026-03-02 00:05:50").work().notes() == []

    assert [note[:10] for note in site.at("2026-03-02 00:06:10").work().notes("a")] == [
        "2026-01-01",
        "2026-01-02",
    ]
    first, _, retry = site.runs()
    assert (retry.attempt, retry.retry_of, first.retried_by) == (2, first.run_id, retry.run_id)


def test_retries_run_out_and_a_run_that_was_stopped_has_none(site):
    site.task("a", control="retries: 2, retry_delay: 0s")
    site.breaks("a")
    site(queueing.start_run, "a")
    assert [(run.attempt, run.status) for run in site.work().runs()] == [(n, "ERROR") for n in (1, 2, 3)]

    site(queueing.start_run, "a")
    site(queueing.stop_run, held := site.begin()[0])
    site.finish(held)

    assert [(run.status, run.error[:10]) for run in site.work().runs()[3:]] == [("INTERRUPT", "stopped by")]
    assert [run.attempt for run in site.runs(unresolved=True)] == [3]


@pytest.mark.parametrize(
    ("way", "notes", "sums"),
    [
        ("failed_step", "load tidy tidy sum tidy", ["01"]),
        ("start", "load tidy load tidy load sum tidy", ["41"]),
    ],
)
@pytest.mark.parametrize("by_hand", [False, True])
def test_a_retry_from_the_failed_step_keeps_what_was_done_and_assigned(site, way, notes, sums, by_hand):
    site.apply(STEPS % ("" if by_hand else f"retries: 2, retry_from: {way}"))
    site.breaks("sum")
    site(queueing.start_run, "w", parameters={"tags": ["a,b"]})

    for minute in (2, 4):
        site.work().at(f"2026-03-02 00:0{minute}")
        site.breaks(*["sum"] * (minute == 2))
        if by_hand:
            site(retrying.retry_run, "latest", way == "failed_step")

    assert (site.work().notes(), site.notes("sum")) == (notes.split(), sums)
    assert len({run.business_time for run in site.runs()}) == 1


def test_a_retry_that_never_started_passes_on_what_was_kept(site):
    site.apply(STEPS % "")
    site.breaks("sum")
    site(queueing.start_run, "w")
    site(queueing.stop_run, site.work()(retrying.retry_run, "latest", True).run_id)
    site.breaks()

    site(retrying.retry_run, "latest", True)

    assert site.work().notes() == ["load", "tidy", "sum", "tidy"]


def test_a_retry_by_hand_runs_the_version_that_mends_it_and_only_once(site):
    site.task("a", note="x', 'y")
    failed = site(queueing.start_run, "a").run_id
    with pytest.raises(Conflict, match="has not ended"):
        site(retrying.retry_run, failed)
    site.work().task("a", note="mended")

    acted = site(retrying.act_on_runs, "retry", ["ffff", failed])

    retry = site.work().runs()[1]
    assert [(one.retry_id, one.error) for one in acted] == [(retry.run_id, None), (None, 'no run "ffff"')]
    assert (retry.version, retry.trigger, retry.retry_of, site.notes("a")) == (2, "retry", failed, ["mended"])
    with pytest.raises(Conflict, match=f"was retried already, by run {retry.run_id[:8]}"):
        site(retrying.retry_run, failed)
    with pytest.raises(DefinitionError, match="no step of run .* failed"):
        site(retrying.retry_run, retry.run_id, True)


def test_a_retry_of_a_file_has_the_connections_that_came_with_it(site):
    text = f"""
{{kind: connection, name: own, url: "{site.data.url}"}}
---
{{kind: workflow, name: f, control: {{retries: 1}}, steps: [{{name: s, type: sql, connection: own, sql: "INSERT INTO notes VALUES ('f', '')"}}]}}
"""
    site.breaks("f")
    site(queueing.start_run, definitions=[Submission(yaml=text)])
    site.work().breaks()

    assert site.at("2026-03-02 00:02").work().notes() == ["f"]


def test_a_command_and_a_call_do_their_retries_themselves(site):
    site.apply(STEPS % "retries: 1, retry_delay: 0s")
    site.apply("{kind: workflow, name: caller, steps: [{name: it, type: call, workflow: w}]}")
    site.breaks("sum")

    with pytest.raises(HeadwaterError, match="broken"):
        headwater.run("w")
    site(queueing.start_run, "caller")

    assert site.work().notes() == ["load", "tidy", "tidy"] * 2
    assert [run.attempt for run in site.runs("w")] == [1, 2, 1, 2]


@on("postgresql", "mariadb")
def test_a_timeout_cancels_the_query_and_fails_the_run(workflow, database):
    task = workflow(
        database,
        f"control: {{timeout: 1s}}\nsteps: [{{name: s, type: sql, connection: db, sql: 'SELECT {database.sleep(100)}'}}]",
    )

    with pytest.raises(HeadwaterError, match="^timed out after 1s$"):
        headwater.run(task)

    assert database.running() == []


def test_the_log_level_thins_the_log_and_a_null_turns_a_control_off(site):
    site.task("a", control="log_level: ERROR")
    site(queueing.start_run, "a")
    assert site.work()(history.run_log, "latest").items == []

    site(releases.set_control, "a", {"log_level": None})
    site(queueing.start_run, "a")

    assert [line.level for line in site.work()(history.run_log, "latest").items] == ["INFO"]


@pytest.mark.parametrize(
    ("field", "value"), [("retry_delay", "soon"), ("timeout", "0s"), ("timeout", "60"), ("deadline", "25:00")]
)
def test_a_wrong_control_is_named(site, field, value):
    site.task("a")

    with pytest.raises(DefinitionError, match=f"^{field}: expected a duration"):
        site(releases.set_control, "a", {field: value})


SCALARS = (
    st.none()
    | st.booleans()
    | st.integers()
    | st.text()
    | st.dates()
    | st.datetimes().map(lambda time: time.replace(fold=0))
    | st.decimals(allow_nan=False)
)


@given(st.dictionaries(st.text(), SCALARS | st.lists(SCALARS, max_size=3), max_size=4))
def test_assigned_values_come_back_from_the_store_with_their_types(assigned):
    ending = Ending(("success", "then"), assigned)

    assert repr(outcomes.ending_of(json.loads(json.dumps(outcomes.outcome_of(ending))))) == repr(ending)


def days(site, task="a"):
    return [int(note[8:10]) for note in site.notes(task)]


def test_a_backfill_runs_in_order_and_lets_the_tasks_own_runs_between(either_site):
    (site := either_site).task("a")
    made = site(backfills.start_backfill, "a", "2026-01-01", "2026-01-04")
    held = site.begin()
    site(queueing.start_run, "a", parameters={"cyctime": "2026-02-28"})
    assert site.begin() == []
    site.finish(*held)

    assert days(site.work()) == [1, 28, 2, 3, 4]
    shown = site(backfills.show_backfill, made.id[:8])
    assert (shown.status, shown.total, shown.runs) == ("SUCCESS", 4, {"SUCCESS": 4})
    assert len(site.runs(trigger_id=made.id)) == 4


def test_a_backfill_runs_so_many_at_once_and_drops_none(site):
    site.task("a", control="overlap: latest")
    site(backfills.start_backfill, "a", "2026-01-01", "2026-01-07", parallel=3)

    held = site.begin()
    assert (len(held), site.begin()) == (3, [])
    site.finish(held.pop())
    held += site.begin()
    assert len(held) == 3
    site.finish(*held)

    assert sorted(days(site.work())) == [1, 2, 3, 4, 5, 6, 7]


@pytest.mark.parametrize(
    ("keep_going", "before", "error"),
    [(False, [1], "did not succeed"), (True, [1, 3], "1 of its runs did not succeed")],
)
def test_a_backfill_that_fails_is_resumed_with_no_day_twice(either_site, keep_going, before, error):
    (site := either_site).task("a", control="retries: 1, retry_delay: 0s")
    site.data.execute(
        "CREATE TRIGGER bad BEFORE INSERT ON notes WHEN NEW.note LIKE '%01-02%' BEGIN SELECT RAISE(FAIL, 'bad'); END"
    )
    made = site(backfills.start_backfill, "a", "2026-01-01", "2026-01-03", keep_going=keep_going)

    shown = site.work()(backfills.list_backfills).items[0]
    assert (days(site), shown.status, shown.error.endswith(error), shown.runs["ERROR"]) == (
        before,
        "ERROR",
        True,
        1,
    )
    site.data.execute("DROP TRIGGER bad")
    site(backfills.resume_backfill, made.id)

    assert sorted(days(site.work())) == [1, 2, 3]
    assert site(backfills.show_backfill, made.id).runs == {"SUCCESS": 3}


def test_a_failure_is_resolved_by_a_backfill_of_its_time_and_a_drafts_is_none(either_site):
    (site := either_site).task("a")
    site.breaks("a")
    for day, draft in ((1, False), (2, False), (3, True)):
        site(queueing.start_run, "a", draft, parameters={"cyctime": f"2026-01-0{day}"})
    site.work().breaks()

    site(backfills.start_backfill, "a", "2026-01-01", "2026-01-01")

    assert [run.business_time.day for run in site.work().runs(unresolved=True)] == [2]


def test_a_backfill_is_stopped_and_resumed(site):
    site.task("a")
    site.staff(1)
    made = site(backfills.start_backfill, "a", "2026-01-01", "2026-01-04", parallel=2)
    held = site.begin()

    site(backfills.stop_backfill, made.id)
    site.finish(*held)
    assert site.work()(backfills.show_backfill, made.id).runs == {"INTERRUPT": 1, "INVALID": 1}

    site(backfills.resume_backfill, made.id)
    assert days(site.work()) == [1, 2, 3, 4]


def test_a_backfill_takes_the_times_zone_and_parameters_of_a_schedule(site):
    site.task("a", note="${day}", more="parameters: {day: {}}")
    site.apply(
        '{kind: schedule, name: s, tasks: [a], cron: "30 6 * * MON,FRI", timezone: Asia/Shanghai, start: 2026-03-01, parameters: {day: "${cyctime}"}}'
    )

    times = site(backfills.preview_backfill, "a", "2026-01-01", "2026-01-05", schedule="s").times
    site(backfills.start_backfill, "a", "2026-01-01", "2026-01-05", schedule="s")

    assert times == ["2026-01-02T06:30:00+08:00", "2026-01-05T06:30:00+08:00"]
    assert site.work().notes("a") == ["2026-01-01 22:30:00", "2026-01-04 22:30:00"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("2026-01-05", "2026-01-01"), '"end" is before "start"'),
        (("yesterday", "2026-01-01"), '"yesterday" is not a date'),
        (("2026-01-01", "2026-12-31", "1s"), "at most 10,000 times"),
        (("2026-01-01", "2026-01-02", None, None, {"x": "1"}), 'no parameter "x"'),
        (("2026-01-01", "2026-01-02", None, None, {"cyctime": "1"}), "sets cyctime itself"),
    ],
)
def test_a_wrong_backfill_is_refused(site, arguments, message):
    site.task("a")

    with pytest.raises(DefinitionError, match=message):
        site(backfills.start_backfill, "a", *arguments)
