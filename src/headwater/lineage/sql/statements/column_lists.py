"""The columns in DDL, read from its tokens.

Each product has clauses of its own there, more than any grammar knows, and lineage needs almost none.
"""

from collections.abc import Iterator
from typing import NamedTuple

from sqlglot.parser import Parser
from sqlglot.tokens import Tokenizer

from headwater.lineage.sql.context import Context
from headwater.lineage.sql.text.phrases import Phrase

_KEYS = frozenset({"CHECK", "EXCLUDE", "FULLTEXT", "INDEX", "KEY", "PROJECTION", "SPATIAL", "UNIQUE"})
_NEVER_COLUMNS = [
    words.split()
    for words in (
        "CONSTRAINT",
        "PRIMARY KEY",
        "FOREIGN KEY",
        "WATERMARK FOR",
        "PERIOD FOR",
        "SUPPLEMENTAL LOG",
        "SHARD KEY",
        "SORT KEY",
    )
]
_GENERIC_TYPES = frozenset({"ARRAY", "MAP", "MULTISET", "ROW", "STRUCT", "UNIONTYPE"})
_AFTER_EXPRESSION = frozenset({"CODEC", "COMMENT", "PERSISTED", "STORED", "TTL", "VIRTUAL", "FIRST", "AFTER"})


class Declared(NamedTuple):
    name: str
    typed: bool
    expression: Phrase | None
    """Of a computed column."""
    metadata: bool
    unlisted: bool
    """An INSERT with no column list passes over it."""


def entries(listed: Phrase) -> Iterator[Phrase]:
    """The parts of a list, where the commas of `MAP<a, b>` separate nothing."""
    start = depth = 0
    for at in listed.outer():
        word = listed.words[at]
        if word == "<" and (depth or listed.word(at - 1) in _GENERIC_TYPES):
            depth += 1
        elif depth and word and set(word) == {">"}:
            depth = max(depth - len(word), 0)
        elif word == "," and not depth:
            if at > start:
                yield listed[start:at]
            start = at + 1
    if start < len(listed):
        yield listed[start:]


def is_constraint(entry: Phrase) -> bool:
    words = " ".join(entry.words[:2]).split()
    if any(words[: len(start)] == start for start in _NEVER_COLUMNS):
        return True
    if entry.word(0) not in _KEYS or len(entry) == 1:
        return False
    # `key varchar(10)` is a column, and `KEY by_name (name)` is not.
    if entry.has(1, "(") or entry.word(1) in ("INDEX", "KEY", "USING", "CLUSTERED", "NONCLUSTERED"):
        return True
    typed = Tokenizer.KEYWORDS.get(entry.word(1)) in Parser.TYPE_TOKENS or entry.word(1) in _GENERIC_TYPES
    if typed and not (
        entry.has(2, "(")
        and entry.is_name(3)
        and entry.word(1) not in _GENERIC_TYPES
        and entry.word(3) != "MAX"
    ):
        return False
    return (
        entry.find(("(", "TYPE", "USING"), 2) < len(entry)
        and not entry.word(3).isdigit()
        and not entry.has(1, "AS")
    )


def declared(context: Context, entry: Phrase) -> Declared | None:
    """None for a key, an index or a watermark."""
    if is_constraint(entry) or not (entry.is_name(0) or entry.string(0) or entry.word(0)[:1].isdigit()):
        return None
    name, end = context.column_at(entry, 0)
    words = {entry.words[at] for at in entry.outer(end)}
    expression = _expression(entry, end)
    metadata = "METADATA" in words
    unlisted = expression is not None or (metadata and "VIRTUAL" in words) or "IDENTITY" in words
    typed = end < len(entry) and entry.word(end) not in ("COMMENT", "OPTIONS", "WITH")
    return Declared(name, typed, expression, metadata, unlisted)


def _expression(entry: Phrase, name_end: int) -> Phrase | None:
    """What a column is computed from: `a AS b + 1`, `a INT GENERATED ALWAYS AS (b + 1) STORED`."""
    mark = entry.find(("AS", "MATERIALIZED", "ALIAS"), name_end)
    start = mark + 1
    if start >= len(entry) or entry.has(start, "IDENTITY") or (entry.has(start, "ROW") and mark > name_end):
        return None
    if mark > name_end and entry.has(mark, "AS", "("):
        return entry[start : entry.past(start)]
    for at in entry.outer(start):
        # After an operator such a word is a column's name.
        follows_operand = entry.word(at - 1) in ("", ")", "]") or entry.word(at - 1)[-1].isalnum()
        if at > start and entry.words[at] in _AFTER_EXPRESSION and follows_operand:
            return entry[start:at]
    return entry[start:]
