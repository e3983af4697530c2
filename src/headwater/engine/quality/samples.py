"""Values as people are shown them: a few rows, with cells that are cut short."""

from collections.abc import Sequence

from headwater.connectors.console import Cell
from headwater.engine.quality.flavours import TEXTS, Field
from headwater.engine.quality.literals import moment_in, number_in
from headwater.engine.quality.results import Sample
from headwater.engine.quality.rows import Rows
from headwater.sql.types import TIMESTAMPS, Kind

CELL_CHARACTERS = 200
_MOST_COLUMNS = 100
_BOOLEANS = {"t": "true", "1": "true", "f": "false", "0": "false"}


def cut(field: Field, rows: Rows) -> str:
    """SQL for no more of a value than is shown, and one more character to tell that there is more."""
    if field.type.kind is Kind.BINARY:
        return rows.flavour.first_bytes.format(field.raw, CELL_CHARACTERS // 2)
    return f"substr({field.text}, 1, {CELL_CHARACTERS + 1})" if field.type.kind in TEXTS else field.raw


def shown(cell: Cell, field: Field | None = None) -> str | None:
    if cell is None:
        return None
    kind = field.type.kind if field else Kind.BINARY
    if isinstance(cell, bytes):
        cell = f"\\x{cell.hex()}" if kind is Kind.BINARY else cell.decode(errors="replace")
    text = str(cell)
    if kind is Kind.BOOLEAN:
        text = _BOOLEANS.get(text, text)
    elif kind in TIMESTAMPS and (moment := moment_in(text, kind)) and field and field.type.precision != 9:
        text = str(moment)
    elif field and field.type.bits == 32 and kind is Kind.FLOAT:
        text = str(number_in(text, field.type))
    return text if len(text) <= CELL_CHARACTERS else f"{text[:CELL_CHARACTERS]}…"


def sample(rows: Rows, about: Sequence[str], rest: str, count: int) -> Sample:
    """`rest` follows `FROM … AS t`. Of a wide table it has the first columns, its key and those `about`."""
    needed = {*rows.table.primary_key, *(rows.stored(name).name for name in about)}
    fields = [f for n, f in enumerate(rows.fields.values()) if n < _MOST_COLUMNS or f.name in needed]
    values = ", ".join(cut(field, rows) for field in fields)
    found = rows.ask(f"SELECT {values} FROM {rows.relation} AS t {rest} LIMIT {count}", CELL_CHARACTERS)
    return Sample([field.name for field in fields], [list(map(shown, row, fields)) for row in found.rows])


def sample_of_query(rows: Rows, sql: str, count: int) -> Sample:
    found = rows.ask(f"{sql} LIMIT {count}", CELL_CHARACTERS)
    return Sample(found.names[:_MOST_COLUMNS], [list(map(shown, row[:_MOST_COLUMNS])) for row in found.rows])
