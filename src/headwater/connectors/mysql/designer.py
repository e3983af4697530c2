"""The statements that create, alter and drop a MySQL table: always one, since each commits by itself."""

import re

from headwater.connectors import ddl
from headwater.connectors.mysql import columns
from headwater.connectors.mysql.client import Client
from headwater.connectors.structure import (
    Alteration,
    ColumnChange,
    ColumnDesign,
    TableDesign,
    TableInfo,
    primary_key,
)
from headwater.sql.dialects import MYSQL, Dialect
from headwater.sql.lexer import tokens

_TEXTS = re.compile(r"((var)?char(acter)?|(tiny|medium|long)?text|enum|set)\b", re.IGNORECASE)
_OWN_COLLATION = {"COLLATE", "CHARSET", "SET", "BINARY"}
_LARGE = re.compile(r"((tiny|medium|long)?(text|blob)|json)\b", re.IGNORECASE)


class MySqlDesigner:
    # Outside strict mode, a narrower type cuts the values that do not fit.
    opening = ("SET sql_mode = CONCAT(@@sql_mode, ',STRICT_ALL_TABLES'), lock_wait_timeout = 30",)

    def __init__(self, client: Client) -> None:
        self._client = client

    def create(self, schema: str, design: TableDesign) -> list[str]:
        comment = f" {_comment(design.comment)}" if design.comment else ""
        return [ddl.create(MYSQL.quote(schema, design.name), design, MYSQL, _column) + comment]

    def alter(self, alteration: Alteration) -> list[str]:
        table, design = alteration.table, alteration.design
        printed = columns.clauses_of(self._client, table.relation)
        names = {MYSQL.quote(change.old.name): MYSQL.quote(change.new.name) for change in alteration.kept}
        clauses = ["DROP PRIMARY KEY"] if alteration.new_key and primary_key(table) else []
        clauses += [f"DROP COLUMN {MYSQL.quote(name)}" for name in alteration.dropped]
        for change in alteration.kept:
            old = MYSQL.quote(change.old.name)
            if change.retyped or change.new_nullability or change.new_default or change.new_comment:
                clauses.append(f"CHANGE COLUMN {old} {names[old]} {_restated(change, printed[old], names)}")
            elif change.renamed:
                clauses.append(f"RENAME COLUMN {old} TO {names[old]}")
        clauses += [f"ADD COLUMN {_column(column, MYSQL)}" for column in alteration.added]
        if alteration.new_key and design.primary_key:
            clauses.append(f"ADD {ddl.primary_key(design, MYSQL)}")
        if design.comment != table.comment:
            clauses.append(_comment(design.comment))
        if design.name != table.name:
            clauses.append(f"RENAME TO {MYSQL.quote(table.schema_name, design.name)}")
        return [f"ALTER TABLE {table.relation}\n  " + ",\n  ".join(clauses)] if clauses else []

    def drop(self, table: TableInfo) -> list[str]:
        return [f"DROP {table.kind.upper()} {table.relation}"]


def _comment(text: str | None) -> str:
    if text and max(text) > "\uffff":
        raise ddl.cannot("MySQL", f"keep the character {max(text)} in a comment", "leave it out")
    return f"COMMENT {MYSQL.string(text or '')}"


def _default(column: ColumnDesign) -> str:
    if not column.default:
        return ""
    # MySQL gives these types a default only as an expression.
    return (
        f"DEFAULT {f'({column.default})' if _LARGE.match(column.type) else ddl.default_value(column.default)}"
    )


def _null(column: ColumnDesign) -> str:
    # Without the word, a server may make a TIMESTAMP NOT NULL. SERIAL always is.
    return "NULL" if column.nullable and column.type.lower() != "serial" else "NOT NULL"


def _column(column: ColumnDesign, dialect: Dialect) -> str:
    parts = [dialect.quote(column.name), column.type, _null(column), _default(column)]
    return " ".join(filter(None, [*parts, column.comment and _comment(column.comment)]))


def _restated(change: ColumnChange, printed: dict[str, str], names: dict[str, str]) -> str:
    clauses = {
        name: "".join(names.get(token.text, token.text) for token in tokens(text, MYSQL))
        for name, text in printed.items()
    }
    new = change.new
    for name, replaced in (("type", change.retyped), ("default", change.new_default)):
        if not replaced and _is_doubtful(printed, name):
            remedy = f"its {name} may not read back exactly, so use ALTER TABLE in the console"
            raise ddl.cannot("Headwater", f'restate column "{change.old.name}"', remedy)
    if change.retyped:
        clauses["type"] = new.type
        later = {piece.strip().upper() for piece in ddl.pieces(new.type, MYSQL)[1:]}
        if not _TEXTS.match(new.type) or later & _OWN_COLLATION:
            clauses["collation"] = ""
    if change.new_nullability:
        if new.nullable and "AUTO_INCREMENT" in clauses["other"]:
            raise ddl.cannot(
                "MySQL", f'allow NULL in the AUTO_INCREMENT column "{new.name}"', "keep it required"
            )
        clauses["null"] = _null(new)
    if change.new_default or not new.default or (change.retyped and _LARGE.match(new.type)):
        clauses["default"] = _default(new)
    if change.new_comment:
        clauses["comment"] = _comment(new.comment)
    return " ".join(filter(None, clauses.values()))


def _is_doubtful(printed: dict[str, str], clause: str) -> bool:
    """The server prints emoji and some bytes as question marks, and a FLOAT to six digits."""
    digits = re.sub(r"\D", "", printed[clause]).lstrip("0")
    rounded = clause == "default" and printed["type"] == "float" and len(digits) >= 6
    return rounded or bool(re.search("[?\ufffd]", printed[clause]))
