"""What a run has to record, and the store does not have yet."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from headwater.control.dirty.keeping import Entry
from headwater.engine.context import PlanLineage
from headwater.store.records import LogLine, StepRecord

if TYPE_CHECKING:
    from sqlalchemy import Connection


@dataclass
class News:
    steps: dict[int, StepRecord] = field(default_factory=dict)
    plans: dict[str, PlanLineage] = field(default_factory=dict)
    lines: list[LogLine] = field(default_factory=list)
    dirty: list[Entry] = field(default_factory=list)
    events: list[Mapping[str, Any]] = field(default_factory=list)
    outcomes: list[tuple[str, Mapping[str, Any]]] = field(default_factory=list)
    results: list[Callable[[Connection], None]] = field(default_factory=list)

    def __bool__(self) -> bool:
        return any(vars(self).values())

    def copy(self) -> News:
        return News(**{name: own.copy() for name, own in vars(self).items()})

    def drop(self, saved: News) -> None:
        """`saved` is an earlier copy."""
        self.steps = {n: step for n, step in self.steps.items() if saved.steps.get(n) is not step}
        self.plans = {name: own for name, own in self.plans.items() if saved.plans.get(name) is not own}
        for name, own in vars(self).items():
            if isinstance(own, list):
                del own[: len(getattr(saved, name))]
