"""One transaction that changes definitions, and the steps that every change is made of."""

import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import cached_property
from typing import Annotated, Any

from pydantic import Field
from sqlalchemy import Connection

from headwater.control.access.actors import Actor
from headwater.control.access.rights import ACTIONS
from headwater.control.graph.feeding import tell_of_resource
from headwater.control.lifecycle.checking import check_references
from headwater.control.lifecycle.reading import Reading
from headwater.control.lifecycle.tree import Tree, names_in
from headwater.control.workspace import Workspace
from headwater.errors import Conflict, DefinitionError, Forbidden, Stale
from headwater.spec.apis.policies import ApiPolicy
from headwater.spec.base import Reference
from headwater.spec.bundles.blanks import plain_secrets
from headwater.spec.definitions import REACHING_KINDS, Definition
from headwater.spec.kinds import TASK_KINDS, family_of
from headwater.spec.passwords.sure import BLANK
from headwater.spec.quality.sharing import SHARED_KINDS
from headwater.spec.systems.finedb import READ_ONLY, FineDbConnection
from headwater.store import (
    audit,
    connection_tests,
    grants,
    replications,
    resources,
    secrets,
    stream_starts,
    streams,
    timers,
    versions,
)
from headwater.store.audit import Deed
from headwater.store.database import clock
from headwater.store.formats import pack_definition
from headwater.store.grants import Holder, Target
from headwater.store.resources import StoredResource
from headwater.store.versions import DRAFT

MAX_ROLLBACKS = 100
Message = Annotated[str, Field(max_length=10_000, description="What the new version changes.")]


