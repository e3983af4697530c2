"""Definitions as callers send them: as data or as YAML. The server's environment fills in nothing."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Annotated, Any

from pydantic import Field

from headwater.control.access.actors import Actor
from headwater.control.lifecycle.checking import check_references
from headwater.control.lifecycle.reading import reading
from headwater.control.paging import Number
from headwater.control.workspace import Workspace
from headwater.errors import DefinitionError, Forbidden, Problem
from headwater.spec.base import filled_in
from headwater.spec.definitions import SECRET_KINDS, Definition, Origin, define
from headwater.spec.yaml_writing import to_yaml
from headwater.store.secrets import digest

MAX_YAML = 500_000
"""Characters in one request. The parser reads about 100,000 a second."""
_NOWHERE = {"connection": "unfinished", "table": "unfinished"}
_STAND_INS: dict[str, dict[str, Any]] = {
    "workflow": {"steps": [{"name": "unfinished", "type": "noop"}]},
    # Not SQL, which takes a permission.
    "stream": {
        "nodes": [
            {"name": "read", "type": "read", "source": _NOWHERE},
            {"name": "write", "type": "write", "input": "read", "target": _NOWHERE},
        ]
    },
}


@dataclass(frozen=True)
class Submission:
    """Either a `document` or `yaml`. Both may hold secrets, which no reply ever does."""

    document: dict[str, Any] | None = field(default=None, repr=False)
    yaml: str | None = field(default=None, repr=False)
    file: Annotated[str | None, Field(max_length=1000)] = None
    """What errors call it."""
    lines: dict[str, Number] = field(default_factory=dict)
    """For a document, the line of each field in that file, by its path with `/` between the keys."""
    text: Annotated[str | None, Field(max_length=MAX_YAML)] = field(default=None, repr=False)
    """For a document, its YAML as it was written, so that comments are kept."""


@dataclass(frozen=True)
class Fault:
    path: list[str | int]
    line: int | None
    message: str


@dataclass(frozen=True)
class Checked:
    problems: list[Fault]
    """With any, it cannot be published."""
    document: dict[str, Any] | None
    """Without its secrets. None if it cannot be saved either."""
    yaml: str | None
    secrets: list[str]
    """The names of those that it holds."""
    audience: str | None
    """Stands for the server and user that its secrets go to."""


def submission_of(definition: Definition) -> Submission:
    document = filled_in(definition.document(), definition.resource.secrets())
    text = definition.text if len(definition.text or "") <= MAX_YAML else None
    return Submission(document, None, definition.origin.file, dict(definition.origin.lines), text)


def definitions_in(workspace: Workspace, submissions: Sequence[Submission]) -> list[Definition]:
    """Relative paths start from Headwater's home."""
    home, found = workspace.settings.home, []
    if any((given.document is None) == (given.yaml is None) for given in submissions):
        raise DefinitionError("give a definition as either document or yaml")
    if texts := [(given.file or "", given.yaml) for given in submissions if given.yaml is not None]:
        from headwater.spec.yaml_files import load_texts

        if sum(len(text) for _, text in texts) > MAX_YAML:
            raise DefinitionError(f"one request holds at most {MAX_YAML:,} characters of YAML")
        found += load_texts(texts, home)
    for given in (given for given in submissions if given.document is not None):
        definition = define(given.document, Origin(given.file, given.lines), home)
        is_secret = definition.resource.kind in SECRET_KINDS
        found.append(definition if is_secret else replace(definition, text=given.text))
    seen = set()
    for resource in (definition.resource for definition in found):
        if (resource.kind, resource.name) in seen:
            raise DefinitionError(f'{resource.kind} "{resource.name}" is given twice')
        seen.add((resource.kind, resource.name))
    return found


def definition_in(workspace: Workspace, submission: Submission) -> Definition:
    found = definitions_in(workspace, [submission])
    if len(found) != 1:
        raise DefinitionError(f"{submission.file or 'the YAML'} must hold one definition")
    return found[0]


def draft_in(workspace: Workspace, submission: Submission, *, unfinished: bool) -> Definition:
    """With `unfinished`, the YAML of a workflow or a stream needs only its syntax, kind and name."""
    from headwater.spec.yaml_files import heading_of

    try:
        return definition_in(workspace, submission)
    except DefinitionError:
        text = submission.yaml
        if not (unfinished and text and len(text) <= MAX_YAML):
            raise
        if (heading := heading_of(text)).get("kind") not in _STAND_INS:
            raise
    stand_in = define({**heading, **_STAND_INS[heading["kind"]]})
    return replace(stand_in, text=text, unfinished=True)


def check_definition(workspace: Workspace, actor: Actor, definition: Submission) -> Checked:
    """Find the faults of a definition, and give it in both forms. Nothing is saved."""
    try:
        found = definition_in(workspace, definition)
        with reading(workspace, actor) as read:
            # Its paths are resolved by now, and would tell of the server's files.
            read.rights.check_local(found.resource)
            problems = []
            try:
                check_references(read, found)
            except (DefinitionError, Forbidden) as error:
                problems = faults_of(error)
    except (DefinitionError, Forbidden) as error:
        return Checked(faults_of(error), None, None, [], None)
    document, resource = found.document(), found.resource
    yaml = found.text or to_yaml(document)
    return Checked(problems, document, yaml, sorted(resource.secrets()), digest(resource.audience()))


def faults_of(error: DefinitionError | Forbidden) -> list[Fault]:
    problems = error.problems or [Problem((), None, error.message)]
    return [Fault(list(path), line, message) for path, line, message in problems]
