"""JSON Lines: one object to a line.

Values are taken as the tokens that stand in the file. Any parser that makes numbers of them would
round those that a double cannot hold.
"""

import json
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import chain, repeat
from pathlib import Path
from typing import BinaryIO, NamedTuple

import msgspec
import pyarrow as pa
import pyarrow.compute as pc

from headwater.connectors.files import inference
from headwater.connectors.files.inference import Evidence, as_cells_of
from headwater.connectors.files.text_blocks import MAX_RECORD_BYTES, blocks, check_utf8, too_long
from headwater.connectors.files.text_files import append_to, numbered
from headwater.connectors.protocols import Batch, DirtyRow, ReadRequest
from headwater.connectors.values.arrays import bytes_of, joined, null_where, present
from headwater.connectors.values.text import escaped, to_text
from headwater.errors import BuildError, quoted
from headwater.spec.endpoints import Source, Target
from headwater.sql.tables import Column, Table
from headwater.sql.types import JSON, NUMBERS, TEXT, Kind, LogicalType

MAX_KEYS = 2_000
_OBJECT = msgspec.json.Decoder(dict[str, msgspec.Raw])
_ANY_VALUE = msgspec.json.Decoder(msgspec.Raw)
_ESCAPES = {sign: json.dumps(sign)[1:-1] for sign in ("\\", '"', *map(chr, range(32)))}
_DOCUMENTS = (Kind.JSON, Kind.NESTED)


class _Objects(NamedTuple):
    rows: list[dict[str, msgspec.Raw]]
    lines: Sequence[int]
    unreadable: list[DirtyRow]

    def line_numbers(self) -> Sequence[int]:
        return self.lines

    def tokens(self, key: str) -> pa.Array:
        """The value of a key in each row, as it is written; no token holds a line feed."""
        if not self.rows:
            return pa.array([], pa.string())
        text = b"\n".join(map(dict.get, self.rows, repeat(key), repeat(b"null")))
        tokens = pc.split_pattern(pa.array([text], pa.string()), "\n").values
        return null_where(tokens, pc.equal(tokens, "null"))


class _KeyEvidence:
    """Strings are never read as numbers, and a key with values of several kinds is text."""

    def __init__(self) -> None:
        self._strings = Evidence(inference.STRINGS)
        self._bare = Evidence([inference.NUMBERS, inference.BOOLEANS])
        self._starts: set[str] = set()

    def see(self, tokens: pa.Array) -> None:
        tokens = tokens.drop_null()
        starts = pc.utf8_slice_codeunits(tokens, 0, 1)
        self._starts.update(pc.unique(starts).to_pylist())
        is_string = pc.equal(starts, '"')
        strings = pc.utf8_slice_codeunits(tokens.filter(is_string), 1, -1)
        self._strings.see(pc.replace_substring(strings, "\\\\", "\\") if present(strings, b"\\") else strings)
        self._bare.see(tokens.filter(pc.invert(is_string)))

    @property
    def type(self) -> LogicalType:
        if self._starts & {"{", "["}:
            return JSON
        if '"' not in self._starts:
            return self._bare.type
        return self._strings.type if len(self._starts) == 1 else TEXT


