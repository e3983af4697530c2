"""A part of the load, in a thread of its own."""

import random
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager


class Paced(ABC):
    """It takes so many turns a second, at random moments, whenever it is `going`."""

    def __init__(self, seed: str, rate: float) -> None:
        self.chance, self._rate = random.Random(seed), rate

    @abstractmethod
    def turn(self) -> None: ...

    def note(self) -> str:
        return "".join(self.chance.choices("abcdefgh 订单é😀'\"\\,\t\n", k=self.chance.randrange(60)))

    @contextmanager
    def going(self) -> Iterator[None]:
        """Raises at its end if its thread has failed, since the load was then not what it is said to be."""
        over, errors = threading.Event(), []

        def work() -> None:
            due = time.monotonic()
            try:
                while not over.wait(due - time.monotonic()):
                    self.turn()
                    due = max(due + self.chance.expovariate(self._rate), time.monotonic() - 1)
            except Exception as error:
                errors.append(error)

        (thread := threading.Thread(target=work, daemon=True)).start()
        try:
            yield
        finally:
            over.set()
            thread.join()
        if errors:
            raise errors[0]
