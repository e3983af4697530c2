"""What a run runs."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from headwater.spec.definitions import Definition
from headwater.spec.workflows import Workflow


@dataclass(frozen=True)
class Task:
    """A workflow, and where in the store it is, if anywhere."""

    definition: Definition
    resource_id: str | None = None
    version: int | None = None
    connection_ids: Mapping[str, str] = field(default_factory=dict)
    """The stored connections that its names meant when it was asked for. A name can pass to another."""

    @property
    def workflow(self) -> Workflow:
        assert isinstance(self.definition.resource, Workflow)
        return self.definition.resource
