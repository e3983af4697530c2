"""Makes an outlined plan fit to be shown: with no stand-in, no rest, and no password in an edge or issue."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

from headwater.engine.context import PlanLineage
from headwater.engine.outlines.parameters import restored
from headwater.engine.outlines.rows import REST, is_rest
from headwater.lineage.model import STAR, Edge, Issue, Lineage, Status
from headwater.lineage.renaming import renamed
from headwater.sql.passwords import without_secrets

_REST = re.compile(rf'"{re.escape(REST)}[\d.]*"|{re.escape(REST)}[\d.]*')


def finished(plan: PlanLineage) -> PlanLineage:
    names = {table: [restored(table)] for table in (*plan.lineage.sources, *plan.lineage.targets)}
    lineage = renamed(plan.lineage, names)
    places = tuple(own._replace(name=restored(own.name)) for own in lineage.datasets)
    issues = (issue._replace(message=_shown(issue.message)) for issue in lineage.issues)
    datasets = {
        restored(table): replace(
            own,
            name=restored(own.name),
            fields=tuple((restored(name), kind) for name, kind in own.fields if not is_rest(name)),
        )
        for table, own in plan.datasets.items()
    }
    lineage = _settled(replace(lineage, datasets=places), map(_edge, lineage.columns), issues)
    return PlanLineage(lineage, datasets, plan.sql)


def merged(plans: Sequence[PlanLineage]) -> PlanLineage:
    """Of the turns of a loop."""
    every = [plan.lineage for plan in plans]
    whole = replace(
        every[0],
        tables=tuple(sorted({edge for own in every for edge in own.tables})),
        targets=tuple(table for own in every for table in own.targets),
        datasets=tuple(dict.fromkeys(place for own in every for place in own.datasets)),
    )
    edges, issues = (e for own in every for e in own.columns), (i for own in every for i in own.issues)
    datasets = {table: own for plan in plans for table, own in plan.datasets.items()}
    return PlanLineage(_settled(whole, edges, issues), datasets, plans[0].sql)


def _settled(lineage: Lineage, edges: Iterable[Edge], issues: Iterable[Issue]) -> Lineage:
    columns: dict[object, Edge] = {}
    for edge in edges:
        columns.setdefault(edge[:6], edge)
    told = tuple(dict.fromkeys(issues))
    status = Status.COMPLETE if not told else Status.PARTIAL if columns else Status.UNAVAILABLE
    return replace(lineage, status=status, columns=tuple(columns.values()), issues=told)


def _edge(edge: Edge) -> Edge:
    return edge._replace(
        target_column=_column(edge.target_column),
        source_column=edge.source_column and _column(edge.source_column),
        expression=_shown(edge.expression),
    )


def _column(name: str) -> str:
    return STAR if is_rest(name) else restored(name)


def _shown(text: str) -> str:
    return without_secrets(restored(_REST.sub(STAR, text)))
