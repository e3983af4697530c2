"""One transaction on the definitions, and the steps that every use case is made of."""

import getpass
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import cached_property
from typing import Any

from sqlalchemy import Connection

from headwater.control.lifecycle.tree import Tree
from headwater.control.workspace import Workspace
from headwater.errors import Conflict, DefinitionError, suggestion
from headwater.spec.definitions import KINDS, Definition
from headwater.store import audit, connection_tests, resources, versions
from headwater.store.formats import pack_definition, readable, unpack_definition
from headwater.store.resources import StoredResource
from headwater.store.versions import DRAFT

MAX_ROLLBACKS = 100


def local_actor() -> str:
    """Who is at the command line."""
    try:
        user = getpass.getuser()
    except (KeyError, OSError):
        user = "unknown"
    return f"{user.encode(errors='replace').decode()[:100]} (local)"


class Reading:
    def __init__(self, workspace: Workspace, store: Connection) -> None:
        self.workspace, self.store = workspace, store

    @cached_property
    def tree(self) -> Tree:
        return Tree(self.store)

    def find(self, ref: str) -> StoredResource:
        """A resource by `NAME` or `KIND/NAME`."""
        kinds, name = split_ref(ref)
        found = resources.named(self.store, kinds, name)
        if len(found) > 1:
            raise DefinitionError(
                f'"{name}" is several things; say {" or ".join(sorted(r.ref for r in found))}'
            )
        if not found:
            raise DefinitionError(self.missing(kinds, name))
        return found[0]

    def missing(self, kinds: list[str], name: str) -> str:
        what = kinds[0] if len(kinds) == 1 else "resource"
        if any(r.name == name and r.kind in kinds for r in resources.binned(self.store)):
            return f'the {what} "{name}" is in the recycle bin; bring it back with headwater bin restore'
        hint = suggestion(name, resources.names(self.store, *kinds))
        return f'no {what} "{name}".{hint or " Define it, and load it with headwater apply."}'

    def packed(self, resource: StoredResource, number: int) -> Mapping[str, Any]:
        if number == DRAFT:
            return resources.draft_of(self.store, resource.id)
        if not 0 < number <= (resource.latest_version or 0):
            known = (
                f"its versions are 1 to {resource.latest_version}"
                if resource.latest_version
                else "it has none"
            )
            raise DefinitionError(f"{resource.ref} has no version {number}; {known}")
        return versions.definition_of(self.store, resource.id, number)

    def document(self, resource: StoredResource, number: int, *, as_deployed: bool) -> dict[str, Any]:
        """With `as_deployed`, its control has the changes that were made since."""
        document = dict(readable(self.packed(resource, number))["document"])
        if as_deployed and resource.deployed_control:
            document["control"] = {**document.get("control", {}), **resource.deployed_control}
        return document

    def definition(self, resource: StoredResource, number: int) -> Definition:
        """Without its secrets."""
        return unpack_definition(self.packed(resource, number), {})

    def check_references(self, definition: Definition) -> None:
        problems = {
            (kind, name): definition.explain(path, self.missing([kind], name))
            for kind, name, path in reversed(definition.resource.references())
            if resources.find(self.store, kind, name) is None
        }
        if problems:
            raise DefinitionError("\n".join(reversed(problems.values())))


