"""What a system itself says of a table, a file or a query. No row of a database is read."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import PurePosixPath

from headwater.connectors.cancellation import Cancellation
from headwater.connectors.kafka.names import topic_name
from headwater.connectors.protocols import DatasetName, Executable, Readable
from headwater.connectors.queues.columns import table_of_queue
from headwater.connectors.registry import connect, require
from headwater.connectors.sqlite.types import logical_type
from headwater.connectors.statements import native_name
from headwater.engine.outlines.addresses import path_address, qualified, table_address
from headwater.engine.outlines.parameters import has_stand_in
from headwater.engine.outlines.rows import is_whole, table_of
from headwater.engine.outlines.systems import Systems, Unreached, is_unmade
from headwater.errors import Cancelled, HeadwaterError
from headwater.lineage.catalog import Name
from headwater.spec.connections import Connection
from headwater.spec.endpoints import Source, Target
from headwater.spec.systems.queues import QueueConnection
from headwater.sql.dialects import DUCKDB
from headwater.sql.tables import Table, split_table_name
from headwater.sql.types import TEXT

# The others would run some of a query to learn its columns.
_PREPARING = ("postgresql", "mysql", "sqlite", "duckdb", "finedb")
_UNSEEN = {
    "topics": "a topic is not read for them",
    "queues": "no API fills this queue yet",
    "documents": "a collection is not read for them",
    "http": "a web service is not called for them",
}
_BY_PARAMETER = "its name takes a parameter that has no value until a run"


@dataclass(frozen=True)
class Sighting:
    dataset: DatasetName
    names: tuple[Name, ...]
    """What a given schema may call it."""
    table: Table | None = None
    why: str = ""
    """Its columns are unknown, if they are."""
    is_missing: bool = False
    """Its system has no such table."""
    part: str = ""
    """Tells the tables of one file apart."""
    is_live: bool = True
    """Its columns are those that its system has now."""


def holds(systems: Systems, connection: str) -> str | None:
    spec = systems.connections.get(connection)
    return spec.holds if spec else None


def name_in(systems: Systems, connection: str, table: str) -> Name:
    if holds(systems, connection) == "topics":
        return (topic_name(table),)
    # A connection that is known only by its name may have topics, whose names take any number of dots.
    is_topic = connection not in systems.connections and table.count(".") > 1 and '"' not in table
    return tuple(table.split(".")) if is_topic else split_table_name(table)


def see_table(systems: Systems, connection: str, name: Name, *, to_write: bool = False) -> Sighting:
    spec = systems.connections.get(connection)
    new = (*name[:-1], spec.spelt(name[-1])) if spec and to_write else name
    known_as = tuple(".".join(qualified(spec, name)).split("."))
    unseen = Sighting(table_address(connection, spec, new), ((connection, *name), known_as))
    if any(map(has_stand_in, name)):
        return replace(unseen, why=_BY_PARAMETER)
    if isinstance(spec, QueueConnection) and not to_write and (queue := table_of_queue(spec, name[-1])):
        return replace(unseen, table=queue)
    if spec and spec.holds in _UNSEEN:
        return replace(unseen, why=_UNSEEN[spec.holds])

    def find(name: Sequence[str]) -> tuple[DatasetName, Table | None]:
        def look(own: Connection, cancellation: Cancellation) -> tuple[DatasetName, Table | None]:
            if isinstance(connector := connect(own), Readable) and not isinstance(connector, Executable):
                source = Source(connection=connection, table=".".join(map(DUCKDB.quote, name)))
                with connector.open_source(source, cancellation) as reader:
                    return reader.dataset or unseen.dataset, reader.describe({})
            with require(own, Executable, "run SQL").open_session(cancellation) as session:
                return session.find_table(name)

        return systems.ask(connection, look, name)

    try:
        dataset, table = find(name)
        if table is None:
            return replace(unseen, dataset=find(new)[0], why="there is no such table", is_missing=True)
    except Cancelled:
        raise
    except HeadwaterError as error:
        is_missing = is_unmade(spec) or not isinstance(error, Unreached)
        return replace(unseen, why=error.message, is_missing=is_missing)
    return replace(unseen, dataset=dataset, table=_as_declared(table))


def _as_declared(table: Table) -> Table:
    """In SQLite, only its values give a type to a column that declares none."""
    columns = (
        replace(c, untyped=True)
        if c.native and c.native.system == "sqlite" and not logical_type(native_name(c))
        else c
        for c in table.columns
    )
    return replace(table, columns=tuple(columns))


def see_path(systems: Systems, connection: str, path: str, child: str | None = None) -> Sighting:
    """Only its name. That of a remote file depends on the folder that its server starts in."""
    spec = systems.connections.get(connection)
    parts = tuple(path.split("."))
    unseen = Sighting(path_address(connection, spec, path, child), ((connection, *parts), parts))
    if has_stand_in(path):
        return replace(unseen, why=_BY_PARAMETER)
    if spec and spec.holds in _UNSEEN:
        return replace(unseen, why=_UNSEEN[spec.holds])

    def look(own: Connection, cancellation: Cancellation) -> DatasetName:
        from headwater.connectors.storage.opening import open_storage

        with open_storage(own, cancellation) as storage:
            return storage.dataset(path)

    return _tried(unseen, lambda: replace(unseen, dataset=systems.ask(connection, look, path)))


def see_source(systems: Systems, source: Source) -> Sighting:
    """Of one that is no query."""
    connection = source.connection
    if source.table:
        return see_table(systems, connection, name_in(systems, connection, source.table))
    found = see_path(systems, connection, source.path or "", source.child)
    within = source.sheet, source.member, source.rows, source.child, source.range, source.file_column
    found = replace(found, part=_part(*within, None if source.header else "no header"))

    def look(own: Connection, cancellation: Cancellation) -> Table:
        from headwater.engine.outlines.samples import sampled

        return sampled(own, source, cancellation)

    if found.why:
        return found
    return _tried(
        found, lambda: replace(found, table=systems.ask(connection, look, source.model_dump_json()))
    )


def see_target(systems: Systems, target: Target) -> Sighting:
    """A file has columns only if rows are added under them."""
    connection, path = target.connection, target.path or ""
    if target.table:
        return see_table(systems, connection, name_in(systems, connection, target.table), to_write=True)
    if target.max_rows:
        from headwater.connectors.files.parts import pattern_of

        path = str(pattern_of(path))
    found = replace(see_path(systems, connection, path), part=_part(target.sheet), is_missing=True)
    if found.why or not extends(systems, target):
        return found
    given = {name: getattr(target, name) for name in ("format", "sheet", "delimiter", "encoding")}
    old = Source(connection=connection, path=path, **{name: own for name, own in given.items() if own})
    table = see_source(systems, old).table
    return (
        replace(found, table=table_of(table.names), is_missing=False) if table and is_whole(table) else found
    )


def extends(systems: Systems, target: Target) -> bool:
    """Whether its rows must fit the columns that are there."""
    if target.table:
        return holds(systems, target.connection) not in _UNSEEN
    from headwater.connectors.files.archives import inner_name
    from headwater.connectors.files.formats import format_by_suffix

    form = target.format or format_by_suffix(PurePosixPath(inner_name(target.path or "")).suffix)
    has_names = form == "parquet" or (form in ("csv", "excel") and bool(target.header))
    is_file = holds(systems, target.connection) != "http"
    return is_file and has_names and target.mode == "append" and not target.max_rows


def see_query(systems: Systems, connection: str, sql: str) -> Table | None:
    """Its database prepares it, and does not run it."""
    spec = systems.connections.get(connection)
    if spec is None or spec.type not in _PREPARING or has_stand_in(sql):
        return None

    def look(own: Connection, cancellation: Cancellation) -> Table:
        source = Source.model_construct(connection=connection, query=sql)
        with require(own, Readable, "be read").open_source(source, cancellation) as reader:
            if own.type == "sqlite":
                # It would go through the rows for their types.
                return table_of(reader.names)
            return reader.describe(dict.fromkeys(range(len(reader.names)), TEXT))

    try:
        return systems.ask(connection, look, ("query", sql, None))
    except Cancelled:
        raise
    except HeadwaterError:
        return None


def _part(*names: object) -> str:
    return " ".join(str(name).casefold() for name in names if name)


def _tried(unseen: Sighting, look: Callable[[], Sighting]) -> Sighting:
    try:
        return look()
    except Cancelled:
        raise
    except HeadwaterError as error:
        return replace(unseen, why=error.message)
