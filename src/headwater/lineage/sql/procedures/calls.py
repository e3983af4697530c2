"""Calls of procedures. Arguments reach the parameters of those that the script defines, and back."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from headwater.lineage.catalog import Name
from headwater.lineage.model import Issue
from headwater.lineage.paths import Paths
from headwater.lineage.relations import End, Output, Project, Recursion, Use, Value
from headwater.lineage.sql.context import Context
from headwater.lineage.sql.memory import either
from headwater.lineage.sql.procedures.blocks import Parameter, Routine
from headwater.lineage.sql.statements.dispatch import Statements
from headwater.lineage.sql.text.phrases import Phrase

# Built-in routines that write no table.
_HARMLESS = re.compile(
    r"dbms_(application_info|lock|output|stats)\.|raise_application_error|(sys\.)?sp_\w+extendedproperty"
)


class _Argument(NamedTuple):
    parameter: str | None
    value: Value
    afterwards: Recursion | None
    """What it holds after the call, if it is a variable."""


class _Call(NamedTuple):
    name: Name
    arguments: list[_Argument]
    issue: Issue


class Calls:
    def __init__(self, context: Context, statements: Statements) -> None:
        self._context, self._statements = context, statements
        self._routines: dict[str, list[Routine]] = {}
        self._calls: list[_Call] = []

    def defined(self, routine: Routine) -> None:
        self._routines.setdefault(routine.name[-1].lower(), []).append(routine)

    def pass_arguments(self, listed: Phrase, parameters: Sequence[Parameter]) -> None:
        _join([self._argument(item) for item in listed.items()], parameters)

    def call(self, phrase: Phrase) -> None:
        """A procedure's name and its arguments. It may be defined further on, so `finish` joins them."""
        name, end = self._context.name(phrase, 0)
        written = ".".join(name)
        if not _HARMLESS.match(written.lower()):
            listed = phrase.inside(end) if phrase.has(end, "(") else phrase[end : phrase.find(("WITH",), end)]
            arguments = [self._argument(item) for item in listed.items()]
            self._calls.append(_Call(name, arguments, phrase.issue(f"what {written} does is unknown")))

    def finish(self) -> None:
        tables = self._context.tables
        defined = {} if self._context.running else self._routines
        for routine in (routine for alike in defined.values() for routine in alike if routine.is_procedure):
            tables.define_procedure(routine.name, returns=any(p.returned for p in routine.parameters))
        paths = Paths()
        for call in self._calls:
            for routine in defined.get(call.name[-1].lower(), ()):
                _join(call.arguments, routine.parameters)
        for name, arguments, issue in self._calls:
            if name[-1].lower() in defined:
                continue
            # One that another script of the project defines has its own lineage, unless columns go into it.
            carries = (t.end in (End.COLUMN, End.UNKNOWN) for a in arguments for t in paths.value(a.value))
            if self._context.running or not tables.has_procedure(name) or any(carries):
                self._context.issues.append(issue)

    def _argument(self, item: Phrase) -> _Argument:
        parts, end = item.name(0)
        parameter = None
        if parts and (item.word(end) in ("=>", ":=") or (item.has(end, "=") and item.has(0, "@"))):
            parameter, item = parts[0].name.lower(), item[end + 1 :]
        item = item[: item.find(("OUT", "OUTPUT"), 1)]
        value = self._statements.loose_value(item)
        parts, end = item.name(0)
        if (
            len(parts) != 1
            or end < len(item)
            or (parts[0].name not in self._context.variables and not item.has(0, "@"))
        ):
            return _Argument(parameter, value, None)
        afterwards = Recursion(("",), Project((), (Output("", value),)))
        text = self._context.variables.texts.get(parts[0].name.lower())
        self._context.variables.assign(parts[0].name, Value((Use(afterwards, 0),)))
        if text:
            self._context.variables.texts[parts[0].name.lower()] = text
        return _Argument(parameter, value, afterwards)


def _join(arguments: Sequence[_Argument], parameters: Sequence[Parameter]) -> None:
    by_name = {parameter.name: parameter for parameter in parameters}
    for position, (name, value, afterwards) in enumerate(arguments):
        parameter = by_name.get(name) if name else next(iter(parameters[position:]), None)
        if parameter:
            parameter.given.body = either(parameter.given.body, Project((), (Output("", value),)))
            if afterwards and parameter.returned:
                afterwards.body = parameter.returned
