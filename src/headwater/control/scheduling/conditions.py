"""Whether a group of an event schedule may start, from the ends of upstream runs that it has seen."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Literal, NamedTuple

from headwater.spec.event_schedules import Group
from headwater.store.group_events import Event

Standing = Literal["ready", "not_run", "failed", "stale", "used"]
Seen = Mapping[str, Sequence[Event]]
"""For each upstream task, in the order that they ended."""


class Start(NamedTuple):
    business_time: datetime
    used: list[Event]


def counting(group: Group, events: Sequence[Event], fresh_since: datetime | None) -> list[Event]:
    """Those of one task that meet the group's condition, by business time."""
    found = [event for event in events if not event.used] if group.use_once else events[-1:]
    found = [event for event in found if event.succeeded or group.when == "finished"]
    found = [event for event in found if fresh_since is None or event.finished_at >= fresh_since]
    return sorted(found, key=lambda event: event.business_time)


def standing(group: Group, events: Sequence[Event], fresh_since: datetime | None) -> Standing:
    if counting(group, events, fresh_since):
        return "ready"
    if not events:
        return "not_run"
    if not (events[-1].succeeded or group.when == "finished"):
        return "failed"
    return "used" if group.use_once and events[-1].used else "stale"


def starts(group: Group, seen: Seen, fresh_since: datetime | None) -> list[Start]:
    """All that are due, so that no run is left waiting for a later one."""
    pools = [counting(group, events, fresh_since) for events in seen.values()]
    if not (all if group.wait_for == "all" else any)(pools):
        return []
    events = sorted((event for pool in pools for event in pool), key=lambda event: event.business_time)
    if group.judge:
        return [Start(events[-1].business_time, events)]
    if not group.use_once:
        new = [event for event in events if not event.used]
        return [Start(max(new, key=lambda event: event.finished_at).business_time, new)] if new else []
    if group.wait_for == "any":
        return [Start(event.business_time, [event]) for event in events]
    found = []
    while all(pools):
        # The first time that all have reached. So days pair with days, and hours go with their day.
        time = max(pool[0].business_time for pool in pools)
        found.append(Start(time, [event for pool in pools for event in pool if event.business_time <= time]))
        pools = [[event for event in pool if event.business_time > time] for pool in pools]
    return found
