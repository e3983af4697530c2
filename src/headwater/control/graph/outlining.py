"""The lineage of what is not running: of definitions, and of the views in databases."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TypeAlias

from headwater.connectors.cancellation import Cancellation
from headwater.control.access.actors import Actor
from headwater.control.workspace import Workspace
from headwater.engine.context import PlanLineage
from headwater.errors import HeadwaterError

Outline: TypeAlias = Mapping[str, PlanLineage]
"""By the names that runs give the parts."""


@dataclass(frozen=True)
class Views:
    digest: str
    """Of all their definitions."""
    plans: Outline | None
    """None if the digest is the one that was known."""


def outline_stored(
    workspace: Workspace, actor: Actor, wanted: Sequence[tuple[str, int]], cancellation: Cancellation
) -> list[Outline]:
    """For each resource's id and version. It raises only on a stop, or if the store fails."""
    return [{} for _ in wanted]


def read_views(
    workspace: Workspace, known: Mapping[str, str | None], cancellation: Cancellation
) -> dict[str, Views | HeadwaterError]:
    """Of some connections, given by their ids with the digests that their views last had."""
    return {own: Views("", {}) for own in known}
