"""What a run runs."""

from dataclasses import dataclass

from headwater.spec.definitions import Definition
from headwater.spec.workflows import Workflow


@dataclass(frozen=True)
class Task:
    """A workflow, and where in the store it is, if anywhere."""

    definition: Definition
    resource_id: str | None = None
    version: int | None = None

    @property
    def workflow(self) -> Workflow:
        assert isinstance(self.definition.resource, Workflow)
        return self.definition.resource
