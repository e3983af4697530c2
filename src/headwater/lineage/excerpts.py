"""What an edge may show of its expression."""

import re

from headwater.lineage.limits import MAX_EXPRESSION_CHARACTERS
from headwater.spec.passwords.words import CALLS

_STRINGS = re.compile(r"""'(?:[^'\\]|\\.|'')*'|"[^"]*\"""")
_TAKES_SECRETS = re.compile(rf"{CALLS}[(.]", re.IGNORECASE)


def shortened(text: str) -> str:
    """An expression fit to show: not too long, and with no string that may be a key or a password."""
    if "'" in text or '"' in text:
        text = _STRINGS.sub("'***'", text) if _TAKES_SECRETS.search(text) else text
    return text if len(text) <= MAX_EXPRESSION_CHARACTERS else text[: MAX_EXPRESSION_CHARACTERS - 1] + "…"
