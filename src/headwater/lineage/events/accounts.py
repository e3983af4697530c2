"""What the events of one run add up to. They give the same in any order, and however often they come."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, TypeAlias

from headwater.lineage.events.model import Foreign, OpenLineageEvent
from headwater.lineage.redaction import redacted

Place: TypeAlias = tuple[str, str]
"""A namespace and a name."""
Account: TypeAlias = dict[str, tuple[str, int, str]]
"""By what it is about, the time and rank of the latest word on it, and that word as JSON."""
_RANKS = ("OTHER", "START", "RUNNING", "COMPLETE", "ABORT", "FAIL")
_RUN: Place = ("", "")


@dataclass(frozen=True)
class Facts:
    """An account, without when each thing was said."""

    said: dict[tuple[str, str, str], Any]

    def of(self, what: str) -> dict[Place, Any]:
        return {(space, name): value for (own, space, name), value in self.said.items() if own == what}

    def of_run(self, what: str) -> Any:
        return self.said.get((what, *_RUN))


def account_of(event: OpenLineageEvent) -> Account:
    time, rank = event.event_time.isoformat(timespec="microseconds"), _RANKS.index(event.event_type)
    account: Account = {}
    for what, place, facet in _words(event):
        word = time, rank, facet.model_dump_json(by_alias=True, exclude_defaults=True) if facet else "{}"
        key = json.dumps([what, *place])
        account[key] = max(word, account.get(key, word))
    return account


def _words(event: OpenLineageEvent) -> Iterator[tuple[str, Place, Foreign | None]]:
    outputs = event.outputs if event.job or not event.dataset else [event.dataset]
    for side, datasets in (("input", event.inputs), ("output", outputs)):
        for dataset in datasets:
            place, facets = (dataset.namespace, dataset.name), dataset.facets
            yield side, place, None
            lineage = facets.column_lineage if side == "output" else None
            named = {"schema": facets.columns, "symlinks": facets.symlinks, "lineage": lineage}
            yield from ((what, place, facet) for what, facet in named.items() if facet)
    if event.job:
        yield "job", _RUN, None
    if sql := event.job and event.job.facets.sql:
        yield "sql", _RUN, sql.model_copy(update={"query": redacted(sql.query)})
    if event.run and event.run.facets.own:
        yield "own", _RUN, event.run.facets.own


def added(first: Account, second: Account) -> Account:
    """Datasets add up, and a later facet replaces an earlier one."""
    return {key: max(own[key] for own in (first, second) if key in own) for key in sorted({*first, *second})}


def facts_in(account: Account) -> Facts:
    return Facts({tuple(json.loads(key)): json.loads(word[2]) for key, word in account.items()})


def later_state(first: str, second: str) -> str:
    """Of two types of event. An end is final, whatever the clocks say."""
    return max(first, second, key=_RANKS.index)
