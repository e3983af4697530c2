"""Reads a rule's bounds and values as the type of their column, and the database's answers as ours."""

import math
import struct
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal, InvalidOperation
from typing import NamedTuple

from headwater.connectors.console import Cell
from headwater.connectors.values.scalars import FALSE_WORDS, TRUE_WORDS
from headwater.engine.quality.flavours import MOMENTS, TEXTS, Field, Flavour
from headwater.errors import BuildError, quoted
from headwater.spec.clock import instant_of
from headwater.spec.quality.base import number_of
from headwater.sql.dialects import DUCKDB, SQLITE, Dialect
from headwater.sql.types import NUMBERS, Kind, LogicalType

EXACT = Context(prec=1000)
_MOST_SINGLE = 3.4028234663852886e38


class Nearest(NamedTuple):
    """The literals that the column can hold on each side of a value. They are equal if it can hold that."""

    below: str
    above: str


def nearest(text: str, field: Field, flavour: Flavour, zone: tzinfo) -> Nearest:
    """A time without an offset is in `zone`, as a wall time of the column is."""
    dialect, kind = flavour.dialect, field.type.kind
    try:
        if kind in NUMBERS:
            is_flag = kind is Kind.INTEGER and text.lower() in ("true", "false")
            number = Decimal(text.lower() == "true") if is_flag else number_of(text)
            if number is None:
                raise ValueError(text)
            return _number(number, field.type, dialect)
        if kind in MOMENTS:
            return _moment(datetime.fromisoformat(text.strip()), kind, dialect, zone)
        if kind is Kind.TIME:
            clock = time.fromisoformat(text.strip()).replace(tzinfo=None)
            literal = f"{'TIME ' * dialect.typed_literals}'{clock}'"
        elif kind is Kind.BOOLEAN and text.lower() in TRUE_WORDS + FALSE_WORDS:
            literal = dialect.literal(text.lower() in TRUE_WORDS)
        elif kind in TEXTS:
            literal = dialect.string(text.lower() if kind is Kind.UUID else text)
        else:
            raise ValueError(text)
    except (ValueError, OverflowError):
        raise BuildError(
            f'{quoted(text)} cannot be compared with column "{field.name}", which is {field.type}'
        ) from None
    return Nearest(literal, literal)


def _number(number: Decimal, logical: LogicalType, dialect: Dialect) -> Nearest:
    if logical.kind is Kind.FLOAT:
        # The 0.1 that a real holds is not that of a double.
        value = repr(single(float(number)) if logical.bits == 32 else float(number))
        literal = value if "e" in value else f"{value}e0"
        return Nearest(literal, literal)
    # SQLite holds a column to no scale. DuckDB alone takes a long literal for a double.
    if dialect is SQLITE or (logical.kind is Kind.DECIMAL and dialect is not DUCKDB):
        return Nearest(f"{number:f}", f"{number:f}")
    step = Decimal(1).scaleb(-logical.scale)
    sides = [number.quantize(step, rounding, EXACT) for rounding in (ROUND_FLOOR, ROUND_CEILING)]
    if logical.kind is Kind.INTEGER or logical.is_wide:
        return Nearest(*(f"{side:f}" for side in sides))
    limit = 10 ** ((logical.precision or 0) - logical.scale)
    return Nearest(
        *(
            f"CAST('{side:f}' AS {logical})" if -limit < side < limit else f"{'-' * (side < 0)}{beyond}"
            for side, beyond in zip(sides, ("1e98", "1e99"), strict=True)
        )
    )


def _moment(moment: datetime, kind: Kind, dialect: Dialect, zone: tzinfo) -> Nearest:
    if kind is Kind.TIMESTAMPTZ:
        moment = moment.astimezone(UTC) if moment.tzinfo else instant_of(moment, zone)
        moment = moment.replace(tzinfo=None) if dialect is SQLITE else moment
    elif moment.tzinfo:
        moment = moment.astimezone(zone).replace(tzinfo=None)
    if kind is not Kind.DATE:
        return Nearest(dialect.literal(moment), dialect.literal(moment))
    is_past_midnight = moment.time() != time() and moment.date() < date.max
    return Nearest(
        dialect.literal(moment.date()), dialect.literal(moment.date() + timedelta(is_past_midnight))
    )


def single(value: float) -> float:
    return value if abs(value) > _MOST_SINGLE else float(struct.unpack("f", struct.pack("f", value))[0])


def number_in(cell: Cell, logical: LogicalType | None = None) -> Decimal | None:
    """NaN for what is no number. A real has the fewest digits that tell it from others."""
    if cell is None:
        return None
    try:
        number = Decimal(str(cell))
    except InvalidOperation:
        return Decimal("NaN")
    if logical and logical.kind is Kind.FLOAT and logical.bits == 32 and math.isfinite(number):
        tries = (f"{float(number):.{digits}g}" for digits in range(1, 10))
        return Decimal(next(text for text in tries if single(float(text)) == single(float(number))))
    return number


def count_in(cell: Cell) -> int:
    return int(cell or 0)


def moment_in(cell: Cell, kind: Kind) -> datetime | None:
    """An instant has its zone. None also for infinite dates, zero dates and the like."""
    try:
        moment = datetime.fromisoformat(str(cell))
        if kind is Kind.TIMESTAMPTZ:
            return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        return None
    return moment


def plain(number: Decimal) -> Decimal:
    """With no exponent and no zeros at the end of its fraction, so that every database gives the same."""
    return Decimal(f"{number.normalize(EXACT):f}") if number else Decimal(0)
