"""Editing a draft in the user's own editor."""

import os
import shlex
import subprocess
import tempfile
from pathlib import Path

import typer

from headwater.cli.desk import Desk
from headwater.cli.lifecycle import yaml_text
from headwater.control.lifecycle import browsing, drafts
from headwater.control.lifecycle.reading import ResourceInfo
from headwater.control.lifecycle.submitting import submission_of
from headwater.control.workspace import open_workspace
from headwater.errors import DefinitionError, HeadwaterError
from headwater.spec.yaml_files import load


def edit(desk: Desk, ref: str) -> ResourceInfo:
    shown = desk.call(browsing.show_resource, ref)
    text = yaml_text(shown)
    # Only its owner can read it, since a password may be typed into it.
    with open_workspace() as workspace:
        descriptor, name = tempfile.mkstemp(".yaml", "edit-", workspace.settings.home)
    with os.fdopen(descriptor, "w", encoding="utf-8") as opened:
        opened.write(text)
    file, resource = Path(name), shown.resource

    def is_changed() -> bool:
        return file.exists() and file.read_bytes() != text.encode()

    try:
        _run_editor(file)
        if is_changed():
            resource = save_file(desk, resource.ref, file, resource.revision, Path.cwd())
    except (HeadwaterError, KeyboardInterrupt) as error:
        if not is_changed():
            file.unlink(missing_ok=True)
        elif isinstance(error, HeadwaterError):
            raise type(error)(f"{error}\nYour text is in {file}") from None
        else:
            typer.echo(f"Your text is in {file}", err=True)
        raise
    file.unlink(missing_ok=True)
    return resource


def save_file(desk: Desk, ref: str, file: Path, revision: int, base: Path | None = None) -> ResourceInfo:
    definitions = load([file], base=base)
    if len(definitions) != 1:
        raise DefinitionError(f"{file} must hold one definition")
    return desk.call(drafts.save_draft, ref, submission_of(definitions[0]), revision)


def _run_editor(file: Path) -> None:
    editor = os.environ.get("VISUAL") or os.environ.get("EDITOR") or "vi"
    try:
        status = subprocess.run([*shlex.split(editor), file]).returncode
    except (OSError, ValueError):
        raise DefinitionError(f'cannot start the editor "{editor}"; set EDITOR') from None
    if status:
        raise HeadwaterError(f"the editor ended with status {status}, so nothing is saved")
