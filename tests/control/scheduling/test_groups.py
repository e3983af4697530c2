"""Event schedules."""

from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

import headwater
from headwater.control.lifecycle import releases
from headwater.control.runs import queueing, retrying
from headwater.control.scheduling import conditions, status
from headwater.errors import DefinitionError
from headwater.spec.event_schedules import Group
from headwater.store.group_events import Event


def plan(fields="", up="a, b", name="plan", down="c"):
    return f"{{kind: event_schedule, name: {name}, groups: [{{name: up, tasks: [{up}]}}, {{name: down, tasks: [{down}], after: [up], {fields}}}]}}"


def run(site, *runs):
    """Each is a task, and the day of its business time, as in `a1`."""
    for task, day in runs:
        site(queueing.start_run, task, parameters={"cyctime": f"2026-01-0{day}"})
        site.work()
    return [int(note[9]) for note in site.notes("c")]


def standings(site):
    return {up.task: up.standing for up in site(status.show_schedule, "plan").groups[1].upstream}


@pytest.mark.parametrize(
    ("fields", "runs", "days"),
    [
        ("", "a1", []),
        ("", "a1 b1 a2", [1]),
        ("", "a1 a2 a3 b1 b2 b3", [1, 2, 3]),
        ("", "a1 a2 b2 a3 b3", [2, 3]),
        ("wait_for: any", "a1 b2 a3", [1, 2, 3]),
        ("use_once: false", "a1 b2 a3 a4", [2, 3, 4]),
        ("use_once: false, wait_for: any", "a1 b2", [1, 2]),
        ("disabled: true", "a1 b1", []),
    ],
)
def test_a_group_starts_with_the_business_time_of_its_upstream_runs(site, fields, runs, days):
    site.task("a", "b", "c")
    site.apply(plan(fields))

    assert run(site, *runs.split()) == days


def test_runs_that_end_while_the_downstream_one_is_under_way_each_get_theirs(either_site):
    (site := either_site).task("a", "c")
    site.apply(plan(up="a"))
    site(queueing.start_run, "a", parameters={"cyctime": "2026-01-01"})
    site.finish(*site.begin())
    (downstream,) = site.begin()

    assert run(site, "a2", "a3", "a4") == []
    site.finish(downstream)

    site.work()
    assert run(site) == [1, 2, 3, 4]
    assert {(r.trigger, r.triggered_by) for r in site.runs("c")} == {("event", "event_schedule:plan")}


def test_runs_that_ended_while_no_dispatcher_ran_count_when_one_is_back(site):
    site.task("a", "c", control="overlap: allow")
    site.apply(plan(up="a"))
    for day in (1, 2, 3):
        site(queueing.start_run, "a", parameters={"cyctime": f"2026-01-0{day}"})
    site.finish(*site.begin())

    assert run(site.work()) == [1, 2, 3]


def test_a_failure_holds_a_group_up_until_its_retry_succeeds(either_site):
    (site := either_site).task("a", "b", "c")
    site.apply(plan())
    assert standings(site) == {"a": "not_run", "b": "not_run"}
    site.breaks("b")

    assert (run(site, "a1", "b1"), standings(site)) == ([], {"a": "ready", "b": "failed"})
    site.breaks()
    site(retrying.retry_run, site.runs("b")[0].run_id)

    assert (run(site.work()), standings(site)) == ([1], {"a": "used", "b": "used"})


def test_finished_waits_for_the_last_attempt(site):
    site.task("c")
    site.task("a", control="retries: 1, retry_delay: 5m")
    site.apply(plan("when: finished", up="a"))
    site.breaks("a")

    assert run(site, "a1") == []
    assert run(site.at("2026-03-02 00:06").work()) == [1]


@pytest.mark.parametrize(
    ("fresh", "later", "days"), [("2h", "21:00", [1]), ("2h", "23:00", []), ("today", "23:00", [1])]
)
def test_only_fresh_runs_count(site, fresh, later, days):
    site.task("a", "b", "c")
    site.apply(plan(f"fresh: {fresh}"))
    run(site.at("2026-03-02 20:00"), "a1")

    assert run(site.at(f"2026-03-02 {later}"), "b1") == days
    assert standings(site.at("2026-03-03 02:00"))["b"] == ("used" if days else "stale")


def test_today_ends_at_midnight_in_the_plans_zone(site):
    site.task("a", "b", "c")
    site.apply(plan("fresh: today").replace("groups:", "timezone: Asia/Shanghai, groups:"))
    run(site.at("2026-03-02 15:59"), "a1")

    assert run(site.at("2026-03-02 16:01"), "b1") == []


