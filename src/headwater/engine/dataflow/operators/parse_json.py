"""Reading fields and arrays out of JSON, with every number as the document spells it."""

import re

from sqlglot import exp

from headwater.connectors.duckdb.types import scalar_type
from headwater.engine.dataflow.operators.queries import named, subquery, with_added
from headwater.engine.dataflow.operators.values import held_type
from headwater.engine.dataflow.scope import Scope, call, operator
from headwater.errors import BuildError, within
from headwater.spec.nodes.documents import ParseJson
from headwater.sql.types import Kind

_STEP = re.compile(r'\."(?:[^"\\]|\\.)*"|\.[^.\[*"][^.\[]*|\[(?:\*|-?\d+|#-\d+)\]')
# DuckDB reads a number with a fraction as a double. So where one may be wanted, every number outside a
# string is first made a string with a mark, by way of two characters that valid JSON cannot hold.
_MACROS = r"""
CREATE OR REPLACE MACRO json_marked(document) AS replace(replace(replace(
  regexp_replace(document, '("(?:[^"\\]|\\.)*")|(-?\d[\d.eE+-]*)', '\1' || chr(1) || '\2' || chr(2), 'g'),
  chr(1) || chr(2), ''), chr(1), '"~7c1f-number~'), chr(2), '"');
CREATE OR REPLACE MACRO json_unmarked(part) AS regexp_replace(part, '"~7c1f-number~([^"]*)"', '\1', 'g');
CREATE OR REPLACE MACRO json_given(document) AS
  CASE WHEN trim(document::VARCHAR) <> '' THEN document::VARCHAR END;
CREATE OR REPLACE MACRO json_text(document, path) AS CASE
  WHEN json_type(json_given(document), path) IN ('DOUBLE', 'OBJECT', 'ARRAY')
  THEN json_unmarked(json_extract(json_marked(document::VARCHAR), path)::VARCHAR)
  ELSE json_extract_string(json_given(document), path) END;
CREATE OR REPLACE MACRO json_part(document, path) AS CASE
  WHEN json_type(json_given(document), path) IS NOT NULL
  THEN json_unmarked(json_extract(json_marked(document::VARCHAR), path)::VARCHAR)::JSON END;
CREATE OR REPLACE MACRO json_items(document, path, every) AS CASE
  WHEN json_array_length(json_given(document), path) > 0 THEN list_transform(
    json_extract(json_marked(document::VARCHAR), every), lambda json_item: json_unmarked(json_item::VARCHAR))
  WHEN json_type(json_given(document), path) NOT IN ('ARRAY', 'NULL')
  THEN error('expected an array at ' || path || ', not '
    || left(json_extract(document::VARCHAR, path)::VARCHAR, 60))
  ELSE [NULL] END
"""


def legs(path: str) -> list[str]:
    """A path cut at each `[*]`. Each leg starts from an item of the array that the leg before it ends at."""
    if not path.startswith("$"):
        raise BuildError(f"a path starts with $, as in $.{path}")
    steps = _STEP.findall(path, 1)
    if "".join(steps) != path[1:]:
        raise BuildError(f'cannot read the path {path}; its steps are .key, ."any key", [0] and [*]')
    legs = ["$"]
    for step in steps:
        if step == "[*]":
            legs.append("$")
        else:
            legs[-1] += step
    return legs


@operator(ParseJson)
def compile_parse_json(node: ParseJson, scope: Scope) -> exp.Query:
    scope.casts.macros["json_text"] = _MACROS
    with within("column"):
        column: exp.Expr = scope.column(node.input, node.column)
        if scope.find(node.input, node.column).type.kind is Kind.NESTED:
            column = call("to_json", column)

    def document(depth: int) -> exp.Expr:
        return exp.column(f"_headwater_item_{depth}", quoted=True) if depth else column.copy()

    arrays: list[str] = []
    added: dict[str, exp.Expr] = {}
    for name, field in node.fields.items():
        with within("fields", name):
            logical = held_type(field.type)
            *through, last = legs(field.path)
            if any(one != other for one, other in zip(arrays, through, strict=False)):
                raise BuildError(
                    "its array and that of an earlier field lie side by side, and every item of one "
                    "would be paired with every item of the other; read each in a node of its own"
                )
        arrays = max(arrays, through, key=len)
        if logical.kind is Kind.JSON:
            added[name] = call("json_part", document(len(through)), last)
        else:
            text = call("json_text", document(len(through)), last)
            added[name] = scope.casts.from_text(text, scalar_type(logical))
    source: exp.Expr = scope.relation(node.input)
    for depth, path in enumerate(arrays):
        items = call("unnest", call("json_items", document(depth), path, f"{path}[*]"))
        source = subquery(exp.select("*", named(items, document(depth + 1).name)).from_(source), node.input)
    return exp.select(*with_added(scope, node.input, added)).from_(source)