class Editing(Reading):
    def __init__(self, workspace: Workspace, store: Connection, actor: Actor) -> None:
        super().__init__(workspace, store, actor)
        self.now = datetime.now(UTC)
        self._followed: dict[tuple[str, str, bool], StoredResource] = {}
        self._followed_ids: set[str] = set()

    @cached_property
    def tree(self) -> Tree:
        """Its own, since it may change it."""
        return Tree(self.store)

    @cached_property
    def _store_time(self) -> datetime:
        return clock(self.store)

    def follow(self, reference: Reference) -> StoredResource:
        """Thousands may name one connection. What is found holds until it is changed."""
        if (key := (reference.kind, reference.name, reference.only_reads)) not in self._followed:
            self._followed[key] = super().follow(reference)
            self._followed_ids.add(self._followed[key].id)
        return self._followed[key]

    def note(self, action: Deed, resource: StoredResource, detail: str = "") -> None:
        entry = audit.Entry(
            self.now, self.actor.name, action, resource.id, resource.kind, resource.name, detail
        )
        audit.append(self.store, entry)

    def note_of(self, action: Deed, subject_id: str, kind: str, name: str, detail: str = "") -> int:
        return audit.add(
            self.store, audit.Entry(self.now, self.actor.name, action, subject_id, kind, name, detail)
        )

    def revised(self, action: Deed, resource: StoredResource, detail: str = "") -> dict[str, Any]:
        """Note a change of a draft, and give the fields that make it a new revision."""
        entry = self.note_of(action, resource.id, resource.kind, resource.name, detail)
        return {"revision": _revision_of(entry), "updated_at": self.now, "updated_by": self.actor.name}

    def change(self, resource: StoredResource, **values: Any) -> StoredResource:
        if "offline" in values and resource.kind == "api_policy" and resource.in_force:
            self._check_may_lift(self.definition(resource, resource.in_force))
        changed = resources.change(self.store, resource.id, **values)
        if resource.id in self._followed_ids:
            self._followed, self._followed_ids = {}, set()
        if "offline" in values:
            self._tell_scheduler(changed)
        if "offline" in values or (_works_as_draft(changed) and values.keys() & {"revision", "deleted_at"}):
            tell_of_resource(self.store, changed)
        return changed

    def _check_may_lift(self, policy: Definition) -> None:
        if (
            isinstance(own := policy.resource, ApiPolicy)
            and own.scope == "global"
            and not self.rights.is_admin
        ):
            raise Forbidden(f'only an administrator may lift "{own.name}", a policy for every call')

    def _tell_scheduler(self, resource: StoredResource) -> None:
        """Of one that has come into force, or gone out of it."""
        if resource.kind in ("schedule", "event_schedule", "calendar"):
            from headwater.control.scheduling.arming import arm

            arm(self.store, resource, self.actor)
        if resource.kind == "replication" and resource.in_force:
            replications.put_in_force(self.store, resource.id, self.actor.name, self.actor.user_id)
        if resource.kind == "stream" and not resource.in_force:
            streams.ask_to_stop(self.store, resource.id, self.actor.name)
        # A calendar's own timer is locked first, as the scheduler does it.
        if resource.kind in (*TASK_KINDS, "calendar"):
            timers.look_again(self.store, resource.kind, resource.name, self._store_time)

    def check_free(self, kind: str, name: str) -> None:
        if taken := resources.find(self.store, family_of(kind), name):
            if taken.is_built_in:
                raise Conflict(f"{READ_ONLY}, and no other can have its name")
            raise Conflict(f'there is already a {taken.kind} "{name}"')
        if kind == "replication" and replications.named(self.store, name):
            advice = "; free the name with headwater replications delete"
            raise Conflict(f'there is already a replication "{name}", from the command line', advice=advice)
        if kind == "stream" and (namesake := streams.named(self.store, name)):
            from headwater.control.streams.holding import has_job

            last = stream_starts.last(self.store, namesake.id)
            if has_job(self.store, namesake) and not (last and last.is_batch):
                advice = "; stop it first with headwater streams stop"
                raise Conflict(f'a stream "{name}" is running from its file', advice=advice)
        # Its bearer would get their data, or as a tunnel their password.
        for user in [] if self.rights.is_admin else resources.naming(self.store, kind, name):
            if (user.in_force or user.kind == "connection") and "edit" not in self.rights.on(user):
                raise Forbidden(f'a {user.kind} that you may not edit still uses the name "{name}"')
        self.check_unclaimed(kind, name)

    def check_unclaimed(self, kind: str, name: str, since: datetime | None = None) -> None:
        """A call checks nobody's grants. So a deployed API or app would get whatever next bears a name."""
        naming = versions.naming(self.store, kind, name) if kind in ("connection", "api") else {}
        for user in (resources.get(self.store, own_id) for own_id in naming):
            is_served = user.kind in ("api", "app") and user.in_force in naming[user.id]
            is_later = not (since and user.deployed_at and user.deployed_at < since)
            if is_served and is_later and user.deployed_by != self.actor.name:
                who = user.ref if self.rights.on(user) else f"an {user.kind}"
                raise Conflict(
                    f'{who}, which {user.deployed_by} deployed, still uses the name "{name}" '
                    "and would get this one's data; take that offline first"
                )

    def folder(self, path: str) -> str:
        """The id of a folder that the actor may edit. It is made if it is missing."""
        if "edit" not in self.rights.on_folder(self.tree.nearest(path).id):
            raise Forbidden(f"you have no grant to edit the folder /{'/'.join(names_in(path))}")
        for made in self.tree.make(path):
            self.note_of("create", made.id, "folder", self.tree.path(made.id))
        return self.tree.nearest(path).id

    def create(
        self, definition: Definition, folder_id: str, *, edited: bool, detail: str = ""
    ) -> StoredResource:
        if definition.resource.kind in REACHING_KINDS:
            self.rights.need_to_connect(definition.resource.kind)
        self.rights.check_local(definition.resource)
        self.check_free(definition.resource.kind, definition.resource.name)
        resource_id = str(uuid.uuid4())
        entry = self.note_of(
            "create", resource_id, definition.resource.kind, definition.resource.name, detail
        )
        resource = resources.add(
            self.store,
            **resources.draft_fields(pack_definition(definition)),
            id=resource_id,
            kind=definition.resource.kind,
            folder_id=folder_id,
            revision=_revision_of(entry),
            edited=edited,
            has_changes=True,
            offline=False,
            created_at=self.now,
            created_by=self.actor.name,
            updated_at=self.now,
            updated_by=self.actor.name,
        )
        self._index_new(resource_id, DRAFT, definition)
        if definition.resource.kind == "connection" and not self.rights.is_admin:
            grants.replace(
                self.store, Holder(self.actor.user_id, None), Target(None, resource_id), list(ACTIONS)
            )
            self.rights.take(Target(None, resource_id))
        if _works_as_draft(resource):
            tell_of_resource(self.store, resource)
        return resource

    def save(
        self, resource: StoredResource, definition: Definition, *, edited: bool, detail: str = ""
    ) -> StoredResource:
        """Replace the draft. One that is written the same is no new revision, even on other lines."""
        packed, old = pack_definition(definition), self.packed(resource, DRAFT)
        if repr(packed["document"]) == repr(old["document"]) and packed.get("yaml") == old.get("yaml"):
            return resource if edited else self.change(resource, draft=packed, edited=False)
        if not same(packed, old):
            self.rights.check_local(definition.resource)
            if not resource.deployed_version:
                connection_tests.forget(self.store, resource.id)
        # A file keeps its own comments, so new ones there make no new version.
        is_like, latest = self.reads_the_same if edited else same, resource.latest_version
        self.index(resource.id, DRAFT, definition)
        return self.change(
            resource,
            **resources.draft_fields(packed),
            **self.revised("edit", resource, detail),
            edited=edited,
            has_changes=not (latest and is_like(packed, self.packed(resource, latest))),
        )

    def reads_the_same(self, one: Mapping[str, Any], other: Mapping[str, Any]) -> bool:
        """Comments count."""
        if not same(one, other) or one.get("yaml") == other.get("yaml"):
            return same(one, other)
        from headwater.control.lifecycle.texts import reviewed

        return reviewed(one, self.workspace.settings.home) == reviewed(other, self.workspace.settings.home)

    def check_saved(self, definition: Definition) -> None:
        """A draft may name what is missing. But a connection works as a draft, so it must own its tunnel."""
        if isinstance(definition.resource, FineDbConnection):
            raise DefinitionError(f"{READ_ONLY}; there can be no other of its type")
        if definition.resource.kind == "connection" and not self.rights.is_admin:
            check_references(self, definition)

    def publish(
        self, resource: StoredResource, message: str, draft: Definition | None = None
    ) -> StoredResource:
        """Freeze the draft as the next version, unless it is the latest one already. It may be at hand."""
        definition = draft or self.definition(resource, DRAFT)
        check_references(self, definition)
        if not resource.has_changes:
            return resource
        number = (resource.latest_version or 0) + 1
        packed = pack_definition(draft) if draft else self.packed(resource, DRAFT)
        versions.add(self.store, resource.id, number, packed, self.actor.name, message)
        self._index_new(resource.id, number, definition)
        self.note("publish", resource, f"version {number}" + (f": {message}" if message else ""))
        return self.change(resource, latest_version=number, has_changes=False)

    def deploy(self, resource: StoredResource, number: int, *, back: bool = False) -> StoredResource:
        if number == DRAFT:
            raise DefinitionError(f"{resource.ref} has no version to deploy; publish it first")
        check_references(self, definition := self.definition(resource, number))
        return self.put_in_force(resource, number, definition, back=back)

    def put_in_force(
        self, resource: StoredResource, number: int, definition: Definition, *, back: bool = False
    ) -> StoredResource:
        """A version whose references have just been checked."""
        self._check_secrets(resource, definition)
        if resource.in_force == number and not resource.deployed_control:
            return resource
        self.note("roll back" if back else "deploy", resource, f"version {number}")
        if resource.kind == "connection":
            connection_tests.forget(self.store, resource.id)
        if resource.deployed_control and (old := resource.deployed_version):
            self.index(resource.id, old, self.definition(resource, old))
        before = resource.deployed_before or []
        if back:
            before = before[:-1]
        elif resource.deployed_version and resource.deployed_version != number:
            before = [*before, resource.deployed_version][-MAX_ROLLBACKS:]
        return self.change(
            resource,
            deployed_version=number,
            deployed_before=before,
            offline=False,
            deployed_control=None,
            deployed_at=self.now,
            deployed_by=self.actor.name,
        )

    def _check_secrets(self, resource: StoredResource, definition: Definition) -> None:
        hint = "; give one, or save it as a draft and rotate its credential" * (resource.kind == "app")
        for name in definition.resource.needed_secrets():
            if name not in secrets.kept_for(self.store, resource.id, definition.resource.audience()):
                fault = tuple(name.split(".")), f'{resource.kind} "{resource.name}" has no {name}{hint}'
                raise definition.origin.error(definition.document(), [fault])
        document = definition.document()
        if blanks := [own for own in plain_secrets(document) if own.value == BLANK and not own.is_remark]:
            wanted = f"is still {BLANK}, as an export left it; write the value there"
            raise definition.origin.error(document, [(own.path, f"{own.place} {wanted}") for own in blanks])

    def _index_new(self, resource_id: str, number: int, definition: Definition) -> None:
        if not definition.unfinished:
            versions.add_uses(
                self.store, resource_id, number, ((r.kind, r.name) for r in definition.references)
            )

    def index(self, resource_id: str, number: int, definition: Definition, *others: Definition) -> None:
        # What an unfinished draft uses is taken to be what it last did.
        if definition.unfinished:
            return
        used = ((r.kind, r.name) for one in (definition, *others) for r in one.references)
        versions.set_uses(self.store, resource_id, number, used)


def _revision_of(entry: int) -> int:
    """No revision comes twice, even when a name passes to another resource. 1 is from before the log."""
    return entry + 1


def _works_as_draft(resource: StoredResource) -> bool:
    return resource.kind in ("connection", *SHARED_KINDS) and not resource.deployed_version


@contextmanager
def editing(workspace: Workspace, actor: Actor) -> Iterator[Editing]:
    with workspace.store.editing() as store:
        yield Editing(workspace, store, actor)


def check_revision(resource: StoredResource, revision: int | None) -> None:
    if revision is not None and revision != resource.revision:
        raise Stale(
            f"{resource.updated_by} changed {resource.ref} at {resource.updated_at:%Y-%m-%d %H:%M:%S} UTC; "
            f"it is now at revision {resource.revision}, not {revision}"
        )


def same(one: Mapping[str, Any], other: Mapping[str, Any]) -> bool:
    """Whether they do the same."""

    def logic(packed: Mapping[str, Any]) -> str:
        # The order of a node's columns counts, and equal dicts may differ in it.
        fields = {name: value for name, value in packed["document"].items() if name != "positions"}
        return repr([fields, packed.get("unfinished") and packed["yaml"]])

    return logic(one) == logic(other)
