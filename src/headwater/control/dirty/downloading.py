"""The dirty rows of a run as CSV."""

import codecs
import json
from collections.abc import Iterator
from tempfile import TemporaryFile
from typing import BinaryIO

from sqlalchemy import Connection

from headwater.connectors.cancellation import Cancellation
from headwater.control.access.actors import Actor
from headwater.control.dirty.inspecting import fault_of, recover
from headwater.control.dirty.judging import Judge, StepName
from headwater.control.lifecycle.editing import editing
from headwater.control.lifecycle.reading import reading
from headwater.control.runs.history import RunId
from headwater.control.workspace import Workspace
from headwater.engine.databases.download import csv_line
from headwater.errors import HeadwaterError
from headwater.sql.tables import distinct_names
from headwater.store import dirty_rows
from headwater.store.dirty_rows import Choice, DirtyState, StoredRow

_OWN = ("row", "step", "place", "column", "cause", "state", "originals")
_PAGE_ROWS = 1000


def download_dirty_rows(
    workspace: Workspace,
    actor: Actor,
    run_id: RunId,
    step: StepName = None,
    state: DirtyState | None = None,
    *,
    cancellation: Cancellation,
) -> BinaryIO:
    """As CSV, with their corrections in place. The column `originals` has what those stand in for."""
    recover(workspace, actor)
    file, count = TemporaryFile(dir=workspace.settings.home), 0  # noqa: SIM115
    try:
        with reading(workspace, actor) as read:
            judge = Judge(read, run_id)
            choice = judge.choice(None, step, state)
            # Steps differ in their columns, so a first pass finds them all.
            names = {
                n: None for row in _every(read.store, choice, cancellation) for n in row.corrected_values
            }
            file.write(codecs.BOM_UTF8 + csv_line(distinct_names([*_OWN, *names])))
            for row in _every(read.store, choice, cancellation):
                own = str(row.id), row.step, row.place, *fault_of(row), row.state, _originals(row)
                file.write(csv_line([*own, *map(row.corrected_values.get, names)]))
                count += 1
        file.seek(0)
        with editing(workspace, actor) as edit:
            rows = f"{count:,} dirty row{'s' * (count != 1)} of run {judge.short}"
            edit.note_of("download", judge.run_id, "run", judge.run.record.name, rows)
    except BaseException as error:
        file.close()
        if isinstance(error, OSError):
            raise HeadwaterError(f"cannot write the download: {error.strerror or error}") from None
        raise
    return file


def _every(store: Connection, choice: Choice, cancellation: Cancellation) -> Iterator[StoredRow]:
    after = 0
    while page := dirty_rows.page(store, choice, after, _PAGE_ROWS):
        cancellation.check()
        yield from page
        after = page[-1].id


def _originals(row: StoredRow) -> str | None:
    if not row.corrections:
        return None
    replaced = (
        row.row_values if row.hindrance == "unparsed" else {n: row.row_values[n] for n in row.corrections}
    )
    return json.dumps(replaced, ensure_ascii=False)
