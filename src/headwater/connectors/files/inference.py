"""Finds the type of a column of text from all of its values, never from a sample."""

import re

import pyarrow as pa
import pyarrow.compute as pc

from headwater.connectors.values.arrays import from_hex, longest, null_where, present
from headwater.connectors.values.convert import convert
from headwater.sql import types
from headwater.sql.types import Kind, LogicalType

# A leading zero marks a code, which must stay as it is.
_WHOLE = r"[-+]?(0|[1-9]\d*)"
_DECIMAL = rf"{_WHOLE}(\.\d+)?|[-+]?\.\d+"
_DAY = r"\d{4}[-/]\d\d?[-/]\d\d?"
_CLOCK = r"\d\d?:\d\d(:\d\d(\.\d{1,6})?)?"
Reading = tuple[LogicalType, str]
# In each ladder, a reading takes all that the one before it does.
NUMBERS: list[Reading] = [
    (types.BIGINT, _WHOLE),
    (types.decimal(), _DECIMAL),
    (types.DOUBLE, rf"{_DECIMAL}|-?\d(\.\d+)?[eE][+-]\d+|-?\d\.\d+[eE]\d+|NaN|-?Infinity"),
]
# Where no quotes stand around it, 12e3 is no code.
BARE_NUMBERS: list[Reading] = [*NUMBERS[:2], (types.DOUBLE, rf"({_DECIMAL})([eE][+-]?\d+)?")]
_HEX = r"\\x([0-9a-fA-F]{2})*"
BINARIES: list[Reading] = [(types.BINARY, _HEX)]
MOMENTS: list[list[Reading]] = [
    [(types.DATE, _DAY), (types.TIMESTAMP, rf"{_DAY}([ T]{_CLOCK})?")],
    [(types.TIMESTAMPTZ, rf"{_DAY}[ T]{_CLOCK}(Z|[+-]\d\d(:?\d\d)?)")],
]
STRINGS = [BINARIES, *MOMENTS]
BOOLEANS: list[Reading] = [(types.BOOLEAN, "(?i:true|false)")]
LADDERS = [NUMBERS, BOOLEANS, *STRINGS]
_DOUBLE_DIGITS = 17
_SPREADSHEET_DIGITS = 15
# Room for later loads; and SQLite computes on decimals of up to 15 digits.
PRECISIONS = (15, 38)


class Evidence:
    """What the values of one column have shown so far."""

    def __init__(
        self, ladders: list[list[Reading]] = LADDERS, *, quotes_all: bool = False, has_ids: bool = False
    ) -> None:
        """Where the file `has_ids`, whole numbers of over 15 digits are text, unless one is negative."""
        self._quotes_all, self._has_ids = quotes_all, has_ids
        self._ladders = ladders
        self._readings: list[Reading] | None = None
        self._whole_digits = self._scale = self._significant = 0
        self._has_null = self._has_empty = self._has_plus = self._has_minus = False

    def see(self, text: pa.Array) -> None:
        if self._readings == []:
            return
        values = trimmed(text.drop_null())
        filled = values.filter(pc.not_equal(values, ""))
        self._has_null |= text.null_count > 0
        self._has_empty |= pc.equal(text, "").true_count > 0
        if not len(filled):
            return
        if self._readings is None:
            first = filled[0].as_py()
            self._readings = next(
                (list(r) for r in self._ladders if re.fullmatch(r[-1][1], first, re.ASCII)), []
            )
        while self._readings and not _fits(filled, *self._readings[0]):
            self._readings = self._readings[1:]
        if self._readings and self._readings[0][0].kind in types.NUMBERS:
            self._count_digits(filled)

    def _count_digits(self, numbers: pa.Array) -> None:
        if present(numbers, b"eE"):
            numbers = pc.replace_substring_regex(numbers, "[eE].*", "")
        if present(numbers, b"-"):
            numbers, self._has_minus = pc.ascii_ltrim(numbers, "-"), True
        if present(numbers, b"+"):
            numbers, self._has_plus = pc.ascii_ltrim(numbers, "+"), True
        lengths, points = pc.binary_length(numbers), pc.find_substring(numbers, ".")
        whole = pc.if_else(pc.less(points, 0), lengths, points)
        self._whole_digits = max(self._whole_digits, pc.max(whole).as_py())
        self._scale = max(self._scale, pc.max(pc.subtract(lengths, whole)).as_py() - 1)
        self._significant = max(self._significant, longest(pc.ascii_ltrim(numbers, "0.")) - 1)

    @property
    def is_text(self) -> bool:
        """Whether no further value can make it anything else."""
        return self._readings == []

    @property
    def type(self) -> LogicalType:
        # An empty text is a text, unless the file has no other way to leave a cell empty.
        if not self._readings or (self._has_empty and (self._has_null or not self._quotes_all)):
            return types.TEXT
        found = self._readings[0][0]
        is_id = found.kind is Kind.INTEGER and self._has_ids and self._whole_digits > _SPREADSHEET_DIGITS
        # Phone numbers have a plus sign too, but never a minus.
        if (is_id or self._has_plus) and not self._has_minus:
            return types.TEXT
        if found.kind is Kind.DECIMAL:
            digits = self._whole_digits + self._scale
            roomy = next((p for p in PRECISIONS if digits + 3 <= p or digits <= p == 38), None)
            return types.decimal(roomy, self._scale) if roomy and self._scale else types.TEXT
        if found.kind is Kind.FLOAT and (self._significant > _DOUBLE_DIGITS or self._whole_digits > 15):
            return types.TEXT
        return found


def _fits(values: pa.Array, logical: LogicalType, pattern: str) -> bool:
    if pc.match_substring_regex(values, f"^({pattern})$").false_count:
        return False
    # A text can have the form and still be out of range, or no day of the calendar.
    return logical.kind is Kind.DECIMAL or not convert(values, types.TEXT, logical).unfit


def trimmed(text: pa.Array) -> pa.Array:
    return pc.ascii_trim(text, " \t") if present(text, b" \t") else text


def as_cells_of(text: pa.Array, logical: LogicalType) -> pa.Array:
    """A file's cells, for a column of this type: an empty one is NULL, and binary is `\\x` and hex."""
    if logical.kind is Kind.TEXT:
        return text
    if logical.kind is Kind.BINARY:
        is_hex = pc.match_substring_regex(text, f"^{_HEX}$")
        decoded = from_hex(pc.utf8_slice_codeunits(null_where(text, pc.invert(is_hex)), 2))
        return pc.coalesce(decoded, text.cast(pa.binary()))
    if logical.kind in types.NUMBERS:
        text = trimmed(text)
    empty = pc.equal(pc.binary_length(text), 0)
    return null_where(text, empty) if empty.true_count else text
