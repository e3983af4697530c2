"""A backup's file: a zip with a manifest, a file of JSON lines for each table, and files of the home.

Every member has zip's CRC-32. The list of members comes last, so a file that is cut short has none.
"""

import re
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import IO, Any

import msgspec

from headwater.errors import HeadwaterError, quoted
from headwater.store.backups.movers import Row
from headwater.store.backups.schemas import Field, Kind, schema_at
from headwater.store.revisions import FIRST, is_newer

FORMAT = 1
KEY = "secret.key"
FOLDERS = ("changes", "streams")
"""Those of the home that a backup has files of."""
_MARK = "headwater-backup"
_MANIFEST = "manifest.json"
_BLOCK = 1 << 20
_MOST_MANIFEST = 64 << 20
_PYTHON: dict[Kind, Any] = {"integer": int, "boolean": int, "float": float, "bytes": bytes}
_PATH = re.compile(rf"({'|'.join(FOLDERS)})(/(?!\.\.?(/|$))[^/\\\0]{{1,255}}){{2,}}")


class TableEntry(msgspec.Struct):
    columns: dict[str, Kind]
    rows: int
    longest: int
    """No row has more bytes."""


class FileEntry(msgspec.Struct):
    size: int
    modified_ns: int


class _Versions(msgspec.Struct):
    format: int
    version: str


class Manifest(_Versions):
    revision: str
    taken_at: datetime
    system: str
    home: str | None
    """The id of the home whose files it has."""
    has_key: bool
    tables: dict[str, TableEntry]
    counters: dict[str, int]
    files: dict[str, FileEntry]


class Writer:
    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._zip = archive

    def add_table(self, name: str, fields: Sequence[Field], rows: Iterable[Row]) -> TableEntry:
        encode, block, count, longest = msgspec.json.Encoder().encode_into, bytearray(), 0, _BLOCK
        with self._zip.open(f"tables/{name}.jsonl", "w", force_zip64=True) as member:
            for count, row in enumerate(rows, 1):  # noqa: B007
                encode(row, block, -1)
                block += b"\n"
                if len(block) >= _BLOCK:
                    longest = max(longest, member.write(block))
                    block.clear()
            member.write(block)
        return TableEntry({field.name: field.kind for field in fields}, count, longest)

    def add_file(self, path: str, file: IO[bytes], most: int) -> int:
        """Gives its size."""
        size = 0
        with self._zip.open(f"home/{path}", "w", force_zip64=True) as member:
            while block := file.read(min(_BLOCK, most - size)):
                size += member.write(block)
        return size

    def finish(self, manifest: Manifest, key: str | None) -> None:
        if key:
            self._zip.writestr(KEY, key)
        self._zip.writestr(_MANIFEST, msgspec.json.format(msgspec.json.encode(manifest)))


@contextmanager
def writing(file: IO[bytes]) -> Iterator[Writer]:
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        # First, so that even a file that is cut short can be told for a backup.
        archive.writestr(_MARK, "")
        yield Writer(archive)


def is_backup(path: Path) -> bool:
    with path.open("rb") as file:
        start = file.read(100)
    return start[:2] == b"PK" and start[30:].startswith(_MARK.encode())


