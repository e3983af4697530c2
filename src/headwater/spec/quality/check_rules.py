"""`kind: check_rule`: a rule that checks share, and the rule by which a check uses one."""

from collections.abc import Iterator
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import Field, PlainValidator, SerializeAsAny, model_validator

from headwater.errors import DefinitionError, FieldPath
from headwater.spec.base import Late, Model, Name, Reference, Resource, invalid
from headwater.spec.endpoints import Source
from headwater.spec.parameters import models_in
from headwater.spec.quality.base import RULES, Rule, Spelt
from headwater.spec.quality.sharing import SharedRules
from headwater.spec.quality.table_rules import COLUMN, CustomSql
from headwater.spec.scoping import names_used
from headwater.spec.values import SAMPLE_BUILT_INS

AnyRule = SerializeAsAny[Annotated[Rule, PlainValidator(RULES.validate), RULES]]


class Shared(Rule):
    """A shared rule. What is given here takes the place of its own.

    Only these overrides take parameters other than the built-in ones. A check that does not fit its shared
    rule is not published.
    """

    _OVERRIDES: ClassVar = ("description", "tolerance", "severity", "min", "max", "values", "max_age")

    type: Literal["shared"] = "shared"
    rule: Name
    """A `check_rule`."""
    column: str = ""
    """The column, for a rule on one."""
    columns: list[str] = Field(default_factory=list)
    """The columns, for a rule on several."""
    min: Spelt | None = None
    """In place of the rule's."""
    max: Spelt | None = None
    """In place of the rule's."""
    values: Late[list[Spelt] | None] = None
    """In place of the rule's."""
    max_age: str | None = None
    """In place of the rule's."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.column and self.columns:
            raise invalid("give column or columns, not both", "columns")
        return self

    @property
    def checked_columns(self) -> list[str]:
        return [self.column] if self.column else list(self.columns)

    @property
    def default_label(self) -> str:
        return " ".join([self.rule, *self.checked_columns])

    def applied(self, rules: SharedRules) -> Rule:
        """The rule that it stands for. What it overrides is validated when that is bound."""
        found = rules.get(("check_rule", self.rule))
        if found is None or not isinstance(found.resource, CheckRule):
            raise DefinitionError(f'no shared rule "{self.rule}"', path=("rule",))
        shared = found.resource.rule
        fields = type(shared).model_fields
        given: dict[str, Any] = {n: getattr(self, n) for n in self._OVERRIDES if n in self.model_fields_set}
        if columns := self.checked_columns:
            if "column" in fields and len(columns) > 1:
                raise DefinitionError(f'shared rule "{self.rule}" takes one column', path=("columns",))
            given |= {"columns": columns} if "columns" in fields else {"column": columns[0]}
        for name in given.keys() - fields.keys():
            raise DefinitionError(
                f'shared rule "{self.rule}" is of type {shared.type}, which takes no {name}', path=(name,)
            )
        rule = shared.model_copy(update=given | {"name": self.name})
        if rule.lacks:
            raise DefinitionError(f'shared rule "{self.rule}" needs its {rule.lacks}')
        return rule.labelled(self.label)


RULES.add(Shared)


def parameters_of(rule: Rule, path: FieldPath) -> Iterator[tuple[FieldPath, str]]:
    own = {COLUMN} if isinstance(rule, CustomSql) else set()
    return ((place, name) for place, name in names_used(rule, path) if name not in own)


def connections_of(part: Model, path: FieldPath) -> list[Reference]:
    return [
        Reference("connection", source.connection, (*place, "connection"), only_reads=True)
        for place, source in models_in(part, path)
        if isinstance(source, Source)
    ]


class CheckRule(Resource):
    """A rule that many checks share, through their rules of type `shared`."""

    kind: Literal["check_rule"] = "check_rule"
    rule: AnyRule
    """With its expected range. One for columns leaves its column out."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if isinstance(self.rule, Shared):
            raise invalid("a shared rule cannot stand for another", "rule", "type")
        for path, name in parameters_of(self.rule, ("rule",)):
            if name not in SAMPLE_BUILT_INS:
                raise invalid(
                    f"${{{name}}}: a shared rule sees only {', '.join(SAMPLE_BUILT_INS)}; "
                    "a check that uses it can give it other parameters as min, max, values or max_age",
                    *path,
                )
        return self

    @property
    def applies_to(self) -> Literal["column", "table"]:
        return "column" if self.rule.lacks else self.rule.applies_to

    def references(self) -> list[Reference]:
        return connections_of(self.rule, ("rule",))
