"""The manual's pages, and the blocks of code in them."""

import re
import textwrap
from dataclasses import dataclass
from functools import cache
from pathlib import Path

ROOT = Path(__file__).parents[2]
PAGES = [
    str(page.relative_to(ROOT))
    for page in [*sorted(ROOT.glob("README*.md")), *sorted(ROOT.glob("docs/**/*.md"))]
]
_FENCED = re.compile(r"^( *)```(\w*)\n(.*?)^\1```$", re.DOTALL | re.MULTILINE)


@dataclass(frozen=True)
class Block:
    place: str
    language: str
    text: str
    file: str | None
    """The name that the sentence before it ends with, as in "Save this as `orders.csv`:"."""

    def commands(self):
        """Each with the output that is shown for it. A backslash at the end of a line continues it."""
        text = re.sub(r"\\\n *", "", self.text)
        if self.language == "sh":
            return [(line, "") for line in text.splitlines() if line.strip()]
        before, *parts = re.split(r"^\$ ", text, flags=re.MULTILINE)
        assert not before, f"{self.place}: a console block starts with $"
        return [part.partition("\n")[::2] for part in parts]


@cache
def text_of(page):
    return (ROOT / page).read_text(encoding="utf-8")


def prose_of(page):
    return _FENCED.sub("", text_of(page))


def blocks(page, *languages):
    text, found = text_of(page), []
    for fence in _FENCED.finditer(text):
        before = text[: fence.start()]
        named = re.search(r"`([\w./-]+\.\w+)`[:：]\s*\Z", before[-200:])
        place = f"{page}:{len(before.splitlines()) + 1}"
        found.append(Block(place, fence[2], textwrap.dedent(fence[3]), named and named[1]))
    return [block for block in found if not languages or block.language in languages]


def pages_with(*languages):
    return [page for page in PAGES if blocks(page, *languages)]
