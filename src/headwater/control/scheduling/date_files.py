"""The dates in a CSV, text or Excel file. Where it can be read in two ways, an option must say which."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from functools import cache, cached_property
from typing import Annotated, NamedTuple, get_args

from pydantic import Field

from headwater.connectors.cancellation import Cancellation
from headwater.control.scheduling.sheets import Sheet, sheets_in
from headwater.control.scheduling.typed_dates import Order, TypedDate, is_attempt, plain, typed_date
from headwater.errors import DefinitionError, Problem, printable, quoted, suggestion
from headwater.spec.calendars import MOST_DATES
from headwater.spec.dates import FIRST_DAY, LAST_DAY

MOST_BYTES = 2_000_000
_ALL = "*"
_MOST_NAMED = 8
_Choice = Annotated[str | None, Field(max_length=200)]


@dataclass(frozen=True)
class DateOptions:
    order: Order | None = None
    """Of dates such as 05/01/2026."""
    column: _Choice = None
    """Its header, letter or number; `*` for all that hold dates."""
    sheet: _Choice = None
    """Its name; `*` for all that hold dates."""
    encoding: _Choice = None


class _Cell(NamedTuple):
    row: int
    text: str
    typed: TypedDate | None


@dataclass(frozen=True)
class _Column:
    file: str
    sheet: Sheet
    index: int
    cells: list[_Cell]
    """Those that are not blank."""

    @cached_property
    def _first(self) -> int:
        starts = (n for n, cell in enumerate(self.cells) if cell.typed or is_attempt(cell.text))
        return next(starts, len(self.cells))

    @property
    def headings(self) -> list[str]:
        return [cell.text for cell in self.cells[: self._first]]

    @cached_property
    def body(self) -> list[_Cell]:
        return self.cells[self._first :]

    @cached_property
    def dated(self) -> list[_Cell]:
        return [cell for cell in self.body if cell.typed]

    @cached_property
    def is_spelt_out(self) -> bool:
        return any(cell.typed and not cell.typed.is_serial for cell in self.dated)

    @property
    def letter(self) -> str:
        letters, number = "", self.index + 1
        while number:
            number, rest = divmod(number - 1, 26)
            letters = chr(ord("A") + rest) + letters
        return letters

    @property
    def label(self) -> str:
        return f"{self.letter} ({quoted(self.headings[-1], 30)})" if self.headings else self.letter

    def place(self, row: int) -> str:
        return f"{_place(self.file, self.sheet)}, row {row}"


def dates_in(
    file: str, content: bytes, options: DateOptions | None = None, cancellation: Cancellation | None = None
) -> list[date]:
    """Ascending, and each once."""
    file, options = printable(file), options or DateOptions()
    if len(content) > MOST_BYTES:
        raise DefinitionError(f"{file} is larger than {MOST_BYTES:,} bytes; keep only the dates")
    sheets = sheets_in(file, content, options.encoding or None, cancellation or Cancellation())
    columns = _chosen_columns(file, _named_sheets(file, sheets, options.sheet), options)
    cells = [(column, cell) for column in columns for cell in column.body]
    for column, cell in cells:
        if cell.typed is None:
            raise DefinitionError(
                f"{column.place(cell.row)}: {quoted(cell.text)} is not a date such as 2026-01-31"
            )
    order = options.order or _order(cells)
    days = {_day(column, cell, order) for column, cell in cells}
    if len(days) > MOST_DATES:
        raise DefinitionError(f"{file} has {len(days):,} dates, and a calendar lists at most {MOST_DATES:,}")
    return sorted(days)


def _place(file: str, sheet: Sheet) -> str:
    return file if sheet.name is None else f"{file}, sheet {quoted(sheet.name)}"


def _unsettled(doubt: str, option: str, example: str) -> DefinitionError:
    message = f'{doubt}; say which with the option "{option}"'
    return DefinitionError(
        message, advice=f", as in --{option} {example}", problems=[Problem((option,), None, message)]
    )


def _some(names: Sequence[str]) -> str:
    return ", ".join(names[:_MOST_NAMED]) + (", …" if len(names) > _MOST_NAMED else "")


def _named_sheets(file: str, sheets: list[Sheet], name: str | None) -> list[Sheet]:
    if not name or name == _ALL:
        return [sheet for sheet in sheets if not sheet.hidden]
    names = [sheet.name for sheet in sheets if sheet.name is not None]
    if not names:
        raise DefinitionError(f"{file} is a text file, which has no sheets")
    if found := [sheet for sheet in sheets if plain(str(sheet.name)) == plain(name)]:
        return found
    raise DefinitionError(f"{file} has no sheet {quoted(name)}.{suggestion(name, names)}")


def _columns(file: str, sheet: Sheet) -> Iterator[_Column]:
    read = cache(lambda text: typed_date(text, sheet.epoch))
    found: dict[int, list[_Cell]] = defaultdict(list)
    for row, cells in sheet.rows:
        for index, text in enumerate(cells):
            if text and plain(text):
                found[index].append(_Cell(row, text.strip(), read(text)))
    return (_Column(file, sheet, index, found[index]) for index in sorted(found))


def _with_dates(columns: list[_Column]) -> list[_Column]:
    spelt = [column for column in columns if column.is_spelt_out]
    main = max(spelt, key=lambda column: len(column.dated), default=None)

    def holds_dates(column: _Column) -> bool:
        if not column.is_spelt_out:
            # Amounts beside the dates can look like serial numbers.
            is_beside = main and main.sheet is column.sheet and len(main.dated) >= len(column.dated)
            return not is_beside and len(column.dated) * 2 > len(column.body)
        if main and main.sheet is column.sheet and len(main.dated) > len(column.dated) and main.headings:
            # Such as the day of an export, above the header.
            return column.dated[-1].row >= main.cells[len(main.headings) - 1].row
        return True

    return list(filter(holds_dates, columns))


def _named_columns(file: str, columns: list[_Column], name: str) -> list[_Column]:
    wanted = plain(name)
    found = [column for column in columns if wanted in map(plain, column.headings[:_MOST_NAMED])]
    found = found or [
        column for column in columns if wanted in (column.letter.lower(), str(column.index + 1))
    ]
    if not found:
        dated = [column.label for column in _with_dates(columns)]
        hint = f"; dates are in {_some(dated)}" if dated else ""
        raise DefinitionError(f"{file} has no column {quoted(name)}{hint}")
    return found


def _chosen_columns(file: str, sheets: list[Sheet], options: DateOptions) -> list[_Column]:
    columns = [column for sheet in sheets for column in _columns(file, sheet)]
    if options.column and options.column != _ALL:
        columns = _named_columns(file, columns, options.column)
    if not (chosen := _with_dates(columns)):
        # The first cell that was meant for a date tells more than that there is none.
        tried = [c for c in columns if c.body and (options.column or not c.body[0].text.isdigit())]
        if tried:
            return tried[:1]
        where = f"column {quoted(options.column)} of {file}" if options.column else file
        raise DefinitionError(f"{where} holds no date such as 2026-01-31")
    names = [quoted(name) for name in dict.fromkeys(str(column.sheet.name) for column in chosen)]
    if len(names) > 1 and options.sheet != _ALL:
        raise _unsettled(
            f"{file}: the sheets {_some(names)} hold dates", "sheet", f"{names[0]}, or '*' for all"
        )
    for sheet in [] if options.column == _ALL else sheets:
        own = [column for column in chosen if column.sheet is sheet]
        if len(own) > 1:
            doubt = f"{_place(file, sheet)}: the columns {_some([column.label for column in own])} hold dates"
            raise _unsettled(doubt, "column", f"{own[0].letter}, or '*' for all")
        if own and not options.column:
            _check_no_gaps(own[0])
    return chosen


def _check_no_gaps(column: _Column) -> None:
    """A row without its date may be a formula that failed, or a date in the wrong column."""
    filled, first = {cell.row for cell in column.body}, column.body[0].row
    last = column.body[-1].row
    for row, cells in column.sheet.rows:
        if first < row < last and row not in filled and any(map(plain, cells)):
            raise DefinitionError(
                f"{column.place(row)}: column {column.letter} has no date here; "
                'to pass over such rows, give the option "column"',
                advice=f", as in --column {column.letter}",
            )


def _order(cells: list[tuple[_Column, _Cell]]) -> Order | None:
    """The one that fits every cell; failing that, the one that fits most, so that the odd cell is named."""
    open_ones = [(c, cell, cell.typed) for c, cell in cells if cell.typed and None not in cell.typed.readings]
    orders: tuple[Order, ...] = get_args(Order)
    days = {order: [typed.day(order) for *_, typed in open_ones] for order in orders}
    fitting = [order for order in orders if None not in days[order]]
    for position, (column, cell, _) in enumerate(open_ones):
        if len({days[order][position] for order in fitting}) > 1:
            ways = " or ".join(f"{days[order][position]} ({order})" for order in fitting)
            raise _unsettled(
                f"{column.place(cell.row)}: {quoted(cell.text)} may be {ways}", "order", fitting[0]
            )
    return min(orders, key=lambda order: days[order].count(None))


def _day(column: _Column, cell: _Cell, order: Order | None) -> date:
    assert cell.typed
    if (day := cell.typed.day(order)) is None:
        fault = "is a day that does not exist" if None in cell.typed.readings else f"is no {order} date"
    elif cell.typed.has_time:
        # It may be the midnight of another zone, and so of another day.
        fault = "has a time of day other than midnight; keep only the date"
    elif not FIRST_DAY <= day <= LAST_DAY:
        fault = f"is not in the years {FIRST_DAY.year} to {LAST_DAY.year}"
    else:
        return day
    raise DefinitionError(f"{column.place(cell.row)}: {quoted(cell.text)} {fault}")
