"""The replies that one process remembers."""

import time
from collections import OrderedDict

from headwater.engine.apis.lookups import Found

MOST_BYTES = 64 << 20
_ENTRY_BYTES = 400


class Cache:
    """For the event loop's thread. When it is full, the oldest go."""

    def __init__(self) -> None:
        self._kept: OrderedDict[str, tuple[Found, float]] = OrderedDict()
        self._bytes = 0

    def get(self, key: str) -> Found | None:
        found, until = self._kept.get(key, (None, 0))
        return found if time.monotonic() < until else None

    def put(self, key: str, found: Found, until: float) -> None:
        if key in self._kept:
            self._drop(key)
        if (size := _size(key, found)) <= MOST_BYTES // 8:
            self._kept[key] = found, until
            self._bytes += size
        while self._bytes > MOST_BYTES:
            self._drop(next(iter(self._kept)))

    def _drop(self, key: str) -> None:
        self._bytes -= _size(key, self._kept.pop(key)[0])


def _size(key: str, found: Found) -> int:
    return _ENTRY_BYTES + len(key) + len(found.body)
