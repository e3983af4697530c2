"""Reads the text that Calcite gives for expressions and types, where it can mean only one thing.

A call into the JVM for each part of each expression would take longer than planning does.
"""

import re

from headwater.errors import BuildError
from headwater.sql.flink_trees import Aggregation, Call, Column, Constant, Expression, Key, Keyword

MOST_NESTING = 500
"""Of nodes and expressions together."""
_STRING = r"'(?:[^']|'')*+'"
_TYPE = r'(?::(?P<type>[A-Z_ ]+(?:\(\d+(?:, \d+)?\))?(?: CHARACTER SET "[\w-]+")?(?: NOT NULL)?))?'
_END = r"(?=, |\)|\Z)"
_LEAF = re.compile(
    rf"(?:\$(?P<column>\d+)|FLAG\((?P<keyword>[\w ]+)\)"
    rf"|(?:(?:_UTF-16LE)?{_STRING}|-?\d[\d.E-]*|true|false|null){_TYPE}){_END}"
)
# The text of a TRY_CAST lacks its type.
_OPENING = re.compile(r"(?!TRY_CAST)([A-Za-z_$][\w$ ]*|[-+*/<>=|]+)\(")
_CLOSING = re.compile(rf"\){_TYPE}{_END}")
_DETAILS = re.compile(r' NOT NULL| CHARACTER SET "[\w-]+"| \*(?:ROW|PROC)TIME\*')
_LITERAL = re.compile(rf"(?:_[\w-]+)?((?:X|u&)?{_STRING}|.*?)(?::([A-Z].*))?", re.DOTALL)
_CHARSETS = re.compile(
    rf'(?:_UTF-16LE)?({_STRING})|L?:[A-Z_ ]+(?:\(\d+(?:, \d+)?\))?(?: CHARACTER SET "[\w-]+")?'
)
_UNITS = {"DAY": 86_400_000, "HOUR": 3_600_000, "MINUTE": 60_000, "SECOND": 1000, "YEAR": 12, "MONTH": 1}
_AGGREGATION = re.compile(
    r"(?P<name>.+?)\((?:APPROXIMATE )?(?P<distinct>DISTINCT ?)?(?P<operands>[$\d, ]*)\)"
    r"(?: WITHIN GROUP \((?P<order>[^()]*)\))?(?: FILTER \$(?P<condition>\d+))?",
    re.DOTALL,
)
_ROW_PARTS = re.compile(rf"`(?:[^`]|``)*+`|{_STRING}|[<>(),]")


def deeper(depth: int) -> int:
    if depth >= MOST_NESTING:
        raise BuildError(f"its views and expressions are nested more than {MOST_NESTING} deep")
    return depth + 1


def plain_at(text: str, at: int, depth: int) -> tuple[Expression, int] | None:
    """An expression of nothing but columns, simple literals and calls, and where it ends."""
    if leaf := _LEAF.match(text, at):
        if leaf["column"]:
            return Column(int(leaf["column"])), leaf.end()
        return literal(leaf[0]), leaf.end()
    if not (opening := _OPENING.match(text, at)):
        return None
    operands: list[Expression] = []
    at = opening.end()
    while not text.startswith(")", at):
        if not (found := plain_at(text, at + len(", ") * bool(operands), deeper(depth))):
            return None
        operands.append(found[0])
        at = found[1]
    if not (closing := _CLOSING.match(text, at)):
        return None
    return Call(opening[1], tuple(operands), bare_type(closing["type"] or "")), closing.end()


def literal(text: str) -> Constant | Keyword:
    """As SQL would have it."""
    if text.startswith("FLAG("):
        return Keyword(text[len("FLAG(") : -1])
    if text.startswith("Sarg["):
        ranges = _CHARSETS.sub(lambda found: found[1] or "", text.removeprefix("Sarg"))
        return Constant(f"({ranges[1:-1]})")
    parts = _LITERAL.fullmatch(text)
    assert parts
    value, kind = parts[1], parts[2] or ""
    if value in ("true", "false", "null"):
        return Constant(value.upper())
    if kind.startswith("INTERVAL "):
        unit = re.findall("[A-Z]+", bare_type(kind))[-1]
        return Constant(f"INTERVAL '{float(value) / _UNITS[unit]:.15g}' {unit}")
    if re.match(r"\d+-\d\d-|\d\d:", value):
        word = "TIMESTAMP" if " " in value else "TIME" if ":" in value else "DATE"
        return Constant(f"{word} '{value}'")
    return Constant(value)


def frame_in(window: str) -> str:
    """Of an OVER clause."""
    found = re.search(r"(?:^| )((?:ROWS|RANGE) (?:BETWEEN )?(?:UNBOUNDED|CURRENT|\d)[^']*)$", window)
    bound = r"\d+:[A-Z ()\d]+?(?= PRECEDING| FOLLOWING)"
    return re.sub(bound, lambda given: literal(given[0]).sql, found[1]) if found else ""


def bare_type(text: str) -> str:
    """Without what a cast can change and leave each value as it is."""
    return _DETAILS.sub("", text)


def aggregation(text: str) -> Aggregation | None:
    if not (found := _AGGREGATION.fullmatch(text)):
        return None
    return Aggregation(
        found["name"],
        tuple(map(Column, numbers(found["operands"]))),
        bool(found["distinct"]),
        Column(int(found["condition"])) if found["condition"] else None,
        keys(found["order"] or ""),
    )


def numbers(text: str) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d+", text)))


def keys(collation: str) -> tuple[Key, ...]:
    return tuple(Key(Column(int(at)), bool(down)) for at, down in re.findall(r"(\d+)( DESC)?", collation))


def fields(row: str) -> dict[str, str]:
    """The names and types in one of Flink's types such as ROW<`a` INT, `b` DATE>."""
    found: dict[str, str] = {}
    depth, name, start = 0, None, 0
    for part in _ROW_PARTS.finditer(row):
        mark = part[0]
        if depth == 1 and mark[0] == "`" and name is None:
            name, start = mark[1:-1].replace("``", "`"), part.end()
        elif depth == 1 and name is not None and mark in (",", ">"):
            found[name], name = row[start : part.start()].strip(), None
        depth += (mark in ("<", "(")) - (mark in (">", ")"))
    return found
