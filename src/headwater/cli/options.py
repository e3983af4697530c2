"""Options that several commands share, and what is done with their values."""

from collections.abc import Sequence
from pathlib import Path
from typing import IO, TYPE_CHECKING, Annotated, Any

import typer

from headwater.errors import DefinitionError, HeadwaterError, suggestion

if TYPE_CHECKING:
    from headwater.store.records import Status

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
Run = Annotated[str, typer.Argument(metavar="ID", help="A run's id, the start of it, or latest.")]
RunOrLatest = Annotated[
    str, typer.Argument(metavar="[ID]", help="A run's id, or the start of it. By default the latest.")
]
Limit = Annotated[int, typer.Option(min=1, max=100_000, metavar="N", help="The most to list.")]


def has_command(context: typer.Context) -> bool:
    """Whether a group's name is followed by a command, which would not see the group's own options."""
    if not (command := context.invoked_subcommand):
        return False
    for option in context.command.params:
        if (source := context.get_parameter_source(option.name or "")) and source.name == "COMMANDLINE":
            raise typer.BadParameter(f"{option.opts[0]} has no effect before {command}; put it after")
    return True


def status_of(text: str | None) -> "Status | None":
    from headwater.store.records import Status

    if text and text.upper() not in Status.__members__:
        raise DefinitionError(f'unknown status "{text}".{suggestion(text, Status)}')
    return Status(text.upper()) if text else None


def save(content: IO[bytes], output: Path) -> None:
    import shutil

    try:
        with output.open("wb") as file:
            shutil.copyfileobj(content, file)
    except OSError as error:
        raise HeadwaterError(f"cannot write {output}: {error.strerror}") from None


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
