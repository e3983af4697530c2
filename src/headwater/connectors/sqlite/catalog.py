"""What SQLite's pragmas say about tables."""

from collections.abc import Sequence
from dataclasses import dataclass

from headwater.connectors.protocols import DatasetName
from headwater.connectors.sqlite.client import Client
from headwater.connectors.sqlite.types import logical_type
from headwater.errors import BuildError
from headwater.sql.dialects import SQLITE
from headwater.sql.tables import Column, Native, Table, find_spelt
from headwater.sql.types import TEXT

_COLUMNS = 'SELECT name, type, "notnull", dflt_value, pk, hidden FROM pragma_table_xinfo(?) WHERE hidden <> 1'
_INDEXES = """
SELECT name FROM pragma_index_list(?) WHERE "unique" AND NOT partial AND origin <> 'pk' ORDER BY name
"""


@dataclass(frozen=True)
class Located:
    """Where a name leads, and what is there, if anything."""

    name: str
    dataset: DatasetName
    table: Table | None

    @property
    def relation(self) -> str:
        return SQLITE.quote(self.name)


def locate(client: Client, name: Sequence[str], *, to_write: bool = False) -> Located:
    if len(name) > 1 and name[-2].lower() != "main":
        raise BuildError(f'SQLite has no schema "{name[-2]}"; put a name that holds a dot in double quotes')
    match = find_spelt(name[-1], table_names(client), client.spec.spelt)
    new = client.spec.spelt(name[-1]) if to_write else name[-1]
    dataset = DatasetName(client.spec.lineage_namespace, match or new)
    return Located(dataset.name, dataset, None if match is None else describe(client, match))


def table_names(client: Client) -> list[str]:
    rows = client.query("SELECT name FROM sqlite_master WHERE type IN ('table', 'view') ORDER BY name")
    return [row[0] for row in rows]


def describe(client: Client, name: str) -> Table:
    """A column with no usable declared type is given as text; a reader looks at its values."""
    rows = client.query(_COLUMNS, [name])
    primary = tuple(row[0] for row in sorted(rows, key=lambda row: row[4]) if row[4])
    columns = tuple(
        Column(
            column,
            logical_type(declared) or TEXT,
            Native("sqlite", declared),
            nullable=not required and column not in primary,
            has_default=default is not None or (primary == (column,) and declared.upper() == "INTEGER"),
            generated=bool(hidden),
        )
        for column, declared, required, default, _, hidden in rows
    )
    keys = [
        tuple(row[0] for row in client.query("SELECT name FROM pragma_index_info(?) ORDER BY seqno", index))
        for index in client.query(_INDEXES, [name])
    ]
    return Table(
        columns, primary, tuple(dict.fromkeys(key for key in keys if None not in key and key != primary))
    )
