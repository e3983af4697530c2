"""Describes each column of a table by its values."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from datetime import UTC
from decimal import Decimal, localcontext
from itertools import islice, pairwise
from typing import Literal, NamedTuple

from headwater.connectors.console import Cell
from headwater.engine.context import StepContext
from headwater.engine.quality.flavours import MOMENTS, ORDERED, TEXTS, Field
from headwater.engine.quality.histograms import moment_edges, number_edges
from headwater.engine.quality.literals import EXACT, count_in, moment_in, nearest, number_in, plain
from headwater.engine.quality.opening import Wanted, bound_source, copied, open_rows
from headwater.engine.quality.results import Bin, ColumnProfile, Frequency, Profile
from headwater.engine.quality.rows import Rows
from headwater.engine.quality.samples import CELL_CHARACTERS, cut, shown
from headwater.engine.quality.suggesting import suggestions
from headwater.errors import BuildError
from headwater.spec.endpoints import Source
from headwater.spec.quality.base import number_of
from headwater.spec.values import Values
from headwater.sql.types import NUMBERS, Kind

COMMONEST = 10
# PostgreSQL gives at most 1,664 columns, and SQLite 2,000.
_AGGREGATES_IN_A_SCAN = 1500


class _Spread(NamedTuple):
    """The bins of a column."""

    of: Literal["values", "lengths"]
    edges: Sequence[str]
    """The least, where each further bin starts, and the greatest."""
    below: Sequence[str]
    """For each bin, the aggregate that counts the values in it or before it."""


def profile(source: Source, context: StepContext, most_rows: int | None) -> Profile:
    """Of the first `most_rows` rows, if the source has more."""
    context = replace(context, parameters=Values(context.parameters))
    wanted = Wanted(most_rows=None if most_rows is None else most_rows + 1)
    with ExitStack() as stack, localcontext(EXACT):
        rows = whole = stack.enter_context(open_rows(bound_source(source, context), context, wanted))
        is_whole = most_rows is None or not _has_more(whole, most_rows)
        if whole.staging and not is_whole:
            rows = whole = replace(whole, relation=f"(SELECT * FROM {whole.relation} LIMIT {most_rows})")
        elif not whole.staging and not (is_whole and _can_profile(whole)):
            # A server may give other rows each time that it is asked for the first.
            rows = stack.enter_context(copied(whole, whole.table.names, context, most_rows))
        total, columns, lengths = _columns(rows)
        types = (str(column.type) for column in whole.table.columns)
        columns = [replace(column, type=own) for column, own in zip(columns, types, strict=True)]
        counts_all = is_whole or whole is rows
        return Profile(
            total, is_whole, columns, suggestions(whole, total, columns, lengths, counts_all, context)
        )


def _can_profile(rows: Rows) -> bool:
    return rows.flavour.has_windows and all(field.is_exact for field in rows.fields.values())


def _has_more(rows: Rows, count: int) -> bool:
    first = f"SELECT 1 AS one FROM {rows.relation} AS t LIMIT {count + 1}"
    return count_in(rows.one(f"SELECT count(*) FROM ({first}) AS q")[0]) > count


def _scanned(rows: Rows, groups: Sequence[Sequence[str]]) -> list[list[Cell]]:
    def cells() -> Iterator[Cell]:
        left = (aggregate for group in groups for aggregate in group)
        while some := list(islice(left, _AGGREGATES_IN_A_SCAN)):
            yield from rows.aggregates(some)

    found = cells()
    return [list(islice(found, len(group))) for group in groups]


def _columns(rows: Rows) -> tuple[int, list[ColumnProfile], dict[str, tuple[int, int]]]:
    """The number of rows, the profiles, and the least and greatest length in each column of text."""
    fields = list(rows.fields.values())
    (total,), *ends = _scanned(rows, [["count(*)"], *(_ends(field, rows) for field in fields)])
    spreads = [_spread(field, cells, rows) for field, cells in zip(fields, ends, strict=True)]
    counts = _scanned(rows, [spread.below if spread else [] for spread in spreads])
    columns, lengths = [], {}
    for field, cells, spread, below in zip(fields, ends, spreads, counts, strict=True):
        distinct, commonest = _commonest(field, rows) if count_in(cells[0]) else (0, [])
        least, greatest = (_spelt(cell, field) for cell in cells[1:3] or [None, None])
        sizes = (high - low for low, high in pairwise([0, *map(count_in, below)]))
        bins = [
            Bin(*edges, n) for edges, n in zip(pairwise(spread.edges if spread else []), sizes, strict=True)
        ]
        nulls, of = count_in(total) - count_in(cells[0]), spread.of if spread else None
        columns.append(
            ColumnProfile(field.name, str(field.type), nulls, distinct, least, greatest, commonest, bins, of)
        )
        if of == "lengths":
            lengths[field.name] = count_in(cells[3]), count_in(cells[4])
    return count_in(total), columns, lengths


def _fit(field: Field, rows: Rows) -> str:
    value = rows.flavour.double.format(field.value) if field.type.kind is Kind.FLOAT else field.value
    return f"CASE WHEN NOT ({field.unfit}) THEN {value} END" if field.unfit else value


def _ends(field: Field, rows: Rows) -> list[str]:
    values = []
    if field.type.kind in (Kind.TEXT, Kind.UUID):
        start = rows.flavour.exact_text.format(cut(field, rows))
        values = [start, rows.flavour.length.format(field.text)]
    elif field.type.kind in ORDERED and field.is_exact:
        values = [_fit(field, rows)]
    return [f"count({field.raw})", *(f"{end}({value})" for value in values for end in ("min", "max"))]


def _spelt(cell: Cell, field: Field) -> str | None:
    number = number_in(cell, field.type) if field.type.kind in NUMBERS else None
    if number is not None and number.is_finite() and abs(number.adjusted()) < 40:
        return f"{plain(number):f}"
    return shown(cell, field)


def _spread(field: Field, cells: Sequence[Cell], rows: Rows) -> _Spread | None:
    if len(cells) == 1 or cells[1] is None:
        return None
    count_if, kind = rows.flavour.count_if.format, field.type.kind
    if kind in TEXTS:
        length = rows.flavour.length.format(field.text)
        least, greatest = (Decimal(count_in(cell)) for cell in cells[3:])
        edges = number_edges(least, greatest, whole=True)
        below = [*(count_if(f"{length} < {edge}") for edge in edges), f"count({field.raw})"]
        return _Spread("lengths", [str(least), *edges, str(greatest)], below)
    first, last = (_spelt(cell, field) or "" for cell in cells[1:3])
    low, high = number_of(first), number_of(last)
    start, end = moment_in(first, kind), moment_in(last, kind)
    if kind in NUMBERS and low is not None and high is not None:
        edges = number_edges(low, high, whole=kind is Kind.INTEGER)
    elif kind in MOMENTS and start and end:
        edges = moment_edges(start, end, days=kind is Kind.DATE)
    else:
        return None
    value = _fit(field, rows)
    try:
        literals = [nearest(edge, field, rows.flavour, UTC).above for edge in edges]
    except BuildError:
        return None
    below = [*(count_if(f"{value} < {literal}") for literal in literals), f"count({value})"]
    return _Spread("values", [first, *edges, last], below)


def _commonest(field: Field, rows: Rows) -> tuple[int | None, list[Frequency]]:
    """The number of distinct values, and those that come most often."""
    if not field.is_exact:
        return None, []
    kind = field.type.kind
    if kind in TEXTS:
        value = f"min({rows.flavour.exact_text.format(cut(field, rows))})"
    else:
        value = "NULL" if kind is Kind.BINARY else field.key
    groups = (
        f"SELECT {value} AS v, count(*) AS n FROM {rows.relation} AS t "
        f"WHERE {field.raw} IS NOT NULL GROUP BY {field.key}"
    )
    sql = f"SELECT v, n, count(*) OVER () FROM ({groups}) AS g ORDER BY n DESC, v LIMIT {COMMONEST}"
    # Bytes of text that MySQL gives are cut only after they are decoded.
    found = rows.ask(sql, 4 * (CELL_CHARACTERS + 1)).rows
    values = [Frequency(_spelt(v, field) or "", count_in(n)) for v, n, _ in found if v is not None]
    return count_in(found[0][2]) if found else 0, values
