"""A resource's secrets, which are kept for each server and user that its drafts and versions name."""

from collections.abc import Collection, Mapping
from typing import TYPE_CHECKING

from headwater.control.lifecycle.reading import Reading
from headwater.errors import Conflict, DefinitionError, HeadwaterError
from headwater.spec.apis.apps import App
from headwater.spec.base import Resource
from headwater.spec.clock import duration_of
from headwater.store import connection_tests, resources, secrets
from headwater.store.apis import credentials
from headwater.store.apis.credentials import Retired
from headwater.store.resources import StoredResource
from headwater.store.secrets import Secret
from headwater.store.versions import DRAFT

if TYPE_CHECKING:
    from headwater.control.lifecycle.editing import Editing

_USE_THE_KEY = (
    "put that key in secret.key or HEADWATER_SECRET_KEY, or if it is lost, apply again with --force"
)


def opened(read: Reading, stored: StoredResource, resource: Resource) -> dict[str, str]:
    """The secrets of `resource`, which is the draft or a version of `stored`."""
    found = {}
    for field, secret in secrets.kept_for(read.store, stored.id, resource.audience()).items():
        if (value := _open(read, stored.id, field, secret.sealed)) is None:
            raise HeadwaterError(
                f"the {field} of {stored.ref} was encrypted with another key; {_USE_THE_KEY}"
            )
        found[field] = value
    return found


def check_whole(resource: Resource) -> None:
    """For one that is about to be used. A deploy checks this too, but a file or a draft has had none."""
    for name in (name for name in resource.needed_secrets() if name not in resource.secrets()):
        raise DefinitionError(f'{resource.kind} "{resource.name}" has no {name}')


def keep(
    edit: "Editing",
    stored: StoredResource,
    new: Resource,
    *,
    edited: bool,
    force: bool = False,
    clear: Collection[str] = (),
) -> StoredResource:
    """Store the secrets of `new`. A file removes all that it leaves out; an edit, those in `clear`."""
    given, before = new.secrets(), secrets.kept_for(edit.store, stored.id, new.audience())
    values = {field: _open(edit, stored.id, field, secret.sealed) for field, secret in before.items()}
    changed = {field for field, value in given.items() if values.get(field) != value}
    changed |= (before.keys() & clear if edited or new.keeps_secrets else before.keys()) - given.keys()
    # A store has one key. Sealing under a second would lock out all who share the first.
    if (
        changed
        and not (force and edit.rights.is_admin)
        and (None in values.values() or not _has_the_key(edit))
    ):
        raise Conflict(f"the store's secrets were encrypted with another key; {_USE_THE_KEY}")
    if not (edited or force) and (lost := sorted(f for f in changed if f in before and before[f].edited)):
        raise Conflict(
            f"the {lost[0]} of {stored.ref} was changed in an edit", advice="; --force replaces it"
        )
    after = {
        field: Secret(s.sealed, s.edited and (edited or field not in given))
        for field, s in before.items()
        if field not in changed
    }
    for field in changed & given.keys():
        after[field] = Secret(edit.workspace.vault.seal(given[field], f"{stored.id}/{field}"), edited)
    if after != before:
        secrets.replace(edit.store, stored.id, new.audience(), after)
    if not changed:
        return stored
    connection_tests.forget(edit.store, stored.id)
    if isinstance(new, App):
        _hand_over(
            edit, stored, new, {field: before[field] for field in changed & given.keys() & before.keys()}
        )
    return edit.change(stored, **edit.revised("set secret", stored, ", ".join(sorted(changed))))


def _hand_over(edit: "Editing", stored: StoredResource, new: App, replaced: Mapping[str, Secret]) -> None:
    """Whoever sets an app's credential can call all that it is granted."""
    for used in edit.definition(stored, stored.deployed_version or DRAFT).resource.references():
        if stored.deployed_version and (api := resources.find(edit.store, used.kind, used.name)):
            edit.rights.need("run", api)
    for field, secret in replaced.items():
        until = edit.now + duration_of(new.auth.overlap)
        credentials.retire(edit.store, Retired(stored.id, field, secret.sealed, until))


def follow(edit: "Editing", stored: StoredResource, before: Resource, after: Resource) -> None:
    """Carry secrets over to the same audience under a new name."""
    kept = secrets.kept_for(edit.store, stored.id, before.audience())
    if kept and before.audience() != after.audience():
        secrets.replace(edit.store, stored.id, before.audience(), {})
        secrets.replace(edit.store, stored.id, after.audience(), kept)


def _open(read: Reading, resource_id: str, field: str, sealed: bytes) -> str | None:
    return read.workspace.vault.open(sealed, f"{resource_id}/{field}")


def _has_the_key(read: Reading) -> bool:
    # Nearly always the first shows it.
    first = secrets.listed(read.store, limit=1)
    if not first or _open(read, *first[0]) is not None:
        return True
    return any(_open(read, *secret) is not None for secret in secrets.listed(read.store))
