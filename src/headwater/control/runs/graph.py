"""Runs a graph of steps by their edges, independent ones side by side."""

import queue
import threading
from collections import deque
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field

from headwater.errors import HeadwaterError
from headwater.spec.graph import in_order
from headwater.spec.steps import Step, When
from headwater.spec.values import Value


@dataclass(frozen=True)
class Ending:
    """How a step ended."""

    meets: tuple[When, ...] = ("success", "always")
    assigned: Mapping[str, Value] = field(default_factory=dict)
    errors: Sequence[HeadwaterError] = ()


def failed(*errors: HeadwaterError) -> Ending:
    return Ending(("failure", "always"), errors=errors)


_SKIPPED = Ending(("always",))
_LEFT_OUT = Ending(("success", "always", "then", "else"))
Assigned = dict[str, tuple[int, Value]]
"""With the rank of the step that assigned each, since the later of two wins, whichever ended first."""


@dataclass(frozen=True)
class Part:
    """The steps of a run that leaves the others out."""

    chosen: Collection[str]
    helpers: Collection[str]
    """The `assign` steps that give those their values, and the branches that choose among them."""
    certain: Collection[str]
    """These are due whatever their edges say."""


class Graph:
    """One pass through the steps: a run's, or one turn of a loop."""

    def __init__(
        self,
        steps: Sequence[Step],
        run: Callable[[int, Mapping[str, Value]], Ending],
        skip: Callable[[Step], None],
        part: Part | None = None,
        kept: Mapping[str, Ending] | None = None,
    ) -> None:
        """`run` gets a step's position, and what the steps before it have assigned.

        A step in `kept` ends that way again, without running.
        """
        self._kept = kept or {}
        self._steps, self._run, self._skip, self._part = steps, run, skip, part
        self._ranks = {name: n for n, name in enumerate(in_order({s.name: s.upstream for s in steps}))}
        self._followers: dict[str, list[int]] = {step.name: [] for step in steps}
        for position, step in enumerate(steps):
            for name in step.upstream:
                self._followers[name].append(position)
        self._undecided = set(range(len(steps)))
        self._ready: deque[tuple[int, Assigned]] = deque()
        self._endings: dict[str, Ending] = {}
        self._passed_on: dict[str, Assigned] = {}
        self._handled: set[str] = set()

    def go(self, parallel: int, stopped: Callable[[], bool]) -> Ending:
        """Its errors are those of the steps whose failure no edge handled."""
        ended: queue.SimpleQueue[tuple[int, Assigned, Ending]] = queue.SimpleQueue()

        def work(position: int, seen: Assigned) -> None:
            try:
                ending = self._run(position, _values(seen))
            except BaseException as error:
                ending = failed(HeadwaterError(f"unexpected {type(error).__name__}: {error}"))
            ended.put((position, seen, ending))

        self._decide(range(len(self._steps)))
        active = 0
        while active or (self._ready and not stopped()):
            while self._ready and active < parallel and not stopped():
                position, seen = self._ready.popleft()
                self._handled.update(e.step for e in self._steps[position].edges if e.when == "failure")
                threading.Thread(target=work, args=(position, seen), daemon=True).start()
                active += 1
            if active:
                self._decide(self._settle(*ended.get()))
                active -= 1
        unhandled = (ending for name, ending in self._endings.items() if name not in self._handled)
        errors = [error for ending in unhandled for error in ending.errors]
        return Ending(assigned=_values(self._merged(self._passed_on)), errors=errors)

    def _settle(self, position: int, seen: Assigned, ending: Ending) -> list[int]:
        name = self._steps[position].name
        self._endings[name] = ending
        self._passed_on[name] = seen | {key: (self._ranks[name], v) for key, v in ending.assigned.items()}
        return self._followers[name]

    def _merged(self, names: Collection[str]) -> Assigned:
        found = [item for name in names for item in self._passed_on.get(name, {}).items()]
        return dict(sorted(found, key=lambda item: item[1][0]))

    def _decide(self, positions: Collection[int]) -> None:
        waiting = deque(positions)
        while waiting:
            position = waiting.popleft()
            step = self._steps[position]
            if position not in self._undecided or (is_due := self._is_due(step)) is None:
                continue
            self._undecided.remove(position)
            seen = self._merged(step.upstream)
            if not is_due or step.disabled:
                ending = Ending() if is_due else _SKIPPED
            elif step.name in self._kept or self._is_left_out(step.name):
                ending = self._kept.get(step.name, _LEFT_OUT)
            else:
                self._ready.append((position, seen))
                continue
            self._skip(step)
            waiting += self._settle(position, seen, ending)

    def _is_left_out(self, name: str) -> bool:
        return self._part is not None and name not in self._part.chosen and name not in self._part.helpers

    def _is_due(self, step: Step) -> bool | None:
        """None while that depends on steps that have not ended."""
        edges = step.edges
        is_settled = all(edge.step in self._endings for edge in edges)
        if self._part and step.name in self._part.certain:
            return is_settled or None
        if self._part and step.name in self._part.chosen:
            outer = {edge.step for edge in edges if edge.step not in self._part.chosen}
            if not outer <= self._endings.keys():
                return None
            edges = [edge for edge in edges if edge.step not in outer or self._endings[edge.step].errors]
        met = [edge.when in self._endings[edge.step].meets for edge in edges if edge.step in self._endings]
        if step.wait_for == "any" and any(met):
            return True
        # Even a step that can no longer run waits, so that an `always` after it does not overtake the others.
        return all(met) if is_settled else None


def _values(assigned: Assigned) -> dict[str, Value]:
    return {name: value for name, (_, value) in assigned.items()}
