"""Opens a source to be measured: inside its own database if that can, and else as a copy in DuckDB."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace

from headwater.connectors.inspection import Inspectable
from headwater.connectors.statements import single_query
from headwater.engine.context import StepContext
from headwater.engine.endpoints import OpenSource, open_source, with_parameters
from headwater.engine.quality.flavours import FLAVOURS, NeedsCopy
from headwater.engine.quality.rows import Rows
from headwater.engine.transfer.target_sql import one_condition
from headwater.errors import BuildError
from headwater.spec.definitions import bind
from headwater.spec.endpoints import Source
from headwater.sql.substitution import substitute
from headwater.sql.tables import column_position, find_name
from headwater.sql.types import TEXT


@dataclass(frozen=True)
class Wanted:
    """What a copy needs to hold."""

    columns: Sequence[str] | None = None
    """By default all."""
    as_text: Collection[str] = ()
    """Those that a source with no types is to leave as they are spelt."""
    most_rows: int | None = None
    """It may hold more."""


EVERYTHING = Wanted()


def bound_source(source: Source, context: StepContext) -> Source:
    return with_parameters(bind(source, context.parameters), context)


@contextmanager
def open_rows(source: Source, context: StepContext, wanted: Wanted = EVERYTHING) -> Iterator[Rows]:
    """`source` has its parameters in place."""
    with ExitStack() as stack:
        opened = stack.enter_context(open_source(source, context))
        if isinstance(opened.reader, Inspectable):
            yield _inside(source, opened, opened.reader)
        else:
            yield _copy(source, opened, context, wanted, stack)


def filtered(rows: Rows, where: str | None, context: StepContext) -> Rows:
    if not (where and where.strip() and rows.table.columns):
        return rows
    met = condition(where, rows, context)
    # Under its own name, which the condition may use.
    relation = rows.relation if rows.relation == rows.inspection.relation else f"{rows.relation} AS t"
    return replace(rows, relation=f"(SELECT * FROM {relation} WHERE {met})")


def condition(sql: str, rows: Rows, context: StepContext) -> str:
    dialect = rows.flavour.dialect
    whole = one_condition(substitute(sql, context.parameters, dialect), dialect)
    rows.check_read_only(f"SELECT 1 WHERE {whole}")
    return whole


@contextmanager
def copied(
    rows: Rows, names: Sequence[str], context: StepContext, most_rows: int | None = None
) -> Iterator[Rows]:
    """Some columns of rows that are in their own database."""
    limit = "" if most_rows is None else f" LIMIT {most_rows}"
    values = ", ".join(dict.fromkeys(rows.stored(name).raw for name in names))
    source = Source(connection=rows.connection, query=f"SELECT {values} FROM {rows.relation} AS t{limit}")
    with ExitStack() as stack:
        opened = stack.enter_context(open_source(source, context))
        yield _copy(source, opened, context, EVERYTHING, stack)


@contextmanager
def beside(rows: Rows, source: Source, columns: Sequence[str], context: StepContext) -> Iterator[Rows]:
    """Columns of another source, where one query can join them to these rows."""
    if rows.staging:
        from headwater.engine.quality.staging import staged

        with open_source(source, context) as opened:
            copy = staged(rows.staging, source, _narrowed(opened, columns), {}, None, context)
        yield copy
    elif source.connection == rows.connection:
        with open_rows(source, context) as other:
            yield other
    else:
        raise NeedsCopy("the other table is on another connection")


def _inside(source: Source, opened: OpenSource, reader: Inspectable) -> Rows:
    # Types that are expected spare MySQL a scan, to see whether a tinyint(1) is a boolean.
    table = opened.reader.describe(dict.fromkeys(range(len(opened.reader.names)), TEXT))
    inspection = reader.inspect()
    flavour, relation = FLAVOURS[inspection.product], inspection.relation
    if relation is None:
        query = single_query(source, flavour.dialect)
        inspection.console.check_read_only(query)
        relation = f"(\n{query}\n)"
        fold = str if flavour.dialect.case_sensitive_columns else str.casefold
        names = [fold(name) for name in table.names]
        if twice := next((name for name in names if names.count(name) > 1), None):
            raise BuildError(f'two columns of the query are named "{twice}"; give one another name')
    table = replace(table, columns=tuple(table.columns[position] for position in opened.positions))
    fields = {column.name: flavour.field(column) for column in table.columns}
    return Rows(source.connection, opened.reader.dataset, table, fields, relation, inspection)


def _narrowed(opened: OpenSource, columns: Sequence[str] | None) -> OpenSource:
    if columns is None or not (names := opened.names):
        return opened
    places = dict.fromkeys(column_position(name, names, "the other table") for name in columns) or [0]
    return replace(opened, positions=[opened.positions[place] for place in places])


def _copy(source: Source, opened: OpenSource, context: StepContext, wanted: Wanted, stack: ExitStack) -> Rows:
    # These bring DuckDB, which a check inside a server does without.
    from headwater.engine.dataflow.database import database
    from headwater.engine.dataflow.in_place import parquet_file
    from headwater.engine.quality.staging import staged

    names = opened.reader.names
    as_text = {find_name(name, names) for name in wanted.as_text}
    expected = {position: TEXT for position, name in enumerate(names) if name in as_text}
    client = stack.enter_context(database(context, filter(None, [parquet_file(opened)])))
    rows = staged(client, source, _narrowed(opened, wanted.columns), expected, wanted.most_rows, context)
    if opened.close and not parquet_file(opened):
        opened.close()
    return rows
