"""Headwater's own machine, as a host."""

import os
import selectors
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from headwater.connectors.programs.model import Process


class LocalHost:
    @contextmanager
    def start(self, command: str) -> Iterator[Process]:
        # Headwater's settings hold its key and the password of its store.
        environment = {name: value for name, value in os.environ.items() if not name.startswith("HEADWATER_")}
        with subprocess.Popen(
            ["/bin/sh", "-c", command],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            env=environment,
            start_new_session=True,
        ) as child:
            yield _Child(child)


class _Child:
    def __init__(self, child: subprocess.Popen[bytes]) -> None:
        assert child.stdin
        assert child.stdout
        self._child, self._input, self._output = child, child.stdin, child.stdout.fileno()

    def send(self, data: bytes) -> None:
        with suppress(BrokenPipeError):
            self._input.write(data)
            self._input.flush()

    def hang_up(self) -> None:
        with suppress(BrokenPipeError):
            self._input.close()

    def receive(self, seconds: float) -> bytes | None:
        with selectors.DefaultSelector() as selector:
            selector.register(self._output, selectors.EVENT_READ)
            return os.read(self._output, 1 << 16) if selector.select(seconds) else None

    @property
    def has_exited(self) -> bool:
        return self._child.poll() is not None
