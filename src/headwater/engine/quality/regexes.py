"""Writes a pattern for each engine of regular expressions, and tells which would make one backtrack."""

import math
import sys
from collections.abc import Sequence
from dataclasses import dataclass

from headwater.spec.quality.patterns import ANY, Characters, Pattern, Ranges, Repeat, complement, merged

_END: Ranges = ((-1, -1),)
_LONG_TEXT = 1000
_MOST_WAYS = 20 * _LONG_TEXT


@dataclass(frozen=True)
class Syntax:
    code: str
    """A character by its code point."""
    anything: str
    end: str
    """`$` also matches before a last line feed in all but RE2 and PostgreSQL."""


PERL = Syntax(r"\x{{{:x}}}", "(?s:.)", r"\z")
"""ICU in MySQL, PCRE in MariaDB and RE2 in DuckDB."""
SPENCER = Syntax(r"\U{:08x}", ".", r"\Z")
PYTHON = Syntax(r"\U{:08x}", "(?s:.)", r"\Z")


def spelt(pattern: Pattern, syntax: Syntax) -> str:
    """It matches only whole values."""
    return rf"\A{_spelt(pattern, syntax)}{syntax.end}"


def _spelt(pattern: Pattern, syntax: Syntax) -> str:
    if isinstance(pattern, Characters):
        return _class(pattern.ranges, syntax)
    if isinstance(pattern, Repeat):
        most = "" if pattern.most is None else pattern.most
        return f"{_spelt(pattern.item, syntax)}{{{pattern.least},{most}}}"
    branches = ("".join(_spelt(item, syntax) for item in branch) for branch in pattern.branches)
    return f"(?:{'|'.join(branches)})"


def _class(ranges: Ranges, syntax: Syntax) -> str:
    def one(code: int) -> str:
        return chr(code) if code < 128 and chr(code).isalnum() else syntax.code.format(code)

    if ranges == ANY:
        return syntax.anything
    if len(ranges) == 1 and ranges[0][0] == ranges[0][1]:
        return one(ranges[0][0])
    negated = ranges[-1][1] == sys.maxunicode
    listed = complement(ranges) if negated else ranges
    items = (one(low) if low == high else f"{one(low)}-{one(high)}" for low, high in listed)
    return f"[{'^' * negated}{''.join(items)}]"


def may_backtrack(pattern: Pattern) -> bool:
    """Whether an engine that tries one way after another could take very long on a value."""
    return _ways(pattern, _END) > _MOST_WAYS


def _starts(items: Sequence[Pattern], after: Ranges) -> Ranges:
    """The characters that can come first, if those `after` can follow the items."""
    found: list[tuple[int, int]] = []
    for item in items:
        own = _own_starts(item)
        found += (part for part in own if part[0] >= 0)
        if own[:1] != _END:
            return merged(found)
    return _joined(tuple(found), after)


def _own_starts(pattern: Pattern) -> Ranges:
    """`_END` leads them if it can match nothing."""
    if isinstance(pattern, Characters):
        return pattern.ranges
    if isinstance(pattern, Repeat):
        return _joined(_own_starts(pattern.item), () if pattern.least else _END)
    return _joined(*(_starts(branch, _END) for branch in pattern.branches))


def _joined(*sets: Ranges) -> Ranges:
    parts = [part for ranges in sets for part in ranges]
    return (*(_END if _END[0] in parts else ()), *merged(part for part in parts if part[0] >= 0))


def _overlap(*sets: Ranges) -> bool:
    sizes = [sum(high - low + 1 for low, high in ranges) for ranges in (_joined(*sets), *sets)]
    return sizes[0] < sum(sizes[1:])


def _ways(pattern: Pattern, after: Ranges) -> float:
    """At most how many ways there are through it that the next character does not tell apart."""
    if isinstance(pattern, Characters):
        return 1
    if isinstance(pattern, Repeat):
        own, turns = _own_starts(pattern.item), _LONG_TEXT if pattern.most is None else pattern.most
        if turns > 1 and own[:1] == _END:
            return math.inf
        inner = _ways(pattern.item, _joined(own, after) if turns > 1 else after)
        is_open = own[:1] == _END or _overlap(own, after)
        # Twenty turns of two ways each are past the limit already.
        return min(inner, 2.0 * _MOST_WAYS) ** min(turns, 20) * (turns - pattern.least + 1 if is_open else 1)
    ways = []
    for branch in pattern.branches:
        product, following = 1.0, after
        for item in reversed(branch):
            product *= _ways(item, following)
            following = _starts([item], following)
        ways.append(product)
    return sum(ways) if _overlap(*(_starts(branch, after) for branch in pattern.branches)) else max(ways)
