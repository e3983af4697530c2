"""What the steps of a run passed on, as it is stored, and which of that a retry keeps."""

from collections.abc import Callable, Mapping
from datetime import date, datetime
from decimal import Decimal
from typing import Any

from headwater.control.runs.graph import Ending
from headwater.spec.graph import in_order
from headwater.spec.values import Scalar, Value
from headwater.spec.workflows import Workflow
from headwater.store.records import FAILURES, RunRecord

Outcome = Mapping[str, Any]
PARAMETERS = ""
"""Stands for the reading of global parameters, as if that were a step."""
_TAGS = {Decimal: "decimal", datetime: "timestamp", date: "date"}
_READERS: dict[str, Callable[[str], Scalar]] = {
    "decimal": Decimal,
    "timestamp": datetime.fromisoformat,
    "date": date.fromisoformat,
}


def outcome_of(ending: Ending) -> Outcome:
    return {"meets": list(ending.meets), "assigned": {n: _stored(v) for n, v in ending.assigned.items()}}


def ending_of(outcome: Outcome) -> Ending:
    return Ending(tuple(outcome["meets"]), {name: _read(v) for name, v in outcome["assigned"].items()})


def to_keep(workflow: Workflow, failed: RunRecord, outcomes: Mapping[str, Outcome]) -> dict[str, Outcome]:
    """Those of the steps that succeeded, and that do not follow one that failed."""
    again = {step.name for step in failed.steps if step.status in FAILURES and step.name not in outcomes}
    upstream = {step.name: step.upstream for step in workflow.steps}
    for name in in_order(upstream):
        if again.intersection(upstream[name]):
            again.add(name)
    return {n: outcome for n, outcome in outcomes.items() if n not in again and n in (*upstream, PARAMETERS)}


def _stored(value: Value) -> Any:
    if isinstance(value, list):
        return list(map(_stored, value))
    return next(({tag: str(value)} for kind, tag in _TAGS.items() if isinstance(value, kind)), value)


def _read(stored: Any) -> Any:
    if isinstance(stored, list):
        return list(map(_read, stored))
    return next(_READERS[tag](text) for tag, text in stored.items()) if isinstance(stored, dict) else stored
