"""Writes the lists in docs/licences.md: python -m scripts.licences

They come from the installed packages' own metadata, and from the notices of the built web app.
"""

import re
import tomllib
from collections import defaultdict
from collections.abc import Iterable
from importlib import metadata
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[1]
PAGE = ROOT / "docs" / "licences.md"
NOTICES = ROOT / "src" / "headwater" / "server" / "static" / "licences.txt"
_MARK = "<!-- `make licences` writes what follows. -->\n"
# So that the page is the same wherever it is made.
_PLATFORM = {"python_version": "3.11", "python_full_version": "3.11.0", "sys_platform": "linux"}
_SPDX = {
    **{name: name for name in ("Apache-2.0", "BSD-3-Clause", "MIT", "MPL-2.0")},
    "Apache License 2.0": "Apache-2.0",
    "Apache Software License": "Apache-2.0",
    "ISC License": "ISC",
    "MIT License": "MIT",
}
_READ_BY_HAND = {
    "py4j": "BSD-3-Clause",
    "pymssql": "LGPL-2.1",
    "uvloop": "MIT OR Apache-2.0",
    "xlrd": "BSD-3-Clause AND BSD-4-Clause",
}
"""Their metadata is vague, so this is from their licence files."""

Licences = dict[str, str]
"""By package."""


def licence_of(name: str) -> str:
    about = metadata.metadata(name)
    if stated := about.get("License-Expression") or _READ_BY_HAND.get(name):
        return stated
    classes = [line.rpartition(" :: ")[2] for line in about.get_all("Classifier", [])]
    for text in (about.get("License"), *classes):
        if text in _SPDX:
            return _SPDX[text]
    raise LookupError(f"{name} does not name its licence: read it, and add it to scripts/licences.py")


def needed_by(requirements: Iterable[str]) -> set[str]:
    """With all that they need in turn."""
    seen: set[tuple[str, str]] = set()
    waiting = [(text, "") for text in requirements]
    while waiting:
        text, for_extra = waiting.pop()
        wanted = Requirement(text)
        if not wanted.marker or wanted.marker.evaluate(_PLATFORM | {"extra": for_extra}):
            for name, extra in {(canonicalize_name(wanted.name), e) for e in ("", *wanted.extras)} - seen:
                seen.add((name, extra))
                waiting += [(below, extra) for below in metadata.requires(name) or []]
    return {name for name, _ in seen}


def lists() -> dict[str, Licences]:
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    base, added = needed_by(project["dependencies"]), {}
    for extra, requirements in project["optional-dependencies"].items():
        if extra != "dev":
            added |= {f"{name} ({extra})": licence_of(name) for name in needed_by(requirements) - base}
    return {
        "Python packages": {name: licence_of(name) for name in base},
        "Python packages of the extras": added,
        "In the web app": dict(re.findall(r"^==== (\S+) \S+: (.+)", NOTICES.read_text(), re.MULTILINE)),
    }


def _table(title: str, licences: Licences) -> str:
    under = defaultdict(list)
    for name, licence in sorted(licences.items()):
        under[licence].append(name)
    rows = "".join(f"| {licence} | {', '.join(names)} |\n" for licence, names in sorted(under.items()))
    return f"\n## {title}\n\n| Licence | Packages |\n|---|---|\n{rows}"


def written_part() -> str:
    return PAGE.read_text().partition(_MARK)[0]


def page(found: dict[str, Licences]) -> str:
    return written_part() + _MARK + "".join(_table(*part) for part in found.items())


if __name__ == "__main__":
    PAGE.write_text(page(lists()))
