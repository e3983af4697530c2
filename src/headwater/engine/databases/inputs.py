"""Checks on what callers give, so that no driver ever sees what it cannot encode."""

import re

from headwater.errors import DefinitionError

_UNSENDABLE = re.compile("[\0\ud800-\udfff]")


def check_text(text: str, what: str) -> None:
    if found := _UNSENDABLE.search(text):
        raise DefinitionError(f"{what} cannot hold the character U+{ord(found[0]):04X}")


def check_range(number: int, least: int, most: int, what: str) -> None:
    if not least <= number <= most:
        raise DefinitionError(f"{what} must be from {least:,} to {most:,}")
