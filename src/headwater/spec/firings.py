"""The instants at which a rule fires in a zone, whatever its clocks do."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta, tzinfo

from headwater.spec.clock import instant_of
from headwater.spec.patterns import Days, Pattern, SpacedDates

SECOND = timedelta(seconds=1)
DAY = timedelta(days=1)


@dataclass(frozen=True)
class Search:
    """Each method gives instants in UTC, ascending and none twice."""

    zone: tzinfo
    earliest: datetime
    """The first instant that may fire: in UTC, and a whole second."""
    last_day: date
    allowed: Days | None

    def single(self, instant: datetime) -> Iterator[datetime]:
        if instant >= self.earliest and self._allows(self._wall(instant).date()):
            yield instant

    def fixed_times(self, pattern: Pattern) -> Iterator[datetime]:
        """Each time of day once, though the clocks repeat it or leave it out."""
        # From the second before, since the end of a gap also stands for the times in the gap.
        latest = self.earliest - SECOND
        wall = self._wall(latest)
        while found := pattern.first_from(wall + SECOND, self.last_day, self.allowed):
            instant = instant_of(found, self.zone)
            if instant > latest:
                yield (latest := instant)
            wall = max(found, self._wall(instant))

    def shown_times(self, pattern: Pattern) -> Iterator[datetime]:
        """Whenever the clocks show a time: twice if they repeat it, and never if they leave it out."""
        instant = self.earliest
        while True:
            wall = self._wall(instant)
            found = pattern.first_from(wall, self.last_day, self.allowed)
            wait = found - wall if found else timedelta.max
            if change := self._change(instant, instant + min(wait, DAY)):
                instant = change
            elif found is None:
                return
            elif wait > DAY:
                # No change of the clocks is by more than a day, so this stops short of the firing.
                instant += max(DAY, wait - 2 * DAY)
            else:
                yield instant + wait
                instant += wait + SECOND

    def intervals(self, origin: datetime, step: timedelta) -> Iterator[datetime]:
        """By elapsed time, before and after an origin."""
        instant = self.earliest
        while True:
            instant += (origin - instant) % step
            today = self._wall(instant).date()
            if self._allows(today):
                yield instant
                instant += step
                continue
            later = SpacedDates(today, 1).between(today + DAY, self.last_day)
            if (day := next(filter(self._allows, later), None)) is None:
                return
            instant = max(instant + SECOND, instant_of(datetime.combine(day, time()), self.zone))

    def _allows(self, day: date) -> bool:
        return day <= self.last_day and (self.allowed is None or day in self.allowed)

    def _wall(self, instant: datetime) -> datetime:
        return instant.astimezone(self.zone).replace(tzinfo=None, fold=0)

    def _change(self, before: datetime, after: datetime) -> datetime | None:
        """When the clocks change between two instants that are at most a day apart."""
        if self.zone is UTC:
            return None
        offset = before.astimezone(self.zone).utcoffset()
        if after.astimezone(self.zone).utcoffset() == offset:
            return None
        while after - before > SECOND:
            middle = before + (after - before) // SECOND // 2 * SECOND
            if middle.astimezone(self.zone).utcoffset() == offset:
                before = middle
            else:
                after = middle
        return after
