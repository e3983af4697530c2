"""Shows DuckDB a batch, and tests it by queries: any error would end the transaction."""

from collections.abc import Iterator, Sequence

import pyarrow as pa

from headwater.connectors import statements
from headwater.connectors.duckdb.catalog import Located
from headwater.connectors.duckdb.client import Client
from headwater.connectors.duckdb.types import first_unfit, incoming, respelt
from headwater.connectors.protocols import Load, Refused
from headwater.errors import quoted
from headwater.sql.dialects import DUCKDB
from headwater.sql.tables import Column, Table

_BATCH = "_headwater_batch"


def staged(client: Client, payload: pa.RecordBatch, columns: Sequence[Column]) -> str:
    """A subquery that gives the payload in the table's own types."""
    client.show(_BATCH, pa.Table.from_batches([payload]))
    values = []
    for name, array, column in zip(payload.schema.names, payload.columns, columns, strict=True):
        native = statements.native_name(column)
        values.append(f"{incoming(name, array, native)} AS {DUCKDB.quote(column.name)}")
        if (text := first_unfit(client, array, native)) is not None:
            raise Refused(f"{quoted(text)} does not fit {native}", column.name)
    return f"(SELECT {', '.join(values)} FROM {_BATCH})"


def test_constraints(
    client: Client, located: Located, table: Table, load: Load, stage: str, match: str
) -> None:
    for offenders, cause in _tests(located, table, load, stage, match):
        if client.query(f"{offenders} LIMIT 1"):
            raise Refused(cause)


def _tests(located: Located, table: Table, load: Load, stage: str, match: str) -> Iterator[tuple[str, str]]:
    """Queries that find a row which breaks a constraint, each with the cause."""
    loaded = {column.name for column in load.columns}
    if load.mode == "ignore":
        stage = f"(SELECT s.* FROM {stage} AS s ANTI JOIN {located.relation} AS t ON {match})"
    for key in filter(None, (table.primary_key, *table.unique_keys)):
        if set(key) <= loaded and not (match and set(key) == set(load.key)):
            cause = f"another row has the same {', '.join(key)}"
            yield (
                f"SELECT 1 FROM {stage} AS s WHERE {_all_given(key)} "
                f"GROUP BY {DUCKDB.quote_all(key)} HAVING count(*) > 1",
                cause,
            )
            other_row = f" WHERE ({match}) IS NOT TRUE" if match else ""
            yield (
                f"SELECT 1 FROM {stage} AS s JOIN {located.relation} AS t "
                f"ON {statements.same_key(key, DUCKDB)}{other_row}",
                cause,
            )
    for constraint in located.constraints:
        if not set(constraint.columns) <= loaded:
            continue
        if constraint.kind == "CHECK":
            yield (
                f"SELECT 1 FROM {stage} WHERE NOT ({constraint.expression})",
                f"fails the check {constraint.expression}",
            )
        elif constraint.kind == "FOREIGN KEY" and constraint.parent:
            pairs = zip(constraint.columns, constraint.parent_columns, strict=True)
            refers = " AND ".join(f"s.{DUCKDB.quote(own)} = p.{DUCKDB.quote(other)}" for own, other in pairs)
            parent = located.beside(constraint.parent)
            orphans = f"SELECT 1 FROM {stage} AS s ANTI JOIN {parent} AS p ON {refers}"
            yield (
                f"{orphans} WHERE {_all_given(constraint.columns)}",
                f"refers to no row of {constraint.parent}",
            )


def encode(rows: pa.RecordBatch, columns: Sequence[Column]) -> pa.RecordBatch:
    arrays = [respelt(array, column.type) for array, column in zip(rows.columns, columns, strict=True)]
    return pa.RecordBatch.from_arrays(arrays, [f"c{n}" for n in range(len(arrays))])


def _all_given(names: Sequence[str]) -> str:
    return " AND ".join(f"s.{DUCKDB.quote(name)} IS NOT NULL" for name in names)
