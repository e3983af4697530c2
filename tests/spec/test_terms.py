from datetime import date, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from headwater import BuildError
from headwater.spec import placeholders
from headwater.spec.values import Values

VALUES = Values(
    t=datetime(2024, 3, 31, 8, 5, 9),
    day=date(2026, 1, 1),
    text="2026-02-03",
    nothing=None,
    word="soon",
    ids=[1],
) | {"row.Tier": "gold", "row.net amount": 5, "row.day": date(2026, 5, 2)}


@pytest.mark.parametrize(
    ("term", "value"),
    [
        ("t - 1d | date", date(2024, 3, 30)),
        ("t-1 day+2 hours", datetime(2024, 3, 30, 10, 5, 9)),
        ("t - 1 month", datetime(2024, 2, 29, 8, 5, 9)),
        ("t - 1 month - 1y | date", date(2023, 2, 28)),
        ("t - 1 month | start of month | date", date(2024, 2, 1)),
        ("t | start of month | - 1d | yyyyMMdd", "20240229"),
        ("t | start of week", datetime(2024, 3, 25)),
        ("t | end of day", datetime(2024, 3, 31, 23, 59, 59)),
        ("t | date | end of quarter", date(2024, 3, 31)),
        ("day - 1 quarter | end of year", date(2025, 12, 31)),
        ("day + 90min", datetime(2026, 1, 1, 1, 30)),
        ("t | yy年M月d日 HH:mm:ss", "24年3月31日 08:05:09"),
        ("day | yyyy-MM-dd'T'HH", "2026-01-01T00"),
        ("text + 1w", date(2026, 2, 10)),
        ("nothing - 1d | yyyy", None),
        ("row.tier", "gold"),
        ('row."net amount"', 5),
        ("row.day - 2 days", date(2026, 4, 30)),
    ],
)
def test_a_term_gives_its_value(term, value):
    assert Values(VALUES)[term] == value


@pytest.mark.parametrize(
    ("term", "message"),
    [
        ("t - 1m", '"m" is no unit'),
        ("t - 1", "expected a shift such as - 1 day"),
        ("t | YYYY", '"YYYY" is not date, start of month'),
        ("t | yyyy | date", "a format gives text, so it comes last"),
        ("t |", "nothing follows the"),
        ("t + 9000 years", "outside the years 1 to 9999"),
        ("t - 999999999 weeks", "outside the years 1 to 9999"),
        ("word | date", '"soon" is not a date'),
        ("ids | date", "a list is not a date"),
        ("row", r"it is a row, so name a column, as in \$\{row.Tier\}"),
        ("row.teir", 'no column "teir". Did you mean "Tier"'),
        ("word.x", "word is not a row"),
    ],
)
def test_a_wrong_term_says_why(term, message):
    with pytest.raises(BuildError, match=message):
        Values(VALUES)[term]


@given(
    st.dates(date(1000, 1, 1), date(9000, 1, 1)), st.sampled_from(["day", "week", "month", "quarter", "year"])
)
def test_periods_hold_their_days_and_leave_no_gap(day, unit):
    values = Values(d=day)
    start, end = values[f"d | start of {unit}"], values[f"d | end of {unit}"]

    assert start <= day <= end
    assert values[f"d + 1 {unit} | start of {unit}"] == end + timedelta(days=1)


def test_a_rename_finds_the_name_and_nothing_like_it():
    text = "${day} ${day - 1d} ${day|date} ${days} $${day} ${row.day} day"

    assert placeholders.renamed(text, "day", "d") == "${d} ${d - 1d} ${d|date} ${days} $${day} ${row.day} day"
