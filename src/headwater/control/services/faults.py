"""The faults of a service's process."""

from headwater.control.runs.duties import log
from headwater.errors import HeadwaterError


class ProcessLost(HeadwaterError):
    """It ended without a word."""


def as_fault(error: Exception) -> HeadwaterError:
    if isinstance(error, HeadwaterError):
        return error
    log.debug("a service failed", exc_info=error)
    fault = HeadwaterError(f"unexpected {type(error).__name__}: {error}")
    fault.__cause__ = error
    return fault
