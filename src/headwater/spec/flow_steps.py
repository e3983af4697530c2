"""The steps that decide what runs, and with which values."""

from collections.abc import Iterator, Sequence
from typing import Annotated, Literal, Self

from pydantic import Field, PlainValidator, SerializeAsAny, WithJsonSchema, model_validator

from headwater.errors import FieldPath
from headwater.spec.base import Late, Model, Name, Sql, SqlText, invalid
from headwater.spec.endpoints import Source
from headwater.spec.graph import check_graph
from headwater.spec.parameters import OwnName, ParameterName
from headwater.spec.steps import STEPS, Step

MAX_VALUES = 100_000
"""In a list that is read from a source, and so of a loop's turns."""
ANY_STEP = {"title": "the steps of a workflow, once more"}
"""Stands in the JSON Schema where it would else hold itself."""


class NoOp(Step):
    """Do nothing. It joins paths."""

    type: Literal["noop"] = "noop"


class Assignment(Model):
    column: str | None = None
    """Of the source. It may be left out if there is only one."""
    take: Literal["first", "all", "count"] = "first"
    value: Annotated[str | None, SqlText] = None
    """In place of a column: a DuckDB expression over parameters."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.value is not None and (self.column is not None or self.take != "first"):
            raise invalid("a value takes no column and no take", "value")
        if self.take == "count" and self.column is not None:
            raise invalid("take: count counts rows, and takes no column", "column")
        return self


class Assign(Step):
    """Give parameters their values, for the steps that follow."""

    type: Literal["assign"] = "assign"
    source: Source | None = None
    set: Annotated[dict[OwnName, Assignment], Field(min_length=1)]

    @model_validator(mode="after")
    def _check(self) -> Self:
        read = [name for name, assignment in self.set.items() if assignment.value is None]
        if read and self.source is None:
            raise invalid(f'"{read[0]}" needs a value, or the step a source', "set", read[0])
        if self.source and not read:
            raise invalid("nothing is taken from the source", "source")
        return self


class Branch(Step):
    """Follow the edges `then` if a condition holds, and else the edges `else`."""

    type: Literal["branch"] = "branch"
    condition: Sql
    """A DuckDB expression over parameters."""


class Loop(Step):
    """Run steps once for each item of a list or row of a source, or while a condition holds."""

    type: Literal["loop"] = "loop"
    for_each: Late[list[str] | None] = None
    """A list, or a parameter that holds one."""
    rows: Source | None = None
    repeat_while: Annotated[str | None, SqlText] = None
    """A DuckDB expression over parameters, tested before each turn."""
    item: OwnName = "item"
    """The name of the parameter that holds the turn's item or row."""
    max_turns: Late[Annotated[int, Field(ge=1, le=MAX_VALUES)]] = 10_000
    parallel: Late[Annotated[int, Field(ge=1, le=64)]] = 1
    """How many turns run side by side."""
    on_failure: Late[Literal["stop", "continue"]] = "stop"
    """Whether more turns start after one has failed. The loop fails either way."""
    steps: Annotated[
        list[SerializeAsAny[Annotated[Step, PlainValidator(STEPS.validate), WithJsonSchema(ANY_STEP)]]],
        Field(min_length=1),
    ]

    @model_validator(mode="after")
    def _check(self) -> Self:
        given = [name for name in ("for_each", "rows", "repeat_while") if getattr(self, name) is not None]
        if len(given) != 1:
            raise invalid("give exactly one of for_each, rows, repeat_while", *given[1:2])
        if self.repeat_while is not None and self.parallel != 1:
            raise invalid(
                "each turn of repeat_while depends on the last, so none runs in parallel", "parallel"
            )
        check_edges(self.steps)
        return self


class Call(Step):
    """Run the deployed version of another workflow."""

    type: Literal["call"] = "call"
    workflow: Name
    parameters: dict[ParameterName, str] = Field(default_factory=dict)
    wait: Late[bool] = True
    """Until it has ended, and fail if it fails."""


class RunCheck(Step):
    """Run the deployed version of a check, and wait for its verdict."""

    type: Literal["check"] = "check"
    check: Name
    parameters: dict[ParameterName, str] = Field(default_factory=dict)
    must_pass: Late[bool] = True
    """If not, only a check that cannot do its work fails the step."""


for _model in (Assign, Branch, Loop, Call, RunCheck, NoOp):
    STEPS.add(_model)


def check_edges(steps: Sequence[Step]) -> None:
    check_graph([(step.name, "after", step.upstream) for step in steps], "step")
    branches = {step.name for step in steps if isinstance(step, Branch)}
    for position, step in enumerate(steps):
        whens: dict[str, str] = {}
        for number, edge in enumerate(step.edges):
            place = "steps", position, "after", number
            if edge.when in ("then", "else") and edge.step not in branches:
                raise invalid(f'"{edge.step}" is not a branch, so it has no {edge.when}', *place)
            if whens.setdefault(edge.step, edge.when) != edge.when and step.wait_for == "all":
                raise invalid(f'two edges from "{edge.step}" need wait_for: any', *place)


def every_step(steps: Sequence[Step], path: FieldPath = ()) -> Iterator[tuple[FieldPath, Step, Loop | None]]:
    """Those inside loops too, each after its loop, with its path and that loop."""
    for position, step in enumerate(steps):
        yield (place := (*path, "steps", position)), step, None
        if isinstance(step, Loop):
            yield from ((at, inner, loop or step) for at, inner, loop in every_step(step.steps, place))
