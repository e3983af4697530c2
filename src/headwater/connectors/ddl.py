"""What the designers of tables have in common: writing a definition, and reading one back."""

import re
from collections.abc import Callable, Sequence

from headwater.connectors.structure import Alteration, ColumnChange, ColumnDesign, TableDesign
from headwater.errors import BuildError
from headwater.sql.dialects import Dialect
from headwater.sql.lexer import Part, tokens

_CONSTANT = re.compile(
    r"[-+]?\d+(\.\d+)?|[bx]?'([^'\\]|'')*+'|null|true|false|(current_timestamp|now)(\(\d?\))?", re.IGNORECASE
)


def default_value(expression: str) -> str:
    """In parentheses, an expression cannot go on into another clause."""
    return expression if _CONSTANT.fullmatch(expression) else f"({expression})"


def column(design: ColumnDesign, dialect: Dialect) -> str:
    default = f" DEFAULT {default_value(design.default)}" if design.default else ""
    return f"{dialect.quote(design.name)} {design.type}{'' if design.nullable else ' NOT NULL'}{default}"


def primary_key(design: TableDesign, dialect: Dialect) -> str:
    return f"PRIMARY KEY ({dialect.quote_all(design.primary_key)})"


def create(
    relation: str,
    design: TableDesign,
    dialect: Dialect,
    define: Callable[[ColumnDesign, Dialect], str] = column,
) -> str:
    parts = [define(each, dialect) for each in design.columns]
    parts += [primary_key(design, dialect)] if design.primary_key else []
    return f"CREATE TABLE {relation} (\n  " + ",\n  ".join(parts) + "\n)"


def renames(kept: Sequence[ColumnChange], dialect: Dialect) -> list[str]:
    """Clauses that run one at a time. Where columns trade names, they go by way of spare ones."""
    steps = [(change.old.name, change.new.name) for change in kept if change.renamed]
    leaving = {old.casefold() for old, _ in steps}
    if any(new.casefold() in leaving - {old.casefold()} for old, new in steps):
        spare = [(old, f"_headwater_{number}", new) for number, (old, new) in enumerate(steps)]
        steps = [(old, via) for old, via, _ in spare] + [(via, new) for _, via, new in spare]
    return [f"RENAME COLUMN {dialect.quote(old)} TO {dialect.quote(new)}" for old, new in steps]


def column_clauses(
    change: ColumnChange, dialect: Dialect, new_type: Callable[[ColumnChange], str]
) -> list[str]:
    actions = []
    # An old default may not fit the new type.
    if change.new_default and change.old.default and (change.retyped or not change.new.default):
        actions.append("DROP DEFAULT")
    if change.retyped:
        actions.append(f"TYPE {new_type(change)}")
    if change.new_default and change.new.default:
        actions.append(f"SET DEFAULT {default_value(change.new.default)}")
    if change.new_nullability:
        actions.append("DROP NOT NULL" if change.new.nullable else "SET NOT NULL")
    return [f"ALTER COLUMN {dialect.quote(change.new.name)} {action}" for action in actions]


def _comment(subject: str, text: str | None, dialect: Dialect) -> str:
    return f"COMMENT ON {subject} IS {dialect.literal(text)}"


def _column_comments(relation: str, columns: Sequence[ColumnDesign], dialect: Dialect) -> list[str]:
    return [_comment(f"COLUMN {relation}.{dialect.quote(c.name)}", c.comment, dialect) for c in columns]


def create_with_comments(relation: str, design: TableDesign, dialect: Dialect) -> list[str]:
    return [
        create(relation, design, dialect),
        *_column_comments(relation, [each for each in design.columns if each.comment], dialect),
        *([_comment(f"TABLE {relation}", design.comment, dialect)] if design.comment else []),
    ]


def alter_with_comments(alteration: Alteration, clauses: Sequence[str], dialect: Dialect) -> list[str]:
    """A statement for each clause, then the comments, and last the table's new name."""
    table, design = alteration.table, alteration.design
    commented = [change.new for change in alteration.kept if change.new_comment]
    commented += [each for each in alteration.added if each.comment]
    statements = [f"ALTER TABLE {table.relation} {clause}" for clause in clauses]
    statements += _column_comments(table.relation, commented, dialect)
    if design.comment != table.comment:
        statements.append(_comment(f"TABLE {table.relation}", design.comment, dialect))
    if design.name != table.name:
        statements.append(f"ALTER TABLE {table.relation} RENAME TO {dialect.quote(design.name)}")
    return statements


def cannot(product: str, what: str, remedy: str = "make a new table and copy the rows") -> BuildError:
    return BuildError(f"{product} cannot {what}; {remedy}")


def pieces(sql: str, dialect: Dialect) -> list[str]:
    """Its tokens, where whatever stands in parentheses or brackets is one. Each keeps the space before it."""
    found, start, depth = [], 0, 0
    for token in tokens(sql, dialect):
        if token.part is Part.SIGN:
            depth += (token.text in "([") - (token.text in ")]")
        if depth == 0 and token.part is not Part.SPACE:
            end = token.start + len(token.text)
            found.append(sql[start:end])
            start = end
    return found


def definitions(create_table: str, dialect: Dialect) -> list[list[str]]:
    """The pieces of each column and constraint, in a statement that the database printed."""
    body = next((piece for piece in map(str.strip, pieces(create_table, dialect)) if piece[0] == "("), "")
    found: list[list[str]] = [[]]
    for piece in pieces(body[1:-1], dialect):
        if piece.strip() == ",":
            found.append([])
        else:
            found[-1].append(piece)
    return found


def split_collation(column_type: str, dialect: Dialect) -> tuple[str, str]:
    """The type itself, and its COLLATE clause if it has one."""
    parts = pieces(column_type, dialect)
    at = next((n for n, piece in enumerate(parts) if piece.strip().upper() == "COLLATE"), len(parts))
    return "".join(parts[:at]), "".join(parts[at:])
