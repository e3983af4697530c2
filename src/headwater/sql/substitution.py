"""Puts parameter values into SQL by token, so that a value can never become code."""

import re
from collections.abc import Mapping

from headwater.errors import BuildError, quoted
from headwater.spec import placeholders
from headwater.spec.parameters import Value, as_text
from headwater.sql.dialects import Dialect, escape_text
from headwater.sql.lexer import Part, Token, tokens

_NOT_IN = re.compile(r"\bNOT\s+IN\s*\(\s*$", re.IGNORECASE)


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
        else:
            neighbours = [other.text for other in all_tokens[max(index - 1, 0) : index + 2]]
            if values.get(placeholders.sole_name(token.text) or "") == [] and _NOT_IN.search(
                "".join(pieces[-8:])
            ):
                raise BuildError(
                    f"{token.text} is an empty list, and NOT IN (NULL) would match no row at all"
                )
            pieces.append(_substituted(token, values, dialect, "." in neighbours, last_word))
        if token.part is Part.WORD and token.text.upper() not in ("LANGUAGE", "PLPGSQL"):
            last_word = token.text.upper()
    return "".join(pieces)


def _substituted(
    token: Token, values: Mapping[str, Value], dialect: Dialect, dotted: bool, after: str
) -> str:
    if token.part is Part.DOLLAR_STRING:
        return _in_dollar_string(token.text, values, dialect, is_code=after in ("DO", "AS"))
    if token.part in (Part.STRING, Part.ESCAPED_STRING):
        quote = token.text.lstrip("eE")[0]
        backslashes = token.part is Part.ESCAPED_STRING
        if backslashes and re.search(r"(?<!\\)(\\\\)*\\\$\{", token.text):
            raise BuildError(f"in {quoted(token.text)}, a backslash would escape the start of the value")
        return placeholders.expand(
            token.text, lambda name: escape_text(as_text(values[name]), quote, backslashes=backslashes)
        )
    name = placeholders.sole_name(token.text)
    if name and not dotted:
        return dialect.literal(values[name])
    return placeholders.expand(token.text, lambda name: _name_part(name, values[name]))


def _name_part(name: str, value: Value) -> str:
    text = as_text(value)
    if not re.fullmatch(r"\w*", text):
        raise BuildError(
            f'parameter "{name}" is part of a name: it may hold letters, digits and _, not {quoted(text)}'
        )
    return text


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
