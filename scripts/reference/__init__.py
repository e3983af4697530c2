"""Makes docs/reference from the models, the commands, the settings, the Python API and the routes."""

from pathlib import Path

from scripts.reference import commands, definitions, operations, python_api, settings

FOLDER = Path(__file__).parents[2] / "docs/reference"
_NOTICE = "<!-- Made from the code by `make docs`. Change the docstrings and help texts, not this file. -->"


def pages() -> dict[str, str]:
    """The text of each, by its file's name."""
    made = definitions.pages() | {
        "commands.md": commands.page(),
        "settings.md": settings.page(),
        "python.md": python_api.page(),
        "api.md": operations.page(),
    }
    return {name: "\n\n".join([_NOTICE, *filter(None, blocks)]) + "\n" for name, blocks in made.items()}


def outdated() -> list[str]:
    """The files that `make docs` would add, change or remove."""
    made, kept = pages(), {file.name: file.read_text(encoding="utf-8") for file in FOLDER.glob("*.md")}
    return sorted(name for name in made.keys() | kept.keys() if made.get(name) != kept.get(name))
