"""The page on the command line."""

import re
from collections.abc import Iterator
from typing import Any

import typer

from headwater.cli.app import app
from scripts.reference.markdown import anchor, prose, table, value

_INTRODUCTION = """# Commands

`headwater COMMAND --help` prints the same. Results go to standard output; progress, warnings and errors to
standard error. With `--json`, a command that takes it prints one JSON object, also when a run fails.
A group that lists, such as `runs` or `schedule`, does so alone or with `list`.

| Exit status | Meaning |
|---|---|
| 0 | Success |
| 1 | The work failed, met a conflict or was not allowed; a check did not pass; `diff` found differences; \
`doctor` found a fault; or `impact` found that a change would break something |
| 2 | Wrong usage or an invalid definition; nothing ran |
| 130 | Stopped by Ctrl-C or `SIGTERM`: queries were cancelled on their servers, and open writes undone |

Any command takes these, except `--version`, which stands alone:"""


def commands(command: Any = None, name: str = "headwater") -> Iterator[tuple[str, Any]]:
    """Each with the words that call it, and a group before its own."""
    command = command or typer.main.get_command(app)
    yield name, command
    for word, below in sorted(getattr(command, "commands", {}).items()):
        yield from commands(below, f"{name} {word}")


def page() -> list[str]:
    (_, root), *others = commands()
    names = [name.removeprefix("headwater ") for name, _ in others]
    blocks = [_INTRODUCTION, _table(root.params)]
    blocks.append(", ".join(f"[`{name}`](#{anchor(name)})" for name in names if " " not in name))
    for name, (words, command) in zip(names, others, strict=True):
        shown = [own for own in command.params if "--json" not in own.opts]
        usage = [words, *(_spelt(own) for own in shown if not _is_flag(own))]
        usage += ["[--json]"] * (len(shown) < len(command.params))
        blocks += [
            f"{'###' if ' ' in name else '##'} `{name}`",
            f"`{' '.join(usage)}`: {_help(command.help)}",
        ]
        blocks.append(_table(shown) if any(map(_is_flag, shown)) else _line(shown))
    return blocks


def _table(parameters: list[Any]) -> str:
    rows = ((f"`{_spelt(own)}`", _default(own), _help(own.help) + _range(own)) for own in parameters)
    return table(("Argument", "Default", "Meaning"), rows)


def _line(arguments: list[Any]) -> str:
    return " ".join(f"`{_spelt(own)}`: {_help(own.help)}" for own in arguments)


def _help(text: str | None) -> str:
    """Help is plain text, so its flags have no backticks yet."""
    return prose(re.sub(r"(?<![\w`-])--[a-z][a-z-]*", r"`\g<0>`", text or ""))


def _is_flag(parameter: Any) -> bool:
    return bool(parameter.opts[0].startswith("-"))


def _spelt(parameter: Any) -> str:
    given = parameter.metavar or parameter.display_type(None).strip("<>[]")
    if not _is_flag(parameter):
        return given if parameter.required or given.startswith("[") else f"[{given}]"
    names = ", ".join([*parameter.opts, *parameter.secondary_opts])
    return names if parameter.is_flag else f"{names} {given}"


def _default(parameter: Any) -> str:
    if parameter.required:
        return "required" if _is_flag(parameter) else ""
    if isinstance(parameter.default, bool):
        return value(parameter.opts[0]) if parameter.default else ""
    return value(None if parameter.default is None else str(parameter.default))


def _range(parameter: Any) -> str:
    most = parameter.max
    return f" At most {most:,}." if most else ""
