"""Counts a step's dirty rows against its limit."""

from collections.abc import Iterable
from itertools import islice

from headwater.connectors.protocols import DirtyRow
from headwater.engine.context import Observer
from headwater.errors import DirtyLimitExceeded


class DirtyRows:
    def __init__(self, limit: int, observer: Observer) -> None:
        self._limit = limit
        self._observer = observer
        self._count = 0

    def set_aside(self, table: str, rows: Iterable[DirtyRow]) -> None:
        kept = list(islice(rows, self._limit + 1 - self._count))
        if not kept:
            return
        self._count += len(kept)
        self._observer.dirty(table, kept)
        if self._count > self._limit:
            raise DirtyLimitExceeded(
                f"{str(kept[-1]).rstrip('.')}. This is dirty row {self._count:,} and the limit is "
                f"{self._limit:,} (max_dirty), so the target is unchanged."
            )
