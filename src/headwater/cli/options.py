"""Options that several commands share."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

import typer

from headwater.errors import DefinitionError

Events = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Append the run's OpenLineage events to FILE.")
]
Json = Annotated[bool, typer.Option("--json", help="Print the result as one JSON object.")]
Message = Annotated[
    str, typer.Option("--message", "-m", metavar="TEXT", help="What the new version changes.")
]
Parameters = Annotated[
    list[str] | None, typer.Option("-p", "--parameter", metavar="KEY=VALUE", help="A parameter; may repeat.")
]
Ref = Annotated[
    str,
    typer.Argument(metavar="[KIND/]NAME", help="A resource. Give its kind where two kinds share the name."),
]
Limit = Annotated[int, typer.Option(min=1, max=100_000, metavar="N", help="The most to list.")]


def pairs(items: Sequence[str] | None, flag: str, form: str) -> dict[str, str]:
    if any("=" not in item for item in items or ()):
        raise DefinitionError(f"{flag} takes {form}")
    return dict(item.split("=", 1) for item in items or ())


def fields_of(given: list[str] | None, flag: str) -> dict[str, Any]:
    """`types.id=text` sets a field of a field. A value in [ ] or { } is YAML."""
    fields: dict[str, Any] = {}
    for name, text in pairs(given, flag, "NAME=VALUE").items():
        value: Any = text
        if (text[:1], text[-1:]) in (("[", "]"), ("{", "}")):
            from headwater.spec.yaml_files import value_of

            value = value_of(text, f"{flag} {name}")
        # The keys of `types` are columns, whose names may hold dots.
        *above, last = name.split(".", 1 if name.startswith("types.") else -1)
        part = fields
        for key in above:
            if not isinstance(part := part.setdefault(key, {}), dict):
                raise typer.BadParameter(f"{key} is given twice", param_hint=flag)
        part[last] = value
    return fields
