"""Files of SQL that see what each other make, as plans for the graph."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from headwater.connectors.cancellation import Cancellation
from headwater.control.exchange.sql_files import SqlFile
from headwater.engine.context import PlanLineage
from headwater.lineage.catalog import KnownTable, Name
from headwater.lineage.model import Edge, Issue, Lineage, Status
from headwater.lineage.redaction import redacted
from headwater.spec.connections import Connection
from headwater.sql.tables import find_name

if TYPE_CHECKING:
    from headwater.control.lineage.project import Project


@dataclass(frozen=True)
class Folder:
    files: Sequence[SqlFile]
    schemas: Sequence[SqlFile]
    dialect: str | None
    database: Connection | None
    namespace: str


def plans_of(
    work: Folder,
    cancellation: Cancellation,
    jobs: int | None,
    found_project: Callable[["Project"], object] = lambda _: None,
) -> dict[str, PlanLineage]:
    from headwater.control.lineage.reading import LineageOptions, read_lineage
    from headwater.control.lineage.scripts import Script

    schemas = [
        Script(own.name, content=own.text if own.name.lower().endswith(".json") else redacted(own.text))
        for own in work.schemas
    ]
    scripts = [Script(file.name, content=redacted(file.text)) for file in work.files]
    options = LineageOptions(
        work.dialect, schemas, work.database, project=True, jobs=jobs, namespace=work.namespace
    )
    live: dict[Name, KnownTable] = {}
    lineages = list(read_lineage(scripts, options, found_live=live.update, found_project=found_project))
    cancellation.check()
    catalog = {own.location[1:]: own.columns for own in live.values() if own.location and own.columns}
    return {
        file.name: PlanLineage(_with_issue(_respelt(lineage, catalog), file.issue), sql=str(script.content))
        for file, script, lineage in zip(work.files, scripts, lineages, strict=True)
    }


def _with_issue(lineage: Lineage, issue: str | None) -> Lineage:
    if issue is None:
        return lineage
    status = Status.PARTIAL if lineage.columns else Status.UNAVAILABLE
    return replace(lineage, status=status, issues=(Issue(issue, 1, 1), *lineage.issues))


def _respelt(lineage: Lineage, catalog: Mapping[tuple[str, str], Sequence[str]]) -> Lineage:
    """Each file spells a column in its own way, and the graph needs one."""
    from headwater.lineage.sql.placing import BY_NAME

    datasets = {own.table: own for own in lineage.datasets}

    def spelt(table: str | None, column: str) -> str:
        if (own := datasets.get(table or "")) is None:
            return column
        known = catalog.get((own.namespace, own.name), ())
        return column.lower() if own.connector == BY_NAME else find_name(column, known) or column

    def edges(given: Iterable[Edge]) -> tuple[Edge, ...]:
        return tuple(
            edge._replace(
                target_column=spelt(edge.target_table, edge.target_column),
                source_column=edge.source_column and spelt(edge.source_table, edge.source_column),
            )
            for edge in given
        )

    return replace(lineage, columns=edges(lineage.columns), computed=edges(lineage.computed))
