"""The lineage of Flink scripts as Flink's own planner reads them. Nothing is run."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path

from headwater.connectors.cancellation import Cancellation
from headwater.connectors.flink.planner import Planner
from headwater.connectors.flink.programs import Program, Statement, statements_in
from headwater.connectors.flink.session import Session, open_session
from headwater.control.lineage.scripts import Script, UnreadableFileError, read_text
from headwater.control.settings import load_settings
from headwater.engine.context import Level, StepContext, Unobserved
from headwater.engine.sessions import Sessions
from headwater.engine.streams.lineage import Extraction, place_of
from headwater.engine.streams.programs import program_of
from headwater.errors import BuildError
from headwater.lineage.flink.mending import with_counts_of, with_places_of, with_tables_of
from headwater.lineage.model import QUERY, Issue, Lineage, Status
from headwater.lineage.renaming import renamed
from headwater.lineage.sql import read_script
from headwater.spec.streams import is_own_setting
from headwater.sql.flink_trees import Table

_SETTING = re.compile(r"(?:RE)?SET\s*'([^']*)'(?:\s*=\s*'([^']*)')?", re.IGNORECASE)
_COMPILING = re.compile(
    r"COMPILE\s+(AND\s+EXECUTE\s+)?PLAN\s+'(?:[^']|'')*'\s+(IF\s+NOT\s+EXISTS\s+)?FOR\b", re.IGNORECASE
)
_DEFINES_NOTHING = re.compile(r"\(|(INSERT|UPSERT|UPDATE|DELETE|SELECT|WITH|VALUES|EXPLAIN)\b", re.IGNORECASE)


class _Telling(Unobserved):
    def __init__(self, tell: Callable[[str], object]) -> None:
        self._tell = tell

    def log(self, level: Level, message: str) -> None:  # type: ignore[override]
        self._tell(f"{message}\n")


def planned_lineage(
    scripts: Sequence[Script], encoding: str | None, tell: Callable[[str], object]
) -> Iterator[Lineage]:
    """One for each script, in order. `tell` hears of what has to be fetched first."""
    cancellation, flink = Cancellation(), load_settings().flink
    context = StepContext(
        {}, {}, _Telling(tell), cancellation, "UTC", 0, Path(), "", Sessions(cancellation), flink=flink
    )
    with closing(Planner()) as planner:
        for script in scripts:
            try:
                sql, doubt = read_text(script, encoding)
            except UnreadableFileError as error:
                yield Lineage(Status.UNAVAILABLE, issues=(Issue(str(error), 1, 1),))
            else:
                folder = script.path.parent if script.path else None
                yield script_lineage(planner, context, sql, folder, [Issue(doubt, 1, 1)] if doubt else [])


def script_lineage(
    planner: Planner, context: StepContext, sql: str, folder: Path | None, issues: Sequence[Issue] = ()
) -> Lineage:
    """Its Python functions are in the modules of the folder."""
    sql = sql.replace("\r\n", "\n").replace("\r", "\n").removeprefix("\ufeff")
    program = _program(sql, folder, context)
    written = read_script(sql, "flink").lineage()
    with open_session(
        planner, replace(program, statements=()), context.cancellation, is_trial=True
    ) as session:
        extraction = Extraction(session, sql)
        refusals = list(_carry_out(program.statements, session, extraction))
        if not (refusals or extraction.failed):
            refusals += _add_views(written, session, extraction)
    found = extraction.inserts.lineage([*issues, *refusals, *extraction.issues])
    names = _as_written(extraction.inserts.tables, written)
    found = renamed(found, {table: [name] for table, name in names.items()})
    counted = {(names[table], column) for table, column in extraction.inserts.maybe_counted()}
    found = with_counts_of(with_places_of(found, written), written, counted, session.hidden)
    # The planner has no tree for a table that is only declared.
    seen = set(names.values())
    declared = tuple(dataset for dataset in written.datasets if dataset.table not in seen)
    found = replace(
        found,
        computed=(*found.computed, *(edge for edge in written.computed if edge.target_table not in seen)),
        datasets=(*found.datasets, *declared),
    )
    return with_tables_of(found, replace(written, datasets=())) if refusals or extraction.failed else found


def _program(sql: str, folder: Path | None, context: StepContext) -> Program:
    """Less what only says how and where the job is to run."""
    statements: list[Statement] = []
    is_batch = False
    for statement in statements_in(sql):
        setting = _SETTING.fullmatch(statement.sql)
        if setting and is_own_setting(setting[1]):
            if setting[1] == "execution.runtime-mode":
                is_batch = (setting[2] or "").lower() == "batch"
        elif compiling := _COMPILING.match(statement.sql):
            margin = "\n" * ((statement.line or 1) - 1) + " " * (statement.column - 1)
            blank = re.sub(".", " ", compiling[0])
            statements += statements_in(margin + blank + statement.sql[compiling.end() :])
        else:
            statements.append(statement)
    program = program_of("lineage", statements, context, is_batch=is_batch)
    return replace(program, modules=dict(_modules(folder))) if program.python and folder else program


def _modules(folder: Path) -> Iterator[tuple[str, str]]:
    for file in sorted(folder.glob("*.py")):
        # If a function needs one that cannot be read, the planner says so.
        with suppress(OSError, UnicodeError):
            yield file.name, file.read_text(encoding="utf-8-sig")


def _carry_out(statements: Sequence[Statement], session: Session, extraction: Extraction) -> Iterator[Issue]:
    """Gives what is refused. After a refused definition the rest may mean something else, so it is left."""
    for statement in statements:
        try:
            session.add(statement)
            for parsed in (*session.writes, *session.queries):
                extraction.add(parsed)
                session.pretend(parsed)
        except BuildError as error:
            yield _refusal(error, statement)
            if not _DEFINES_NOTHING.match(statement.sql):
                return
        finally:
            session.writes.clear()
            session.queries.clear()


def _add_views(written: Lineage, session: Session, extraction: Extraction) -> Iterator[Issue]:
    """Those that the text front end has as targets, since the script moves no rows between tables."""
    tables = set(_as_written(extraction.inserts.tables, written).values())
    for view in (name for name in written.targets if name != QUERY and name not in tables):
        name = ".".join(f"`{part.replace('`', '``')}`" for part in view.split("."))
        try:
            session.add(Statement(f"SELECT * FROM {name}"))
        except BuildError as error:
            yield Issue(f"Flink's planner refuses the view {view}: {error.message}")
        else:
            extraction.add(session.queries.pop(), target=view)


def _refusal(error: BuildError, statement: Statement) -> Issue:
    line, column = place_of(statement)
    if place := re.match(r"line (\d+), column (\d+)", error.message):
        line, column = int(place[1]), int(place[2])
    cause = error.message.partition(" of the SQL: ")[2] or error.message
    return Issue(f"Flink's planner refuses this: {cause}", line, column)


def _as_written(tables: Mapping[str, Table], written: Lineage) -> dict[str, str]:
    """The name that the text has for each table, unless two would share it."""
    used = {*written.sources, *written.targets}
    names: dict[str, str] = {}
    owners: dict[str, tuple[str, ...]] = {}
    for short, table in tables.items():
        spellings = [".".join(table.name[start:]) for start in range(len(table.name))]
        free = (name for name in spellings if name in used and owners.get(name, table.name) == table.name)
        names[short] = next(free, short if owners.get(short, table.name) == table.name else spellings[0])
        owners[names[short]] = table.name
    return names
