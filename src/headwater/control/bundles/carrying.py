"""Carries out a decision, by the steps of any edit. Each refusal is noted on its resource."""

import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from graphlib import CycleError, TopologicalSorter

from headwater.connectors.cancellation import Cancellation
from headwater.control.bundles.arranging import arrange
from headwater.control.bundles.deciding import Decision
from headwater.control.bundles.matching import Item, Key
from headwater.control.bundles.remembering import remember
from headwater.control.lifecycle import secrecy
from headwater.control.lifecycle.applying import release, warnings_of
from headwater.control.lifecycle.editing import Editing
from headwater.control.lifecycle.renaming import give_name
from headwater.control.lifecycle.rewriting import in_turn, put, renamings, rewritten
from headwater.errors import BuildError, Conflict, DefinitionError, Forbidden
from headwater.spec.bundles.reading import Bundle
from headwater.spec.definitions import Definition
from headwater.spec.kinds import family_of
from headwater.store import bundles, resources
from headwater.store.batching import batched
from headwater.store.formats import unpack_definition
from headwater.store.resources import StoredResource
from headwater.store.versions import DRAFT

_STOCKTAKINGS = (300, 2400, 10_000)
"""After so many resources, the tables may have outgrown the plans of their queries."""


def localised(decision: Decision, cancellation: Cancellation) -> dict[Key, Definition]:
    """The definitions that come in, with the names that hold here afterwards. It needs no transaction."""
    names, found = {item.incoming.key: item.name for item in decision.items}, {}
    for item in (item for item in decision.items if item.takes or item.sets_secrets):
        cancellation.check()
        own, definition = item.incoming, item.incoming.entry.definition
        changes = dict(in_turn(decision.fills[own.key], renamings(own.references, names)))
        changes |= {("name",): put(item.name)} if item.name != own.name else {}
        with _noting(item):
            if changes:
                definition = unpack_definition(rewritten(own.packed, changes), definition.resource.secrets())
            if changes and len(definition.references) != len(own.references):
                raise Conflict("it has a parameter of its own with the name that a global one has here")
            found[own.key] = definition
    return found


class Carrier:
    def __init__(
        self,
        edit: Editing,
        decision: Decision,
        definitions: Mapping[Key, Definition],
        cancellation: Cancellation,
    ) -> None:
        self._edit, self._decision, self._definitions = edit, decision, definitions
        self._cancellation = cancellation
        self._stored = {item.incoming.key: item.here for item in decision.items if item.here}

    def carry_out(self, bundle: Bundle, message: str, of_apis: Mapping[str, list[str]]) -> None:
        """If the decision is not ready afterwards, the transaction must be rolled back."""
        edit, decision = self._edit, self._decision
        working = [item for item in decision.items if item.has_work]
        for folder in (folder for folder in decision.folders if folder.state == "new"):
            # The resource that belongs there will say so.
            with suppress(Forbidden):
                edit.folder(folder.path)
        self._rename([item for item in working if item.here and item.here.name != item.name])
        with batched(edit.store):
            # All are saved before any is published, since they may name each other.
            self._each([item for item in working if item.state in ("new", "changed")], self._save)
            self._each([i for i in working if i.takes and i.incoming.kind == "connection"], self._check)
            self._each(_used_first(working), lambda item: self._release(item, message))
        if not decision.is_ready:
            return
        for item in (item for item in working if item.release and item.takes):
            item.warnings = warnings_of(edit, self._definitions[item.incoming.key], of_apis)
        ids = {key: stored.id for key, stored in self._stored.items()}
        arrange(edit, bundle, decision.items, ids)

    def remember(self) -> None:
        remember(self._edit, self._decision, self._stored)

    def _each(self, items: Sequence[Item], step: Callable[[Item], None]) -> None:
        """Not after a refusal in an earlier step, of which these would only be the echo."""
        for count, item in enumerate(items if self._decision.is_ready else (), 1):
            self._cancellation.check()
            if count in _STOCKTAKINGS:
                bundles.take_stock(self._edit.store)
            with _noting(item):
                step(item)

    def _rename(self, items: Sequence[Item]) -> None:
        wanted = {(item.incoming.key[0], item.name) for item in items}
        # Two may trade their names.
        in_the_way = [i for i in items if i.here and (family_of(i.here.kind), i.here.name) in wanted]
        for item, name in [
            *((i, f"moved_{uuid.uuid4().hex}") for i in in_the_way),
            *((i, i.name) for i in items),
        ]:
            self._cancellation.check()
            with _noting(item):
                stored = resources.get(self._edit.store, self._stored[item.incoming.key].id)
                self._edit.rights.need("edit", stored)
                give_name(self._edit, stored, name)
        if items:
            now = {stored.id: stored for stored in resources.every(self._edit.store)}
            self._stored = {key: now[stored.id] for key, stored in self._stored.items()}

    def _save(self, item: Item) -> None:
        edit, key = self._edit, item.incoming.key
        source = f"imported from {item.incoming.entry.definition.origin.file}"
        if stored := self._stored.get(key):
            stored = self._update(item, stored, source)
        else:
            stored = edit.create(
                self._definitions[key], edit.folder(item.folder), edited=False, detail=source
            )
            stored = edit.change(stored, offline=True) if item.incoming.entry.is_offline else stored
        if item.sets_secrets:
            # As an edit, which leaves the others alone.
            stored = secrecy.keep(edit, stored, self._definitions[key].resource, edited=True)
        self._stored[key] = stored

    def _update(self, item: Item, stored: StoredResource, source: str) -> StoredResource:
        edit = self._edit
        edit.rights.need("edit", stored)
        if item.folder != edit.info(stored).folder:
            folder_id = edit.folder(item.folder)
            edit.note("move", stored, f"to {item.folder}")
            stored = edit.change(
                stored, folder_id=folder_id, position=resources.next_position(edit.store, folder_id)
            )
        if not item.takes:
            return stored
        return edit.save(stored, self._definitions[item.incoming.key], edited=False, detail=source)

    def _check(self, item: Item) -> None:
        self._edit.check_saved(self._definitions[item.incoming.key])

    def _release(self, item: Item, message: str) -> None:
        edit, key, deploy = self._edit, item.incoming.key, item.release == "deploy"
        if not (deploy or item.publishes):
            return
        edit.rights.need("edit", stored := self._stored[key])
        draft = self._definitions[key] if item.takes else edit.definition(stored, DRAFT)
        self._stored[key] = release(edit, stored, draft, message, publish=True, deploy=deploy)


def _used_first(items: Sequence[Item]) -> list[Item]:
    by_key = {item.incoming.key: item for item in items}
    uses = {key: [u[:2] for u in item.incoming.references if u[:2] in by_key] for key, item in by_key.items()}
    try:
        return [by_key[key] for key in TopologicalSorter(uses).static_order()]
    except CycleError:
        # Deploying says which they are.
        return list(items)


@contextmanager
def _noting(item: Item) -> Iterator[None]:
    try:
        yield
    except (DefinitionError, BuildError, Conflict, Forbidden) as error:
        item.problem = item.problem or error
