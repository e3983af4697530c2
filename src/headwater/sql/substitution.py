"""Puts parameter values into SQL by token, so that a value can never become code."""

import re
from collections.abc import Mapping, Sequence
from datetime import datetime

from headwater.errors import BuildError, quoted
from headwater.spec import placeholders
from headwater.spec.parameters import Value, as_text
from headwater.sql.dialects import Dialect, escape_text, keep_line_ends
from headwater.sql.lexer import Part, Token, tokens


def substitute(sql: str, values: Mapping[str, Value], dialect: Dialect) -> str:
    """Standing alone, `${x}` is a typed literal; in a string, escaped text; in a name, word characters."""
    if "${" not in sql:
        return sql
    all_tokens = list(tokens(sql, dialect))
    pieces = []
    last_word = ""
    for index, token in enumerate(all_tokens):
        if "${" not in token.text or token.part is Part.COMMENT:
            pieces.append(token.text)
        elif not _is_left_empty(all_tokens, index, values):
            neighbours = [other.text for other in all_tokens[max(index - 1, 0) : index + 2]]
            piece = _substituted(token, values, dialect, "." in neighbours, last_word)
            # Without an N, SQL Server turns what its code page lacks into question marks.
            is_narrow = dialect.transact and token.part is Part.STRING and neighbours[0].upper() != "N"
            pieces.append(f" N{piece}" if is_narrow and not piece.isascii() else piece)
        if token.part is Part.WORD and token.text.upper() not in ("LANGUAGE", "PLPGSQL"):
            last_word = token.text.upper()
    return "".join(pieces)


def keeps_lines(written: str, substituted: str) -> bool:
    """Whether no value brought a line break with it."""
    return all(written.count(end) == substituted.count(end) for end in "\r\n")


def _is_left_empty(all_tokens: Sequence[Token], index: int, values: Mapping[str, Value]) -> bool:
    """An empty list is NULL, for `IN (…)`. That would be an item of `[…]`, and spoil `NOT IN`."""
    name = placeholders.sole_name(all_tokens[index].text)
    if name is None or values[name] not in (None, []):
        return False
    code = [t for t in all_tokens if t.part not in (Part.SPACE, Part.COMMENT)]
    words, at = [t.text.upper() for t in code], code.index(all_tokens[index])
    before, after = "".join(words[at - 1 : at]), "".join(words[at + 1 : at + 2])
    if before in ("(", ",") and after in (")", ","):
        depth, start = 0, at
        while start and depth >= 0:
            start -= 1
            depth += (words[start] in (")", "]")) - (words[start] in ("(", "["))
        if words[max(start - 2, 0) : start + 1] == ["NOT", "IN", "("] and words[start + 1] != "SELECT":
            what = "NULL" if values[name] is None else "an empty list"
            raise BuildError(f"${{{name}}} is {what}, and NOT IN (NULL) would match no row at all")
    return values[name] == [] and (before, after) == ("[", "]")


def _substituted(
    token: Token, values: Mapping[str, Value], dialect: Dialect, dotted: bool, after: str
) -> str:
    if token.part is Part.DOLLAR_STRING:
        return _in_dollar_string(token.text, values, dialect, is_code=after in ("DO", "AS"))
    if token.part is Part.CHOSEN_STRING:
        return _in_chosen_string(token.text, values)
    if token.part in (Part.STRING, Part.ESCAPED_STRING):
        quote = token.text.lstrip("eE")[0]
        backslashes = token.part is Part.ESCAPED_STRING
        if backslashes and re.search(r"(?<!\\)(\\\\)*\\\$\{", token.text):
            raise BuildError(f"in {quoted(token.text)}, a backslash would escape the start of the value")
        text = placeholders.expand(
            token.text, lambda name: escape_text(as_text(values[name]), quote, backslashes=backslashes)
        )
        return keep_line_ends(text) if dialect.transact else text
    name = placeholders.sole_name(token.text)
    if name and not dotted:
        return _literal(values[name], dialect)
    return placeholders.expand(token.text, lambda name: _name_part(name, values[name]))


def _literal(value: Value, dialect: Dialect) -> str:
    if isinstance(value, list) and value:
        return ", ".join(_literal(item, dialect) for item in value)
    if isinstance(value, datetime) and value.tzinfo and not dialect.zoned_literals:
        # MySQL reads a literal in the session's zone, which is UTC in a source but not in a `sql` step.
        return f"CONVERT_TZ({dialect.literal(value)}, '+00:00', @@session.time_zone)"
    return dialect.literal(value)


def _name_part(name: str, value: Value) -> str:
    text = as_text(value)
    if not re.fullmatch(r"\w*", text):
        raise BuildError(
            f'parameter "{name}" is part of a name: it may hold letters, digits and _, not {quoted(text)}'
        )
    return text


def _in_chosen_string(text: str, values: Mapping[str, Value]) -> str:
    """As a plain string, where a value can be escaped."""
    prefix, _, rest = text.partition("'")
    body = placeholders.expand(rest[1:-2], lambda name: as_text(values[name]))
    return prefix[:-1] + "'" + escape_text(body, "'", backslashes=False) + "'"


def _in_dollar_string(text: str, values: Mapping[str, Value], dialect: Dialect, *, is_code: bool) -> str:
    tag = text[: text.index("$", 1) + 1]
    body = text[len(tag) :].removesuffix(tag)
    if is_code:
        body = substitute(body, values, dialect)
    else:
        body = placeholders.expand(body, lambda name: as_text(values[name]))
    if (body + tag).index(tag) < len(body):
        raise BuildError(f"a parameter's value would end the {tag} string early; choose another tag")
    return tag + body + tag
