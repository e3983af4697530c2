"""Follows the uses of a tree of relations down to its scans. The rules of composition live here."""

from collections.abc import Sequence
from typing import TypeAlias

from headwater.lineage.model import STAR, Place, Subtype
from headwater.lineage.relations import (
    DIRECT_STRENGTH,
    IDENTITY,
    TRANSFORMATION,
    Aggregate,
    End,
    Filter,
    Join,
    Located,
    Origin,
    Placed,
    Project,
    Recursion,
    Relation,
    Scan,
    SetOperation,
    Sort,
    Text,
    Trace,
    Traced,
    Use,
    Value,
    compose,
    placed,
)

SHAPING: dict[type, Subtype] = {
    Filter: Subtype.FILTER,
    Join: Subtype.JOIN,
    Aggregate: Subtype.GROUP_BY,
    Sort: Subtype.SORT,
}
COMPARING = {"union": Subtype.GROUP_BY, "intersect": Subtype.FILTER, "except": Subtype.FILTER}
# A recursive CTE that takes a field of its own column would otherwise lengthen the path for ever.
MAX_PATH = 8
# Each level of a struct of structs can multiply the traces.
MAX_FIELDS = 3

Traces: TypeAlias = dict[Trace, Text | None]
Hop: TypeAlias = tuple[Use, Text | None]
_Slot: TypeAlias = tuple[Relation, int | None]

_COLUMN, _TABLE, _SYSTEM, _OPERAND, _UNKNOWN = End


class Paths:
    """Each column of each relation is settled once, and only if it is read.

    So time grows with the tree and not with the number of paths through it. The walk keeps its own
    stack, so depth is no limit.
    """

    def __init__(self) -> None:
        self.places: dict[str, Place] = {}
        self.cased: set[str] = set()
        """Tables with columns that differ in letter case alone."""
        self._settled: dict[_Slot, Traces] = {}

    def rows(self, relation: Relation) -> Traces:
        return self._trace([(Use(relation, None), None)])

    def value(self, value: Value) -> Traces:
        """The traces of a value as a whole: the fields of a struct are what it is made from."""
        traces = self._trace([(use, value.text) for use in value.uses])
        if not any(trace.fields for trace in traces):
            return traces
        whole = Use(Origin(None), 0, TRANSFORMATION)
        ends = ((extend(trace, whole) if trace.fields else trace, text) for trace, text in traces.items())
        return {trace: text for trace, text in ends if trace}

    def flatten(self, relation: Relation) -> Traced:
        """It is for other scripts, where the lines of this one would mislead."""
        found = {at: self._trace([(Use(relation, at), None)]) for at in (None, *range(len(relation.columns)))}
        return Traced(
            relation.columns,
            {
                at: {t: Placed(str(text), None) if text else None for t, text in own.items()}
                for at, own in found.items()
            },
        )

    def _trace(self, hops: list[Hop]) -> Traces:
        order, cyclic = self._discover(hops)
        growing = True
        while growing:
            growing = False
            for slot, reads in order:
                traces = self._gather(reads)
                if type(relation := slot[0]) is Located:
                    traces = {trace: placed(text, relation.site) for trace, text in traces.items()}
                growing |= cyclic and len(traces) > len(self._settled[slot])
                self._settled[slot] = traces
        return self._gather(hops)

    def _discover(self, hops: list[Hop]) -> tuple[list[tuple[_Slot, list[Hop]]], bool]:
        """The unsettled slots under some hops, each after those it reads, and whether any loop."""
        order: list[tuple[_Slot, list[Hop]]] = []
        cyclic = False
        settled = self._settled
        stack: list[tuple[_Slot, list[Hop] | None]] = [((u.relation, u.position), None) for u, _ in hops]
        while stack:
            slot, reads = stack.pop()
            if reads is not None:
                order.append((slot, reads))
            elif slot not in settled:
                relation, position = slot
                if isinstance(relation, (Scan, Origin, Traced)):
                    settled[slot] = self._leaf(relation, position)
                    continue
                settled[slot] = {}
                cyclic |= isinstance(relation, Recursion)
                reads = hops_of(relation, position)
                stack.append((slot, reads))
                stack += [((use.relation, use.position), None) for use, _ in reads]
        return order, cyclic

    def _leaf(self, relation: Scan | Origin | Traced, position: int | None) -> Traces:
        if isinstance(relation, Traced):
            return dict(relation.traces[position])
        if isinstance(relation, Origin):
            if position is None:
                return {}
            return {Trace(_SYSTEM, relation.subtype) if relation.subtype else Trace(_UNKNOWN, IDENTITY): None}
        if position is None:
            return {Trace(_TABLE, IDENTITY, relation.table): None}
        if relation.table not in self.places:
            self.places[relation.table] = relation.place
            if len({name.lower() for name in relation.columns}) < len(relation.columns):
                self.cased.add(relation.table)
        name = relation.columns[position]
        return {Trace(_COLUMN, IDENTITY, relation.table, () if name == STAR else (name,)): None}

    def _gather(self, hops: list[Hop]) -> Traces:
        gathered: Traces = {}
        for use, text in hops:
            below = self._settled[use.relation, use.position]
            plain = use.subtype is IDENTITY
            if plain and not (use.path or use.field or text):
                if text is not None and None in below.values():
                    below = {trace: text if own is None else own for trace, own in below.items()}
                if len(hops) == 1:
                    return below
                gathered.update(below)
                continue
            for lower, lower_text in below.items():
                trace = extend(lower, use)
                if trace is None or trace in gathered:
                    continue
                # An edge shows the expression of the hop that gave it its subtype.
                decides = not plain and trace.subtype is use.subtype
                shown = (text or lower_text) if decides else (lower_text or text)
                gathered[trace] = shown or (text if lower_text is None else lower_text)
        return gathered


