"""The header of a procedure, function, trigger, package or task: what it is called, takes and returns."""

import re
from typing import NamedTuple

from headwater.lineage.sql.context import Context
from headwater.lineage.sql.procedures.blocks import Routine
from headwater.lineage.sql.statements.column_lists import entries
from headwater.lineage.sql.text.phrases import Phrase

KINDS = frozenset(
    {"EVENT", "FUNCTION", "MACRO", "PACKAGE", "PIPE", "PROC", "PROCEDURE", "RULE", "TASK", "TRIGGER"}
)
_BODY_STARTS = frozenset(
    "BEGIN CALL DECLARE DELETE DO IF INSERT MERGE REPLACE RETURN SELECT SET TRUNCATE UPDATE WITH".split()
)
_SQL_LANGUAGES = frozenset({"", "PLPGSQL", "SQL"})
_AFTER_RETURN_TYPE = (
    "%",
    "AS",
    "AUTHID",
    "DETERMINISTIC",
    "IS",
    "PARALLEL_ENABLE",
    "PIPELINED",
    "RESULT_CACHE",
)
_NAMES_TABLES = re.compile(
    r"\b(CALL|COPY|CREATE|DELETE|EXECUTE|INSERT|MERGE|SELECT|TRUNCATE|UPDATE)\b", re.IGNORECASE
)


class Header(NamedTuple):
    routine: Routine
    parameters: Phrase
    body: int
    """The position of the body, which is the phrase's length if there is none."""
    quoted: bool
    """The body is one string."""
    declares: bool
    """Declarations come first, with no DECLARE."""
    language: str
    returns_trigger: bool
    table_at: int | None
    """Of a trigger."""
    result_at: int | None
    """Of the columns of `RETURNS @t TABLE (…)`."""


def header(context: Context, phrase: Phrase, kind_at: int) -> Header:
    kind = phrase.word(kind_at)
    start = phrase.after(phrase.after(kind_at + 1, "BODY"), "IF", "NOT", "EXISTS")
    name, at = context.name(phrase, start)
    table_at = None
    if kind in ("RULE", "TRIGGER"):
        table_at = phrase.find(("TO" if kind == "RULE" else "ON",), at) + 1
        at = phrase.name(table_at)[1]
    body, marker = _body(phrase, at, transact=context.habits.transact)
    if kind == "RULE":
        body = (
            phrase.after(phrase.after(phrase.after(body, "ALSO"), "INSTEAD"), "NOTHING")
            if marker == "DO"
            else len(phrase)
        )
    parameters = (
        phrase.inside(at) if phrase.has(at, "(") else phrase[at : at + (body - at - 1) * phrase.has(at, "@")]
    )

    routine = Routine(name, is_procedure=kind not in ("FUNCTION", "MACRO"), is_package=kind == "PACKAGE")
    result_at = None
    returns = phrase[:body].find(("RETURNS",), at)
    table = phrase[:body].find(("TABLE", "SETOF"), returns)
    if not routine.is_procedure and (
        table < body or phrase.has(kind_at - 1, "TABLE") or phrase.has(body, "TABLE")
    ):
        routine.returns_rows = True
        body = phrase.after(body, "TABLE") if kind == "MACRO" else body
        if phrase.has(returns + 1, "@"):
            routine.result_table, result_at = context.name(phrase, returns + 1)[0], table + 1
        elif phrase.has(table + 1, "(") and table < body:
            routine.columns = tuple(context.column_at(e, 0)[0] for e in entries(phrase.inside(table + 1)))

    quoted = phrase.string(body) is not None
    said = (phrase if quoted else phrase[:body]).find(("LANGUAGE",), at) + 1
    language = (
        phrase.tokens[said].text.upper() if said < len(phrase) and phrase.has(said - 1, "LANGUAGE") else ""
    )
    declares = (
        marker in ("AS", "IS")
        and not (quoted or context.habits.transact)
        and phrase.word(body) not in _BODY_STARTS | {"(", "COPY"}
    )
    return Header(
        routine,
        parameters,
        body,
        quoted,
        declares,
        language,
        phrase.has(returns + 1, "TRIGGER"),
        table_at,
        result_at,
    )


def trigger_function(phrase: Phrase) -> str | None:
    """The name after PostgreSQL's `EXECUTE FUNCTION`."""
    at = phrase.find(("EXECUTE",))
    parts = phrase.name(at + 2)[0] if phrase.word(at + 1) in ("FUNCTION", "PROCEDURE") else None
    return parts[-1].name.lower() if parts else None


def has_statements(found: Header, phrase: Phrase, context: Context) -> bool:
    """Whether the body is SQL that can write a table or give rows. One that is not SQL is reported."""
    routine, text = found.routine, phrase.string(found.body) or ""
    # With no language, a string of one word is the name of a class.
    named = found.quoted and not found.language and len(text.split()) < 2
    if named or found.language not in _SQL_LANGUAGES:
        if routine.is_procedure and not context.running:
            context.issues.append(
                phrase.issue("the body of this procedure is not SQL", phrase.offset(found.body))
            )
        return False
    if routine.is_procedure or routine.returns_rows or found.returns_trigger:
        return True
    # A function that reads and writes no table has its arguments for its lineage.
    if found.quoted:
        return _NAMES_TABLES.search(text) is not None
    return bool({"BEGIN", "SELECT"} & set(phrase.words)) or (
        found.declares and "RETURN" in phrase.words[: found.body]
    )


def _body(phrase: Phrase, start: int, *, transact: bool) -> tuple[int, str]:
    """Where the body starts, and the word that marks it."""
    for at in phrase.outer(start):
        word = phrase.words[at]
        if not phrase.is_keyword(at):
            continue
        if word in ("AS", "IS") and not _names_something(phrase, at):
            return at + 1, word
        if word in _BODY_STARTS and not transact and not _is_attribute(phrase, at):
            labelled = word == "BEGIN" and phrase.has(at - 1, ":")
            return (at + 1, word) if word == "DO" else (at - 2 * labelled, "")
    return len(phrase), ""


def _names_something(phrase: Phrase, at: int) -> bool:
    """The AS of `EXECUTE AS OWNER`, `REFERENCING NEW AS n` and `@day AS DATE`."""
    if phrase.has(at - 2, "RETURNS", "TABLE"):
        return False
    return phrase.word(at - 1) in ("EXECUTE", "EXEC", "NEW", "OLD", "ROW", "TABLE") or phrase.has(at - 2, "@")


def _is_attribute(phrase: Phrase, at: int) -> bool:
    """`CHARACTER SET`, `SET search_path`, `WITH CONNECTION`, and Oracle's `RETURN type IS`."""
    match phrase.word(at):
        case "SET":
            body = phrase.find(("AS",), at) + 1
            return phrase.has(at - 1, "CHARACTER") or phrase.string(body) is not None
        case "RETURN":
            return phrase.word(phrase.name(at + 1)[1]) in _AFTER_RETURN_TYPE
        case "WITH":
            return not phrase.has(at + 2, "AS", "(")
    return False
