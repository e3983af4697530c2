"""The files in which rows reach Flink and come back. Each value arrives as it left, or the step fails.

They go as JSON, since Flink reads a quoted NULL in CSV as NULL. They come back as CSV, since DuckDB reads
a number in JSON as a double.
"""

import re
from collections.abc import Iterator
from itertools import count
from pathlib import Path
from typing import BinaryIO

import pyarrow as pa
from pyarrow import csv

from headwater.connectors.duckdb.client import Client
from headwater.connectors.duckdb.types import scalar_type
from headwater.connectors.statements import native_name
from headwater.engine.dataflow.operators.values import shown_type
from headwater.engine.streams.translation.reference import within_years
from headwater.engine.streams.translation.rows import order_column
from headwater.engine.streams.translation.values import refused, spelt
from headwater.errors import HeadwaterError
from headwater.sql.dialects import DUCKDB, FLINK
from headwater.sql.tables import Column, Table
from headwater.sql.types import BIGINT, TEXT, TIMESTAMPS, Kind, LogicalType

POSITION = order_column(0)
# Flink gives each file to one reader.
_FILE_BYTES = 8 << 20
_FETCH_ROWS = 8192
# Flink's writer puts this in quotes where it is a text.
_NULL = "!"
_BATCH = "_headwater_batch"
_SPELLINGS = {
    Kind.FLOAT: "replace(replace(replace({}::VARCHAR, '-nan', 'nan'), 'nan', 'NaN'), 'inf', 'Infinity')",
    Kind.BINARY: "to_base64({})",
    Kind.TIMESTAMPTZ: "make_timestamp(epoch_us({}))::VARCHAR || 'Z'",
}


def staged_table(table: Table) -> Table:
    """The columns of a source, as Flink has them."""
    return Table(tuple(Column(column.name, _staged_type(column)) for column in table.columns))


def _staged_type(column: Column) -> LogicalType:
    logical, native = shown_type(column), native_name(column)
    if logical.kind is Kind.NESTED or logical.is_wide or (logical == TEXT and native != "VARCHAR"):
        what = f'column "{column.name}", of type {native},'
        raise refused(what, "leave it out with the source's columns", ("source",))
    return logical


def _declaration(name: str, table: Table, folder: Path, options: dict[str, str]) -> str:
    columns = ", ".join(f"{FLINK.quote(column.name)} {spelt(column.type)}" for column in table.columns)
    options = {"connector": "filesystem", "path": f"file://{folder}"} | options
    listed = ", ".join(f"{FLINK.string(key)} = {FLINK.string(value)}" for key, value in options.items())
    return f"CREATE TEMPORARY TABLE {FLINK.quote(name)} ({columns}) WITH ({listed})"


def source_declaration(name: str, table: Table, folder: Path, *, is_numbered: bool) -> str:
    columns = (*table.columns, *[Column(POSITION, BIGINT)] * is_numbered)
    return _declaration(name, Table(columns), folder, {"format": "json"})


def result_declaration(name: str, table: Table, folder: Path, *, is_ordered: bool) -> str:
    options = {
        "format": "csv",
        "csv.null-literal": _NULL,
        "csv.write-bigdecimal-in-scientific-notation": "false",
    }
    return _declaration(name, table, folder, options | ({"sink.parallelism": "1"} if is_ordered else {}))


def _outgoing(column: Column) -> str:
    value, kind = DUCKDB.quote(column.name), column.type.kind
    if kind in (Kind.BOOLEAN, Kind.TEXT) or (kind is Kind.INTEGER and column.type.bits < 64):
        return value
    text = _SPELLINGS.get(kind, "{}::VARCHAR").format(value)
    if kind not in (Kind.DATE, *TIMESTAMPS):
        return text
    before = DUCKDB.string(f'column "{column.name}" holds "')
    refusal = f"""error({before} || {value}::VARCHAR || '", and on Flink years go from 1 to 9999')"""
    return f"CASE WHEN NOT ({within_years(value)}) THEN {refusal} ELSE {text} END"


def write_source(client: Client, view: str, table: Table, folder: Path, *, is_numbered: bool) -> None:
    members = [f"{DUCKDB.string(column.name)}, {_outgoing(column)}" for column in table.columns]
    members += [f"'{POSITION}', row_number() OVER ()"] * is_numbered
    query = f"SELECT json_object({', '.join(members)})::VARCHAR || chr(10) FROM {DUCKDB.quote(view)}"
    folder.mkdir()
    names = (folder / f"rows-{number}.json" for number in count())
    (path := next(names)).touch()
    for lines in _fetched(client, query):
        if path.stat().st_size >= _FILE_BYTES:
            path = next(names)
        with path.open("ab") as file:
            file.write(lines)


def _fetched(client: Client, query: str) -> Iterator[pa.Buffer]:
    """The bytes of a column of texts, end to end."""
    with client.errors():
        for batch in client.connection.sql(query).to_arrow_reader(_FETCH_ROWS):
            texts = batch.column(0).cast(pa.large_string())
            ends = pa.Array.from_buffers(
                pa.int64(), len(texts) + 1, [None, texts.buffers()[1]], 0, texts.offset
            )
            yield texts.buffers()[2][ends[0].as_py() : ends[-1].as_py()]
            client.cancellation.check()


def read_result(client: Client, name: str, table: Table, folder: Path) -> None:
    """Into a new table of DuckDB's."""
    natives = [native_name(column) if column.native else scalar_type(column.type) for column in table.columns]
    fields = [f"c{n}" for n in range(len(natives))]
    columns = (f"{DUCKDB.quote(own)} {native}" for own, native in zip(table.names, natives, strict=True))
    client.execute(f"CREATE TABLE {DUCKDB.quote(name)} ({', '.join(columns)})")
    values = ", ".join(
        f"from_base64({field})" if native == "BLOB" else f"CAST({field} AS {native})"
        for field, native in zip(fields, natives, strict=True)
    )
    parsing = csv.ParseOptions(newlines_in_values=True, ignore_empty_lines=False)
    converting = csv.ConvertOptions(
        column_types=dict.fromkeys(fields, pa.string()),
        null_values=[_NULL],
        strings_can_be_null=True,
        quoted_strings_can_be_null=False,
    )
    # With a heading, Arrow takes no text's first character for a byte order mark.
    heading = ",".join(fields).encode() + b"\n"
    for path in _parts(folder):
        with path.open("rb") as file:
            while records := _records(file):
                block = heading + records
                reading = csv.ReadOptions(block_size=len(block) + 1)
                client.connection.register(
                    _BATCH, csv.read_csv(pa.py_buffer(block), reading, parsing, converting)
                )
                client.execute(f"INSERT INTO {DUCKDB.quote(name)} SELECT {values} FROM {_BATCH}")


def _parts(folder: Path) -> list[Path]:
    """In the order in which each task has written them."""
    found = sorted(folder.iterdir(), key=lambda path: [int(n) for n in re.findall(r"\d+", path.name)[-2:]])
    for path in found:
        if not path.name.startswith("part-"):
            raise HeadwaterError(f"Flink's job has ended, and has left {path} unfinished")
    return found


def _records(file: BinaryIO) -> bytes:
    """Some megabytes, up to a line end that lies in no quotes."""
    parts = [file.read(_FILE_BYTES) + file.readline()]
    quotes = parts[0].count(b'"')
    while quotes % 2 and (line := file.readline()):
        parts.append(line)
        quotes += line.count(b'"')
    return b"".join(parts)
