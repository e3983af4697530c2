"""How many calls there were, by minute, by hour and in all."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple

from sqlalchemy import Connection, delete, func, select

from headwater.store.apis.calls import Selection
from headwater.store.tables import api_tallies
from headwater.store.upserts import insert_into

MINUTE, HOUR, ALL_TIME = 60, 3600, 0
BOUNDS = (1, 2, 5, 10, 25, 50, 100, 250, 500, 1000, 2500, 5000, 10_000, 30_000, 2**31 - 1)
"""In milliseconds."""
_SUMS = ("calls", "micros", "row_count")
Group = Literal["start", "app_id", "api_id", "status", "bound"]


class Key(NamedTuple):
    start: int
    app_id: str
    api_id: str
    status: int
    bound: int


def add(connection: Connection, by_minute: Mapping[Key, Sequence[int]]) -> None:
    """Each with its calls, microseconds and rows."""
    sums: dict[tuple[int, Key], list[int]] = {}
    for key, more in by_minute.items():
        for seconds in (MINUTE, HOUR, ALL_TIME):
            own = seconds, key._replace(start=seconds and key.start - key.start % (seconds * 1000))
            sums[own] = [a + b for a, b in zip(sums.get(own, (0, 0, 0)), more, strict=True)]
    new = insert_into(connection, api_tallies)
    changes = {name: api_tallies.c[name] + new.excluded[name] for name in _SUMS}
    # In one order, so that two processes cannot wait for each other.
    rows = [
        {"seconds": seconds, **key._asdict(), **dict(zip(_SUMS, more, strict=True))}
        for (seconds, key), more in sorted(sums.items())
    ]
    connection.execute(
        new.on_conflict_do_update(index_elements=["seconds", *Key._fields], set_=changes), rows
    )


def summed(
    connection: Connection, selection: Selection, seconds: int, since: int, *groups: Group
) -> list[tuple[Any, ...]]:
    """For each group: its values, and then its calls, microseconds and rows."""
    keys = [api_tallies.c[name] for name in groups]
    query = select(*keys, *(func.sum(api_tallies.c[name]) for name in _SUMS)).group_by(*keys)
    query = query.where(
        api_tallies.c.seconds == seconds, api_tallies.c.start >= since, selection.condition(api_tallies)
    )
    return [(*row[: len(keys)], *map(int, row[len(keys) :])) for row in connection.execute(query)]


def prune(connection: Connection, seconds: int, before: int) -> None:
    connection.execute(
        delete(api_tallies).where(api_tallies.c.seconds == seconds, api_tallies.c.start < before)
    )
