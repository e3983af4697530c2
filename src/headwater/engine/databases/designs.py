"""Checks a design, and works out how it differs from the table that is there."""

import hashlib
from collections.abc import Callable
from dataclasses import replace

from headwater.connectors.statements import check_name
from headwater.connectors.structure import Alteration, ColumnChange, primary_key
from headwater.engine.databases import fragments, naming
from headwater.engine.databases.inputs import check_range, check_text
from headwater.engine.databases.model import ColumnDesign, ColumnInfo, TableDesign, TableInfo
from headwater.errors import BuildError, DefinitionError, quoted
from headwater.sql.dialects import Dialect
from headwater.sql.tables import find_name

MOST_COLUMNS = 2_000
Spelling = Callable[[str], str]


def checked(design: TableDesign, table: TableInfo | None, dialect: Dialect, spelt: Spelling) -> TableDesign:
    """The design as it is to be built. What it keeps of `table` stays exactly as the database spells it."""
    check_range(len(design.columns), 1, MOST_COLUMNS, "the number of columns")
    name = design.name if table and design.name == table.name else _name(design.name, "table", dialect, spelt)
    if naming.is_ours(name):
        raise DefinitionError("the names that begin with _headwater are kept for Headwater's own tables")
    existing = {column.name: column for column in table.columns} if table else {}
    columns = []
    for column in design.columns:
        old = existing[naming.find_column(table, column.was)] if table and column.was is not None else None
        columns.append(_column(column, old, dialect, spelt))
    names = [column.name for column in columns]
    _check_once(
        [name if dialect.case_sensitive_columns else name.lower() for name in names], "is named twice"
    )
    _check_once([column.was for column in columns if column.was], "is continued twice")
    given = [column.name for column in design.columns]
    key = [names[given.index(_key_column(part, given))] for part in design.primary_key]
    _check_once(key, "is in the primary key twice")
    columns = [replace(column, nullable=False) if column.name in key else column for column in columns]
    return TableDesign(name, columns, key, _comment(design.comment, table.comment if table else None))


def revision(table: TableInfo) -> str:
    """It changes with all that a design would put back."""
    key = primary_key(table)
    return hashlib.sha256(repr((table.columns, key and key.columns, table.comment)).encode()).hexdigest()[:16]


def _name(name: str, what: str, dialect: Dialect, spelt: Spelling) -> str:
    check_text(name, f"the name of a {what}")
    if not name.strip():
        raise DefinitionError(f"a {what} needs a name")
    check_name(spelt(name), dialect)
    return spelt(name)


def _comment(text: str | None, old: str | None) -> str | None:
    check_text(text or "", "a comment")
    return old if (text or "") == (old or "") else text or None


def _key_column(name: str, known: list[str]) -> str:
    if found := find_name(name, known):
        return found
    raise DefinitionError(f"the primary key names {quoted(name)}, which is not a column of the design")


def _check_once(names: list[str], fault: str) -> None:
    seen = set()
    for name in names:
        if name in seen:
            raise DefinitionError(f'column "{name}" {fault}')
        seen.add(name)


def _column(column: ColumnDesign, old: ColumnInfo | None, dialect: Dialect, spelt: Spelling) -> ColumnDesign:
    name = column.name if old and column.name == old.name else _name(column.name, "column", dialect, spelt)
    native, default = column.type.strip(), (column.default or "").strip() or None
    if old and _same_type(native, old.type):
        native = old.type
    else:
        fragments.check_type(native, name, dialect)
    if default and not (old and default == old.default):
        fragments.check_default(default, name, dialect)
    comment = _comment(column.comment, old.comment if old else None)
    return ColumnDesign(name, native, column.nullable, default, comment, old.name if old else None)


def _same_type(given: str, existing: str) -> bool:
    if any(mark in existing for mark in "'\""):
        return given == existing
    return given.lower().replace(" ", "") == existing.lower().replace(" ", "")


def alteration(table: TableInfo, design: TableDesign) -> Alteration:
    existing = {column.name: column for column in table.columns}
    kept = [ColumnChange(existing[column.was], column) for column in design.columns if column.was is not None]
    added = [column for column in design.columns if column.was is None]
    new_names = {change.old.name: change.new.name for change in kept}
    dropped = [name for name in existing if name not in new_names]
    for column in added:
        if column.name in dropped:
            raise BuildError(
                f'column "{column.name}" would be dropped and added again, and lose its values; '
                "to keep them, give its name as was; to lose them, drop it first"
            )
    if list(new_names) != [name for name in existing if name in new_names]:
        raise BuildError("the order of the existing columns cannot be changed")
    _check_keys_survive(table, dropped)
    key = primary_key(table)
    old_key = [new_names.get(name) for name in key.columns] if key else []
    return Alteration(table, design, dropped, kept, added, old_key != list(design.primary_key))


def _check_keys_survive(table: TableInfo, dropped: list[str]) -> None:
    """PostgreSQL would drop the whole key in silence, and MySQL would narrow it."""
    for key in table.keys:
        lost = [name for name in key.columns if name in dropped]
        if key.kind != "primary" and 0 < len(lost) < len(key.columns):
            what = "index" if key.kind == "index" else f"{key.kind} key"
            raise BuildError(
                f'column "{lost[0]}" is part of the {what} on ({", ".join(key.columns)}); drop that first'
            )
