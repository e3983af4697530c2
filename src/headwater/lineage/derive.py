"""The one derivation: from writes over a tree of relations to edges with roles."""

from collections.abc import Iterator, Sequence
from enum import Enum, auto
from typing import NamedTuple, TypeAlias

from headwater.lineage.model import STAR, Edge, Issue, Lineage, Role, Status, Subtype, TableEdge
from headwater.lineage.relations import (
    DIRECT_STRENGTH,
    Aggregate,
    Filter,
    Join,
    Origin,
    Project,
    Recursion,
    Relation,
    Scan,
    SetOperation,
    Sort,
    Text,
    Use,
    Value,
    Write,
    compose,
)

SHAPING: dict[type, Subtype] = {
    Filter: Subtype.FILTER,
    Join: Subtype.JOIN,
    Aggregate: Subtype.GROUP_BY,
    Sort: Subtype.SORT,
}
COMPARING = {"union": Subtype.GROUP_BY, "intersect": Subtype.FILTER, "except": Subtype.FILTER}
# A recursive CTE that takes a field of its own column would otherwise lengthen the path for ever.
MAX_PATH = 16


class _End(Enum):
    """What a path ends in."""

    COLUMN = auto()
    TABLE = auto()  # read for its rows alone: a table edge and no column edge
    SYSTEM = auto()
    OPERAND = auto()  # a constant inside an expression, reported only if nothing else gives the value
    UNKNOWN = auto()


class _Trace(NamedTuple):
    end: _End
    subtype: Subtype
    table: str = ""
    path: tuple[str, ...] = ()


_Traces: TypeAlias = dict[_Trace, Text | None]
_Slot: TypeAlias = tuple[Relation, int | None]
_Hop: TypeAlias = tuple[Use, Text | None]


def derive(writes: Sequence[Write], issues: Sequence[Issue] = ()) -> Lineage:
    """The lineage of some writes. `issues` are those that the front end met while building them."""
    tracer = _Tracer()
    found = list(issues)
    tables: set[TableEdge] = set()
    edges: dict[tuple[str, str, str, str, Role, Subtype], Edge] = {}
    for write in writes:
        found += write.issues
        for edge in _edges(write, tracer, tables, found):
            source = (edge.source_table or "", edge.source_column or "")
            edges.setdefault((edge.target_table, edge.target_column, *source, edge.role, edge.subtype), edge)
    status = Status.COMPLETE if not found else Status.PARTIAL if edges else Status.UNAVAILABLE
    return Lineage(
        status,
        tuple(sorted(tables)),
        tuple(edges[key] for key in sorted(edges)),
        tuple(dict.fromkeys(found)),
        tuple(write.table for write in writes),
    )


def _edges(write: Write, tracer: "_Tracer", tables: set[TableEdge], issues: list[Issue]) -> Iterator[Edge]:
    """The column edges of a write. Its table edges and issues are added to those given."""
    rows = tracer.trace([(Use(write.input, None), None)])
    # UPDATE scans its own target, which makes that a source only if one of its columns is read.
    sources = {trace.table for trace in rows if trace.table != write.table}
    for name, value in write.outputs:
        own = tracer.trace([(use, value.text) for use in value.uses])
        explained = False
        for trace, text in (rows | own).items():
            if trace.end is _End.TABLE and trace.table != write.table:
                sources.add(trace.table)
            elif trace.end is _End.COLUMN:
                sources.add(trace.table)
                column = ".".join(trace.path) or STAR
                if column == STAR:
                    explained = True
                    message = f"the columns of {trace.table} are unknown, so * stands for them"
                    issues.append(Issue(message, *tracer.places[trace.table]))
                role = Role.DIRECT if trace.subtype in DIRECT_STRENGTH else Role.INDIRECT
                yield Edge(write.table, name, trace.table, column, role, trace.subtype, str(text or column))
        for subtype, text in _system(own):
            yield Edge(write.table, name, None, None, Role.SYSTEM, subtype, str(text or ""))
        if name == STAR and not explained:
            issues.append(Issue(f"the names of some columns written to {write.table} are unknown"))
    tables.update(TableEdge(source, write.table) for source in sources)


def _system(own: _Traces) -> list[tuple[Subtype, Text | None]]:
    """A column's SYSTEM edges, of which it has at least one unless something else gives its value."""
    stated = [(trace.subtype, text) for trace, text in own.items() if trace.end is _End.SYSTEM]
    if stated or any(t.end in (_End.COLUMN, _End.UNKNOWN) and t.subtype in DIRECT_STRENGTH for t in own):
        return stated
    aggregated = _Trace(_End.OPERAND, Subtype.AGGREGATION)
    if aggregated in own:
        return [(Subtype.AGGREGATION, own[aggregated])]
    return [(Subtype.CONSTANT, own.get(_Trace(_End.OPERAND, Subtype.TRANSFORMATION)))]


