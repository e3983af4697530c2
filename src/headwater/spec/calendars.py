"""`kind: calendar`: the days on which schedules may fire."""

from bisect import bisect_left
from datetime import date
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, ValidationInfo, field_validator, model_validator

from headwater.spec import working_days
from headwater.spec.base import Note, Reference, Resource, invalid
from headwater.spec.control import Recipients
from headwater.spec.dates import Day

MOST_DATES = 10_000


def _not_too_many(value: object) -> object:
    if isinstance(value, list) and len(value) > MOST_DATES:
        raise invalid(f"a calendar lists at most {MOST_DATES:,} dates, and these are {len(value):,}")
    return value


DateList = Annotated[
    list[Day], BeforeValidator(_not_too_many), AfterValidator(lambda days: sorted(set(days)))
]


def _has(days: list[date], day: date) -> bool:
    position = bisect_left(days, day)
    return position < len(days) and days[position] == day


class Calendar(Resource):
    """The days on which schedules may fire: a list of `dates`, or the working days of a `country`."""

    kind: Literal["calendar"] = "calendar"
    dates: DateList = Field(default_factory=list)
    """At most 10,000. They are kept in order, and each once."""
    imported_from: Annotated[Note, Field(max_length=1000)] | None = None
    """The name of the file from which dates were last read. An import sets it, and it is only a note."""
    country: Annotated[str, AfterValidator(working_days.country_code)] | None = None
    """A code of ISO 3166, or the name in English. Its working days are from the `holidays` library: no
    weekends and no public holidays, but the weekend days that are worked to make up for one.
    """
    subdivision: str | None = None
    """A state or province whose own holidays count too, such as `BY` in `DE`."""
    include: DateList = Field(default_factory=list)
    """Days to add."""
    exclude: DateList = Field(default_factory=list)
    """Days to leave out."""
    known_until: Day | None = None
    """With `country`: the calendar lasts until this date, or as long as the library knows its make-up days,
    whichever is later.
    """
    warn_days: Annotated[int, Field(ge=0, le=3660)] = 30
    """How many days before the calendar runs out the warning is given."""
    warn: Recipients | None = None
    """Who gets that warning. It repeats weekly, and once the calendar has run out. Only a deployed one
    warns.
    """

    @field_validator("subdivision")
    @classmethod
    def _subdivision(cls, text: str, info: ValidationInfo) -> str:
        country = info.data.get("country")
        return working_days.subdivision_code(country, text) if country else text

    @model_validator(mode="after")
    def _check(self) -> Self:
        if bool(self.dates) == bool(self.country):
            raise invalid("give exactly one of dates, country")
        for field in ("subdivision", "known_until"):
            if self.dates and getattr(self, field) is not None:
                raise invalid(f'"{field}" goes with "country", not with "dates"', field)
        if both := set(self.include) & set(self.exclude):
            raise invalid(f"{min(both)} is both included and excluded", "exclude")
        if self.dates and self.last_day is None:
            raise invalid("every date is excluded", "exclude")
        return self

    @property
    def last_day(self) -> date | None:
        """Nothing fires after it. None if the calendar never runs out."""
        if self.country:
            ends = (working_days.announced_until(self.country), self.known_until)
        else:
            listed = (day for day in reversed(self.dates) if not _has(self.exclude, day))
            ends = (next(listed, None), self.include[-1] if self.include else None)
        return max(filter(None, ends), default=None)

    def __contains__(self, day: date) -> bool:
        if _has(self.exclude, day):
            return False
        if not self.country:
            return _has(self.dates, day) or _has(self.include, day)
        if day > (self.last_day or day):
            return False
        return _has(self.include, day) or working_days.is_working_day(self.country, self.subdivision, day)

    def references(self) -> list[Reference]:
        return self.warn.references("warn") if self.warn else []
