"""Lets only a few calls begin in each round of the event loop."""

import asyncio
from collections import deque

_CALLS_IN_A_ROUND = 16


class Turns:
    """A request of the web app takes many rounds, each of which would else last for all callers' calls."""

    def __init__(self) -> None:
        self._begun = 0
        self._waiting: deque[asyncio.Future[None]] = deque()

    def wait(self) -> asyncio.Future[None] | None:
        """None if the call may begin at once."""
        if self._begun == 0:
            asyncio.get_running_loop().call_soon(self._next_round)
        if self._begun < _CALLS_IN_A_ROUND:
            self._begun += 1
            return None
        self._waiting.append(turn := asyncio.get_running_loop().create_future())
        return turn

    def _next_round(self) -> None:
        self._begun = min(len(self._waiting), _CALLS_IN_A_ROUND)
        for _ in range(self._begun):
            if not (turn := self._waiting.popleft()).done():
                turn.set_result(None)
        if self._begun:
            asyncio.get_running_loop().call_soon(self._next_round)
