"""Reads SQL that a caller has sent, without letting a long script take the server's time or memory."""

from collections.abc import Callable
from typing import TypeVar

from headwater.connectors.cancellation import Cancellation
from headwater.engine.databases.isolation import in_child

R = TypeVar("R")
_SHORT_CHARACTERS = 20_000
"""Up to here, reading takes less than starting a process would."""


def traced(work: Callable[[], R], characters: int, cancellation: Cancellation) -> R:
    """`work` must be fit to pickle."""
    if characters <= _SHORT_CHARACTERS:
        return work()
    result: R = in_child(_call, work, cancellation, crashed="the SQL could not be read")
    return result


def _call(work: Callable[[], R], cancellation: Cancellation) -> R:
    return work()
