"""Finds workflows that would call each other for ever."""

from collections.abc import Callable, Iterable


def cycle_through(start: str, first: str, called_by: Callable[[str], Iterable[str]]) -> list[str] | None:
    """The calls that lead from `start`, by way of `first`, back to `start`."""
    ways, waiting = {first: [start, first]}, [first]
    for name in waiting:
        if name == start:
            return ways[name]
        for called in called_by(name):
            if called not in ways:
                ways[called] = [*ways[name], called]
                waiting.append(called)
    return None
