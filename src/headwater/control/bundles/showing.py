"""A decision as the plan that people read."""

from collections.abc import Mapping
from itertools import islice
from typing import Any

from headwater.control.bundles.deciding import Decision
from headwater.control.bundles.matching import Item, Key
from headwater.control.bundles.plans import Difference, ImportPlan, Planned
from headwater.control.bundles.writing import text_of, with_control
from headwater.control.lifecycle.reading import Reading
from headwater.control.lifecycle.rewriting import put, renamings, rewritten
from headwater.control.workspace import Workspace
from headwater.spec.bundles.reading import Bundle
from headwater.store.tables import ROOT
from headwater.store.versions import DRAFT

MOST_DIFFERENCES = 200


def drafts_to_show(read: Reading, decision: Decision) -> dict[Key, Mapping[str, Any]]:
    """Of those that differ, the conflicts first."""
    differing = [
        i for i in decision.items if i.state in ("conflict", "changed", "kept") and (i.takes or not i.agrees)
    ]
    found = {}
    for item in islice(sorted(differing, key=lambda item: item.state != "conflict"), MOST_DIFFERENCES):
        if here := item.here:
            control = None if here.has_changes else here.deployed_control
            found[item.incoming.key] = with_control(read.packed(here, DRAFT), control)
    return found


def places_before(read: Reading, decision: Decision) -> dict[Key, str]:
    return {i.incoming.key: read.tree.path(i.here.folder_id or ROOT) for i in decision.items if i.here}


def plan_of(
    workspace: Workspace,
    bundle: Bundle,
    decision: Decision,
    places: Mapping[Key, str],
    drafts: Mapping[Key, Mapping[str, Any]],
) -> ImportPlan:
    names, home = {item.incoming.key: item.name for item in decision.items}, workspace.settings.home
    found = []
    for item in decision.items:
        own, difference = item.incoming, None
        if own.key in drafts:
            theirs = rewritten(own.packed, {**renamings(own.references, names), ("name",): put(item.name)})
            difference = Difference(text_of(drafts[own.key], home), text_of(theirs, home))
        found.append(_planned(item, places.get(own.key), difference))
    return ImportPlan(
        decision.id, decision.is_ready, decision.has_changes, found, decision.folders, bundle.passed_over
    )


def _planned(item: Item, place: str | None, difference: Difference | None) -> Planned:
    own, is_here = item.incoming, item.here is not None or item.state == "new"
    return Planned(
        own.kind,
        own.name,
        own.entry.definition.origin.file,
        item.state,
        item.reason,
        name_here=item.name if is_here else None,
        folder=item.folder if is_here else None,
        renamed_from=item.here.name if item.here and item.here.name != item.name else None,
        moved_from=place if place != item.folder else None,
        address=_address(own.packed["document"])
        if own.kind == "connection" and not own.is_only_named
        else None,
        release=item.release,
        sets_secrets=item.sets_secrets,
        needs_secrets=item.needs_secrets,
        problem=item.problem.message.removesuffix(item.problem.advice) if item.problem else None,
        warnings=item.warnings,
        difference=difference,
    )


def _address(document: Mapping[str, Any]) -> str:
    """As a URL, where the connection has one."""

    def field(name: str) -> str:
        return str(document.get(name) or "")

    kind = field("type")
    if kind in ("http", "files"):
        return field("base_url") or field("root")
    host = f"[{field('host')}]" if ":" in field("host") else field("host")
    server = ",".join(document.get("hosts") or ()) or field("bucket") or host
    server += f":{field('port')}" * bool(field("port"))
    below = field("database") or field("sid") or field("path") or field("root").strip("/")
    if not (server or below):
        return kind
    return (
        f"{kind}://{server}"
        + f"/{below}" * bool(below)
        + f" at {field('endpoint')}" * bool(field("endpoint"))
    )
