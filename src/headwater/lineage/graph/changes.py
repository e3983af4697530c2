"""How the columns that some plans write differ from what they were."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Literal, NamedTuple

from headwater.lineage.graph.links import BITS, folded, written_by
from headwater.lineage.graph.roles import ITSELF
from headwater.lineage.graph.walking import Reach
from headwater.lineage.model import QUERY, STAR, Edge, Lineage, Status, Subtype

How = Literal["removed", "values", "rows", "added"]
_NO_COLUMN = re.compile(r'no column "(?:[^"]*\.)?([^".]+)"')
_Edges = dict[tuple[str, str], set[Edge]]


class Change(NamedTuple):
    table: str
    column: str
    how: How
    """With `rows`, it is made as before, but other rows may come."""
    ways: int = ITSELF


def changes(
    before: Sequence[Lineage], after: Sequence[Lineage], unread: Collection[str] = ()
) -> list[Change]:
    """`unread` has the tables of plans that can no longer be read. A table that is gone loses its `*` too."""
    (old, old_rows), (new, new_rows) = _gathered(before), _gathered(after)
    was_filled, is_filled = _filled(old), _filled(new)
    unsure = {*unread, *_unsure(before, after), *(table for table, column in is_filled if column == STAR)}
    found = []
    for place in {**old, **new}:
        if place in was_filled and place not in is_filled:
            if place[0] not in unsure and place[1] != STAR:
                found.append(Change(*place, "removed"))
        elif place in is_filled and place not in old:
            found.append(Change(*place, "added"))
        elif old.get(place, set()) != new.get(place, set()):
            found.append(Change(*place, "values"))
        elif differing := old_rows.get(place, set()) ^ new_rows.get(place, set()):
            found.append(Change(*place, "rows", sum({BITS[edge.subtype] for edge in differing})))
    gone = {table for table, _ in was_filled} - {table for table, _ in is_filled} - unsure
    return found + [Change(table, STAR, "removed") for table in sorted(gone)]


def _comparable(edge: Edge) -> Edge:
    """Without what a new layout of the same SQL changes."""
    return Edge(*edge[:6], "".join(edge.expression.split()))


def _gathered(lineages: Iterable[Lineage]) -> tuple[_Edges, _Edges]:
    """Each column's own edges, and those that shape its rows."""
    own: _Edges = {}
    shaping: _Edges = {}
    for lineage in lineages:
        written = (edge for edge in lineage.columns if edge.target_table != QUERY)
        for edge, under in (*folded(written), *folded(lineage.computed)):
            for column in under or (edge.target_column,):
                place = edge.target_table, column
                own.setdefault(place, set())
                # A DELETE gives each column to itself.
                if not (edge.subtype is Subtype.IDENTITY and edge[2:4] == place):
                    edges = (shaping if under else own).setdefault(place, set())
                    edges.add(_comparable(edge._replace(target_column=column)))
    return own, shaping


def _filled(own: _Edges) -> set[tuple[str, str]]:
    """A column that is only deleted from, or updated from its own table, is there without that."""
    return {place for place, edges in own.items() if any(edge.source_table != place[0] for edge in edges)}


def _unsure(before: Iterable[Lineage], after: Iterable[Lineage]) -> Iterator[str]:
    """The tables whose columns may only seem to be gone, since less is understood than before."""
    known = {(table, issue.message) for own in before for table in own.targets for issue in own.issues}
    for own in after:
        written = written_by(own.columns)
        for table in own.targets:
            fresh = (issue.message for issue in own.issues if (table, issue.message) not in known)
            # That a target does not have a new column yet says nothing against the others.
            is_doubted = any(missing_column(message) not in written.get(table, ()) for message in fresh)
            if is_doubted or own.status is Status.UNAVAILABLE:
                yield table


def missing_column(message: str) -> str | None:
    """The one that an issue says is not there."""
    return found[1] if (found := _NO_COLUMN.search(message)) else None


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
