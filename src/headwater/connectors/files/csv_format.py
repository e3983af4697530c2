"""CSV. As in PostgreSQL's, an empty field is NULL and `""` is the empty text."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache, partial
from pathlib import Path
from typing import BinaryIO

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from headwater.connectors.files import csv_records
from headwater.connectors.files.csv_layout import DELIMITERS, find_layout
from headwater.connectors.files.csv_records import Chunk
from headwater.connectors.files.inference import Evidence, as_cells_of
from headwater.connectors.files.text_blocks import blocks, check_utf8
from headwater.connectors.files.text_files import append_to, numbered
from headwater.connectors.protocols import Batch, DirtyRow, ReadRequest
from headwater.connectors.values.arrays import flat, joined, present
from headwater.connectors.values.text import lines, to_text
from headwater.spec.endpoints import Source, Target
from headwater.sql.tables import Column, Table
from headwater.sql.types import TEXT, LogicalType


class CsvSource:
    def __init__(self, path: Path, source: Source, check: Callable[[], None]) -> None:
        self._path = path
        self._check = check
        self._encoding = source.encoding
        self._layout = find_layout(path, source.delimiter, source.header, source.encoding, source.skip_lines)
        self.names = self._layout.names

    def describe(self, expected: Mapping[int, LogicalType]) -> Table:
        unknown = {
            position: Evidence(quotes_all=self._layout.quotes_all)
            for position in range(len(self.names))
            if position not in expected
        }
        for chunk in self._chunks() if unknown else ():
            self._check()
            table, _ = self._parse(chunk)
            for position, evidence in unknown.items():
                evidence.see(flat(table.column(position)))
        found = {position: evidence.type for position, evidence in unknown.items()}
        self._types = [expected.get(position) or found[position] for position in range(len(self.names))]
        return Table(tuple(map(Column, self.names, self._types)), estimated_rows=self._layout.estimated_rows)

    def batches(self, request: ReadRequest) -> Iterator[Batch]:
        names = [self.names[position] for position in request.columns]
        for chunk in self._chunks():
            table, unreadable = self._parse(chunk)
            arrays = [as_cells_of(flat(table.column(n)), self._types[n]) for n in request.columns]
            line_numbers = cache(partial(self._line_numbers, chunk))
            yield from numbered(
                pa.RecordBatch.from_arrays(arrays, names), line_numbers, unreadable, request.batch_rows
            )

    def _chunks(self) -> Iterator[Chunk]:
        def below_header() -> Iterator[bytes]:
            skip = self._layout.start
            for block in blocks(self._path, self._encoding):
                yield block[skip:]
                skip = max(skip - len(block), 0)

        return csv_records.chunks(below_header(), self._layout.delimiter, self._path, self._layout.first_line)

    def _parse(self, chunk: Chunk) -> tuple[pa.Table, list[DirtyRow]]:
        if chunk.well_formed:
            try:
                return self._read(chunk.data), []
            except pa.ArrowInvalid:
                pass
        check_utf8(chunk.data, self._path, chunk.first_line)
        good, unreadable = self._sort(chunk)
        return self._read(b"".join(record.text + b"\n" for record in good)), unreadable

    def _line_numbers(self, chunk: Chunk) -> list[int]:
        return [record.line for record in self._sort(chunk)[0]]

    def _sort(self, chunk: Chunk) -> tuple[list[csv_records.Record], list[DirtyRow]]:
        good, unreadable = [], []
        width = len(self.names)
        for record in csv_records.records(chunk.data, self._layout.delimiter, chunk.first_line):
            cells = csv_records.fields(record.text, self._layout.delimiter)
            if not chunk.well_formed and any(map(csv_records.has_stray_quote, cells)):
                cause = 'has text after a closing quote; inside quotes, write a quote as ""'
            elif len(cells) == width:
                good.append(record)
                continue
            elif record.text.strip(b" \x1a"):
                cause = f"has {len(cells)} field{'s' * (len(cells) > 1)} where there are {width} columns"
            else:
                continue
            unreadable.append(DirtyRow(f"line {record.line}", None, cause, {"line": record.text.decode()}))
        return good, unreadable

    def _read(self, data: bytes) -> pa.Table:
        names = [str(position) for position in range(len(self.names))]
        delimiter = self._layout.delimiter.decode()
        if not data or data.startswith(b"\xef\xbb\xbf"):
            # Arrow refuses an empty text, and drops a first value's U+FEFF as a byte-order mark.
            return self._read(delimiter.join(names).encode() + b"\n" + data).slice(1)
        return pyarrow.csv.read_csv(
            pa.BufferReader(data),
            pyarrow.csv.ReadOptions(use_threads=False, block_size=len(data) + 1, column_names=names),
            # In a file of one column, a blank line is a NULL.
            pyarrow.csv.ParseOptions(
                delimiter=delimiter, newlines_in_values=True, ignore_empty_lines=len(names) > 1
            ),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.string()),
                null_values=[""],
                strings_can_be_null=True,
                quoted_strings_can_be_null=False,
            ),
        )


class CsvSink:
    def __init__(self, path: Path, target: Target, *, extends: bool) -> None:
        self._old = path if extends else None
        self._header = target.header and not extends
        self._delimiter = target.delimiter or ("\t" if path.suffix.lower() in (".tsv", ".tab") else ",")
        self.existing: Table | None = None
        if extends:
            layout = find_layout(path, target.delimiter, target.header)
            self._delimiter = layout.delimiter.decode()
            if target.header:
                self.existing = Table(tuple(Column(name, TEXT, untyped=True) for name in layout.names))

    def design(self, source: Table) -> Table:
        return Table(tuple(Column(column.name, column.type) for column in source.columns))

    def begin(self, file: BinaryIO, columns: Sequence[Column]) -> None:
        self._file, self._columns = file, columns
        if self._old:
            append_to(file, self._old)
        if self._header:
            file.write(self._lines([pa.array([column.name]) for column in columns]))

    def screen(self, values: pa.Array, column: Column) -> Mapping[int, str]:
        return {}

    def encode(self, rows: pa.RecordBatch) -> pa.Buffer:
        texts = {c.name: to_text(array, c.type) for array, c in zip(rows.columns, self._columns, strict=True)}
        nulls = pa.nulls(rows.num_rows, pa.string())
        return self._lines(
            [texts.get(name, nulls) for name in (self.existing.names if self.existing else texts)]
        )

    def _lines(self, columns: Sequence[pa.Array]) -> pa.Buffer:
        return lines([self._quoted(text) for text in columns], self._delimiter, "")

    def _quoted(self, text: pa.Array) -> pa.Array:
        # Any usual delimiter is quoted, so that the file reads back without being told which it has.
        needs = pc.equal(pc.binary_length(text), 0)
        for sign in set(present(text, f'"\r\n{DELIMITERS}{self._delimiter}'.encode()).decode()):
            needs = pc.or_(needs, pc.match_substring(text, sign))
        if present(text, b" \xbf"):
            edge = pc.or_(pc.starts_with(text, " "), pc.ends_with(text, " "))
            needs = pc.or_(needs, pc.or_(edge, pc.starts_with(text, "\ufeff")))
        if not needs.true_count:
            return text
        return pc.if_else(needs, joined('"', pc.replace_substring(text, '"', '""'), '"'), text)

    def write(self, payload: pa.Buffer) -> None:
        self._file.write(payload)

    def finish(self) -> None:
        pass
