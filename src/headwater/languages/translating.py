"""Takes a message apart into the patterns of a catalogue. Values, and what none fits, stay as they are."""

import re
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

from headwater.languages import Language
from headwater.languages.catalogue import HOLE, Pattern, entries, patterns_for

_MOST_CHARACTERS = 2000
_MOST_STEPS = 20_000
"""Of one line, which may hold what a program or a user wrote."""
_FEW_STEPS = 1000
_MOST_HARD_LINES = 20
"""Those that take more than a few steps."""
_QUOTED = r'"[^"]*"'
_MARKS = re.compile(rf"{_QUOTED}|([.;:,] |[.:]$|(?<=\?) )")
_FULL_WIDTH = {".": "。", ";": "；", ":": "：", ",": "，", "": ""}
_PROSE = re.compile(rf"{_QUOTED}|((?<!,) [a-z]|^[a-z]+ |[,;:]$)")
_HAN, _WIDE = "[\u3400-\u9fff]", "[\u3000-\u9fff\uff00-\uffef“”]"


class _Read(NamedTuple):
    known: int
    """How many characters were the catalogue's own. Of several readings, the one with the most is taken."""
    text: str
    has_prose: bool = False
    """Some of it is a sentence that no pattern fits."""


class _TooInvolved(Exception):
    pass


class Translator:
    """For the texts of one reply. Past so many hard lines, it leaves further ones as they are."""

    def __init__(self, language: Language) -> None:
        self.language = language
        self._hard: set[str] = set()

    def __call__(self, text: str) -> str:
        return text if self.language == "en" else "\n".join(map(self._line, text.split("\n")))

    def _line(self, line: str) -> str:
        if len(line) > _MOST_CHARACTERS:
            return line
        if (easy := _line(line, self.language, _FEW_STEPS)) is not None:
            return easy
        if len(self._hard) < _MOST_HARD_LINES:
            self._hard.add(line)
        return (line in self._hard and _line(line, self.language, _MOST_STEPS)) or line


def translated(text: str, language: Language) -> str:
    return Translator(language)(text)


def translated_title(title: str, language: Language) -> str:
    """Of an alert: a sentence, or any name and then what has become of it."""
    if language == "en":
        return title
    with suppress(_TooInvolved):
        for sentence in (title, title[:1].lower() + title[1:]):
            if whole := _Reader(sentence, language).matched(sentence, is_value=False):
                return whole.text
        reader = _Reader(title, language)
        for space in re.finditer(" ", title):
            if tail := reader.matched(title[space.end() :], is_value=True):
                return title[: space.end()] + tail.text
    return title


def report_word(word: str, language: Language) -> str:
    return word if language == "en" else entries(language)["reports"].get(word, word)


@lru_cache(maxsize=2048)
def _line(line: str, language: Language, most_steps: int) -> str | None:
    words = line.strip()
    try:
        return line.replace(words, _Reader(words, language, most_steps).read(words, is_value=False).text, 1)
    except (_TooInvolved, RecursionError):
        return None


class _Reader:
    def __init__(self, line: str, language: Language, most_steps: int = _MOST_STEPS) -> None:
        self._patterns = patterns_for(line, language)
        self._steps_left = most_steps
        self._values: dict[str, _Read] = {}

    def read(self, text: str, *, is_value: bool) -> _Read:
        """As a row of messages, with punctuation between them."""
        marks = [found for found in _MARKS.finditer(text) if found[1]]
        starts, ends = [0, *(m.end() for m in marks)], [*(m.start() for m in marks), len(text)]
        # Words are looked up alone or in a plain list. After a colon they are a user's names.
        is_value = is_value and all(found[1] == ", " for found in marks)
        # For each clause, the best reading up to its end; and whether the last part of that is translated.
        best = [(_Read(0, ""), False)]
        for last, end in enumerate(ends):
            readings = []
            for first, (before, ends_known) in enumerate(best):
                span, mark = text[starts[first] : end], marks[first - 1][1] if first else ""
                part = self.matched(span, is_value=is_value)
                if part is None and first < last:
                    continue
                part = part or _Read(0, span, has_prose=not _is_name(span))
                if mark and (ends_known or part.known):
                    mark = "、" if is_value and " " not in span else _FULL_WIDTH[mark.strip()]
                joined = before.text + mark + part.text
                whole = _Read(before.known + part.known, joined, before.has_prose or part.has_prose)
                readings.append((whole, part.known > 0))
            best.append(max(readings, key=lambda reading: reading[0].known))
        return best[-1][0]

    def matched(self, text: str, *, is_value: bool) -> _Read | None:
        """As one message."""
        self._steps_left -= 1 + len(self._patterns)
        if self._steps_left < 0:
            raise _TooInvolved
        # One small word by itself may be a user's name for something.
        if not is_value and text.isalpha() and text.islower():
            return None
        fitting = (self._filled(pattern, text) for pattern in self._patterns)
        return max(filter(None, fitting), key=lambda read: read.known, default=None)

    def _filled(self, pattern: Pattern, text: str) -> _Read | None:
        if (values := pattern.values_in(text)) is None:
            return None
        known, (written, *rest) = sum(map(len, pattern.literals)), HOLE.split(pattern.translation)
        for number, is_message, after in zip(rest[::3], rest[1::3], rest[2::3], strict=True):
            given, before = values[int(number)], pattern.literals[int(number)]
            value = self._value(given.strip()) if is_message else _Read(0, given, not _is_name(given))
            if before.endswith('"') and not is_message:
                if '" ' in given:
                    return None
            # A word or two may well be part of another's sentence.
            elif len(pattern.words) < 3 and value.has_prose and not before.endswith("/"):
                return None
            known += value.known
            written = _joined(_joined(written, value.text), after) if is_message else written + given + after
        return _Read(known, written)

    def _value(self, text: str) -> _Read:
        if text not in self._values:
            self._values[text] = self.read(text, is_value=True)
        return self._values[text]


def _is_name(text: str) -> bool:
    return not any(found[1] for found in _PROSE.finditer(text))


def _joined(left: str, right: str) -> str:
    """Chinese has a space only beside letters and digits."""
    meeting = left.rstrip()[-1:] + right.lstrip()[:1]
    if re.fullmatch(f"{_WIDE}{{2}}", meeting):
        return left.rstrip() + right.lstrip()
    if re.fullmatch(f"{_HAN}[0-9A-Za-z]|[0-9A-Za-z]{_HAN}", meeting):
        return f"{left.rstrip()} {right.lstrip()}"
    return left + right
