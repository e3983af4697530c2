"""Which waiting runs may start, and what becomes of one whose process falls silent."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st
from sqlalchemy import update

from headwater.control.lifecycle import releases
from headwater.control.runs import admission, history, queueing, retention, trends, waiting
from headwater.control.runs.child import carry_out
from headwater.control.runs.requests import find_task
from headwater.control.runs.running import run_task
from headwater.control.runs.task import RunRequest, Watcher
from headwater.errors import Conflict
from headwater.store import resources, run_queue
from headwater.store.run_queue import Active
from headwater.store.tables import active_runs


def start(site, task, day=1, **options):
    return site(queueing.start_run, task, parameters={"cyctime": f"2026-01-0{day}"}, **options).run_id


@pytest.mark.parametrize(
    ("overlap", "at_once", "days"), [("queue", 1, "123"), ("latest", 1, "13"), ("allow", 3, "123")]
)
def test_runs_of_one_task_overlap_as_it_says(either_site, overlap, at_once, days):
    (site := either_site).task("a", control=f"overlap: {overlap}")
    start(site, "a", 1)
    held = site.begin()
    start(site, "a", 2)
    last = start(site, "a", 3)

    held += site.begin()
    assert len(held) == at_once
    assert {item.behind_run_id for item in site(waiting.show_queue).items} <= {held[0]}
    site.finish(*held)

    assert "".join(note[9] for note in site.work().notes("a")) == days
    dropped = [f"the later run {last[:8]} took its place (overlap: latest)"] * (overlap == "latest")
    assert [run.error for run in site.runs() if run.error] == dropped


def test_a_higher_priority_goes_first_and_can_be_set_without_publishing(site):
    site.task("plain", "raised")
    site.task("low", control="priority: -1")
    site.task("high", control="priority: 5")
    site(releases.set_control, "raised", {"priority": "9"})
    site.staff(0)
    for task in ("low", "plain", "high", "raised"):
        start(site, task)
    assert site.reasons() == [(task, "no_worker") for task in ("raised", "high", "plain", "low")]

    site.staff(1)

    assert site.work().notes() == ["raised", "high", "plain", "low"]


def test_limits_hold_runs_back_and_the_queue_says_which(either_site):
    (site := either_site).task("a", "b", "c")
    site.apply(
        "\n---\n".join(f"{{kind: workflow, name: {n}, steps: [{{name: s, type: noop}}]}}" for n in "xyz")
    )
    site.apply(f"{{kind: connection, name: db, url: '{site.data.url}', max_runs: 2}}")
    site.staff(4, max_runs=3)
    for task in "abcxyz":
        start(site, task)

    assert len(site.begin()) == 3
    assert site.reasons() == [("c", "connection"), ("y", "max_runs"), ("z", "max_runs")]
    assert site(waiting.show_queue).items[0].connection == "db"
    site.staff(4)
    assert len(site.begin()) == 1
    assert site.reasons() == [("c", "connection"), ("z", "workers_busy")]
    assert [(worker.running, worker.slots) for worker in site(waiting.list_workers)] == [(4, 4)]


@pytest.mark.parametrize(
    ("task", "obstacle"), [("a", "of the same workflow"), ("b", "db, which is at its max_runs")]
)
def test_a_commands_run_waits_for_what_is_under_way(site, task, obstacle):
    site.task("a", "b")
    site.apply(f"{{kind: connection, name: db, url: '{site.data.url}', max_runs: 1}}")
    start(site, "a")
    held, heard = site.begin(), []

    def hear(line):
        if line.level == "WARNING":
            heard.append((line.message.endswith(obstacle), site.notes()))
            site.finish(*held)

    run_task(site.workspace, RunRequest(*find_task(site.workspace, task), watcher=Watcher(on_log=hear)))

    assert (heard, site.notes()) == ([(True, [])], ["a", task])


def test_a_run_that_no_worker_took_is_offered_again_or_waits(site):
    site.task("a")
    start(site, "a")
    site.dispatcher.dispatch()
    site.staff(0)
    assert site.reasons() == [("a", "starting")]

    site.at("2026-03-02 00:01").dispatcher.dispatch()
    assert site.reasons() == [("a", "no_worker")]
    site.staff(1)

    assert site.work().notes() == ["a"]


def test_a_silent_run_is_retried_and_its_process_can_then_change_and_record_nothing(either_site):
    (site := either_site).task("a", control="retries: 1, retry_delay: 0s")
    lost = start(site, "a")
    site.begin()

    def pause(_):
        for seconds in range(0, 100, 20):
            site.at(str(datetime(2026, 3, 2) + timedelta(seconds=seconds))).work()
        site.work()

    carry_out(site.workspace, lost, pause)

    first, second = site.runs()
    assert (first.status, first.error[:17], second.status, second.retry_of) == (
        "INTERRUPT",
        "its lease ran out",
        "SUCCESS",
        lost,
    )
    assert site.notes() == ["a"]


def test_runs_keep_their_leases_over_a_time_in_which_nobody_could_reach_the_store(site):
    site.task("a")
    start(site, "a")
    held = site.begin()
    site.dispatcher.sweep()

    site.at("2026-03-02 00:05").dispatcher.sweep()
    site.at("2026-03-02 00:05:10").dispatcher.sweep()

    assert site.finish(*held) == ["SUCCESS"]


def test_a_key_gives_one_run_however_often_and_at_once_it_is_sent(either_site):
    (site := either_site).task("a")

    with ThreadPoolExecutor() as pool:
        (run_id,) = set(pool.map(lambda _: start(site, "a", idempotency_key="k"), range(6)))
    site.work()(releases.take_offline, "a")

    assert (start(site, "a", idempotency_key="k"), site.notes()) == (run_id, ["a"])
    with pytest.raises(Conflict, match=f"started run {run_id[:8]}, by a different request"):
        start(site, "a", 2, idempotency_key="k")


def test_old_runs_are_pruned_but_the_last_of_each_task_and_those_that_wait(either_site):
    (site := either_site).task("a", "b", "c")
    for task in "aab":
        start(site, task)
        site.work()
    site.at("2026-05-01 00:00")
    start(site, "a")
    site.work().staff(0)
    site.at("2026-03-02 01:00")
    start(site, "c")
    start(site, "c")

    site.at("2026-05-30 00:00")
    retention.prune_some(site.workspace)
    assert len(site.runs()) == 6
    site.at("2026-06-01 00:00")
    retention.prune_some(site.workspace)

    assert [(run.name, run.started_at.month) for run in site.runs()] == [
        ("b", 3),
        ("c", 3),
        ("c", 3),
        ("a", 5),
    ]


def test_trends_count_by_the_local_day_and_list_what_is_not_put_right(either_site):
    (site := either_site).task("a", "b")
    site.breaks("b")
    for time, task in (("03-02 15:00", "a"), ("03-02 17:00", "a"), ("03-02 18:00", "b")):
        start(site.at(f"2026-{time}"), task)
        site.work()

    shown = site(trends.show_trends, 2, "Asia/Shanghai")

    assert [(period.runs, period.rows_written) for period in shown.periods] == [
        ({"SUCCESS": 1}, 1),
        ({"SUCCESS": 1, "ERROR": 1}, 1),
    ]
    assert [run.name for run in shown.failures] == [run.name for run in site.runs(unresolved=True)] == ["b"]
    assert [sum(period.runs.values()) for period in site(trends.show_trends).periods][-4:] == [1, 0, 1, 1]
    assert [step.name for step in site(history.run_graph, "latest").steps] == ["note"]


NOW = datetime(2026, 1, 1, tzinfo=UTC)
RUNS = st.tuples(
    st.sampled_from("abc"),
    st.integers(0, 2),
    st.sampled_from(["queue", "allow"]),
    st.sampled_from(["", "x", "x y", "y"]),
)


@given(st.lists(RUNS, max_size=12), st.integers(1, 5), st.integers(1, 5), st.randoms())
def test_every_run_starts_in_the_end_in_order_and_within_all_limits(asked, slots, max_runs, random):
    limits = {"x": 1, "y": 2}
    capacity = admission.Capacity({"w": slots}, max_runs, limits.get)
    active = [
        Active(f"{n:02}", "waiting", task, None, rank, NOW, overlap, used)
        for n, (task, rank, overlap, used) in enumerate(asked)
    ]

    while active:
        chosen = [run for run, reason, _ in admission.judge(active, capacity, NOW) if reason == "starting"]
        for run in (run for run in chosen if run.overlap == "queue"):
            assert not [
                o
                for o in active
                if o.resource_id == run.resource_id and (o.run_id < run.run_id or o.state == "running")
            ]
        active = [run._replace(state="running", worker_id="w") if run in chosen else run for run in active]
        running = [run for run in active if run.state == "running"]
        assert 0 < len(running) <= min(slots, max_runs)
        assert Counter(used for run in running for used in run.connection_ids.split()) <= Counter(limits)
        active.remove(random.choice(running))


def test_the_front_of_the_line_decides_as_the_whole_of_it_would(either_site):
    (site := either_site).task("a", "b")
    run_ids = [start(site, task) for task in "ab" * 10]
    site.apply(f"{{kind: connection, name: one, url: '{site.data.url}', max_runs: 1}}")
    with site.workspace.store.reading() as store:
        limited = resources.find(store, "connection", "one")
    chance, now, was_cut = Random(1), datetime.now(UTC), False
    choices = {
        "state": ["waiting"] * 12 + ["running", "ended"],
        "priority": [0, 1],
        "connection_ids": ["", limited.id],
        "backfill_id": [None, "x", "y"],
        "overlap": ["allow", "queue"],
        "not_before": [None, now - timedelta(1), now + timedelta(1)],
    }

    for _ in range(80):
        site.staff(chance.randint(1, 6), max_runs=chance.choice([0, 0, 3]))
        varied = chance.sample(list(choices), 2)
        with site.workspace.store.writing() as store:
            for run_id in run_ids:
                own = {
                    name: chance.choice(own) if name in varied else own[0] for name, own in choices.items()
                }
                store.execute(update(active_runs).where(active_runs.c.run_id == run_id), own)
            verdicts = admission.judge(run_queue.every(store), admission.capacity_of(store, now), now)

            assert admission.choose(store, now) == [v.run.run_id for v in verdicts if v.reason == "starting"]
            was_cut |= len(run_queue.front(store, now, 2)) < 10

    assert was_cut


def test_a_run_that_ends_while_others_are_chosen_lets_no_lesser_one_pass(site, monkeypatch):
    site.staff(2)
    site.task("urgent", control="overlap: allow, priority: 10")
    site.task("first", "other")
    start(site, "first")
    (running,) = site.begin()
    urgent = start(site, "urgent", 1), start(site, "urgent", 2)
    start(site, "other")
    front = run_queue.front

    def front_after_its_end(*arguments):
        return [run._replace(state="ended") if run.run_id == running else run for run in front(*arguments)]

    monkeypatch.setattr(run_queue, "front", front_after_its_end)

    with site.workspace.store.reading() as store:
        assert admission.choose(store, datetime.now(UTC)) == [urgent[0]]
