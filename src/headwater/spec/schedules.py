"""`kind: schedule`: tasks that run at set times."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from headwater.spec.base import Name, Reference, Resource, invalid
from headwater.spec.kinds import TASK
from headwater.spec.parameters import ParameterName, check_only_built_ins, texts_in
from headwater.spec.times import Times


class _Tasks(Resource):
    """A base of its own, so that forms and YAML have the tasks before the times."""

    tasks: Annotated[list[Name], Field(min_length=1)]
    """Workflows, syncs, checks and batch streams. Each firing starts a run of each."""


class Schedule(Times, _Tasks):
    """Tasks that run at set times."""

    kind: Literal["schedule"] = "schedule"
    parameters: dict[ParameterName, str | list[str]] = Field(default_factory=dict)
    """Each task gets those that it takes. Only built-in parameters, such as `${cyctime}`, can stand in
    them.
    """
    missed: Literal["latest", "skip", "all"] = "latest"
    """Which of the times that passed while no scheduler ran are made up for."""
    disabled: bool = False
    """It does not fire."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        seen = set()
        for position, task in enumerate(self.tasks):
            if task in seen:
                raise invalid(f'"{task}" is listed twice', "tasks", position)
            seen.add(task)
        check_only_built_ins(texts_in(self.parameters, ("parameters",)))
        return self

    def references(self, *path: str | int) -> list[Reference]:
        tasks = [Reference(TASK, task, (*path, "tasks", n)) for n, task in enumerate(self.tasks)]
        return tasks + super().references(*path)
