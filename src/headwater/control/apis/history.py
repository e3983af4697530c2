"""The calls of the data service. Whoever may view an app or an API sees its calls."""

import json
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import UTC, datetime
from itertools import accumulate
from typing import Annotated, Any, Literal

from pydantic import Field

from headwater.control.access.actors import Actor
from headwater.control.lifecycle.reading import Reading, reading
from headwater.control.paging import After, Limit, Page, Serial, key_in, page_of
from headwater.control.workspace import Workspace
from headwater.store import resources
from headwater.store.apis import calls, tallies
from headwater.store.apis.calls import Selection, StoredCall
from headwater.store.database import clock
from headwater.store.formats import readable
from headwater.store.resources import StoredResource

Outcome = Literal["succeeded", "refused", "failed"]
Which = Annotated[str | None, Field(max_length=200, description="Its name.")]
Hours = Annotated[int, Field(ge=1, le=24 * 366, description="How far back to go.")]
_STATUSES: dict[Outcome | None, range] = {
    "succeeded": range(200, 400),
    "refused": range(400, 500),
    "failed": range(500, 600),
    None: range(600),
}
_STEPS = (60, 300, 900, 3600, 6 * 3600, 86_400, 7 * 86_400)
_MOST_POINTS = 180


@dataclass(frozen=True)
class RecordedCall:
    id: int
    time: datetime
    app: str | None
    """None if there was none, or if you may not view it. So too `api`."""
    api: str | None
    version: int | None
    address: str
    status: int
    milliseconds: float
    rows: int
    message: str | None
    """What the caller was told."""
    path: str | None
    """Of a call that reached no API."""
    cause: str | None
    """It and `parameters` take `edit` on the API, since they may hold data."""
    parameters: dict[str, str | bool | list[str | bool]] | None


@dataclass(frozen=True)
class CallCounts:
    calls: int = 0
    refused: int = 0
    """With a status from 400 to 499."""
    failed: int = 0
    rows: int = 0
    mean_ms: float | None = None
    p99_ms: int | None = None
    """99 of 100 calls took no longer, by the bounds of a histogram. None if they took over 30 s."""


@dataclass(frozen=True)
class CallPoint:
    start: datetime
    counts: CallCounts


@dataclass(frozen=True)
class NamedCounts:
    name: str
    counts: CallCounts


@dataclass(frozen=True)
class CallTrends:
    step_seconds: int
    total: CallCounts
    points: list[CallPoint]
    by_api: list[NamedCounts]
    by_app: list[NamedCounts]


@dataclass
class _Sum:
    statuses: Counter[int] = field(default_factory=Counter)
    bounds: Counter[int] = field(default_factory=Counter)
    micros: int = 0
    rows: int = 0

    def counts(self) -> CallCounts:
        if not (total := self.statuses.total()):
            return CallCounts()
        within = zip(
            tallies.BOUNDS[:-1], accumulate(self.bounds[own] for own in tallies.BOUNDS), strict=False
        )
        p99 = next((bound for bound, count in within if count >= 0.99 * total), None)
        mean = round(self.micros / total / 1000, 2)
        return CallCounts(total, self.statuses[4], self.statuses[5], self.rows, mean, p99)


def counts_by(rows: Iterable[tuple[Any, ...]]) -> dict[Any, CallCounts]:
    """Of what `tallies.summed` gives for a group, `status` and `bound`."""
    sums: dict[Any, _Sum] = {}
    for key, status, bound, count, micros, row_count in rows:
        own = sums.setdefault(key, _Sum())
        own.statuses[status // 100] += count
        own.bounds[bound] += count
        own.micros, own.rows = own.micros + micros, own.rows + row_count
    return {key: own.counts() for key, own in sums.items()}


def in_sight(read: Reading) -> dict[str, StoredResource]:
    """The apps and APIs, by their ids."""
    kinds = (resources.of_kind(read.store, kind, read.rights.scope) for kind in ("app", "api"))
    return {own.id: own for found in kinds for own in found}


def selection_of(
    read: Reading, seen: Iterable[str], app: str | None = None, api: str | None = None
) -> Selection:
    return Selection(
        None if read.rights.is_admin else list(seen),
        read.find(app, kind="app").id if app else None,
        read.find(api, kind="api").id if api else None,
    )


def list_calls(
    workspace: Workspace,
    actor: Actor,
    app: Which = None,
    api: Which = None,
    outcome: Outcome | None = None,
    after: After = None,
    limit: Limit = 100,
) -> Page[RecordedCall]:
    """The last recorded first. A call shows about a second after its end."""
    with reading(workspace, actor) as read:
        wanted = selection_of(read, seen := in_sight(read), app, api)

        def shown(found: tuple[int, StoredCall]) -> RecordedCall:
            number, call = found
            own_app, own_api = seen.get(call.app_id), seen.get(call.api_id)
            detail = readable(json.loads(call.detail)) if call.detail else {}
            private = (
                detail if read.rights.is_admin or (own_api and "edit" in read.rights.on(own_api)) else {}
            )
            return RecordedCall(
                number,
                datetime.fromtimestamp(call.time / 1000, UTC),
                own_app.name if own_app else None,
                own_api.name if own_api else None,
                call.version,
                call.address,
                call.status,
                call.micros / 1000,
                call.row_count,
                detail.get("message"),
                detail.get("path"),
                private.get("cause"),
                private.get("parameters"),
            )

        found = calls.latest(read.store, wanted, _STATUSES[outcome], key_in(after, Serial), limit + 1)
        return page_of(found, limit, lambda own: own[0], shown)


def call_trends(
    workspace: Workspace, actor: Actor, app: Which = None, api: Which = None, hours: Hours = 24
) -> CallTrends:
    """Every call counts, also one of which no record is kept."""
    step = next(own for own in _STEPS if hours * 3600 <= own * _MOST_POINTS)
    with reading(workspace, actor) as read:
        wanted, now = selection_of(read, seen := in_sight(read), app, api), int(clock(read.store).timestamp())
        starts = range((now - hours * 3600) // step * step + step, now + 1, step)

        def summed(group: tallies.Group) -> list[tuple[Any, ...]]:
            seconds = tallies.MINUTE if step < tallies.HOUR else tallies.HOUR
            return tallies.summed(read.store, wanted, seconds, starts[0] * 1000, group, "status", "bound")

        def named(group: tallies.Group) -> list[NamedCounts]:
            found = [
                NamedCounts(seen[key].name, own)
                for key, own in counts_by(summed(group)).items()
                if key in seen
            ]
            return sorted(found, key=lambda own: (-own.counts.calls, own.name))

        by_time = summed("start")
        points = counts_by((start // 1000 // step * step, *rest) for start, *rest in by_time)
        return CallTrends(
            step,
            counts_by((0, *rest) for _, *rest in by_time).get(0, CallCounts()),
            [
                CallPoint(datetime.fromtimestamp(start, UTC), points.get(start, CallCounts()))
                for start in starts
            ],
            named("api_id"),
            named("app_id"),
        )


def all_time(workspace: Workspace, actor: Actor) -> list[tuple[Any, ...]]:
    """The app, API, status and bound, with calls, microseconds and rows. What is not in sight has no name."""
    with reading(workspace, actor) as read:
        wanted = selection_of(read, seen := in_sight(read))
        found = tallies.summed(read.store, wanted, tallies.ALL_TIME, 0, "app_id", "api_id", "status", "bound")
    names = {own_id: own.name for own_id, own in seen.items()}
    return [(names.get(row[0], ""), names.get(row[1], ""), *row[2:]) for row in found]
