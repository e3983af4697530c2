"""An API's SQL, taken apart once, so that each call has only to put markers where its values are bound."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import accumulate
from typing import Any, NamedTuple, TypeAlias

from headwater.errors import BuildError, quoted
from headwater.spec import placeholders
from headwater.spec.values import Scalar, Value, as_text
from headwater.sql.dialects import Dialect
from headwater.sql.lexer import Part, Token, tokens

# [[1, 2]] is an array.
_OPTIONAL = re.compile(r"\[\[(?=\s*(AND|OR|WHERE|HAVING)\b)", re.IGNORECASE)
_QUERIES = ("SELECT", "WITH", "VALUES", "TABLE", "FROM", "(")
# All but LIMIT may be the name of a column.
_LIMITS = re.compile(r"LIMIT\b|OFFSET\s+[\d$]|FETCH\s+(FIRST|NEXT)\b|SETTINGS\s+\w+\s*=", re.IGNORECASE)
_TYPES = {name: name for name in ("DATE", "TIME", "TIMESTAMP", "TIMESTAMPTZ", "INTERVAL")}
_CASTS = {
    "postgres": _TYPES,
    "duckdb": _TYPES,
    "mysql": {"DATE": "DATE", "TIME": "TIME(6)", "TIMESTAMP": "DATETIME(6)"},
}


class Slot(NamedTuple):
    name: str
    is_text: bool = False
    """It stood in a string."""


@dataclass(frozen=True)
class Condition:
    """It drops out unless all of its parameters have values."""

    pieces: Sequence[str | Slot]
    names: Sequence[str]


Piece: TypeAlias = str | Slot | Condition


@dataclass
class Template:
    body: list[Piece] = field(default_factory=list)
    limit: list[Piece] = field(default_factory=list)
    """The query's own LIMIT, and what follows that."""
    is_ordered: bool = False
    is_compound: bool = False
    keeps_ties: bool = False
    """Its limit says WITH TIES, so a finer order would give fewer rows."""

    def slots(self) -> Iterator[tuple[Slot, bool]]:
        """Each with whether it is in an optional condition."""
        for piece in (*self.body, *self.limit):
            if isinstance(piece, Condition):
                yield from ((own, True) for own in piece.pieces if isinstance(own, Slot))
            elif isinstance(piece, Slot):
                yield piece, False


class Bound(NamedTuple):
    sql: str
    values: list[Scalar]
    names: list[str]
    """The parameter of each value."""


def bind(pieces: Sequence[Piece], values: Mapping[str, Value], marker: Callable[[int, Scalar], str]) -> Bound:
    """`marker` is given each value with its number, from 1."""
    bound: list[Scalar] = []
    names: list[str] = []
    return Bound(_text_of(pieces, values, marker, bound, names), bound, names)


def _text_of(
    pieces: Sequence[Piece],
    values: Mapping[str, Value],
    marker: Callable[[int, Scalar], str],
    bound: list[Scalar],
    names: list[str],
) -> str:
    texts: list[str] = []
    for piece in pieces:
        if isinstance(piece, str):
            texts.append(piece)
        elif isinstance(piece, Condition):
            if all(values[name] is not None for name in piece.names):
                texts.append(_text_of(piece.pieces, values, marker, bound, names))
        elif (value := values[piece.name]) is None:
            texts.append("NULL")
        else:
            value = as_text(value) if piece.is_text else value
            for position, item in enumerate(value if isinstance(value, list) else [value]):
                bound.append(item)
                names.append(piece.name)
                texts.append((", " if position else "") + marker(len(bound), item))
    return "".join(texts)


