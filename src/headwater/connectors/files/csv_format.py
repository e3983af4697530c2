"""CSV. As in PostgreSQL's, an empty field is NULL and `""` is the empty text."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache, partial
from itertools import islice
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from headwater.connectors.files.csv_rows import CsvRows, Rows, dirty
from headwater.connectors.files.encodings import encoding_name
from headwater.connectors.files.inference import trimmed
from headwater.connectors.files.spellings import Spelling, Spellings, Unsettled
from headwater.connectors.files.spelt_columns import given_types, phrases, question
from headwater.connectors.files.text_files import numbered
from headwater.connectors.protocols import Batch, ReadRequest
from headwater.connectors.values.arrays import mask_of
from headwater.errors import BuildError, quoted
from headwater.spec.endpoints import Source
from headwater.sql.tables import Column, Table
from headwater.sql.types import LogicalType


class CsvSource:
    """A column whose type is known is read in one pass for as long as its values are plain."""

    def __init__(self, path: Path, source: Source, check: Callable[[], None]) -> None:
        self._path, self._source = path, source
        self._file = CsvRows(path, source, check)
        self._fields = self._used_fields()
        self.names = tuple(self._file.names[n] for n in self._fields)
        self._given = given_types(source, self.names, path.name)
        self._known: dict[int, LogicalType | None] = {}
        self._spelt: dict[int, Spelling] = {}
        self._watched: Spellings | None = None
        """Until the whole file has been looked at."""
        self._has_empty_rows = False
        self._has_total = not source.skip_footer and len(self.names) > 1 and self._file.ends_in_total()
        self.blank: list[int] = []

    def _used_fields(self) -> list[int]:
        """All but those with neither a name nor a value, which a spreadsheet leaves around a table."""
        names = self._file.layout.names
        unused = {n for n, name in enumerate(names) if not name} if any(names) else set()
        for rows in self._file if unused else ():
            unused = {n for n in unused if not pc.not_equal(trimmed(rows.column(n)), "").true_count}
            if not unused:
                break
        return [n for n in range(len(names)) if n not in unused]

    def _column(self, rows: Rows, position: int) -> pa.Array:
        return rows.column(self._fields[position])

    def describe(self, expected: Mapping[int, LogicalType]) -> Table:
        known = {n: self._given.get(n) or expected.get(n) for n in range(len(self.names))}
        if known != self._known and known != {n: spelling.type for n, spelling in self._spelt.items()}:
            self._known = known
            self._look()
        columns = (Column(name, self._spelt[n].type) for n, name in enumerate(self.names))
        return Table(tuple(columns), estimated_rows=self._file.layout.estimated_rows)

    def _spellings(self) -> Spellings:
        layout = self._file.layout
        delimiter = layout.dialect.delimiter.decode()
        return Spellings(self._known, self._source, delimiter, quotes_all=layout.quotes_header)

    def _look(self) -> None:
        if None in self._known.values():
            return self._look_at_all()
        watched = self._spellings()
        for rows in islice(self._file, 1):
            self._has_empty_rows |= rows.empty > 0
            if not watched.see_plain(partial(self._column, rows)):
                return self._look_at_all()
        self._watched, self._spelt, self.blank = watched, watched.settled(), []
        return None

    def _look_at_all(self) -> None:
        spellings = self._spellings()
        for rows in self._file:
            self._has_empty_rows |= rows.empty > 0
            spellings.see(partial(self._column, rows))
        try:
            self._watched, self._spelt, self.blank = None, spellings.settled(), spellings.blank
        except Unsettled as doubt:
            is_known, self._known = self._known[doubt.position] is not None, {}
            place = f"{self._path.name}, line {self._line_of(doubt.position, doubt.value)}"
            raise question(doubt, place, self.names[doubt.position], is_known=is_known) from None

    def _line_of(self, position: int, value: str) -> int:
        for rows in self._file:
            if (row := pc.index(trimmed(self._column(rows, position)), value).as_py()) >= 0:
                return rows.records[int(row)].line
        raise BuildError(f"{self._path.name} changed while it was being read; run again")

    @property
    def detected(self) -> Sequence[str]:
        layout = self._file.layout
        dialect, source = layout.dialect, self._source
        delimiter = "tab" if dialect.delimiter == b"\t" else quoted(dialect.delimiter.decode())
        encoding = encoding_name(self._file.encoding)
        facts = {
            f"encoding {encoding}": not source.encoding and encoding != "UTF-8",
            f"delimiter {delimiter}": not source.delimiter and delimiter != '","' and len(layout.names) > 1,
            "spaces after delimiters": dialect.is_spaced,
            "single quotes": not source.quote and dialect.quote == b"'",
            "backslash escapes": not source.escape and dialect.escape,
            f"header on line {layout.titles + 1}": layout.titles,
            f"title {quoted(layout.title, 30)} skipped": layout.titles,
            f"empty rows {'kept' if self._file.keeps_empty else 'skipped'}": self._has_empty_rows,
            "empty columns left out": len(self.names) < len(layout.names),
            "the last row may be a total; the option skip_footer can leave it out": self._has_total,
        }
        return [*(fact for fact, holds in facts.items() if holds), *phrases(self._spelt, self.names)]

    def batches(self, request: ReadRequest) -> Iterator[Batch]:
        for rows in self._file:
            if self._watched and not self._watched.see_plain(partial(self._column, rows)):
                self._look_at_all()
            self._has_empty_rows |= rows.empty > 0
            yield from self._batches(rows, request)

    def _batches(self, rows: Rows, request: ReadRequest) -> Iterator[Batch]:
        arrays, unfit = [], {}
        for position in request.columns:
            text = self._column(rows, position)
            values, misfits = self._spelt[position].values(text)
            arrays.append(values)
            for row in misfits:
                cause = f"{quoted(text[row].as_py())} is not a number with a decimal comma"
                unfit[row] = dirty(rows.records[row], self.names[position], cause)
        batch = pa.RecordBatch.from_arrays(arrays, [self.names[position] for position in request.columns])
        if unfit:
            batch = batch.filter(pc.invert(mask_of(batch.num_rows, list(unfit))))
        lines = cache(lambda: [record.line for row, record in enumerate(rows.records) if row not in unfit])
        return numbered(batch, lines, [*rows.unreadable, *unfit.values()], request.batch_rows)
