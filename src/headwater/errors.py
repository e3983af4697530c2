"""The failures that Headwater reports to its users. Their messages never hold a secret."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

FieldPath = tuple[str | int, ...]


def without_passwords(text: str) -> str:
    """For messages that repeat what was typed, which may be a URL in the wrong place."""
    return re.sub(r"(:/+[^\s:/@]*):\S+@", r"\1:***@", text)


class Problem(NamedTuple):
    """One fault of a definition, for an editor to mark."""

    path: FieldPath
    line: int | None
    message: str


class HeadwaterError(Exception):
    """The work failed. `path` leads to the part of the definition that is at fault."""

    code: str | int | None = None
    """That of a database's own error."""

    def __init__(
        self, message: str, *, path: FieldPath = (), advice: str = "", problems: Iterable[Problem] = ()
    ) -> None:
        self.message = without_passwords(message) + advice
        super().__init__(self.message)
        self.path = path
        self.advice = advice
        """The end of the message, if that names a command or a flag. The web app leaves it out."""
        self.problems = [found._replace(message=without_passwords(found.message)) for found in problems]
        self.run_id: str | None = None
        """The run that failed, if one had started."""

    def __str__(self) -> str:
        return self.message


class DefinitionError(HeadwaterError):
    """A definition or an argument is invalid. Nothing has run."""


class NotFound(DefinitionError):
    """There is no such thing, or none that the caller may see."""


class BuildError(HeadwaterError):
    """A step does not fit the tables that it names, so it could not be compiled."""


class Conflict(HeadwaterError):
    """A change would undo someone else's, or break something that uses what it changes."""


class Stale(Conflict):
    """Someone else has changed the draft that was edited."""


class InUse(Conflict):
    """Other resources use what would go."""


class NotSignedIn(HeadwaterError):
    """A request has no valid session or token."""


class WrongPassword(HeadwaterError):
    """It does not say whether the name exists."""


class Forbidden(HeadwaterError):
    """The caller lacks a grant or a permission."""


class TooMany(HeadwaterError):
    """The same request may succeed later."""

    seconds = 5


class StoreFailed(HeadwaterError):
    """Headwater's own database could not be used."""


class LeaseLost(HeadwaterError):
    """A run was given up for lost while its process was paused or cut off. That may change nothing more."""


class ConnectionFailed(HeadwaterError):
    """A server could not be reached, refused the sign-in, or went away."""


class DirtyLimitExceeded(HeadwaterError):
    """The target refused more rows than allowed, and was left as it was."""


class NotPassed(HeadwaterError):
    """A table does not meet the rules of a check."""


class Cancelled(HeadwaterError):
    """The run was stopped."""

    def __init__(self, message: str = "stopped on request") -> None:
        super().__init__(message)


@contextmanager
def within(*path: str | int) -> Iterator[None]:
    """Place the errors raised in the block under `path` in their definition."""
    try:
        yield
    except HeadwaterError as error:
        error.path = (*path, *error.path)
        raise


def suggestion(name: str, known: Iterable[str]) -> str:
    """A sentence, with a leading space, that offers the nearest known name or lists a few."""
    from difflib import get_close_matches

    names = {candidate.casefold(): candidate for candidate in known}
    if nearest := get_close_matches(name.casefold(), names, n=1):
        return f' Did you mean "{names[nearest[0]]}"?'
    if 0 < len(names) <= 15:
        return f" Choose from: {', '.join(names.values())}."
    return ""


def quoted(value: str, limit: int = 60) -> str:
    """A user's value for a one-line message: cut short, with control characters spelt out."""
    shown = "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in value[:limit])
    return f'"{shown}…"' if len(value) > limit else f'"{shown}"'


def printable(text: str) -> str:
    """Users' text, so that it cannot move the cursor or start a line."""
    return text if text.isprintable() else "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)
