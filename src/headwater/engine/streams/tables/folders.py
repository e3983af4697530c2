"""Files below the root of a local folder, through Flink's file system connector."""

from pathlib import Path

from headwater.connectors.protocols import DatasetName
from headwater.connectors.storage.local import LocalStorage, file_errors
from headwater.engine.streams.tables import columns as choosing
from headwater.engine.streams.tables.definitions import (
    Definition,
    Dirt,
    DirtySide,
    Request,
    dataset_of,
    refuse_fields,
)
from headwater.engine.streams.tables.layouts import layout
from headwater.errors import BuildError
from headwater.spec.clock import duration_of
from headwater.spec.connections import FilesConnection
from headwater.spec.stream_tables import StreamEndpoint, StreamSource, StreamTarget
from headwater.sql.tables import Table

_NO_COLUMNS = "a stream does not look into files for their columns"


def file_options(path: str, layout_text: str) -> dict[str, str]:
    return {
        "connector": "filesystem",
        "path": path,
        "format": "headwater-file",
        "headwater-file.layout": layout_text,
    }


def _locate(
    request: Request, spec: FilesConnection, endpoint: StreamEndpoint
) -> tuple[Path, DatasetName, str]:
    """With its format."""
    refuse_fields(endpoint, spec, "table", "key", "start", "changes_via")
    storage, path = LocalStorage(spec, request.context.cancellation), endpoint.path or ""
    if endpoint.format == "debezium-json":
        raise BuildError("files are json or csv", path=("format",))
    if "*" in path:
        raise BuildError("a stream takes a file or a folder, and no pattern", path=("path",))
    # Flink takes it for a slash, so `..\` would lead out of the root.
    if "\\" in (whole := storage.shown(path)):
        raise BuildError(f"Flink takes no backslash in a path, as in {whole}", path=("path",))
    is_csv = path.lower().removesuffix(".gz").endswith(".csv")
    return Path(whole), storage.dataset(path), endpoint.format or ("csv" if is_csv else "json")


def files_source(request: Request, spec: FilesConnection, source: StreamSource) -> Definition:
    path, dataset, form = _locate(request, spec, source)
    with file_errors("read", path):
        if not (path.is_file() or path.is_dir()):
            raise BuildError(f"no file or folder {path}", path=("path",))
    if path.name.startswith((".", "_")):
        raise BuildError(
            f"Flink passes over {path.name}, as over all names that start with . or _", path=("path",)
        )
    table = Table(tuple(choosing.needed(source, _NO_COLUMNS)))
    time, root = choosing.time_column(source, table), str(Path(spec.root).resolve())
    is_watched = path.is_dir() and not request.is_batch

    def options(dirt: Dirt) -> dict[str, str]:
        own = file_options(
            f"file://{path}", layout(request.name, form, table, time=time, dirt=dirt, root=root)
        )
        return own | ({"source.monitor-interval": "1s"} if is_watched else {})

    settings = []
    if is_watched and source.watermark:
        idle = round(duration_of(source.watermark.idle).total_seconds())
        settings.append(("table.exec.source.idle-timeout", f"{idle}s"))
    dirty = DirtySide(options("give"))
    return Definition(
        table, options(request.dirt), dataset_of(dataset, table), dirty=dirty, settings=settings
    )


def files_target(
    request: Request, spec: FilesConnection, target: StreamTarget, rows: Table | None
) -> Definition:
    path, dataset, form = _locate(request, spec, target)
    with file_errors("write", path):
        if path.exists() and not path.is_dir():
            raise BuildError(f"{path} is a file, and a stream writes a folder of parts", path=("path",))
    table = choosing.written(target, rows, _NO_COLUMNS)
    listed = Table(tuple(choosing.listed(target))) if rows is None else table
    return Definition(
        table, file_options(f"file://{path}", layout(request.name, form, table)), dataset_of(dataset, listed)
    )
