"""What `RemoteStorage` asks of a server. Paths here are absolute, and known to be within the root."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from typing import BinaryIO, Literal, NamedTuple, Protocol

from headwater.connectors.protocols import DatasetName
from headwater.connectors.storage.state import Fingerprint, beside
from headwater.errors import BuildError, printable, quoted

CONNECT_SECONDS = 10
SILENCE_SECONDS = 120
"""How long a server may keep silent before it is given up."""
Kind = Literal["file", "folder", "link", "other"]


class Refusal(Exception):
    """The server said no, and can still be asked other things."""


class Overtaken(Exception):
    """Another writer has changed the file, or is about to."""


class Status(NamedTuple):
    kind: Kind
    size: int = 0
    modified: datetime | None = None
    tag: str | None = None
    """It changes with the contents."""
    mark: str | None = None
    """That of the `Change` that wrote it."""
    mode: int | None = None


def fingerprint(status: Status | None) -> Fingerprint | None:
    if status is None:
        return None
    return [status.size, status.tag or (int(status.modified.timestamp()) if status.modified else None)]


def path_beside(path: str, suffix: str) -> str:
    folder, _, name = path.rpartition("/")
    return f"{folder}/{beside(name, suffix)}"


def encoded(path: str, encoding: str) -> bytes:
    try:
        return path.encode(encoding)
    except UnicodeError:
        raise BuildError(
            f"the name {quoted(path, 200)} is not in {encoding}; set the connection's encoding to that of "
            "the server's names",
            path=("path",),
        ) from None


def said(text: object) -> str:
    """A server's own words, for a message."""
    return printable(" ".join(str(text).split())[:300])


@dataclass(frozen=True)
class Change:
    """A file's next contents, which may be published only over what the writer saw."""

    path: str
    file: BinaryIO
    size: int
    mark: str
    old: Status | None
    state: bytes | None
    old_state: Status | None

    @property
    def state_path(self) -> str:
        return path_beside(self.path, "state")


class Server(Protocol):
    """Its methods raise `Refusal`, or `ConnectionError` or `TimeoutError` once the server is lost."""

    @property
    def root(self) -> str: ...

    @property
    def label(self) -> str:
        """Who answered, for the test of a connection."""

    @property
    def url(self) -> str:
        """What stands before a path in messages."""

    @property
    def keeps_marks(self) -> bool: ...

    def dataset(self, path: str) -> DatasetName: ...

    def followed(self, path: str) -> str:
        """Where the links in a path lead."""

    def status(self, path: str) -> Status | None: ...

    def listing(self, folder: str) -> list[tuple[str, Status]]: ...

    def check_listable(self, folder: str) -> None: ...

    def download(self, path: str, write: Callable[[bytes], object]) -> None: ...

    def check_absent(self, path: str) -> None:
        """Before a file that was not found is made anew."""

    def publish(self, change: Change) -> None:
        """The state first and then the file, or `Overtaken`."""

    def remove(self, path: str) -> None: ...
