"""One write as its step bound it: all that it takes to write its dirty rows to the same place later."""

import uuid
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any, Self

from headwater.spec.base import Reading
from headwater.spec.endpoints import Target
from headwater.sql.tables import Column
from headwater.sql.types import JSON, Kind, LogicalType


@dataclass(frozen=True)
class BoundWrite:
    table: str
    """The target's id."""
    target: Target
    """It only adds or changes rows, and `rename` names the place of every column."""
    columns: Sequence[Column]
    """The source's, under the names that its dirty rows have."""
    where: str | None
    """The condition of an overwrite, with its parameters in place."""
    had_statements: bool
    replaced: bool
    """It deleted the target's rows, or those that match `where`."""
    id: str = field(default_factory=lambda: str(uuid.uuid4()))
    read_again: list[int] = field(default_factory=list)
    """Which of its dirty rows, counted from 0, the next incremental load appends. Known at its end."""

    def to_json(self) -> dict[str, Any]:
        return {
            "id": self.id,
            "table": self.table,
            "target": self.target.model_dump(mode="json", exclude_unset=True, warnings=False),
            "columns": [{"name": column.name, "type": _type_json(column.type)} for column in self.columns],
            "where": self.where,
            "had_statements": self.had_statements,
            "replaced": self.replaced,
        }

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> Self:
        columns = [
            Column(column["name"], LogicalType(**column["type"] | {"kind": Kind(column["type"]["kind"])}))
            for column in data["columns"]
        ]
        target = Target.model_validate(data["target"], context=Reading(bound=True))
        plain = {name: data[name] for name in ("id", "table", "where", "had_statements", "replaced")}
        return cls(target=target, columns=columns, **plain)


def _type_json(logical: LogicalType) -> dict[str, Any]:
    # A dirty row has a nested value as JSON.
    kept = JSON if logical.kind is Kind.NESTED else logical
    return {part.name: value for part in fields(kept) if (value := getattr(kept, part.name)) != part.default}
