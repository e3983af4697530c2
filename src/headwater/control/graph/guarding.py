"""Compares two folders of definitions or SQL, with no store and no server."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from headwater.connectors.cancellation import Cancellation
from headwater.control.exchange.folders import Folder, plans_of
from headwater.control.exchange.sql_files import sql_files
from headwater.control.graph.callers import losing_fields, with_callers
from headwater.control.graph.consequences import Consequences, NewIssue, consequences_of, readings, writings
from headwater.control.graph.drafted import DraftedGraph
from headwater.control.graph.feeding import part_id, unstored_id
from headwater.control.graph.locating import claim_of, table_at
from headwater.control.graph.losses import Declaration, Side, is_past, missed, rewritten, undeclared
from headwater.control.graph.outlining import Outline, outline_given
from headwater.control.graph.views import LineageTask
from headwater.control.lineage.project import Project
from headwater.control.lineage.reading import dialect_named
from headwater.control.lineage.schemas import load_schemas
from headwater.control.lineage.scripts import scripts_in
from headwater.engine.context import PlanLineage
from headwater.errors import DefinitionError, printable
from headwater.lineage.catalog import Definition
from headwater.lineage.graph.changes import Change
from headwater.lineage.graph.names import Instances
from headwater.lineage.model import STAR
from headwater.spec.connections import Connection
from headwater.spec.streams import Stream
from headwater.spec.yaml_files import load_for_reading

_Outlines = dict[tuple[str, str], Outline]


def compare_folders(base: Path, head: Path, dialect: str | None, schemas: Sequence[str]) -> Consequences:
    for folder in (folder for folder in (base, head) if not folder.is_dir()):
        raise DefinitionError(f"no folder {folder}")
    prefixes = _prefixes(base.resolve(), head.resolve())
    old, new = (_side(folder.resolve(), prefixes, dialect, schemas) for folder in (base, head))
    before, after = old.graph, new.graph
    if not (before.plans or after.plans):
        raise DefinitionError(f"neither {base} nor {head} holds a task or a file of SQL")
    known, told = set(_issues(before)), _issues(after)
    fresh = [issue for issue in told if issue not in known]
    dropped = list(undeclared(old, new))
    found = _first_of_each([*dropped, *rewritten(old, new)])
    removed = [change for change in found if change.how == "removed"]
    unbound = [use for part, message in fresh for use in missed(old, new, part, message, removed)]
    found = _first_of_each([*(Change(use.table_id, use.column, "removed") for use in unbound), *found])
    removed = [change for change in found if change.how == "removed"]
    # An app's plan follows its API's, so only the old one has a field that is gone.
    unbound += [use for use in losing_fields(before, removed) if use.part_id in after.parts]
    uses = [
        *readings(after.arrows("source", {change.table for change in removed}), removed),
        *writings(after.arrows("target", {change.table for change in dropped}), dropped),
    ]
    uses = [*(use for use in uses if not is_past(new, use)), *unbound]
    # So their reach is that of the edges which they had.
    after.lay_over(before, before.parts.keys() - {use.part_id for use in unbound})
    uses = with_callers(after, uses)
    tasks = after.tasks({part.task_id for part in after.parts.values()})
    issues = [NewIssue(tasks[after.parts[key].task_id], after.parts[key].name, text) for key, text in fresh]
    return consequences_of(after, found, uses, {key: part.name for key, part in after.parts.items()}, issues)


def _first_of_each(found: Iterable[Change]) -> list[Change]:
    first: dict[tuple[str, str], Change] = {}
    for change in found:
        first.setdefault(change[:2], change)
    return list(first.values())


def _issues(graph: DraftedGraph) -> list[tuple[str, str]]:
    """Each with the id of its part."""
    return [(key, issue.message) for key, (plan, _) in graph.plans.items() for issue in plan.lineage.issues]


def _side(folder: Path, prefixes: Mapping[str, str], dialect: str | None, schemas: Sequence[str]) -> Side:
    definitions = load_for_reading(folder)
    known = load_schemas(schemas, dialect_named(dialect or "ansi"), None)
    outlines: _Outlines = {
        key: {name: _anywhere(plan, prefixes) for name, plan in outline.items()}
        for key, outline in outline_given(definitions, known, Cancellation()).items()
    }
    attached = {
        (Path(own.origin.file or "").parent / name).resolve()
        for own in definitions
        if isinstance(own.resource, Stream)
        for name in own.resource.files
    }
    projects: list[Project] = []
    outlines |= _of_scripts(folder, attached, dialect, schemas, projects.append)
    graph = DraftedGraph(
        Instances(claim_of(own.resource) for own in definitions if isinstance(own.resource, Connection))
    )
    for (kind, name), outline in outlines.items():
        graph.add(LineageTask(unstored_id(kind, name), kind, name, is_stored=False), outline)
    made = [("", Definition(name, own)) for name, own in known.items()]
    made += [own for project in projects for own in project.outcome()]
    # One with a connector's options is its topic or file, which outlasts it.
    declared = {
        table_at("", ".".join(own.name)): _declaration(file, own)
        for file, own in made
        if not own.known.options
    }
    graph.know(declared)
    return Side(graph, {table.id: own for table, own in declared.items()})


def _declaration(file: str, made: Definition) -> Declaration:
    columns = [name.lower() for name in (made.known.view or made.known).columns or [STAR]]
    own_id, is_view = part_id(unstored_id("sql", file), ""), made.known.view is not None
    return Declaration(own_id, None if STAR in columns else columns, is_view, made.altered)


def _of_scripts(
    folder: Path,
    left_out: set[Path],
    dialect: str | None,
    schemas: Sequence[str],
    found_project: Callable[[Project], object],
) -> _Outlines:
    """Each file is a task."""
    names = {
        printable(path.relative_to(folder).as_posix())
        for path in scripts_in(folder)
        if path.resolve() not in left_out
    }
    if not names:
        return {}
    files = [file for file in sql_files([str(folder)], None) if file.name in names]
    work = Folder(files, sql_files(schemas, None), dialect, None, "")
    plans = plans_of(work, Cancellation(), None, found_project)
    return {("sql", name): {"": plan} for name, plan in plans.items()}


def _prefixes(base: Path, head: Path) -> dict[str, str]:
    """How the paths in and beside the two folders start, the longest first, and what each stands for."""
    found: dict[str, str] = {}
    for level, pair in enumerate(zip((base, *base.parents[:-1]), (head, *head.parents[:-1]), strict=False)):
        if level and pair[0] == pair[1]:
            break
        found = {f"{folder}/": "../" * level for folder in pair} | found
    return dict(sorted(found.items(), key=lambda own: -len(own[0])))


def _anywhere(plan: PlanLineage, prefixes: Mapping[str, str]) -> PlanLineage:
    """A file or a database that has a relative path is the same in each copy of the folder."""
    start = re.compile(rf"(?<![\w.-])(?:{'|'.join(map(re.escape, prefixes))})")

    def moved(text: str) -> str:
        return start.sub(lambda found: prefixes[found[0]], text)

    datasets = {
        table: replace(own, namespace=moved(own.namespace), name=moved(own.name))
        for table, own in plan.datasets.items()
    }
    issues = tuple(issue._replace(message=moved(issue.message)) for issue in plan.lineage.issues)
    return PlanLineage(replace(plan.lineage, issues=issues), datasets, plan.sql)
