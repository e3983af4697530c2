"""Does what a page of the manual says, from its top to its end, in a folder that has the checkout's `examples`.

| A block | Is |
|---|---|
| after a sentence that ends in "`NAME.EXT`:" | saved as that file |
| `console` | run: each `$ ` line must print what follows it, and exit with 0, or as its comment `# exits with 1` says |
| `python` | run; it must print the `text` block that comes next, if one does |

In what is shown, `…` stands for any text, and by itself on a line for any lines. Spaces, ids and a run's seconds may differ.
`headwater serve &` takes a free port, which then stands in for 8420.
"""

import os
import re
import shlex
import shutil
import subprocess
import sys
from contextlib import redirect_stderr, redirect_stdout
from io import BytesIO, TextIOWrapper
from itertools import pairwise
from pathlib import Path
from unittest.mock import patch

from headwater import cli
from tests.manual.pages import ROOT, blocks

_VARYING = [
    (r"\b(?=[0-9a-f]*\d)(?=[0-9a-f]*[a-f])[0-9a-f]{8,16}\b", "[0-9a-f]{8,16}"),
    (r"\b\d+\.\d s\b", r"\d+\.\d s"),
    (r" *… *", ".*"),
    (r" +", " +"),
]
_ADDRESS = r"(?:localhost|127\.0\.0\.1):8420"


def shows(shown, printed):
    """Whether what was printed is what the page shows."""

    def pattern(line):
        if line == "…":
            return r"(?:.*\n)*"
        pieces = re.split(f"({'|'.join(varying for varying, _ in _VARYING)})", line)
        pieces[::2] = map(re.escape, pieces[::2])
        pieces[1::2] = [next(to for one, to in _VARYING if re.fullmatch(one, own)) for own in pieces[1::2]]
        return "".join(pieces) + "\n"

    return bool(
        re.fullmatch("".join(map(pattern, _lines(shown))), "".join(f"{own}\n" for own in _lines(printed)))
    )


def _lines(text):
    return [line.strip() for line in text.strip().splitlines()]


class Reader:
    """`command` is the fixture of that name. The working folder and the environment are the page's own."""

    def __init__(self, command, tools):
        self._command, self._address = command, None
        shutil.copytree(ROOT / "examples", "examples")
        tools.mkdir()
        for name, words in {"headwater": "-m headwater", "python": ""}.items():
            (tools / name).write_text(f'#!/bin/sh\nexec {shlex.quote(sys.executable)} {words} "$@"\n')
            (tools / name).chmod(0o755)
        self._tools = tools

    def follow(self, page):
        names = {"__name__": "__main__"}
        with patch.dict(os.environ, PATH=f"{self._tools}:{os.environ['PATH']}", NO_PROXY="*"):
            for block, following in pairwise([*blocks(page), None]):
                if block.file:
                    Path(block.file).parent.mkdir(parents=True, exist_ok=True)
                    Path(block.file).write_text(block.text, encoding="utf-8")
                elif block.language == "console":
                    for line, shown in block.commands():
                        status = re.search(r"# exits with (\d+)$", line)
                        self.compare(block, line, (int(status[1]) if status else 0, shown), self._type(line))
                elif block.language == "python":
                    _, printed = _captured(exec, compile(block.text, block.place, "exec"), names)
                    if following and following.language == "text" and not following.file:
                        self.compare(following, "", (0, following.text), (0, printed))

    def compare(self, block, line, shown, found):
        same = shown[0] == found[0] and shows(shown[1], found[1])
        assert same, (
            f"{block.place}: {line}\nThe page shows:\n{shown[1]}\nIt exits with {found[0]}, after:\n{found[1]}"
        )

    def _type(self, line):
        line = re.sub(_ADDRESS, self._address, line) if self._address else line
        parts = shlex.shlex(line, punctuation_chars=True)
        parts.whitespace_split = True
        words = list(parts)
        if words[-1] == "&":
            return self._serve(self._expanded(" ".join(words[1:-1])))
        if words[0] == "headwater" and not any(set(word) <= set("|&;<>()") for word in words):
            # In this process, which takes a tenth of the time of another.
            arguments = cli._general_first(self._expanded(line.removeprefix("headwater")))
            with patch.dict(os.environ):
                return _captured(cli._run, arguments, debug=False)
        return self._in_shell(line)

    def _expanded(self, words):
        return subprocess.check_output(["bash", "-c", rf"printf '%s\0' {words}"], text=True).split("\0")[:-1]

    def _in_shell(self, line):
        """What it exports, and where it goes, last."""
        state = self._tools / "state"
        script = f"{line}\nstatus=$?; env -0 > {shlex.quote(str(state))}; exit $status"
        done = subprocess.run(
            ["bash", "-o", "pipefail", "-c", script],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        os.environ.update(entry.split("=", 1) for entry in state.read_text().split("\0")[:-1])
        os.chdir(os.environ["PWD"])
        return done.returncode, done.stdout

    def _serve(self, arguments):
        process = self._command.start(*arguments, "--port", 0)
        first = process.stdout.readline()
        found = re.search(r"127\.0\.0\.1:\d+", first)
        assert found, process.communicate()
        self._address = found[0]
        return 0, first.replace(self._address, "127.0.0.1:8420")


def _captured(work, *arguments, **options):
    """Its result, and both of its outputs as a terminal would show them."""
    screen = TextIOWrapper(BytesIO(), encoding="utf-8", write_through=True)
    with redirect_stdout(screen), redirect_stderr(screen):
        result = work(*arguments, **options)
    return result, screen.buffer.getvalue().decode()
