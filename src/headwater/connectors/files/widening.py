"""The one type that holds a column of which files have several."""

from collections.abc import Collection
from dataclasses import replace

from headwater.connectors.files.inference import PRECISIONS
from headwater.sql import types
from headwater.sql.types import NUMBERS, Kind, LogicalType


def candidates(found: Collection[LogicalType]) -> list[LogicalType]:
    """The narrowest first. The last holds every value, and the others must be tried on the values."""
    if len(set(found)) == 1:
        return [next(iter(found))]
    kinds = {logical.kind for logical in found}
    if kinds <= set(NUMBERS):
        return _numbers(found, kinds)
    digits = max(logical.precision or 0 for logical in found)
    if kinds in ({Kind.TIME}, {Kind.TIMESTAMP}, {Kind.TIMESTAMPTZ}, {Kind.DATE, Kind.TIMESTAMP}):
        widest = replace(
            next(logical for logical in found if logical.kind is not Kind.DATE), precision=digits
        )
        # Nanoseconds reach only a few centuries.
        return [widest, types.TEXT] if digits > 6 else [widest]
    if kinds <= {Kind.JSON, Kind.NESTED}:
        return [types.JSON]
    return [types.BINARY if kinds == {Kind.BINARY} else types.TEXT]


def _numbers(found: Collection[LogicalType], kinds: set[Kind]) -> list[LogicalType]:
    if Kind.FLOAT in kinds:
        return [types.DOUBLE] if kinds == {Kind.FLOAT} else [types.DOUBLE, types.TEXT]
    if kinds == {Kind.INTEGER}:
        least, most = min(t.bounds[0] for t in found), max(t.bounds[1] for t in found)
        holding = (t for t in (*found, types.BIGINT) if t.bounds[0] <= least and most <= t.bounds[1])
        return [next(holding, types.decimal(20))]
    if any(logical.is_wide for logical in found):
        return [types.decimal()]
    scale = max(logical.scale for logical in found)
    precision = max(logical.precision or 0 for logical in found)
    return [*(types.decimal(p, scale) for p in PRECISIONS if p >= precision), types.TEXT]
