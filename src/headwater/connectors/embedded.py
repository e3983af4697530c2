"""What databases that live in one local file have in common."""

import threading
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Generic, TypeVar

from headwater.connectors.cancellation import Cancellation
from headwater.errors import ConnectionFailed
from headwater.spec.connections import EmbeddedConnection

E = TypeVar("E", bound=EmbeddedConnection)
C = TypeVar("C")

_turns: defaultdict[str, threading.Lock] = defaultdict(threading.Lock)


@contextmanager
def turn_to_write(spec: EmbeddedConnection, cancellation: Cancellation) -> Iterator[None]:
    """Steps of this process take turns on a file for as long as it takes; `lock_timeout` is for others."""
    turn = _turns[spec.path]
    while not turn.acquire(timeout=0.05):
        cancellation.check()
    try:
        yield
    finally:
        turn.release()


def is_being_written(spec: EmbeddedConnection) -> bool:
    return _turns[spec.path].locked()


def check_place(spec: EmbeddedConnection, product: str, *, create: bool) -> None:
    path = Path(spec.path)
    if not (path.parent.is_dir() if create else path.is_file()):
        missing = "its folder does not exist" if create else "no such file"
        raise ConnectionFailed(f"cannot open the {product} database {path}: {missing}")


def locked_out(spec: EmbeddedConnection) -> ConnectionFailed:
    return ConnectionFailed(
        f"{spec.path} is locked by another process; gave up after {spec.lock_timeout:g} s (lock_timeout)"
    )


class EmbeddedConnector(ABC, Generic[E, C]):
    """`C` is its client."""

    product: str

    def __init__(self, spec: E) -> None:
        self._spec = spec

    @abstractmethod
    def _open(self, spec: E, cancellation: Cancellation, *, create: bool) -> AbstractContextManager[C]: ...

    @abstractmethod
    def _version(self, client: C) -> str:
        """It fails for a file that is no such database."""

    def _reading(self, cancellation: Cancellation) -> AbstractContextManager[C]:
        return self._open(self._spec, cancellation, create=False)

    @contextmanager
    def _writing(self, cancellation: Cancellation) -> Iterator[C]:
        with (
            turn_to_write(self._spec, cancellation),
            self._open(self._spec, cancellation, create=True) as client,
        ):
            yield client

    def _looking(self, cancellation: Cancellation) -> AbstractContextManager[C]:
        """An empty database stands in for a file that is not yet made, so that looking at it makes none."""
        if self._is_made():
            return self._reading(cancellation)
        return self._open(self._spec.model_copy(update={"path": ":memory:"}), cancellation, create=True)

    def _is_made(self) -> bool:
        exists = Path(self._spec.path).exists()
        check_place(self._spec, self.product, create=not exists)
        return exists

    def test(self, cancellation: Cancellation) -> str:
        if not self._is_made():
            return f"no file {self._spec.path} yet; the first write makes it"
        with self._reading(cancellation) as client:
            return f"{self.product} {self._version(client)} at {self._spec.path}"
