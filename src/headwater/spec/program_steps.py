"""The steps that run a program, on an SSH host or on Headwater's own machine."""

import re
import shlex
from datetime import timedelta
from decimal import Decimal
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, ValidationInfo, model_validator

from headwater.spec import placeholders
from headwater.spec.base import Late, Name, Verbatim, invalid
from headwater.spec.clock import amount_of
from headwater.spec.steps import Step


def parse_timeout(text: str) -> timedelta:
    """A bare number is seconds."""
    amount = amount_of(text)
    if not (span := timedelta(seconds=float(amount)) if isinstance(amount, Decimal) else amount):
        raise invalid("expected a duration such as 90s, 15m or 2h")
    return span


def _timeout(text: str) -> str:
    parse_timeout(text)
    return text


def _encoding(name: str) -> str:
    signs = "".join(map(chr, range(1, 128)))
    try:
        if signs.encode(name) == signs.encode() and "2022" not in name:
            return name
    except (LookupError, ValueError):
        pass
    raise invalid(f'"{name}" is no encoding that a shell can use; try utf-8, gb18030, big5 or cp1252')


def _interpreter(text: str) -> str:
    try:
        if shlex.split(text):
            return text
    except ValueError:
        pass
    raise invalid("expected a command, such as bash -e or /opt/venv/bin/python")


def _variable(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name):
        raise invalid("a variable's name has the letters A to Z, digits and _")
    return name


def _spread(arguments: Any) -> Any:
    """A parameter that is a list gives an argument for each item, and one that is NULL an empty one."""
    if not isinstance(arguments, list):
        return arguments
    items = (item for given in arguments for item in (given if isinstance(given, list) else [given]))
    return ["" if item is None else item for item in items]


def _joined(value: Any) -> Any:
    return ",".join(map(str, value)) if isinstance(value, list) else "" if value is None else value


class Program(Step):
    """It has a `script` or a `file`. Any exit status but 0 fails the step."""

    connection: Name | None = None
    """An SSH connection. Without one, it runs on Headwater's machine, which takes the permission `local`."""
    script: Annotated[str | None, Verbatim] = None
    """Its text, in which nothing is substituted. Parameters reach it only as arguments and variables."""
    file: str | None = None
    """In place of a script: the path of one on its host. Whoever gives a parameter that stands in it chooses
    what runs. A local relative one starts from the YAML file.
    """
    arguments: Late[Annotated[list[str], BeforeValidator(_spread)]] = Field(default_factory=list)
    """They reach it as they are. A list gives an argument for each item."""
    environment: dict[Annotated[str, AfterValidator(_variable)], Annotated[str, BeforeValidator(_joined)]] = (
        Field(default_factory=dict)
    )
    """Variables, likewise."""
    folder: str | None = None
    """Where it starts; by default its user's home. A local relative one starts from the YAML file. A
    parameter that leaves it NULL or empty fails the step.
    """
    encoding: Late[Annotated[str, AfterValidator(_encoding)]] = "utf-8"
    """Of what it is given and what it prints."""
    timeout: Late[Annotated[str, AfterValidator(_timeout)] | None] = None
    """It then fails, and is ended with all that it started."""

    @property
    def is_local(self) -> bool:
        return self.connection is None

    @model_validator(mode="before")
    @classmethod
    def _beside_its_file(cls, data: Any, info: ValidationInfo) -> Any:
        if not (
            isinstance(data, dict) and not data.get("connection") and info.context and info.context.folder
        ):
            return data
        base = placeholders.escape(str(info.context.folder))
        relative = (
            (name, path)
            for name in ("file", "folder")
            if isinstance(path := data.get(name), str) and path and not path.startswith(("/", "~", "${"))
        )
        return data | {name: f"{base}/{path}" for name, path in relative}

    @model_validator(mode="before")
    @classmethod
    def _has_its_folder(cls, data: Any, info: ValidationInfo) -> Any:
        """A script that clears its folder must not find itself at home."""
        if info.context and info.context.bound and data.get("folder", "~") in (None, ""):
            raise invalid("the folder is NULL or empty; the home folder is written ~", "folder")
        return data

    @model_validator(mode="after")
    def _check(self) -> Self:
        if bool(self.script and self.script.strip()) == bool(self.file):
            raise invalid("give exactly one of script, file")
        return self


Interpreter = Annotated[str, AfterValidator(_interpreter)]


class Shell(Program):
    """Run a shell script. Its host needs a POSIX `sh`."""

    type: Literal["shell"] = "shell"
    interpreter: Annotated[Interpreter | None, Verbatim] = None
    """A command, such as `bash -e`. By default bash, or sh where there is none."""


class Python(Program):
    """Run a Python script. Its host needs a POSIX `sh`."""

    type: Literal["python"] = "python"
    interpreter: Annotated[Interpreter | None, Verbatim] = None
    """A command. By default `python3` on an SSH host, and else the Python that runs Headwater."""


class Bat(Program):
    """Run a batch file on a Windows host.

    It has not been run on a Windows host; only its quoting is tested. An argument cannot hold `"` or a line
    break. In the script, keep arguments in quotes, as in `"%~1"`.
    """

    type: Literal["bat"] = "bat"
    connection: Name
    """An SSH connection to a Windows host with OpenSSH and PowerShell."""
