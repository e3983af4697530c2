"""SQL in strings: what an expression builds, as far as the script's own text settles it."""

import re
from collections.abc import Callable

from sqlglot import exp

from headwater.lineage.limits import MAX_STATEMENT_CHARACTERS
from headwater.lineage.sql.context import Context
from headwater.lineage.sql.functions import name_of
from headwater.lineage.sql.procedures.bindings import numbered
from headwater.lineage.sql.text.phrases import Phrase
from headwater.lineage.sql.text.script import Script

_STRINGS = (exp.National, exp.RawString, exp.Heredoc, exp.ByteString, exp.UnicodeString)
_QUOTING = frozenset({"quote_ident", "quotename"})
_FORMAT_MARK = re.compile(r"%(?:(\d+)\$)?([sILdtT%])")


class Dynamic:
    """`run` binds a script inside the one at hand."""

    def __init__(self, context: Context, run: Callable[[Script], None]) -> None:
        self._context, self._run = context, run

    def run(self, source: Phrase) -> None:
        if len(source) == 1 and source.string(0) is not None:
            self.run_string(source, 0)
        else:
            self.run_script(self.script(source))

    def run_script(self, script: Script | None) -> None:
        if script:
            self._run(script)
        else:
            self._context.unknown(None, "the SQL that is run here is unknown")

    def run_string(self, phrase: Phrase, at: int) -> None:
        self._run(phrase.script_in(at))

    def script(self, source: Phrase, *, binds: bool = False) -> Script | None:
        """The SQL that an expression builds. None if nothing of it is known."""
        binds |= source.find(("USING",)) < len(source)
        source = source[: source.find(("INTO", "USING", "AT", "WITH", "BULK"))]
        if not (found := text_of(self._context.parse(source, expression=True), self._context)):
            return None
        if not found[1]:
            self._context.unknown(
                None, "this SQL is put together as it runs, so it may do more than is shown"
            )
        return Script(
            numbered(found[0]) if binds else found[0],
            source.script,
            source.start + source.offset(),
            verbatim=False,
        )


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
