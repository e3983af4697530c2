"""Judges a soak that has run, and tells of it."""

from collections import Counter
from collections.abc import Iterator, Mapping

from benchmarks.soak import verdicts
from benchmarks.soak.course import Course

_MOST_SHOWN = 5
_STARTING_SECONDS = 5
"""A unit that finds no store at its start gives up, and takes a moment over that."""


def save_records(course: Course) -> None:
    """Beside the logs, since the store has forgotten most of them."""
    lines = [(at.timestamp(), line) for at, line in course.records.lines]
    lines += verdicts.failed_runs(course.records.runs.values())
    lines += [failure for caller in course.callers for failure in caller.failures]
    text = "".join(f"{verdicts.clock(at)} {line}\n" for at, line in sorted(lines))
    (course.installation.logs / "records.log").write_text(text)


def judged(course: Course) -> dict[str, list[str]]:
    runs, units = list(course.records.runs.values()), course.installation.units
    logs = {file.name: file.read_text(errors="replace") for file in course.installation.logs.iterdir()}
    failures = [*verdicts.failed_runs(runs), *(own for caller in course.callers for own in caller.failures)]
    storeless = [(start, end + _STARTING_SECONDS) for start, end in course.faults.store_outages]
    spared, *others = units
    return {
        "Every target equals its source": course.unequal + verdicts.failed_checks(runs),
        "Every acknowledged row is there once": course.unreceived,
        "No wrong answer of an API": [own for caller in course.callers for own in caller.wrong],
        "Every scheduled time fired once": list(verdicts.misfirings(runs, course.periods, course.scheduled)),
        "No run is stuck": list(verdicts.stuck_runs(runs)),
        "All recovers by itself": course.unrecovered,
        "Nothing fails in the calm": list(verdicts.unprovoked(failures, course.upsets)),
        "Servers and workers end when told, and only then": [
            *(own for unit in units for own in unit.troubles),
            *verdicts.unprovoked(spared.endings, []),
            *verdicts.unprovoked([own for unit in others for own in unit.endings], storeless),
        ],
        "No orphan process": verdicts.orphans(course.census.strays, course.left),
        "No traceback in a log": list(verdicts.tracebacks(logs)),
        "Resources level off": list(verdicts.rising(course.rests)),
    }


def report(course: Course, found: Mapping[str, list[str]]) -> Iterator[str]:
    options, statuses = course.options, Counter[int | None]()
    for caller in course.callers:
        statuses += caller.statuses
    yield f"{options.minutes:g} minutes, seed {options.seed}, rate {options.rate:g}, on {options.store}\n"
    yield f"Faults: {_counted(course.faults.made)}"
    yield f"Source transactions: {sum(writer.commits for writer in course.writers):,}"
    yield f"Runs: {_counted(Counter(run.status for run in course.records.runs.values()))}"
    yield f"Calls: {_counted({status or 'no reply': count for status, count in statuses.items()})}"
    yield f"Rows received: {sum(len(sender.acknowledged) for sender in course.senders):,}"
    yield f"Kept for days, and left out of the store's size: {course.records.sizes()[2] / 2**20:.1f} MB\n"
    if course.rests:
        yield from (*_levels(course), "")
    for name, faults in found.items():
        yield f"{'FAIL' if faults else 'ok':4}  {name}"
        yield from (f"        {fault}" for fault in faults[:_MOST_SHOWN])
        if len(faults) > _MOST_SHOWN:
            yield f"        and {len(faults) - _MOST_SHOWN:,} more"


def _counted(counts: Mapping[object, int]) -> str:
    return ", ".join(f"{name} {count:,}" for name, count in Counter(counts).most_common()) or "none"


def _levels(course: Course) -> Iterator[str]:
    """All that lasted throughout; of the other processes, the one that rose most for its allowance."""
    shown, worst = {}, {}
    for gauge, own in verdicts.levels(course.rests).items():
        if None not in own and "runner" not in gauge.of:
            shown[gauge] = own
        elif (by := verdicts.rise(own)) is not None:
            entry = by / gauge.allowance, gauge, own
            worst[gauge.quantity] = max(worst.get(gauge.quantity, entry), entry, key=lambda it: it[0])
    shown |= {gauge: own for _, gauge, own in worst.values()}
    heads = ["At first", "After outages", "After the storm", "At the end"][: len(course.rests)]
    yield f"| | Of | {' | '.join(heads)} | May rise by |\n" + "|---" * (len(heads) + 3) + "|"
    for gauge, own in sorted(shown.items()):
        cells = " | ".join("" if level is None else f"{round(level, 1):g}" for level in own)
        yield f"| {gauge.quantity} | {gauge.of} | {cells} | {gauge.allowance:g} |"
