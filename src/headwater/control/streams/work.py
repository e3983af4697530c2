"""What a session is given."""

import hashlib
import json
from collections.abc import Callable
from dataclasses import dataclass

from headwater.control.streams.recording import Record
from headwater.engine.context import StepContext
from headwater.spec.streams import Stream
from headwater.spec.values import BUSINESS_TIME, SAMPLE_BUILT_INS


@dataclass(frozen=True)
class Parting:
    """Why a job is no longer followed."""

    by: str | None = None
    """Who stops it. With nobody, Headwater is going, and a cluster that outlives it keeps the job."""
    skips_savepoint: bool = False


@dataclass(frozen=True)
class Work:
    stream: Stream
    context: StepContext
    started_by: str
    version: int | None = None
    run_id: str | None = None
    is_retry: bool = False
    parting: Callable[[], Parting] = Parting
    """Asked when the context is cancelled."""
    on_steady: Callable[[Record], None] = lambda record: None
    on_dirty: Callable[[Record, int], None] = lambda record, count: None

    @property
    def digest(self) -> str:
        """Equal for the same job. A batch's business time is a part of that, and no password is."""
        places = {name: [own.instance(), own.audience()] for name, own in self.context.connections.items()}
        own = {name: value for name, value in self.context.parameters.items() if name not in SAMPLE_BUILT_INS}
        time = self.context.parameters.get(BUSINESS_TIME) if self.stream.mode == "batch" else None
        parts = [logic_of(self.stream), places, own, time]
        return hashlib.sha256(json.dumps(parts, default=str).encode()).hexdigest()


def logic_of(stream: Stream) -> object:
    """The rest, such as its alerts and its name, can change under a job that runs."""
    rest = {"name", "description", "control", "positions", "notes"}
    return stream.model_dump(mode="json", exclude=rest), stream.control.max_dirty
