"""The functions of one row that Flink can run, by the names under which they reach DuckDB."""

import re
from collections.abc import Callable
from functools import partial

from headwater.engine.streams.translation.arithmetic import narrowed
from headwater.engine.streams.translation.calls import Call
from headwater.engine.streams.translation.patterns import java_regex, java_replacement, time_pattern
from headwater.engine.streams.translation.values import Value, call, cast, equal_by, ordered_by, refused
from headwater.sql.types import BIGINT, BOOLEAN, DATE, DOUBLE, TEXT, TIMESTAMP, TIMESTAMPTZ, Kind

_CALENDAR_UNITS = ("year", "quarter", "month", "week", "day")
_UNITS = (*_CALENDAR_UNITS, "hour", "minute", "second")
_PARTS = (*_UNITS, "dayofweek", "isodow", "dayofyear")
_OTHER_NAMES = {"dow": "dayofweek", "doy": "dayofyear", "weekofyear": "week", "dayofmonth": "day"}
_LONGEST = 2**32 - 1
_MOST_DIGITS = 38


def _of_texts(name: str, most: int, c: Call) -> Value:
    c.at_most(most)
    if any(c.value(at).type.kind is Kind.BINARY for at in range(len(c.arguments))):
        raise refused(f"{c.name}() of binary values")
    return call(name, c.gives, *c.all(TEXT))


def _extreme(c: Call) -> Value:
    values = c.all(c.gives)
    ordered_by(values[0])  # For its refusal.
    return call(f"hw_{c.name}", c.gives, *values)


def _null_if(c: Call) -> Value:
    equal = " = ".join(equal_by(value).sql for value in c.within.alike(c.arguments))
    return call("hw_unless", c.gives, c.value(0, c.gives), Value(equal, BOOLEAN))


def _absolute(c: Call) -> Value:
    if c.gives.kind is Kind.INTEGER:
        return narrowed(call("hw_absolute", BIGINT, c.count(0)), c.gives, c.within)
    return call("ABS", c.gives, c.value(0, c.gives))


def _rounded(mode: str, c: Call) -> Value:
    digits, gives = c.constant(1, int, 0), c.gives
    if abs(digits) > _MOST_DIGITS:
        raise refused(f"{c.name}() to {digits} digits")
    if gives.kind is Kind.FLOAT:
        rounded = call("hw_round_double", DOUBLE, c.value(0, gives), digits, mode)
        return rounded if gives == DOUBLE else cast(rounded.sql, gives)
    if gives.kind is Kind.DECIMAL:
        return call("hw_round_decimal", gives, c.value(0), digits, mode, gives.precision or 0, gives.scale)
    whole = call("hw_round_decimal", gives, c.value(0), digits, mode, _MOST_DIGITS, 0)
    return narrowed(
        call("hw_to_integer", BIGINT, whole, *BIGINT.bounds, "sql", "overflow: {}"), gives, c.within
    )


def _trimmed(side: str, c: Call) -> Value:
    return call("hw_trim" if len(c.arguments) == 1 else "hw_trim_of", TEXT, *c.all(TEXT), side)


def _substring(c: Call) -> Value:
    return call("hw_substring", TEXT, c.text(0), c.count(1), c.count(2) if c.arguments[2:] else _LONGEST)


def _concatenated(c: Call) -> Value:
    if c.gives != TEXT:
        raise refused(f"{c.name}() of {c.gives}")
    return call("hw_concat_ws", TEXT, *[""] * (c.name == "concat"), *c.all(TEXT))


def _groups(c: Call) -> int:
    try:
        return re.compile(c.constant(1, str)).groups
    except re.error as error:
        raise refused(f"the pattern of {c.name}()", error.msg) from None


def _matching(c: Call) -> Value:
    c.at_most(2)
    return call(f"hw_{c.name}", BOOLEAN, c.text(0), java_regex(c.constant(1, str)))


def _extracted(c: Call) -> Value:
    c.at_most(3)
    pattern, group = java_regex(c.constant(1, str)), c.constant(2, int, 0)
    if not 0 <= group <= _groups(c):
        raise refused(f"group {group}, which the pattern lacks,")
    return call("hw_regexp_extract", TEXT, c.text(0), pattern, group)


