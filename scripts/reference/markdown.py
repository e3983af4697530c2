"""Pieces of Markdown."""

import json
import re
from collections.abc import Iterable, Sequence

from headwater.spec.descriptions import unwrapped


def anchor(heading: str) -> str:
    """As GitHub makes it."""
    return re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")


def prose(text: str | None) -> str:
    """A docstring or a help text, in which only backticks are markup."""
    parts = re.split(r"(`[^`]*`)", unwrapped(text or ""))
    return "".join(part if part[:1] == "`" else re.sub(r"[*<$\\]", r"\\\g<0>", part) for part in parts)


def value(default: object) -> str:
    """As it is written in YAML. One that is empty is not worth showing."""
    if default is None or default in ("", [], {}, ()):
        return ""
    return f"`{default if isinstance(default, str) else json.dumps(default).replace(chr(34), '')}`"


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Without the columns that have nothing in them."""
    rows = list(rows)
    kept = [place for place in range(len(header)) if any(row[place] for row in rows)]
    lines = [_line(header[place] for place in kept), "|" + "---|" * len(kept)]
    return "\n".join(lines + [_line(row[place] for place in kept) for row in rows]) if rows else ""


def _line(cells: Iterable[str]) -> str:
    spelt = (" ".join(cell.replace("|", "\\|").split()) for cell in cells)
    return "|" + "".join(f" {cell} |" if cell else " |" for cell in spelt)
