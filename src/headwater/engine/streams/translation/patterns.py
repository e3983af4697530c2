"""The regular expressions and time formats that mean the same to DuckDB and to Java."""

import re

from headwater.engine.streams.translation.values import refused
from headwater.errors import quoted

_ESCAPE = r"\\[dDwWtnr]|\\[!-/:-@\[-`{-~]"
_PLAIN_IN_CLASS = r"[^\\\[\]&-]"
_PART = re.compile(
    rf"(?P<atom>{_ESCAPE}|\\[sS]|[^\\\[\](){{}}|*+?^$]"
    rf"|\[\^?+-?(?:{_PLAIN_IN_CLASS}-{_PLAIN_IN_CLASS}|{_PLAIN_IN_CLASS}|{_ESCAPE}|\\s)+-?\])"
    r"(?P<times>(?:[*+?]|\{\d{1,3}(?:,\d{0,3})?\})\??)?|\((?:\?:)?|\)\??|[|^$]"
)
# Java's \s takes in the vertical tab, and its $ matches before a last line feed.
_IN_JAVA = {r"\s": r"[ \t\n\f\r]", r"\S": r"[^ \t\n\f\r]", "$": r"\z"}


def java_regex(pattern: str) -> str:
    """A group cannot be repeated: the two capture differently, and Java's stack overflows on long texts."""
    parts, at = [], 0
    while at < len(pattern):
        if not (found := _PART.match(pattern, at)):
            raise refused(f"the pattern {quoted(pattern)}, from {quoted(pattern[at:])} on,")
        atom = found["atom"] or found[0]
        if atom.startswith("["):
            atom = re.sub(r"\\.", lambda escape: r" \t\n\f\r" if escape[0] == r"\s" else escape[0], atom)
        parts.append(_IN_JAVA.get(atom, atom) + (found["times"] or ""))
        at = found.end()
    return "".join(parts)


def java_replacement(replacement: str, groups: int) -> str:
    def part(found: re.Match[str]) -> str:
        if found[0] in ("$", "\\\\"):
            return "\\" + found[0][0]
        if not found[1].isdigit() or int(found[1]) > groups:
            raise refused(f"the replacement {quoted(replacement)}")
        # A digit that follows would be taken for a part of the number.
        return f"${found[1]}" + "\\" * replacement[found.end() : found.end() + 1].isdigit()

    return re.sub(r"\$|\\(.?)", part, replacement, flags=re.DOTALL)


def time_pattern(pattern: str, *, is_read: bool) -> str:
    for field in re.findall("%-?.?", pattern, re.DOTALL):
        if field[1:] not in ("Y", "m", "d", "H", "M", "S", "f", "%"):
            raise refused(f"{field} in a format")
    if is_read and re.search(r"^\s|\s$|[^\S ]", pattern):
        raise refused(f"the white space in the format {quoted(pattern)}")
    return re.sub(" +", " ", pattern) if is_read else pattern
