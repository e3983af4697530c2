"""A script's text, places in it, and excerpts of it."""

import re
from bisect import bisect_right
from functools import cached_property

from headwater.lineage.excerpts import shortened
from headwater.lineage.model import Issue

# A placeholder is moved, character for character, into a private plane of Unicode. Every tokenizer then
# takes it for part of a name, no change of case touches it, and nothing after it moves.
_PLANE = 0xF0000
_MASK = {code: _PLANE + code for code in range(128)}
_UNMASK = {masked: code for code, masked in _MASK.items()}
_MASKED = f"[{chr(_PLANE)}-{chr(_PLANE + 127)}]"
_WHOLLY_MASKED = re.compile(rf"{_MASKED}[^\0-\x7f]*{_MASKED}")
_INVISIBLE = re.compile("[\ufeff\u200b\x1a\0]")
_SPACE = re.compile(r"""('[^']*'|"[^"]*")|\s+""")


def mask(placeholder: str) -> str:
    return placeholder.translate(_MASK)


def unmask(text: str) -> str:
    return text if text.isascii() else text.translate(_UNMASK)


def is_placeholder(name: str) -> bool:
    """Whether a masked name is a placeholder and nothing else."""
    return not name.isascii() and _WHOLLY_MASKED.fullmatch(name) is not None


class UnreadableError(Exception):
    """A statement that lineage can do nothing with. `offset` is where the trouble is in its text."""

    def __init__(self, message: str, offset: int | None = None) -> None:
        super().__init__(message)
        self.offset = offset


class Script:
    """Some SQL. The body of a routine is a script inside another, and so is SQL in a string."""

    def __init__(self, text: str, outer: "Script | None" = None, start: int = 0, *, verbatim: bool = True):
        """`start` is its offset in `outer`. If it is not `verbatim` there, that is the place of all of it."""
        self.text = _INVISIBLE.sub(" ", text.replace("\r\n", "\n").replace("\r", "\n"))
        self.depth: int = outer.depth + 1 if outer else 0
        self._outer, self._start, self._verbatim = outer, start, verbatim

    @cached_property
    def _lines(self) -> list[int]:
        return [0, *(match.end() for match in re.finditer("\n", self.text))]

    def place(self, offset: int) -> tuple[int, int]:
        if self._outer:
            return self._outer.place(self._start + (offset if self._verbatim else 0))
        line = bisect_right(self._lines, offset)
        return line, offset - self._lines[line - 1] + 1

    def issue(self, offset: int, message: str) -> Issue:
        return Issue(unmask(message), *self.place(offset))


class Excerpt:
    """An expression as it was written, on one line. Most are never shown, so it is cut out on demand."""

    __slots__ = ("_end", "_start", "_text")

    def __init__(self, text: str, start: int, end: int) -> None:
        self._text, self._start, self._end = text, start, end

    def __str__(self) -> str:
        if self._end >= 0:
            text = self._text[self._start : self._end]
            if "\n" in text or "  " in text or "\t" in text:
                text = _SPACE.sub(lambda match: match[1] or " ", text)
            self._text, self._end = shortened(unmask(text)), -1
        return self._text
