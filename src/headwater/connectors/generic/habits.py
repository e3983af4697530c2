"""What SQLAlchemy does not say about the databases that are known here. Any other gets the defaults."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from headwater.connectors.mysql import settings as mysql
from headwater.sql import dialects, types
from headwater.sql.dialects import Dialect
from headwater.sql.types import LogicalType


@dataclass(frozen=True)
class Habits:
    dialect: Dialect | None = None
    scheme: str | None = None
    """Of its namespace in OpenLineage, if that is not SQLAlchemy's name for it."""
    port: int | None = None
    named_by_database: bool = True
    """A table's full name starts with its database, and not with its schema."""
    commits_ddl: bool = True
    is_typeless: bool = False
    """It keeps times as text and numbers as doubles, whatever their columns say."""
    takes_rare: str | None = None
    """A pattern of what it holds of NaN, infinite dates and their like."""
    second_digits: int | None = None
    """Of a time whose type does not say. If unknown, the database is asked."""
    decimal_digits: int = 38
    key_characters: int = 255
    varchar_characters: int = 4000
    """A longer string gets the type that has no length."""
    read_types: Mapping[str, LogicalType] = field(default_factory=dict)
    """By the name of SQLAlchemy's class, where its base class would mislead."""
    made_types: Mapping[str, str] = field(default_factory=dict)
    """For new columns, by logical kind, in place of what SQLAlchemy would choose."""
    key_collation: str = ""
    table_options: str = ""
    read_as: Mapping[str, str] = field(default_factory=dict)
    """By logical kind, or `other` for types that have none: what the driver would otherwise alter."""
    insert_option: str = ""
    opening: tuple[str, ...] = ()
    begin: str | None = None
    read_only: str | None = None
    writing: tuple[str, ...] = ()
    zoned: str | None = None
    """Makes the session take and give instants in UTC, where they travel as wall times."""
    lowers_names: str | None = None
    """Asks whether it stores the names of tables in small letters."""
    lock: str | None = None
    """Waits for the lock that has a `{number}`, and holds it for the session."""
    children: str | None = None
    """Schema, name and whether it cascades, of the tables that refer to `{schema}`.`{table}`."""


_POSTGRES = Habits(
    dialects.POSTGRES,
    scheme="postgres",
    port=5432,
    commits_ddl=False,
    takes_rare=".",
    second_digits=6,
    decimal_digits=1000,
    key_characters=2700,
    varchar_characters=10_485_760,
    read_types={"INTERVAL": types.INTERVAL},
    made_types={"json": "JSONB", "uuid": "UUID", "interval": "INTERVAL", "decimal": "NUMERIC"},
    # Python has no infinite date, no hour 24 and no month.
    read_as={
        **dict.fromkeys(("json", "interval", "date", "time", "timestamp", "timestamptz"), "CAST({} AS TEXT)"),
        # As it is printed: a cast would add /32 to an address.
        "other": "CASE num_nulls({0}) WHEN 0 THEN concat({0}) END",
    },
    insert_option=" OVERRIDING SYSTEM VALUE",
    opening=(
        "SET DateStyle = 'ISO'",
        "SET IntervalStyle = 'postgres'",
        "SET extra_float_digits = 3",
        "SET standard_conforming_strings = on",
    ),
    read_only="SET TRANSACTION READ ONLY",
    lock="SELECT pg_advisory_lock({number})",
    children="""
SELECT nspname, relname, cascades FROM (
    SELECT conrelid, confrelid, confdeltype NOT IN ('a', 'r') FROM pg_constraint WHERE contype = 'f'
    UNION ALL SELECT inhrelid, inhparent, true FROM pg_inherits
) k (child, parent, cascades) JOIN pg_class c ON c.oid = child JOIN pg_namespace n ON n.oid = relnamespace
WHERE parent = (quote_ident({schema}) || '.' || quote_ident({table}))::regclass AND NOT relispartition
""",
)
_MYSQL = Habits(
    dialects.MYSQL,
    scheme="mysql",
    port=3306,
    named_by_database=False,
    # A time is a span, and a date may have zeros.
    takes_rare=r"^-?\d+:|^\d{4}-(00-\d\d|\d\d-00)( [\d:.]+)?$",
    second_digits=0,
    decimal_digits=65,
    key_characters=700,
    varchar_characters=255,
    read_types={
        "FLOAT": types.REAL,
        "REAL": types.DOUBLE,
        "TIMESTAMP": replace(types.TIMESTAMPTZ, precision=0),
        "YEAR": types.integer(16),
        "BIT": types.integer(64, unsigned=True),
    },
    made_types={
        "text": "LONGTEXT",
        "json": "LONGTEXT",
        "binary": "LONGBLOB",
        "real": "FLOAT",
        "time": "TIME(6)",
        "timestamp": "DATETIME(6)",
        "timestamptz": "DATETIME(6)",
    },
    key_collation=" COLLATE utf8mb4_0900_bin",
    table_options=" ENGINE = InnoDB DEFAULT CHARSET = utf8mb4",
    # As text, a FLOAT has six digits; and a BIT comes as bytes.
    read_as={"float": "{} + 0e0", "integer": "{} + 0"},
    opening=(mysql.SESSION,),
    read_only="START TRANSACTION READ ONLY",
    writing=(mysql.WRITING,),
    zoned=mysql.IN_UTC,
    lowers_names="SELECT @@lower_case_table_names = 1",
    lock="SELECT GET_LOCK('headwater {number}', 31536000)",
    children="""
SELECT constraint_schema, table_name, delete_rule IN ('CASCADE', 'SET NULL')
FROM information_schema.referential_constraints
WHERE unique_constraint_schema = {schema} AND referenced_table_name = {table}
""",
)
_SQLITE = Habits(
    dialects.SQLITE,
    commits_ddl=False,
    is_typeless=True,
    decimal_digits=15,
    key_characters=10**9,
    varchar_characters=0,
    # INTEGER PRIMARY KEY would make up a number for a NULL.
    made_types={"integer": "BIGINT", "decimal": "TEXT", "timestamptz": "TEXT"},
    opening=("PRAGMA foreign_keys = ON",),
    begin="BEGIN IMMEDIATE",
    read_only="PRAGMA query_only = ON",
    children="""
SELECT 'main', m.name, k.on_delete NOT IN ('NO ACTION', 'RESTRICT')
FROM sqlite_master m JOIN pragma_foreign_key_list(m.name) k
WHERE m.type = 'table' AND k."table" = {table} COLLATE NOCASE
""",
)
KNOWN = {
    "postgresql": _POSTGRES,
    "mysql": _MYSQL,
    "mariadb": replace(_MYSQL, key_collation=" COLLATE utf8mb4_nopad_bin"),
    "sqlite": _SQLITE,
}
OWN_CONNECTOR = {"mssql": "sqlserver", "oracle": "oracle"}
"""These alter values in ways that reflection does not show, so they are left to their own types."""
