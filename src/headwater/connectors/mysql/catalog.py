"""What `information_schema` says about tables."""

from collections.abc import Sequence
from dataclasses import dataclass

from headwater.connectors.mysql.client import Client
from headwater.connectors.mysql.types import logical_type
from headwater.connectors.protocols import DatasetName
from headwater.errors import BuildError
from headwater.sql.dialects import MYSQL
from headwater.sql.tables import Column, Native, Table, find_database, find_spelt

_TABLE = """
SELECT t.table_comment, t.table_rows, t.engine, e.transactions = 'YES'
FROM information_schema.tables t LEFT JOIN information_schema.engines e USING (engine)
WHERE t.table_schema = %s AND t.table_name = %s
"""
# For a column with no default, MariaDB gives the word NULL.
_COLUMNS = """
SELECT column_name, CAST(column_type AS CHAR), is_nullable = 'YES', CAST(column_comment AS CHAR),
       NOT (column_default IS NULL /*M! OR column_default = 'NULL' */) OR extra LIKE '%%auto_increment%%',
       extra REGEXP 'VIRTUAL|STORED|PERSISTENT'
FROM information_schema.columns WHERE table_schema = %s AND table_name = %s ORDER BY ordinal_position
"""
_KEYS = """
SELECT index_name, column_name FROM information_schema.statistics
WHERE table_schema = %s AND table_name = %s AND non_unique = 0 ORDER BY index_name, seq_in_index
"""
_CHECKS = """
SELECT check_clause FROM information_schema.check_constraints WHERE constraint_schema = %s AND table_name = %s
"""


@dataclass(frozen=True)
class Located:
    """Where a name leads, and what is there, if anything."""

    database: str
    name: str
    dataset: DatasetName
    table: Table | None = None
    engine: str | None = None
    transactional: bool = True

    @property
    def relation(self) -> str:
        return MYSQL.quote(self.database, self.name)


def locate(client: Client, name: Sequence[str], *, to_write: bool = False) -> Located:
    database = _database(client, name[-2] if len(name) > 1 else None)
    match = find_spelt(name[-1], table_names(client, database), client.spec.spelt)
    new = client.server.stored(client.spec.spelt(name[-1]) if to_write else name[-1])
    dataset = DatasetName(client.spec.lineage_namespace, f"{database}.{match or new}")
    if match is None:
        return Located(database, new, dataset)
    address = (database, match)
    comment, size, engine, transactional = client.query(_TABLE, address)[0]
    # MariaDB's JSON is LONGTEXT with a check.
    checks = {clause for (clause,) in client.query(_CHECKS, address)} if client.is_mariadb else set()
    columns = []
    for column, native, nullable, note, default, generated in client.query(_COLUMNS, address):
        own = Native(
            "mysql",
            "json" if native == "longtext" and f"json_valid({MYSQL.quote(column)})" in checks else native,
        )
        columns.append(
            Column(
                column,
                logical_type(own.name),
                own,
                bool(nullable),
                note or None,
                bool(default),
                bool(generated),
            )
        )
    keys: dict[str, tuple[str, ...]] = {}
    for index, column in client.query(_KEYS, address):
        keys[index] = (*keys.get(index, ()), column)
    primary = keys.pop("PRIMARY", ())
    unique = tuple(dict.fromkeys(key for key in keys.values() if None not in key and key != primary))
    table = Table(tuple(columns), primary, unique, comment if comment and engine else None, size)
    return Located(database, match, dataset, table, engine, bool(transactional))


def table_names(client: Client, database: str) -> list[str]:
    return [row[0] for row in client.query(f"SHOW TABLES FROM {MYSQL.quote(database)}")]


def _database(client: Client, name: str | None) -> str:
    if name is None:
        ((current,),) = client.query("SELECT DATABASE()")
        if current is None:
            raise BuildError(
                "the connection names no database; add one, or write the table as database.table"
            )
        return str(current)
    databases = [row[0] for row in client.query("SHOW DATABASES")]
    return find_database(name, databases, client.label)
