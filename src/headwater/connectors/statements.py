"""SQL that the database connectors have in common."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from datetime import date
from itertools import pairwise
from typing import Any

from headwater.connectors.protocols import REPLACED, Load, ReadRequest, Refused
from headwater.errors import BuildError, HeadwaterError, suggestion, within
from headwater.spec.endpoints import Endpoint, Source
from headwater.sql.dialects import Dialect
from headwater.sql.statements import split_statements
from headwater.sql.tables import Column, Native, Table, column_position, split_table_name
from headwater.sql.types import Kind, LogicalType

STATE_TABLE = "_headwater_state"

Query = Callable[[str], Sequence[Sequence[Any]]]


def table_name(endpoint: Endpoint) -> tuple[str, ...]:
    if endpoint.table is None:
        raise BuildError(
            f'connection "{endpoint.connection}" is a database: give table, not path', path=("path",)
        )
    return split_table_name(endpoint.table)


def no_table(name: Sequence[str], where: str, known: Sequence[str]) -> BuildError:
    hint = suggestion(name[-1], [table for table in known if not table.startswith("_headwater")])
    return BuildError(f'no table "{".".join(name)}" in {where}.{hint}', path=("table",))


def single_query(source: Source, dialect: Dialect) -> str:
    statements = split_statements(source.query or "", dialect)
    if len(statements) != 1:
        raise BuildError(f"a query is one statement, not {len(statements)}", path=("query",))
    return statements[0].sql


def conditions(request: ReadRequest, columns: Sequence[Column], dialect: Dialect) -> list[str]:
    """What a server can do of the request's filter."""
    if request.since is None:
        return list(request.conditions)
    column = columns[request.since.column]
    name = dialect.quote(column.name)
    reached = f"{name} >= {dialect.literal(request.since.value)}"
    if isinstance(request.since.value, date):
        # Minus infinity and zero dates count as NULL.
        reached += f" OR {name} < {dialect.literal(date.min)}"
    return [*request.conditions, f"({reached}{f' OR {name} IS NULL' * column.nullable})"]


def where(parts: Sequence[str]) -> str:
    return f" WHERE {' AND '.join(parts)}" if parts else ""


