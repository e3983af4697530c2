"""The one shape of an error, and how ours become it and come back from it."""

from dataclasses import dataclass, field
from typing import Literal, TypeAlias

from headwater import errors
from headwater.control.lifecycle.submitting import Fault

Code: TypeAlias = Literal[
    "invalid",
    "not_found",
    "not_allowed",
    "unauthenticated",
    "wrong_password",
    "forbidden",
    "conflict",
    "stale",
    "in_use",
    "too_large",
    "too_many",
    "cancelled",
    "failed",
    "unavailable",
    "internal",
]


class TooLarge(errors.DefinitionError):
    """A request is past a stated limit."""


@dataclass(frozen=True)
class ErrorDetail:
    code: Code
    message: str
    advice: str = ""
    """What the command line adds to the message."""
    problems: list[Fault] = field(default_factory=list)


@dataclass(frozen=True)
class ErrorReply:
    error: ErrorDetail


_KINDS: dict[type[errors.HeadwaterError], tuple[Code, int]] = {
    errors.NotSignedIn: ("unauthenticated", 401),
    errors.WrongPassword: ("wrong_password", 401),
    errors.Forbidden: ("forbidden", 403),
    errors.NotFound: ("not_found", 404),
    errors.Conflict: ("conflict", 409),
    errors.Stale: ("stale", 409),
    errors.InUse: ("in_use", 409),
    errors.Cancelled: ("cancelled", 409),
    TooLarge: ("too_large", 413),
    errors.DefinitionError: ("invalid", 422),
    errors.BuildError: ("invalid", 422),
    # The fault of a database behind a connection is not the server's own.
    errors.HeadwaterError: ("failed", 424),
    errors.TooMany: ("too_many", 429),
    errors.StoreFailed: ("unavailable", 503),
}


def detail_of(error: errors.HeadwaterError) -> tuple[int, ErrorDetail]:
    """With its HTTP status."""
    code, status = next(_KINDS[base] for base in type(error).__mro__ if base in _KINDS)
    problems = [Fault(list(path), line, message) for path, line, message in error.problems]
    return status, ErrorDetail(code, error.message.removesuffix(error.advice), error.advice, problems)


def error_of(detail: ErrorDetail) -> errors.HeadwaterError:
    kind = next((kind for kind, (code, _) in _KINDS.items() if code == detail.code), errors.HeadwaterError)
    return kind(detail.message + detail.advice)
