"""Puts the same rows into any database or kind of file, by its own means, and checks them there."""

import json
import tempfile
from dataclasses import dataclass
from datetime import UTC, datetime
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from headwater.connectors.cancellation import Cancellation
from headwater.engine.context import StepContext, Unobserved
from headwater.engine.quality.evaluating import check_table
from headwater.engine.quality.profiling import profile
from headwater.engine.sessions import Sessions
from headwater.spec.definitions import defined_connection, validated
from headwater.spec.endpoints import Source
from headwater.spec.quality.checks import CheckedTable
from tests.databases import DATABASES, FILES, Database, params
from tests.short_form import long

PLACES = (*DATABASES, *FILES)
# By kind: its type in SQL and in Arrow, and where a database differs. Text ignores all that it can.
TYPES = {
    "int": ("BIGINT", pa.int64(), {}),
    "money": ("DECIMAL(12,2)", pa.decimal128(12, 2), {}),
    "float": ("DOUBLE PRECISION", pa.float64(), {}),
    "flag": ("BOOLEAN", pa.bool_(), {}),
    "date": ("DATE", pa.date32(), {}),
    "wall": ("TIMESTAMP", pa.timestamp("us"), {"mysql": "DATETIME(6)"}),
    "instant": ("TIMESTAMPTZ", pa.timestamp("us", "UTC"), {"mysql": "TIMESTAMP(6) NULL"}),
    "text": (
        "TEXT",
        pa.string(),
        {
            "mysql": "TEXT COLLATE utf8mb4_general_ci",
            "sqlite": "TEXT COLLATE NOCASE",
            "duckdb": "TEXT COLLATE NOCASE",
        },
    ),
}


def at(*places, fixture="place"):
    return pytest.mark.parametrize(fixture, params(places), indirect=True)


@dataclass(frozen=True)
class Place:
    name: str
    """Of its connection."""
    system: str
    folder: Path
    database: Database | None

    @property
    def connection(self):
        if self.database:
            return defined_connection(self.name, url=self.database.url)
        return defined_connection(self.name, type="files", root=str(self.folder))

    def source(self, table):
        where = {"table": table} if self.database else {"path": f"{table}.{self.system}"}
        return {"connection": self.name, **where}

    def put(self, table, columns, rows):
        """`columns` gives each name a key of TYPES."""
        path = self.folder / f"{table}.{self.system}"
        if self.database:
            self._insert(table, columns, rows)
        elif self.system == "parquet":
            schema = pa.schema({name: TYPES[kind][1] for name, kind in columns.items()})
            pq.write_table(
                pa.Table.from_pylist([dict(zip(columns, r, strict=True)) for r in rows], schema), path
            )
        elif self.system == "csv":
            lines = [",".join(columns), *(",".join(map(_in_csv, row)) for row in rows)]
            path.write_bytes("".join(f"{line}\n" for line in lines).encode())
        else:
            members = (
                ", ".join(f'"{n}": {_in_json(v)}' for n, v in zip(columns, r, strict=True)) for r in rows
            )
            path.write_text("".join(f"{{{line}}}\n" for line in members))
        return self.source(table)

    def _insert(self, table, columns, rows):
        system = "mysql" if self.database.is_mysql else self.system
        declared = (f"{name} {TYPES[kind][2].get(system, TYPES[kind][0])}" for name, kind in columns.items())
        script = "SET time_zone = '+00:00';" * self.database.is_mysql
        script += f"CREATE TABLE {table} ({', '.join(declared)})"
        if rows:
            values = (", ".join(_in_sql(value, system) for value in row) for row in rows)
            script += f"; INSERT INTO {table} VALUES ({'), ('.join(values)})"
        self.database.execute(script)


def _in_sql(value, system):
    if value is None or isinstance(value, int | float | Decimal):
        return "NULL" if value is None else str(value)
    if system == "mysql" and isinstance(value, datetime) and value.tzinfo:
        value = value.astimezone(UTC).replace(tzinfo=None)
    text = str(value).replace("\\", "\\\\") if system == "mysql" else str(value)
    return "'" + text.replace("'", "''") + "'"


def _in_csv(value):
    if isinstance(value, str):
        return '"' + value.replace('"', '""') + '"'
    return "" if value is None else str(value)


def _in_json(value):
    return str(value) if isinstance(value, Decimal) else json.dumps(value, default=str)


@pytest.fixture
def new_place(new_database, tmp_path):
    def make(name, system):
        (tmp_path / name).mkdir()
        return Place(name, system, tmp_path / name, None if system in FILES else new_database(system))

    return make


@pytest.fixture(params=[*params([*DATABASES, "csv"]), *long("jsonl", "parquet")])
def place(request, new_place):
    return new_place("here", request.param)


def context_of(*places, parameters=None, timezone="UTC", shared=None, max_dirty=0, cancellation=None):
    cancellation = cancellation or Cancellation()
    return StepContext(
        {place.name: place.connection for place in places},
        parameters or {},
        Unobserved(),
        cancellation,
        timezone,
        max_dirty,
        Path(tempfile.mkdtemp(dir=places[0].folder.parent)),
        "500MB",
        Sessions(cancellation),
        rules=shared or {},
    )


def checked(place, source, rules, *others, where=None, earlier=(), sample_rows=0, **context):
    table = validated(CheckedTable, {"source": source, "where": where, "rules": rules})
    history = [Decimal(value) for value in earlier]
    return check_table(table, context_of(place, *others, **context), lambda _, n: history[:n], sample_rows)


def outcomes(result):
    """Each rule's verdict, with its value as text; or the message of its error."""
    return [f"ERROR {r.message}" if r.verdict == "ERROR" else f"{r.verdict} {r.value}" for r in result.rules]


def assert_outcomes(place, source, cases, *others, **options):
    """`cases` pairs each rule with its outcome."""
    found = outcomes(checked(place, source, [rule for rule, _ in cases], *others, **options))
    wrong = [(rule, got, wanted) for (rule, wanted), got in zip(cases, found, strict=True) if got != wanted]
    assert not wrong, wrong


def profiled(place, source, most_rows=None):
    return profile(validated(Source, source), context_of(place), most_rows)


def rule(type, column=None, **fields):
    about = {"columns": column} if isinstance(column, list) else {"column": column} if column else {}
    return {"type": type, **about, **fields}
