"""`kind: workflow`: a graph of steps."""

from typing import Annotated, Literal, Self
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError, available_timezones

from pydantic import AfterValidator, Field, PlainValidator, SerializeAsAny, model_validator

from headwater.errors import suggestion
from headwater.spec import placeholders
from headwater.spec.base import Model, Reference, Resource, invalid
from headwater.spec.endpoints import Count, Positive
from headwater.spec.graph import check_graph
from headwater.spec.parameters import Parameter, ParameterName, texts_in
from headwater.spec.steps import STEPS, Step


def _timezone(name: str) -> str:
    try:
        if name != "UTC":
            ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise invalid(f'unknown time zone "{name}".{suggestion(name, available_timezones())}') from None
    return name


class Control(Model):
    """How a task runs."""

    max_dirty: Count = 0
    """How many rows the targets of each step may refuse."""
    parallel_steps: Positive = 4
    """How many independent steps run side by side."""


class Workflow(Resource):
    kind: Literal["workflow"] = "workflow"
    parameters: dict[ParameterName, Parameter] = Field(default_factory=dict)
    timezone: Annotated[str, AfterValidator(_timezone)] = "UTC"
    """The zone in which dataflow expressions see instants."""
    control: Control = Field(default_factory=Control)
    steps: Annotated[
        list[SerializeAsAny[Annotated[Step, PlainValidator(STEPS.validate), STEPS]]], Field(min_length=1)
    ]

    @model_validator(mode="after")
    def _check(self) -> Self:
        check_graph([(step.name, "after", step.after) for step in self.steps], "step")
        for path, text in texts_in(self.steps, ("steps",)):
            for name in placeholders.names_in(text):
                if name not in self.parameters:
                    hint = suggestion(name, self.parameters) or " Declare it under parameters."
                    raise invalid(f'no parameter "{name}".{hint}', *path)
        return self

    def references(self) -> list[Reference]:
        texts = texts_in(self.steps, ("steps",))
        # Under `columns` and `rename`, a key is the name of a column.
        named = ((path, text) for path, text in texts if path[-2] not in ("columns", "rename"))
        return [
            Reference("connection", text, path, only_reads=path[-2] == "source")
            for path, text in named
            if path[-1] == "connection"
        ]
