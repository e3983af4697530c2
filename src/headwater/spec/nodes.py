"""The nodes of a dataflow."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from headwater.spec.base import Late, Model, Name, Note, Sql, SqlText, invalid
from headwater.spec.endpoints import Source, Target
from headwater.spec.registry import Family

Columns = Annotated[list[str], Field(min_length=1)]


class Node(Model):
    """A node takes its rows from the nodes named in its field `input` or `inputs`."""

    name: Name
    type: str
    description: Note = ""

    @property
    def is_local(self) -> bool:
        """It runs users' code on Headwater's own machine, which takes a permission."""
        return False

    @property
    def upstream(self) -> list[str]:
        single = getattr(self, "input", None)
        return [single] if single else list(getattr(self, "inputs", ()))


class Read(Node):
    """Read a table, query or file."""

    type: Literal["read"] = "read"
    source: Source


class Write(Node):
    """Write rows to a table or file, atomically."""

    type: Literal["write"] = "write"
    input: Name
    target: Target


class JsonField(Model):
    path: str
    type: str = "text"


class ParseJson(Node):
    """Add columns taken from a column of JSON text. A path that is absent gives NULL."""

    type: Literal["parse_json"] = "parse_json"
    input: Name
    column: str
    fields: Annotated[dict[str, JsonField], Field(min_length=1)]


class Filter(Node):
    """Keep the rows for which a condition holds."""

    type: Literal["filter"] = "filter"
    input: Name
    where: Sql


class Compute(Node):
    """Add columns, or replace those of the same name. Each expression sees the input's columns."""

    type: Literal["compute"] = "compute"
    input: Name
    columns: Annotated[dict[str, str], SqlText, Field(min_length=1)]


class Join(Node):
    """Join two inputs on columns that have the same name in both."""

    type: Literal["join"] = "join"
    inputs: Annotated[list[Name], Field(min_length=2, max_length=2)]
    how: Late[Literal["inner", "left", "right", "full"]] = "inner"
    keys: Late[Columns]


class Select(Node):
    """Keep some columns, in the order given."""

    type: Literal["select"] = "select"
    input: Name
    columns: Late[Columns]


class Aggregate(Node):
    """Give one row for each group, or one row in all."""

    type: Literal["aggregate"] = "aggregate"
    input: Name
    by: Late[list[str]] = Field(default_factory=list)
    columns: Annotated[dict[str, str], SqlText] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _not_empty(self) -> Self:
        if not self.by and not self.columns:
            raise invalid("give by, columns or both")
        return self


NODES: Family[Node] = Family("node", "type", Read, Write, ParseJson, Filter, Compute, Join, Select, Aggregate)
