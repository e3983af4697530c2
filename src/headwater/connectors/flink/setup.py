"""What the settings say about Flink."""

from dataclasses import dataclass, field

VERSION = "2.2.1"


@dataclass(frozen=True)
class FlinkSetup:
    jars: str | None = None
    repository: str | None = field(default=None, repr=False)
    python: str | None = None
    memory_mb: int = 1536
