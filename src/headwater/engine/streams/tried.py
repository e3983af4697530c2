"""What a trial is asked, and what it answers. The server imports these, and none of the work."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from headwater.lineage.model import Lineage
from headwater.spec.streams import Stream


@dataclass(frozen=True)
class Trial:
    stream: Stream
    identity: str
    namespace: str
    node: str | None = None
    target: str | None = None
    rows: int = 0
    seconds: float = 0
    is_for_running: bool = False
    """Its tables are those of a real start, which may create them."""


@dataclass(frozen=True)
class Explained:
    plan: str
    lineage: Lineage


@dataclass(frozen=True)
class StreamRows:
    columns: Sequence[tuple[str, str]]
    rows: Sequence[Sequence[str | None]]
    ending: Literal["end", "rows", "time"]
    target: str | None
    targets: Sequence[str]
