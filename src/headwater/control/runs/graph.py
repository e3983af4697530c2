"""Runs the steps of a workflow in the order of their edges, independent ones side by side."""

import queue
import threading
from collections import deque
from collections.abc import Callable, Sequence

from headwater.spec.steps import Step


def run_graph(
    steps: Sequence[Step], run: Callable[[int], bool], parallel: int, stopped: Callable[[], bool]
) -> None:
    """`run` gets a step's position and says whether it succeeded. What follows a failure is never started."""
    waiting = [set(step.after) for step in steps]
    followers: dict[str, list[int]] = {step.name: [] for step in steps}
    for position, earlier in enumerate(waiting):
        for name in earlier:
            followers[name].append(position)
    ready = deque(position for position, earlier in enumerate(waiting) if not earlier)
    ended: queue.SimpleQueue[tuple[int, bool]] = queue.SimpleQueue()

    def work(position: int) -> None:
        succeeded = False
        try:
            succeeded = run(position)
        finally:
            ended.put((position, succeeded))

    active = 0
    while active or (ready and not stopped()):
        while ready and active < parallel and not stopped():
            threading.Thread(target=work, args=(ready.popleft(),), daemon=True).start()
            active += 1
        if active:
            position, succeeded = ended.get()
            active -= 1
            for follower in followers[steps[position].name] if succeeded else ():
                waiting[follower].remove(steps[position].name)
                if not waiting[follower]:
                    ready.append(follower)
