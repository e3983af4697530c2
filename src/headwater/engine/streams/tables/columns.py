"""Which columns a table has in Flink, and of what types."""

from collections.abc import Sequence
from dataclasses import replace

from headwater.errors import BuildError, within
from headwater.spec.stream_tables import StreamEndpoint, StreamSource, StreamTarget
from headwater.sql import types
from headwater.sql.flink.types import flink_type
from headwater.sql.tables import Column, Table, column_position
from headwater.sql.types import TIMESTAMPS, Kind, LogicalType, parse_type, widens

MILLISECONDS = 3
_TEXTS = (Kind.TEXT, Kind.UUID, Kind.JSON)


def listed(endpoint: StreamEndpoint) -> list[Column]:
    columns = []
    for name, text in endpoint.columns.items():
        with within("columns", name):
            if not name:
                raise BuildError("a column needs a name")
            columns.append(for_flink(Column(name, parse_type(text))))
    return columns


def needed(endpoint: StreamEndpoint, what: str) -> list[Column]:
    if not endpoint.columns:
        raise BuildError(f"{what}, so give columns, as in {{id: bigint, name: text}}", path=("columns",))
    return listed(endpoint)


def for_flink(column: Column, advice: str = "") -> Column:
    """Only if Flink can hold it. A time of day that is finer than that is refused when it comes."""
    logical = column.type
    if logical.kind is Kind.TIME:
        logical = replace(logical, precision=min(logical.precision or 0, MILLISECONDS))
    try:
        flink_type(logical)
    except BuildError as error:
        raise BuildError(f'column "{column.name}": {error.message}{advice}') from None
    return replace(column, type=logical)


def key_among(names: Sequence[str], columns: Sequence[Column]) -> tuple[str, ...]:
    known = [column.name for column in columns]
    with within("key"):
        return tuple(dict.fromkeys(known[column_position(name, known)] for name in names))


def time_column(source: StreamSource, table: Table) -> Column | None:
    """That of its watermark."""
    if source.watermark is None:
        return None
    with within("watermark", "column"):
        column = table.columns[column_position(source.watermark.column, table.names)]
        if column.type.kind not in TIMESTAMPS:
            raise BuildError(f'"{column.name}" is {column.type}, not a timestamp or timestamptz')
    return column


def to_milliseconds(column: Column) -> Column:
    """As Flink demands of a watermark's."""
    return replace(column, type=replace(column.type, precision=min(column.type.precision or 0, MILLISECONDS)))


def roomy(columns: Sequence[Column], key: Sequence[str]) -> list[Column]:
    """For a target of SQL, where Flink's own cast would make NULL of a decimal that is too large."""
    return [
        column if column.name in key else replace(column, type=_widest(column.type)) for column in columns
    ]


def _widest(logical: LogicalType) -> LogicalType:
    if logical.kind is Kind.INTEGER and widens(logical, types.BIGINT):
        return types.BIGINT
    if logical.kind is Kind.INTEGER or logical.kind is Kind.DECIMAL:
        return types.decimal(38, logical.scale)
    return logical


def keeps(given: LogicalType, held: LogicalType) -> bool:
    """Whether a database's column takes each value unchanged, or else refuses it."""
    match given.kind, held.kind:
        case (Kind.INTEGER | Kind.DECIMAL, Kind.INTEGER | Kind.DECIMAL):
            return given.scale <= held.scale or held == types.decimal()
        case (Kind.INTEGER, Kind.FLOAT):
            return given.bits < held.bits
        case (Kind.BOOLEAN, Kind.INTEGER):
            return held.truthy
        case (Kind.DATE | Kind.TIMESTAMP | Kind.TIMESTAMPTZ, Kind.TIMESTAMP | Kind.TIMESTAMPTZ):
            return (given.precision or 0) <= (held.precision or 0)
        case (Kind.BINARY, Kind.BINARY):
            return True
    return widens(given, held) or (given.kind in _TEXTS and held.kind in (*_TEXTS, Kind.INTERVAL))


def would_change(column: Column, held: LogicalType) -> BuildError:
    return BuildError(
        f'column "{column.name}" is {column.type}, and the target\'s is {held}, '
        "which could change its values; cast it"
    )


def written(target: StreamTarget, rows: Table | None, what: str) -> Table:
    """For a target that has no columns of its own."""
    if rows is None:
        columns = needed(target, what)
        key = key_among(target.key, columns)
        return Table(tuple(roomy(columns, key)), key)
    own, columns = listed(target), [for_flink(Column(column.name, column.type)) for column in rows.columns]
    with within("columns"):
        for n, column in enumerate(columns if own else ()):
            columns[n] = own[column_position(column.name, list(target.columns), "columns")]
            if not widens(column.type, columns[n].type):
                raise would_change(column, columns[n].type)
    return Table(tuple(columns), key_among(target.key, columns))
