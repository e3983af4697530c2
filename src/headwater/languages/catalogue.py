"""The patterns of a language's file.

An entry's key is a message as the source has it, with `{0}`, `{1}`… for its values. In the translation,
`{0}` is that value as it is, and `{0:t}` a value that is a message itself. `own` has what is written out in
the source, and a test holds it to that. `others` has what is put together there, or comes from a library or
a server. `reports` has the headings and verdicts of a check's report.
"""

import json
import re
from collections import Counter, defaultdict
from dataclasses import dataclass
from functools import cache
from importlib.resources import files

from headwater.languages import Language

HOLE = re.compile(r"\{(\d)(:t)?\}")
_WORD = re.compile(r"[A-Za-z]+")


@dataclass(frozen=True)
class Pattern:
    literals: tuple[str, ...]
    """What stands before, between and after the values."""
    words: tuple[str, ...]
    translation: str

    def values_in(self, text: str) -> list[str] | None:
        """Each ends where the next literal is first found, so nothing is tried twice."""
        if len(self.literals) == 1:
            return [] if text == self.literals[0] else None
        first, *between, last = self.literals
        start, end = len(first), len(text) - len(last)
        if start > end or not (text.startswith(first) and text.endswith(last)):
            return None
        values = []
        for literal in between:
            if (found := text.find(literal, start, end)) < 0:
                return None
            values.append(text[start:found])
            start = found + len(literal)
        return [*values, text[start:end]]


@cache
def entries(language: Language) -> dict[str, dict[str, str]]:
    sections: dict[str, dict[str, str]] = json.loads((files(__package__) / f"{language}.json").read_bytes())
    return sections


def patterns_for(text: str, language: Language) -> list[Pattern]:
    """Those that may fit some part of it."""
    index = _index(language)
    near = (pattern for word in dict.fromkeys(_WORD.findall(text)) for pattern in index.get(word, ()))
    return [pattern for pattern in near if all(literal in text for literal in pattern.literals)]


@cache
def _index(language: Language) -> dict[str, list[Pattern]]:
    """Each pattern under the rarest of its words."""
    patterns = [
        Pattern(tuple(HOLE.split(english)[::3]), tuple(_WORD.findall(english)), translation)
        for section in ("own", "others")
        for english, translation in entries(language)[section].items()
    ]
    uses = Counter(word for pattern in patterns for word in pattern.words)
    index = defaultdict(list)
    for pattern in patterns:
        index[min(pattern.words, key=uses.__getitem__)].append(pattern)
    return dict(index)