def _replaced(c: Call) -> Value:
    pattern, options = java_regex(c.constant(1, str)), c.constant(3, str, "")
    replacement = java_replacement(c.constant(2, str), _groups(c))
    if options not in ("", "g"):
        raise refused(f"regexp_replace() with the options {options}")
    if options and re.search(c.constant(1, str), ""):
        raise refused("replacing all matches of a pattern that matches empty text")
    return call(
        "hw_regexp_replace", TEXT, c.text(0), pattern, replacement, Value(str(bool(options)), BOOLEAN)
    )


def _unit(c: Call, known: tuple[str, ...]) -> str:
    given = c.constant(0, str).lower()
    unit = _OTHER_NAMES.get(given, given.removesuffix("s"))
    if unit not in known:
        raise refused(f"{c.name}() with the unit {given}")
    return unit


def _part(c: Call) -> Value:
    unit = c.name if c.name in _PARTS else _unit(c, _PARTS)
    return c.within.to(call("hw_date_part", BIGINT, unit, c.value(-1, TIMESTAMP)), c.gives)


def _truncated(c: Call) -> Value:
    # The hour that comes twice has no one wall time to go back from.
    unit = _unit(c, _CALENDAR_UNITS if c.gives == TIMESTAMPTZ else _UNITS)
    return c.within.to(call("hw_date_trunc", TIMESTAMP, unit, c.value(1, TIMESTAMP)), c.gives)


def _difference(c: Call) -> Value:
    if any(c.value(at).type.kind is Kind.TIMESTAMPTZ for at in (1, 2)):
        raise refused("date_diff() of timestamptz", "cast to timestamp")
    return call("hw_date_diff", BIGINT, _unit(c, _UNITS), c.value(1, TIMESTAMP), c.value(2, TIMESTAMP))


def _formatted(c: Call) -> Value:
    return call("hw_formatted", TEXT, c.value(0, TIMESTAMP), time_pattern(c.constant(1, str), is_read=False))


def _parsed(c: Call) -> Value:
    pattern = time_pattern(c.constant(1, str), is_read=True)
    complaint = "" if c.name == "try_strptime" else f"{{}} does not fit the format {pattern}"
    return call("hw_parsed", TIMESTAMP, c.text(0), pattern, "sql", complaint)


FUNCTIONS: dict[str, Callable[[Call], Value]] = {
    "coalesce": lambda c: call("COALESCE", c.gives, *c.all(c.gives)),
    "nullif": _null_if,
    **dict.fromkeys(("greatest", "least"), _extreme),
    "abs": _absolute,
    "sign": lambda c: cast(call("hw_sign", BIGINT, c.value(0)).sql, c.gives),
    "round": partial(_rounded, "HALF_UP"),
    "floor": partial(_rounded, "FLOOR"),
    **dict.fromkeys(("ceil", "ceiling"), partial(_rounded, "CEILING")),
    "trunc": partial(_rounded, "DOWN"),
    "sqrt": lambda c: call("hw_square_root", DOUBLE, c.value(0, DOUBLE)),
    **{
        name: partial(_of_texts, f"hw_{name}", 3)
        for name in "length lower upper replace contains starts_with ends_with strpos".split()
    },
    "md5": partial(_of_texts, "MD5", 1),
    "trim": partial(_trimmed, "both"),
    "ltrim": partial(_trimmed, "left"),
    "rtrim": partial(_trimmed, "right"),
    **dict.fromkeys(("substring", "substr"), _substring),
    "left": lambda c: call("hw_left", TEXT, c.text(0), c.count(1)),
    "right": lambda c: call("hw_right", TEXT, c.text(0), c.count(1)),
    "lpad": lambda c: call("hw_pad", TEXT, c.text(0), c.count(1), c.text(2), "left"),
    "rpad": lambda c: call("hw_pad", TEXT, c.text(0), c.count(1), c.text(2), "right"),
    "split_part": lambda c: call("hw_split_part", TEXT, c.text(0), c.text(1), c.count(2)),
    **dict.fromkeys(("concat", "concat_ws"), _concatenated),
    **dict.fromkeys(("regexp_matches", "regexp_full_match"), _matching),
    "regexp_extract": _extracted,
    "regexp_replace": _replaced,
    **dict.fromkeys((*_PARTS, "date_part"), _part),
    "date_trunc": _truncated,
    "date_diff": _difference,
    "last_day": lambda c: call("hw_last_day", DATE, c.value(0, DATE)),
    "strftime": _formatted,
    **dict.fromkeys(("strptime", "try_strptime"), _parsed),
    "now": lambda _: cast("CURRENT_TIMESTAMP", TIMESTAMPTZ),
}
