"""Compares two folders of definitions or SQL, with no store and no server."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from headwater.connectors.cancellation import Cancellation
from headwater.control.exchange.folders import Folder, plans_of
from headwater.control.exchange.sql_files import sql_files
from headwater.control.graph.consequences import Consequences, NewIssue, Use, consequences_of, readings
from headwater.control.graph.drafted import DraftedGraph
from headwater.control.graph.feeding import unstored_id
from headwater.control.graph.locating import claim_of
from headwater.control.graph.outlining import Outline, outline_given
from headwater.control.graph.views import LineageTask
from headwater.control.lineage.reading import dialect_named
from headwater.control.lineage.schemas import load_schemas
from headwater.control.lineage.scripts import scripts_in
from headwater.engine.context import PlanLineage
from headwater.errors import DefinitionError
from headwater.lineage.graph.changes import Change, changes
from headwater.lineage.graph.names import Instances
from headwater.lineage.model import Issue, Lineage
from headwater.spec.connections import Connection
from headwater.spec.streams import Stream
from headwater.spec.yaml_files import load_for_reading
from headwater.sql.tables import find_name

_NO_COLUMN = re.compile(r'no column "(?:[^"]*\.)?([^".]+)"')
_Outlines = Mapping[tuple[str, str], Outline]


def compare_folders(base: Path, head: Path, dialect: str | None, schemas: Sequence[str]) -> Consequences:
    before, after = (_graph(folder, dialect, schemas) for folder in (base, head))
    if not (before.plans or after.plans):
        raise DefinitionError(f"neither {base} nor {head} holds a task or a file of SQL that writes anything")
    found = changes(_lineages(before), _lineages(after))
    known = {(part.id, issue.message) for part in before.parts.values() for issue in _issues(before, part.id)}
    new = [
        (part, issue.message)
        for part in after.parts.values()
        for issue in _issues(after, part.id)
        if (part.id, issue.message) not in known
    ]
    # What names a column that is known to be gone has an issue in place of an edge.
    missed = [use for part, message in new for use in _missed(before, after, part.id, message)]
    gone = {(use.table_id, use.column): None for use in missed}
    found = [Change(*place, "removed") for place in gone] + [own for own in found if own[:2] not in gone]
    removed = [change for change in found if change.how == "removed"]
    uses = [*readings(after.arrows("source", {change.table for change in removed}), removed), *missed]
    # So their reach is that of the edges which they had.
    after.lay_over(before, before.parts.keys() - {use.part_id for use in missed})
    tasks = after.tasks({part.task_id for part, _ in new})
    issues = [NewIssue(tasks[part.task_id], part.name, message) for part, message in new]
    return consequences_of(after, found, uses, {key: part.name for key, part in after.parts.items()}, issues)


def _lineages(graph: DraftedGraph) -> list[Lineage]:
    return [plan.lineage for plan, _ in graph.plans.values()]


def _issues(graph: DraftedGraph, part_id: str) -> Sequence[Issue]:
    return graph.plans[part_id][0].lineage.issues


def _missed(before: DraftedGraph, after: DraftedGraph, part_id: str, message: str) -> list[Use]:
    if not (named := _NO_COLUMN.search(message)):
        return []
    mentions = after.plans[part_id][0].mentions
    left, uses = after.columns(mentions), []
    for table_id, columns in before.columns(mentions).items():
        lost = {name for name, _ in columns} - {name for name, _ in left[table_id]}
        if column := find_name(named[1], sorted(lost)):
            uses.append(Use(part_id, table_id, column, "writes" if mentions[table_id].writes else "reads"))
    # A target lacks what cannot be read for it.
    return [use for use in uses if use.use == "reads"] or uses


def _graph(folder: Path, dialect: str | None, schemas: Sequence[str]) -> DraftedGraph:
    if not folder.is_dir():
        raise DefinitionError(f"no folder {folder}")
    folder = folder.resolve()
    definitions = load_for_reading(folder)
    known = load_schemas(schemas, dialect_named(dialect or "ansi"), None)
    outlines = {
        key: {name: _anywhere(plan, folder) for name, plan in outline.items()}
        for key, outline in outline_given(definitions, known, Cancellation()).items()
    }
    attached = {
        (Path(own.origin.file or "").parent / name).resolve()
        for own in definitions
        if isinstance(own.resource, Stream)
        for name in own.resource.files
    }
    outlines |= _of_scripts(folder, attached, dialect, schemas)
    graph = DraftedGraph(
        Instances(claim_of(own.resource) for own in definitions if isinstance(own.resource, Connection))
    )
    for (kind, name), outline in outlines.items():
        graph.add(LineageTask(unstored_id(kind, name), kind, name, is_stored=False), outline)
    return graph


def _of_scripts(folder: Path, left_out: set[Path], dialect: str | None, schemas: Sequence[str]) -> _Outlines:
    """Each file is a task."""
    names = {
        path.relative_to(folder).as_posix() for path in scripts_in(folder) if path.resolve() not in left_out
    }
    if not names:
        return {}
    files = [file for file in sql_files([str(folder)], None) if file.name in names]
    plans = plans_of(Folder(files, sql_files(schemas, None), dialect, None, ""), Cancellation(), None)
    return {("sql", name): {"": plan} for name, plan in plans.items()}


def _anywhere(plan: PlanLineage, folder: Path) -> PlanLineage:
    """The files and databases in the folder are the same in each copy of it."""

    def moved(text: str) -> str:
        return text.replace(f"{folder}/", "")

    datasets = {
        table: replace(own, namespace=moved(own.namespace), name=moved(own.name))
        for table, own in plan.datasets.items()
    }
    issues = tuple(issue._replace(message=moved(issue.message)) for issue in plan.lineage.issues)
    return PlanLineage(replace(plan.lineage, issues=issues), datasets, plan.sql)
