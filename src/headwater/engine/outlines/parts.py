"""Gathers the lineage of one part of a task: what it reads, what it writes, and what is in doubt."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from headwater.connectors.protocols import Executable
from headwater.connectors.registry import connect
from headwater.engine.context import PlanLineage
from headwater.engine.outlines.finishing import finished
from headwater.engine.outlines.parameters import Assumed
from headwater.engine.outlines.rows import Rows, is_rest, is_whole
from headwater.engine.outlines.sightings import Sighting
from headwater.engine.outlines.survey import Survey
from headwater.engine.outlines.systems import described
from headwater.engine.tracing import Tracer
from headwater.errors import BuildError, Cancelled, suggestion
from headwater.lineage.model import Issue, Lineage
from headwater.lineage.relations import Write
from headwater.sql.dialects import Dialect
from headwater.sql.passwords import without_secrets
from headwater.sql.tables import Table, find_name

LENIENT = Dialect("ansi", dollar_quotes=True)


class Part:
    def __init__(self, survey: Survey, values: Assumed) -> None:
        self.survey, self.systems, self.values = survey, survey.systems, values
        self.context = replace(survey.context, parameters=values)
        self.tracer = Tracer(self.context)
        self.writes: list[Write] = []
        self._sql: str | None = None
        self.doubts: dict[str, str] = {}
        """Why the columns of some tables are unknown. It is told only of those that the edges reach."""
        self._connections: dict[str, None] = {}
        self._place = ""

    def note(self, message: str) -> None:
        self.tracer.issues.append(Issue(self._place + message))

    @contextmanager
    def inside(self, node: str) -> Iterator[None]:
        self._place = f"node {node}: "
        try:
            yield
        finally:
            self._place = ""

    @contextmanager
    def noting(self) -> Iterator[None]:
        """What would fail a run is an issue here, and the rest is still traced."""
        try:
            yield
        except BuildError as error:
            self.note(error.message)

    def dialect(self, connection: str) -> Dialect:
        spec = self.systems.connections.get(connection)
        return own.dialect if spec and isinstance(own := connect(spec), Executable) else LENIENT

    def show(self, sql: str | None, dialect: Dialect) -> None:
        """Its one text, as it was written."""
        self._sql = sql and without_secrets(sql, dialect)

    def spelt(self, connection: str) -> Callable[[str], str]:
        spec = self.systems.connections.get(connection)
        return spec.spelt if spec else str

    def uses(self, connection: str) -> None:
        self._connections[connection] = None

    def table(self, connection: str, found: Sighting) -> str:
        """Note a table with its columns, and give its id."""
        self.uses(connection)
        known = found.table and Table(tuple(c for c in found.table.columns if not is_rest(c.name)))
        table_id = self.tracer.table(found.dataset, known)
        if found.table is None:
            self.doubts[table_id] = found.why
        else:
            self.doubts.pop(table_id, None)
        return table_id

    def having(self, rows: Rows, names: Iterable[str], where: str = "the source") -> Rows:
        """With those of the columns that can only be among the rest. One that it cannot have is an issue."""
        for name in names:
            if find_name(name, rows.names) is not None:
                continue
            if is_whole(rows.table):
                self.note(f'no column "{name}" in {where}.{suggestion(name, rows.names)}')
                continue
            if len(rows.rests) > 1:
                self.note(f'cannot tell which table has the column "{name}" without their schemas')
            rows = rows.with_column(name)
        return rows

    def chosen(self, rows: Rows, names: Sequence[str] | None, where: str = "the source") -> Rows:
        if not names:
            return rows
        rows = self.having(rows, names, where)
        found = dict.fromkeys(filter(None, (find_name(name, rows.names) for name in names)))
        return rows.chosen([rows.names.index(name) for name in found])

    def plan(self, given: PlanLineage | None = None) -> PlanLineage:
        """`given` stands in for its writes."""
        plan = given or self.tracer.traced(lambda: self.writes, [write.table for write in self.writes])
        lineage, faults = plan.lineage, self.systems.faults
        unreached = [faults[name] for name in self._connections if name in faults]
        doubts = {
            table: f"the columns of {table} are unknown" + ("" if why in unreached else f": {why}")
            for table in dict.fromkeys((*lineage.sources, *lineage.targets))
            if (why := self.doubts.get(table))
        }
        repeated = {f"the columns of {table} are unknown, so * stands for them" for table in doubts}
        own = (issue for issue in (*self.tracer.issues, *lineage.issues) if issue.message not in repeated)
        issues = (*map(Issue, (*unreached, *doubts.values())), *own)
        return finished(replace(plan, lineage=replace(lineage, issues=issues), sql=self._sql))


def outline_part(survey: Survey, values: Assumed, trace: Callable[[Part], PlanLineage | None]) -> PlanLineage:
    """Raises only on a stop. What was traced before a failure is kept."""
    part, given = Part(survey, values), None
    try:
        given = trace(part)
    except Cancelled:
        raise
    except Exception as error:
        part.note(described(error))
    # The binder takes a stop in its catalog for SQL that it cannot read.
    survey.context.cancellation.check()
    return part.plan(given)


def failed(message: str) -> PlanLineage:
    return finished(PlanLineage(Lineage.unavailable(message)))
