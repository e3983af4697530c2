"""What databases that live in one local file have in common."""

import threading
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

from headwater.connectors.cancellation import Cancellation
from headwater.errors import ConnectionFailed
from headwater.spec.connections import EmbeddedConnection

E = TypeVar("E", bound=EmbeddedConnection)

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


def not_yet_made(spec: EmbeddedConnection, product: str) -> str | None:
    """What a test says of a missing file. It makes none."""
    exists = Path(spec.path).exists()
    check_place(spec, product, create=not exists)
    return None if exists else f"no file {spec.path} yet; the first write makes it"


def empty(spec: E) -> E:
    """What stands in for a file that is not yet made, so that looking at it makes none."""
    return spec.model_copy(update={"path": ":memory:"})


def locked_out(spec: EmbeddedConnection) -> ConnectionFailed:
    return ConnectionFailed(
        f"{spec.path} is locked by another process; gave up after {spec.lock_timeout:g} s (lock_timeout)"
    )
