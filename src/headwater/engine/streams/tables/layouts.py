"""Tells Headwater's plug-ins in Flink what a table's values must fit. `Layout.java` reads it."""

import json
from typing import Any

from headwater.engine.streams.tables.columns import MILLISECONDS, to_milliseconds
from headwater.engine.streams.tables.definitions import Dirt
from headwater.sql.flink.types import flink_type
from headwater.sql.tables import Column, Table
from headwater.sql.types import Kind

_UNSIGNED_DIGITS = 20


def layout(
    label: str, form: str, table: Table, *, time: Column | None = None, dirt: Dirt = "fail", root: str = ""
) -> str:
    """`form` is a format, `key`, or a database's system. `time` is the column of a watermark."""
    fields = []
    for column in table.columns:
        is_key, is_time = column.name in table.primary_key, column == time
        marks = {
            "isKey": is_key,
            "isRequired": is_key or is_time,
            "isCut": is_time and (column.type.precision or 0) > MILLISECONDS,
        }
        own = _field(to_milliseconds(column) if is_time else column)
        fields.append(own | {name: True for name, holds in marks.items() if holds})
    manner = {"skipsDirt": dirt == "skip", "givesDirt": dirt == "give", "root": root}
    return json.dumps({"label": label, "format": form, **manner, "fields": fields})


def _field(column: Column) -> dict[str, Any]:
    logical, held = column.type, flink_type(column.type).partition("(")[0]
    field: dict[str, Any] = {"name": column.name, "type": str(logical)}
    if logical.kind is Kind.INTEGER and held == "DECIMAL":
        return field | {"kind": held, "size": _UNSIGNED_DIGITS}
    if logical.kind is Kind.INTEGER:
        return field | {"kind": held, "least": logical.bounds[0], "most": logical.bounds[1]}
    size = logical.length if logical.precision is None else logical.precision
    field |= {"kind": held if logical.kind is Kind.FLOAT else logical.kind.name, "scale": logical.scale}
    return field | ({} if size is None else {"size": size})
