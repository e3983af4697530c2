"""The columns of files, from no more than a sample of them."""

import gzip
import tempfile
from contextlib import ExitStack, suppress
from pathlib import Path

from headwater.connectors.cancellation import Cancellation
from headwater.connectors.files.archives import compression_by_suffix, inner_name
from headwater.connectors.files.formats import FormatSource, format_by_suffix, open_format
from headwater.connectors.files.gathering import Gathering, find_files, no_files
from headwater.connectors.storage.opening import open_storage
from headwater.connectors.storage.protocols import Entry, Storage
from headwater.engine.outlines.rows import table_of, union_of
from headwater.errors import BuildError, HeadwaterError
from headwater.lineage.model import STAR
from headwater.spec.connections import Connection, FilesConnection
from headwater.spec.endpoints import Source
from headwater.sql.tables import Column, Table
from headwater.sql.types import TEXT

SAMPLE_BYTES = 1 << 20
_MOST_FILES = 20


def sampled(connection: Connection, source: Source, cancellation: Cancellation) -> Table:
    """It has a rest where the sample may lack some columns."""
    with open_storage(connection, cancellation) as storage:
        if not (entries := find_files(storage, source.path or "")):
            raise no_files(storage, source.path or "")
        tables, room = [], SAMPLE_BYTES
        for entry in entries[:_MOST_FILES]:
            if room > 0 and (entry.size <= SAMPLE_BYTES or isinstance(connection, FilesConnection)):
                tables += _tables_in(storage, entry, source, cancellation)
                room -= min(entry.size, SAMPLE_BYTES // 4)
            else:
                tables.append(table_of([STAR]))
    tables += [table_of([STAR])] * (len(entries) > _MOST_FILES)
    if not (columns := union_of(tables or [Table(())]).columns):
        raise BuildError("it is empty")
    if columns == table_of([STAR]).columns:
        raise BuildError("it is too large to look into")
    return Table((*columns, *([Column(source.file_column, TEXT)] if source.file_column else [])))


def _tables_in(storage: Storage, entry: Entry, source: Source, cancellation: Cancellation) -> list[Table]:
    name = Path(entry.path).name
    packing, inner = compression_by_suffix(name), Path(inner_name(name))
    form = source.format or format_by_suffix(inner.suffix)
    with ExitStack() as stack:
        gathering = Gathering(storage, source, cancellation.check, stack)

        def columns_in(path: Path, options: Source = source) -> Table:
            with ExitStack() as reading:
                return _described(open_format(path, options, cancellation.check, reading))

        if entry.size == 0:
            return []
        # Parquet has its columns in its footer.
        if entry.size <= SAMPLE_BYTES or (form == "parquet" and not packing):
            return [columns_in(piece.local) for piece in gathering.pieces([gathering.fetch(entry)])]
        if form not in ("csv", "jsonl") or packing == "zip":
            return [table_of([STAR])]
        local = gathering.fetch(entry).local
        with gzip.open(local) if packing else local.open("rb") as file:
            start = file.read(SAMPLE_BYTES)
        sample = Path(stack.enter_context(tempfile.TemporaryDirectory())) / inner.name
        end = start.rfind(b"\n") + 1
        # In UTF-16 a line ends with two bytes.
        sample.write_bytes(start[: end + (start[end : end + 1] == b"\0" and end % 2)])
        found = columns_in(
            sample, source.model_copy(update={"skip_footer": 0}) if source.skip_footer else source
        )
    return [found] if form == "csv" else [found, table_of([STAR])]


def _described(contents: FormatSource) -> Table:
    """Values that settle no type leave the names as they are."""
    with suppress(HeadwaterError):
        return contents.describe({})
    return table_of(contents.names)
