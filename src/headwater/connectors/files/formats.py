"""What a file format offers the files connector, and which format a file has."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from importlib import import_module
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple, Protocol

import pyarrow as pa

from headwater.connectors.protocols import Batch, ReadRequest
from headwater.errors import BuildError
from headwater.spec.endpoints import Endpoint, Source, Target
from headwater.sql.tables import Column, Table
from headwater.sql.types import LogicalType


class FormatSource(Protocol):
    """Its methods are those of `Reader`."""

    @property
    def names(self) -> Sequence[str]: ...

    def describe(self, expected: Mapping[int, LogicalType]) -> Table: ...

    def batches(self, request: ReadRequest) -> Iterator[Batch]: ...


class FormatSink(Protocol):
    """Its methods are those of `Writer`. It writes a whole new file, any old rows first."""

    @property
    def existing(self) -> Table | None: ...

    def design(self, source: Table) -> Table: ...

    def begin(self, file: BinaryIO, columns: Sequence[Column]) -> None: ...

    def screen(self, values: pa.Array, column: Column) -> Mapping[int, str]: ...

    def encode(self, rows: pa.RecordBatch) -> Any: ...

    def write(self, payload: Any) -> None: ...

    def finish(self) -> None: ...


class _Format(NamedTuple):
    suffixes: tuple[str, ...]
    options: tuple[str, ...]
    source: str
    sink: str


_FORMATS = {
    "csv": _Format(
        (".csv", ".tsv", ".tab", ".txt"),
        ("delimiter", "header", "encoding", "skip_lines"),
        "CsvSource",
        "CsvSink",
    ),
    "jsonl": _Format((".jsonl", ".ndjson"), ("encoding",), "JsonLinesSource", "JsonLinesSink"),
    "parquet": _Format((".parquet", ".pq"), (), "ParquetSource", "ParquetSink"),
}


def _find(path: Path, endpoint: Endpoint) -> tuple[Any, _Format]:
    by_suffix = (name for name, known in _FORMATS.items() if path.suffix.lower() in known.suffixes)
    name: str | None = next(by_suffix, None)
    name = endpoint.format or name
    if name is None:
        raise BuildError(
            f"cannot tell the format of {path.name}; set the option format to {' or '.join(_FORMATS)}",
            path=("path",),
        )
    for option in _FORMATS["csv"].options:
        if option in endpoint.model_fields_set and option not in _FORMATS[name].options:
            raise BuildError(f"{option} is not an option of {name}", path=(option,))
    return import_module(f"headwater.connectors.files.{name}_format"), _FORMATS[name]


def open_format(path: Path, source: Source, check: Callable[[], None]) -> FormatSource:
    """`check` is called now and then during a pass over the file, and raises to stop it."""
    module, known = _find(path, source)
    found: FormatSource = getattr(module, known.source)(path, source, check)
    return found


def create_format(path: Path, target: Target, *, extends: bool) -> FormatSink:
    module, known = _find(path, target)
    found: FormatSink = getattr(module, known.sink)(path, target, extends=extends)
    return found
