"""Cuts the span of a column's values into bins with round edges."""

import math
from datetime import datetime, timedelta
from decimal import Decimal

from headwater.engine.quality.literals import plain

_MOST_BINS = 20
_MINUTE, _HOUR, _DAY = 60, 3600, 86400
_SECONDS = (1, 5, 15, _MINUTE, 5 * _MINUTE, 15 * _MINUTE, _HOUR, 3 * _HOUR, 6 * _HOUR, 12 * _HOUR)
_DAYS = (1, 2, 7, 14)
_MONTHS = (1, 3, 6, 12, 24, 60, 120, 240, 600, 1200, 2400, 6000, 12_000)


def number_edges(least: Decimal, greatest: Decimal, *, whole: bool) -> list[str]:
    """Where each bin but the first starts."""
    if least >= greatest:
        return []
    rough = (greatest - least) / (_MOST_BINS - 1)
    unit = Decimal(1).scaleb(rough.adjusted())
    step = max(next(unit * n for n in (1, 2, 5, 10) if unit * n >= rough), Decimal(whole))
    turns = range(math.floor(least / step) + 1, math.floor(greatest / step) + 1)
    return [str(plain(step * n)) if abs(step.adjusted()) < 30 else str(step * n) for n in turns]


def moment_edges(least: datetime, greatest: datetime, *, days: bool) -> list[str]:
    span = (greatest - least).total_seconds()
    midnight = least.replace(hour=0, minute=0, second=0, microsecond=0)
    for seconds in (*(() if days else _SECONDS), *(count * _DAY for count in _DAYS)):
        if span <= seconds * (_MOST_BINS - 1):
            step = timedelta(seconds=seconds)
            turns = range((least - midnight) // step + 1, (greatest - midnight) // step + 1)
            edges = [midnight + step * n for n in turns]
            break
    else:
        first, last = (moment.year * 12 + moment.month - 1 for moment in (least, greatest))
        months = next(count for count in _MONTHS if last - first <= count * (_MOST_BINS - 1))
        starts = range((first // months + 1) * months, last + 1, months)
        edges = [midnight.replace(n // 12, n % 12 + 1, 1) for n in starts]
    return [str(edge.date() if days else edge) for edge in edges]
