import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pyarrow as pa

from headwater.connectors.cancellation import Cancellation
from headwater.connectors.files.formats import FormatSink, FormatSource, create_format, open_format
from headwater.connectors.files.publishing import Draft, draft_of
from headwater.connectors.protocols import Batch, DatasetName, Load, Reader, ReadRequest, Writer
from headwater.connectors.registry import connector
from headwater.errors import BuildError, HeadwaterError, suggestion
from headwater.spec.connections import FilesConnection
from headwater.spec.endpoints import Endpoint, Source, Target
from headwater.sql.tables import Column, Table
from headwater.sql.types import LogicalType


@connector(FilesConnection)
class Files:
    def __init__(self, spec: FilesConnection) -> None:
        self._spec = spec

    def test(self, cancellation: Cancellation) -> str:
        root = Path(self._spec.root)
        with _errors("read", root), os.scandir(root):
            return f"the folder {root}{'' if os.access(root, os.W_OK) else ', which is read-only'}"

    def _resolve(self, endpoint: Endpoint) -> tuple[Path, DatasetName]:
        if endpoint.path is None or "\0" in endpoint.path:
            raise BuildError(f'connection "{self._spec.name}" is a folder: give the path of a file in it')
        root = Path(self._spec.root).resolve()
        path = (root / endpoint.path).resolve()
        if not path.is_relative_to(root):
            raise BuildError(
                f'{endpoint.path} is outside the root of connection "{self._spec.name}"', path=("path",)
            )
        if not root.is_dir():
            raise BuildError(f"no folder {root}")
        if path.exists() and not path.is_file():
            raise BuildError(f"{path} is not a plain file", path=("path",))
        return path, DatasetName(self._spec.namespace or "file", str(path))

    @contextmanager
    def open_source(self, source: Source, cancellation: Cancellation) -> Iterator[Reader]:
        path, dataset = self._resolve(source)
        if not path.exists():
            others = [
                other.name for other in path.parent.glob("*") if other.is_file() and other.name[0] != "."
            ]
            raise BuildError(f"no file {path}.{suggestion(path.name, others)}", path=("path",))
        with _errors("read", path):
            contents = open_format(path, source, cancellation.check)
        yield FileReader(path, dataset, contents)

    @contextmanager
    def open_target(self, target: Target, cancellation: Cancellation) -> Iterator[Writer]:
        path, dataset = self._resolve(target)
        with _errors("write", path):
            path.parent.mkdir(parents=True, exist_ok=True)
            with draft_of(path, cancellation) as draft:
                extends = target.mode == "append" and path.exists() and path.stat().st_size > 0
                yield FileWriter(dataset, draft, create_format(path, target, extends=extends))


@contextmanager
def _errors(verb: str, path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise HeadwaterError(f"cannot {verb} {path}: {error.strerror or error}") from None


class FileReader:
    def __init__(self, path: Path, dataset: DatasetName, contents: FormatSource) -> None:
        self._path = path
        self._contents = contents
        self.dataset = dataset
        self.names = contents.names
        self.parquet_file: Path | None = getattr(contents, "parquet_file", None)

    def describe(self, expected: Mapping[int, LogicalType]) -> Table:
        with _errors("read", self._path):
            return self._contents.describe(expected)

    def streams(self, request: ReadRequest) -> Sequence[Iterator[Batch]]:
        return [self._batches(request)]

    def _batches(self, request: ReadRequest) -> Iterator[Batch]:
        with _errors("read", self._path):
            yield from self._contents.batches(request)


class FileWriter:
    def __init__(self, dataset: DatasetName, draft: Draft, sink: FormatSink) -> None:
        self._draft = draft
        self._sink = sink
        self.dataset = dataset
        self.existing = sink.existing

    def design(self, source: Table) -> Table:
        return self._sink.design(source)

    def checkpoint(self, name: str) -> str | None:
        return self._draft.checkpoints().get(name)

    def begin(self, load: Load) -> None:
        self._replaces = load.mode == "replace"
        self._sink.begin(self._draft.file, load.columns)

    def screen(self, values: pa.Array, column: Column) -> Mapping[int, str]:
        return self._sink.screen(values, column)

    def encode(self, rows: pa.RecordBatch) -> Any:
        return rows.num_rows, self._sink.encode(rows)

    def write(self, payload: Any) -> int:
        count, encoded = payload
        self._sink.write(encoded)
        return int(count)

    def commit(self, checkpoints: Mapping[str, str]) -> None:
        self._sink.finish()
        self._draft.publish(checkpoints, replaces=self._replaces)
