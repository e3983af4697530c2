"""Headwater's home, and the processes that systemd would start and restart."""

import os
import signal
import subprocess
import sys
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import httpx

from benchmarks.soak.databases import Databases
from benchmarks.soak.verdicts import Incident
from scripts.servers import free_port

_HEADWATER = [sys.executable, "-m", "headwater"]
_STOP_SECONDS = 90
"""systemd's own limit."""
_SETTINGS = """\
parallel_runs = 2
change_log_mb = 8
change_log_hours = 0
flink_memory_mb = 512
"""


class Unit:
    """A server or a worker. Only it gets a signal, so its children must end by themselves."""

    def __init__(self, name: str, port: int | None, log: Path, environment: Mapping[str, str]) -> None:
        self.name, self._log, self._environment = name, log, environment
        self._words = ["serve", "--port", str(port)] if port else ["worker"]
        self.address = port and f"http://127.0.0.1:{port}"
        self._signalled_at: float | None = None
        self.troubles: list[str] = []
        self.endings: list[Incident] = []
        """Those that nobody asked for."""

    def start(self) -> None:
        with self._log.open("ab") as log:
            self.process = subprocess.Popen(
                [*_HEADWATER, *self._words],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                env=self._environment,
                start_new_session=True,
            )
        self._signalled_at = None

    def send(self, number: signal.Signals) -> None:
        self._signalled_at = self._signalled_at or time.monotonic()
        self.process.send_signal(number)

    def is_up(self) -> bool:
        if self._signalled_at or self.process.poll() is not None:
            return False
        with suppress(httpx.TransportError):
            return not self.address or httpx.get(f"{self.address}/healthz", trust_env=False).is_success
        return False

    def has_ended(self) -> bool:
        if (status := self.process.poll()) is None:
            if self._signalled_at and time.monotonic() > self._signalled_at + _STOP_SECONDS:
                self.troubles.append(f"{self.name} did not stop within {_STOP_SECONDS} s")
                self.process.kill()
                self.process.wait()
                return True
            return False
        if not self._signalled_at:
            self.endings.append(Incident(time.time(), f"{self.name} ended by itself, with status {status}"))
        return True


class Installation:
    def __init__(self, folder: Path, databases: Databases) -> None:
        self.home, self.temporary, self.logs = folder / "home", folder / "tmp", folder / "logs"
        self._databases = databases
        for own in (self.home, self.temporary, self.logs):
            own.mkdir(mode=0o700)
        store = f'store = "{databases.store.url}"\n' if databases.store else ""
        (self.home / "headwater.toml").write_text(_SETTINGS + store)
        self._environment = os.environ | {"HEADWATER_HOME": str(self.home), "TMPDIR": str(self.temporary)}
        self.units = [
            Unit(name, port, self.logs / f"{name}.log", self._environment)
            for name, port in (("spared server", free_port()), ("server", free_port()), ("worker", None))
        ]
        self.spared = self.units[0]
        """It is never signalled, so what it leaks adds up. Its children are not spared."""

    @property
    def addresses(self) -> list[str]:
        return [unit.address for unit in self.units if unit.address]

    def command(self, *words: str, **variables: str) -> None:
        done = subprocess.run(
            [*_HEADWATER, *words], env=self._environment | variables, capture_output=True, text=True
        )
        if done.returncode:
            raise RuntimeError(f"headwater {' '.join(words)} failed:\n{done.stdout}{done.stderr}")

    def deploy(self, periods: Mapping[str, int]) -> None:
        """`periods` has the seconds between the runs of each workflow."""
        urls = {own.name: own.url for own in self._databases.every} | {"bus": self._databases.bus.url}
        variables = {f"SOAK_{name.upper()}": url for name, url in urls.items()}
        variables |= {f"SOAK_{name.upper()}_SECONDS": str(seconds) for name, seconds in periods.items()}
        self.command("apply", str(Path(__file__).with_name("definitions.yaml")), "--deploy", **variables)
        self.command("streams", "start", "count_stock")

    def restart_ended(self) -> None:
        for unit in self.units:
            if unit.has_ended():
                unit.start()

    def stop(self) -> None:
        for unit in (left := self.units):
            unit.send(signal.SIGTERM)
        while left := [unit for unit in left if not unit.has_ended()]:
            time.sleep(0.2)
