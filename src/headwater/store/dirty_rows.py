"""Reads dirty rows, and moves them from state to state.

A replay takes its rows as `replaying`, and marks them `committing` just before its target commits. What those
two mean depends on whether it is still under way, which each query asks. So however it ends, it holds no row.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal

from sqlalchemy import ColumnElement, Connection, bindparam, case, func, or_, select, update

from headwater.connectors.protocols import DirtyRow
from headwater.store.among import among
from headwater.store.formats import readable, versioned
from headwater.store.tables import active_runs, dirty_rows, runs

DirtyState = Literal["open", "replaying", "replayed", "dismissed", "unknown"]
Values = dict[str, str | None]
_ROW = dirty_rows.c
_IS_UNDER_WAY = (
    select(active_runs.c.run_id)
    .where(active_runs.c.run_id == _ROW.replay_run_id, active_runs.c.state != "ended")
    .correlate(dirty_rows)
    .exists()
)
_STATE = case(
    (_ROW.state.not_in(["replaying", "committing"]), _ROW.state),
    (_IS_UNDER_WAY, "replaying"),
    (_ROW.state == "committing", "unknown"),
    else_="open",
)
# A line that was not parsed can only be corrected into all of its columns at once.
_IS_FIT = _ROW.hindrance.is_(None) | ((_ROW.hindrance == "unparsed") & _ROW.corrections.is_not(None))


@dataclass(frozen=True)
class StoredRow:
    id: int
    step: str
    table_id: str
    place: str
    column_name: str | None
    cause: str
    row_values: Values
    write_id: str | None
    hindrance: Literal["unparsed", "read_again"] | None
    changed_by: str | None
    changed_at: datetime | None
    replay_run_id: str | None
    replay_column: str | None
    replay_cause: str | None
    corrections: Values
    state: DirtyState

    @property
    def corrected_values(self) -> Values:
        is_recast = self.hindrance == "unparsed" and self.corrections
        return self.corrections if is_recast else self.row_values | self.corrections


_PLAIN = tuple(StoredRow.__dataclass_fields__)[:-2]


@dataclass(frozen=True)
class Choice:
    """Some of a run's rows."""

    run_id: str
    ids: Collection[int] | None = None
    step: str | None = None
    state: DirtyState | None = None
    write_id: str | None = None

    def conditions(self) -> list[ColumnElement[bool]]:
        return [
            _ROW.run_id == self.run_id,
            *([] if self.ids is None else [among(_ROW.id, self.ids)]),
            *([] if self.step is None else [_ROW.step == self.step]),
            *([_STATE == self.state] if self.state else []),  # noqa: SIM300
            *([_ROW.write_id == self.write_id] if self.write_id else []),
        ]


def lock(connection: Connection, run_id: str) -> None:
    """Whoever changes the rows of a run does this first, and so sees what the last one did."""
    connection.execute(select(runs.c.id).where(runs.c.id == run_id).with_for_update(key_share=True))


def _rows(connection: Connection, conditions: Sequence[Any], limit: int) -> list[StoredRow]:
    query = select(*_ROW[_PLAIN], _ROW.corrections, _STATE).where(*conditions).order_by(_ROW.id).limit(limit)
    return [
        StoredRow(*plain, corrections=readable(packed)["values"] if packed else {}, state=state)  # type: ignore[misc]
        for *plain, packed, state in connection.execute(query)
    ]


def page(connection: Connection, choice: Choice, after: int, limit: int) -> list[StoredRow]:
    return _rows(connection, [*choice.conditions(), _ROW.id > after], limit)


def counts(connection: Connection, choice: Choice) -> dict[DirtyState, int]:
    states = select(_STATE.label("state")).where(*choice.conditions()).subquery()
    query = select(states.c.state, func.count()).group_by(states.c.state)
    return {state: count for state, count in connection.execute(query)}  # noqa: C416


def by_column(connection: Connection, run_id: str) -> list[tuple[str, str | None, int]]:
    """How many each step has set aside for each column, the most first."""
    query = select(_ROW.step, _ROW.column_name, func.count()).where(_ROW.run_id == run_id)
    query = query.group_by(_ROW.step, _ROW.column_name).order_by(func.count().desc(), func.min(_ROW.id))
    return [(step, column, count) for step, column, count in connection.execute(query)]


def writes_among(connection: Connection, choice: Choice) -> list[str]:
    """In the order in which they set rows aside."""
    return _writes(connection, choice.conditions())


def _writes(connection: Connection, conditions: Sequence[Any]) -> list[str]:
    query = select(_ROW.write_id).where(*conditions, _ROW.write_id.is_not(None))
    return list(connection.scalars(query.group_by(_ROW.write_id).order_by(func.min(_ROW.id))))


def move(connection: Connection, choice: Choice, state: DirtyState, by: str, now: datetime) -> int:
    rows = update(dirty_rows).where(*choice.conditions())
    return connection.execute(rows, {"state": state, "changed_by": by, "changed_at": now}).rowcount


def correct(connection: Connection, corrections: Mapping[int, Values], by: str, now: datetime) -> None:
    """Of open rows. They take the place of any earlier ones."""
    connection.execute(
        update(dirty_rows).where(_ROW.id == bindparam("row")).values(changed_by=by, changed_at=now),
        [
            {"row": row_id, "corrections": versioned(values=values) if values else None}
            for row_id, values in corrections.items()
        ],
    )


def take(connection: Connection, choice: Choice, replay_run_id: str) -> int:
    """Those of them that nothing of their own holds back."""
    rows = update(dirty_rows).where(*choice.conditions(), _IS_FIT)
    return connection.execute(rows, {"state": "replaying", "replay_run_id": replay_run_id}).rowcount


@dataclass(frozen=True)
class Taken:
    """The rows of one write that a replay has taken."""

    write_id: str
    replay_run_id: str

    def conditions(self, *states: str) -> list[ColumnElement[bool]]:
        is_in_state = or_(*(_ROW.state == state for state in states))
        return [_ROW.write_id == self.write_id, _ROW.replay_run_id == self.replay_run_id, is_in_state]


def taken_by(connection: Connection, run_id: str, replay_run_id: str) -> list[Taken]:
    own = _ROW.run_id == run_id, _ROW.replay_run_id == replay_run_id, _ROW.state == "replaying"
    return [Taken(write_id, replay_run_id) for write_id in _writes(connection, own)]


def page_taken(connection: Connection, run_id: str, taken: Taken, after: int, limit: int) -> list[StoredRow]:
    own = [_ROW.run_id == run_id, _ROW.id > after, *taken.conditions("replaying")]
    return _rows(connection, own, limit)


def corrected_columns(connection: Connection, taken: Taken) -> set[str]:
    query = select(_ROW.corrections).where(*taken.conditions("replaying"), _ROW.corrections.is_not(None))
    found = connection.scalars(query.execution_options(yield_per=1000))
    return {name for packed in found for name in readable(packed)["values"]}


def refuse_again(connection: Connection, taken: Taken, faults: Mapping[int, DirtyRow]) -> None:
    row = update(dirty_rows).where(_ROW.id == bindparam("row"), *taken.conditions("replaying", "committing"))
    connection.execute(
        row.values(state="open"),
        [
            {"row": n, "replay_column": fault.column, "replay_cause": fault.cause}
            for n, fault in faults.items()
        ],
    )


def advance(
    connection: Connection,
    taken: Taken,
    was: Literal["replaying", "committing"],
    state: Literal["committing", "replayed", "open"],
) -> None:
    connection.execute(update(dirty_rows).where(*taken.conditions(was)), {"state": state})
