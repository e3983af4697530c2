"""Reading fields and repeated elements out of XML."""

import json

from sqlglot import exp

from headwater.connectors.duckdb.types import scalar_type
from headwater.engine.dataflow import xml_documents
from headwater.engine.dataflow.operators.cast import converted
from headwater.engine.dataflow.operators.queries import named, subquery, with_added
from headwater.engine.dataflow.operators.values import held_type
from headwater.engine.dataflow.scope import Function, Scope, call, operator
from headwater.errors import within
from headwater.spec.nodes.documents import ParseXml
from headwater.sql.types import TEXT, Kind

_ROW = "_headwater_element"
_READ = Function(xml_documents.read, ("VARCHAR", "VARCHAR"), "STRUCT(found VARCHAR[][], fault VARCHAR)")
# The list of one makes DuckDB call the function once, and not once for each use of its result.
_ROWS = """(document, paths) AS list_transform([xml_read(document, paths)], lambda xml_result:
  CASE WHEN xml_result.fault IS NULL THEN xml_result.found ELSE error(xml_result.fault) END)[1]"""
_FIELD = "(fields, n) AS fields[n]"
_FILLED = r"(fields, n) AS nullif(regexp_replace(fields[n], '^\s+|\s+$', '', 'g'), '')"


@operator(ParseXml)
def compile_parse_xml(node: ParseXml, scope: Scope) -> exp.Query:
    with within("column"):
        document = converted(scope, scope.find(node.input, node.column), TEXT)
    each = node.each or "/*"
    with within("each"):
        xml_documents.element_path(each)
    added = {}
    for number, (name, field) in enumerate(node.fields.items(), 1):
        with within("fields", name):
            logical = held_type(field.type)
            xml_documents.parse_path(field.path)
        macro = ("xml_field", _FIELD) if logical.kind is Kind.TEXT else ("xml_filled", _FILLED)
        text = scope.macro(*macro, exp.column(_ROW, quoted=True), exp.Literal.number(number))
        added[name] = scope.casts.from_text(text, scalar_type(logical))
    scope.functions["xml_read"] = _READ
    paths = json.dumps([each, *(field.path for field in node.fields.values())], ensure_ascii=False)
    rows = call("unnest", scope.macro("xml_rows", _ROWS, document, paths))
    source = subquery(exp.select("*", named(rows, _ROW)).from_(scope.relation(node.input)), node.input)
    return exp.select(*with_added(scope, node.input, added)).from_(source)