def parse_template(sql: str, dialect: Dialect) -> Template:
    template = Template()
    pieces, depth, last = template.body, 0, ""
    condition: list[str | Slot] | None = None
    for token in _unwrapped(list(_code(sql, dialect))):
        word = token.text.upper() if token.part in (Part.WORD, Part.SIGN) else ""
        if token.part is Part.SPACE or token.part is Part.COMMENT:
            (pieces if condition is None else condition).append(token.text)
            continue
        if last == ";" and word != ";":
            raise BuildError("a query is one statement")
        if not last and word not in _QUERIES:
            raise BuildError(
                f"an API runs a query, which starts with SELECT or WITH, not {quoted(token.text)}"
            )
        if word == "[[":
            if condition is not None:
                raise BuildError("an optional condition cannot stand in another")
            condition = [" "]
        elif word == "]]" and condition is not None:
            if not (names := [own.name for own in condition if isinstance(own, Slot)]):
                raise BuildError("an optional condition needs a parameter, without which it drops out")
            pieces += [Condition(condition, names), " "]
            condition = None
        elif condition is not None:
            _add(condition, token, last, dialect)
        elif word != ";":
            depth += (word == "(") - (word == ")")
            if depth == 0 and last not in (".", "AS"):
                template.is_ordered |= (last, word) == ("ORDER", "BY")
                template.keeps_ties |= (last, word) == ("WITH", "TIES") and pieces is template.limit
                template.is_compound |= word in ("UNION", "INTERSECT", "EXCEPT")
                if token.part is Part.WORD and _LIMITS.match(sql, token.start):
                    pieces = template.limit
            if depth < 0:
                raise BuildError("a ) closes nothing")
            _add(pieces, token, last, dialect)
        last = word or "'"
    if condition is not None:
        raise BuildError("an optional condition that starts with [[ must end with ]]")
    if not last:
        raise BuildError("the query is empty")
    return template


def joined(pieces: Sequence[Piece]) -> list[Piece]:
    """With fewer pieces for each call to go through."""
    found: list[Piece] = []
    for piece in pieces:
        if isinstance(piece, str) and found and isinstance(found[-1], str):
            found[-1] += piece
        else:
            found.append(piece)
    return found


def _unwrapped(code: list[Token]) -> list[Token]:
    """Without brackets around it all, in which its order and its limit would not be seen."""
    places = [n for n, own in enumerate(code) if own.part is not Part.SPACE and own.text != ";"]
    depths = list(accumulate((code[n].text == "(") - (code[n].text == ")") for n in places))
    if len(places) < 3 or min(depths[:-1]) < 1 or depths[-1]:
        return code
    return [own for n, own in enumerate(code) if n not in (places[0], places[-1])]


def _code(sql: str, dialect: Dialect) -> Iterator[Token]:
    """`[[` and `]]` are signs, and a comment is a space unless the server reads it."""
    start, brackets = 0, None
    while True:
        for token in tokens(sql, dialect, start):
            if _OPTIONAL.match(sql, token.start):
                brackets = 0
            elif brackets == 0 and sql.startswith("]]", token.start):
                brackets = None
            else:
                if brackets is not None:
                    brackets += (token.text == "[") - (token.text == "]")
                is_blank = token.part is Part.COMMENT and not re.match(r"/\*(\+|M?!)", token.text)
                yield (
                    Token(Part.SPACE, " " + "\n" * token.text.count("\n"), token.start) if is_blank else token
                )
                continue
            start = token.start + 2
            yield Token(Part.SIGN, sql[token.start : start], token.start)
            break
        else:
            return


def _add(pieces: list[Any], token: Token, last: str, dialect: Dialect) -> None:
    new, cast = _pieces(token, dialect), _CASTS.get(dialect.name, {}).get(last)
    if cast and token.part is not Part.WORD and any(isinstance(own, Slot) for own in new):
        # Only a constant can follow the name of a type, as in DATE '${day}'.
        while pieces and not str(pieces.pop()).strip():
            pass
        new = ["CAST(", *new, f" AS {cast})"]
    pieces += new


def _pieces(token: Token, dialect: Dialect) -> list[str | Slot]:
    found = [match for match in placeholders.PLACEHOLDER.finditer(token.text) if not match["escape"]]
    if not found:
        return [placeholders.expand(token.text, str)]
    if name := placeholders.sole_name(token.text):
        return [Slot(name)]
    if token.part not in (Part.STRING, Part.ESCAPED_STRING):
        raise BuildError(
            f"{quoted(token.text)}: a caller gives values, so a parameter cannot be part of a name"
        )
    if token.part is Part.ESCAPED_STRING and re.search(r"(?<!\\)(\\\\)*\\\$\{", token.text):
        raise BuildError(f"in {quoted(token.text)}, a backslash would escape the start of the value")
    opening = token.text[: 1 + (token.text[0] in "eE")]
    parts: list[str | Slot] = []
    position = len(opening)
    for match in (*found, None):
        if text := token.text[position : match.start() if match else -1]:
            parts.append(opening + placeholders.expand(text, str) + opening[-1])
        if match:
            parts.append(Slot(match["name"], is_text=True))
            position = match.end()
    if len(parts) == 1:
        return parts
    before, between = ("CONCAT(", ", ") if dialect.backslash_escapes else ("(", " || ")
    return [before, *[own for part in parts for own in (between, part)][1:], ")"]
