"""What a step is handed, and where it reports."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, Protocol, TypeVar

from headwater.connectors.cancellation import Cancellation
from headwater.connectors.flink.setup import FlinkSetup
from headwater.connectors.protocols import DirtyRow
from headwater.connectors.registry import require
from headwater.engine.bound_write import BoundWrite
from headwater.engine.sessions import Sessions
from headwater.lineage.model import Lineage
from headwater.lineage.openlineage import Dataset
from headwater.spec.connections import Connection
from headwater.spec.parameters import Value
from headwater.spec.quality.sharing import SharedRules

P = TypeVar("P")
Level = Literal["INFO", "OUTPUT", "WARNING", "ERROR"]
_RANKS: dict[Level, int] = {"INFO": 0, "OUTPUT": 0, "WARNING": 1, "ERROR": 2}
DETECTED = "detected: "
"""Starts the line of the log that says how a source is spelt."""


def is_logged(level: Level, least: Level) -> bool:
    return _RANKS[level] >= _RANKS[least]


@dataclass(frozen=True)
class PlanLineage:
    """The lineage of the plan that a step is about to execute. `datasets` goes by the tables' ids."""

    lineage: Lineage
    datasets: Mapping[str, Dataset] = field(default_factory=dict)
    sql: str | None = None
    is_streaming: bool = False


class Observer(Protocol):
    """Hears what one step does. It may be called from any of the step's threads."""

    def log(self, level: Level, message: str) -> None: ...

    def planned(self, plan: PlanLineage) -> None:
        """Called at most once, before any row moves."""

    def expect(self, rows: int | None) -> None:
        """A source will give about so many rows, if it can tell."""

    def read(self, rows: int, size: int) -> None:
        """So many more rows and bytes have come from a source."""

    def dirty(self, table: str, rows: Sequence[DirtyRow], write: BoundWrite | None) -> None:
        """`write` is None for rows that got to none."""

    def committing(self) -> None:
        """A target is about to change. Raises if the run and its dirty rows cannot be recorded."""

    def committed(self, table: str | None, rows: int) -> None:
        """Rows are now durable in the table with this id, or in tables that a script did not tell apart."""


class Unobserved:
    """For work that is no step's."""

    def _ignore(self, *_: object, **__: object) -> None: ...

    log = planned = expect = read = dirty = committing = committed = _ignore


class Checkpoints(Protocol):
    """Those of targets that cannot keep their own, by the targets' ids."""

    def read(self, target: str, name: str) -> str | None: ...

    def write(self, target: str, states: Mapping[str, str]) -> None: ...


@dataclass(frozen=True)
class StepContext:
    connections: Mapping[str, Connection]
    parameters: Mapping[str, Value]
    observer: Observer
    cancellation: Cancellation
    timezone: str
    max_dirty: int
    scratch: Path
    """A folder for temporary files. It may not exist yet, and is removed after the run."""
    memory_limit: str
    sessions: Sessions
    checkpoints: Checkpoints | None = None
    """None for work that writes nothing."""
    flink: FlinkSetup = field(default_factory=FlinkSetup)
    job: tuple[str, str] = ("headwater", "step")
    """The namespace and the name that the step has in events."""
    rules: SharedRules = field(default_factory=dict)

    @classmethod
    def unobserved(
        cls,
        connections: Mapping[str, Connection],
        cancellation: Cancellation,
        scratch: Path = Path(),
        memory_limit: str = "",
    ) -> "StepContext":
        """For work that is no step's. The last two are for work that computes in DuckDB."""
        sessions = Sessions(cancellation)
        return cls(connections, {}, Unobserved(), cancellation, "UTC", 0, scratch, memory_limit, sessions)

    def connector(self, name: str, protocol: Callable[..., P], ability: str) -> P:
        return require(self.connections[name], protocol, ability)
