"""What every kind of task has."""

from pydantic import Field

from headwater.spec.base import Reference, Resource
from headwater.spec.clock import Zone
from headwater.spec.control import Control
from headwater.spec.parameters import OwnName, Parameter


class Runnable(Resource):
    """A workflow, sync, stream or check: something that is run, and has a record of each run."""

    parameters: dict[OwnName, Parameter] = Field(default_factory=dict)
    """By name: what its `${name}` stand for, and what callers may give."""
    timezone: Zone = "UTC"
    """The zone of `cyctime`, and in which expressions see instants."""
    control: Control = Field(default_factory=Control)
    """Its timeout, retries, priority and alerts."""

    def why_not_queued(self) -> str | None:
        """Nor scheduled, nor called."""
        return None

    def needs(self) -> list[Reference]:
        """The references that a run follows."""
        return [used for used in self.references() if used.path[:1] != ("control",)]
