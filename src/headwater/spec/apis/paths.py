"""The paths of apps and APIs."""

import re
import unicodedata
from typing import Annotated

from pydantic import AfterValidator

from headwater.spec.base import invalid, without_marks

DESCRIPTION = "openapi.json"
"""Below each app."""
FINEDATALINK = "publish"
"""What FineDataLink has between /service and an app."""
_SIGNS = "letters, digits and - . _ ~"


def _is_plain(segment: str) -> bool:
    return bool(re.fullmatch(r"\w[\w.~-]{0,127}", without_marks(segment)))


def parameter_in(segment: str) -> str | None:
    return segment[1:-1] if segment[:1] + segment[-1:] == "{}" and segment[1:-1].isidentifier() else None


def shape_of(path: str) -> tuple[str | None, ...]:
    """Two paths of one shape take the same calls."""
    return tuple(None if parameter_in(segment) else segment for segment in path.split("/"))


def _api_path(text: str) -> str:
    path = unicodedata.normalize("NFC", text).strip().strip("/")
    if len(path) > 500 or not all(_is_plain(part) or parameter_in(part) for part in path.split("/")):
        raise invalid(f"a path is such as orders/recent or orders/{{id}}, in {_SIGNS}")
    if path == DESCRIPTION:
        raise invalid(f"{DESCRIPTION} is where an app describes itself; choose another path")
    return path


def _app_path(text: str) -> str:
    path = unicodedata.normalize("NFC", text).strip().strip("/")
    if not _is_plain(path) or path.startswith("_"):
        raise invalid(f"an app's path, which is by default its name, is one word of {_SIGNS}")
    if path == FINEDATALINK:
        raise invalid(f'"{FINEDATALINK}" is part of the addresses that FineDataLink has; choose another path')
    return path


ApiPath = Annotated[str, AfterValidator(_api_path)]
AppPath = Annotated[str, AfterValidator(_app_path)]
