"""What SQLite lacks to measure a table exactly. These exist only in a session that inspects one."""

import re
import sqlite3
from datetime import datetime, timedelta
from decimal import MAX_PREC, Context, Decimal
from functools import lru_cache

from headwater.connectors.values.scalars import Unfit, read_scalar
from headwater.sql.types import Kind, LogicalType

MATCHES = "_headwater_matches"
CANONICAL = "_headwater_canonical"
SUM = "_headwater_sum"

_EXACT = Context(MAX_PREC)
_EPOCH = datetime(1970, 1, 1)
_PAST_MICROSECONDS = re.compile(r":\d\d\.\d{6}(\d*[1-9])")
_compiled = lru_cache(1024)(re.compile)


def _matches(text: str | None, pattern: str) -> bool | None:
    return None if text is None else _compiled(pattern).fullmatch(text) is not None


def _canonical(value: object, kind: str) -> str | int | None:
    """One spelling for each value of the kind, which sorts as the values do. NULL for anything else."""
    if not isinstance(value, str):
        return None
    try:
        read = read_scalar(value, LogicalType(Kind(kind)), exact=True)
    except Unfit:
        return None
    if not isinstance(read, int):
        return None
    if kind == Kind.BOOLEAN:
        return read
    if kind == Kind.DATE:
        return str((_EPOCH + timedelta(days=read)).date())
    moment, rest = _EPOCH + timedelta(microseconds=read), _PAST_MICROSECONDS.search(value)
    text = moment.isoformat(" ", "microseconds") + rest[1] if rest else str(moment)
    return text[11:] if kind == Kind.TIME else text


class _Sum:
    """SQLite's own overflows on integers, and adds decimals as doubles."""

    def __init__(self) -> None:
        self._whole, self._rest = 0, Decimal(0)

    def step(self, value: object) -> None:
        if isinstance(value, int):
            self._whole += value
        elif isinstance(value, float):
            self._rest = (
                _EXACT.add(self._rest, Decimal(repr(value))) if self._rest.is_finite() else self._rest
            )

    def finalize(self) -> str:
        return str(_EXACT.add(self._rest, self._whole))


def add_functions(connection: sqlite3.Connection) -> None:
    connection.create_function(MATCHES, 2, _matches, deterministic=True)
    connection.create_function(CANONICAL, 2, _canonical, deterministic=True)
    connection.create_aggregate(SUM, 1, _Sum)  # type: ignore[arg-type]
