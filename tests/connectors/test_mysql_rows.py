"""Rows of the binary protocol are found and decoded, however the network cuts them."""

import io
from decimal import Decimal
from types import SimpleNamespace

from hypothesis import given, settings
from hypothesis import strategies as st
from pymysql.constants import FIELD_TYPE

from headwater.connectors.mysql import decoding, row_packets
from headwater.connectors.mysql.wire import Field
from headwater.sql.tables import Column
from headwater.sql.types import BINARY, decimal
from tests.connectors.mysql_protocol import framed, sized


def decoded(cells, code, logical, piece=1 << 20):
    rows = [b"\0\4" if cell is None else b"\0\0" + sized(cell) for cell in cells]
    stream = io.BytesIO(b"".join(framed([*rows, b"\xfe\0\0\2\0"])))
    connection = SimpleNamespace(_rfile=SimpleNamespace(read1=lambda _: stream.read(piece)))
    fields, columns = [Field("c", code, 0, 0, 0, 63)], [Column("c", logical)]
    lots = [decoding.decode(found, fields, columns) for found in row_packets.rows(connection)]
    return [value for lot in lots for value in lot[0].to_pylist()]


_SIZES = st.sampled_from([0, 1, 250, 251, 252, 253, 254, 65_531, 70_000])
_CELLS = st.none() | st.builds(lambda byte, size: byte * size, st.sampled_from([b"\0", b"\xfe"]), _SIZES)


@settings(max_examples=40)
@given(st.lists(_CELLS, max_size=8), st.sampled_from([61, 259, 4096, 1 << 20]))
def test_rows_of_any_size_are_found_in_pieces_of_any_size(cells, piece):
    assert decoded(cells, FIELD_TYPE.BLOB, BINARY, piece) == cells


def test_a_lot_of_rows_is_not_changed_by_the_next(monkeypatch):
    monkeypatch.setattr(row_packets, "BATCH_BYTES", 100)
    cells = [b"%d" % n * 3 for n in range(100)]

    assert decoded(cells, FIELD_TYPE.BLOB, BINARY, piece=37) == cells


@settings(max_examples=60)
@given(st.integers(1, 18), st.integers(0, 18), st.data())
def test_a_decimal_keeps_every_digit(digits, scale, data):
    units = st.none() | st.integers(1 - 10**digits, 10**digits - 1) | st.just(10**digits - 1)
    numbers = [n if n is None else Decimal(n).scaleb(-scale) for n in data.draw(st.lists(units, max_size=3))]
    cells = [n if n is None else f"{n:f}".encode() for n in numbers]

    assert decoded(cells, FIELD_TYPE.NEWDECIMAL, decimal(max(digits, scale), scale)) == numbers


def test_a_decimal_that_outgrows_its_type_goes_on_as_text():
    for text in ("1.005", "100.00"):
        assert decoded([text.encode()], FIELD_TYPE.NEWDECIMAL, decimal(4, 2)) == [text]
