"""The edges of a plan, gathered for each pair of tables in the form that walks read."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import msgspec

from headwater.lineage.model import ROW_SHAPING, STAR, Edge, Lineage, Status, Subtype

BITS = {subtype: 1 << n for n, subtype in enumerate(Subtype)}
"""A set of subtypes is a mask of these."""
UNTRACED = 1 << len(BITS)
"""Of a way through a plan that has table edges only."""
EVERY_COLUMN = frozenset({STAR})


class Folded(NamedTuple):
    edge: Edge
    under: tuple[str, ...] | None
    """For one that shapes rows, the target columns that it stands under."""


class Link(msgspec.Struct, array_like=True, frozen=True, gc=False):
    """How one table bears on another in one plan."""

    written: frozenset[str]
    """The columns of the target that the plan writes."""
    own: tuple[tuple[str, str, int], ...]
    """A source column, a target column and the bit of a subtype."""
    shaping: tuple[tuple[str, int, frozenset[str] | None], ...]
    """A source column, the bit of a subtype, and the columns under it unless all that are written are."""
    is_plain: bool
    """None of its columns is `*` or may be a field."""
    is_whole: bool
    """The plan's lineage is complete."""

    @property
    def uses(self) -> frozenset[str]:
        return frozenset(edge[0] for edge in (*self.own, *self.shaping))


class Arrow(NamedTuple):
    part: str
    """Names the plan."""
    source: str
    target: str
    link: Link


_decode = msgspec.json.Decoder(Link).decode


def text_of(link: Link) -> str:
    return msgspec.json.encode(link, order="deterministic").decode()


def link_in(text: str) -> Link:
    return _decode(text)


def is_plain(name: str) -> bool:
    return name != STAR and "." not in name


def written_by(edges: Iterable[Edge]) -> dict[str, dict[str, None]]:
    """The columns of each target, in order."""
    written: dict[str, dict[str, None]] = {}
    for edge in edges:
        written.setdefault(edge.target_table, {})[edge.target_column] = None
    return written


def folded(edges: Iterable[Edge]) -> Iterator[Folded]:
    """An edge that shapes rows comes once, and not under each column."""
    listed = list(edges)
    written = written_by(listed)
    shaping: dict[object, tuple[Edge, list[str]]] = {}
    for edge in listed:
        if edge.subtype in ROW_SHAPING:
            shaping.setdefault((edge.target_table, *edge[2:6]), (edge, []))[1].append(edge.target_column)
        else:
            yield Folded(edge, None)
    for edge, under in shaping.values():
        # That of a scalar subquery is its column's own.
        is_own = len(under) == 1 < len(written[edge.target_table])
        yield Folded(edge, None if is_own else tuple(under))


def arrows_of(part: str, lineage: Lineage) -> list[Arrow]:
    is_whole = lineage.status is Status.COMPLETE
    pairs = [(edge.source, edge.target) for edge in lineage.tables]
    return [
        *_arrows(part, lineage.columns, pairs, is_whole=is_whole),
        *_arrows(part, lineage.computed, [], is_whole=True),
    ]


def _arrows(
    part: str, edges: tuple[Edge, ...], pairs: list[tuple[str, str]], *, is_whole: bool
) -> Iterator[Arrow]:
    written = {table: frozenset(columns) for table, columns in written_by(edges).items()}
    between: dict[tuple[str, str], list[Folded]] = {pair: [] for pair in pairs}
    for found in folded(edges):
        if found.edge.source_table:
            between.setdefault((found.edge.source_table, found.edge.target_table), []).append(found)
    for (source, target), listed in between.items():
        if target not in written:
            untraced = Link(EVERY_COLUMN, (), ((STAR, UNTRACED, None),), False, False)
            yield Arrow(part, source, target, untraced)
            continue
        own, shaping = [], []
        for edge, under in listed:
            column, bit = str(edge.source_column), BITS[edge.subtype]
            if under is None:
                own.append((column, edge.target_column, bit))
            else:
                shaping.append(
                    (column, bit, None if len(under) == len(written[target]) else frozenset(under))
                )
        names = (*written[target], *(edge[0] for edge in (*own, *shaping)))
        link = Link(written[target], tuple(own), tuple(shaping), all(map(is_plain, names)), is_whole)
        yield Arrow(part, source, target, link)
