"""Passwords that were written into SQL."""

import re

_SECRET = re.compile(
    r"'[^']*(?:password|secret|token|api.?key|access.key|jaas\.config)[^']*'\s*=\s*'((?:[^']|'')+)'"
    r"|[?&;]password=([^&;']+)|://[^\s:/@']*:([^\s@']+)@",
    re.IGNORECASE,
)


def secrets_in(sql: str) -> list[str]:
    """Those in the options of Flink's connectors."""
    return ["".join(found).replace("''", "'") for found in _SECRET.findall(sql)]
