"""`kind: event_schedule`: groups of tasks that start when others have run."""

from datetime import datetime, time
from graphlib import CycleError
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from headwater.spec.base import Model, Name, Reference, Resource, invalid
from headwater.spec.clock import Zone, duration_of, instant_of, zone_of
from headwater.spec.graph import check_graph, in_order
from headwater.spec.kinds import TASK
from headwater.spec.times import Times

_CONDITIONS = ("wait_for", "when", "fresh", "use_once")


def _fresh(text: str) -> str:
    try:
        if text == "today" or duration_of(text):
            return text
    except ValueError:
        pass
    raise invalid("expected today, or a duration such as 90m, 12h or 2d")


class Group(Model):
    """Tasks that start together. With neither `after` nor `judge`, they are only watched, and something else
    starts them.
    """

    name: Name
    """By which other groups follow it."""
    tasks: Annotated[list[Name], Field(min_length=1)]
    """Those that it starts, or watches."""
    after: list[Name] = Field(default_factory=list)
    """The groups whose tasks it waits for."""
    wait_for: Literal["all", "any"] = "all"
    """Whether all of those tasks must have run, or any one."""
    when: Literal["success", "finished"] = "success"
    """With `finished`, a run that failed, did not pass or was stopped counts too."""
    fresh: Annotated[str, AfterValidator(_fresh)] | None = None
    """Only runs count that ended `today`, or within so long."""
    use_once: bool = True
    """Each upstream run starts it at most once. Otherwise the latest run of each task counts, again and
    again.
    """
    judge: Times | None = None
    """Look at these times, and not whenever an upstream run ends. If it is not ready then, the history shows
    a skipped run that says why. Of missed times, only the last is looked at. A first group with `judge`
    starts itself.
    """
    disabled: bool = False
    """It starts nothing."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        for field in _CONDITIONS:
            if not self.after and getattr(self, field) != Group.model_fields[field].default:
                raise invalid(f'"{field}" is a condition on the groups in "after", and there are none', field)
        for position, task in enumerate(self.tasks):
            if task in self.tasks[:position]:
                raise invalid(f'"{task}" is listed twice', "tasks", position)
        return self


class EventSchedule(Resource):
    """Groups of tasks that start when others have run."""

    kind: Literal["event_schedule"] = "event_schedule"
    groups: Annotated[list[Group], Field(min_length=1, max_length=500)]
    """Each follows those in its `after`."""
    timezone: Zone = "UTC"
    """Of `fresh: today`, and of set times that name no zone."""
    disabled: bool = False
    """It starts nothing."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        check_graph([(group.name, "after", group.after) for group in self.groups], "group")
        if not any(group.after or group.judge for group in self.groups):
            raise invalid('no group has "after" or "judge", so nothing would ever start', "groups")
        try:
            in_order(self.triggers())
        except CycleError as error:
            raise invalid(
                f"tasks start each other in a cycle: {' → '.join(error.args[1])}", "groups"
            ) from None
        return self

    def upstream_tasks(self, group: Group) -> list[str]:
        return list(
            dict.fromkeys(t for other in self.groups if other.name in group.after for t in other.tasks)
        )

    def triggers(self) -> dict[str, list[str]]:
        """For each task, those whose end can start it at once."""
        found: dict[str, list[str]] = {}
        for group in (group for group in self.groups if not group.judge):
            upstream = self.upstream_tasks(group)
            for task in group.tasks:
                found.setdefault(task, []).extend(upstream)
        return found

    def times_of(self, group: Group) -> Times | None:
        if group.judge is None or "timezone" in group.judge.model_fields_set:
            return group.judge
        return group.judge.model_copy(update={"timezone": self.timezone})

    def fresh_since(self, group: Group, now: datetime) -> datetime | None:
        if group.fresh != "today":
            return now - duration_of(group.fresh) if group.fresh else None
        zone = zone_of(self.timezone)
        return instant_of(datetime.combine(now.astimezone(zone).date(), time()), zone)

    def references(self) -> list[Reference]:
        found = []
        for n, group in enumerate(self.groups):
            is_watched = not (group.after or group.judge)
            found += [
                Reference(TASK, task, ("groups", n, "tasks", position), only_reads=is_watched)
                for position, task in enumerate(group.tasks)
            ]
            found += group.judge.references("groups", n, "judge") if group.judge else []
        return found
