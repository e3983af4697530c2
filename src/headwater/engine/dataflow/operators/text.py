"""Cutting text at a separator, and putting it together."""

from sqlglot import exp

from headwater.engine.dataflow.operators.cast import converted
from headwater.engine.dataflow.operators.queries import extended
from headwater.engine.dataflow.scope import Scope, call, operator
from headwater.engine.dataflow.staging import refuse_alike
from headwater.errors import BuildError, within
from headwater.spec.nodes.columns import MergeColumns, SplitColumns
from headwater.spec.nodes.rows import SplitRows
from headwater.sql.types import TEXT, Kind

_PART = "(x, separator, n) AS string_split(x, separator)[n]"
_REST = """(x, separator, n) AS CASE WHEN len(string_split(x, separator)) >= n
  THEN array_to_string(string_split(x, separator)[n:], separator) END"""
# With no item, unnest would drop the row.
_PARTS = "(x, separator) AS coalesce(string_split(x, separator), [NULL])"
_MERGED = "(parts, separator) AS CASE WHEN list_count(parts) > 0 THEN array_to_string(parts, separator) END"


def _text_to_cut(node: SplitColumns | SplitRows, scope: Scope) -> exp.Expr:
    with within("column"):
        column = scope.find(node.input, node.column)
        if column.type.kind is Kind.NESTED:
            raise BuildError(f'column "{column.name}" is not text; use unnest() in a compute node')
        return converted(scope, column, TEXT)


@operator(SplitColumns)
def compile_split_columns(node: SplitColumns, scope: Scope) -> exp.Query:
    with within("into"):
        refuse_alike(node.into)
    text, parts = _text_to_cut(node, scope), {}
    for number, name in enumerate(node.into, 1):
        macro = ("text_rest", _REST) if number == len(node.into) else ("text_part", _PART)
        part = scope.macro(*macro, text.copy(), node.separator, exp.Literal.number(number))
        parts[name] = call("trim", part) if node.trim else part
    return extended(scope, node.input, parts)


@operator(SplitRows)
def compile_split_rows(node: SplitRows, scope: Scope) -> exp.Query:
    part = call("unnest", scope.macro("text_parts", _PARTS, _text_to_cut(node, scope), node.separator))
    into = node.into or scope.find(node.input, node.column).name
    return extended(scope, node.input, {into: call("trim", part) if node.trim else part})


@operator(MergeColumns)
def compile_merge_columns(node: MergeColumns, scope: Scope) -> exp.Query:
    with within("columns"):
        parts = [converted(scope, scope.find(node.input, name), TEXT) for name in node.columns]
    merged = scope.macro("text_merged", _MERGED, call("list_value", *parts), node.separator)
    return extended(scope, node.input, {node.into: merged})
