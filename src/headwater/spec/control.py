"""Task control: how a task runs, and who hears of it."""

from datetime import datetime, timedelta
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from headwater.errors import FieldPath
from headwater.spec.base import Count, Model, Name, Positive, Reference, invalid
from headwater.spec.clock import Delay, Duration, duration_of, instant_of, time_of, zone_of

Occasion = Literal[
    "failure", "not_passed", "warning", "dirty_rows", "table_change", "retry", "recovery", "deadline"
]
LogLevel = Literal["INFO", "WARNING", "ERROR"]
Overlap = Literal["queue", "latest", "allow"]


class Recipients(Model):
    """Who gets a message."""

    channels: Annotated[list[Name], Field(min_length=1)]
    """The channels that it goes through. They must be stored, even when a file is run."""
    users: list[str] = Field(default_factory=list)
    """They get it at their own addresses, through the mail channels among `channels`."""
    roles: list[str] = Field(default_factory=list)
    """The same for each of their members."""

    def references(self, *path: str | int) -> list[Reference]:
        return [Reference("channel", name, (*path, "channels", n)) for n, name in enumerate(self.channels)]


class Alert(Recipients):
    when: Annotated[list[Occasion], Field(min_length=1)] = Field(default=["failure"])
    """The occasions that raise it."""
    details: bool = False
    """The message also lists the run's steps with their counts and times, and its dirty rows by step and
    column: up to 30 lines of each, and no values.
    """


def _is_time_of_day(text: str) -> bool:
    return ":" in text or "：" in text


def _deadline(text: str) -> str:
    try:
        (time_of if _is_time_of_day(text) else duration_of)(text)
    except ValueError:
        raise invalid('deadline: expected a duration such as 4h, or a time of day such as "07:00"') from None
    return text


class Control(Model):
    """How a task runs."""

    timeout: Duration | None = None
    """For each attempt, from its start. Its queries and programs are then stopped, and it ends as `ERROR`."""
    retries: Annotated[int, Field(ge=0, le=100)] = 0
    """How often a run that fails or is lost is tried again."""
    retry_delay: Delay = "1m"
    """How much later."""
    retry_from: Literal["failed_step", "start"] = "failed_step"
    """Where such a retry begins."""
    max_dirty: Count = 0
    """How many dirty rows each step may have."""
    parallel_steps: Positive = 4
    """How many independent steps run side by side."""
    priority: Annotated[int, Field(ge=-100, le=100)] = 0
    """Of the runs that wait, those with the highest start first. None is interrupted for it."""
    overlap: Overlap = "queue"
    """While a run is under way, later ones wait in order. With `latest`, a new one replaces those that wait,
    which end as `INVALID`. With `allow`, they start.
    """
    log_level: LogLevel = "INFO"
    """The least that is kept in a run's log. Above `INFO`, that has no output of programs."""
    deadline: Annotated[str, AfterValidator(_deadline)] | None = None
    """By when a run must have succeeded: so long after it was due, or the next such time of day."""
    alerts: list[Alert] = Field(default_factory=list)
    """Who hears of what."""

    def deadline_after(self, due: datetime, timezone: str) -> datetime | None:
        if self.deadline is None or not _is_time_of_day(self.deadline):
            return None if self.deadline is None else due + duration_of(self.deadline)
        zone = zone_of(timezone)
        today = datetime.combine(due.astimezone(zone).date(), time_of(self.deadline))
        return next(at for n in range(3) if (at := instant_of(today + timedelta(days=n), zone)) > due)

    def references(self, path: FieldPath = ("control",)) -> list[Reference]:
        return [used for n, alert in enumerate(self.alerts) for used in alert.references(*path, "alerts", n)]
