"""A statement takes only so many values."""

from collections.abc import Iterable, Iterator

_MOST = 5000


def chunks(values: Iterable[str]) -> Iterator[list[str]]:
    listed = list(values)
    return (listed[start : start + _MOST] for start in range(0, len(listed), _MOST))
