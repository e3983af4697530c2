"""Gathers the lineage of one step's plan. A failure here never fails the step."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache

from headwater.connectors.protocols import DatasetName, Executable, Reader, Session
from headwater.connectors.statements import native_name
from headwater.engine.context import PlanLineage, StepContext
from headwater.errors import BuildError
from headwater.lineage.catalog import KnownTable
from headwater.lineage.derive import derive
from headwater.lineage.model import Issue, Lineage, TableDataset, TableEdge
from headwater.lineage.openlineage import Dataset
from headwater.lineage.relations import Relation, Scan, Write
from headwater.spec.endpoints import Source
from headwater.sql.substitution import keeps_lines
from headwater.sql.tables import Table


def table_id(dataset: DatasetName) -> str:
    return dataset.name if dataset.namespace == "file" else f"{dataset.namespace}/{dataset.name}"


class Tracer:
    def __init__(self, context: StepContext) -> None:
        self._context = context
        self._datasets: dict[str, Dataset] = {}
        self._sources: set[str] = set()
        self._failure: str | None = None
        self.issues: list[Issue] = []

    def table(self, dataset: DatasetName, table: Table | None) -> str:
        """Note a dataset with its columns, and give its id."""
        fields = tuple((column.name, native_name(column)) for column in table.columns) if table else ()
        self._datasets[table_id(dataset)] = Dataset(dataset.namespace, dataset.name, fields)
        return table_id(dataset)

    def names(self) -> list[str]:
        """Of the datasets that were met so far."""
        return [dataset.name for dataset in self._datasets.values()]

    def catalog(self, session: Session) -> Callable[[tuple[str, ...]], KnownTable | None]:
        @cache
        def find(name: tuple[str, ...]) -> KnownTable | None:
            with suppress(BuildError):
                dataset, table = session.find_table(name)
                return KnownTable(self.table(dataset, table), table.names if table else None)
            return None

        return find

    def source(self, source: Source, reader: Reader, written: Source) -> Relation:
        """The relation that a reader gives. This may open a session, so no target may be open yet.

        `written` is the source before its parameters were put in.
        """
        if reader.dataset is not None:
            self._sources.add(self.table(reader.dataset, None))
            return Scan(table_id(reader.dataset), tuple(reader.names))
        from headwater.lineage.sql import Binder, BindError

        database = self._context.connector(source.connection, Executable, "run SQL")
        with database.open_session(self._context.cancellation) as session:
            has_lines = keeps_lines(written.query or "", source.query or "")
            binder = Binder(database.dialect.name, self.catalog(session), has_lines=has_lines)
            try:
                relation = binder.query(source.query or "")
            except BindError as error:
                self._sources.update(error.sources)
                self._failure = error.issue.message
                return Scan("", tuple(reader.names))
        self.issues += binder.issues
        return relation

    def announce(
        self, writes: Callable[[], Sequence[Write]], targets: Sequence[str], sql: str | None = None
    ) -> None:
        """Derive the lineage of the writes and report it."""
        self._context.observer.planned(self.traced(writes, targets, sql))

    def traced(
        self, writes: Callable[[], Sequence[Write]], targets: Sequence[str], sql: str | None = None
    ) -> PlanLineage:
        lineage = None
        if self._failure is None:
            try:
                lineage = derive(writes(), self.issues)
            except Exception as error:
                self._failure = str(error) or type(error).__name__
        if lineage is None:
            self._context.observer.log("WARNING", f"column lineage is unavailable: {self._failure}")
            edges = [TableEdge(source, target) for source in self._sources for target in targets]
            lineage = Lineage.unavailable(str(self._failure), edges, targets)
        # An id alone does not say where its namespace ends, and a run's record keeps no more than this.
        named = [(table, self._datasets.get(table)) for table in sorted({*lineage.sources, *lineage.targets})]
        places = tuple(TableDataset(table, "", own.namespace, own.name) for table, own in named if own)
        return PlanLineage(replace(lineage, datasets=places), self._datasets, sql)
