"""The built-in operators. Each is a function from relations to a query: no I/O, and no lineage."""

from headwater.engine.dataflow.operators import (
    build_json,
    cast,
    clean,
    columns,
    combining,
    parse_json,
    parse_xml,
    rows,
    summaries,
    text,
)

__all__ = [
    "build_json",
    "cast",
    "clean",
    "columns",
    "combining",
    "parse_json",
    "parse_xml",
    "rows",
    "summaries",
    "text",
]
