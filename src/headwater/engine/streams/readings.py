"""What is known of a job at one moment. Times are seconds since 1970."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Sample:
    time: float
    rows_read: int
    rows_written: int
    lag: float | None


@dataclass(frozen=True)
class Checkpoint:
    number: int
    time: float
    status: str
    is_savepoint: bool
    seconds: float
    bytes: int


@dataclass(frozen=True)
class Operator:
    """A chain of Flink's operators."""

    name: str
    status: str
    parallelism: int
    rows_in: int
    rows_out: int


@dataclass(frozen=True)
class Progress:
    """Flink counts rows anew each time that it restarts a job."""

    state: str | None = None
    """Flink's word."""
    rows_read: int = 0
    rows_written: int | None = None
    """Flink tells only while a job runs, so a short one has none."""
    waiting: int | None = None
    """Messages that its topics hold, and that it has yet to read."""
    lag: float | None = None
    """The age of the message that it read last; 0 when none waits."""
    late_rows: int = 0
    """They came after their window had closed, and were dropped."""
    dirty_rows: int = 0
    dirty_before: int = 0
    """Those of earlier starts, which lie in the same folder."""
    checkpoints_done: int = 0
    checkpoints_failed: int = 0
    checkpoints: list[Checkpoint] = field(default_factory=list)
    """The last few, newest first."""
    exceptions: list[tuple[float, str]] = field(default_factory=list)
    """The last few, oldest first."""
    operators: list[Operator] = field(default_factory=list)
    samples: list[Sample] = field(default_factory=list)
    """One for each five seconds of the last ten minutes."""
