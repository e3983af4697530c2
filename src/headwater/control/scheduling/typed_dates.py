"""One date as a person typed it, or as a spreadsheet wrote it."""

import re
import unicodedata
from dataclasses import dataclass
from datetime import date, timedelta
from typing import Literal

from headwater.spec.patterns import MONTHS, WEEKDAYS

Order = Literal["day-first", "month-first", "year-first"]
Parts = tuple[int, int, int]
"""A year, a month and a day, which need not exist."""

_LONGEST = 80
_SERIALS = range(35_000, 73_051)
"""Up to the end of 2099. A smaller number is more likely a date with digits missing."""
_MONTHS = {s: n for n, name in enumerate(MONTHS, 1) for s in (name, name[:3])} | {"sept": 9}
_WEEKDAY = (
    rf"[(\[]?(?:(?:{'|'.join(WEEKDAYS)}|tues|thurs?|{'|'.join(name[:3] for name in WEEKDAYS)})(?![a-z])\.?"
    r"|(?:星期|周|週|礼拜|禮拜)[一二三四五六日天]|(?<=\()[一二三四五六日])[)\]]?"
)
_WEEKDAY_BESIDE = re.compile(rf"^{_WEEKDAY}[, ]*|[, ]*{_WEEKDAY}$")
_TIME = re.compile(
    r"(?:t|,? |(?<=[日号號]))(?P<before>上午|下午)? ?(?P<clock>\d{1,2}(?::\d\d){1,2}(?:[.,]\d+)?) ?"
    r"(?P<after>[ap]\.?m\.?)? ?(?:z|utc|gmt)?(?:[+-]\d\d(?::?\d\d)?)?$"
)
_GAP = r"(?: ?[-/.,] ?| )"
_YEAR_FIRST = re.compile(
    rf"(?:民[國国] ?)?(\d{{4}}|1[0-9]\d)(?:{_GAP}| ?[年년] ?)"
    rf"(\d\d?|[a-z]+)(?:{_GAP}| ?[月월] ?)(\d\d?) ?[日号號일.]?"
)
_SHORT_CHINESE = re.compile(r"(\d\d) ?年 ?(\d\d?) ?月 ?(\d\d?) ?[日号號]?")
_COMPACT = re.compile(r"((?:19|2[01])\d\d)(\d\d)(\d\d)(?:\.0+|000000)?")
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
_YEAR = r"(?P<year>\d{4}|\d\d)"
_NAMED = (
    re.compile(rf"{_DAY}{_GAP}?(?:of )?(?P<month>[a-z]+)\.?{_GAP}?{_YEAR}"),
    re.compile(rf"(?P<month>[a-z]+){_GAP}?{_DAY}{_GAP}{_YEAR}"),
)
_NUMBERS = re.compile(rf"(\d\d?){_GAP}(\d\d?){_GAP}(\d{{4}}|\d\d)\.?")
_SERIAL = re.compile(r"(\d{5})(?:[.,](\d+))?")
_ATTEMPT = re.compile(
    r"(?!\d{4}(?: ?[-/] ?\d{4})?$)[\W\d]*\d[\W\d]*"
    r"|\d\w*(?:\W{1,3}\w{1,9}){2}(?<=\d)"
    r"|\d+\D{1,2}\d+\D{1,2}\d+(?![\d月]).*"
    r"|\d\d?(?:月\d\d?[日号號]?|\W[a-z]{3})"
    r"|[a-z]{3,9}\W{1,2}\d\d?\W{1,2}\d{4}"
)
_PLAIN = str.maketrans(
    dict.fromkeys("\u2010\u2011\u2012\u2013\u2014\u2212", "-")
    | dict.fromkeys("\u200b\u200e\u200f\u202a\u202c\u202d\ufeff\x1a", "")
    | {"。": "."}
)


@dataclass(frozen=True)
class TypedDate:
    readings: dict[Order | None, Parts]
    """Under None, if the order of its parts is beyond doubt."""
    has_time: bool = False
    """Other than midnight."""
    is_serial: bool = False
    """It is a spreadsheet's count of days, if it is not just a number."""

    def day(self, order: Order | None) -> date | None:
        parts = self.readings.get(None) or self.readings.get(order)
        try:
            return date(*parts) if parts else None
        except ValueError:
            return None


def plain(text: str) -> str:
    """Without what only changes its looks, or keeps a spreadsheet from taking it for a number."""
    return " ".join(unicodedata.normalize("NFKC", text).translate(_PLAIN).lower().split()).strip("='\" ")


def is_attempt(text: str) -> bool:
    """Whether a text that is no date is more like a mistyped one than like a title."""
    return len(text) <= _LONGEST and bool(_ATTEMPT.fullmatch(plain(text)))


def typed_date(text: str, epoch: date) -> TypedDate | None:
    """`epoch` is day 0 of serial numbers."""
    if not 5 <= len(text) <= _LONGEST or not any(map(str.isdigit, text)):
        return None
    text, has_time = _WEEKDAY_BESIDE.sub("", plain(text)), False
    if (serial := _SERIAL.fullmatch(text)) and int(serial[1]) in _SERIALS:
        day = epoch + timedelta(days=int(serial[1]))
        return TypedDate({None: (day.year, day.month, day.day)}, bool(int(serial[2] or 0)), is_serial=True)
    if clock := _TIME.search(text):
        text, has_time = _WEEKDAY_BESIDE.sub("", text[: clock.start()].strip()), not _is_midnight(clock)
    readings = _readings(text)
    return TypedDate(readings, has_time) if readings else None


def _is_midnight(clock: re.Match[str]) -> bool:
    hour, *rest = map(int, re.findall(r"\d+", clock["clock"]))
    half = (clock["before"] or clock["after"] or "")[:1]
    return not any(rest) and (hour in (0, 12) if half in ("a", "上") else hour == 0 and not half)


def _readings(text: str) -> dict[Order | None, Parts]:
    if found := _YEAR_FIRST.fullmatch(text) or _COMPACT.fullmatch(text) or _SHORT_CHINESE.fullmatch(text):
        month = int(found[2]) if found[2].isdigit() else _MONTHS.get(found[2])
        return {} if month is None else {None: (_year(found[1]), month, int(found[3]))}
    for pattern in _NAMED:
        if (found := pattern.fullmatch(text)) and found["month"] in _MONTHS:
            return {None: (_year(found["year"]), _MONTHS[found["month"]], int(found["day"]))}
    if not (found := _NUMBERS.fullmatch(text)):
        return {}
    first, second, third = found.groups()
    readings: dict[Order | None, Parts] = {
        "day-first": (_year(third), int(second), int(first)),
        "month-first": (_year(third), int(first), int(second)),
    }
    if len(first) == len(third) == 2:
        readings["year-first"] = (_year(first), int(second), int(third))
    return readings


def _year(digits: str) -> int:
    if len(digits) == 2:
        return int(digits) + (2000 if int(digits) < 70 else 1900)
    # Taiwan counts its years from 1912.
    return int(digits) + (1911 if len(digits) == 3 else 0)
