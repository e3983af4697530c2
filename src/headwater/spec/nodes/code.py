"""The nodes whose work is written in SQL or Python."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from headwater.spec.base import Late, Name, Sql, Verbatim, invalid
from headwater.spec.nodes.base import Node, OneInput


class SqlNode(Node):
    """Run one DuckDB query over the inputs.

    The rules of expressions hold in it; its own `UNION` and `USING` mix types as DuckDB does. A `PIVOT` must
    list its values.
    """

    type: Literal["sql"] = "sql"
    inputs: Annotated[list[Name], Field(min_length=1)]
    """The nodes that it takes rows from."""
    query: Sql
    """One DuckDB query, in which each input is a table of its node's name."""


class PythonNode(OneInput):
    """Pass the rows through a Python function, a batch at a time, in a process of its own."""

    type: Literal["python"] = "python"
    script: Annotated[str, Verbatim]
    """Defines `transform(batch, parameters)`, which takes a `pyarrow.RecordBatch` and returns rows."""
    columns: dict[str, str] = Field(default_factory=dict)
    """From each column that the script adds, or whose type it changes, to its type."""
    keep_input: Late[bool] = True
    """The script returns the input's columns too."""

    @property
    def is_local(self) -> bool:
        return True

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.keep_input is False and not self.columns:
            raise invalid("without the input's columns, give the columns that the script returns", "columns")
        return self
