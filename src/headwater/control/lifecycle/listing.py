"""Lists and searches resources. A page costs about the same however many there are."""

from collections.abc import Iterator
from itertools import dropwhile, islice
from typing import Annotated

from pydantic import Field

from headwater.control.access.actors import Actor
from headwater.control.lifecycle.reading import FolderPath, Reading, ResourceInfo, check_kind, reading
from headwater.control.paging import After, Limit, Moment, Number, Page, Word, key_in, page_of
from headwater.control.workspace import Workspace
from headwater.errors import Conflict
from headwater.spec.definitions import KINDS
from headwater.spec.kinds import kinds_in
from headwater.store import resource_lists, resources
from headwater.store.resource_lists import Matching
from headwater.store.resources import BUILT_IN, StoredResource
from headwater.store.tables import ROOT

Kinds = Annotated[
    str | None,
    Field(max_length=200, description="One, or several with commas between. `task` is all that can be run."),
]
BuiltIn = Annotated[bool, Field(description="End with the connection finedb, if you may view it.")]
Search = Annotated[str, Field(max_length=200, description="Words that the name or description must hold.")]

_MOST_FOLDERS = 4096
"""In one query, which binds two values for each."""


def list_resources(
    workspace: Workspace,
    actor: Actor,
    kind: Kinds = None,
    folder: FolderPath = "",
    below: Annotated[bool, Field(description="Also those in the folders inside it.")] = True,
    search: Search = "",
    mine: Annotated[bool, Field(description="Only those that you have worked on.")] = False,
    recent: Annotated[bool, Field(description="The last edited first.")] = False,
    after: After = None,
    limit: Limit = 100,
    built_in: BuiltIn = False,
) -> Page[ResourceInfo]:
    """In the order of the tree."""
    with reading(workspace, actor) as read:
        kinds = (
            [check_kind(one) for name in kind.split(",") for one in kinds_in(name.strip())] if kind else []
        )
        wanted = resource_lists.matching(
            read.store, read.rights.scope, kinds, set(search.split()), actor.name if mine else None
        )
        top = read.find_folder(folder).id
        if not recent:
            found = _in_tree_order(read, top, below, wanted, after, limit + 1)
            page = page_of(found, limit, lambda r: (r.folder_id, r.position, r.id), read.info)
            if built_in and page.next is None and top == ROOT and BUILT_IN.kind in (kinds or KINDS):
                return Page([*page.items, *map(read.info, _built_in(read, search))], None)
            return page
        inside = [top] if not below else None if top == ROOT else [inner.id for inner in read.tree.below(top)]
        found = resource_lists.recent(
            read.store, inside, wanted, key_in(after, tuple[Moment, Word]), limit + 1
        )
        return page_of(found, limit, lambda r: (r.updated_at, r.id), read.info)


def _built_in(read: Reading, search: str) -> list[StoredResource]:
    """Nothing, while a stored connection has its name."""
    if not all(word in BUILT_IN.name for word in search.casefold().split()):
        return []
    named = resources.named(read.store, [BUILT_IN.kind], BUILT_IN.name)
    return [own for own in named if own.is_built_in and read.rights.on(own)]


def _in_tree_order(
    read: Reading, top: str, below: bool, wanted: Matching, after: str | None, limit: int
) -> list[StoredResource]:
    """Asks for ever more folders at a time, so that a page needs few queries and none sorts much."""
    ids: Iterator[str] = (folder.id for folder in islice(read.tree.below(top), None if below else 1))
    found, size = [], 1
    if last := key_in(after, tuple[Word, Number, Word]):
        ids = dropwhile(lambda folder_id: folder_id != last[0], ids)
        if next(ids, None) is None:
            raise Conflict("the folders have changed since the page before; list them again")
        found = resource_lists.in_folders(read.store, [last[0]], wanted, last[1:], limit)
    if below and (holding := wanted.folder_ids(read.store)) is not None:
        ids, size = filter(holding.__contains__, ids), limit
    while len(found) < limit and (some := list(islice(ids, size))):
        found += resource_lists.in_folders(read.store, some, wanted, None, limit - len(found))
        size = min(size * 8, _MOST_FOLDERS)
    return found
