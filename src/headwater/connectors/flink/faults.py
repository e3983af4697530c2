"""Java's stack traces, as one sentence with a place."""

import re
from collections.abc import Iterable
from typing import NamedTuple
from urllib.parse import quote

_FRAME = re.compile(r"^\s+(at \S|\.\.\. \d+ (more|common frames)).*\n?", re.MULTILINE)
_SUPPRESSED = re.compile(r"^\t+(Suppressed|Caused by): .*\n?", re.MULTILINE)
# Of an exception. One that ends a message is what that is about, such as a class that was not found.
_CLASS = re.compile(
    r"(?<![\w.])(?:[a-z]\w*\.)+([A-Z][\w$]*)(?:: |(?:(?<=Exception)|(?<=Error)|(?<=Throwable))$)",
    re.MULTILINE,
)
_PLACE = re.compile(r"(?:From|At|at) line (\d+), column (\d+)(?: to line \d+, column \d+)?[:.]? ?")
_PYTHON = re.compile(r'File "(?:.*/)?([^"/]+)", line (\d+), in .*\n(?:[ \t].*\n)*(\w[\w.]*(?:: .*)?)')
# These go on with all options of a table, or all that the grammar has.
_TAIL = re.compile(
    r"\s*(Table options are:|The following properties are requested|Was expecting"
    r"|Supported (options|signatures|form)|Available factory|\n\s*rel#)"
)
# What lies below these says less than they do.
_TELLING = re.compile(
    r"Failed to deserialize(?! consumer record)|Corrupt |Could not find any (format )?factory"
    r"|Cannot load user class"
    r"|Cannot (map|find) checkpoint|Connection to \S+ refused|Fail to deserialize at field"
)
_MOST_CHARACTERS = 800


class Fault(NamedTuple):
    cause: str
    line: int | None = None
    column: int | None = None


def fault_in(trace: str) -> Fault:
    """Of a trace as Java prints it."""
    place = _PLACE.search(_FRAME.sub("", trace))
    cause = cause_in(trace)
    return Fault(_PLACE.sub("", cause).strip(), int(place[1]), int(place[2])) if place else Fault(cause)


def cause_in(trace: str) -> str:
    text = _SUPPRESSED.sub("", _FRAME.sub("", trace))
    if "Traceback (most recent call last)" in text and (found := _PYTHON.findall(text)):
        file, line, error = found[-1]
        return f"{error} (in {file}, line {line})"[:_MOST_CHARACTERS]
    causes = [_sentence(part) for part in text.split("\nCaused by: ")]
    telling = [cause for cause in causes[:-1] if _TELLING.search(cause) and causes[-1] not in cause]
    return " ".join(f"{cause.rstrip('.')}." if telling else cause for cause in (*telling[-1:], causes[-1]))


def _sentence(part: str) -> str:
    names = _CLASS.findall(part)
    message = " ".join(_TAIL.split(_CLASS.sub("", part), maxsplit=1)[0].split())
    if names and re.match(
        "NullPointer|ClassNotFound|NoClassDef|UnknownHost|NumberFormat|ClassCast", names[-1]
    ):
        message = f"{names[-1]}: {message}".rstrip(": ")
    message = message or (names[-1] if names else "no cause was given")
    return message if len(message) <= _MOST_CHARACTERS else message[:_MOST_CHARACTERS] + "…"


def without(secrets: Iterable[str], text: str) -> str:
    """Each may have been quoted for SQL, for a URL or for JAAS."""
    for secret in sorted(filter(None, secrets), key=len, reverse=True):
        escaped = secret.replace("\\", "\\\\").replace('"', '\\"')
        for spelling in (
            escaped.replace("'", "''"),
            escaped,
            secret.replace("'", "''"),
            quote(secret, ""),
            secret,
        ):
            text = text.replace(spelling, "***")
    return text
