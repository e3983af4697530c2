"""What a profile is asked. The server imports this, so it loads no Arrow."""

from dataclasses import dataclass
from pathlib import Path

from headwater.connectors.cancellation import Cancellation
from headwater.engine.context import StepContext
from headwater.engine.quality.results import Profile
from headwater.spec.connections import Connection
from headwater.spec.endpoints import Source


@dataclass(frozen=True)
class ProfileJob:
    connection: Connection
    source: Source
    most_rows: int
    scratch: Path
    memory_limit: str


def carry_out(job: ProfileJob, cancellation: Cancellation) -> Profile:
    from headwater.engine.quality.profiling import profile

    context = StepContext.unobserved(
        {job.connection.name: job.connection}, cancellation, job.scratch, job.memory_limit
    )
    return profile(job.source, context, job.most_rows)
