"""Where a statement ends when no semicolon says so: always in T-SQL, and elsewhere by a slip."""

from headwater.lineage.sql.text.phrases import Phrase

_CHANGES = frozenset({"INSERT", "UPDATE", "DELETE", "MERGE"})
_STARTERS = _CHANGES | frozenset(
    """
    ALTER BEGIN BREAK BULK CLOSE COMMIT CONTINUE CREATE DBCC DEALLOCATE DECLARE DENY DROP ELSE END EXEC
    EXECUTE FETCH GOTO GRANT IF OPEN PRINT RAISERROR RETURN REVOKE ROLLBACK SAVE SELECT SET THROW TRUNCATE
    USE WAITFOR WHILE WITH
    """.split()
)
# After these, a word that could start a statement does not.
_LEADS_ON = frozenset(
    """
    , = + - * / ( AFTER ALL AND AS BULK BY DENY DISTINCT DO EXCEPT FOR GRANT INTERSECT KEY MINUS OF OR
    REVOKE SELECT THEN UNION WHERE WITH
    """.split()
)
_OBJECTS = frozenset({"FUNCTION", "INDEX", "PROC", "PROCEDURE", "SCHEMA", "TABLE", "TRIGGER", "VIEW"})
_FIRM = {
    ("INSERT", "INTO"),
    ("INSERT", "OVERWRITE"),
    ("MERGE", "INTO"),
    ("DELETE", "FROM"),
    ("DROP", "TABLE"),
}
_ALONE = frozenset({"BREAK", "CONTINUE"})


def statement_end(phrase: Phrase, start: int, *, at_lines: bool = False, firm: bool = False) -> int:
    """With `at_lines`, the next statement is looked for only at the start of a line.

    With `firm`, it must start with words that can be nothing else, such as INSERT INTO.
    """
    verb = phrase.word(start)
    if verb in _ALONE and not at_lines:
        return start + 1
    awaits = verb if verb in ("WITH", "INSERT", "UPDATE") else ""
    for at in phrase.outer(start):
        word = phrase.words[at]
        if at == start or not phrase.is_keyword(at):
            continue
        if word == "VALUES" or (word == "(" and phrase.word(at + 1) == "SELECT" and awaits == "INSERT"):
            awaits = ""
        elif not at_lines and _is_label(phrase, at):
            return at
        elif word in _STARTERS:
            if awaits == "WITH" and (word in _CHANGES or word == "SELECT"):
                verb, awaits = word, word if word in ("INSERT", "UPDATE") else ""
            elif (awaits, word) in (("INSERT", "SELECT"), ("UPDATE", "SET")) or (
                awaits == "INSERT" and word.startswith("EXEC")
            ):
                awaits = ""
            elif awaits == "INSERT" and word == "WITH":
                awaits = "WITH" if _is_cte(phrase, at) else awaits
            elif phrase.word(at - 1) == "AS" and word == "WITH":
                awaits = "WITH"
            elif (
                _starts(phrase, at, verb)
                and (not at_lines or phrase.starts_line(at))
                and (not firm or _is_firm(phrase, at, verb))
            ):
                return at
    return len(phrase)


def _starts(phrase: Phrase, at: int, verb: str) -> bool:
    word, before, following = phrase.word(at), phrase.word(at - 1), phrase.word(at + 1)
    if (
        before in _LEADS_ON
        and not (before == "ALL" and word != "SELECT")
        and not (before == "*" and verb != "SET")
    ):
        return False
    match word:
        case "WITH":
            return _is_cte(phrase, at)
        case "SET":
            return verb != "ALTER" and before not in ("UPDATE", "DELETE", "CHARACTER")
        case "UPDATE" | "DELETE":
            return following != "(" and not (before == "ON" and verb in ("CREATE", "ALTER"))
        case "MERGE":
            return following != "JOIN" and verb != "ALTER"
        case "IF":
            exists = phrase.after(at + 1, "NOT")
            return not (phrase.has(exists, "EXISTS") and not phrase.has(exists + 1, "("))
        case "DROP" | "ALTER":
            return verb != "ALTER" or following in _OBJECTS
        case "FETCH":
            return (before not in ("ROW", "ROWS") and verb not in ("SELECT", "INSERT")) or _fetches(
                phrase, at
            )
    return True


def _is_firm(phrase: Phrase, at: int, verb: str) -> bool:
    word, following = phrase.word(at), phrase.word(at + 1)
    if verb in ("SET", "USE", "COMMIT", "RESET") and word in ("SELECT", "WITH", "SET", "BEGIN", "DECLARE"):
        return phrase.word(at - 1) != ":="
    if word == "UPDATE":
        return phrase.has(phrase.name(at + 1)[1], "SET")
    return word == "CREATE" or (word, following) in _FIRM


def _fetches(phrase: Phrase, at: int) -> bool:
    """Whether FETCH reads a cursor, and is not a query's `FETCH NEXT 10 ROWS`."""
    return phrase.word(at + 1) not in ("FIRST", "NEXT") or phrase.has(at + 2, "FROM")


def _is_cte(phrase: Phrase, at: int) -> bool:
    name = phrase.after(at + 1, "RECURSIVE")
    after = phrase.past(name + 1) if phrase.has(name + 1, "(") else name + 1
    return phrase.is_name(name) and phrase.has(after, "AS", "(")


def _is_label(phrase: Phrase, at: int) -> bool:
    return (
        phrase.has(at + 1, ":")
        and phrase.is_name(at)
        and phrase.starts_line(at)
        and phrase.starts_line(at + 2)
    )
