"""Passwords that were written into SQL."""

import re

_OPTION = (
    r"'[^']*(?:password|secret|token|api.?key|access.key|jaas\.config)[^']*'\s*=\s*'((?:[^']|'')+)'"
    r"|[?&;]password=([^&;']+)|://[^\s:/@']*:([^\s@']+)@"
)
_SECRET = re.compile(_OPTION, re.IGNORECASE)
# Databases also take them in clauses, and in libpq's connection strings.
_ANY_SECRET = re.compile(
    _OPTION
    + r"|(?:\b|_)(?:password|secret|secret_access_key|credentials|identified\s+(?:with\s+\w+\s+)?by)"
    + r"""\s*[=(]?\s*[EN]?(?:'((?:[^']|'')+)'|(?<=by\s)("[^"]+"|\w+))"""
    + r"|(?<=['\s])(?:password|pwd)=(''.*?''|[^\s;']+)",
    re.IGNORECASE,
)


def secrets_in(sql: str) -> list[str]:
    """Those in the options of Flink's connectors."""
    return ["".join(found).replace("''", "'") for found in _SECRET.findall(sql)]


def without_secrets(sql: str) -> str:
    """Its lines stay where they are."""

    def hidden(found: re.Match[str]) -> str:
        start, end = found.span(found.lastindex or 0)
        return (
            sql[found.start() : start] + "***" + "\n" * sql.count("\n", start, end) + sql[end : found.end()]
        )

    return _ANY_SECRET.sub(hidden, sql)
