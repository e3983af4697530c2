"""Each country's working days, from the `holidays` library."""

from datetime import date
from functools import cache, lru_cache
from typing import TYPE_CHECKING

from headwater.errors import quoted, suggestion
from headwater.spec.base import invalid

if TYPE_CHECKING:
    from holidays import HolidayBase

_NO_MORE_MAKE_UP_DAYS = frozenset({"AM", "BG", "KG", "TW", "UA"})
"""The library has make-up days of theirs, but they have given up the practice: no more are to come."""


def country_code(text: str) -> str:
    """The two letters of ISO 3166, given those, its three letters, or the name in English."""
    from holidays.registry import COUNTRIES

    wanted = text.strip().casefold().replace(" ", "_")
    for name, (_, code, *others) in COUNTRIES.items():
        if wanted in (name, code.casefold(), *map(str.casefold, others)):
            return code
    names = (name.replace("_", " ").title() for name in COUNTRIES)
    hint = suggestion(text[:100], names) or " Give a code such as CN or US."
    raise invalid(f"unknown country {quoted(text)}.{hint}")


def subdivision_code(country: str, text: str) -> str:
    known = _holidays(country, None, None)
    codes = {**known.subdivisions_aliases, **{code: code for code in known.subdivisions}}
    wanted = text.strip().casefold().removeprefix(f"{country.casefold()}-")
    for name, code in codes.items():
        if name.casefold() == wanted:
            return code
    if not codes:
        raise invalid(f"the holidays of {country} are not known by subdivision")
    hint = suggestion(text[:100], codes) or f" Choose from: {', '.join(known.subdivisions)}."
    raise invalid(f"{country} has no subdivision {quoted(text)}.{hint}")


def is_working_day(country: str, subdivision: str | None, day: date) -> bool:
    return _holidays(country, subdivision, day.year).is_working_day(day)


@cache
def announced_until(country: str) -> date | None:
    """The end of the last year whose make-up days are known, where they are announced year by year."""
    if country in _NO_MORE_MAKE_UP_DAYS:
        return None
    special = getattr(_holidays(country, None, None), "special_public_holidays", {})
    years = [
        year
        for year, days in special.items()
        # A day that is moved has a second date, where any other has a name.
        if any(len(day) > 3 for day in (days if days and isinstance(days[0], tuple) else [days]))
    ]
    return date(max(years), 12, 31) if years else None


@lru_cache(maxsize=1024)
def _holidays(country: str, subdivision: str | None, year: int | None) -> "HolidayBase":
    """One year at a time: an object that adds years as it is asked is not safe to share among threads."""
    import holidays

    return holidays.country_holidays(country, subdivision, years=year, expand=False)
