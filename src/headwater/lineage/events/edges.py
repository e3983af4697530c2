"""The lineage that a run's events state."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from headwater.lineage.events.accounts import Facts, Place
from headwater.lineage.events.model import (
    ColumnLineageFacet,
    HeadwaterFacet,
    InputField,
    Named,
    OutputField,
    SchemaFacet,
    SchemaField,
    SymlinksFacet,
    Transformation,
)
from headwater.lineage.limits import MAX_EDGES
from headwater.lineage.model import QUERY, STAR, Edge, Issue, Lineage, Role, Status, Subtype, TableEdge
from headwater.lineage.openlineage import Dataset

_DIRECT = (Subtype.IDENTITY, Subtype.TRANSFORMATION, Subtype.AGGREGATION)
_INDIRECT = (
    Subtype.FILTER,
    Subtype.JOIN,
    Subtype.GROUP_BY,
    Subtype.SORT,
    Subtype.WINDOW,
    Subtype.CONDITIONAL,
)
MAX_TABLE_EDGES = 100_000
_MOST_NAMED = 5


class TooManyEdgesError(Exception):
    pass


@dataclass(frozen=True)
class Stated:
    lineage: Lineage
    datasets: dict[str, Dataset]
    """By the tables' ids, as are the rest."""
    inputs: list[str]
    outputs: list[str]
    top_columns: dict[str, tuple[str, ...]]
    """Without the fields inside them."""


class _Tables:
    """A dataset that has a symlink to a table is that table."""

    def __init__(self, facts: Facts) -> None:
        self._links: dict[Place, Place] = {}
        for place, facet in facts.of("symlinks").items():
            links = SymlinksFacet.model_validate(facet).identifiers
            if tables := [(own.namespace, own.name) for own in links if own.type.upper() == "TABLE"]:
                self._links[place] = min(tables)
        self.datasets: dict[str, Dataset] = {}
        self.top_columns: dict[str, tuple[str, ...]] = {}
        for place, facet in facts.of("schema").items():
            fields, table = SchemaFacet.model_validate(facet).fields, self.at(place)
            self.datasets[table] = Dataset(*self._links.get(place, place), tuple(_flattened(fields, "")))
            self.top_columns[table] = tuple(field.name for field in fields)

    def at(self, place: Place) -> str:
        place = self._links.get(place, place)
        if place[1] == QUERY:
            return QUERY
        self.datasets.setdefault(table := " ".join(place), Dataset(*place))
        return table

    def of(self, named: Named) -> str:
        return self.at((named.namespace, named.name))

    def listed(self, tables: list[str]) -> str:
        names = ", ".join(self.datasets[t].name if t != QUERY else t for t in tables[:_MOST_NAMED])
        return names + f" and {len(tables) - _MOST_NAMED:,} more" * (len(tables) > _MOST_NAMED)


def _flattened(fields: Iterable[SchemaField], prefix: str) -> Iterator[tuple[str, str]]:
    for field in fields:
        yield prefix + field.name, field.type
        yield from _flattened(field.fields, f"{prefix}{field.name}.")


def stated_lineage(facts: Facts) -> Stated:
    """Raises TooManyEdgesError."""
    tables = _Tables(facts)
    inputs, outputs = (sorted({*map(tables.at, facts.of(side))}) for side in ("input", "output"))
    own = HeadwaterFacet.model_validate(given) if (given := facts.of_run("own")) else None
    edges = [
        Edge(tables.of(edge), edge.field, None, None, Role.SYSTEM, Subtype(edge.subtype), edge.expression)
        for edge in (own.system_edges if own else ())
    ]
    for place, facet in facts.of("lineage").items():
        edges += _edges(tables, tables.at(place), ColumnLineageFacet.model_validate(facet), len(edges))
    edges = list({edge[:6]: edge for edge in reversed(edges)}.values())[::-1]

    traced, read = {edge.target_table for edge in edges}, {edge.source_table for edge in edges}
    untraced = [table for table in outputs or [QUERY] if table not in traced]
    unused = [table for table in inputs if table not in read]
    if len(inputs) * len(untraced) + len(unused) * len(traced) > MAX_TABLE_EDGES:
        raise TooManyEdgesError(f"its run would have more than {MAX_TABLE_EDGES:,} edges between tables")
    pairs = {
        TableEdge(edge.source_table, edge.target_table)
        for edge in edges
        if edge.source_table and (edge.source_table != edge.target_table or edge.role is Role.DIRECT)
    }
    # Nothing says which input feeds which output, so each may feed any.
    pairs |= {TableEdge(source, target) for source in inputs for target in untraced if source != target}
    pairs |= {TableEdge(source, target) for source in unused for target in traced if source != target}

    if own:
        issues, status = [Issue(i.message, i.line, i.column) for i in own.issues], Status(own.status)
    else:
        issues = []
        if untraced and facts.of("job"):
            which = f" for {tables.listed(untraced)}" if edges else ""
            issues.append(Issue(f"its events have no column lineage{which}"))
        elif unused:
            issues.append(Issue(f"its events do not say which columns of {tables.listed(unused)} it reads"))
        status = Status.COMPLETE if not issues else Status.PARTIAL if edges else Status.UNAVAILABLE
    lineage = Lineage(status, tuple(sorted(pairs)), tuple(edges), tuple(issues), tuple(outputs))
    return Stated(lineage, tables.datasets, inputs, outputs, tables.top_columns)


def _edges(tables: _Tables, target: str, facet: ColumnLineageFacet, so_far: int) -> Iterator[Edge]:
    shaping = [way for source in facet.dataset for way in _ways(tables, source, None)]
    columns = facet.fields or dict.fromkeys(tables.top_columns.get(target) or [STAR], OutputField())
    if so_far + len(shaping) * len(columns) > MAX_EDGES:
        raise TooManyEdgesError(f"its run would have more than {MAX_EDGES:,} edges between columns")
    for column, output in columns.items():
        own = [way for source in output.input_fields for way in _ways(tables, source, output)]
        yield from (Edge(target, column, *way) for way in (*own, *shaping))


def _ways(
    tables: _Tables, source: InputField, output: OutputField | None
) -> Iterator[tuple[str, str, Role, Subtype, str, None, None, bool]]:
    """With no `output`, the source bears on the whole dataset."""
    listed: Sequence[Transformation | None] = source.transformations
    for said in listed or [None]:
        expression = said.description if said else output.transformation_description if output else ""
        subtype = _subtype(said, output)
        role = Role.DIRECT if subtype in _DIRECT else Role.INDIRECT
        yield (
            tables.of(source),
            source.field,
            role,
            subtype,
            expression,
            None,
            None,
            bool(said and said.masking),
        )


def _subtype(said: Transformation | None, output: OutputField | None) -> Subtype:
    word = (said.subtype if said else output.transformation_type if output else "").upper()
    if output is None or (said.type.upper() == "INDIRECT" if said else word == "INDIRECT"):
        return Subtype(word) if word in _INDIRECT else Subtype.CONDITIONAL if output else Subtype.FILTER
    return Subtype(word) if word in _DIRECT else Subtype.TRANSFORMATION
