"""A sheet as a source, typed by all of its cells."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from headwater.connectors.files import inference
from headwater.connectors.files.excel.books import Held
from headwater.connectors.files.excel.opening import book_errors, open_book
from headwater.connectors.files.excel.sheet_table import Grid, SheetTable, choose_sheet, some
from headwater.connectors.files.excel.text_cells import TextCells, only_text, respelt, without_words
from headwater.connectors.files.inference import Evidence, as_cells_of, trimmed
from headwater.connectors.files.spellings import SPELT_KINDS, Spelling, Unsettled
from headwater.connectors.files.spelt_columns import given_types, phrases, question
from headwater.connectors.files.text_files import sliced
from headwater.connectors.protocols import Batch, DirtyRow, ReadRequest
from headwater.connectors.values.arrays import null_where
from headwater.errors import BuildError, quoted
from headwater.spec.endpoints import Source
from headwater.spec.options.sheets import Area, column_letters, parse_area
from headwater.sql import types
from headwater.sql.tables import Column, Table
from headwater.sql.types import Kind, LogicalType

_SECONDS = r":[0-5]\d:[0-5]\d(\.\d{1,6})?"
_CLOCKS = [(types.TIME, rf"([01]\d|2[0-3]){_SECONDS}"), (types.INTERVAL, rf"-?\d\d+{_SECONDS}")]
_READ_FROM_TEXT = (Kind.DATE, *types.TIMESTAMPS, Kind.BINARY)
_ANY_DOUBLE = "1e+0"
_MISFIT = "holds {}, which is not a number with a decimal comma"
_FAULTS = {
    Held.ERROR: "holds the error {}; to read errors as empty cells, set the option error_cells to empty",
    Held.UNCALCULATED: "is a formula that was never calculated; open the workbook in Excel and save it",
    Held.NO_DATE: "is formatted as a date, but {} is no day of the calendar",
}


class _CellEvidence:
    """Text cells are read as numbers only beside cells that are numbers."""

    def __init__(self) -> None:
        self._evidence = Evidence([inference.NUMBERS, inference.BOOLEANS, _CLOCKS, *inference.STRINGS])
        self.seen: set[int] = set()

    def see(self, cells: pa.RecordBatch) -> None:
        cells = cells.filter(cells["filled"])
        held = np.asarray(cells["held"])
        self.seen |= set(np.unique(held).tolist()) - _FAULTS.keys()
        text = cells["text"]
        if Held.DOUBLE in self.seen:
            text = pc.if_else(held == Held.DOUBLE, _ANY_DOUBLE, text)
        self._evidence.see(text.filter(~np.isin(held, list(_FAULTS))))

    @property
    def type(self) -> LogicalType:
        found = self._evidence.type
        return types.TEXT if self.seen == {Held.TEXT} and found.kind not in _READ_FROM_TEXT else found


class ExcelSource:
    def __init__(self, path: Path, source: Source, check: Callable[[], None]) -> None:
        if source.header_rows and not source.header:
            raise BuildError("header_rows needs a header", path=("header_rows",))
        self._faults = [held for held in _FAULTS if held != Held.ERROR or source.error_cells == "dirty"]
        area = parse_area(source.range) if source.range else Area()
        with ExitStack() as stack, book_errors(path.name):
            with path.open("rb") as file, closing(open_book(file, check)) as book:
                sheet = choose_sheet(book, source.sheet, path.name)
                self._table = SheetTable(book, sheet, path.name, area, check, stack)
            self._table.drop_last_rows(source.skip_footer)
            self._table.find_columns(source.header, source.header_rows)
            self._given = given_types(source, self._table.names, path.name)
            self.close = stack.pop_all().close
        self._source, self.names = source, self._table.names
        self._spelt: dict[int, Spelling] = {}
        self.blank: list[int] = []
        self._of_book = [f"sheet {quoted(book.sheets[sheet].name)}"] * (len(book.sheets) > 1)
        self._of_book += ["dates counted from 1904"] * book.from_1904
        self._mixed: list[str] = []

    @property
    def detected(self) -> Sequence[str]:
        mixed = [f"cells of several kinds in {some(self._mixed)}, read as text"] if self._mixed else []
        return [*self._of_book, *self._table.detected, *phrases(self._spelt, self.names), *mixed]

    def _column(self, grid: Grid, position: int) -> pa.RecordBatch:
        cells, words = grid.column(position), self._source.null_values
        return without_words(cells, words) if words else cells

    def describe(self, expected: Mapping[int, LogicalType]) -> Table:
        known = {**expected, **self._given}
        unknown = {n: _CellEvidence() for n in range(len(self.names)) if n not in known}
        may_be_spelt = [n for n in range(len(self.names)) if n in unknown or known[n].kind in SPELT_KINDS]
        with_text = {n: known.get(n) for n in may_be_spelt if self._table.has_text(n)}
        texts = TextCells(with_text, self._source)
        for grid in self._table.grids() if unknown or with_text else ():
            columns = {position: self._column(grid, position) for position in {*unknown, *with_text}}
            texts.see(columns)
            for position, evidence in unknown.items():
                evidence.see(columns[position])
        try:
            self._spelt = texts.settled()
        except Unsettled as doubt:
            place = f"{self._table.place}, {self._place_of(doubt.position, doubt.value)}"
            name = self.names[doubt.position]
            raise question(doubt, place, name, is_known=doubt.position in known) from None
        again = {n: _CellEvidence() for n in self._spelt if n in unknown}
        for grid in self._table.grids() if again else ():
            for position, evidence in again.items():
                evidence.see(respelt(self._column(grid, position), self._spelt[position])[0])
        unknown |= again
        self._types = [known.get(n) or unknown[n].type for n in range(len(self.names))]
        self._spelt = {n: way for n, way in self._spelt.items() if self._types[n].kind is not Kind.TEXT}
        self.blank = [n for n, evidence in unknown.items() if not evidence.seen]
        self._mixed = [
            quoted(self.names[n]) for n, e in unknown.items() if len(e.seen) > 1 and e.type.kind is Kind.TEXT
        ]
        return Table(tuple(map(Column, self.names, self._types)), estimated_rows=self._table.row_count)

    def _place_of(self, position: int, value: str) -> str:
        return next(
            _place(grid.numbers, row)
            for grid in self._table.grids()
            if (row := pc.index(trimmed(only_text(grid.column(position))), value).as_py()) >= 0
        )

    def batches(self, request: ReadRequest) -> Iterator[Batch]:
        names = [self.names[position] for position in request.columns]
        for grid in self._table.grids():
            columns = {position: self._column(grid, position) for position in request.columns}
            read = {
                n: respelt(cells, self._spelt[n]) if n in self._spelt else (cells, [])
                for n, cells in columns.items()
            }
            arrays = [_values(read[position][0], self._types[position]) for position in request.columns]
            rows, numbers = pa.RecordBatch.from_arrays(arrays, names), grid.numbers
            if dirty := self._dirty(grid, columns, {n: misfits for n, (_, misfits) in read.items()}):
                clean = ~np.isin(np.arange(len(numbers)), list(dirty))
                rows, numbers = rows.filter(clean), numbers[clean]
            unreadable = [dirty[row] for row in sorted(dirty)]
            yield from sliced(rows, partial(_place, numbers), unreadable, request.batch_rows)

    def _dirty(
        self, grid: Grid, columns: Mapping[int, pa.RecordBatch], misfits: Mapping[int, list[int]]
    ) -> dict[int, DirtyRow]:
        found: dict[int, DirtyRow] = {}
        for position, cells in columns.items():
            held = np.asarray(cells["held"].fill_null(Held.TEXT.value))
            for row in {
                *np.flatnonzero(np.isin(held, self._faults)).tolist(),
                *misfits[position],
            } - found.keys():
                values = {self.names[n]: others["text"][row].as_py() for n, others in columns.items()}
                name, letters = self.names[position], column_letters(self._table.columns[position])
                cause = _FAULTS.get(held[row], _MISFIT).format(quoted(cells["text"][row].as_py()))
                cell = f"{letters}{grid.numbers[row] + 1}"
                found[row] = DirtyRow(_place(grid.numbers, row), name, f"{cell} {cause}", values)
        return found


def _values(cells: pa.RecordBatch, logical: LogicalType) -> pa.Array:
    text = pc.coalesce(cells["stored"], cells["text"]) if logical.kind is Kind.FLOAT else cells["text"]
    is_void = pc.equal(cells["held"], Held.ERROR.value)
    if logical.kind is not Kind.TEXT:
        is_void = pc.or_(is_void, pc.invert(cells["filled"]))
    return as_cells_of(null_where(text, is_void) if is_void.true_count else text, logical)


def _place(numbers: Any, row: int) -> str:
    return f"row {numbers[row] + 1}"
