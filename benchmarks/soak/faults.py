"""Kills and stops the installation's processes, and restarts its databases."""

import random
import signal
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress

import psutil

from benchmarks.soak.census import Census
from benchmarks.soak.databases import Database, Databases
from benchmarks.soak.installation import Installation

_ROLES = ["server", "worker", "runner", "runner", "replication", "replication", "stream"]
_JVMS = ["JobManager", "TaskManager", "planner"]
_LONGEST_OUTAGE = 8


class Faults:
    """Each kind comes once before any comes again. They overlap, since none waits for a recovery."""

    def __init__(
        self,
        installation: Installation,
        databases: Databases,
        census: Census,
        seed: int,
        tell: Callable[[str], None],
    ) -> None:
        self._installation, self._databases, self._census, self._tell = installation, databases, census, tell
        self._chance = random.Random(f"{seed} faults")
        self._decks: dict[bool, list[tuple[Database | str, bool]]] = {True: [], False: []}
        self._threads = ThreadPoolExecutor()
        self._restarts: dict[str, Future[None]] = {}
        self.made: Counter[str] = Counter()
        self.store_outages: list[tuple[float, float]] = []

    def pause(self, mean: float) -> float:
        return self._chance.expovariate(1 / mean)

    def make(self, *, spares_processes: bool) -> bool:
        """Says whether it has found its victim."""
        deck = self._decks[spares_processes]
        if not deck:
            victims = [*self._databases.every, *([] if spares_processes else _ROLES + _JVMS)]
            deck += [(victim, is_harsh) for victim in victims for is_harsh in (True, False)]
            self._chance.shuffle(deck)
        (victim, is_harsh), lot = deck.pop(), self._chance.random()
        if isinstance(victim, Database):
            return self._restart(victim, lot * _LONGEST_OUTAGE, is_harsh)
        return self._signal(victim, lot, signal.SIGKILL if is_harsh else signal.SIGTERM)

    def are_over(self) -> bool:
        """Raises if a database has not come back."""
        for name, restart in list(self._restarts.items()):
            if restart.done():
                self._restarts.pop(name).result()
        return not self._restarts

    def close(self) -> None:
        self._threads.shutdown()

    def _restart(self, database: Database, seconds: float, is_harsh: bool) -> bool:
        def restart() -> None:
            assert database.server.restart
            began = time.time()
            database.server.restart(seconds, cleanly=not is_harsh)
            self._tell(f"{database.name} is back")
            if database is self._databases.store:
                self.store_outages.append((began, time.time()))

        if not self.are_over() and database.name in self._restarts:
            return False
        self._note("crash" if is_harsh else "restart", database.name)
        self._restarts[database.name] = self._threads.submit(restart)
        return True

    def _signal(self, role: str, lot: float, number: signal.Signals) -> bool:
        self._census.take()
        if not (members := self._census.living(role)):
            return False
        if role == "runner":
            members = [own for own in members if _is_busy(own.process)] or members
        victim = members[int(lot * len(members))]
        self._note("kill" if number == signal.SIGKILL else "stop", str(victim))
        if unit := next((unit for unit in self._installation.units if unit.name == role), None):
            unit.send(number)
        else:
            with suppress(psutil.NoSuchProcess):
                victim.process.send_signal(number)
        return True

    def _note(self, kind: str, victim: str) -> None:
        self.made[kind] += 1
        self._tell(f"{kind} {victim}")


def _is_busy(runner: psutil.Process) -> bool:
    with suppress(psutil.NoSuchProcess):
        return runner.cpu_percent(0.05) > 0
    return False
