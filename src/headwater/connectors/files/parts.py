"""Writes a target as numbered files.

Several files cannot be published at once. So a hidden journal beside them says which are about to be, and
gets the checkpoints when all are. What a crash leaves in between is undone by the next load.

On another machine nothing can be locked, but a draft is published only if its file is as the draft found it.
So the journal's next draft is always open, and a load that another has overtaken fails at its next entry.

Parts are often there to be taken away. So checkpoints outlast them, and so does the last number.
"""

import json
import re
import resource
from collections.abc import Callable, Collection, Mapping
from contextlib import ExitStack, suppress
from pathlib import PurePosixPath
from typing import NamedTuple

import pyarrow as pa

from headwater.connectors.files.archives import inner_name
from headwater.connectors.files.formats import format_by_suffix
from headwater.connectors.files.output import Output
from headwater.connectors.protocols import REPLACED, Load
from headwater.connectors.storage.protocols import Draft, Storage
from headwater.errors import BuildError, HeadwaterError
from headwater.spec.endpoints import Target
from headwater.sql.tables import Column, Table

MAX_PARTS = 1000
"""Of one load. Each stays open until all are written."""
_DIGITS = 5
_FORMAT = 1


def pattern_of(path: str) -> PurePosixPath:
    """The number stands in place of a `*`, or else before the extensions."""
    given = PurePosixPath(path)
    if "*" in str(given.parent) or given.name.count("*") > 1:
        raise BuildError("a target's path takes one *, in the file's name, for the number", path=("path",))
    if "*" in given.name:
        return given
    inner = PurePosixPath(inner_name(given.name))
    stem = inner.stem if format_by_suffix(inner.suffix) else inner.name
    return given.with_name(f"{stem}-*{given.name[len(stem) :]}")


def numbered(pattern: str) -> re.Pattern[str]:
    return re.compile(f"([0-9]{{{_DIGITS}}})".join(map(re.escape, pattern.split("*"))))


class _Journal(NamedTuple):
    checkpoints: Mapping[str, str] = {}
    last: int = 0
    """The number that the last whole load ended with."""
    adding: Collection[int] = ()
    """The parts of an append that has not finished."""
    replacing: bool = False


