"""One transaction that reads definitions for one actor. What the actor may not view does not exist."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, fields
from datetime import datetime
from functools import cached_property
from typing import Annotated, Any

from pydantic import Field
from sqlalchemy import Connection

from headwater.control.access.actors import Actor
from headwater.control.access.rights import Rights
from headwater.control.lifecycle.tree import Tree, names_in, tree_to_read
from headwater.control.workspace import Workspace
from headwater.errors import DefinitionError, NotFound, suggestion
from headwater.spec.base import Reference
from headwater.spec.definitions import KINDS, Definition
from headwater.spec.kinds import TASK, TASK_KINDS, kinds_in
from headwater.store import resources, versions
from headwater.store.folders import Folder
from headwater.store.formats import document_in, unpack_definition
from headwater.store.grants import Action
from headwater.store.resources import StoredResource
from headwater.store.versions import DRAFT

Ref = Annotated[str, Field(max_length=200, description="`KIND:NAME`, or a name that only one kind has.")]
FolderPath = Annotated[str, Field(max_length=3000, description="Such as `/Sales/Nightly`. The top is `/`.")]


@dataclass(frozen=True)
class ResourceInfo:
    id: str
    kind: str
    name: str
    description: str
    folder: str
    revision: int
    """Names this state of the draft and its secrets. An editor sends back the one that it started from."""
    latest_version: int | None
    has_changes: bool
    """The draft differs from the latest version."""
    deployed_version: int | None
    offline: bool
    deployed_control: Mapping[str, Any] | None
    rollback_version: int | None
    """What a rollback would deploy."""
    created_at: datetime
    created_by: str
    updated_at: datetime
    updated_by: str
    deployed_at: datetime | None
    deployed_by: str | None
    deleted_at: datetime | None
    deleted_by: str | None
    type: str | None
    """Of a connection or a channel."""
    may: list[Action]

    @property
    def ref(self) -> str:
        return f"{self.kind}/{self.name}"

    @property
    def in_force(self) -> int | None:
        return None if self.offline else self.deployed_version


_AS_STORED = {field.name for field in fields(ResourceInfo)} & {field.name for field in fields(StoredResource)}


class Reading:
    def __init__(self, workspace: Workspace, store: Connection, actor: Actor) -> None:
        self.workspace, self.store, self.actor = workspace, store, actor
        self.rights = Rights(store, actor, lambda: self.tree)

    @cached_property
    def tree(self) -> Tree:
        return tree_to_read(self.workspace, self.store)

    def find(self, ref: str, action: Action = "view", *, kind: str | None = None) -> StoredResource:
        """A resource by `NAME`, `KIND/NAME` or `KIND:NAME`, on which the actor has that grant."""
        kinds, name = _of_kind(ref, kind) if kind else split_ref(ref)
        found = [r for r in resources.named(self.store, kinds, name) if self.rights.on(r)]
        if len(found) > 1:
            raise DefinitionError(
                f'"{name}" is several things; say {" or ".join(sorted(r.ref for r in found))}'
            )
        if not found:
            raise self.missing(kinds, name)
        self.rights.need(action, found[0])
        return found[0]

    def missing(self, kinds: list[str], name: str) -> NotFound:
        what = kinds[0] if len(kinds) == 1 else TASK if kinds == list(TASK_KINDS) else "resource"
        if any(r.kind in kinds and self.rights.on(r) for r in resources.binned(self.store, name)):
            advice = "; bring it back with headwater bin restore"
            return NotFound(f'the {what} "{name}" is in the recycle bin', advice=advice)
        hint = suggestion(name, resources.names(self.store, self.rights.scope, kinds))
        if not self.rights.is_admin:
            return NotFound(f'no {what} "{name}" that you may view.{hint}')
        return NotFound(
            f'no {what} "{name}".{hint}',
            advice="" if hint else " Define it, and load it with headwater apply.",
        )

    def find_folder(self, path: str, action: Action | None = None) -> Folder:
        folder = self.tree.nearest("")
        for name in names_in(path):
            inner = self.tree.child(folder.id, name)
            if inner is None or not self.rights.sees_folder(inner.id):
                hint = suggestion(name, [other.name for other in self.folders_in(folder.id)])
                raise NotFound(f'no folder "{name}" in {self.tree.path(folder.id)}.{hint}')
            folder = inner
        if action:
            self.rights.need_folder(action, folder.id)
        return folder

    def folders_in(self, folder_id: str) -> list[Folder]:
        return [folder for folder in self.tree.children(folder_id) if self.rights.sees_folder(folder.id)]

    def info(self, resource: StoredResource) -> ResourceInfo:
        return ResourceInfo(
            **{name: getattr(resource, name) for name in _AS_STORED},
            folder=self.tree.path(resource.folder_id) if resource.folder_id else resource.deleted_from or "/",
            rollback_version=resource.deployed_before[-1] if resource.deployed_before else None,
            may=self.rights.on(resource),
        )

    def packed(self, resource: StoredResource, number: int) -> Mapping[str, Any]:
        if number == DRAFT:
            return resources.draft_of(self.store, resource.id)
        if not 0 < number <= (resource.latest_version or 0):
            known = (
                f"its versions are 1 to {resource.latest_version}"
                if resource.latest_version
                else "it has none"
            )
            raise NotFound(f"{resource.ref} has no version {number}; {known}")
        return versions.definition_of(self.store, resource.id, number)

    def document(self, resource: StoredResource, number: int, *, as_deployed: bool) -> dict[str, Any]:
        """With `as_deployed`, its control has the changes that were made since."""
        return document_in(self.packed(resource, number), resource.deployed_control if as_deployed else None)

    def definition(self, resource: StoredResource, number: int) -> Definition:
        """Without its secrets."""
        return unpack_definition(self.packed(resource, number), {})

    def check_finished(self, definition: Definition) -> None:
        if definition.unfinished:
            from headwater.spec.yaml_files import load_texts

            load_texts([("the draft", definition.text or "")], self.workspace.settings.home)
            raise DefinitionError(
                f'the draft of "{definition.resource.name}" was saved unfinished; save it again'
            )

    def follow(self, reference: Reference) -> StoredResource:
        try:
            return self.find(reference.name, needed_for(reference), kind=reference.kind)
        except NotFound as error:
            if not reference.hint or "Did you mean" in error.message or "recycle bin" in error.message:
                raise
            raise NotFound(f"{error.message.partition('.')[0]}.{reference.hint}") from None


@contextmanager
def reading(workspace: Workspace, actor: Actor) -> Iterator[Reading]:
    with workspace.store.reading() as store:
        yield Reading(workspace, store, actor)


def needed_for(reference: Reference) -> Action:
    return "view" if reference.only_reads else "run"


def split_ref(ref: str) -> tuple[list[str], str]:
    kind, found, name = ref.replace(":", "/").rpartition("/")
    return list(map(check_kind, kinds_in(kind))) if found else list(KINDS), name


def _of_kind(ref: str, family: str) -> tuple[list[str], str]:
    for kind in kinds_in(family):
        if ref.startswith((f"{kind}/", f"{kind}:")):
            return [kind], ref[len(kind) + 1 :]
    return list(kinds_in(family)), ref


def check_kind(kind: str) -> str:
    if kind not in KINDS:
        raise DefinitionError(f'unknown kind "{kind}".{suggestion(kind, KINDS)}')
    return kind
