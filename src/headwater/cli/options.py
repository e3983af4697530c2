"""Options that several commands share."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from headwater.errors import DefinitionError

Events = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Append the run's OpenLineage events to FILE.")
]
Json = Annotated[bool, typer.Option("--json", help="Print the result as one JSON object.")]
Message = Annotated[
    str, typer.Option("--message", "-m", metavar="TEXT", help="What the new version changes.")
]
Ref = Annotated[str, typer.Argument(metavar="[KIND/]NAME")]
Limit = Annotated[int, typer.Option(min=1, max=100_000, metavar="N", help="The most to list.")]


def pairs(items: Sequence[str] | None, flag: str, form: str) -> dict[str, str]:
    if any("=" not in item for item in items or ()):
        raise DefinitionError(f"{flag} takes {form}")
    return dict(item.split("=", 1) for item in items or ())
