"""Rewrites what sqlglot cannot parse into what it can, wherever the lineage is the same."""

from sqlglot.tokenizer_core import Token, TokenType

from headwater.lineage.sql.text.phrases import Phrase
from headwater.lineage.sql.text.script import is_placeholder

_VERBS = {
    "DEL": TokenType.DELETE,
    "INS": TokenType.INSERT,
    "REPLACE": TokenType.INSERT,
    "SEL": TokenType.SELECT,
    "UPD": TokenType.UPDATE,
    "UPSERT": TokenType.INSERT,
}
_AFTER_VERB = frozenset({"DELAYED", "HIGH_PRIORITY", "IGNORE", "LOW_PRIORITY", "QUICK"})
# Words with no bearing on lineage. `*` is any one word, and `(` is all that it encloses.
_IDLE = [
    words.split()
    for words in (
        "OVERRIDING * VALUE",
        "WHERE CURRENT OF *",
        "WITH LABEL *",
        "BULK COLLECT",
        "OPTION (",
        "USE INDEX (",
        "FORCE INDEX (",
    )
]
# Clauses with none either, from which on the rest of the statement can go.
_IDLE_TAILS = [
    words.split()
    for words in (
        "WITH DATA",
        "WITH NO",
        "WITH CHECK",
        "WITH CASCADED",
        "WITH LOCAL",
        "WITH READ",
        "WITH UR",
        "WITH CS",
        "PRIMARY INDEX",
        "UNIQUE PRIMARY",
        "NO PRIMARY",
        "ON COMMIT",
        "DISTRIBUTED BY",
        "DISTRIBUTED RANDOMLY",
        "DISTRIBUTED REPLICATED",
        "DATA INITIALLY",
        "LOG ERRORS",
        "EMIT CHANGES",
        "EMIT ON",
        "FOR UPDATE",
        "FOR READ",
    )
]
_IDLE_STARTS = frozenset(words[0] for words in (*_IDLE, *_IDLE_TAILS))
_TABLE_HINTS = frozenset({"HOLDLOCK", "NOLOCK", "ROWLOCK", "SERIALIZABLE", "TABLOCK", "TABLOCKX", "UPDLOCK"})
_AFTER_FROM_FIRST = ("IGNORE", "OVER", "RESPECT")
_COMPOUND = frozenset("+-*/%&|^")


def repaired(phrase: Phrase) -> Phrase | None:
    """None if there is nothing to repair."""
    mended = phrase
    for repair in (
        _unwrapped,
        _verb,
        _idle,
        _phrases,
        _compound_assignments,
        _insert_head,
        _update_from,
        _merge_delete,
    ):
        mended = repair(mended) if mended else mended
    return None if mended is phrase or not mended else mended


def without_placeholder(phrase: Phrase, offset: int | None) -> tuple[Phrase, Token] | None:
    """A placeholder where parsing stopped stands for a clause, and the rest may be read without it."""
    stop = next((i for i, token in enumerate(phrase.tokens) if token.end >= (offset or 0)), len(phrase) - 1)
    for at in range(stop, max(stop - 3, -1), -1):
        if phrase.word(at) and is_placeholder(phrase.tokens[at].text) and len(phrase) > 1:
            return phrase.without(at, at + 1), phrase.tokens[at]
    return None


def _unwrapped(phrase: Phrase) -> Phrase:
    while phrase.has(0, "(") and phrase.past(0) == len(phrase) and phrase.has(len(phrase) - 1, ")"):
        phrase = phrase.inside(0)
    return phrase


def _verb(phrase: Phrase) -> Phrase:
    if kind := _VERBS.get(phrase.word(0)):
        phrase = phrase.with_tokens([phrase.token(kind, kind.name, 0), *phrase.tokens[1:]])
    verb = phrase.find(("INSERT", "UPDATE", "DELETE", "MERGE"))
    end = verb + 1
    while phrase.word(end) in _AFTER_VERB:
        end += 1
    if phrase.has(end, "TOP", "("):
        end = phrase.after(phrase.past(end + 1), "PERCENT")
    return phrase.without(verb + 1, end) if end > verb + 1 else phrase


def _idle(phrase: Phrase) -> Phrase:
    idle: set[int] = set()
    for at in phrase.outer():
        if at and phrase.words[at] in _IDLE_STARTS:
            for words in _IDLE:
                if all(word in ("*", phrase.word(at + i)) for i, word in enumerate(words)):
                    idle.update(range(at, phrase.past(at + len(words) - 1)))
            if any(phrase.has(at, *words) for words in _IDLE_TAILS):
                idle.update(range(at, len(phrase)))
                break
    for at, word in enumerate(phrase.words):
        if word in _TABLE_HINTS and phrase.has(at - 1, "("):
            idle.update(range(at - 1 - phrase.has(at - 2, "WITH"), phrase.past(at - 1)))
        elif word == "APPROXIMATE" and phrase.has(at + 2, "("):
            idle.add(at)
        elif (
            word in ("FIRST", "LAST")
            and phrase.has(at - 2, ")", "FROM")
            and phrase.word(at + 1) in _AFTER_FROM_FIRST
        ):
            idle.update((at - 1, at))
    if phrase.has(0, "DELETE") and phrase.has(len(phrase) - 1, "ALL"):
        idle.add(len(phrase) - 1)
    return phrase.with_tokens([t for i, t in enumerate(phrase.tokens) if i not in idle]) if idle else phrase