def hops_of(relation: Relation, position: int | None) -> list[Hop]:
    """What a column of a relation reads, or with no position what shapes its rows."""
    match relation:
        case Project() | SetOperation():
            if position is not None:
                value = relation.outputs[position].value
                return [(use, value.text) for use in value.uses]
            hops = _rows(relation.inputs)
            if isinstance(relation, SetOperation) and relation.kind in COMPARING:
                subtype, text = COMPARING[relation.kind], relation.kind.upper()
                shown = Placed(text, relation.line) if relation.line else text
                for branch in relation.inputs:
                    hops += [(Use(branch, i, subtype), shown) for i in range(len(branch.columns))]
            return hops
        case Filter() | Aggregate() | Sort():
            through: list[Hop] = [(Use(relation.input, position), None)]
            return through + _shaping(relation.by, SHAPING[type(relation)]) if position is None else through
        case Join():
            if position is None:
                return _rows((relation.left, relation.right)) + _shaping(relation.by, SHAPING[Join])
            width = len(relation.left.columns)
            side = Use(relation.left, position) if position < width else Use(relation.right, position - width)
            return [(side, None)]
        case Located():
            return [(Use(relation.input, position), None)]
        case Recursion():
            return [(Use(relation.body, position), None)]
    return []


def extend(trace: Trace, use: Use) -> Trace | None:
    """A trace, one hop nearer the target. None if the hop does not carry it."""
    end, subtype, table, path, fields = trace
    if end is _TABLE:
        return trace
    way, wanted = use.subtype, use.path
    while wanted and fields and wanted[0] != STAR:
        if wanted[0].lower() != fields[0]:
            return None
        wanted, fields = wanted[1:], fields[1:]
    if fields and (way is not IDENTITY or wanted or (use.field and len(fields) >= MAX_FIELDS)):
        way, fields = compose(way, TRANSFORMATION), ()
    if use.field:
        fields = (use.field, *fields)
    if end is _SYSTEM or end is _OPERAND:
        if way not in DIRECT_STRENGTH:
            return None
        if end is _OPERAND:
            return Trace(_OPERAND, compose(way, subtype), fields=fields)
        if subtype is Subtype.CONSTANT and way is not IDENTITY:
            return Trace(_OPERAND, way, fields=fields)
        return Trace(_SYSTEM, subtype, fields=fields)
    if wanted and subtype is IDENTITY and path[-1:] != (STAR,):
        path = (path + wanted)[:MAX_PATH]
    return Trace(end, compose(way, subtype), table, path, fields)


def _rows(relations: Sequence[Relation]) -> list[Hop]:
    return [(Use(relation, None), None) for relation in relations]


def _shaping(values: Sequence[Value], subtype: Subtype) -> list[Hop]:
    return [(use.under(subtype), value.text) for value in values for use in value.uses]
