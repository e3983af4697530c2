"""Which apps a change would break: by a field that goes, or by an API that fails."""

from collections.abc import Collection, Iterable

from headwater.control.graph.asking import Graph
from headwater.control.graph.consequences import Use, readings, writings
from headwater.lineage.graph.changes import Change
from headwater.lineage.graph.links import Arrow
from headwater.lineage.model import STAR


def losing_fields(graph: Graph, removed: Collection[Change]) -> list[Use]:
    tables = {change.table for change in removed}
    return [
        *readings(_of_kind(graph, graph.arrows("source", tables), "app"), removed),
        *writings(_of_kind(graph, graph.arrows("target", tables), "app"), removed),
    ]


def with_callers(graph: Graph, broken: Collection[Use]) -> list[Use]:
    """With the grants of the APIs among them. Such a grant loses every field, so none is named."""
    kinds = graph.kinds({use.part_id for use in broken})
    own = list(graph.arrows("part_id", [key for key, kind in kinds.items() if kind == "api"]))
    reading = _of_kind(graph, graph.arrows("source", {arrow.target for arrow in own}), "app")
    sending = _of_kind(graph, graph.arrows("target", {arrow.source for arrow in own}), "app")
    grants = [
        *(Use(arrow.part, arrow.source, STAR, "reads") for arrow in reading),
        *(Use(arrow.part, arrow.target, STAR, "writes") for arrow in sending),
    ]
    lost = {use.part_id for use in grants}
    return [*(use for use in broken if use.part_id not in lost), *grants]


def _of_kind(graph: Graph, arrows: Iterable[Arrow], kind: str) -> list[Arrow]:
    listed = list(arrows)
    kinds = graph.kinds({arrow.part for arrow in listed})
    return [arrow for arrow in listed if kinds[arrow.part] == kind]
