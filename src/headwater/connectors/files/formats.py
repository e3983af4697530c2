"""What a file format offers the files connector, and which format a file has."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, BinaryIO, NamedTuple, Protocol, runtime_checkable

import pyarrow as pa

from headwater.connectors.protocols import Batch, ReadRequest
from headwater.errors import BuildError
from headwater.spec.endpoints import Endpoint, Source, Target
from headwater.sql.tables import Column, Table
from headwater.sql.types import LogicalType


class FormatSource(Protocol):
    """Its methods are those of `Reader`. `describe` may be called again; the last call holds.

    It may also have `detected`, as in `Detecting`; `blank`, the positions of the columns in which
    `describe` saw no value; and `close()`.
    """

    @property
    def names(self) -> Sequence[str]: ...

    def describe(self, expected: Mapping[int, LogicalType]) -> Table: ...

    def batches(self, request: ReadRequest) -> Iterator[Batch]: ...


class FormatSink(Protocol):
    """Its methods are those of `Writer`. It writes a whole new file, any old rows first.

    It may also have `close()`.
    """

    @property
    def existing(self) -> Table | None: ...

    def design(self, source: Table) -> Table: ...

    def begin(self, file: BinaryIO, columns: Sequence[Column]) -> None: ...

    def screen(self, values: pa.Array, column: Column) -> Mapping[int, str]: ...

    def encode(self, rows: pa.RecordBatch) -> Any: ...

    def write(self, payload: Any) -> None: ...

    def finish(self) -> None: ...


@runtime_checkable
class PartialSink(Protocol):
    """A sink whose table is only a part of its file, as a sheet is."""

    def replacing(self, old: Path) -> None:
        """Keep the rest of this file, which lasts until the sink is closed. It comes before `design`."""


class _Format(NamedTuple):
    suffixes: tuple[str, ...]
    source: str
    sink: str
    """Each as `module:Class` in this package. It is imported when it is first used."""


_FORMATS = {
    "csv": _Format((".csv", ".tsv", ".tab", ".txt"), "csv_format:CsvSource", "csv_writing:CsvSink"),
    "excel": _Format((".xlsx", ".xlsm", ".xls"), "excel.source:ExcelSource", "excel.sink:ExcelSink"),
    "json": _Format((".json",), "json_format:JsonSource", "json_format:JsonSink"),
    "jsonl": _Format((".jsonl", ".ndjson"), "jsonl_format:JsonLinesSource", "jsonl_format:JsonLinesSink"),
    "parquet": _Format((".parquet", ".pq"), "parquet_format:ParquetSource", "parquet_format:ParquetSink"),
    "xml": _Format((".xml",), "xml_format:XmlSource", "xml_format:XmlSink"),
}


def format_by_suffix(suffix: str) -> str | None:
    return next((name for name, known in _FORMATS.items() if suffix.lower() in known.suffixes), None)


def usual_suffix(name: str) -> str:
    return _FORMATS[name].suffixes[0]


def _find(path: Path, endpoint: Endpoint) -> _Format:
    name = endpoint.format or format_by_suffix(path.suffix)
    if name is None:
        raise BuildError(
            f"cannot tell the format of {path.name}; set the option format to one of {', '.join(_FORMATS)}",
            path=("path",),
        )
    for option, mark in endpoint.limited_fields():
        if mark.formats and name not in mark.formats:
            raise BuildError(f"{option} is not an option of {name}", path=(option,))
    return _FORMATS[name]


def open_format(path: Path, source: Source, check: Callable[[], None], stack: ExitStack) -> FormatSource:
    """`check` is called now and then during a pass over the file, and raises to stop it."""
    found: FormatSource = resolve_name(f"{__package__}.{_find(path, source).source}")(path, source, check)
    stack.callback(getattr(found, "close", lambda: None))
    return found


def create_format(path: Path, target: Target, stack: ExitStack, *, extends: bool) -> FormatSink:
    """Unless it `extends` the file at `path`, only that path's name counts."""
    sink = resolve_name(f"{__package__}.{_find(path, target).sink}")
    found: FormatSink = sink(path, target, extends=extends)
    stack.callback(getattr(found, "close", lambda: None))
    return found
