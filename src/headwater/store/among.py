"""`IN` for a list of any length.

A statement takes 32,766 values in SQLite and 65,535 in PostgreSQL, and each costs time. So a long list is
sent as one text.
"""

import json
from collections.abc import Iterable
from typing import Any

from sqlalchemy import ColumnElement, Integer, Text, literal
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler
from sqlalchemy.sql.functions import FunctionElement

_FEW = 100


def among(column: ColumnElement[Any], values: Iterable[str] | Iterable[int]) -> ColumnElement[bool]:
    if len(listed := list(values)) <= _FEW:
        return column.in_(listed)
    return _Among(column, literal(json.dumps(listed), Text)).as_comparison(1, 2)


class _Among(FunctionElement[bool]):
    inherit_cache = True


@compiles(_Among, "sqlite")
def _in_sqlite(element: _Among, compiler: SQLCompiler, **options: Any) -> str:
    column, values = (compiler.process(own, **options) for own in element.clauses)
    return f"{column} IN (SELECT value FROM json_each({values}))"


@compiles(_Among)
def _in_postgres(element: _Among, compiler: SQLCompiler, **options: Any) -> str:
    column, values = (compiler.process(own, **options) for own in element.clauses)
    kind = "bigint" if isinstance(element.clauses.clauses[0].type, Integer) else "text"
    return f"{column} IN (SELECT json_array_elements_text({values}::json)::{kind})"