def ranges(
    request: ReadRequest, table: Table, relation: str, dialect: Dialect, query: Query
) -> list[list[str]]:
    """The conditions of each stream. Together they cover every value once, NULL too."""
    shared = conditions(request, table.columns, dialect)
    if request.split is None:
        return [shared]
    column = table.columns[column_position(request.split.column, table.names, "the source")]
    if column.type.kind is not Kind.INTEGER:
        raise BuildError(f'a split needs an integer column, and "{column.name}" is {column.type}')
    name = dialect.quote(column.name)
    ((least, most),) = query(f"SELECT min({name}), max({name}) FROM {relation}{where(shared)}")
    readers = request.split.readers
    if least is None or readers == 1:
        return [shared]
    cuts = sorted({least + (most - least + 1) * part // readers for part in range(1, readers)})
    middle = [f"{name} >= {low} AND {name} < {high}" for low, high in pairwise(cuts)]
    return [
        [*shared, part]
        for part in (f"({name} < {cuts[0]} OR {name} IS NULL)", *middle, f"{name} >= {cuts[-1]}")
    ]


def designed(source: Table, dialect: Dialect, choose: Callable[[Column], tuple[str, LogicalType]]) -> Table:
    """A new table for `source`. `choose` gives a column's native type, and what that type holds."""
    _check_names(source.names, dialect)
    columns = []
    for column in source.columns:
        native, logical = choose(column)
        nullable = column.nullable and column.name not in source.primary_key
        columns.append(Column(column.name, logical, Native(dialect.name, native), nullable, column.comment))
    return replace(source, columns=tuple(columns))


def key_shares(table: Table, wanted: Mapping[str, int], room: int) -> dict[str, int]:
    """Of the room in a key, its shortest columns get what they ask for, and the others share the rest."""
    shares: dict[str, int] = {}
    for key in (table.primary_key, *table.unique_keys):
        names, left = sorted((name for name in key if name in wanted), key=wanted.__getitem__), room
        for done, name in enumerate(names):
            share = min(wanted[name], left // (len(names) - done))
            shares[name] = min(share, shares.get(name, share))
            left -= share
    return shares


def _check_names(names: Sequence[str], dialect: Dialect) -> None:
    seen: dict[bytes, str] = {}
    for name in names:
        stored = (name if dialect.case_sensitive_columns else name.lower())[: dialect.name_characters]
        other = seen.setdefault(stored.encode()[: dialect.name_bytes], name)
        if other != name:
            raise BuildError(f'columns "{other}" and "{name}" would have one name in the target; rename one')
    for name in names:
        check_name(name, dialect)


def check_name(name: str, dialect: Dialect) -> None:
    if "\0" in name:
        raise BuildError("a name cannot hold the NUL character")
    if (
        len(name.encode()[: dialect.name_bytes]) < len(name.encode())
        or name[: dialect.name_characters] != name
    ):
        limit = (
            f"{dialect.name_bytes} bytes" if dialect.name_bytes else f"{dialect.name_characters} characters"
        )
        raise BuildError(f'the name "{name}" is longer than the {limit} that the target allows; rename it')


def create_table(
    relation: str, table: Table, dialect: Dialect, suffix: Callable[[Column], str] | None = None
) -> str:
    parts = [
        f"{dialect.quote(column.name)} {native_name(column)}"
        f"{'' if column.nullable else ' NOT NULL'}{suffix(column) if suffix else ''}"
        for column in table.columns
    ]
    if table.primary_key:
        parts.append(f"PRIMARY KEY ({dialect.quote_all(table.primary_key)})")
    parts += [f"UNIQUE ({dialect.quote_all(key)})" for key in table.unique_keys]
    return f"CREATE TABLE {relation} ({', '.join(parts)})"


def properties_of(table: Table) -> Mapping[str, str]:
    return table.options.properties if table.options else {}


def native_name(column: Column) -> str:
    return column.native.name if column.native else str(column.type)


def comments(relation: str, table: Table, dialect: Dialect) -> list[str]:
    subjects = [
        (f"COLUMN {relation}.{dialect.quote(column.name)}", column.comment) for column in table.columns
    ]
    subjects.append((f"TABLE {relation}", table.comment))
    return [f"COMMENT ON {subject} IS {dialect.string(text)}" for subject, text in subjects if text]


def same_key(key: Sequence[str], dialect: Dialect) -> str:
    """The condition that the target's row `t` and the staged row `s` have one key."""
    return " AND ".join(f"t.{dialect.quote(name)} = s.{dialect.quote(name)}" for name in key)


def updated_names(load: Load) -> list[str]:
    return (
        [column.name for column in load.columns if column.name not in load.key]
        if load.mode == "upsert"
        else []
    )


def update_from(relation: str, stage: str, load: Load, dialect: Dialect) -> str:
    assignments = ", ".join(f"{name} = s.{name}" for name in map(dialect.quote, updated_names(load)))
    return f"UPDATE {relation} AS t SET {assignments} FROM {stage} AS s WHERE {same_key(load.key, dialect)}"


def insert_from(
    relation: str, stage: str, load: Load, dialect: Dialect, match: str = "", option: str = ""
) -> str:
    """Insert the staged rows; with `match`, only those that no row of the target matches."""
    names = [column.name for column in load.columns]
    missing = f" WHERE NOT EXISTS (SELECT 1 FROM {relation} AS t WHERE {match})" if match else ""
    return (
        f"INSERT INTO {relation} ({dialect.quote_all(names)}){option} "
        f"SELECT {dialect.quote_all(names, 's.')} FROM {stage} AS s{missing}"
    )


def refuse_cascade(name: str, children: Sequence[Sequence[Any]]) -> None:
    if children:
        raise BuildError(
            f'replacing the rows of {name} would also change table "{children[0][0]}", which inherits '
            "from it or has a foreign key that cascades; use mode upsert",
            path=("mode",),
        )


def own_cascade(name: str) -> BuildError:
    return BuildError(
        f"{name} has a foreign key to itself that cascades, so an overwrite would also change rows "
        "that do not match its condition; use mode merge",
        path=("mode",),
    )


def delete_replaced(relation: str, load: Load, change: Callable[[str], int]) -> None:
    if load.where is None:
        change(f"DELETE FROM {relation}")
        return
    with within("target", "where"):
        change(f"DELETE FROM {relation} WHERE {load.where}")


def count_matching(relation: str, load: Load, query: Query) -> int:
    return int(query(f"SELECT count(*) FROM {relation} WHERE {load.where}")[0][0])


def as_failure(refusal: Refused, what: str) -> HeadwaterError:
    return HeadwaterError(f"{what}: {refusal.cause}")


def create_state_table(relation: str, value_type: str = "TEXT", options: str = "") -> str:
    return (
        f"CREATE TABLE IF NOT EXISTS {relation} (target VARCHAR(255) NOT NULL, "
        f"name VARCHAR(255) NOT NULL, epoch BIGINT NOT NULL, state {value_type} NOT NULL, "
        f"PRIMARY KEY (target, name)){options}"
    )


class StateTable:
    """The checkpoints of one target table, in `_headwater_state` beside it.

    Each has an epoch that goes up with every commit, so a writer that lost its lock cannot commit.
    """

    def __init__(
        self,
        relation: str,
        target: str,
        dialect: Dialect,
        query: Query,
        change: Callable[[str], int],
        exists: Callable[[], bool],
    ) -> None:
        self._relation = relation
        self._target = dialect.string(target)
        self._dialect = dialect
        self._query = query
        self._change = change
        self._exists = exists
        self._epochs: dict[str, int] = {}

    def create(self, value_type: str = "TEXT", options: str = "") -> None:
        self._change(create_state_table(self._relation, value_type, options))

    def begin(self, load: Load, *, is_new: bool) -> None:
        """Checkpoints say what a table holds, which ends when it is made anew or its rows are replaced."""
        if not (is_new or load.mode == "replace") or not self._exists():
            return
        # Row by row, since MySQL locks the gaps of a range, where the loads of other tables would deadlock.
        for (name,) in self._query(f"SELECT name FROM {self._relation} WHERE target = {self._target}"):
            own = f"WHERE {self._row(name)}"
            if is_new:
                self._change(f"DELETE FROM {self._relation} {own}")
            else:
                self._change(f"UPDATE {self._relation} SET epoch = epoch + 1, state = '{REPLACED}' {own}")

    def _row(self, name: str) -> str:
        return f"target = {self._target} AND name = {self._dialect.string(name)}"

    def read(self, name: str) -> str | None:
        for epoch, state in self._query(f"SELECT epoch, state FROM {self._relation} WHERE {self._row(name)}"):
            self._epochs[name] = epoch
            return str(state)
        return None

    def write(self, checkpoints: Mapping[str, str]) -> None:
        for name, state in checkpoints.items():
            text = self._dialect.string(state)
            if name in self._epochs:
                sql = f"UPDATE {self._relation} SET epoch = epoch + 1, state = {text} WHERE {self._row(name)}"
                sql += f" AND epoch = {self._epochs[name]}"
            else:
                key = f"{self._target}, {self._dialect.string(name)}"
                sql = f"INSERT INTO {self._relation} VALUES ({key}, 1, {text})"
            if self._change(sql) != 1:
                raise HeadwaterError(
                    "another run moved this load's checkpoint meanwhile; nothing was written"
                )
