"""A value as another type, by DuckDB's rules."""

from typing import Literal

from headwater.engine.streams.translation.patterns import time_pattern
from headwater.engine.streams.translation.reference import Reference
from headwater.engine.streams.translation.values import Value, call, cast, held, is_opaque, refused, spelt
from headwater.sql.types import BIGINT, NUMBERS, REAL, TEXT, TIMESTAMP, TIMESTAMPS, Kind, LogicalType, widens

Rule = Literal["sql", "document", "whole"]
"""That of an expression, of a field of JSON, or of a cast node. They differ in what counts as lost."""
_CALENDAR = (Kind.DATE, *TIMESTAMPS)
_TO_CALENDAR = {Kind.DATE: "hw_to_date", Kind.TIMESTAMP: "hw_to_timestamp", Kind.TIMESTAMPTZ: "hw_to_instant"}


def column_complaint(name: str, to: LogicalType, pattern: str = "") -> str:
    return f'column "{name}" holds {{}}, which does not fit {to}' + (f" as {pattern}" if pattern else "")


def converted(
    value: Value, to: LogicalType, reference: Reference, rule: Rule = "sql", complaint: str | None = None
) -> Value:
    """What does not fit fails the job with the `complaint`, at its `{}`; or with an empty one is NULL."""
    if complaint is None:
        if value.constant:
            return reference.constant(value.constant, to)
        complaint = f"{{}} does not fit {to}"
    source = value.type
    if held(source) == held(to) and is_opaque(to):
        return value
    if source.kind is to.kind and widens(source, to):
        return value._replace(type=to) if spelt(source) == spelt(to) else cast(value.sql, to)
    if source == REAL and to.kind in (Kind.TEXT, Kind.INTEGER, Kind.DECIMAL):
        # These go by its digits, and DuckDB's for a real are not always the fewest.
        raise refused(f"a cast from {source} to {to}", "cast it to double first")
    found = None
    if not (is_opaque(source) or is_opaque(to) or _is_fine(source)):
        if to.kind is Kind.TEXT:
            found = _text(value, to, reference, complaint)
        elif to.kind in _CALENDAR:
            found = _calendar(value, to, reference, rule, complaint)
        elif source.kind in (Kind.TEXT, Kind.BOOLEAN, *NUMBERS):
            found = _number(value, to, rule, complaint)
    if found is None:
        raise refused(f"a cast from {source} to {to}")
    return found


def by_pattern(value: Value, to: LogicalType, pattern: str, reference: Reference, complaint: str) -> Value:
    """For a cast node: from text, or to it."""
    if to.kind is Kind.TEXT:
        wall = converted(value, TIMESTAMP, reference)
        formatted = call("hw_formatted", TEXT, wall, time_pattern(pattern, is_read=False))
        return converted(formatted, to, reference, "whole", complaint)
    parsed = call("hw_parsed", TIMESTAMP, value, time_pattern(pattern, is_read=True), "whole", complaint)
    return converted(parsed, to, reference, "whole", complaint)


def _is_fine(logical: LogicalType) -> bool:
    return logical.kind in TIMESTAMPS and (logical.precision or 0) > 6


def _text(value: Value, to: LogicalType, reference: Reference, complaint: str) -> Value | None:
    source = value.type
    if source.kind is Kind.BINARY:
        return None
    if source.kind is Kind.DECIMAL and source.precision == source.scale:
        value = call("hw_fraction_to_text", TEXT, value)
    elif source.kind is not Kind.TEXT:
        value = call("hw_to_text", TEXT, value, reference.zone)
    return value if to.length is None else call("hw_to_length", to, value, to.length, complaint)


def _calendar(
    value: Value, to: LogicalType, reference: Reference, rule: Rule, complaint: str
) -> Value | None:
    if value.type.kind not in (Kind.TEXT, *_CALENDAR) or to.precision not in (None, 6):
        return None
    return call(_TO_CALENDAR[to.kind], to, value, reference.zone, rule, complaint)


def _number(value: Value, to: LogicalType, rule: Rule, complaint: str) -> Value | None:
    source = value.type
    match to.kind:
        case Kind.BOOLEAN:
            return call("hw_to_boolean", to, value, rule, complaint)
        case Kind.DECIMAL if widens(source, to):
            return cast(value.sql, to)
        case Kind.DECIMAL:
            return call("hw_to_decimal", to, value, rule, complaint, to.precision or 0, to.scale)
        case Kind.INTEGER if to.bounds[1] <= BIGINT.bounds[1]:
            fitted = call("hw_to_integer", to, value, *to.bounds, rule, complaint)
            return fitted if spelt(to) == "BIGINT" else cast(fitted.sql, to)
        case Kind.FLOAT if source.kind is Kind.BOOLEAN:
            return cast(call("hw_to_integer", BIGINT, value, 0, 1, rule, complaint).sql, to)
        case Kind.FLOAT if source.kind is Kind.INTEGER:
            return cast(value.sql, to)
        case Kind.FLOAT if to.bits == 64:
            return call("hw_to_double", to, value, rule, complaint)
        case Kind.FLOAT if source.kind is not Kind.DECIMAL:
            return call("hw_to_real", to, value, rule, complaint)
    return None
