"""`kind: check`: rules that some tables must meet."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import count
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, PrivateAttr, model_validator

from headwater.errors import DefinitionError, FieldPath, suggestion
from headwater.spec.base import Late, Model, Name, Reference, SqlText, invalid
from headwater.spec.endpoints import Source
from headwater.spec.quality.base import Rule
from headwater.spec.quality.check_rules import AnyRule as AnyRule
from headwater.spec.quality.check_rules import Shared, connections_of, parameters_of
from headwater.spec.quality.sharing import SharedRules
from headwater.spec.scoping import names_used
from headwater.spec.tasks import Runnable
from headwater.spec.values import SAMPLE_BUILT_INS


def _labels(noun: str, parts: Sequence["Rule | CheckedTable"]) -> Iterator[str]:
    """A name is kept. A default that is taken gets a number, as in `range amount (2)`."""
    taken: set[str] = set()
    for position, part in enumerate(parts):
        if part.name:
            if part.name.casefold() in taken:
                raise invalid(f'two {noun} are named "{part.name}"', position, "name")
            taken.add(part.name.casefold())
    for part in parts:
        own = part.default_label
        tries = (f"{own} ({number})" if number > 1 else own for number in count(1))
        label = part.name or next(label for label in tries if label.casefold() not in taken)
        taken.add(label.casefold())
        yield label


def _rules(rules: list[Rule]) -> list[Rule]:
    for position, rule in enumerate(rules):
        if rule.lacks:
            raise invalid(f'"{rule.lacks}" is missing', position, rule.lacks)
    return [rule.labelled(label) for rule, label in zip(rules, _labels("rules", rules), strict=True)]


class CheckedTable(Model):
    name: Name | None = None
    """In results and their history. By default its table or path, as that is written."""
    source: Source
    """The table, query or file."""
    where: Annotated[str | None, SqlText] = None
    """Only the rows for which this holds: in PostgreSQL's, MySQL's or SQLite's own SQL, else in DuckDB's."""
    rules: Annotated[list[AnyRule], Field(min_length=1, max_length=1000), AfterValidator(_rules)]
    """What its rows must meet."""

    _label: str | None = PrivateAttr(None)

    @property
    def default_label(self) -> str:
        return self.source.table or self.source.path or "query"

    @property
    def label(self) -> str:
        """No two tables of a check have the same."""
        return self._label or self.name or self.default_label


def _tables(tables: list[CheckedTable]) -> list[CheckedTable]:
    copies = [table.model_copy() for table in tables]
    for table, label in zip(copies, _labels("tables", tables), strict=True):
        table._label = label
    return copies


class Check(Runnable):
    """What good data is for some tables. A run ends as `PASS` or `NOT_PASS`."""

    kind: Literal["check"] = "check"
    tables: Annotated[list[CheckedTable], Field(min_length=1, max_length=1000), AfterValidator(_tables)]
    """Each is a step, and `control.parallel_steps` of them are checked at a time."""
    sample_rows: Late[Annotated[int, Field(ge=0, le=1000)]] = 20
    """How many of the rows that fail a rule are kept. A sample has the first 100 columns, with values cut at
    200 characters.
    """

    @model_validator(mode="after")
    def _check(self) -> Self:
        # This refuses a `${…}` that cannot be read.
        self._parameters_used()
        return self

    def _parameters_used(self) -> list[tuple[FieldPath, str]]:
        found = list(names_used(self.sample_rows, ("sample_rows",)))
        for at, table in enumerate(self.tables):
            found += names_used(table.model_copy(update={"rules": []}), ("tables", at))
            for position, rule in enumerate(table.rules):
                found += parameters_of(rule, ("tables", at, "rules", position))
        return found

    def references(self) -> list[Reference]:
        found = []
        for at, table in enumerate(self.tables):
            found += connections_of(table, ("tables", at))
            found += [
                Reference("check_rule", rule.rule, ("tables", at, "rules", n, "rule"), only_reads=True)
                for n, rule in enumerate(table.rules)
                if isinstance(rule, Shared)
            ]
        for path, name in self._parameters_used():
            if name not in (*self.parameters, *SAMPLE_BUILT_INS):
                hint = suggestion(name, self.parameters) or " Declare it under parameters."
                found.append(Reference("parameter", name, path, only_reads=True, hint=hint))
        return found + self.control.references()


def resolved(table: CheckedTable, rules: SharedRules) -> list[Rule]:
    """One for each of its rules, with its label. A shared rule that cannot be applied stays as it is."""
    found = list(table.rules)
    for position, rule in enumerate(found):
        if isinstance(rule, Shared):
            with suppress(DefinitionError):
                found[position] = rule.applied(rules)
    return found
