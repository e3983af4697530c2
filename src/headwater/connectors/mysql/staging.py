"""Temporary tables that hold a batch, from where statements take its rows by key."""

from collections.abc import Sequence

from headwater.connectors.mysql.client import Client
from headwater.sql.dialects import MYSQL
from headwater.sql.tables import Column
from headwater.sql.types import Kind

_ID = "_headwater_id"


def make_temporary(client: Client, relation: str, query: str, *definitions: str) -> None:
    """Anew, since TRUNCATE and ALTER would commit. Some servers demand a primary key even of such a table."""
    own = ", ".join([f"{_ID} BIGINT NOT NULL AUTO_INCREMENT PRIMARY KEY", *definitions])
    client.execute(f"DROP TEMPORARY TABLE IF EXISTS {relation}")
    client.execute(f"CREATE TEMPORARY TABLE {relation} ({own}) ENGINE = InnoDB {query}")


class Stage:
    """For some columns of a table. It is opened before the transaction."""

    def __init__(self, client: Client, relation: str, table: str, columns: Sequence[Column]) -> None:
        self._client, self.relation, self.columns = client, relation, columns
        self._query = f"SELECT {MYSQL.quote_all([column.name for column in columns])} FROM {table} LIMIT 0"
        # With GTIDs, an older server makes no table inside a transaction. So one holds all the batches.
        self._lasts = client.server.is_mysql_before(8, 0, 13)
        if self._lasts:
            make_temporary(client, relation, self._query)

    def next_batch(self) -> str:
        """For a FROM clause: the rows that it gets from now on."""
        if not self._lasts:
            make_temporary(self._client, self.relation, self._query)
            return self.relation
        ((last,),) = self._client.query(f"SELECT coalesce(max({_ID}), 0) FROM {self.relation}")
        return f"(SELECT * FROM {self.relation} WHERE {_ID} > {last})"


def same_key(key: Sequence[Column], table: str, stage: str) -> str:
    parts = []
    for column in key:
        name = MYSQL.quote(column.name)
        parts.append(f"{table}.{name} = {stage}.{name}")
        if column.type.kind is Kind.TEXT:
            # Where the collation takes 'sku' for 'SKU', the second is refused and not merged.
            parts.append(f"CAST({table}.{name} AS BINARY) = CAST({stage}.{name} AS BINARY)")
    return " AND ".join(parts)