class Backup:
    """One whose manifest fits its members, and a revision that this release knows."""

    def __init__(self, path: Path, archive: zipfile.ZipFile) -> None:
        self.path, self._zip = path, archive
        with self._member(_MANIFEST) as member:
            text = member.read(_MOST_MANIFEST)
            if (versions := msgspec.json.decode(text, type=_Versions)).format > FORMAT:
                raise self._newer(versions, f"format {versions.format}")
            self.manifest = manifest = msgspec.json.decode(text, type=Manifest)
        if not re.fullmatch("[0-9]{4}", manifest.revision):
            raise self._damaged(f"no store has the revision {quoted(manifest.revision)}")
        if manifest.revision < FIRST:
            raise HeadwaterError(
                f"the backup {path} is from before Headwater's first release, and cannot be restored"
            )
        if is_newer(manifest.revision):
            raise self._newer(manifest, f"a store of revision {manifest.revision}")
        self._check_members()
        self.tables = self._fields()

    def _damaged(self, cause: str) -> HeadwaterError:
        return HeadwaterError(f"the backup {self.path} is damaged: {cause}")

    def _newer(self, versions: _Versions, what: str) -> HeadwaterError:
        return HeadwaterError(
            f"the backup {self.path} is from a newer Headwater, {quoted(versions.version)}, and has {what}; "
            "upgrade to restore it"
        )

    def _check_members(self) -> None:
        manifest, names = self.manifest, self._zip.namelist()
        for name in (*manifest.files, *names):
            if name.startswith(("/", "\\")) or ".." in re.split(r"[/\\]", name):
                raise HeadwaterError(
                    f"the backup {self.path} has a path that leaves its folder: {quoted(name)}"
                )
        for name in (name for name in manifest.files if not _PATH.fullmatch(name)):
            raise self._damaged(f"{quoted(name)} is no file that a backup holds")
        expected = {_MARK, _MANIFEST, *[KEY] * manifest.has_key, *(f"home/{path}" for path in manifest.files)}
        expected |= {f"tables/{name}.jsonl" for name in manifest.tables}
        for name in sorted(expected.symmetric_difference(names)):
            raise self._damaged(
                f"{quoted(name)} is {'missing' if name in expected else 'not in its manifest'}"
            )

    def _fields(self) -> dict[str, list[Field]]:
        """In the order of the backup's columns."""
        schema, found = schema_at(self.manifest.revision), {}
        for name in sorted({*schema, *self.manifest.tables}):
            known, entry = (
                {field.name: field for field in schema.get(name, ())},
                self.manifest.tables.get(name),
            )
            if not (known and entry and entry.columns == {own: field.kind for own, field in known.items()}):
                raise self._damaged(
                    f"the table {quoted(name)} is not as in revision {self.manifest.revision}"
                )
            found[name] = [known[column] for column in entry.columns]
        return found

    @contextmanager
    def _member(self, name: str) -> Iterator[IO[bytes]]:
        try:
            with self._open(name) as member:
                yield member
        except (zipfile.BadZipFile, zlib.error, EOFError, msgspec.DecodeError, UnicodeError) as error:
            raise self._damaged(f"{quoted(name)} cannot be read: {str(error) or 'it ends early'}") from None

    def _open(self, name: str) -> IO[bytes]:
        try:
            # zipfile sets no bound on what a block of the others swells to.
            if self._zip.getinfo(name).compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise self._damaged(f"{quoted(name)} is compressed in another way than a backup is")
            return self._zip.open(name)
        except KeyError:
            raise self._damaged(f"{quoted(name)} is missing") from None
        except (RuntimeError, ValueError, OSError) as error:
            raise zipfile.BadZipFile(error) from None

    def rows(self, table: str) -> Iterator[Row]:
        types = tuple(_PYTHON.get(field.kind, str) | None for field in self.tables[table])
        decoder, count = msgspec.json.Decoder(tuple[types]), 0  # type: ignore[valid-type]
        entry = self.manifest.tables[table]
        with self._member(f"tables/{table}.jsonl") as member:
            while block := member.read(_BLOCK):
                if len(rest := member.readline(max(entry.longest, 0) + 1)) > entry.longest:
                    raise self._damaged(f"the table {table} has a longer row than it should")
                rows = decoder.decode_lines(block + rest)
                if (count := count + len(rows)) > entry.rows:
                    raise self._damaged(f"the table {table} has more than its {entry.rows:,} rows")
                yield from rows
        if count < entry.rows:
            raise self._damaged(f"the table {table} has {count:,} rows, and should have {entry.rows:,}")

    def blocks(self, path: str) -> Iterator[bytes]:
        """Of a file of the home."""
        # No more than this is ever read from a member.
        size = self._zip.getinfo(f"home/{path}").file_size
        if size != (expected := self.manifest.files[path].size):
            raise self._damaged(f"{quoted(path)} has {size:,} bytes, and should have {expected:,}")
        with self._member(f"home/{path}") as member:
            while block := member.read(_BLOCK):
                yield block

    def key(self) -> str | None:
        if not self.manifest.has_key:
            return None
        with self._member(KEY) as member:
            return member.read(_BLOCK).decode()

    def verify(self) -> None:
        """Reads all of it."""
        for parts in (*map(self.rows, self.tables), *map(self.blocks, self.manifest.files)):
            for _ in parts:
                pass
        self.key()


@contextmanager
def open_backup(path: Path) -> Iterator[Backup]:
    try:
        if not is_backup(path):
            raise HeadwaterError(
                f"{path} is {'not a backup of Headwater' if path.stat().st_size else 'empty'}"
            )
    except OSError as error:
        raise HeadwaterError(f"cannot read {path}: {error.strerror}") from None
    try:
        archive = zipfile.ZipFile(path)
    except (zipfile.BadZipFile, NotImplementedError, ValueError, OSError):
        raise HeadwaterError(f"the backup {path} is cut short, or its end is damaged") from None
    with archive:
        yield Backup(path, archive)