def _hops(relation: Relation, position: int | None) -> list[_Hop]:
    """What a column of a relation reads, or with no position what shapes its rows."""
    match relation:
        case Scan() | Origin():
            return []
        case Recursion():
            return [(Use(relation.body, position), None)]
        case Filter() | Aggregate() | Sort():
            through: list[_Hop] = [(Use(relation.input, position), None)]
            return through + _shaping(relation.by, SHAPING[type(relation)]) if position is None else through
        case Join():
            if position is None:
                return _rows((relation.left, relation.right)) + _shaping(relation.by, SHAPING[Join])
            width = len(relation.left.columns)
            side = Use(relation.left, position) if position < width else Use(relation.right, position - width)
            return [(side, None)]
        case Project() | SetOperation():
            if position is not None:
                value = relation.outputs[position].value
                return [(use, value.text) for use in value.uses]
            hops = _rows(relation.inputs)
            if isinstance(relation, SetOperation) and relation.kind in COMPARING:
                subtype, text = COMPARING[relation.kind], relation.kind.upper()
                for branch in relation.inputs:
                    hops += [(Use(branch, i, subtype), text) for i in range(len(branch.columns))]
            return hops


def _rows(relations: Sequence[Relation]) -> list[_Hop]:
    return [(Use(relation, None), None) for relation in relations]


def _shaping(values: Sequence[Value], subtype: Subtype) -> list[_Hop]:
    return [(use.under(subtype), value.text) for value in values for use in value.uses]


def _extend(trace: _Trace, use: Use) -> _Trace | None:
    """A trace, one hop nearer the target."""
    if trace.end is _End.TABLE:
        return trace
    if trace.end in (_End.SYSTEM, _End.OPERAND):
        if use.subtype not in DIRECT_STRENGTH:
            return None
        if trace.end is _End.OPERAND:
            return _Trace(_End.OPERAND, compose(use.subtype, trace.subtype))
        if trace.subtype is Subtype.CONSTANT and use.subtype is not Subtype.IDENTITY:
            return _Trace(_End.OPERAND, use.subtype)
        return trace
    path = trace.path
    if use.path and trace.subtype is Subtype.IDENTITY and path[-1:] != (STAR,):
        path = (path + use.path)[:MAX_PATH]
    return _Trace(trace.end, compose(use.subtype, trace.subtype), trace.table, path)


class _Tracer:
    """Follows uses down to scans.

    Each column of each relation is settled once and only if it is read, so time grows with the
    tree and not with the number of paths. The walk keeps its own stack, so depth is no limit.
    """

    def __init__(self) -> None:
        self.places: dict[str, tuple[int | None, int | None]] = {}
        self._settled: dict[_Slot, _Traces] = {}

    def trace(self, hops: list[_Hop]) -> _Traces:
        order, cyclic = self._discover(hops)
        growing = True
        while growing:
            growing = False
            for slot, reads in order:
                traces = self._gather(reads)
                growing |= cyclic and len(traces) > len(self._settled[slot])
                self._settled[slot] = traces
        return self._gather(hops)

    def _discover(self, hops: list[_Hop]) -> tuple[list[tuple[_Slot, list[_Hop]]], bool]:
        """The unsettled slots under some hops, each after those it reads, and whether any loop."""
        order: list[tuple[_Slot, list[_Hop]]] = []
        cyclic = False
        stack: list[tuple[_Slot, list[_Hop] | None]] = [((u.relation, u.position), None) for u, _ in hops]
        while stack:
            slot, reads = stack.pop()
            if reads is not None:
                order.append((slot, reads))
            elif slot not in self._settled:
                relation, position = slot
                self._settled[slot] = self._leaf(relation, position)
                cyclic |= isinstance(relation, Recursion)
                if reads := _hops(relation, position):
                    stack.append((slot, reads))
                    stack.extend(((use.relation, use.position), None) for use, _ in reads)
        return order, cyclic

    def _leaf(self, relation: Relation, position: int | None) -> _Traces:
        if isinstance(relation, Scan):
            if position is None:
                return {_Trace(_End.TABLE, Subtype.IDENTITY, relation.table): None}
            self.places.setdefault(relation.table, relation.place)
            name = relation.columns[position]
            return {
                _Trace(_End.COLUMN, Subtype.IDENTITY, relation.table, () if name == STAR else (name,)): None
            }
        if isinstance(relation, Origin) and position is not None:
            if relation.subtype is None:
                return {_Trace(_End.UNKNOWN, Subtype.IDENTITY): None}
            return {_Trace(_End.SYSTEM, relation.subtype): None}
        return {}

    def _gather(self, hops: list[_Hop]) -> _Traces:
        gathered: _Traces = {}
        for use, text in hops:
            plain = use.subtype is Subtype.IDENTITY
            for below, below_text in self._settled[use.relation, use.position].items():
                trace = below if plain and not use.path else _extend(below, use)
                if trace is None or trace in gathered:
                    continue
                # An edge shows the expression of the hop that gave it its subtype.
                decides = not plain and trace.subtype is use.subtype
                gathered[trace] = (text or below_text) if decides else (below_text or text)
        return gathered
