"""JSON objects as the rows of a table.

Values are taken as the tokens that stand in the file. Any parser that makes numbers of them would
round those that a double cannot hold.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import chain, repeat
from typing import NamedTuple

import msgspec
import pyarrow as pa
import pyarrow.compute as pc
from msgspec import Raw

from headwater.connectors.files import inference
from headwater.connectors.files.inference import Evidence, as_cells_of
from headwater.connectors.files.json_values import NULL, OBJECT, items_of, opening, parsed_path, values_at
from headwater.connectors.files.text_files import sliced
from headwater.connectors.protocols import Batch, DirtyRow, ReadRequest
from headwater.connectors.values.arrays import bytes_of, joined, null_where, present
from headwater.errors import BuildError, suggestion
from headwater.spec.endpoints import Source
from headwater.spec.json_paths import Steps
from headwater.sql.tables import Column, Table
from headwater.sql.types import JSON, TEXT, Kind, LogicalType

MAX_KEYS = 2_000
DOCUMENTS = (Kind.JSON, Kind.NESTED)
POSITION = "item_position"
_CHILD_BYTES = 4 << 20


class Objects(NamedTuple):
    rows: list[dict[str, Raw]]
    """No token holds a line feed."""
    place: Callable[[int], str]
    unreadable: Sequence[DirtyRow] = ()

    def tokens(self, key: str) -> pa.Array:
        """The value of a key in each row, as it is written."""
        if not self.rows:
            return pa.array([], pa.string())
        text = b"\n".join(map(dict.get, self.rows, repeat(key), repeat(b"null")))
        tokens = pc.split_pattern(pa.array([text], pa.string()), "\n").values
        return null_where(tokens, pc.equal(tokens, "null"))


class _KeyEvidence:
    """Strings are never read as numbers, and a key with values of several kinds is text."""

    def __init__(self) -> None:
        self._strings = Evidence(inference.STRINGS)
        self._bare = Evidence([inference.BARE_NUMBERS, inference.BOOLEANS])
        self.starts: set[str] = set()

    def see(self, tokens: pa.Array) -> None:
        tokens = tokens.drop_null()
        starts = pc.utf8_slice_codeunits(tokens, 0, 1)
        self.starts.update(pc.unique(starts).to_pylist())
        is_string = pc.equal(starts, '"')
        strings = pc.utf8_slice_codeunits(tokens.filter(is_string), 1, -1)
        self._strings.see(pc.replace_substring(strings, "\\\\", "\\") if present(strings, b"\\") else strings)
        self._bare.see(tokens.filter(pc.invert(is_string)))

    @property
    def type(self) -> LogicalType:
        if self.starts & {"{", "["}:
            return JSON
        if '"' not in self.starts:
            return self._bare.type
        return self._strings.type if len(self.starts) == 1 else TEXT


class _Children:
    """The items of a list in each row, each with its position and some values of that row."""

    def __init__(self, name: str, source: Source) -> None:
        self._name = name
        self._steps = parsed_path(source.child or "", "child")
        paths = {path: parsed_path(path, "parent_columns") for path in source.parent_columns or ()}
        self._carried = {"_".join(map(str, ("parent", *steps))): steps for steps in paths.values()}
        self._unseen = {self._steps: ("child", source.child)} | {
            steps: ("parent_columns", path) for path, steps in paths.items()
        }
        self._keys: list[str] = []
        if len(self._carried) < len(paths):
            raise BuildError("two of parent_columns would have the same name", path=("parent_columns",))
        for steps, (field, path) in self._unseen.items():
            if not (steps and isinstance(steps[0], str)):
                raise BuildError(f"{field} starts with a key of the row, not as {path}", path=(field,))

    def of(self, parents: Objects) -> Iterator[Objects]:
        """In pieces, since a long value that each item carries would multiply a block's size."""
        rows: list[dict[str, Raw]] = []
        origins: list[tuple[int, int]] = []
        size = 0

        def piece(origins: list[tuple[int, int]], unreadable: Sequence[DirtyRow] = ()) -> Objects:
            return Objects(
                rows, lambda n: f"{parents.place(origins[n][0])}, item {origins[n][1]}", unreadable
            )

        for number, parent in enumerate(parents.rows):
            self._keys = self._keys or list(parent)
            carried = {name: (self._at(parent, steps) or [NULL])[0] for name, steps in self._carried.items()}
            width = sum(map(len, carried.values()))
            for position, item in enumerate(items_of(self._at(parent, self._steps)), 1):
                own = OBJECT.decode(item) if opening(item) == b"{" else {"value": item}
                rows.append({**carried, POSITION: Raw(b"%d" % position), **own})
                origins.append((number, position))
                if len(rows[-1]) <= len(carried) + len(own):
                    name = next(name for name in (*carried, POSITION) if name in own)
                    raise BuildError(
                        f'{self._name}, {parents.place(number)}: an item has a key "{name}" of its own, '
                        "which is the name of a column that child adds",
                        path=("child",),
                    )
                if (size := size + width) > _CHILD_BYTES:
                    yield piece(origins)
                    rows, origins, size = [], [], 0
        yield piece(origins, parents.unreadable)

    def _at(self, parent: dict[str, Raw], steps: Steps) -> list[Raw]:
        top = parent.get(str(steps[0]))
        found = [] if top is None else values_at([top], steps[1:])
        if found and self._unseen:
            self._unseen.pop(steps, None)
        return found

    def check_found(self) -> None:
        for field, path in self._unseen.values() if self._keys else ():
            hint = suggestion(str(path).removeprefix("$."), self._keys)
            raise BuildError(f"no row of {self._name} has {path}.{hint}", path=(field,))


