"""The rules that tasks share, each as it is in force."""

from dataclasses import dataclass
from typing import Any, Literal

from headwater.control.access.actors import Actor
from headwater.control.lifecycle.listing import Search, list_resources
from headwater.control.lifecycle.reading import Reading, ResourceInfo, reading
from headwater.control.lifecycle.usage import dependants_of
from headwater.control.paging import After, Limit, Page
from headwater.control.workspace import Workspace
from headwater.spec.quality.cleaning import CleaningRule
from headwater.store import resources
from headwater.store.resources import StoredResource
from headwater.store.versions import DRAFT


@dataclass(frozen=True)
class SharedRuleInfo:
    resource: ResourceInfo
    document: dict[str, Any]
    """Its deployed version; or its draft, if it never had one."""
    signature: str | None
    """Of a cleaning rule: a hash of that document's steps."""
    users: int
    """How many tasks name it, in their drafts or deployed versions."""


def list_shared_rules(
    workspace: Workspace,
    actor: Actor,
    kind: Literal["check_rule", "cleaning_rule"],
    search: Search = "",
    after: After = None,
    limit: Limit = 100,
) -> Page[SharedRuleInfo]:
    """In the order of the tree."""
    page = list_resources(workspace, actor, kind, search=search, after=after, limit=limit)
    with reading(workspace, actor) as read:
        found = (resources.get_if_any(read.store, listed.id) for listed in page.items)
        return Page([_info(read, stored) for stored in found if stored], page.next)


def _info(read: Reading, stored: StoredResource) -> SharedRuleInfo:
    definition = read.definition(stored, stored.deployed_version or DRAFT)
    rule = definition.resource
    signature = rule.signature() if isinstance(rule, CleaningRule) else None
    return SharedRuleInfo(
        read.info(stored), definition.document(), signature, len(dependants_of(read, stored))
    )