def _phrases(phrase: Phrase) -> Phrase:
    """Teradata's headings and formats go, as in `a AS b (TITLE 'B')`, and `(NAMED b)` becomes an alias."""
    tokens: list[Token] = []
    done = 0
    for at, word in enumerate(phrase.words if {"TITLE", "FORMAT", "NAMED"} & set(phrase.words) else ()):
        if at < done:
            continue
        if word == "TITLE" and phrase.string(at + 1) is not None:
            tokens, done = [*tokens, *phrase.tokens[done:at]], at + 2
        elif word == "(" and phrase.word(at + 1) not in ("SEL", "SELECT", "("):
            items = phrase.inside(at).items()
            named = [item for item in items if item.has(0, "NAMED") and len(item) == 2]
            if named or any(
                item.word(0) in ("TITLE", "FORMAT") and item.string(1) is not None for item in items
            ):
                alias = [phrase.token(TokenType.ALIAS, "AS", at), named[0].tokens[1]] if named else []
                tokens, done = [*tokens, *phrase.tokens[done:at], *alias], phrase.past(at)
    return phrase.with_tokens([*tokens, *phrase.tokens[done:]]) if done else phrase


def _compound_assignments(phrase: Phrase) -> Phrase:
    """`a += b` becomes `a = a + b`."""
    tokens: list[Token] = []
    done = start = 0
    for at in phrase.outer():
        if phrase.words[at] in (",", "SET", "SELECT"):
            start = at + 1
        elif phrase.words[at] in _COMPOUND and phrase.has(at + 1, "=") and phrase.name(start)[1] == at:
            tokens += (*phrase.tokens[done:at], phrase.tokens[at + 1], *phrase.tokens[start : at + 1])
            done = at + 2
    return phrase.with_tokens([*tokens, *phrase.tokens[done:]]) if tokens else phrase


def _insert_head(phrase: Phrase) -> Phrase:
    """Oracle's alias goes, a partition comes before the column list, and a lone record gets parentheses."""
    if (verb := phrase.find(("INSERT",))) == len(phrase):
        return phrase
    at = phrase.name(phrase.after(phrase.after(phrase.after(verb + 1, "OVERWRITE"), "INTO"), "TABLE"))[1]
    if at < len(phrase) and phrase.tokens[at].token_type is TokenType.VAR and phrase.word(at) != "BY":
        phrase = phrase.without(at, at + 1)
    tokens = phrase.tokens
    if phrase.has(at, "("):
        end = phrase.past(at)
        listed = [
            t for i, t in enumerate(tokens[at:end], at) if "." not in (phrase.word(i), phrase.word(i + 1))
        ]
        stop = phrase.past(end + 1) if phrase.has(end, "PARTITION", "(") else end
        if phrase.word(at + 1) not in ("SELECT", "WITH", "(") and (stop > end or len(listed) < end - at):
            phrase = phrase.with_tokens([*tokens[:at], *tokens[end:stop], *listed, *tokens[stop:]])
    return phrase


def _update_from(phrase: Phrase) -> Phrase:
    """Teradata's `UPDATE t FROM … SET …` gets the usual order."""
    source, assignments = phrase.find(("FROM",)), phrase.find(("SET",))
    if not (phrase.has(0, "UPDATE") and source < assignments < len(phrase)):
        return phrase
    where, tokens = phrase.find(("WHERE",), assignments), phrase.tokens
    return phrase.with_tokens(
        [*tokens[:source], *tokens[assignments:where], *tokens[source:assignments], *tokens[where:]]
    )


def _merge_delete(phrase: Phrase) -> Phrase:
    """Oracle's `UPDATE SET … DELETE WHERE c` becomes one more action, `WHEN MATCHED AND c THEN DELETE`."""
    at = phrase.find(("DELETE",))
    if not (phrase.has(0, "MERGE") and phrase.has(at + 1, "WHERE")):
        return phrase
    end, tokens = phrase.find(("WHEN",), at), phrase.tokens
    head = ((TokenType.WHEN, "WHEN"), (TokenType.VAR, "MATCHED"), (TokenType.AND, "AND"))
    action = [
        *(phrase.token(kind, text, at) for kind, text in head),
        *tokens[at + 2 : end],
        phrase.token(TokenType.THEN, "THEN", at),
        tokens[at],
    ]
    return phrase.with_tokens([*tokens[:at], *action, *tokens[end:]])
