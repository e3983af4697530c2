"""Binds rows through SQLAlchemy."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import sqlalchemy as sa

from headwater.connectors import statements
from headwater.connectors.generic.client import GenericClient
from headwater.connectors.protocols import Load
from headwater.connectors.rowwise.client import Rows
from headwater.connectors.rowwise.objects import in_carrier, to_objects
from headwater.connectors.rowwise.sender import BindingSender
from headwater.connectors.sqlite.types import DOUBLE_DIGITS, NUMBER, is_rounded, makes_numbers
from headwater.connectors.values import screening
from headwater.connectors.values.arrays import is_text
from headwater.connectors.values.text import to_text
from headwater.errors import BuildError
from headwater.spec.endpoints import KEYED_MODES
from headwater.sql.dialects import MYSQL
from headwater.sql.tables import Column
from headwater.sql.types import TIMESTAMPS, Kind


class GenericSender(BindingSender):
    def __init__(self, client: GenericClient, relation: str, load: Load) -> None:
        super().__init__(_escaped(relation), load)
        self._client = client
        self._habits = client.habits
        self.insert_option = client.habits.insert_option
        if self._habits.is_typeless and load.mode in KEYED_MODES:
            for column in load.key_columns:
                if column.type.kind in (Kind.TIME, *TIMESTAMPS):
                    raise BuildError(
                        f'key column "{column.name}" holds times as text, which may be spelt another way and '
                        "so not be found; use a connection of type sqlite"
                    )

    def screen(self, values: pa.Array, column: Column) -> Mapping[int, str]:
        logical, native = column.type, statements.native_name(column)
        found = screening.rare(values, logical, self._client.spec.backend)
        if found and (held := self._habits.takes_rare):
            texts = to_text(values, logical)
            found = {at: cause for at, cause in found.items() if not re.search(held, texts[at].as_py())}

        def add(mask: pa.Array, cause: str) -> None:
            found.update(screening.causes(values, logical, mask, cause))

        if self._habits.is_typeless and not column.untyped and makes_numbers(native):
            if logical.kind is Kind.DECIMAL and (logical.precision or 99) > DOUBLE_DIGITS:
                text = to_text(values, logical)
                long = pc.greater(pc.binary_length(text), DOUBLE_DIGITS)
                add(screening.failing(text, long, is_rounded), f"would be rounded in {native}, a double here")
            elif logical.kind in (Kind.TEXT, Kind.JSON):
                add(pc.match_substring_regex(values, NUMBER), f"would become a number in {native}")
        elif self._client.dialect is MYSQL and logical.kind is Kind.TEXT and screening.is_padded(column):
            add(pc.ends_with(values, " "), f"would lose its last spaces in {native}")
        return found | screening.padded_bytes(values, logical, native)

    def _objects(self, array: pa.Array, column: Column) -> list[Any]:
        logical = column.type
        if self._habits.is_typeless and logical.kind in (Kind.DECIMAL, Kind.DATE, Kind.TIME, *TIMESTAMPS):
            return list(to_text(array, logical).to_pylist())
        if logical.kind is Kind.TIMESTAMPTZ and self._habits.zoned:
            array = in_carrier(array, logical)
            return list((array if is_text(array) else array.view(pa.timestamp("us"))).to_pylist())
        return to_objects(array, logical)

    def _quote(self, name: str) -> str:
        return _escaped(self._client.dialect.quote(name))

    def _bound(self, sql: str, count: int, rows: Rows) -> sa.CursorResult[Any]:
        marks = [f"p{n}" for n in range(count)]
        return self._client.bound(sa.text(sql), [dict(zip(marks, row, strict=True)) for row in rows])

    def _change(self, sql: str, columns: Sequence[Column], rows: Rows) -> int:
        count = self._bound(sql, len(columns), rows).rowcount
        return count if self._client.connection.dialect.supports_sane_multi_rowcount else len(rows)

    def _ask(self, sql: str, columns: Sequence[Column], values: Sequence[Any]) -> Rows:
        with self._client.errors(rows=True):
            return self._bound(sql, len(columns), [values]).all()


def _escaped(name: str) -> str:
    """In SQLAlchemy's text, a colon starts a parameter."""
    return name.replace(":", "\\:")
