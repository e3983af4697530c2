"""Who may do what with the dirty rows of one run, and which of them can be replayed."""

from collections.abc import Sequence
from functools import cache, cached_property, lru_cache, partial
from typing import Annotated

from pydantic import Field

from headwater.control.lifecycle.reading import Reading
from headwater.control.paging import Serial, Word
from headwater.control.runs.history import find_run, may_see_data
from headwater.errors import Conflict, DefinitionError, Forbidden, HeadwaterError, NotFound, suggestion
from headwater.store import dirty_rows, dirty_writes, resources, run_history, runs
from headwater.store.dirty_rows import Choice, DirtyState, StoredRow
from headwater.store.dirty_writes import StoredWrite
from headwater.store.records import Status, StepRecord
from headwater.store.resources import StoredResource

MAX_CHOSEN = 10_000
RowIds = Annotated[Sequence[Serial], Field(min_length=1, max_length=MAX_CHOSEN)]
StepName = Annotated[Word | None, Field(max_length=200, description="Only the rows of this step.")]
_MOST_LATER_LOADS = 200
_UNSTARTED = (Status.INITIAL, Status.SKIPPED)


class Judge:
    """As one transaction sees it. The id of a replay stands for the run whose rows it took."""

    def __init__(self, read: Reading, run_id: str) -> None:
        self._read, self._store = read, read.store
        run = find_run(read, run_id)
        if run.record.trigger == "replay":
            run = find_run(read, str(run.record.trigger_id))
        # They are data.
        if not may_see_data(read, run):
            raise Forbidden("a run's dirty rows take a grant on each of its connections")
        self.run, self.run_id, self.short = run, run.record.run_id, run.record.run_id[:8]
        self.write = cache(partial(dirty_writes.get, read.store))
        self._binding = lru_cache(64)(partial(dirty_writes.binding_of, read.store))
        self._later_loads = cache(partial(run_history.later_loads, read.store, run, limit=_MOST_LATER_LOADS))
        self._retries: dict[str, str | None] = {}
        self._verdicts: dict[str, HeadwaterError | None] = {}

    def choice(self, ids: Sequence[int] | None, step: str | None, state: DirtyState | None) -> Choice:
        if step is not None and step not in self._steps:
            raise DefinitionError(f'run {self.short} has no step "{step}".{suggestion(step, self._steps)}')
        return Choice(self.run_id, ids, step, state)

    def rows(self, ids: Sequence[int], state: DirtyState, step: str | None = None) -> list[StoredRow]:
        """All must be in that state."""
        if not 0 < len(ids) <= MAX_CHOSEN:
            raise DefinitionError(f"choose from 1 to {MAX_CHOSEN:,} rows")
        found = dirty_rows.page(self._store, self.choice(ids, step, None), 0, len(ids))
        for missing in sorted(set(ids) - {row.id for row in found}):
            where = f'step "{step}" of run {self.short}' if step else f"run {self.short}"
            raise NotFound(f"{where} has no dirty row {missing}")
        for row in found:
            if row.state != state:
                raise Conflict(f"row {row.id} is not {state}: {_STATES[row.state]}")
        return found

    def columns(self, row: StoredRow) -> list[str]:
        """Those that a correction can set."""
        if row.write_id is None:
            return list(row.row_values)
        return [column["name"] for column in self._binding(row.write_id)["columns"]]

    @property
    def may_change(self) -> bool:
        return self._workflow is None or "run" in self._read.rights.on(self._workflow)

    def check_may_change(self, choice: Choice | None = None) -> None:
        """A correction is written to the target in the end, so it takes what a replay takes."""
        if self._workflow:
            self._read.rights.need("run", self._workflow)
        for write_id in dirty_rows.writes_among(self._store, choice) if choice else ():
            if connection := self.connection(self.write(write_id)):
                self._read.rights.need("run", connection)

    def connection(self, write: StoredWrite) -> StoredResource | None:
        stored = resources.get_if_any(self._store, write.connection_id) if write.connection_id else None
        return None if stored is None or stored.deleted_at else stored

    def why_not(self, row: StoredRow) -> HeadwaterError | None:
        """Why the actor cannot replay a row now."""
        if row.state != "open":
            return Conflict(_STATES[row.state])
        if row.write_id is None:
            return Conflict(
                "it could not be read into its dataflow, so no target was chosen for it; mend the source"
            )
        if refusal := self.why_not_write(self.write(row.write_id)):
            return refusal
        if row.hindrance == "read_again":
            return Conflict("the next incremental load reads it again, so it could be appended twice")
        if row.hindrance == "unparsed" and not row.corrections:
            return Conflict("it could not be split into columns; correct it by giving a value for each")
        return None

    def why_not_write(self, write: StoredWrite) -> HeadwaterError | None:
        if write.id not in self._verdicts:
            try:
                self.check_write(write)
                self._verdicts[write.id] = None
            except (Conflict, Forbidden) as refusal:
                self._verdicts[write.id] = refusal
        return self._verdicts[write.id]

    def check_write(self, write: StoredWrite) -> StoredResource:
        """Gives its connection, if its rows can be replayed."""
        step = self._steps[write.step]
        if not self.run.record.status.has_ended:
            raise Conflict(f"run {self.short} has not ended")
        if not write.succeeded:
            what = f'its turn of step "{step.name}"' if step.loop else f'step "{step.name}"'
            raise Conflict(f"{what} failed, so its load is not complete without them either; retry the run")
        if step.name not in self._retries:
            self._retries[step.name] = self._redone_by(step)
        if retry := self._retries[step.name]:
            raise Conflict(f'run {retry[:8]} retried step "{step.name}"; see the dirty rows of that run')
        if later := self._replaced_by(write):
            raise Conflict(f"run {later[:8]} has since replaced the rows of that load; see its dirty rows")
        if write.connection_id is None:
            raise Conflict(
                f'connection "{write.connection_name}" was given with the run and is not stored, '
                "so its target cannot be reached again"
            )
        if (connection := self.connection(write)) is None:
            raise Conflict(f'connection "{write.connection_name}" was deleted')
        # A version outlives the id of a workflow that is purged.
        if self._workflow.deleted_at if self._workflow else self.run.record.version:
            raise Conflict(f"the workflow of run {self.short} was deleted")
        for used in filter(None, (self._workflow, connection)):
            self._read.rights.need("run", used)
            if used.offline:
                raise Conflict(f'{used.kind} "{used.name}" is offline')
        return connection

    @cached_property
    def _workflow(self) -> StoredResource | None:
        return resources.get(self._store, self.run.resource_id) if self.run.resource_id else None

    @cached_property
    def _steps(self) -> dict[str, StepRecord]:
        return {step.name: step for step in run_history.with_steps(self._store, self.run.record).steps}

    def _replaced_by(self, write: StoredWrite) -> str | None:
        """A later run of the same step that has loaded the same rows of the same table anew."""
        binding = self._binding(write.id)
        if not (binding["replaced"] and self.run.resource_id):
            return None
        is_partial = binding["where"] is not None
        for run_id, parameters, targets in self._later_loads(write.step, same_time=is_partial):
            if binding["table"] in targets and (not is_partial or parameters == self.run.record.parameters):
                return run_id
        return None

    def _redone_by(self, step: StepRecord) -> str | None:
        """The retry that has run the step again, or is about to. It keeps or repeats a loop whole."""
        while step.loop:
            step = self._steps[step.loop]
        run_id = self.run_id
        while run_id := run_history.retries_of(self._store, [run_id]).get(run_id, ""):
            retry = run_history.with_steps(self._store, find_run(self._read, run_id).record)
            started = {other.name for other in retry.steps if other.status not in _UNSTARTED}
            is_kept = step.name not in started and step.name in runs.outcomes_of(self._store, run_id)
            if not is_kept and (started or not retry.status.has_ended):
                return run_id
        return None


_STATES: dict[DirtyState, str] = {
    "open": "it is open",
    "replaying": "a replay has it",
    "replayed": "it was replayed",
    "dismissed": "it was dismissed",
    "unknown": "its replay was lost while committing; look in the target, and say whether it was written",
}
