from typing import Literal

import pyarrow as pa
from sqlglot import exp

from headwater import plugins


class TopRows(plugins.Node):
    """Keep the highest rows of each group."""

    type: Literal["top_rows"] = "top_rows"
    input: plugins.Name
    per: str
    by: str
    """A column of numbers."""
    rows: plugins.Late[int] = 1
    where: plugins.Sql = "true"


@plugins.operator(TopRows)
def compile_top_rows(node: TopRows, scope: plugins.Scope) -> exp.Query:
    by = scope.column(node.input, node.by)
    if scope.schema(node.input).field(by.name).type == pa.string():
        raise plugins.BuildError(f'"{by.name}" is text, and not a number', path=("by",))
    rank = exp.Window(
        this=exp.RowNumber(),
        partition_by=[scope.column(node.input, node.per)],
        order=exp.Order(expressions=[by.desc()]),
    )
    query = exp.select("*").from_(scope.relation(node.input)).where(scope.expression(node.where))
    return query.qualify(rank <= node.rows)
