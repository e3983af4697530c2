"""Where the setting `lineage_transports` sends events."""

import re
from typing import Literal, NamedTuple

_URL = re.compile(r"(https?://[^\s/?#@]+)(/[^\s?#]*)?")
_FILE = re.compile(r"(?:file://)?(/.*[^/])")
_CONNECTION = re.compile(r"([^/:=@]+)(?:/(.+))?")


class Transport(NamedTuple):
    name: str
    """As the setting has it."""
    kind: Literal["url", "file", "connection"]
    place: str
    below: str
    """A path or a topic. It may be empty."""


def transports_in(setting: str) -> list[Transport]:
    """Raises ValueError. That does not repeat the entry, which may hold a password."""
    found = []
    for name in dict.fromkeys(filter(None, map(str.strip, setting.split(",")))):
        if url := _URL.fullmatch(name):
            found.append(Transport(name, "url", url[1], (url[2] or "").lstrip("/")))
        elif file := _FILE.fullmatch(name):
            found.append(Transport(name, "file", file[1], ""))
        elif connection := _CONNECTION.fullmatch(name):
            found.append(Transport(name, "connection", connection[1], connection[2] or ""))
        else:
            raise ValueError(
                f"entry {len(found) + 1} is not a URL with no password or query, "
                "the absolute path of a file, CONNECTION/PATH or CONNECTION/TOPIC"
            )
    return found
