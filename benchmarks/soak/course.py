"""The course of a soak: calm, outages, calm, a storm, and a long calm."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from itertools import chain

from benchmarks.soak import gauges, targets
from benchmarks.soak.callers import Caller, Reader, Sender
from benchmarks.soak.census import Census
from benchmarks.soak.databases import DRIVER_ERRORS, Databases
from benchmarks.soak.faults import Faults
from benchmarks.soak.installation import Installation
from benchmarks.soak.pacing import Paced
from benchmarks.soak.records import Records
from benchmarks.soak.verdicts import LONGEST_STRAY, Gauge, Rest, Span
from benchmarks.soak.writers import Writer
from headwater.errors import StoreFailed

_LOOK_SECONDS = 3


@dataclass(frozen=True)
class Options:
    minutes: float
    seed: int
    store: str
    rate: float
    fault_seconds: float
    patience: float


class Course:
    def __init__(
        self,
        options: Options,
        databases: Databases,
        installation: Installation,
        records: Records,
        tell: Callable[[str], None],
    ) -> None:
        self.options, self._databases, self._tell = options, databases, tell
        self.installation, self.records = installation, records
        self.census = Census(installation.units)
        seed, rate, addresses = options.seed, options.rate, installation.addresses
        self.faults = Faults(installation, databases, self.census, seed, tell)
        self.periods = {"collect": max(round(5 / rate), 1), "summarise": max(round(12 / rate), 1)}
        self.writers = [Writer(source, seed, 4 * rate) for source in databases.sources]
        self.senders = [Sender(name, addresses, seed, rate) for name in ("orders", "clicks")]
        self.callers: list[Caller] = [Reader("accounts", addresses, seed, 5 * rate), *self.senders]
        self.rests: list[Rest] = []
        self.upsets: list[Span] = []
        """From the first fault of a phase until all has recovered."""
        self.unequal: list[str] = []
        self.unreceived: list[str] = []
        self.unrecovered: list[str] = []
        self.scheduled: Span = (0, 0)
        self.left: list[str] = []
        self._gathers_at = 0.0

    def run(self) -> None:
        """It ends early if the installation does not recover."""
        self.installation.deploy(self.periods)
        with ExitStack() as stack:
            for unit in self.installation.units:
                unit.start()
            stack.callback(self.census.kill_all)
            for own in (*self.writers, *self.callers, self.faults):
                stack.callback(own.close)
            began = time.time()
            if self._begin():
                self._go_through()
            self.scheduled = began + 1, time.time() - 1
            self._end()

    def _begin(self) -> bool:
        with self._upset("first loads"):
            with self._going(*self.writers):
                self._wait(5)
            return self._settle()

    def _go_through(self) -> None:
        whole = self.options.minutes * 60
        for name, calm, faults in (("outages", 0.15, 0.15), ("storm", 0.1, 0.35)):
            with self._going(*self.writers, *self.callers):
                self._rest(whole * calm)
            with self._upset(name):
                with self._going(*self.writers, *self.callers):
                    self._make_faults(whole * faults, spares_processes=name == "outages")
                if not self._settle():
                    return
        with self._going(*self.writers, *self.callers):
            self._rest(whole * 0.125)
            self._rest(whole * 0.125)
        self._settle()

    @contextmanager
    def _going(self, *load: Paced) -> Iterator[None]:
        with ExitStack() as stack:
            for own in load:
                stack.enter_context(own.going())
            yield

    @contextmanager
    def _upset(self, name: str) -> Iterator[None]:
        self._tell(f"-- {name}")
        began = time.time()
        yield
        self.upsets.append((began, time.time()))

    def _wait(self, seconds: float) -> None:
        """And meanwhile does what systemd would, and keeps watch."""
        end = time.monotonic() + seconds
        while True:
            self.installation.restart_ended()
            if time.monotonic() >= self._gathers_at:
                self.census.take()
                self.records.gather()
                self._gathers_at = time.monotonic() + _LOOK_SECONDS
            if (left := end - time.monotonic()) <= 0:
                return
            time.sleep(min(left, 1))

    def _rest(self, seconds: float) -> None:
        """The gauges are read in its second half."""
        self._tell("-- calm")
        end, readings = time.monotonic() + seconds, defaultdict[Gauge, list[float]](list)
        self._wait(seconds / 2)
        while time.monotonic() < end:
            for gauge, value in chain(
                gauges.of_processes(self.census),
                gauges.of_databases(self._databases),
                gauges.of_disk(self.installation, self.records),
            ):
                readings[gauge].append(value)
            self._wait(seconds / 40)
        self.rests.append(readings)

    def _make_faults(self, seconds: float, *, spares_processes: bool) -> None:
        end = time.monotonic() + seconds
        while time.monotonic() < end:
            if self.faults.make(spares_processes=spares_processes):
                self._wait(min(self.faults.pause(self.options.fault_seconds), end - time.monotonic()))
            else:
                self._wait(0.2)

    def _settle(self) -> bool:
        """With the load paused, waits until all is up and every target equals its source."""
        self._tell("-- comparing")
        began = told_at = time.monotonic()
        while not self.faults.are_over():
            self._wait(1)
        while time.monotonic() < began + self.options.patience:
            self._wait(_LOOK_SECONDS)
            self.unrecovered = [
                f"{unit.name} is not up" for unit in self.installation.units if not unit.is_up()
            ]
            self.unrecovered += [f"{own} strays" for own in self.census.living() if own.stray_since]
            try:
                self.unrecovered += self.records.troubles()
                self.unreceived = list(targets.unequal_receipts(self._databases, self.senders))
                self.unequal = list(targets.unequal_targets(self._databases))
            except (*DRIVER_ERRORS, StoreFailed) as error:
                self.unequal = [f"they cannot be compared: {error}"]
            if not (wrong := [*self.unrecovered, *self.unequal, *self.unreceived]):
                self._tell(f"all is equal and up after {time.monotonic() - began:.0f} s")
                return True
            if time.monotonic() > told_at + 30:
                told_at = time.monotonic()
                self._tell("not yet: " + "; ".join(own.splitlines()[0][:100] for own in wrong[:3]))
        self.unrecovered.append(f"not within {self.options.patience:g} s, so the soak ended there")
        return False

    def _end(self) -> None:
        self._tell("-- stopping")
        for schedule in ("collecting", "summarising"):
            self.installation.command("resources", "offline", schedule)
        deadline = time.monotonic() + 60
        self._wait(_LOOK_SECONDS + 1)
        while any(run.is_open for run in self.records.runs.values()) and time.monotonic() < deadline:
            self._wait(_LOOK_SECONDS)
        self.census.take()
        self.installation.stop()
        deadline = time.monotonic() + LONGEST_STRAY
        while self.census.living() and time.monotonic() < deadline:
            time.sleep(0.5)
            self.census.take()
        self.left = list(map(str, self.census.living()))
        self.records.gather()
