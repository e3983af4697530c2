"""Which secrets an import sets, and which are still wanted. It removes none."""

from collections.abc import Mapping
from typing import Any

from headwater.control.bundles.matching import Item
from headwater.control.bundles.writing import blanked_document
from headwater.control.lifecycle.reading import Reading
from headwater.control.lifecycle.rewriting import Changes
from headwater.control.lifecycle.secrecy import opened
from headwater.errors import Conflict
from headwater.spec.bundles.blanks import plain_secrets, writing
from headwater.spec.definitions import SECRET_KINDS, define
from headwater.spec.passwords.sure import BLANK
from headwater.store import secrets
from headwater.store.versions import DRAFT


def weigh_secrets(read: Reading, item: Item, document: Mapping[str, Any]) -> Changes:
    """`document` is the bundle's, in the names of this workspace. Gives what fills its blanks."""
    if item.incoming.kind in SECRET_KINDS:
        _weigh_sealed(read, item, document)
    if not (theirs := plain_secrets(document)):
        return {}
    ours, values = _plain_here(read, item, document), []
    for secret in theirs:
        kept = ours.get(secret.identity, BLANK)
        values.append(kept if secret.value == BLANK else secret.value)
        if secret.is_remark:
            continue
        if secret.value not in (BLANK, kept):
            if item.here and item.here.edited and item.here.has_changes and not item.takes:
                item.problem = Conflict(
                    f"setting its {secret.place} would replace edits that are not published"
                )
            item.sets_secrets.append(secret.place)
            item.takes = item.publishes = True
            item.is_deployed = False
        elif kept == BLANK:
            item.needs_secrets.append(secret.place)
    item.sets_secrets, item.needs_secrets = (
        list(dict.fromkeys(own)) for own in (item.sets_secrets, item.needs_secrets)
    )
    return writing(theirs, values)


def _plain_here(read: Reading, item: Item, document: Mapping[str, Any]) -> dict[object, str]:
    if item.here is None:
        return {}
    draft = read.packed(item.here, DRAFT)["document"]
    if item.here.kind in SECRET_KINDS:
        ours, theirs = (define(blanked_document(own)).resource.audience() for own in (draft, document))
        if ours != theirs:
            return {}
    return {secret.identity: secret.value for secret in plain_secrets(draft)}


def _weigh_sealed(read: Reading, item: Item, document: Mapping[str, Any]) -> None:
    resource, given = define(document).resource, item.incoming.entry.definition.resource.secrets()
    kept = secrets.kept_for(read.store, item.here.id, resource.audience()) if item.here else {}
    # Or the plan would tell a viewer whether a guess is right.
    may_compare = given and item.here and "edit" in read.rights.on(item.here)
    values = opened(read, item.here, resource) if item.here and may_compare else {}
    item.sets_secrets += sorted(name for name, value in given.items() if values.get(name) != value)
    wanted = {*item.incoming.entry.secrets, *resource.needed_secrets()}
    item.needs_secrets += sorted(wanted - given.keys() - kept.keys())


def cannot_work(item: Item) -> bool:
    """A password is only likely to be needed, so its want does not hold a connection back."""
    needed = item.incoming.entry.definition.resource.needed_secrets()
    return any(name in needed or name not in item.incoming.entry.secrets for name in item.needs_secrets)
