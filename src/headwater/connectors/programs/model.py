"""A program to run, and what a host must offer for that."""

import uuid
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import Protocol, runtime_checkable


@dataclass(frozen=True)
class Invocation:
    interpreter: Sequence[str]
    """Empty for the host's own shell."""
    script: bytes | None
    file: str | None
    arguments: Sequence[str]
    environment: Mapping[str, str]
    folder: str | None
    encoding: str
    mark: str = field(default_factory=lambda: uuid.uuid4().hex)
    """The wrapper's last line is this, a space and the exit status."""


@dataclass(frozen=True)
class Wrapper:
    command: str
    """It holds nothing of the user's, since the account's login shell reads it, and that may be any."""
    given: bytes
    """Its standard input, which then stays open."""


class Process(Protocol):
    def send(self, data: bytes) -> None: ...

    def hang_up(self) -> None:
        """Close its standard input."""

    def receive(self, seconds: float) -> bytes | None:
        """What it has printed, on either stream. None if nothing came in time; empty at the end."""

    @property
    def has_exited(self) -> bool: ...


@runtime_checkable
class Host(Protocol):
    def start(self, command: str) -> AbstractContextManager[Process]: ...
