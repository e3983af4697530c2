"""What is wrong with many tables is often one thing, and is then said once."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

_MOST_NAMED = 5


def by_cause(troubles: Iterable[tuple[str, str]]) -> dict[str, list[str]]:
    """Of pairs of a table and a cause."""
    tables = defaultdict(list)
    for table, cause in troubles:
        tables[cause].append(table)
    return tables


def some_of(tables: Sequence[str]) -> str:
    more = len(tables) - _MOST_NAMED
    return ", ".join(tables[:_MOST_NAMED]) + f" and {more:,} more" * (more > 0)
