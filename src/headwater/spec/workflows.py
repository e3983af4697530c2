"""`kind: workflow`: a graph of steps."""

import re
from collections.abc import Iterable, Iterator, Set
from typing import Annotated, Literal, Self

from pydantic import Field, PlainValidator, SerializeAsAny, model_validator

from headwater.errors import FieldPath, suggestion
from headwater.spec import file_steps
from headwater.spec.base import Model, Name, Reference, invalid
from headwater.spec.control import Recipients
from headwater.spec.endpoints import Source
from headwater.spec.flow_steps import Assign, Branch, Call, Loop, NoOp, RunCheck, check_edges, every_step
from headwater.spec.kinds import TASK
from headwater.spec.nodes import Node
from headwater.spec.nodes.cleaning import Cleaning
from headwater.spec.nodes.disabling import in_use
from headwater.spec.notify_steps import Notify
from headwater.spec.parameters import models_in
from headwater.spec.placeholders import names_in
from headwater.spec.program_steps import Bat, Python, Shell
from headwater.spec.quality.cleaning import CLEANING_RULE
from headwater.spec.scoping import unbound
from headwater.spec.steps import STEPS, Dataflow, Step
from headwater.spec.tasks import Runnable
from headwater.spec.values import SAMPLE_BUILT_INS, TURN

# In one place, so that their order in forms and the reference does not follow that of imports.
for _model in (
    file_steps.FileTransfer,
    Shell,
    Python,
    Bat,
    Assign,
    Branch,
    Loop,
    Call,
    RunCheck,
    Notify,
    NoOp,
):
    STEPS.add(_model)


class Note(Model):
    """A note on the canvas."""

    name: Name
    """Tells it from the other boxes."""
    text: str = ""
    """What it says."""
    inside: Name | None = None
    """The dataflow or loop on whose canvas it is."""


Position = Annotated[str, Field(pattern=r"^-?[0-9]{1,7}, ?-?[0-9]{1,7}$")]


class Workflow(Runnable):
    """A graph of steps."""

    kind: Literal["workflow"] = "workflow"
    steps: Annotated[
        list[SerializeAsAny[Annotated[Step, PlainValidator(STEPS.validate), STEPS]]], Field(min_length=1)
    ]
    """Each starts when its edges, in `after`, are met."""
    notes: list[Note] = Field(default_factory=list)
    """On the canvas."""
    positions: dict[str, Position] = Field(default_factory=dict)
    """Of the boxes on the canvas, as `x, y`. They are no part of the logic, and of no diff."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        check_edges(self.steps)
        names: set[str] = set()
        for path, step, _ in every_step(self.steps):
            if step.name.casefold() in names:
                raise invalid(f'two steps are named "{step.name}"', *path, "name")
            names.add(step.name.casefold())
        for path, name, _ in self._unbound():
            if name == TURN:
                raise invalid(f"${{{TURN}}} counts the turns of a loop, and this is in none", *path)
        self._check_keys()
        return self

    def _check_keys(self) -> None:
        """Nothing is put into a key, so one that names a parameter would silently match nothing."""
        known = {*self.parameters, *SAMPLE_BUILT_INS, TURN}
        for _, step, _ in every_step(self.steps):
            known.update(
                step.set if isinstance(step, Assign) else [step.item] if isinstance(step, Loop) else []
            )
        for path, part in models_in(self.steps, ("steps",)):
            for field, key in ((f, key) for f, value in part if isinstance(value, dict) for key in value):
                if any(re.split(r"\W", term)[0] in known for term in names_in(str(key))):
                    raise invalid(
                        f'"{key}" is a key, and a parameter can stand only in a value', *path, field, key
                    )

    def _unbound(self) -> Iterator[tuple[FieldPath, str, Set[str]]]:
        return unbound(self.steps, {*self.parameters, *SAMPLE_BUILT_INS})

    def local_fields(self) -> list[str]:
        parts = (part for _, part in models_in(self.steps) if isinstance(part, Step | Node))
        return [f'{"step" if isinstance(p, Step) else "node"} "{p.name}"' for p in parts if p.is_local]

    def references(self) -> list[Reference]:
        found = []
        copied: set[FieldPath] = set()
        for path, part in models_in(self.steps, ("steps",)):
            if isinstance(part, file_steps.FileTransfer) and part.action == "copy":
                copied.add((*path, "source"))
            if isinstance(name := getattr(part, "connection", None), str):
                only_reads = isinstance(part, Source) or path in copied
                found.append(Reference("connection", name, (*path, "connection"), only_reads))
            if isinstance(part, Cleaning) and part.rule:
                # It takes the grant to run: a rule that hashes, now or later, can be made to hash guesses.
                found.append(Reference(CLEANING_RULE, part.rule, (*path, "rule")))
            if isinstance(part, Dataflow) and part.cluster:
                found.append(Reference("connection", part.cluster, (*path, "cluster")))
            if isinstance(part, Call):
                found.append(Reference(TASK, part.workflow, (*path, "workflow")))
            if isinstance(part, RunCheck):
                found.append(Reference(TASK, part.check, (*path, "check")))
            if isinstance(part, Recipients):
                found += part.references(*path)
        assigners = {n: s.name for _, s, _ in every_step(self.steps) if isinstance(s, Assign) for n in s.set}
        for path, name, seen in self._unbound():
            hint = suggestion(name, seen - SAMPLE_BUILT_INS.keys()) or " Declare it under parameters."
            hint = next(filter(None, [_near(name, SAMPLE_BUILT_INS), hint]))
            if name in assigners:
                hint = f' Step "{assigners[name]}" assigns it, but only for the steps that follow it.'
            found.append(Reference("parameter", name, path, only_reads=True, hint=hint))
        return found + self.control.references()

    def needs(self) -> list[Reference]:
        """The references of the steps and nodes that run. A step binds the parameters of all its nodes."""
        disabled = [path for path, step, _ in every_step(self.steps) if step.disabled]
        unused = [
            (*path, "nodes", position)
            for path, step, _ in every_step(self.steps)
            if isinstance(step, Dataflow)
            for position in set(range(len(step.nodes))) - in_use(step.nodes).keys()
        ]

        def is_needed(used: Reference) -> bool:
            paths = disabled if used.kind == "parameter" else disabled + unused
            return not any(used.path[: len(path)] == path for path in paths)

        return list(filter(is_needed, super().needs()))


def _near(name: str, known: Iterable[str]) -> str:
    return hint if (hint := suggestion(name, known)).startswith(" Did") else ""
