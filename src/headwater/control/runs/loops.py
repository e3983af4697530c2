"""The turns of a `loop` step."""

import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from headwater.control.runs.graph import Ending
from headwater.engine import assigning
from headwater.engine.context import StepContext
from headwater.errors import BuildError, HeadwaterError, within
from headwater.spec import placeholders
from headwater.spec.definitions import bind_fields
from headwater.spec.flow_steps import Loop
from headwater.spec.values import TURN, Value, Values, as_text

Turn = Callable[[int, Values], Ending]
"""Runs the loop's steps once, given the turn's number."""


def run_loop(
    loop: Loop, context: StepContext, turn: Turn, expect: Callable[[int], None]
) -> dict[int, Sequence[HeadwaterError]]:
    """Gives the errors of the turns that failed, by their numbers."""
    loop, values = (
        bind_fields(loop, context.parameters, "max_turns", "parallel", "on_failure"),
        Values(context.parameters),
    )
    failures: dict[int, Sequence[HeadwaterError]] = {}

    def is_over() -> bool:
        return context.cancellation.requested or (bool(failures) and loop.on_failure == "stop")

    def take(number: int, own: Mapping[str, Value]) -> Mapping[str, Value]:
        ending = turn(number, values.with_({**own, TURN: number}))
        if ending.errors:
            failures[number] = ending.errors
        return ending.assigned

    if loop.repeat_while is None:
        count, items = _items(loop, context)
        expect(count)
        _side_by_side(enumerate(items, 1), min(loop.parallel, count), take, is_over)
    else:
        carried: dict[str, Value] = {}
        number = 1
        while not is_over() and _goes_on(loop, number, replace(context, parameters=values.with_(carried))):
            carried |= take(number, carried)
            number += 1
            if failures and number > loop.max_turns:
                # They are the likely reason why the condition still holds.
                break
    context.cancellation.check()
    return dict(sorted(failures.items()))


def _goes_on(loop: Loop, number: int, context: StepContext) -> bool:
    with within("repeat_while"):
        values = Values(context.parameters).with_({TURN: number})
        holds = assigning.holds(loop.repeat_while or "", replace(context, parameters=values))
    if holds and number > loop.max_turns:
        raise HeadwaterError(f"the condition still holds after {loop.max_turns:,} turns", path=("max_turns",))
    return holds


def _items(loop: Loop, context: StepContext) -> tuple[int, Iterator[Mapping[str, Value]]]:
    """All are read before the first turn, so no source is open while the steps change it."""
    items: Iterator[Mapping[str, Value]]
    if loop.rows:
        with within("rows"):
            names, rows = assigning.rows_of(loop.rows, context, loop.max_turns)
        keys = [f"{loop.item}.{name}" for name in names]
        count, items = len(rows), (dict(zip(keys, row, strict=True)) for row in rows)
    else:
        with within("for_each"):
            listed = _listed(loop.for_each, context.parameters)
        count, items = len(listed), ({loop.item: item} for item in listed)
    if count > loop.max_turns:
        raise BuildError(
            f"it would take more than {loop.max_turns:,} turns, so none was run", path=("max_turns",)
        )
    return count, items


def _listed(for_each: str | list[str] | None, values: Mapping[str, Value]) -> list[Value]:
    """An item that is exactly a parameter keeps its type, and one that is a list gives its items."""
    items: list[Value] = []
    for text in [for_each] if isinstance(for_each, str) else for_each or []:
        name = placeholders.sole_name(text)
        value = values[name] if name else placeholders.expand(text, lambda term: as_text(values[term]))
        if isinstance(for_each, str) and not isinstance(value, list | None):
            raise BuildError(f"{text} is not a list; declare it with many: true, or assign it with take: all")
        items += value if isinstance(value, list) else [] if value is None and text is for_each else [value]
    return items


def _side_by_side(
    turns: Iterator[tuple[int, Mapping[str, Value]]],
    width: int,
    take: Callable[[int, Mapping[str, Value]], object],
    is_over: Callable[[], bool],
) -> None:
    lock = threading.Lock()

    def work() -> None:
        while not is_over():
            with lock:
                turn = next(turns, None)
            if turn is None:
                return
            take(*turn)

    with ThreadPoolExecutor(max(width, 1)) as pool:
        for worker in [pool.submit(work) for _ in range(width)]:
            worker.result()
