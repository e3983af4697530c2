"""One call of a function, as its translation sees it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, TypeVar

from sqlglot import exp

from headwater.engine.streams.translation.values import Value, computable, refused
from headwater.sql.types import BIGINT, TEXT, LogicalType

if TYPE_CHECKING:
    from headwater.engine.streams.translation.expressions import Expressions

T = TypeVar("T", str, int)


@dataclass(frozen=True)
class Call:
    """DuckDB has bound it, so its arguments are of a number and of types that DuckDB takes."""

    name: str
    arguments: Sequence[exp.Expr]
    gives: LogicalType
    within: "Expressions"

    def at_most(self, count: int) -> None:
        if len(self.arguments) > count:
            raise refused(f"{self.name}() with {len(self.arguments)} arguments")

    def value(self, position: int, to: LogicalType | None = None) -> Value:
        found = self.within.value(self.arguments[position])
        return computable(self.within.to(found, to) if to else found)

    def all(self, to: LogicalType) -> list[Value]:
        return [self.value(position, to) for position in range(len(self.arguments))]

    def text(self, position: int) -> Value:
        return self.value(position, TEXT)

    def count(self, position: int) -> Value:
        return self.value(position, BIGINT)

    def constant(self, position: int, kind: type[T], default: T | None = None) -> T:
        if position >= len(self.arguments) and default is not None:
            return default
        tree = self.within.value(self.arguments[position]).constant
        found = self.within.reference.plain(tree) if tree else None
        if not isinstance(found, kind):
            raise refused(f"{self.name}() with anything but a constant as its argument {position + 1}")
        return found
