"""Creates, alters and drops tables. Each function gives its statements, and with `dry_run` only that."""

from headwater.connectors.cancellation import Cancellation
from headwater.connectors.console import Interactive
from headwater.connectors.registry import require
from headwater.connectors.structure import Catalog, Designable, Designer
from headwater.engine.databases import designs, naming
from headwater.engine.databases.grid import Grid, Room
from headwater.engine.databases.model import TableDesign
from headwater.errors import BuildError, Conflict, Stale
from headwater.spec.connections import Connection
from headwater.sql.dialects import Dialect

_ABILITY = "hold tables"


def create_table(
    connection: Connection,
    cancellation: Cancellation,
    schema: str | None,
    design: TableDesign,
    *,
    dry_run: bool,
) -> list[str]:
    design = designs.checked(design, None, _dialect(connection), connection.spelt)
    with require(connection, Designable, _ABILITY).open_designer(cancellation) as (catalog, designer):
        schema = naming.find_schema(catalog, schema)
        _check_free(catalog, schema, design.name)
        statements = designer.create(schema, design)
    return statements if dry_run else _run(connection, cancellation, designer, statements)


def alter_table(
    connection: Connection,
    cancellation: Cancellation,
    schema: str | None,
    table: str,
    design: TableDesign,
    *,
    dry_run: bool,
    revision: str | None = None,
) -> list[str]:
    """An existing column that no column of the design continues is dropped."""
    with require(connection, Designable, _ABILITY).open_designer(cancellation) as (catalog, designer):
        found = naming.find_table(catalog, schema, table)
        if found.kind == "view":
            raise BuildError(f'"{found.name}" is a view; change it in the console')
        if revision is not None and revision != designs.revision(found):
            raise Stale(f'the table "{found.name}" has changed since you opened it; open it again')
        design = designs.checked(design, found, _dialect(connection), connection.spelt)
        if design.name != found.name:
            _check_free(catalog, found.schema_name, design.name)
        statements = designer.alter(designs.alteration(found, design))
    return statements if dry_run else _run(connection, cancellation, designer, statements)


def drop_table(
    connection: Connection, cancellation: Cancellation, schema: str | None, table: str, *, dry_run: bool
) -> list[str]:
    with require(connection, Designable, _ABILITY).open_designer(cancellation) as (catalog, designer):
        statements = designer.drop(naming.find_table(catalog, schema, table))
    return statements if dry_run else _run(connection, cancellation, designer, statements)


def _dialect(connection: Connection) -> Dialect:
    return require(connection, Interactive, _ABILITY).dialect


def _check_free(catalog: Catalog, schema: str, name: str) -> None:
    if name in catalog.table_names(schema):
        raise Conflict(f'schema "{schema}" already has a table "{name}"')


def _run(
    connection: Connection, cancellation: Cancellation, designer: Designer, statements: list[str]
) -> list[str]:
    if statements:
        # The console's way, where the database itself holds each text to one statement.
        with require(connection, Interactive, _ABILITY).open_console(
            cancellation, read_only=False
        ) as console:
            for statement in (*designer.opening, *statements, "COMMIT"):
                console.run(statement, Grid(0, Room()))
    return statements
