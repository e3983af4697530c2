"""What the Flink form of an operator is given, and where those forms are registered."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from headwater.engine.dataflow.operators.values import shown_type
from headwater.engine.dataflow.scope import Scope
from headwater.engine.streams.translation.aggregates import Grouping
from headwater.engine.streams.translation.expressions import Expressions
from headwater.engine.streams.translation.reference import Reference
from headwater.engine.streams.translation.rows import Key, Query, Rows
from headwater.engine.streams.translation.values import Value, equal_by, ordered_by
from headwater.errors import within
from headwater.spec.nodes import Node
from headwater.spec.nodes.rows import SortKey
from headwater.sql.tables import Table, find_name
from headwater.sql.types import LogicalType

N = TypeVar("N", bound=Node)


@dataclass(frozen=True)
class Site:
    """One node. DuckDB has bound it, so its names and types are right."""

    inputs: Mapping[str, Rows]
    bound: Table
    """Its columns on DuckDB."""
    scope: Scope
    reference: Reference
    is_streaming: bool

    def gives(self, name: str) -> LogicalType:
        names = self.bound.names
        return shown_type(self.bound.columns[names.index(find_name(name, names) or name)])

    def expressions(self, relation: str, grouping: Grouping | None = None) -> Expressions:
        return Expressions(self.reference, relation, self.inputs[relation].columns(), grouping)

    def computed(self, columns: Mapping[str, str], expressions: Expressions) -> dict[str, Value]:
        found = {}
        for name, sql in columns.items():
            with within("columns", name):
                found[name] = expressions.translated(self.scope.expression(sql))
        return found

    def group_keys(self, relation: str, names: Sequence[str]) -> list[Value]:
        with within("by"):
            return [equal_by(self.inputs[relation].column(name)) for name in names]

    def sort_keys(self, relation: str, order: Sequence[SortKey]) -> list[Key]:
        keys = []
        for position, key in enumerate(order):
            with within("order", position):
                value = ordered_by(self.inputs[relation].column(key.column))
            keys.append(Key(value.sql, f"{'DESC' if key.descending else 'ASC'} NULLS {key.nulls.upper()}"))
        return keys


Form = Callable[[N, Site], Query]
FORMS: dict[type[Node], Form[Any]] = {}


def form(model: type[N]) -> Callable[[Form[N]], Form[N]]:
    def register(translate: Form[N]) -> Form[N]:
        FORMS[model] = translate
        return translate

    return register
