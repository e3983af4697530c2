"""Files of SQL as they are sent to the graph, and read from this machine for that."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from pydantic import Field

from headwater.control.lineage.scripts import (
    STANDARD_INPUT,
    UnreadableFileError,
    check_encoding,
    find_scripts,
    read_text,
)
from headwater.errors import DefinitionError, printable


@dataclass(frozen=True)
class SqlFile:
    name: Annotated[str, Field(min_length=1, max_length=2000)]
    text: str
    issue: Annotated[str, Field(max_length=1000)] | None = None
    """Why its text is missing, or may be misread."""


def name_of(paths: Sequence[str]) -> str:
    if len(paths) != 1 or paths[0] == STANDARD_INPUT:
        raise DefinitionError("give these a name in the graph with --name")
    return printable(Path(paths[0]).resolve().name)


def sql_files(paths: Sequence[str], encoding: str | None) -> list[SqlFile]:
    """Their names are the same from wherever they are read."""
    check_encoding(encoding)
    files = []
    for given in paths:
        path = Path(given)
        for script in find_scripts([given]):
            name = Path(script.name).name
            if path.is_dir() and given != STANDARD_INPUT:
                folder = Path(path.resolve().name if len(paths) > 1 else "")
                name = (folder / Path(script.name).relative_to(path)).as_posix()
            try:
                is_json = name.lower().endswith(".json")
                text, issue = read_text(script, None if is_json else encoding)
            except UnreadableFileError as error:
                text, issue = "", str(error)
            files.append(SqlFile(printable(name), text.replace("\0", " "), issue))
    return files
