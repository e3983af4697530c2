"""SQLite's declared types, to and from logical types.

A declared type only hints at how values are stored. One that contains TEXT keeps text as it is;
DECIMAL and JSON would turn text that looks like a number into a double.
"""

import re
from decimal import Decimal

from headwater.sql import types
from headwater.sql.tables import Column
from headwater.sql.types import Kind, LogicalType

DOUBLE_DIGITS = 15
"""How many decimal digits survive being kept as a double."""

NUMBER = r"^\s*[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?\s*$"
"""Text that looks like a number."""
_LOGICAL = {
    "BOOLEAN": types.BOOLEAN,
    "BOOL": types.BOOLEAN,
    "DATE": types.DATE,
    "TIME": types.TIME,
    "DATETIME": types.TIMESTAMP,
    "TIMESTAMP": types.TIMESTAMP,
    "TIMESTAMPTZ": types.TIMESTAMPTZ,
    "TIMESTAMP WITH TIME ZONE": types.TIMESTAMPTZ,
    "UUID": types.UUID,
    "JSON": types.JSON,
    "JSON_TEXT": types.JSON,
}
# SQLite's own rules, in its order.
_BY_AFFINITY = {
    "INT": types.BIGINT,
    "CHAR|CLOB|TEXT": types.TEXT,
    "BLOB": types.BINARY,
    "REAL|FLOA|DOUB": types.DOUBLE,
}
_NATIVE = {
    Kind.BOOLEAN: "BOOLEAN",
    # INTEGER PRIMARY KEY would make up a number for a NULL.
    Kind.INTEGER: "BIGINT",
    Kind.FLOAT: "DOUBLE",
    Kind.BINARY: "BLOB",
    Kind.DATE: "DATE",
    Kind.UUID: "UUID",
    Kind.JSON: "JSON_TEXT",
    Kind.NESTED: "JSON_TEXT",
}


def logical_type(declared: str) -> LogicalType | None:
    """None where only the values can tell. Lengths are left out, since SQLite does not enforce them."""
    name, _, size = declared.upper().partition("(")
    name, numbers = name.strip(), [int(number) for number in re.findall(r"\d+", size)]
    if name in ("DECIMAL", "NUMERIC", "DECIMAL_TEXT"):
        if numbers and numbers[0] >= max([*numbers[1:], 1]):
            return types.decimal(*numbers[:2])
        return types.decimal() if name == "DECIMAL_TEXT" else None
    if name in _LOGICAL:
        known = _LOGICAL[name]
        return LogicalType(known.kind, precision=9) if known.precision and numbers == [9] else known
    return next((logical for words, logical in _BY_AFFINITY.items() if re.search(words, name)), None)


def stored_type(storage_classes: set[str]) -> LogicalType:
    """The type of a column whose values have these classes, as `typeof` names them."""
    classes = storage_classes - {"null"}
    if classes and classes <= {"integer", "real"}:
        return types.DOUBLE if "real" in classes else types.BIGINT
    return types.BINARY if "blob" in classes else types.TEXT


def keeps_text(declared: str) -> bool:
    return "INT" not in declared.upper() and bool(re.search("CHAR|CLOB|TEXT", declared.upper()))


def makes_numbers(declared: str) -> bool:
    """Whether a column turns text that looks like a number into one."""
    return declared.upper() not in ("", "ANY", "BLOB") and not keeps_text(declared)


def is_rounded(number: str) -> bool:
    """SQLite keeps a whole number of 64 bits as it is, and any other as a double."""
    value = Decimal(number)
    is_whole = number.lstrip("-").isdigit() and abs(value) < 2**63
    return not is_whole and value != Decimal(f"{value:.{DOUBLE_DIGITS}g}")


def native_type(column: Column) -> tuple[str, LogicalType]:
    logical = column.type
    if logical == types.integer(64, unsigned=True):
        logical = types.decimal(20)
    if logical.kind is Kind.DECIMAL:
        name = "DECIMAL" if (logical.precision or 99) <= DOUBLE_DIGITS else "DECIMAL_TEXT"
        native = f"{name}({logical.precision},{logical.scale})" if logical.precision else name
    elif logical.kind in (Kind.TIME, *types.TIMESTAMPS):
        native = logical.kind.upper() + ("(9)" if (logical.precision or 0) > 6 else "")
    else:
        native = _NATIVE.get(logical.kind, "TEXT")
    return native, logical_type(native) or types.TEXT