class JsonTable:
    """A `FormatSource`. Each call of `objects` gives them from the start."""

    def __init__(
        self,
        name: str,
        objects: Callable[[], Iterable[Objects]],
        source: Source,
        check: Callable[[], None],
        *,
        is_part: bool = False,
    ) -> None:
        """If it `is_part` of the rows, a path that none of them has is no sign of a slip."""
        self._parents = objects
        self._children = None if source.child is None else _Children(name, source)
        # A key may first appear in the last row, so all are read for their names, and their types.
        self._evidence: defaultdict[str, _KeyEvidence] = defaultdict(_KeyEvidence)
        first_fault = None
        for found in self._objects():
            check()
            first_fault = first_fault or next(iter(found.unreadable), None)
            keys = dict.fromkeys(chain.from_iterable(found.rows))
            if len(keys.keys() | self._evidence.keys()) > MAX_KEYS:
                raise BuildError(f"{name} has more than {MAX_KEYS:,} different keys")
            for key in keys:
                self._evidence[key].see(found.tokens(key))
        if first_fault and not self._evidence:
            raise BuildError(f"{name}, {first_fault}")
        if self._children and not is_part:
            self._children.check_found()
        self.names = tuple(self._evidence)
        self.blank = {n for n, evidence in enumerate(self._evidence.values()) if not evidence.starts}

    def describe(self, expected: Mapping[int, LogicalType]) -> Table:
        self._types = [expected.get(n) or evidence.type for n, evidence in enumerate(self._evidence.values())]
        return Table(tuple(map(Column, self.names, self._types)))

    def batches(self, request: ReadRequest) -> Iterator[Batch]:
        names = [self.names[position] for position in request.columns]
        for objects in self._objects():
            arrays = [_values(objects.tokens(self.names[n]), self._types[n]) for n in request.columns]
            rows = pa.RecordBatch.from_arrays(arrays, names)
            yield from sliced(rows, objects.place, objects.unreadable, request.batch_rows)

    def _objects(self) -> Iterator[Objects]:
        for objects in self._parents():
            yield from self._children.of(objects) if self._children else [objects]


def objects_of(values: Sequence[Raw | bytes], place: Callable[[int], str]) -> Objects:
    """Of valid JSON values, each on one line. Those that are not objects are unreadable."""
    try:
        return Objects(list(map(OBJECT.decode, values)), place)
    except msgspec.ValidationError:
        texts = list(map(bytes, values))
    kept = [n for n, text in enumerate(texts) if text.startswith(b"{")]
    unreadable = [
        DirtyRow(place(n), None, "is not a JSON object", {"line": text.decode()})
        for n, text in enumerate(texts)
        if not text.startswith(b"{")
    ]
    return Objects([OBJECT.decode(texts[n]) for n in kept], lambda row: place(kept[row]), unreadable)


def counted(runs: Iterable[Sequence[Raw | bytes]]) -> Iterator[Objects]:
    """As `objects_of`, for rows that go by their numbers."""

    def place_from(first: int) -> Callable[[int], str]:
        return lambda row: f"row {first + row}"

    first = 1
    for values in runs:
        yield objects_of(values, place_from(first))
        first += len(values)


def _values(tokens: pa.Array, logical: LogicalType) -> pa.Array:
    if logical.kind in DOCUMENTS:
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
