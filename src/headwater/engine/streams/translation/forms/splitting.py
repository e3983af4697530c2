"""Taking text and JSON apart, and putting text together."""

from dataclasses import replace

from headwater.engine.dataflow.operators.parse_json import legs
from headwater.engine.dataflow.operators.values import held_type
from headwater.engine.streams.translation.conversions import converted
from headwater.engine.streams.translation.forms.columns import whole
from headwater.engine.streams.translation.rows import Key, Query, Rows
from headwater.engine.streams.translation.site import Site, form
from headwater.engine.streams.translation.values import Value, call, held, refused
from headwater.errors import within
from headwater.spec.nodes.columns import MergeColumns, SplitColumns
from headwater.spec.nodes.documents import ParseJson
from headwater.spec.nodes.rows import SplitRows
from headwater.sql.types import JSON, TEXT, Kind


def _trimmed(part: Value, node: SplitColumns | SplitRows) -> Value:
    return call("hw_trim", TEXT, part, "both") if node.trim else part


def _multiplied(rows: Rows, items: Value, depth: int) -> tuple[Rows, Value]:
    """A row for each of the items that a table function gives, and that item."""
    item, place = f"`_headwater_item_{depth}`", f"`_headwater_place_{depth}`"
    source = f"(SELECT * FROM {rows.source}, LATERAL TABLE({items.sql}) AS `items` ({item}, {place}))"
    order = [*rows.order, Key(place)] if rows.order else ()
    return replace(rows, source=source, order=order), Value(item, TEXT)


@form(SplitColumns)
def split_columns(node: SplitColumns, site: Site) -> Query:
    with within("column"):
        text = whole(site, node.input, node.column, TEXT)
    parts = {
        name: _trimmed(call("hw_part", TEXT, text, node.separator, number, len(node.into)), node)
        for number, name in enumerate(node.into, 1)
    }
    return site.inputs[node.input].extended(parts)


@form(SplitRows)
def split_rows(node: SplitRows, site: Site) -> Query:
    with within("column"):
        parts = call("hw_parts", TEXT, whole(site, node.input, node.column, TEXT), node.separator)
    rows, part = _multiplied(site.inputs[node.input], parts, 1)
    return rows.extended({node.into or node.column: _trimmed(part, node)})


@form(MergeColumns)
def merge_columns(node: MergeColumns, site: Site) -> Query:
    with within("columns"):
        parts = [whole(site, node.input, name, TEXT) for name in node.columns]
    return site.inputs[node.input].extended({node.into: call("hw_merged", TEXT, node.separator, *parts)})


@form(ParseJson)
def parse_json(node: ParseJson, site: Site) -> Query:
    rows = site.inputs[node.input]
    documents = [rows.column(node.column)]
    if documents[0].type.kind not in (Kind.TEXT, Kind.JSON):
        raise refused(f"JSON in a column of type {documents[0].type}", path=("column",))
    *arrays, _ = max((legs(field.path) for field in node.fields.values()), key=len)
    for depth, path in enumerate(arrays, 1):
        rows, item = _multiplied(rows, call("hw_json_items", TEXT, documents[-1], path), depth)
        documents.append(item)
    added = {}
    for name, field in node.fields.items():
        *through, last = legs(field.path)
        to, document = held(held_type(field.type)), documents[len(through)]
        with within("fields", name):
            complaint = f'field "{name}" holds {{}}, which does not fit {to}'
            added[name] = (
                call("hw_json_part", JSON, document, last)
                if to == JSON
                else converted(
                    call("hw_json_text", TEXT, document, last), to, site.reference, "document", complaint
                )
            )
    return rows.extended(added)