class PartsWriter:
    existing = None

    def __init__(self, storage: Storage, target: Target, stack: ExitStack, check: Callable[[], None]) -> None:
        self._storage, self._target, self._stack, self._check = storage, target, stack, check
        self._pattern = pattern_of(target.path or "")
        self.dataset = storage.dataset(str(self._pattern))
        self._journal = str(
            self._pattern.with_name(f".{self._pattern.name.replace('*', 'N')}.headwater-parts")
        )
        # Never published: writers take turns by it.
        stack.enter_context(storage.draft(f"{self._journal}-lock"))
        self._next_entry = self._open_journal()
        self._found = self._numbers()
        self._before = self._read_journal()
        if self._before.replacing and target.mode != "replace":
            raise HeadwaterError(
                f"a replace of {storage.shown(str(self._pattern))} was cut short, so old and new files are "
                "mixed; replace them again"
            )
        self._kept = set() if target.mode == "replace" else self._found - set(self._before.adding)
        self._first = 1 if target.mode == "replace" else max([self._before.last, *self._kept]) + 1
        self._drafts: list[Draft] = []
        self._open_part = ExitStack()
        stack.callback(self._open_part.close)
        self._output = self._new_output()
        self._screening = self._output.sink

    def _path(self, number: int) -> str:
        return str(self._pattern).replace("*", f"{number:0{_DIGITS}}")

    def _numbers(self) -> set[int]:
        form = numbered(self._pattern.name)
        entries = self._storage.entries(str(self._pattern).rpartition("/")[0])
        matches = (form.fullmatch(PurePosixPath(entry.path).name) for entry in entries if not entry.is_folder)
        return {int(match[1]) for match in matches if match}

    def _read_journal(self) -> _Journal:
        if self._storage.entry(self._journal) is None:
            return _Journal()
        with self._storage.fetched(self._journal) as local:
            try:
                state = json.loads(local.read_bytes())
                if state["format"] != _FORMAT:
                    raise HeadwaterError(f"{self._journal} was written by a newer Headwater")
                found = _Journal(
                    dict(state["checkpoints"]),
                    int(state["last"]),
                    set(state["adding"]),
                    bool(state["replacing"]),
                )
            except (ValueError, LookupError, TypeError):
                shown = self._storage.shown(self._journal)
                raise HeadwaterError(f"{shown} is damaged; delete it to load from the start") from None
        if self._found:
            return found
        # Nothing is left of a replace.
        standing = {name: at for name, at in found.checkpoints.items() if at != REPLACED}
        return _Journal(standing, found.last) if standing else _Journal()

    def _open_journal(self) -> Draft:
        self._journal_draft = self._stack.enter_context(ExitStack())
        return self._journal_draft.enter_context(self._storage.draft(self._journal))

    def _write_journal(self, journal: _Journal) -> None:
        state = {"format": _FORMAT, **journal._asdict(), "adding": sorted(journal.adding)}
        with self._journal_draft:
            self._next_entry.file.write(json.dumps(state).encode())
            self._next_entry.publish({}, replaces=False)
        if not (journal.checkpoints or journal.adding or journal.replacing):
            self._storage.remove(self._journal)
        self._next_entry = self._open_journal()

    def _announce(self, numbers: Collection[int]) -> None:
        self._write_journal(self._before._replace(adding={*numbers, *self._before.adding}))

    def _new_output(self) -> Output:
        return Output(self._path(self._first + len(self._drafts)), self._target, self._open_part, self._check)

    def design(self, source: Table) -> Table:
        self._source = source
        return self._output.sink.design(source)

    def checkpoint(self, name: str) -> str | None:
        return self._before.checkpoints.get(name)

    def begin(self, load: Load) -> None:
        self._columns = load.columns
        self._begin_part()

    def _begin_part(self) -> None:
        number = self._first + len(self._drafts)
        if len(self._drafts) == MAX_PARTS:
            raise HeadwaterError(f"one load writes at most {MAX_PARTS:,} files; raise max_rows")
        if number >= 10**_DIGITS:
            raise HeadwaterError(f"{self._path(number - 1)} has the last number; go on under another name")
        _allow_descriptors(3 * len(self._drafts) + 256)
        self._drafts.append(self._stack.enter_context(self._storage.draft(self._path(number))))
        # Again, so that a part's sink is closed before its draft.
        self._stack.callback(self._open_part.close)
        self._output.begin(self._drafts[-1].file, self._columns)
        self._rows = 0

    def screen(self, values: pa.Array, column: Column) -> Mapping[int, str]:
        return self._screening.screen(values, column)

    def encode(self, rows: pa.RecordBatch) -> pa.RecordBatch:
        """Only `write` knows which file's sink they are for."""
        return rows

    def write(self, payload: pa.RecordBatch) -> int:
        most, rest = self._target.max_rows or 0, payload
        while rest.num_rows:
            self._check()
            if self._rows == most:
                self._end_part()
                self._output = self._new_output()
                self._output.sink.design(self._source)
                self._begin_part()
            count = min(most - self._rows, rest.num_rows)
            self._output.sink.write(self._output.sink.encode(rest.slice(0, count)))
            rest, self._rows = rest.slice(count), self._rows + count
        return int(payload.num_rows)

    def _end_part(self) -> None:
        self._output.finish()
        self._drafts[-1].file.flush()
        self._open_part.close()

    def commit(self, checkpoints: Mapping[str, str]) -> None:
        self._end_part()
        # A file without rows is written only to show the columns.
        drafts = self._drafts if self._rows or self._first == 1 else []
        numbers = range(self._first, self._first + len(drafts))
        if self._numbers() != self._found:
            shown = self._storage.shown(str(self._pattern))
            raise HeadwaterError(f"the files {shown} were changed by someone else meanwhile; run again")
        if replaces := self._target.mode == "replace":
            checkpoints = dict.fromkeys(self._before.checkpoints, REPLACED)
            self._write_journal(_Journal(checkpoints, replacing=True))
        else:
            self._announce(numbers)
        for number, draft in zip(numbers, drafts, strict=True):
            try:
                draft.publish({}, replaces=True)
            except (HeadwaterError, OSError):
                if not replaces:
                    self._take_back(range(self._first, number), failed=number)
                raise
        for number in sorted(self._found - self._kept - set(numbers)):
            self._storage.remove(self._path(number))
        self._write_journal(_Journal({**self._before.checkpoints, **checkpoints}, numbers.stop - 1))

    def _take_back(self, published: range, *, failed: int) -> None:
        """The journal comes first, since that fails if the numbers have become another load's."""
        with suppress(HeadwaterError, OSError):
            self._announce({*published, failed})
            for number in published:
                self._storage.remove(self._path(number))


def _allow_descriptors(count: int) -> None:
    """The usual soft limit is 1,024."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if 0 <= soft < count:
        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (count, hard))
