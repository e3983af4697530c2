"""The names of the tables in a statement that could not be bound, read from its tokens alone."""

from sqlglot.tokenizer_core import TokenType

from headwater.lineage.catalog import Name
from headwater.lineage.sql.context import Context
from headwater.lineage.sql.text.phrases import SIGILS, Phrase

_READERS = frozenset({"DELETE", "MERGE", "SEL", "SELECT", "UPDATE"})
_CHANGERS = frozenset({"DELETE", "INSERT", "MERGE", "REPLACE", "UPDATE", "UPSERT"})
_BEFORE_TARGET = frozenset({"EXISTS", "FROM", "IF", "IGNORE", "INTO", "NOT", "ONLY", "OVERWRITE", "TABLE"})
_END_OF_FROM = frozenset(
    {
        "EXCEPT",
        "GROUP BY",
        "HAVING",
        "INTERSECT",
        "LIMIT",
        "ORDER BY",
        "QUALIFY",
        "SET",
        "UNION",
        "VIEW",
        "WHEN",
    }
    | {"WHERE", "WINDOW"}
)
_NOT_NAMES = _READERS | _END_OF_FROM | {"LATERAL", "TABLE", "UNNEST", "VALUES", "WITH"}


def salvage(phrase: Phrase, context: Context) -> tuple[Name | None, list[Name]]:
    """The table that is written, if any, and those that are read."""
    words = phrase.words
    ctes = {token.text.lower() for at, token in enumerate(phrase.tokens) if phrase.has(at + 1, "AS", "(")}
    target, target_at = _target(phrase, context)
    sources: list[Name] = []
    # For each open parenthesis, the clause that it is in: the FROM of EXTRACT names no table.
    clauses = ["SELECT" if words[:1] == ["FROM"] else ""]
    for at, word in enumerate(words):
        if word == "(":
            clauses.append("")
        elif word == ")" and len(clauses) > 1:
            clauses.pop()
        elif word in _READERS or (word in _END_OF_FROM and clauses[-1]):
            clauses[-1] = "SELECT"
        lists = word in ("FROM", "JOIN", "USING") and clauses[-1] and not phrase.has(at - 1, "DISTINCT")
        if lists or (word == "," and clauses[-1] == "FROM") or phrase.has(at - 1, "(", "TABLE"):
            clauses[-1] = "FROM" if word != "TABLE" else clauses[-1]
            name, end = _name(phrase, phrase.after(at + 1, "ONLY"), context)
            if (
                name
                and at + 1 != target_at
                and not phrase.has(end, "(")
                and (len(name) > 1 or name[0].lower() not in ctes)
            ):
                sources.append(name)
    return target or None, sources


def _target(phrase: Phrase, context: Context) -> tuple[Name, int]:
    if phrase.has(0, "CREATE"):
        at = phrase.find(("TABLE", "VIEW")) + 1
    else:
        at = phrase.find(_CHANGERS | {"INTO"}) + 1
        at = len(phrase) if phrase.has(at, "(") or phrase.has(at - 2, "FOR") else at
    while phrase.word(at) in _BEFORE_TARGET:
        at += 1
    return _name(phrase, at, context)[0], at


def _name(phrase: Phrase, at: int, context: Context) -> tuple[Name, int]:
    plain = (
        at < len(phrase)
        and phrase.word(at) not in _NOT_NAMES
        and phrase.tokens[at].token_type is not TokenType.NUMBER
    )
    if not (plain and (phrase.is_name(at) or phrase.word(at) in SIGILS) and phrase.name(at)[0]):
        return (), at
    return context.name(phrase, at)
