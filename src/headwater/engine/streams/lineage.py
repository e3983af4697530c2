"""The lineage of what a session is about to submit, from the planner's own trees."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from headwater.connectors.flink.programs import Statement
from headwater.connectors.flink.session import Parsed, Session
from headwater.connectors.flink.trees import Trees
from headwater.connectors.protocols import DatasetName
from headwater.engine.context import PlanLineage
from headwater.engine.tracing import table_id
from headwater.errors import Cancelled, HeadwaterError
from headwater.lineage.catalog import Catalog
from headwater.lineage.flink.inserts import Inserts, short_name
from headwater.lineage.flink.mending import with_counts_of, with_places_of, with_tables_of
from headwater.lineage.model import QUERY, Edge, Issue, Lineage, Place, Subtype, TableDataset
from headwater.lineage.openlineage import Dataset
from headwater.lineage.relations import Site
from headwater.lineage.renaming import renamed
from headwater.sql.dialects import FLINK
from headwater.sql.lexer import Part, tokens

_BREAK = re.compile(r"\r\n?|\n")


class Extraction:
    """Takes statements one by one, so that a failure spoils no other."""

    def __init__(self, session: Session, sql: str) -> None:
        """`sql` is its whole script."""
        self._session, self._trees = session, Trees(session)
        self.inserts = Inserts(sql, session.hidden)
        self.failed: list[Statement] = []
        self.issues: list[Issue] = []

    def add(self, parsed: Parsed, unlisted: Collection[str] = (), *, target: str = QUERY) -> None:
        """`target` is for a query. Raises only on a stop."""
        what = "a query" if parsed.is_query else "a write"
        try:
            if parsed.is_query:
                self.inserts.add(self._trees.query(parsed), place_of(parsed.statement), target=target)
            elif (name := short_name(sink := self._trees.sink(parsed))) not in unlisted:
                what = f"the write into {name}"
                self.inserts.add(self._trees.insert(parsed, sink), place_of(parsed.statement))
        except Cancelled:
            raise
        except Exception as error:
            message = f"the columns of {what} cannot be traced: {_reason(error, self._session)}"
            self.failed.append(parsed.statement)
            self.issues.append(Issue(message, *place_of(parsed.statement)))


def place_of(statement: Statement) -> Place:
    return statement.line, statement.line and statement.column


def job_lineage(
    session: Session,
    known: Mapping[str, Dataset] = {},
    unlisted: Collection[str] = (),
    nodes: Mapping[int, str] = {},
) -> PlanLineage:
    """Raises only on a stop. `known` and `unlisted` go by Flink's names of tables, `nodes` by position."""
    try:
        extraction = Extraction(session, _script(session))
        for parsed in (*session.writes, *session.queries):
            extraction.add(parsed, unlisted)
        found = extraction.inserts.lineage(extraction.issues)
        written = as_written(session.program.statements, nodes)
        found = with_places_of(found, written)
        if counted := extraction.inserts.maybe_counted():
            found = with_counts_of(found, written, counted, session.hidden)
        if extraction.failed:
            found = with_tables_of(found, _tables_in_text(session, extraction.failed, unlisted))
        fields = {name: tuple(table.types.items()) for name, table in extraction.inserts.tables.items()}
        # Other options that say where the data is are names, which all runs show. A path can be any text.
        places = (
            one._replace(name=session.hidden(one.name)) if "/" in one.name else one for one in found.datasets
        )
        return identified(replace(found, datasets=tuple(places)), known, fields)
    except Cancelled:
        raise
    except Exception as error:
        return PlanLineage(Lineage.unavailable(f"the job cannot be traced: {_reason(error, session)}"))


def unplaced(lineage: Lineage) -> Lineage:
    """For a saved plan, whose lines and nodes are those of another definition."""
    return _moved(lineage, lambda _: Site())


def _moved(lineage: Lineage, site_of: Callable[[Edge], Site]) -> Lineage:
    def moved(edges: Iterable[Edge]) -> tuple[Edge, ...]:
        return tuple(edge._replace(**site_of(edge)._asdict()) for edge in edges)

    return replace(lineage, columns=moved(lineage.columns), computed=moved(lineage.computed))


