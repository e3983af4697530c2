"""Turns what a program prints into lines of the log, and finds its exit status at their end."""

import re
from collections import deque
from collections.abc import Callable

MAX_LINES = 10_000
LAST_LINES = 100
MAX_LINE_BYTES = 4000
_COLOURS = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
_CONTROLS = re.compile(r"[\x00-\x08\x0a-\x1f\x7f-\x9f]")


class Output:
    """Its memory is bounded, however much is printed."""

    def __init__(self, mark: str, encoding: str, log: Callable[[str], None]) -> None:
        self._end = re.compile(mark.encode() + rb" (-?[0-9]+)\r?")
        self._encoding, self._log = encoding, log
        self._unfinished = b""
        self._count = 0
        self._held: deque[bytes] = deque(maxlen=LAST_LINES)
        self.status: int | None = None
        self.last = b""

    def add(self, data: bytes) -> None:
        *lines, rest = (self._unfinished + data).split(b"\n")
        self._unfinished = _cut(rest)
        for line in lines:
            if end := self._end.fullmatch(line):
                self.status, self._unfinished = int(end[1]), b""
                return
            self._keep(_cut(line))

    def finish(self) -> None:
        self._keep(self._unfinished)
        if (left_out := self._count - MAX_LINES - len(self._held)) > 0:
            self._log(f"… {left_out:,} lines are left out …")
        for line in self._held:
            self._log(self.text(line))

    def text(self, line: bytes) -> str:
        text = line[:MAX_LINE_BYTES].decode(self._encoding, "replace").rstrip()
        return _CONTROLS.sub("\ufffd", _COLOURS.sub("", text)) + "…" * (len(line) > MAX_LINE_BYTES)

    def _keep(self, line: bytes) -> None:
        if not line.strip():
            return
        self._count, self.last = self._count + 1, line
        if self._count <= MAX_LINES:
            self._log(self.text(line))
        else:
            self._held.append(line)


def _cut(line: bytes) -> bytes:
    """A progress bar draws over itself, so only what follows its last carriage return counts."""
    body = line.rstrip(b"\r")
    return body.rpartition(b"\r")[2][: MAX_LINE_BYTES + 1] + b"\r" * (body != line)
