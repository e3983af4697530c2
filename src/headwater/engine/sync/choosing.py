"""Which tables a sync takes this time, and what each is called in the target."""

import fnmatch
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, replace

from headwater.connectors.protocols import Listable, Writable
from headwater.connectors.registry import connect
from headwater.connectors.structure import Browsable, TableSummary
from headwater.engine.context import StepContext
from headwater.engine.databases import browsing, naming
from headwater.engine.sync.references import depths, parents_in
from headwater.errors import BuildError, suggestion, within
from headwater.spec.base import fitted
from headwater.spec.connections import Connection
from headwater.spec.syncs import Sync, SyncTable
from headwater.sql.tables import find_name

MAX_TABLES = 10_000


@dataclass(frozen=True)
class Chosen:
    sync: Sync
    own: SyncTable
    """With its name as the source spells it."""
    to: str
    fault: str | None = None
    """Why it cannot be loaded. The other tables go ahead."""
    depth: int = 0
    """Greater than that of each table that it refers to in the target."""
    is_parent: bool = False
    """Another of the sync's tables refers to it in the target."""

    @property
    def name(self) -> str:
        return self.own.name

    @property
    def label(self) -> str:
        """As a step."""
        return fitted(self.name)


def choose_tables(sync: Sync, context: StepContext) -> list[Chosen]:
    """Those that are listed, in their order, and then those that a pattern takes, by name."""
    source, target = (context.connections[end.connection] for end in (sync.source, sync.target))
    with within("target"):
        _check_target(sync, target, context)
    with within("source"):
        schema, found = tables_of(source, sync.source.schema, context)
    chosen = chosen_among(sync, found, is_in_place=_is_one_schema(sync, schema, source, target, context))
    with within("target"):
        return with_references(chosen, parents_in(sync.target, (table.to for table in chosen), context))


def chosen_among(sync: Sync, found: Sequence[TableSummary], *, is_in_place: bool) -> list[Chosen]:
    names = [table.name for table in found]
    listed: dict[str, Chosen] = {}
    for own in sync.tables:
        name, fault = _find(own.name, names)
        if name in listed:
            raise BuildError(f'table "{name}" is listed twice', path=("tables",))
        listed[name] = Chosen(
            sync, own.model_copy(update={"name": name}), own.to or sync.rename.of(name), fault
        )
    included, excluded = _matcher(sync.include or ([] if sync.tables else ["*"])), _matcher(sync.exclude)
    matched = [
        Chosen(sync, SyncTable.model_construct(name=table.name), sync.rename.of(table.name))
        for table in sorted(found, key=lambda table: naming.alphabetical(table.name))
        if table.name not in listed and (sync.views or table.kind == "table") and not table.is_partition
        if included.fullmatch(table.name) and not excluded.fullmatch(table.name)
    ]
    if is_in_place:
        # Or each run would copy the copies of the run before.
        copies = {
            t.to.casefold() for t in (*listed.values(), *matched) if t.to.casefold() != t.name.casefold()
        }
        matched = [table for table in matched if table.name.casefold() not in copies]
    if len(chosen := [*listed.values(), *matched]) > MAX_TABLES:
        raise BuildError(f"it would take {len(chosen):,} tables, and one sync takes at most {MAX_TABLES:,}")
    return _with_clashes(chosen, is_in_place=is_in_place)


def with_references(chosen: Sequence[Chosen], parents: Mapping[str, Set[str]]) -> list[Chosen]:
    depth, referred = depths(parents), set[str]().union(*parents.values())
    return [
        replace(table, depth=depth.get(table.to.casefold(), 0), is_parent=table.to.casefold() in referred)
        for table in chosen
    ]


def _check_target(sync: Sync, target: Connection, context: StepContext) -> None:
    context.connector(target.name, Writable, "be written")
    if target.holds == "http":
        raise BuildError(f'connection "{target.name}" has no tables for a sync to fill', path=("connection",))
    if sync.target.format and target.holds != "files":
        raise BuildError(f'format is an option of files, and "{target.name}" is no folder', path=("format",))


def tables_of(
    connection: Connection, schema: str | None, context: StepContext
) -> tuple[str | None, Sequence[TableSummary]]:
    connector = connect(connection)
    if isinstance(connector, Listable) and not isinstance(connector, Browsable):
        return schema, browsing.tables(connection, context.cancellation, schema)
    database = context.connector(connection.name, Browsable, "list its tables")
    with database.open_catalog(context.cancellation) as catalog:
        found = catalog.tables(schema := naming.find_schema(catalog, schema))
    return schema, [table for table in found if not naming.is_ours(table.name)]


def _is_one_schema(
    sync: Sync, schema: str | None, source: Connection, target: Connection, context: StepContext
) -> bool:
    if source.instance() != target.instance():
        return False
    theirs = sync.target.schema
    if theirs is None and isinstance(database := connect(target), Browsable):
        with database.open_catalog(context.cancellation) as catalog:
            theirs = catalog.default_schema()
    return (schema or "").casefold() == (theirs or "").casefold()


def _find(name: str, names: Sequence[str]) -> tuple[str, str | None]:
    try:
        found = find_name(name, names)
    except BuildError as error:
        return name, error.message
    return (found, None) if found else (name, f"the source has no such table.{suggestion(name, names)}")


def _matcher(patterns: Iterable[str]) -> re.Pattern[str]:
    """Only `*` and `?` are special, and case does not count."""
    return re.compile(
        "|".join(fnmatch.translate(pattern.replace("[", "[[]")) for pattern in patterns) or "(?!)",
        re.IGNORECASE,
    )


def _with_clashes(chosen: list[Chosen], *, is_in_place: bool) -> list[Chosen]:
    """Names that differ only in case clash too, since either would find the other's table."""
    by_target = defaultdict(list)
    for table in chosen:
        by_target[table.to.casefold()].append(table.name)
    sources = {table.name.casefold() for table in chosen} if is_in_place else set()

    def fault(table: Chosen) -> str | None:
        if not table.to:
            return "the rules under rename leave nothing of its name"
        if other := next((name for name in by_target[table.to.casefold()] if name != table.name), None):
            return f'table "{other}" would go into "{table.to}" too; give one of them another name with to'
        if table.to.casefold() in sources:
            return (
                f'it would be written over the source\'s own table "{table.to}"; use rename or another schema'
            )
        if naming.is_ours(table.to):
            return "names that start with _headwater are kept for Headwater's own tables"
        return None

    return [replace(table, fault=table.fault or fault(table)) for table in chosen]
