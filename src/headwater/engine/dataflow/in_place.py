"""Lets DuckDB read a Parquet source itself, so that it decodes only what the plan needs."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Self

from headwater.connectors.duckdb.client import Client
from headwater.connectors.protocols import ParquetReader
from headwater.connectors.statements import native_name
from headwater.engine.endpoints import OpenSource
from headwater.errors import Cancelled, HeadwaterError
from headwater.sql.dialects import DUCKDB
from headwater.sql.tables import Column

# The Arrow types that DuckDB's reader and ours give the same values for. Its nanoseconds with a zone, for
# one, lose three digits in silence.
_EXACT = re.compile(
    r"bool|u?int\d+|float|double|decimal(32|64|128)\(.*|(large_)?(string|binary)|date32\[day\]"
    r"|timestamp\[(ms|us)(, tz=.*)?\]|timestamp\[ns\]|dictionary<values=string,.*"
)


def parquet_file(source: OpenSource) -> Path | None:
    """The file that DuckDB may be let read. It would take some characters of a path for a pattern."""
    path = source.reader.parquet_file if isinstance(source.reader, ParquetReader) else None
    return path if path and not re.search(r"[*?\[\\]", str(path)) else None


class InPlace:
    """A file that is read where it lies, and so must stay as it is."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._version = self._current()
        self.size = self._version[0] if self._version else 0

    @classmethod
    def view(cls, client: Client, name: str, source: OpenSource, held: Sequence[Column]) -> Self | None:
        """Make a view with the columns that staging would give, if DuckDB reads just those."""
        path, own = parquet_file(source), source.reader.describe({}).columns
        if not path or not all(_EXACT.fullmatch(native_name(own[at])) for at in source.positions):
            return None
        file = cls(path)
        # A folder named key=value must not become a column, and a row group's bounds leave NaN out.
        scan = f"read_parquet({DUCKDB.string(str(path))}, hive_partitioning = false, can_have_nan = true)"
        values = (f"c{at} AS {DUCKDB.quote(own[at].name)}" for at in source.positions)
        query = (
            f"SELECT {', '.join(values)} FROM {scan} AS file ({', '.join(f'c{n}' for n in range(len(own)))})"
        )
        try:
            with client.errors():
                types = [str(native) for native in client.connection.sql(query).types]
        except Cancelled:
            raise
        except HeadwaterError:
            return None  # Our own reader may manage, or else says what is wrong with the file.
        if types != [native_name(column) for column in held]:
            return None
        client.execute(f"CREATE VIEW {DUCKDB.quote(name)} AS {query}")
        return file

    def _current(self) -> tuple[int, int, int] | None:
        try:
            status = self._path.stat()
        except OSError:
            return None
        return status.st_size, status.st_ino, status.st_mtime_ns

    def refuse_changed(self) -> None:
        if self._current() != self._version:
            raise HeadwaterError(f"{self._path} changed while it was being read")