class Editing(Reading):
    def __init__(self, workspace: Workspace, store: Connection, actor: str) -> None:
        super().__init__(workspace, store)
        self.actor, self.now = actor, datetime.now(UTC)

    def note(self, action: str, resource: StoredResource, detail: str = "") -> None:
        self.note_of(action, resource.id, resource.kind, resource.name, detail)

    def note_of(self, action: str, subject_id: str, kind: str, name: str, detail: str = "") -> int:
        return audit.add(
            self.store, audit.Entry(self.now, self.actor, action, subject_id, kind, name, detail)
        )

    def revised(self, action: str, resource: StoredResource, detail: str = "") -> dict[str, Any]:
        """Note a change of a draft, and give the fields that make it a new revision."""
        entry = self.note_of(action, resource.id, resource.kind, resource.name, detail)
        # No revision comes twice, even when a name passes to another resource. 1 is from before the log.
        return {"revision": entry + 1, "updated_at": self.now, "updated_by": self.actor}

    def change(self, resource: StoredResource, **values: Any) -> StoredResource:
        resources.change(self.store, resource.id, **values)
        return resources.get(self.store, resource.id)

    def check_free(self, kind: str, name: str) -> None:
        if resources.find(self.store, kind, name):
            raise Conflict(f'there is already a {kind} "{name}"')

    def folder(self, path: str) -> str:
        """The id of a folder, which is made if it is missing."""
        for made in self.tree.make(path):
            self.note_of("create", made.id, "folder", self.tree.path(made.id))
        return self.tree.find(path).id

    def create(
        self, definition: Definition, folder_id: str, *, edited: bool, detail: str = ""
    ) -> StoredResource:
        self.check_free(definition.resource.kind, definition.resource.name)
        resource_id = str(uuid.uuid4())
        resources.add(
            self.store,
            **resources.draft_fields(pack_definition(definition)),
            id=resource_id,
            kind=definition.resource.kind,
            folder_id=folder_id,
            position=resources.next_position(self.store, folder_id),
            revision=1,
            edited=edited,
            has_changes=True,
            offline=False,
            created_at=self.now,
            created_by=self.actor,
            updated_at=self.now,
            updated_by=self.actor,
        )
        self.index(resource_id, DRAFT, definition)
        resource = resources.get(self.store, resource_id)
        return self.change(resource, **self.revised("create", resource, detail))

    def save(
        self, resource: StoredResource, definition: Definition, *, edited: bool, detail: str = ""
    ) -> StoredResource:
        """Replace the draft. One that says the same is no new revision, though its lines may have moved."""
        packed = pack_definition(definition)
        if same(packed, self.packed(resource, DRAFT)):
            return resource if edited else self.change(resource, draft=packed, edited=False)
        if not resource.deployed_version:
            connection_tests.forget(self.store, resource.id)
        latest = resource.latest_version
        self.index(resource.id, DRAFT, definition)
        return self.change(
            resource,
            **resources.draft_fields(packed),
            **self.revised("edit", resource, detail),
            edited=edited,
            has_changes=not (latest and same(packed, self.packed(resource, latest))),
        )

    def publish(self, resource: StoredResource, message: str) -> StoredResource:
        """Freeze the draft as the next version, unless it is the latest one already."""
        definition = self.definition(resource, DRAFT)
        self.check_references(definition)
        if not resource.has_changes:
            return resource
        number = (resource.latest_version or 0) + 1
        versions.add(self.store, resource.id, number, self.packed(resource, DRAFT), self.actor, message)
        self.index(resource.id, number, definition)
        self.note("publish", resource, f"version {number}" + (f": {message}" if message else ""))
        return self.change(resource, latest_version=number, has_changes=False)

    def deploy(self, resource: StoredResource, number: int, *, back: bool = False) -> StoredResource:
        if number == DRAFT:
            raise DefinitionError(f"{resource.ref} has no version to deploy; publish it first")
        self.check_references(self.definition(resource, number))
        if resource.in_force == number and not resource.deployed_control:
            return resource
        self.note("roll back" if back else "deploy", resource, f"version {number}")
        connection_tests.forget(self.store, resource.id)
        before = resource.deployed_before or []
        if back:
            before = before[:-1]
        elif resource.deployed_version and resource.deployed_version != number:
            before = [*before, resource.deployed_version][-MAX_ROLLBACKS:]
        return self.change(
            resource, deployed_version=number, deployed_before=before, offline=False, deployed_control=None
        )

    def index(self, resource_id: str, number: int, definition: Definition) -> None:
        used = ((kind, name) for kind, name, _ in definition.resource.references())
        versions.set_uses(self.store, resource_id, number, used)


@contextmanager
def reading(workspace: Workspace) -> Iterator[Reading]:
    with workspace.store.reading() as store:
        yield Reading(workspace, store)


@contextmanager
def editing(workspace: Workspace, actor: str) -> Iterator[Editing]:
    with workspace.store.editing() as store:
        yield Editing(workspace, store, actor)


def split_ref(ref: str) -> tuple[list[str], str]:
    kind, found, name = ref.rpartition("/")
    return [check_kind(kind)] if found else list(KINDS), name


def check_kind(kind: str) -> str:
    if kind not in KINDS:
        raise DefinitionError(f'unknown kind "{kind}".{suggestion(kind, KINDS)}')
    return kind


def check_revision(resource: StoredResource, revision: int | None) -> None:
    if revision is not None and revision != resource.revision:
        raise Conflict(
            f"{resource.updated_by} changed {resource.ref} at {resource.updated_at:%Y-%m-%d %H:%M:%S} UTC; "
            f"it is now at revision {resource.revision}, not {revision}"
        )


def same(one: Mapping[str, Any], other: Mapping[str, Any]) -> bool:
    # The order of a node's columns counts, and equal dicts may differ in it.
    return repr(one["document"]) == repr(other["document"])
