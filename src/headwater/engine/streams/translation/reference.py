"""DuckDB is the reference: it says what type an expression has, and what a constant is."""

import math
from base64 import b64decode

from sqlglot import exp

from headwater.connectors.duckdb.client import Client
from headwater.connectors.duckdb.reader import describe_query
from headwater.connectors.duckdb.types import scalar_type
from headwater.engine.dataflow.operators.values import shown_type
from headwater.engine.dataflow.views import render
from headwater.engine.streams.translation.values import Value, cast, is_opaque, refused, text
from headwater.errors import BuildError, Cancelled, HeadwaterError
from headwater.sql.dialects import DUCKDB
from headwater.sql.types import Kind, LogicalType

_SPELLINGS = {Kind.TIMESTAMPTZ: "epoch_us({})", Kind.BINARY: "to_base64({})"}
_INTERVAL_PARTS = (
    "datepart('year', i) * 12 + datepart('month', i), datepart('day', i), "
    "(datepart('hour', i) * 60 + datepart('minute', i)) * 60000000 + datepart('microseconds', i)"
)


def within_years(value: str) -> str:
    """A condition on a date or a time, in DuckDB's SQL: Flink can hold it."""
    return f"isfinite({value}) AND epoch_us({value}) BETWEEN -62135596800000000 AND 253402300799999999"


class Reference:
    def __init__(self, client: Client, zone: str) -> None:
        self._client, self.zone = client, zone

    def view(self, name: str, query: str) -> str:
        """A further relation to tell types over."""
        self._client.execute(f"CREATE OR REPLACE VIEW {DUCKDB.quote(name)} AS {query}")
        return name

    def type_of(self, tree: exp.Expr, relation: str | None = None) -> LogicalType:
        """A sum of integers is a `bigint` here, and fails where DuckDB would go on to 128 bits."""
        source = f" FROM {DUCKDB.quote(relation)}" if relation else ""
        try:
            return shown_type(describe_query(self._client, f"SELECT {render(tree)}{source}").columns[0])
        except (Cancelled, BuildError):
            raise
        except HeadwaterError as error:
            raise refused("this expression", error.message) from None

    def constant(self, tree: exp.Expr, to: LogicalType | None = None) -> Value:
        to = to or self.type_of(tree)
        typed = f"CAST({render(tree)} AS {scalar_type(to)})" if to.kind is not Kind.NESTED else render(tree)
        is_calendar = to.kind in (Kind.DATE, Kind.TIMESTAMP, Kind.TIMESTAMPTZ)
        spelling = _SPELLINGS.get(to.kind, "{}").format("c")
        found, is_held = self._row(
            f"SELECT CAST({spelling} AS VARCHAR), {within_years('c') if is_calendar else 'true'} "
            f"FROM (SELECT {typed} AS c)"
        )
        if found is not None and (not is_held or (is_opaque(to) and to.kind is not Kind.INTERVAL)):
            raise refused(f"the constant {render(tree)}")
        return _literal(found, to)._replace(constant=tree)

    def plain(self, tree: exp.Expr) -> object:
        """The value of a constant text or number."""
        return self._row(f"SELECT {render(tree)}")[0]

    def interval(self, tree: exp.Expr) -> tuple[int, ...]:
        """Months, days and microseconds."""
        parts = self._row(f"SELECT {_INTERVAL_PARTS} FROM (SELECT {render(tree)} AS i)")
        if parts[0] is None:
            raise refused("an interval that is NULL")
        return tuple(map(int, parts))

    def _row(self, sql: str) -> tuple[str, ...]:
        try:
            return tuple(self._client.query(sql)[0])
        except Cancelled:
            raise
        except HeadwaterError as error:
            raise BuildError(error.message) from None


def _literal(found: str | None, to: LogicalType) -> Value:
    if found is None:
        return cast("NULL", to)
    match to.kind:
        case Kind.BOOLEAN:
            return Value(found.upper(), to)
        case Kind.INTEGER if to.bits == 32 and not to.unsigned and not found.startswith("-"):
            return Value(found, to)
        case Kind.INTEGER | Kind.DECIMAL:
            return cast(found, to)
        case Kind.FLOAT if math.isfinite(float(found)):
            return cast(found if "e" in found else f"{found}e0", to)
        case Kind.FLOAT:
            return cast(f"'{found.replace('inf', 'Infinity').replace('nan', 'NaN')}'", to)
        case Kind.DATE:
            return Value(f"DATE '{found}'", to)
        case Kind.TIMESTAMP:
            return cast(f"TIMESTAMP '{found}'", to)
        case Kind.TIMESTAMPTZ:
            return Value(f"hw_instant({found})", to)
        case Kind.BINARY:
            return cast(f"x'{b64decode(found).hex()}'", to)
    return Value(text(found), to)
