"""Follows links from some columns, a hop at a time, until nothing new is reached.

A column's own edges compose. What shapes the rows of a table passes on unchanged, to all that read those
rows. Only what is new goes into the next hop, so cycles end by themselves.
"""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Self, TypeAlias

from headwater.lineage.graph.links import EVERY_COLUMN, Arrow, Link, is_plain
from headwater.lineage.graph.roles import ANY, ITSELF, WHOLE_TABLE, composed
from headwater.lineage.model import STAR

Fetch: TypeAlias = Callable[[Collection[str]], Iterable[Arrow]]
"""Gives the arrows that leave some tables, or for a walk upstream those that arrive."""


@dataclass(slots=True)
class Reach:
    """What a walk has reached of one table, each with a mask of the ways."""

    own: dict[str, int] = field(default_factory=dict)
    """`*` is every column."""
    rows: dict[frozenset[str], int] = field(default_factory=dict)
    """By the columns that the rows were written with, or upstream are read by."""
    depth: int = 0

    @classmethod
    def of(cls, columns: Iterable[str] | None, *, upstream: bool = False) -> Self:
        """Where a walk starts. None is the whole table."""
        if columns is None:
            return cls({STAR: ITSELF}, {EVERY_COLUMN: WHOLE_TABLE})
        own = dict.fromkeys(columns, ITSELF)
        return cls(own, {frozenset(own): WHOLE_TABLE} if upstream else {})

    def columns(self, *, upstream: bool = False) -> dict[str, int]:
        found = dict(self.own)
        for columns, mask in () if upstream else self.rows.items():
            found |= dict.fromkeys(columns, mask) | {
                name: found[name] | mask for name in found.keys() & columns
            }
        return found

    def take(self, other: "Reach") -> "Reach | None":
        """Gives what was new of it."""
        new = Reach(
            {name: added for name, mask in other.own.items() if (added := mask & ~self.own.get(name, 0))},
            {cols: added for cols, mask in other.rows.items() if (added := mask & ~self.rows.get(cols, 0))},
        )
        for name, mask in new.own.items():
            self.own[name] = self.own.get(name, 0) | mask
        for columns, mask in new.rows.items():
            self.rows[columns] = self.rows.get(columns, 0) | mask
        return new if new.own or new.rows else None


@dataclass
class Walk:
    reached: dict[str, Reach]
    """With those that it started from."""
    taken: dict[int, tuple[Arrow, int]] = field(default_factory=dict)
    """By their identity, each with the ways that went along it."""
    met: dict[str, list[Arrow]] = field(default_factory=dict)
    """All the arrows of the tables that it went on from."""
    is_cut: bool = False

    def doubtful(self) -> Iterator[Arrow]:
        """Those that it might have taken, if their lineage were complete."""
        return (
            arrow
            for table, arrows in self.met.items()
            if self.reached[table].own
            for arrow in arrows
            if not arrow.link.is_whole
        )


def walk(
    starts: Mapping[str, Reach],
    fetch: Fetch,
    *,
    upstream: bool = False,
    depth: int | None = None,
    allowed: int = ANY,
    most_tables: int | None = None,
) -> Walk:
    """`allowed` has the subtypes of the edges to follow. It ends after the hop that passes `most_tables`."""
    news = {
        table: Reach(dict(start.own), dict(start.rows) if allowed & WHOLE_TABLE else {})
        for table, start in starts.items()
    }
    found = Walk({table: Reach(dict(new.own), dict(new.rows)) for table, new in news.items()})
    hop, hops = _back if upstream else _forth, 0
    while news and hops != depth:
        if most_tables is not None and len(found.reached) > most_tables:
            found.is_cut = True
            break
        hops += 1
        unknown = [table for table in news if table not in found.met]
        found.met |= {table: [] for table in unknown}
        for arrow in fetch(unknown) if unknown else ():
            found.met[arrow.target if upstream else arrow.source].append(arrow)
        arrived: dict[str, Reach] = {}
        for table, new in news.items():
            is_simple = all(map(is_plain, new.own))
            for arrow in found.met[table]:
                far = arrow.source if upstream else arrow.target
                there = arrived.get(far) or Reach(depth=hops)
                if ways := hop(new, is_simple and arrow.link.is_plain, arrow.link, there, allowed):
                    arrived[far] = there
                    found.taken[id(arrow)] = arrow, ways | found.taken.get(id(arrow), (arrow, 0))[1]
        news = {}
        for table, there in arrived.items():
            if (before := found.reached.get(table)) is None:
                found.reached[table] = Reach(dict(there.own), dict(there.rows), hops)
                news[table] = there
            elif added := before.take(there):
                news[table] = added
    return found


