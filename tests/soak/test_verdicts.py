"""Each verdict of the soak can fail."""

import pytest

from benchmarks.soak import verdicts
from benchmarks.soak.verdicts import Gauge, Incident, SeenRun, clock


def run(due, *, attempt=1, status="SUCCESS", seconds=1, error=None):
    return SeenRun("load", due, attempt, status, due or 0, (due or 0) + seconds, error)


@pytest.mark.parametrize(
    ("found", "faults"),
    [
        ([(2, "b"), (1, "a")], []),
        ([(1, "a")], ["t: 1 missing, such as (2, 'b')"]),
        ([(1, "a"), (2, "b"), (2, "b")], ["t: 1 too many, such as (2, 'b')"]),
        ([(1, "a"), (2, None)], ["t: 1 missing, such as (2, 'b')", "t: 1 too many, such as (2, None)"]),
    ],
)
def test_a_row_that_is_lost_doubled_or_changed_is_a_difference(found, faults):
    assert list(verdicts.differences("t", [(1, "a"), (2, "b")], found)) == faults


def test_an_answer_is_wrong_unless_it_is_as_expected_or_tells_of_an_outage():
    def is_wrong(method, status, text=""):
        return verdicts.is_wrong_answer(method, status, text, {"output": [{"sum": 0}]})

    assert not is_wrong("GET", 200, '{"code": 0, "output": [{"sum": 0.00}]}')
    for text in ('{"output": [{"sum": 0.01}]}', '{"output": []}', "{}", "[]", '{"output": ['):
        assert is_wrong("GET", 200, text)
    statuses = [None, 400, 401, 404, 422, 500, 503, 504]
    assert [own for own in statuses if is_wrong("GET", own)] == [400, 401, 404, 422, 500]
    assert [own for own in statuses if is_wrong("POST", own)] == [400, 401, 404, 422]


def test_each_scheduled_time_has_one_run_for_each_attempt():
    def faults(*runs):
        return list(verdicts.misfirings(runs, {"load": 5}, (8, 22)))

    assert faults(run(10), run(15), run(15, attempt=2), run(20), run(None), run(None)) == []
    assert faults(run(10), run(15), run(15), run(20)) == [f"load of {clock(15)} has 2 runs as its attempt 1"]
    assert faults(run(10), run(20)) == [f"load did not fire between {clock(10)} and {clock(20)}"]
    assert faults(run(10), run(15)) == [f"load did not fire between {clock(15)} and {clock(22)}"]
    assert faults() == [f"load did not fire between {clock(8)} and {clock(22)}"]


def test_a_run_is_stuck_if_it_has_not_ended_or_took_minutes():
    runs = [run(5), run(5, status="QUEUING"), run(5, status="RUNNING"), run(5, status="ERROR", seconds=121)]

    assert [own.removeprefix(f"{runs[0]} ") for own in verdicts.stuck_runs(runs)] == [
        "is still QUEUING",
        "is still RUNNING",
        "took 121 s",
    ]


def test_a_failure_needs_a_fault_to_excuse_it_and_a_failed_check_has_no_excuse():
    runs = [
        run(5),
        run(10, status="ERROR", error="a"),
        run(30, status="INTERRUPT", error="b"),
        run(10, status="NOT_PASS", error="c"),
    ]
    incidents = [*verdicts.failed_runs(runs), Incident(2, "a call")]

    assert list(verdicts.unprovoked(incidents, [(8, 20)])) == [
        f"{clock(2)} a call",
        f"{clock(31)} {runs[2]}: INTERRUPT: b",
    ]
    assert verdicts.failed_checks(runs) == [f"{runs[3]}: c"]


def test_a_process_may_outlive_its_parent_only_for_a_while():
    assert verdicts.orphans({"runner 7": 30}, []) == []
    assert verdicts.orphans({"runner 7": 46}, ["stream 8"]) == [
        "runner 7 strayed for 46 s",
        "stream 8 is left",
    ]


def test_a_traceback_is_found_also_where_it_became_a_message():
    log = "ERROR server closed the connection unexpectedly\nTraceback (most recent call last):\nunexpected KeyError: 'x'\n"

    assert list(verdicts.tracebacks({"a.log": log})) == [
        "a.log:2: Traceback (most recent call last):",
        "a.log:3: unexpected KeyError: 'x'",
    ]


def test_a_level_may_not_rise_past_its_allowance():
    def faults(*rests):
        return list(verdicts.rising([{Gauge("threads", "server", 6): own} if own else {} for own in rests]))

    assert faults([20, 20, 20], [21, 90, 22], [26, 26, 25]) == []
    rose = ["server: threads rose by 7.0, where 6 is allowed"]
    assert faults([20] * 3, [24] * 3, [27] * 3) == rose
    # A process that is killed between two rests takes its leak with it.
    assert faults([20] * 3, [27] * 3, None) == faults([40] * 3, [20] * 3, [27] * 3) == rose
    assert faults([20] * 3, [20]) == faults() == ["there are too few readings to compare"]