def as_written(
    statements: Sequence[Statement], nodes: Mapping[int, str], catalog: Catalog | None = None
) -> Lineage:
    """The lineage of the job's text, with each line of that traced back to the user's line or node."""
    sites = [site for statement in statements for site in _sites(statement, nodes)]
    names = set(nodes.values())

    def site_of(edge: Edge) -> Site:
        # Each node lists the columns that it passes on, so the first to name one says nothing.
        if edge.subtype is Subtype.IDENTITY and edge.source_table in names:
            return Site(node=edge.source_table)
        return sites[edge.line - 1] if edge.line else Site()

    return _moved(lineage_of_text(";\n".join(one.sql for one in statements), catalog), site_of)


def _sites(statement: Statement, nodes: Mapping[int, str]) -> Iterator[Site]:
    """One for each of its lines."""
    sql, line, path = statement.sql, statement.line, statement.path
    node = nodes.get(int(path[1])) if path[:1] == ("nodes",) else None
    # A line break in a string may have come with a parameter's value.
    is_exact = line and not any(t.part is Part.STRING and _BREAK.search(t.text) for t in tokens(sql, FLINK))
    for down in range(len(_BREAK.findall(sql)) + 1):
        yield Site(line + down if line and is_exact else line, node)


def _reason(error: Exception, session: Session) -> str:
    said = error.message if isinstance(error, HeadwaterError) else str(error)
    return session.hidden(said).strip().partition("\n")[0] or type(error).__name__


def _script(session: Session, left_out: Iterable[Statement] = ()) -> str:
    skipped = set(left_out)
    return ";\n".join(one.sql for one in session.program.statements if one not in skipped)


def lineage_of_text(sql: str, catalog: Catalog | None = None) -> Lineage:
    """By the front end that needs no planner. It is slow to import."""
    from headwater.lineage.sql import read_script

    found = read_script(sql, "flink", catalog).lineage()
    names = (*found.sources, *found.targets, *(dataset.table for dataset in found.datasets))
    return renamed(found, {name: [short_name(name.split("."))] for name in names})


def _tables_in_text(session: Session, failed: Collection[Statement], unlisted: Collection[str]) -> Lineage:
    every = [parsed.statement for parsed in (*session.writes, *session.queries)]
    found = lineage_of_text(_script(session, (one for one in every if one not in failed)))
    # Where no table feeds another, a script's views are its targets.
    targets = set(found.targets) - {*lineage_of_text(_script(session, every)).targets, *unlisted}
    tables = tuple(edge for edge in found.tables if edge.target in targets)
    named = {*targets, *(edge.source for edge in tables)}
    datasets = tuple(dataset for dataset in found.datasets if dataset.table in named)
    return Lineage(found.status, tables, targets=tuple(targets), datasets=datasets)


def identified(
    lineage: Lineage, known: Mapping[str, Dataset], fields: Mapping[str, tuple[tuple[str, str], ...]]
) -> PlanLineage:
    """With the ids that other runs give the same tables."""
    names = {*lineage.sources, *lineage.targets}
    connectors = {found.table: found.connector for found in lineage.datasets}
    places = {name: [known[name]] for name in names if name in known}
    for name, _, namespace, where in lineage.datasets:
        if name in names and name not in known:
            places.setdefault(name, []).append(Dataset(namespace, where))
    ids: dict[str, list[str]] = {}
    datasets: dict[str, Dataset] = {}
    located: dict[TableDataset, None] = {}
    for name, own in sorted(places.items()):
        for dataset in own:
            table = table_id(DatasetName(dataset.namespace, dataset.name))
            ids.setdefault(name, []).append(table)
            earlier = datasets[table].fields if table in datasets else ()
            columns = dict((*earlier, *(dataset.fields or fields.get(name, ()))))
            datasets[table] = replace(dataset, fields=tuple(columns.items()))
            located[TableDataset(table, connectors.get(name, ""), dataset.namespace, dataset.name)] = None
    # The columns that Headwater adds to its own tables matter only where they are read.
    read = {(edge.source_table, edge.source_column) for edge in lineage.columns}
    computed = tuple(e for e in lineage.computed if e.target_table not in known or e[:2] in read)
    found = renamed(replace(lineage, computed=computed), ids)
    return PlanLineage(replace(found, datasets=tuple(located)), datasets)