def bearing(own: Mapping[str, int], name: str) -> int:
    """The ways of the reached columns that this one is, holds or lies in."""
    mask = 0
    for column, ways in own.items():
        if overlap(column, name):
            mask |= ways
    return mask


def overlap(one: str, other: str) -> bool:
    return one == other or STAR in (one, other) or one.startswith(f"{other}.") or other.startswith(f"{one}.")


def meet(some: frozenset[str], others: frozenset[str], *, is_plain: bool) -> bool:
    """A plan that uses no column of a table, as in `count(*)`, still has its rows."""
    if not (some and others and some.isdisjoint(others)) or STAR in some or STAR in others:
        return True
    return not is_plain and any(overlap(one, other) for one in some for other in others)


def _forth(new: Reach, is_simple: bool, link: Link, there: Reach, allowed: int) -> int:
    ways, own, rows = 0, there.own, there.rows
    if new.own:
        ways_of = new.own.get if is_simple else partial(bearing, new.own)
        for source, target, bit in link.own:
            if bit & allowed and (inner := ways_of(source)):
                for name, mask in new.own.items() if source == target == STAR else ((target, inner),):
                    own[name] = own.get(name, 0) | (out := composed(bit, mask))
                    ways |= out
        for source, bit, under in link.shaping:
            if bit & allowed and ways_of(source):
                rows[under or link.written] = rows.get(under or link.written, 0) | bit
                ways |= bit
    if new.rows:
        for columns, mask in new.rows.items():
            # Nearly always its first edge shows it.
            if (link.own and link.own[0][0] in columns) or meet(columns, link.uses, is_plain=link.is_plain):
                rows[link.written] = rows.get(link.written, 0) | mask
                ways |= mask
    return ways


def _back(new: Reach, is_simple: bool, link: Link, there: Reach, allowed: int) -> int:
    ways, own = 0, there.own
    if new.own:
        ways_of = new.own.get if is_simple else partial(bearing, new.own)
        for source, target, bit in link.own:
            if bit & allowed and (outer := ways_of(target)):
                for name, mask in new.own.items() if source == target == STAR else ((source, outer),):
                    own[name] = own.get(name, 0) | (out := composed(mask, bit))
                    ways |= out
    if new.rows:
        for source, bit, under in link.shaping:
            if bit & allowed and is_wanted(new, under or link.written, link):
                own[source] = own.get(source, 0) | bit
                ways |= bit
        if is_wanted(new, link.written, link):
            there.rows[link.uses or EVERY_COLUMN] = WHOLE_TABLE
            ways |= WHOLE_TABLE
    return ways


def is_wanted(reach: Reach, written: frozenset[str], link: Link) -> bool:
    """Upstream: whether the rows that these columns were written with are read on the way."""
    return any(meet(written, columns, is_plain=link.is_plain) for columns in reach.rows)


def fetcher(arrows: Iterable[Arrow], *, upstream: bool = False) -> Fetch:
    """For a graph that is at hand."""
    by_table: dict[str, list[Arrow]] = {}
    for arrow in arrows:
        by_table.setdefault(arrow.target if upstream else arrow.source, []).append(arrow)
    return lambda tables: (arrow for table in tables for arrow in by_table.get(table, ()))