def test_a_group_with_set_times_looks_only_then_and_records_what_it_lacked(either_site):
    (site := either_site).task("a", "b", "c")
    site.apply(plan('judge: {at: "07:00"}'))

    assert run(site, "a1", "a2", "b1") == []
    assert site(status.show_schedule, "plan").groups[1].state == "ready"
    assert run(site.at("2026-03-02 07:00:01").work(), "b3") == [2]

    assert run(site.at("2026-03-03 07:00:01").work()) == [2]
    assert site.runs("c")[-1].error == 'skipped: group "down" was not ready: a has not run again'


def test_a_first_group_can_start_itself_and_the_time_goes_down_the_chain(site):
    site.task("a", "b", "c")
    site.apply("""
        kind: event_schedule
        name: plan
        timezone: Asia/Shanghai
        groups:
          - {name: one, tasks: [a], judge: {at: "09:00"}}
          - {name: two, tasks: [b], after: [one]}
          - {name: three, tasks: [c], after: [one, two]}
    """)

    site.at("2026-03-02 01:00:30").work()

    assert (site.notes(), site.notes("c")) == (["a", "b", "c"], ["2026-03-02 01:00:00"])


def test_a_command_counts_but_a_draft_a_part_and_a_call_do_not(site):
    site.task("a", "c")
    site.apply("{kind: workflow, name: caller, steps: [{name: it, type: call, workflow: a}]}")
    site.apply(plan(up="a"))
    site(queueing.start_run, "a", draft=True)
    site(queueing.start_run, "a", step="note")
    site(queueing.start_run, "caller")
    assert site.work().notes() == ["a"] * 3

    headwater.run("a", {"cyctime": "2026-01-05"})

    assert run(site.work()) == [5]


def test_a_plan_is_open_closed_or_abnormal_and_forgets_while_it_is_closed(site):
    site.task("a", "b", "c")
    site.apply(plan())
    run(site, "a1")
    assert site(status.show_schedule, "plan").state == "OPEN"
    site(releases.take_offline, "plan")
    run(site, "a2")
    assert site(status.show_schedule, "plan").state == "CLOSED"

    site(releases.deploy, "plan")
    assert run(site, "b2") == []
    site(releases.take_offline, "c", force=True)

    shown = site(status.show_schedule, "plan")
    assert (shown.state, shown.problems) == ("ABNORMAL", ['group "down": workflow "c" is offline'])


def test_a_new_version_that_is_met_already_starts(site):
    site.task("a", "b", "c")
    site.apply(plan())
    run(site, "a1")

    site.apply(plan("wait_for: any"))

    assert run(site.work()) == [1]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (plan().replace("tasks: [a, b]", "tasks: [a], after: [down]"), "groups form a cycle: up → down → up"),
        (plan(down="a"), "tasks start each other in a cycle: a → a"),
        (
            plan(up="c", down="a", name="back"),
            "with other event schedules, tasks would start each other: a → c → a",
        ),
        (plan().replace("[up]", "[upp]"), 'no group "upp". Did you mean "up"'),
        (plan("fresh: lately"), "group down: expected today, or a duration"),
        (
            plan().replace("tasks: [a, b]", "tasks: [a], fresh: 1h"),
            '"fresh" is a condition on the groups in "after"',
        ),
        (plan().replace("after: [up],", ""), "nothing would ever start"),
    ],
)
def test_a_plan_that_cannot_work_is_refused_with_the_cause(site, text, message):
    site.task("a", "b", "c")
    site.apply(plan())

    with pytest.raises(DefinitionError, match=message):
        site.apply(text)


@given(
    st.sampled_from(["all", "any"]), st.lists(st.lists(st.integers(0, 5), max_size=6), min_size=1, max_size=3)
)
def test_no_run_is_used_twice_and_none_that_could_start_the_group_is_left(wait_for, days):
    group, start = (
        Group(name="g", tasks=["t"], after=["u"], wait_for=wait_for),
        datetime(2026, 1, 1, tzinfo=UTC),
    )
    seen = {
        str(task): [
            Event(f"{task}.{n}", str(task), True, start + timedelta(day), start) for n, day in enumerate(own)
        ]
        for task, own in enumerate(days)
    }

    starts = conditions.starts(group, seen, None)

    used = [event for one in starts for event in one.used]
    left = [[event for event in own if event not in used] for own in seen.values()]
    assert len(used) == len(set(used))
    assert not {"all": all, "any": any}[wait_for](left)
    for one in starts:
        assert one.business_time == max(event.business_time for event in one.used)
        assert len({event.task_id for event in one.used}) == (len(days) if wait_for == "all" else 1)
