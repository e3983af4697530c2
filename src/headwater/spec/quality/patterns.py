"""The regular expressions that every database can be made to read alike, as trees.

No database sees a pattern as it was typed. It is written anew from its tree, with every class spelt out.
"""

import re
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from typing import TypeAlias

Ranges: TypeAlias = tuple[tuple[int, int], ...]
"""Code points, both ends included: in order, and apart."""

# PostgreSQL's limit on a count, and RE2's on counts within counts.
_MOST_COUNT = 255
_MOST_NESTED_COUNT = 1000
_MOST_CHARACTERS = 2000
_MOST_DEPTH = 20
_COUNT = re.compile(r"\{([0-9]{1,9})(,([0-9]{0,9}))?\}")
_CODE = re.compile(r"x([0-9a-fA-F]{2})|u([0-9a-fA-F]{4})|U([0-9a-fA-F]{8})")
_CONTROLS = {"t": 9, "n": 10, "f": 12, "r": 13}
_CLASSES: dict[str, Ranges] = {
    "d": ((48, 57),),
    "w": ((48, 57), (65, 90), (95, 95), (97, 122)),
    "s": ((9, 13), (32, 32)),
}
ANY: Ranges = ((0, sys.maxunicode),)


@dataclass(frozen=True)
class Characters:
    ranges: Ranges


@dataclass(frozen=True)
class Repeat:
    item: "Pattern"
    least: int
    most: int | None


@dataclass(frozen=True)
class Choice:
    """Each branch is a sequence."""

    branches: tuple[tuple["Pattern", ...], ...]


Pattern: TypeAlias = Characters | Repeat | Choice


def merged(ranges: Iterable[tuple[int, int]]) -> Ranges:
    found: list[tuple[int, int]] = []
    for low, high in sorted(ranges):
        if found and low <= found[-1][1] + 1:
            found[-1] = (found[-1][0], max(high, found[-1][1]))
        else:
            found.append((low, high))
    return tuple(found)


def complement(ranges: Ranges) -> Ranges:
    starts = [0, *(high + 1 for _, high in ranges)]
    ends = [*(low - 1 for low, _ in ranges), sys.maxunicode]
    return tuple((low, high) for low, high in zip(starts, ends, strict=True) if low <= high)


@lru_cache(256)
def parse_pattern(text: str) -> Pattern:
    """Raises ValueError for anything outside the subset."""
    if len(text) > _MOST_CHARACTERS:
        raise ValueError(f"it is longer than {_MOST_CHARACTERS:,} characters")
    tree = _Parser(text).choice(0)
    if _nested_count(tree) > _MOST_NESTED_COUNT:
        raise ValueError(f"counts within counts multiply to more than {_MOST_NESTED_COUNT:,}")
    return tree


def _nested_count(tree: Pattern) -> int:
    if isinstance(tree, Repeat):
        return max(tree.most or tree.least, 1) * _nested_count(tree.item)
    branches = tree.branches if isinstance(tree, Choice) else ()
    return max((_nested_count(item) for branch in branches for item in branch), default=1)


class _Parser:
    def __init__(self, text: str) -> None:
        self._text = text
        self._at = 0

    def _fault(self, what: str, at: int) -> ValueError:
        return ValueError(f"at character {at + 1}, {what}")

    def _peek(self) -> str:
        return self._text[self._at : self._at + 1]

    def _takes(self, text: str) -> bool:
        found = self._text.startswith(text, self._at)
        self._at += len(text) * found
        return found

    def choice(self, depth: int) -> Choice:
        branches = [self._sequence(depth)]
        while self._takes("|"):
            branches.append(self._sequence(depth))
        if not depth and self._peek():
            raise self._fault(") closes nothing", self._at)
        return Choice(tuple(branches))

    def _sequence(self, depth: int) -> tuple[Pattern, ...]:
        # The whole value must match, so at the ends these two say nothing more.
        if not depth:
            self._takes("^")
        items = []
        while self._peek() not in ("", "|", ")"):
            if not depth and self._text[self._at : self._at + 2] in ("$", "$|"):
                self._at += 1
            else:
                items.append(self._repeated(self._item(depth)))
        return tuple(items)

    def _item(self, depth: int) -> Pattern:
        start, sign = self._at, self._peek()
        if sign in "*+?{":
            raise self._fault(f"{sign} has nothing to repeat; for the character, write \\{sign}", start)
        if sign in "^$":
            raise self._fault(f"{sign} can stand only at an end; for the character, write \\{sign}", start)
        if self._takes("("):
            if not self._takes("?:") and self._peek() == "?":
                raise self._fault("flags, names and look-arounds are not the same in every database", start)
            if depth == _MOST_DEPTH:
                raise self._fault(f"groups are nested deeper than {_MOST_DEPTH}", start)
            group = self.choice(depth + 1)
            if not self._takes(")"):
                raise self._fault("( is never closed", start)
            return group
        if self._takes("["):
            return Characters(self._class(start))
        return Characters(ANY if self._takes(".") else self._character())

    def _repeated(self, item: Pattern) -> Pattern:
        start = self._at
        if count := _COUNT.match(self._text, start):
            least = int(count[1])
            most = least if not count[2] else int(count[3]) if count[3] else None
            if not least <= (least if most is None else most) <= _MOST_COUNT:
                raise self._fault(f"a count runs upwards, to at most {_MOST_COUNT}", start)
            self._at = count.end()
        elif self._peek() == "{":
            raise self._fault("expected a count such as {2} or {2,5}; for the character, write \\{", start)
        elif self._peek() in ("*", "+", "?"):
            least, most = {"*": (0, None), "+": (1, None), "?": (0, 1)}[self._peek()]
            self._at += 1
        else:
            return item
        # A lazy repeat matches the same whole values.
        self._takes("?")
        return Repeat(item, least, most)

    def _class(self, start: int) -> Ranges:
        negated = self._takes("^")
        found: list[tuple[int, int]] = []
        while not self._takes("]"):
            at = self._at
            if not self._peek():
                raise self._fault("[ is never closed", start)
            if self._text.startswith(("[", "&&"), at):
                raise self._fault("inside a class, [ and && need a backslash", at)
            ranges = self._character()
            if self._text[self._at : self._at + 2] not in ("-]", "-") and self._takes("-"):
                ends = [*ranges, *self._character()]
                if len(ends) != 2 or any(low != high for low, high in ends) or ends[0] > ends[1]:
                    raise self._fault("a range runs from one character up to another", at)
                ranges = ((ends[0][0], ends[1][0]),)
            found += ranges
        ranges = complement(merged(found)) if negated else merged(found)
        if not found or not ranges:
            raise self._fault("the class is empty; for the character ], write \\]", start)
        return ranges

    def _character(self) -> Ranges:
        start = self._at
        is_escaped = self._takes("\\")
        sign = self._peek()
        if is_escaped and (spelt := _CODE.match(self._text, self._at)):
            code, self._at = int(spelt[0][1:], 16), spelt.end()
        elif not sign:
            raise self._fault("a backslash ends the pattern", start)
        else:
            code, self._at = ord(sign), self._at + 1
            if is_escaped and sign.isascii() and sign.isalnum():
                if ranges := _CLASSES.get(sign.lower()):
                    return ranges if sign.islower() else complement(ranges)
                if sign not in _CONTROLS:
                    raise self._fault(f"\\{sign} is not the same in every database", start)
                code = _CONTROLS[sign]
        if code > sys.maxunicode or 0xD800 <= code <= 0xDFFF:
            raise self._fault("there is no such character", start)
        return ((code, code),)
