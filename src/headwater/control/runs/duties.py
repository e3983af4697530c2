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
    except exc.OperationalError:
        raise
    except Exception as error:
        log.exception(complaint)
        faults.append(error)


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
