"""Reads the SQL that a target holds: the condition of an overwrite, and the statements around a write."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise, takewhile

from headwater.connectors.protocols import Executable
from headwater.connectors.queries import is_definition
from headwater.engine.context import StepContext
from headwater.errors import BuildError, within
from headwater.spec.endpoints import Target
from headwater.spec.values import Value
from headwater.sql.dialects import MYSQL, ORACLE, POSTGRES, Dialect
from headwater.sql.lexer import Part, tokens
from headwater.sql.statements import Statement, split_statements
from headwater.sql.substitution import substitute
from headwater.sql.tables import split_table_name

_TRANSACTION_CONTROL = {"BEGIN", "START", "COMMIT", "END", "ROLLBACK", "ABORT", "SAVEPOINT", "RELEASE", "XA"}
# What MySQL is known to run inside a transaction. It commits before DDL, and before much else.
_MYSQL_TRANSACTIONAL = {"SELECT", "INSERT", "UPDATE", "DELETE", "REPLACE", "WITH", "(", "SET", "DO", "CALL"}
_MYSQL_TRANSACTIONAL |= {"BEGIN", "SHOW", "USE", "SIGNAL", "PREPARE", "EXECUTE", "DEALLOCATE"}
_LOCKING = {"TRUNCATE", "ALTER", "DROP", "RENAME", "LOCK", "CLUSTER", "REFRESH", "OPTIMIZE"}


@dataclass(frozen=True)
class TargetSql:
    """With parameters in place."""

    dialect: Dialect
    table: tuple[str, ...]
    """The parts of the target's name."""
    where: str | None
    """In parentheses."""
    before: Sequence[Statement]
    after: Sequence[Statement]


def target_sql(target: Target, context: StepContext) -> TargetSql | None:
    if not (target.where or target.before or target.after):
        return None
    dialect = context.connector(target.connection, Executable, "run SQL").dialect
    return sql_in(target, dialect, context.parameters)


def sql_in(target: Target, dialect: Dialect, values: Mapping[str, Value]) -> TargetSql:
    def statements(field: str) -> list[Statement]:
        with within(field):
            script = substitute(getattr(target, field) or "", values, dialect)
            return [_checked(statement, dialect) for statement in split_statements(script, dialect)]

    with within("where"):
        where = one_condition(substitute(target.where, values, dialect), dialect) if target.where else None
    table = split_table_name(target.table or "")
    return TargetSql(dialect, table, where, statements("before"), statements("after"))


def commits(statement: Statement, dialect: Dialect) -> bool:
    """Whether the database ends the open transaction to run it."""
    words = _words(statement.sql, dialect)
    if dialect is ORACLE:
        return is_definition(statement.sql, dialect)
    temporary = words[:2] in (["CREATE", "TEMPORARY"], ["DROP", "TEMPORARY"])
    return dialect is MYSQL and not (temporary or _MYSQL_TRANSACTIONAL.intersection(words[:1]))


def locked_table(statement: Statement, tables: Sequence[str], dialect: Dialect) -> str | None:
    """One of the tables, by their full names, whose readers the statement would shut out."""
    words = _words(statement.sql, dialect)
    if dialect not in (POSTGRES, MYSQL) or not _LOCKING.intersection(words[:1]):
        return None
    # Past these words stand columns and options.
    subjects = takewhile(lambda word: word not in ("ADD", "ALTER", "DROP", "RENAME"), words[1:])
    names: list[str] = []
    for previous, word in pairwise(["", *subjects]):
        if word != ".":
            qualifier = names.pop() if previous == "." and names else ""
            names.append(qualifier + "." + word.strip('"`'))
    return next((table for table in tables if f".{table}".upper().endswith(tuple(names))), None)


def _words(sql: str, dialect: Dialect) -> list[str]:
    return [t.text.upper() for t in tokens(sql, dialect) if t.part not in (Part.SPACE, Part.COMMENT)]


def one_condition(sql: str, dialect: Dialect) -> str:
    words, depth = _words(sql, dialect), 0
    for word in words:
        depth += (word == "(") - (word == ")")
        if depth < 0:
            break
    if depth or not words or ";" in words or words[0] == "WHERE":
        raise BuildError("expected one condition, with its parentheses in pairs and without WHERE or ;")
    # It may end in a comment.
    return f"({sql}\n)"


def _checked(statement: Statement, dialect: Dialect) -> Statement:
    words = _words(statement.sql, dialect)
    controls = _TRANSACTION_CONTROL.intersection(words[:1]) and words[:3] != ["BEGIN", "NOT", "ATOMIC"]
    controls = controls and not (dialect is ORACLE and words[0] == "BEGIN")
    # MySQL's LOCK TABLES would shut the write out of its own tables.
    unfit = dialect is MYSQL and (
        words[:1] in (["LOCK"], ["LOAD"]) or (words[:1] == ["SET"] and "AUTOCOMMIT" in words)
    )
    if controls or unfit or words[:2] == ["PREPARE", "TRANSACTION"]:
        raise BuildError(
            f"{words[0]} on line {statement.line} cannot run here, since the write has a transaction "
            "of its own; leave it out, or use a sql step"
        )
    return statement
