"""Tables of PostgreSQL, MySQL and MariaDB, through Flink's JDBC connector."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from headwater.connectors import statements
from headwater.connectors.protocols import DatasetName, Load
from headwater.engine.endpoints import open_target
from headwater.engine.streams.tables import columns as choosing
from headwater.engine.streams.tables.definitions import Definition, Request, dataset_of, refuse_fields
from headwater.engine.streams.tables.jdbc_access import check_reachable, jdbc_options
from headwater.engine.streams.tables.layouts import layout
from headwater.errors import BuildError, within
from headwater.spec.connections import MySqlConnection, PostgresConnection
from headwater.spec.endpoints import Target
from headwater.spec.stream_tables import StreamEndpoint, StreamSource, StreamTarget
from headwater.sql.tables import Column, Table, column_position, find_spelt, split_table_name
from headwater.sql.types import Kind

Database = PostgresConnection | MySqlConnection

_SCANNING = {
    # Either driver would otherwise hold the whole table in memory.
    "postgresql": {"scan.fetch-size": "2000", "scan.auto-commit": "false"},
    "mysql": {"scan.fetch-size": str(-(2**31))},
}
_LISTING = (
    ". List the wanted ones under columns, where this one can be text or a decimal such as decimal(38,10)"
)


@dataclass(frozen=True)
class Found:
    relation: str
    dataset: DatasetName
    table: Table | None
    user: str
    database: str


def _find(request: Request, spec: Database, endpoint: StreamEndpoint, *, to_write: bool) -> Found:
    """A source is there."""
    refuse_fields(endpoint, spec, "path", "format", "start")
    with within("table"):
        name = split_table_name(endpoint.table or "")
    find = _in_postgres if isinstance(spec, PostgresConnection) else _in_mysql
    return find(request, spec, name, to_write)


def _in_postgres(request: Request, spec: Database, name: Sequence[str], to_write: bool) -> Found:
    from headwater.connectors.postgres import catalog, client

    assert isinstance(spec, PostgresConnection)
    with client.open_client(spec, request.context.cancellation) as own:
        located = catalog.locate(own, name, to_write=to_write)
        if not (located.found or to_write):
            raise statements.no_table(
                name, f"database {own.database}", catalog.table_names(own, located.schema)
            )
        table = located.found.table if located.found else None
        return Found(located.relation, located.dataset, table, own.connection.info.user, own.database)


def _in_mysql(request: Request, spec: Database, name: Sequence[str], to_write: bool) -> Found:
    from headwater.connectors.mysql import catalog, client

    with client.open_client(spec, request.context.cancellation) as own:
        located = catalog.locate(own, name, to_write=to_write)
        if not (located.table or to_write):
            known = catalog.table_names(own, located.database)
            raise statements.no_table(name, f"database {located.database}", known)
        ((user,),) = own.query("SELECT SUBSTRING_INDEX(USER(), '@', 1)")
        return Found(located.relation, located.dataset, located.table, spec.user or user, located.database)


def read_table(request: Request, spec: Database, source: StreamSource) -> tuple[Found, Table]:
    """With the columns that are wanted of it."""
    found = _find(request, spec, source, to_write=False)
    assert found.table
    own = found.table.columns
    # PostgreSQL's log lacks them.
    unlogged = [c.name for c in own if c.generated and source.changes_via and spec.type == "postgresql"]
    columns = [_retyped(column, found.table, unlogged) for column in choosing.listed(source)]
    with within("table"):
        columns = columns or [choosing.for_flink(c, _LISTING) for c in own if c.name not in unlogged]
    names = [column.name for column in columns]
    if len(set(names)) < len(names):
        raise BuildError("a column is listed twice", path=("columns",))
    primary = found.table.primary_key if set(found.table.primary_key) <= set(names) else ()
    return found, Table(tuple(columns), choosing.key_among(source.key, columns) or primary)


def _retyped(listed: Column, table: Table, unlogged: Sequence[str]) -> Column:
    """Its values are read from their text, and each must fit."""
    with within("columns", listed.name):
        own = table.columns[column_position(listed.name, table.names)]
        if (own.type.kind is Kind.BINARY) != (listed.type.kind is Kind.BINARY):
            raise BuildError(f'"{own.name}" is {own.type}, which cannot be read as {listed.type}')
        if own.name in unlogged:
            raise BuildError(f'"{own.name}" is generated, so its changes are not in the log')
    return replace(own, type=listed.type)


def database_source(
    request: Request, spec: Database, source: StreamSource, found: Found, table: Table
) -> Definition:
    for column in table.columns:
        # The driver gives its highest bit as a sign.
        if column.native and column.native.system == "mysql" and column.native.name == "bit(64)":
            raise BuildError(f'column "{column.name}": Flink cannot read a bit(64); leave it out of columns')
    # The database would compare text by its own collation.
    options = _SCANNING[spec.type] | {"filter.handling.policy": "never"}
    return _definition(request, spec, found, table, options, choosing.time_column(source, table))


def database_target(request: Request, spec: Database, target: StreamTarget, rows: Table | None) -> Definition:
    with within("connection"):
        check_reachable(spec)
    found = _find(request, spec, target, to_write=True)
    given = (
        [choosing.for_flink(Column(c.name, c.type)) for c in rows.columns]
        if rows
        else choosing.listed(target)
    )
    if found.table is None:
        found = replace(found, table=_create(request, spec, target, given, is_of_sql=rows is None))
    assert found.table
    table = _written(spec, target, given, found.table, is_of_sql=rows is None)
    return _definition(
        request, spec, found, table, {"connector": "headwater-jdbc", "sink.buffer-flush.max-rows": "1000"}
    )


def _create(
    request: Request, spec: Database, target: StreamTarget, given: Sequence[Column], *, is_of_sql: bool
) -> Table:
    if not given:
        raise BuildError(
            f'there is no table "{target.table}" yet; give its columns, and it is created', path=("table",)
        )
    columns = [replace(column, name=spec.spelt(column.name)) for column in choosing.listed(target) or given]
    key = choosing.key_among(
        [find_spelt(name, [c.name for c in columns], spec.spelt) or name for name in target.key], columns
    )
    with open_target(Target(connection=target.connection, table=target.table), request.context) as writer:
        if writer.existing:
            return writer.existing
        design = writer.design(Table(tuple(columns), key))
        # Nothing is made for a target that is refused.
        _written(spec, target, given, design, is_of_sql=is_of_sql)
        if not request.is_trial:
            writer.begin(Load(design.columns, "append"))
            writer.commit({})
            request.context.observer.log("INFO", f"created the table {writer.dataset.name}")
    return design


def _written(
    spec: Database, target: StreamTarget, given: Sequence[Column], held: Table, *, is_of_sql: bool
) -> Table:
    """Rows keep their own types, so that it is the database that judges what fits, and not a cast."""
    columns = [_matched(column, held, spec, target) for column in given]
    columns = columns or [choosing.for_flink(c, _LISTING) for c in held.columns if not c.generated]
    names = [column.name for column in columns]
    for n, name in enumerate(names):
        if name in names[:n]:
            raise BuildError(f'two columns would be written to "{name}"')
        # The connector uses the names as those of its parameters.
        if not re.fullmatch(r"[\w$]+", name):
            raise BuildError(
                f'column "{name}": Flink writes only columns whose names are letters, digits and _'
            )
    key = choosing.key_among([find_spelt(name, names, spec.spelt) or name for name in target.key], columns)
    if key and not held.is_unique(key):
        raise BuildError(
            f"{target.table} has no primary key or unique index on {', '.join(key)}", path=("key",)
        )
    key = key or (held.primary_key if set(held.primary_key) <= set(names) else ())
    return Table(tuple(choosing.roomy(columns, key) if is_of_sql else columns), key)


def _matched(column: Column, held: Table, spec: Database, target: StreamTarget) -> Column:
    name = find_spelt(column.name, held.names, spec.spelt) or column.name
    own = held.columns[column_position(name, held.names, target.table or "")]
    if own.generated:
        raise BuildError(f'column "{own.name}" is generated, so it cannot be written')
    if not choosing.keeps(column.type, own.type):
        raise choosing.would_change(column, own.type)
    return replace(own, type=column.type)


def _definition(
    request: Request,
    spec: Database,
    found: Found,
    table: Table,
    more: dict[str, str],
    time: Column | None = None,
) -> Definition:
    assert found.table
    for name in (found.relation, *table.names):
        if re.search("[?:]", name):
            raise BuildError(f"Flink takes a ? or : in the name {name} for a parameter")
    own = (column for column in found.table.columns if column.name in table.names)
    has_instants = any(column.type.kind is Kind.TIMESTAMPTZ for column in own)
    with within("connection"):
        access = jdbc_options(spec, found.user, found.database, has_instants=has_instants)
    options = {
        "connector": "jdbc",
        # The mark tells the dialect that it is quoted already.
        "table-name": f"?{found.relation}",
        "compatible-mode": layout(request.name, spec.type, table, time=time),
    }
    secrets = [access["password"], *spec.secrets().values()]
    return Definition(
        table, options | access | more, dataset_of(found.dataset, found.table), spec.type, secrets
    )
