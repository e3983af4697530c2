"""The SQL that an expression builds, as far as the script's own text settles it."""

import re

from sqlglot import exp

from headwater.lineage.limits import MAX_STATEMENT_CHARACTERS
from headwater.lineage.sql.context import Context
from headwater.lineage.sql.functions import name_of

_STRINGS = (exp.National, exp.RawString, exp.Heredoc, exp.ByteString, exp.UnicodeString)
_QUOTING = frozenset({"quote_ident", "quotename"})
_FORMAT_MARK = re.compile(r"%(?:(\d+)\$)?([sILdtT%])")


def text_of(node: exp.Expr, context: Context) -> tuple[str, bool] | None:
    """Some SQL with a placeholder for each part that is unknown, and whether there is none such.

    None if no part of it is a string.
    """
    parts = _parts(node, context)
    text = "".join(part for part, _ in parts)
    if len(text) > MAX_STATEMENT_CHARACTERS or not any(known for _, known in parts):
        return None
    return text, all(known is True for _, known in parts)


def _parts(node: exp.Expr, context: Context) -> list[tuple[str, bool | str]]:
    """Each part, with True if it is certain, False if it is a placeholder, and otherwise "partly"."""
    parts: list[tuple[str, bool | str]] = []
    pending = [node]
    while pending:
        part = pending.pop().unnest()
        name = name_of(part)
        if isinstance(part, exp.DPipe | exp.Add):
            pending += (part.expression, part.this)
        elif name == "concat" or (name in _QUOTING and part.expressions):
            pending += reversed(part.expressions if name == "concat" else part.expressions[:1])
        elif (
            part.is_string
            or isinstance(part, _STRINGS)
            or (isinstance(part, exp.Column) and context.habits.double_quotes != "names" and " " in part.name)
        ):
            parts.append((part.name, True))
        elif name in ("char", "chr") and [a.name for a in part.expressions] in (["9"], ["10"], ["13"]):
            parts.append(("\n", True))
        elif name == "format" and part.expressions and (pattern := text_of(part.expressions[0], context)):
            parts.append((_formatted(pattern[0], part.expressions[1:], context), "partly"))
        elif held := _held(part, context):
            parts.append((held[0], held[1] or "partly"))
        else:
            word = re.sub(r"\W", "", part.name) if isinstance(part, exp.Column | exp.Parameter) else ""
            parts.append((f"${{{word or 'value'}}}", False))
    return parts


def _held(node: exp.Expr, context: Context) -> tuple[str, bool] | None:
    if not isinstance(node, exp.Column | exp.Parameter | exp.Placeholder):
        return None
    texts = context.variables.texts
    return texts.get(f"@{node.name.lower()}" if isinstance(node, exp.Parameter) else node.name.lower())


def _formatted(pattern: str, arguments: list[exp.Expr], context: Context) -> str:
    texts = ["".join(part for part, _ in _parts(argument, context)) for argument in arguments]
    following = iter(texts)

    def filled(mark: re.Match[str]) -> str:
        if mark[2] == "%":
            return "%"
        text = "".join(texts[int(mark[1]) - 1 :][:1]) if mark[1] else next(following, "${value}")
        return "''" if mark[2] in "LT" else text[:10_000]

    return _FORMAT_MARK.sub(filled, pattern)
