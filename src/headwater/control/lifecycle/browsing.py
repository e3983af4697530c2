"""Reads resources, folders and their history. Nothing that it gives holds a secret."""

import difflib
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

from headwater.control.lifecycle.editing import Reading, check_kind, reading, split_ref
from headwater.control.lifecycle.usage import User, users_of
from headwater.control.workspace import Workspace
from headwater.errors import DefinitionError
from headwater.spec.definitions import define
from headwater.spec.yaml_writing import to_yaml
from headwater.store import audit, resources, secrets, versions
from headwater.store.resources import StoredResource
from headwater.store.versions import DRAFT, Version

Which: TypeAlias = int | Literal["draft", "deployed", "latest"]


@dataclass(frozen=True)
class Listed:
    resource: StoredResource
    folder: str


@dataclass(frozen=True)
class Shown:
    resource: StoredResource
    folder: str
    document: dict[str, Any]
    secrets: list[str]
    """The names of those that are set."""

    @property
    def yaml(self) -> str:
        return to_yaml(self.document)


def list_resources(
    workspace: Workspace,
    *,
    kind: str | None = None,
    folder: str | None = None,
    search: str = "",
    editor: str | None = None,
    recent: bool = False,
    limit: int | None = None,
) -> list[Listed]:
    """Those in a folder or below it, whose name and description have all the words. In the tree's order."""
    with reading(workspace) as read:
        order = {inner.id: rank for rank, inner in enumerate(read.tree.below(read.tree.find(folder or "")))}
        found = resources.listed(
            read.store,
            kind=kind and check_kind(kind),
            folder_ids=order if folder else None,
            words=search.split(),
            editor=editor,
            recent=recent,
            limit=limit if recent else None,
        )
        if not recent:
            found = sorted(found, key=lambda resource: order[resource.folder_id or ""])[:limit]
        return [_listed(read, resource) for resource in found]


def list_folders(workspace: Workspace) -> list[tuple[str, str]]:
    """The path and description of each, in the tree's order."""
    with reading(workspace) as read:
        return [
            (read.tree.path(folder.id), folder.description) for folder in read.tree.below(read.tree.find(""))
        ]


def list_bin(workspace: Workspace) -> list[Listed]:
    with reading(workspace) as read:
        return [_listed(read, resource) for resource in resources.binned(read.store)]


def show(workspace: Workspace, ref: str, which: Which = "draft") -> Shown:
    with reading(workspace) as read:
        resource = read.find(ref)
        document = _document(read, resource, which)
        kept = secrets.kept_for(read.store, resource.id, define(document).resource.audience())
        return Shown(resource, _listed(read, resource).folder, document, sorted(kept))


def history(workspace: Workspace, ref: str) -> tuple[StoredResource, list[Version]]:
    with reading(workspace) as read:
        resource = read.find(ref)
        return resource, versions.listed(read.store, resource.id)


def diff(workspace: Workspace, ref: str, old: Which, new: Which) -> str:
    """A unified diff of the YAML, which is empty if the two are the same."""
    with reading(workspace) as read:
        resource = read.find(ref)
        before, after = (to_yaml(_document(read, resource, which)).split("\n") for which in (old, new))
    was, now = (
        f"{resource.ref} {f'version {which}' if isinstance(which, int) else which}" for which in (old, new)
    )
    return "".join(
        f"{line}\n" for line in difflib.unified_diff(before[:-1], after[:-1], was, now, lineterm="")
    )


def users(workspace: Workspace, ref: str) -> list[User]:
    with reading(workspace) as read:
        return users_of(read, read.find(ref))


def audit_log(workspace: Workspace, ref: str | None, actor: str | None, limit: int) -> list[audit.Entry]:
    with reading(workspace) as read:
        return audit.latest(read.store, limit, _subject(read, ref) if ref else None, actor)


def _subject(read: Reading, ref: str) -> str:
    """A resource, or one that was deleted or renamed."""
    kinds, name = split_ref(ref)
    gone = not resources.named(read.store, kinds, name) and audit.last_bearer(read.store, kinds, name)
    return gone or read.find(ref).id


def which_version(text: str) -> Which:
    if text.isdecimal() and len(text) < 10 and int(text):
        return int(text)
    named: tuple[Which, ...] = ("draft", "deployed", "latest")
    if text not in named:
        raise DefinitionError(f'"{text}" is no version; give a number, or draft, deployed or latest')
    return named[named.index(text)]


def _listed(read: Reading, resource: StoredResource) -> Listed:
    return Listed(
        resource, read.tree.path(resource.folder_id) if resource.folder_id else resource.deleted_from or "/"
    )


def _document(read: Reading, resource: StoredResource, which: Which) -> dict[str, Any]:
    named = {"draft": DRAFT, "deployed": resource.deployed_version, "latest": resource.latest_version}
    if (number := which if isinstance(which, int) else named[which]) is None:
        raise DefinitionError(f"{resource.ref} has no {which} version")
    return read.document(resource, number, as_deployed=which == "deployed")
