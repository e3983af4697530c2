"""For loops that must outlive every fault."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from sqlalchemy import Connection, exc

from headwater.errors import HeadwaterError

log = logging.getLogger("headwater.worker")


@contextmanager
def apart(store: Connection, complaint: str) -> Iterator[list[Exception]]:
    """A part of a transaction whose fault must not hold up the others. It is undone, logged and listed."""
    faults: list[Exception] = []
    try:
        with store.begin_nested():
            yield faults
    except Exception as error:
        if _is_the_stores(store, error):
            raise
        log.exception(complaint)
        faults.append(error)


def _is_the_stores(store: Connection, error: Exception) -> bool:
    """Such a fault passes, and the part is tried again.

    The classes do not tell: psycopg calls a session that timed out an InternalError, and a value that is too
    large, of SQLSTATE class 54, an OperationalError.
    """
    if store.invalidated:
        return True
    return isinstance(error, exc.OperationalError) and not str(
        getattr(error.orig, "sqlstate", "")
    ).startswith("54")


class Complaints:
    """Logs a fault once for as long as it lasts."""

    def __init__(self) -> None:
        self._last: dict[str, str] = {}

    @contextmanager
    def about(self, duty: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            if self._last.get(duty) != (message := str(error)):
                log.error("%s: %s", duty, message, exc_info=not isinstance(error, HeadwaterError | OSError))
            self._last[duty] = message
        else:
            self._last.pop(duty, None)
