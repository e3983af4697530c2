"""Sets of subtypes as masks, and how two hops in a row compose."""

from collections.abc import Iterable
from functools import cache
from typing import Literal

from headwater.lineage.graph.links import BITS, UNTRACED
from headwater.lineage.model import ROW_SHAPING, Subtype
from headwater.lineage.relations import DIRECT_STRENGTH, compose

WHOLE_TABLE = UNTRACED << 1
"""Of rows that are there because a table is, whatever its columns hold."""


def mask_of(subtypes: Iterable[Subtype]) -> int:
    return sum({BITS[subtype] for subtype in subtypes})


ITSELF = BITS[Subtype.IDENTITY]
VALUES = mask_of(DIRECT_STRENGTH)
ROWS = mask_of(ROW_SHAPING) | UNTRACED | WHOLE_TABLE
ANY = (WHOLE_TABLE << 1) - 1


def allowing(subtypes: Iterable[Subtype]) -> int:
    """What a walk may follow if it is to show these. With none, it may follow all."""
    mask = mask_of(subtypes) or ANY
    return mask | UNTRACED | (WHOLE_TABLE if mask & ROWS else 0)


@cache
def subtypes_in(mask: int) -> tuple[Subtype, ...]:
    return tuple(subtype for subtype, bit in BITS.items() if mask & bit)


def role_of(mask: int) -> Literal["DIRECT", "INDIRECT"]:
    return "DIRECT" if mask & VALUES else "INDIRECT"


@cache
def composed(outer: int, inner: int) -> int:
    """Each way of `outer`, which is nearer the target, after each of `inner`."""
    ways = mask_of(compose(one, other) for one in subtypes_in(outer) for other in subtypes_in(inner))
    # Nothing says more of a way that has once gone untraced.
    return ways | ((outer | inner) & UNTRACED)
