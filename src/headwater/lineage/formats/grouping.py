"""Edges as people read them: by table, with those that shape all of its rows apart."""

from collections.abc import Iterable
from typing import NamedTuple

from headwater.lineage.model import ROW_SHAPING, Edge


class Target(NamedTuple):
    own: list[Edge]
    shared: list[Edge]
    """Those under every column, as the first has them."""


def by_target(edges: Iterable[Edge]) -> dict[str, Target]:
    tables: dict[str, dict[str, list[Edge]]] = {}
    for edge in edges:
        tables.setdefault(edge.target_table, {}).setdefault(edge.target_column, []).append(edge)
    targets = {}
    for table, columns in tables.items():
        shaping = ({edge[2:6] for edge in own if edge.subtype in ROW_SHAPING} for own in columns.values())
        shared = set.intersection(*shaping) if len(columns) > 1 else set()
        targets[table] = Target(
            [edge for own in columns.values() for edge in own if edge[2:6] not in shared],
            [edge for edge in next(iter(columns.values())) if edge[2:6] in shared],
        )
    return targets
