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
    """Do nothing. It joins paths, so that later steps need only one edge."""

    type: Literal["noop"] = "noop"


class Assignment(Model):
    column: str | None = None
    """Of the source. It may be left out if there is only one."""
    take: Literal["first", "all", "count"] = "first"
    """The value in the first row, or NULL; a list of all, of at most 100,000 values and 64 MB; or the number
    of rows.
    """
    value: Annotated[str | None, SqlText] = None
    """In place of a column: a DuckDB expression over parameters, such as `${n} + 1` or `range(1, 13)`."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.value is not None and (self.column is not None or self.take != "first"):
            raise invalid("a value takes no column and no take", "value")
        if self.take == "count" and self.column is not None:
            raise invalid("take: count counts rows, and takes no column", "column")
        return self


class Assign(Step):
    """Give parameters their values, for the steps that follow.

    Where two assignments reach a step, the later in the graph wins. Values are not logged. Numbers, booleans,
    dates and timestamps keep their types, and any other value becomes its text. An instant is in the
    workflow's `timezone`.
    """

    type: Literal["assign"] = "assign"
    source: Source | None = None
    """The rows that values are taken from."""
    set: Annotated[dict[OwnName, Assignment], Field(min_length=1)]
    """By parameter: where its value comes from."""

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
    """A DuckDB expression over parameters. NULL counts as false."""


class Loop(Step):
    """Run steps once for each item of a list or row of a source, or while a condition holds.

    It has one of `for_each`, `rows` and `repeat_while`. What is assigned in a loop stays in it. A step in a
    loop has one record, with the sums, the lineage and the first failure of all its turns; each turn has its
    own lines in the log and its own OpenLineage events. Between turns, a `sql` step's session on a server is
    reset and used again.
    """

    type: Literal["loop"] = "loop"
    for_each: Late[list[str] | None] = None
    """A list, or a parameter that holds one. The steps see `${item}`."""
    rows: Source | None = None
    """It is read before the first turn. The steps see `${item.COLUMN}`, or `${item."two words"}`."""
    repeat_while: Annotated[str | None, SqlText] = None
    """A DuckDB expression over parameters, tested before each turn. It and the steps see what the turns
    before have assigned.
    """
    item: OwnName = "item"
    """The name of the parameter that holds the turn's item or row."""
    max_turns: Late[Annotated[int, Field(ge=1, le=MAX_VALUES)]] = 10_000
    """A longer list takes no turn, and a condition that still holds fails the loop."""
    parallel: Late[Annotated[int, Field(ge=1, le=64)]] = 1
    """How many turns run side by side. Not for `repeat_while`."""
    on_failure: Late[Literal["stop", "continue"]] = "stop"
    """Whether more turns start after one has failed. The loop fails either way."""
    steps: Annotated[
        list[SerializeAsAny[Annotated[Step, PlainValidator(STEPS.validate), WithJsonSchema(ANY_STEP)]]],
        Field(min_length=1),
    ]
    """A graph of their own, which runs once in each turn."""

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
    """Run the deployed version of another task.

    That is a run with a record of its own, with the caller's `cyctime` and its starter's grants;
    `headwater runs --parent ID` lists it. A cycle of calls is refused at publishing and at deploying. Calls
    nest at most 20 deep.
    """

    type: Literal["call"] = "call"
    workflow: Name
    """The task."""
    parameters: dict[ParameterName, str] = Field(default_factory=dict)
    """Values for its parameters."""
    wait: Late[bool] = True
    """The step waits for it, fails with it, and stops it when it is stopped. Otherwise it is queued; the
    child of a command gets a process of its own at once, and writes no `--events`.
    """


class RunCheck(Step):
    """Run the deployed version of a check, as `call` would, and wait for its verdict.

    If it does not pass, the step ends as `NOT_PASS`, so what follows on success is skipped. Unless a
    `failure` edge handles that, the workflow ends as `NOT_PASS` too, and is not retried.
    """

    type: Literal["check"] = "check"
    check: Name
    """The check."""
    parameters: dict[ParameterName, str] = Field(default_factory=dict)
    """Values for its parameters."""
    must_pass: Late[bool] = True
    """If not, the step only logs a warning. A check that ends in `ERROR` still fails it."""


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
