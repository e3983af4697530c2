"""The lineage of some scripts, alone or as one project."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass

from headwater.control.lineage.project import Project, is_whole, same
from headwater.control.lineage.schemas import Schema, load_schemas, look_up, open_database
from headwater.control.lineage.scripts import Script, check_encoding
from headwater.control.lineage.workers import Reading, Result, Task, Workers
from headwater.errors import DefinitionError, suggestion
from headwater.lineage.catalog import KnownTable, Name, Names
from headwater.lineage.model import Lineage
from headwater.lineage.sql import DIALECTS
from headwater.spec.connections import Connection

_OTHER_NAMES = {
    "flinksql": "flink",
    "greenplum": "postgres",
    "mariadb": "mysql",
    "mssql": "tsql",
    "postgresql": "postgres",
    "sparksql": "spark",
    "sqlserver": "tsql",
}
# Scripts that take definitions from each other in a circle are read again, until nothing changes.
_MAX_ROUNDS = 10


@dataclass(frozen=True)
class LineageOptions:
    dialect: str | None = None
    schemas: Sequence[Schema] = ()
    connection: str | Connection | None = None
    project: bool = False
    encoding: str | None = None
    jobs: int | None = None
    planner: bool = False
    namespace: str | None = None
    """With one they are read for the graph, where it places the tables that nothing else does."""


def read_lineage(
    scripts: Sequence[Script],
    options: LineageOptions,
    tell: Callable[[str], object] = lambda _: None,
    found_live: Callable[[dict[Name, KnownTable]], object] = lambda _: None,
    found_project: Callable[[Project], object] = lambda _: None,
) -> Iterator[Lineage]:
    """One for each script, in order. `found_live` is given what their database says of their tables."""
    check_encoding(options.encoding)
    if options.planner:
        from headwater.control.lineage.planning import planned_lineage

        _check_for_planner(options)
        yield from planned_lineage(scripts, options.encoding, tell)
        return
    if options.jobs is not None and options.jobs < 1:
        raise DefinitionError("the number of jobs must be at least 1")
    database = open_database(options.connection) if options.connection else None
    dialect = dialect_named(options.dialect or (database.dialect.name if database else "ansi"))
    schemas = Names(load_schemas(options.schemas, dialect, options.encoding).items(), bare_fits_all=True)
    reading = Reading(dialect, options.encoding, schemas, options.project, options.namespace)
    with closing(Workers(reading, options.jobs)) as workers:
        alone = workers.read([Task(script) for script in scripts])
        if not (database or options.project):
            yield from (result.lineage for result in alone)
            return
        # Read alone, each script shows which tables it makes and which it asks for.
        results = list(alone)
        names = {name: None for result in results for name in result.wanted}
        found_live(live := look_up(database, names) if database else {})
        found_project(_read_again(scripts, results, live, workers))
        yield from (result.lineage for result in results)


def _check_for_planner(options: LineageOptions) -> None:
    if options.dialect and dialect_named(options.dialect) != "flink":
        raise DefinitionError(f"the planner is Flink's, and does not read the dialect {options.dialect}")
    given = {
        "schema": options.schemas,
        "connection": options.connection,
        "project": options.project,
        "jobs": options.jobs is not None,
    }
    for name in filter(given.get, given):
        raise DefinitionError(
            f"the planner reads each script by itself, in turn, so it takes no option {name}"
        )


def _read_again(
    scripts: Sequence[Script], results: list[Result], live: dict[Name, KnownTable], workers: Workers
) -> Project:
    project = Project([script.name for script in scripts], [result.made for result in results])
    wanted = [result.wanted for result in results]
    groups = list(project.in_order(wanted))
    given: list[dict[Name, KnownTable]] = [{} for _ in scripts]

    def known_to(number: int) -> dict[Name, KnownTable]:
        made = project.seen_by(number, wanted[number])
        there = {name: live[name] for name in wanted[number] if name in live}
        return there | {
            n: known for n, known in made.items() if is_whole(known) or not (n in there and there[n].columns)
        }

    for _ in range(_MAX_ROUNDS):
        settled = True
        for group in groups:
            stale = {n: known for n in group if not same(known := known_to(n), given[n])}
            tasks = [Task(scripts[number], known) for number, known in stale.items()]
            for (number, known), result in zip(stale.items(), workers.read(tasks), strict=True):
                given[number], results[number], settled = known, result, False
                project.update(number, result.made)
        if settled:
            break
    return project


def dialect_named(name: str) -> str:
    dialect = _OTHER_NAMES.get(name.lower(), name.lower())
    if dialect not in DIALECTS:
        raise DefinitionError(f'no dialect "{name}".{suggestion(dialect, DIALECTS)}')
    return dialect