class JsonLinesSource:
    def __init__(self, path: Path, source: Source, check: Callable[[], None]) -> None:
        self._path = path
        self._encoding = source.encoding
        # A key may first appear on the last line, so the whole file is read for its names, and their types.
        self._evidence: defaultdict[str, _KeyEvidence] = defaultdict(_KeyEvidence)
        first_fault = None
        for objects in self._objects():
            check()
            first_fault = first_fault or next(iter(objects.unreadable), None)
            keys = dict.fromkeys(chain.from_iterable(objects.rows))
            if len(keys.keys() | self._evidence.keys()) > MAX_KEYS:
                raise BuildError(f"{path.name} has more than {MAX_KEYS:,} different keys")
            for key in keys:
                self._evidence[key].see(objects.tokens(key))
        if first_fault and not self._evidence:
            raise BuildError(f"{path.name}, {first_fault}")
        self.names = tuple(self._evidence)

    def describe(self, expected: Mapping[int, LogicalType]) -> Table:
        self._types = [expected.get(n) or evidence.type for n, evidence in enumerate(self._evidence.values())]
        return Table(tuple(map(Column, self.names, self._types)))

    def batches(self, request: ReadRequest) -> Iterator[Batch]:
        names = [self.names[position] for position in request.columns]
        for objects in self._objects():
            arrays = [self._values(objects.tokens(self.names[n]), self._types[n]) for n in request.columns]
            yield from numbered(
                pa.RecordBatch.from_arrays(arrays, names),
                objects.line_numbers,
                objects.unreadable,
                request.batch_rows,
            )

    def _values(self, tokens: pa.Array, logical: LogicalType) -> pa.Array:
        if logical.kind in _DOCUMENTS:
            return tokens
        is_string = pc.fill_null(pc.starts_with(tokens, '"'), False)
        if is_string.true_count:
            strings = tokens.filter(is_string)
            if present(strings, b"\\"):
                document = b"[" + bytes_of(joined(strings, ","))[:-1].to_pybytes() + b"]"
                strings = pa.array(msgspec.json.decode(document), pa.string())
            else:
                strings = pc.utf8_slice_codeunits(strings, 1, -1)
            tokens = pc.replace_with_mask(tokens, is_string, strings)
        return as_cells_of(tokens, logical)

    def _objects(self) -> Iterator[_Objects]:
        pending, line = b"", 1
        for block in chain(blocks(self._path, self._encoding), [b"\n"]):
            whole, found, rest = block.rpartition(b"\n")
            if found:
                data, pending = pending + whole, rest
                check_utf8(data, self._path, line)
                texts = data.split(b"\n")
                yield _decode(texts, line)
                line += len(texts)
            elif len(pending := pending + block) > MAX_RECORD_BYTES:
                raise too_long(self._path, line)


def _decode(texts: list[bytes], first_line: int) -> _Objects:
    try:
        return _Objects(list(map(_OBJECT.decode, texts)), range(first_line, first_line + len(texts)), [])
    except (msgspec.DecodeError, RecursionError):
        pass
    rows, lines, unreadable = [], [], []
    for line, text in enumerate(texts, first_line):
        try:
            if text.strip():
                rows.append(_OBJECT.decode(text))
                lines.append(line)
        except (msgspec.DecodeError, RecursionError) as error:
            cause = f"is not one JSON object on one line: {error}"
            unreadable.append(DirtyRow(f"line {line}", None, cause, {"line": text.decode()}))
    return _Objects(rows, lines, unreadable)


class JsonLinesSink:
    existing = None

    def __init__(self, path: Path, target: Target, *, extends: bool) -> None:
        self._old = path if extends else None

    def design(self, source: Table) -> Table:
        return Table(tuple(Column(column.name, column.type) for column in source.columns))

    def begin(self, file: BinaryIO, columns: Sequence[Column]) -> None:
        self._file, self._columns = file, columns
        if self._old:
            append_to(file, self._old)

    def screen(self, values: pa.Array, column: Column) -> Mapping[int, str]:
        if column.type.kind is not Kind.JSON:
            return {}
        unfit = {}
        for position, document in enumerate(values.to_pylist()):
            try:
                _ANY_VALUE.decode("null" if document is None else document)
            except (msgspec.DecodeError, RecursionError):
                unfit[position] = f"{quoted(document)} is not JSON"
        return unfit

    def encode(self, rows: pa.RecordBatch) -> pa.Buffer:
        parts: list[pa.Array | str] = []
        for array, column in zip(rows.columns, self._columns, strict=True):
            key = ("," if parts else "{") + json.dumps(column.name, ensure_ascii=False) + ":"
            parts += [key, pc.fill_null(_tokens(array, column.type), "null")]
        return bytes_of(joined(*parts, "}\n"))

    def write(self, payload: pa.Buffer) -> None:
        self._file.write(payload)

    def finish(self) -> None:
        pass


def _tokens(array: pa.Array, logical: LogicalType) -> pa.Array:
    text = to_text(array, logical)
    if logical.kind in _DOCUMENTS:
        # In valid JSON, a line end can only stand between tokens.
        return escaped(text, {"\n": " ", "\r": " "})
    if logical.kind is Kind.BOOLEAN:
        return text
    if logical.kind not in NUMBERS:
        return joined('"', escaped(text, _ESCAPES), '"')
    if not present(text, b"NI"):
        return text
    # JSON has no number for these.
    return pc.if_else(pc.match_substring_regex(text, "NaN|Infinity"), joined('"', text, '"'), text)
