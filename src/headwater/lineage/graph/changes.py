"""How the columns that some plans write differ from what they were."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

from headwater.lineage.graph.links import BITS, folded
from headwater.lineage.graph.roles import ITSELF
from headwater.lineage.graph.walking import Reach
from headwater.lineage.model import QUERY, STAR, Edge, Lineage, Status

How = Literal["removed", "values", "rows", "added"]
_Edges = dict[tuple[str, str], set[Edge]]


class Change(NamedTuple):
    table: str
    column: str
    how: How
    """With `rows`, it is made as before, but other rows may come."""
    ways: int = ITSELF


def changes(before: Iterable[Lineage], after: Iterable[Lineage]) -> list[Change]:
    """A column counts as removed only where all that the table is written with is known."""
    (old, old_rows, _), (new, new_rows, unsure) = _gathered(before), _gathered(after)
    found = []
    for place in {**old, **new}:
        if place not in new:
            if place[0] not in unsure and place[1] != STAR:
                found.append(Change(*place, "removed"))
        elif place not in old:
            found.append(Change(*place, "added"))
        elif old[place] != new[place]:
            found.append(Change(*place, "values"))
        elif differing := old_rows.get(place, set()) ^ new_rows.get(place, set()):
            found.append(Change(*place, "rows", sum({BITS[edge.subtype] for edge in differing})))
    return found


def comparable(edge: Edge) -> Edge:
    """Without what a new layout of the same SQL changes."""
    return Edge(*edge[:6], "".join(edge.expression.split()))


def _gathered(lineages: Iterable[Lineage]) -> tuple[_Edges, _Edges, set[str]]:
    """Each column's own edges; those that shape its rows; and the tables that may have further columns."""
    own: _Edges = {}
    shaping: _Edges = {}
    unsure: set[str] = set()
    for lineage in lineages:
        for edge, under in folded(edge for edge in lineage.columns if edge.target_table != QUERY):
            for column in under or (edge.target_column,):
                place = edge.target_table, column
                own.setdefault(place, set())
                (shaping if under else own).setdefault(place, set()).add(
                    comparable(edge._replace(target_column=column))
                )
        if lineage.status is not Status.COMPLETE:
            unsure.update(lineage.targets)
    return own, shaping, unsure


def starts_of(found: Iterable[Change]) -> dict[str, Reach]:
    """For a walk to all that they reach."""
    starts: dict[str, Reach] = {}
    shaped: dict[tuple[str, int], set[str]] = {}
    for table, column, how, ways in found:
        if how == "rows":
            shaped.setdefault((table, ways), set()).add(column)
        elif how != "added":
            starts.setdefault(table, Reach()).own[column] = ways
    for (table, ways), columns in shaped.items():
        starts.setdefault(table, Reach()).rows[frozenset(columns)] = ways
    return starts
