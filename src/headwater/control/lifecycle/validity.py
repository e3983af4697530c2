"""Says of many resources whether they could be published now. What one names can go after it was saved."""

from dataclasses import dataclass

from headwater.control.access.actors import Actor
from headwater.control.lifecycle.checking import check_references
from headwater.control.lifecycle.listing import Kinds, list_resources
from headwater.control.lifecycle.reading import FolderPath, Reading, ResourceInfo, reading
from headwater.control.paging import After, Limit, Page
from headwater.control.workspace import Workspace
from headwater.errors import Conflict, DefinitionError, Forbidden
from headwater.store import resources
from headwater.store.resources import StoredResource
from headwater.store.versions import DRAFT


@dataclass(frozen=True)
class Validity:
    resource: ResourceInfo
    draft: list[str]
    """Its problems."""
    in_force: list[str]
    """Those of the deployed version, unless that is offline."""


def validate_all(
    workspace: Workspace,
    actor: Actor,
    kind: Kinds = None,
    folder: FolderPath = "",
    after: After = None,
    limit: Limit = 100,
) -> Page[Validity]:
    """In the order of the tree, with those that are valid. It reaches no database."""
    page = list_resources(workspace, actor, kind, folder, after=after, limit=limit)
    with reading(workspace, actor) as read:
        found = ((info, resources.get_if_any(read.store, info.id)) for info in page.items)
        return Page([_validity(read, info, stored) for info, stored in found if stored], page.next)


def _validity(read: Reading, info: ResourceInfo, stored: StoredResource) -> Validity:
    draft = problems_of(read, stored, DRAFT)
    if stored.in_force is None:
        return Validity(info, draft, [])
    is_same = stored.in_force == stored.latest_version and not stored.has_changes
    return Validity(info, draft, draft if is_same else problems_of(read, stored, stored.in_force))


def problems_of(read: Reading, resource: StoredResource, number: int) -> list[str]:
    """A grant that the reader lacks says nothing of the resource, and is none."""
    try:
        check_references(read, read.definition(resource, number), only_looks=True)
    except Forbidden:
        return []
    except (DefinitionError, Conflict) as error:
        return [problem.message for problem in error.problems] or [error.message.removesuffix(error.advice)]
    return []
