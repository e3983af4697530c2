"""Reads a table or query as a prepared statement, whose rows come in binary."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace

from headwater.connectors import statements
from headwater.connectors.inspection import Inspection, Product
from headwater.connectors.mysql import catalog, row_packets, settings, wire
from headwater.connectors.mysql.client import Client, open_client
from headwater.connectors.mysql.console import MySqlConsole, check_read_only
from headwater.connectors.mysql.decoding import decode
from headwater.connectors.mysql.types import field_type, logical_type
from headwater.connectors.protocols import BATCH_BYTES, Batch, DatasetName, ReadRequest
from headwater.connectors.values.arrays import slices
from headwater.errors import BuildError, HeadwaterError
from headwater.spec.endpoints import Source
from headwater.sql.dialects import MYSQL
from headwater.sql.tables import Column, Native, Table
from headwater.sql.types import BOOLEAN, LogicalType

_PATTERN_FAILED = 1139


class MySqlReader:
    def __init__(self, client: Client, source: Source, cleanup: ExitStack) -> None:
        self._client = client
        self._cleanup = cleanup
        self._query: str | None = None
        self.dataset: DatasetName | None = None
        _begin(client)
        if source.query is None:
            name = statements.table_name(source)
            located = catalog.locate(client, name)
            if located.table is None:
                known = catalog.table_names(client, located.database)
                raise statements.no_table(name, f"database {located.database}", known)
            self.dataset, self._table, self._relation = located.dataset, located.table, located.relation
        else:
            self._query = statements.single_query(source, MYSQL)
            if client.spec.is_read_only:
                check_read_only(self._query)
            self._table = self._describe_query(self._query)
        self.names = self._table.names

    def _describe_query(self, query: str) -> Table:
        with self._client.errors():
            _, fields = wire.prepare(self._client.connection, query)
        if not fields:
            raise BuildError("this statement gives no columns; a source must be a query", path=("query",))
        natives = [Native("mysql", field_type(field)) for field in fields]
        return Table(
            tuple(Column(f.name, logical_type(n.name), n) for f, n in zip(fields, natives, strict=True))
        )

    def describe(self, expected: Mapping[int, LogicalType]) -> Table:
        """A tinyint(1) is a boolean unless it holds some other number, as many do."""
        flags = [c.name for n, c in enumerate(self._table.columns) if c.type.truthy and n not in expected]
        if flags:
            tests = ", ".join(f"max({MYSQL.quote(name)} NOT IN (0, 1))" for name in flags)
            (others,) = self._client.query(f"SELECT {tests} FROM {self._relation}")
            booleans = {name for name, other in zip(flags, others, strict=True) if not other}
            columns = (replace(c, type=BOOLEAN) if c.name in booleans else c for c in self._table.columns)
            self._table = replace(self._table, columns=tuple(columns))
        return self._table

    def inspect(self) -> Inspection:
        # The transaction is read-only already, but some errors end it.
        self._client.execute("SET SESSION TRANSACTION READ ONLY")
        # The console's own read-only mode would give each query a snapshot of its own.
        console = MySqlConsole(self._client, read_only=False)
        product: Product = "mysql 5" if self._client.server.is_mysql_before(8) else "mysql"
        return Inspection(product, self._relation if self.dataset else None, console, verify=self._verify)

    def _verify(self, sql: str) -> None:
        """Where MariaDB gives up on a pattern, it warns and says that the value does not match."""
        for _, code, message in self._client.query("SHOW WARNINGS") if " REGEXP " in sql else ():
            if code == _PATTERN_FAILED:
                raise HeadwaterError(f"{self._client.label}: {message}")

    def streams(self, request: ReadRequest) -> Sequence[Iterator[Batch]]:
        if self._query is not None:
            sql = self._query
            if request.since and len({name.lower() for name in self.names}) == len(self.names):
                # MariaDB drops the ORDER BY of a derived table, and an upsert keeps the last row of a key.
                wanted = statements.where(statements.conditions(request, self._table.columns, MYSQL))
                sql = f"SELECT * FROM (\n{sql}\n) AS q{wanted} ORDER BY {request.since.column + 1}"
            batches = _batches(self._client, sql, self._table.columns, request.batch_rows)
            return [(Batch(batch.rows.select(list(request.columns))) for batch in batches)]
        ranges = statements.ranges(request, self._table, self._relation, MYSQL, self._client.query)
        columns = [self._table.columns[position] for position in request.columns]
        select = f"SELECT {MYSQL.quote_all([column.name for column in columns])} FROM {self._relation}"
        clients = [self._client] if len(ranges) == 1 else self._on_one_snapshot(len(ranges))
        return [
            _batches(client, select + statements.where(conditions), columns, request.batch_rows)
            for client, conditions in zip(clients, ranges, strict=True)
        ]

    def _on_one_snapshot(self, count: int) -> list[Client]:
        """MySQL cannot share a snapshot, so the table's writers wait while each reader takes its own."""
        first = self._client
        clients = [
            self._cleanup.enter_context(open_client(first.spec, first.cancellation)) for _ in range(count)
        ]
        first.execute(f"LOCK TABLES {self._relation} READ")
        for client in clients:
            _begin(client)
        first.execute("UNLOCK TABLES")
        return clients


def _begin(client: Client) -> None:
    client.execute(settings.READING)
    client.execute("SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ")
    client.execute("START TRANSACTION READ ONLY, WITH CONSISTENT SNAPSHOT")


def _batches(client: Client, sql: str, columns: Sequence[Column], most_rows: int) -> Iterator[Batch]:
    with client.errors():
        statement, _ = wire.prepare(client.connection, sql)
        fields = wire.execute(client.connection, statement)
        for rows in row_packets.rows(client.connection):
            yield from map(Batch, slices(decode(rows, fields, columns), most_rows, 2 * BATCH_BYTES))
