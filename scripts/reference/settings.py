"""The page on settings."""

from dataclasses import fields

from headwater.control.settings import Settings
from headwater.spec.descriptions import field_descriptions
from scripts.reference.markdown import prose, table, value

_INTRODUCTION = """# Settings

A setting is a variable such as `HEADWATER_MEMORY_LIMIT`, or else a line of `headwater.toml` in
[Headwater's home](../production.md#layout). `HEADWATER_HOME` says where that is."""


def meanings() -> dict[str, str | None]:
    described = field_descriptions(Settings)
    return {own.name: described.get(own.name) for own in fields(Settings) if own.name != "home"}


def page() -> list[str]:
    rows = ((f"`{name}`", value(getattr(Settings, name)), prose(text)) for name, text in meanings().items())
    return [_INTRODUCTION, table(("Setting", "Default", "Meaning"), rows)]
