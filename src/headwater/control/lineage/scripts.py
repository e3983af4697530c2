"""Finds SQL files and turns their bytes into text."""

import codecs
import os
import re
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from headwater.errors import DefinitionError
from headwater.lineage.limits import MAX_SCRIPT_CHARACTERS

SUFFIXES = tuple(
    f".{suffix}" for suffix in "sql bdy bteq ddl fnc hql pgsql pkb pks pls prc q spc trg tsql vw".split()
)
STANDARD_INPUT = "-"
_MAX_BYTES = 4 * MAX_SCRIPT_CHARACTERS
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
# Western text has its high bytes one or two at a time, and inside words.
_CHINESE = re.compile(rb"[\x80-\xff]{4}|(?<![A-Za-z\x80-\xff])[\x80-\xff]{2}(?![A-Za-z])")


class Script(NamedTuple):
    """A file, which a worker reads for itself, or else some text."""

    name: str
    path: Path | None = None
    content: str | bytes = ""

    @property
    def size(self) -> int:
        try:
            return self.path.stat().st_size if self.path else len(self.content)
        except OSError:
            return 0


class UnreadableFileError(Exception):
    pass


def find_scripts(paths: Iterable[str | os.PathLike[str]]) -> list[Script]:
    """Files in the order given, and a folder's in the order of their paths."""
    scripts = []
    for given in (os.fspath(path) for path in paths):
        path = Path(given)
        if given == STANDARD_INPUT:
            scripts.append(Script("<stdin>", content=sys.stdin.buffer.read(_MAX_BYTES + 1)))
        elif path.is_dir():
            if not (found := scripts_in(path)):
                raise DefinitionError(f"{given} holds no file that ends in {', '.join(SUFFIXES)}")
            scripts += [Script(str(file), file) for file in found]
        elif path.is_file():
            scripts.append(Script(given, path))
        elif path.exists():
            # A pipe, such as <(command), can be read only once.
            with path.open("rb") as pipe:
                scripts.append(Script(given, content=pipe.read(_MAX_BYTES + 1)))
        else:
            raise DefinitionError(f"no file or folder {given}")
    return scripts


def scripts_in(folder: Path) -> list[Path]:
    def fail(error: OSError) -> None:
        raise error

    found = []
    entered = {folder.resolve()}
    for parent, folders, names in os.walk(folder, onerror=fail, followlinks=True):
        # A link may lead back to a folder that was read.
        inside = {
            Path(parent, name).resolve(): name for name in sorted(folders, reverse=True) if name[0] != "."
        }
        folders[:] = sorted(name for path, name in inside.items() if path not in entered)
        entered |= inside.keys()
        found += [Path(parent, n) for n in names if n.lower().endswith(SUFFIXES) and not n.startswith(".")]
    return sorted(found, key=natural_order)


def natural_order(path: str | Path) -> list[list[str | int]]:
    """A key that puts V2 before V10."""
    return [
        [int(part) if i % 2 else part for i, part in enumerate(re.split(r"([0-9]+)", name))]
        for name in Path(path).parts
    ]


def check_encoding(encoding: str | None) -> None:
    try:
        b"a\0\0\0".decode(encoding or "utf-8", "replace")
    except LookupError:
        raise DefinitionError(f'no encoding "{encoding}"') from None


def read_text(script: Script, encoding: str | None) -> tuple[str, str | None]:
    """A script's text, and any doubt that its bytes were read rightly."""
    content = script.content
    try:
        if script.path:
            with script.path.open("rb") as file:
                content = file.read(_MAX_BYTES + 1)
    except OSError as error:
        raise UnreadableFileError(f"cannot read the file: {error.strerror}") from None
    if isinstance(content, str):
        return content, None
    if len(content) > _MAX_BYTES:
        raise UnreadableFileError(f"the script is longer than {MAX_SCRIPT_CHARACTERS:,} characters")
    encoding, sure = (encoding, True) if encoding else _detect(content)
    try:
        text = content.decode(encoding)
    except UnicodeError:
        text, sure = content.decode(encoding, "replace"), False
    if text.rstrip("\0").count("\0") * 100 > len(text):
        raise UnreadableFileError("this is not a text file")
    doubt = f"the file may not be in {encoding}, so names may be misread; give its encoding"
    return text, None if sure else doubt


def _detect(content: bytes) -> tuple[str, bool]:
    # charset-normalizer takes a script with a few Chinese words among its keywords for Windows-1252.
    for mark, encoding in _MARKS:
        if content.startswith(mark):
            return encoding, True
    head = content[:200]
    if head.count(0) * 3 > len(head):
        return "utf-16-le" if head[1::2].count(0) > head[::2].count(0) else "utf-16-be", True
    text = content.decode("utf-8", "replace")
    damaged = text.count("\ufffd") - content.count("\ufffd".encode())
    if content.startswith(codecs.BOM_UTF8) or damaged * 5 <= _beyond_ascii(text):
        return "utf-8", True
    if not _CHINESE.search(content):
        return "windows-1252", True
    # Big5 and Shift JIS decode too, but to characters outside the common set.
    text = content.decode("gb18030", "replace")
    rare = text.encode("gb2312", "replace").count(b"?") - text.count("?")
    return "gb18030", rare * 5 <= _beyond_ascii(text)


def _beyond_ascii(text: str) -> int:
    return len(text) - len(text.encode("ascii", "ignore"))
