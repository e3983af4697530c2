"""What a Flink listener sends to the collector, and the plan that replaying it gives."""

import re
from collections import Counter
from dataclasses import replace
from typing import Annotated, Any

from pydantic import Field

from headwater.engine.context import PlanLineage
from headwater.lineage.catalog import KnownTable, Name, Names
from headwater.lineage.datasets import datasets_of, locating
from headwater.lineage.events.model import FieldName, Foreign, Label, Moment
from headwater.lineage.model import TableDataset
from headwater.lineage.openlineage import Dataset
from headwater.lineage.redaction import redacted, redacted_name

_UNWRITTEN = ("VIRTUAL_OR_COMPUTED", "COMPUTED")


class FlinkColumn(Foreign):
    name: FieldName
    type: str = ""
    kind: str = ""


class FlinkTable(Foreign):
    options: dict[str, Any] = Field(default={})


class FlinkDataset(Foreign):
    namespace: Label = ""
    name: Annotated[Label, Field(pattern=r"[^\s.`]")]
    table: FlinkTable = FlinkTable()
    columns: list[FlinkColumn] = Field(default=[], alias="schema")

    @property
    def parts(self) -> Name:
        return tuple(quoted or bare for quoted, bare in re.findall(r"`([^`]+)`|([^.`]+)", self.name))

    def places(self, table: str) -> list[TableDataset]:
        options = locating(
            (key, str(value)) for key, value in self.table.options.items() if value is not None
        )
        found = [
            own._replace(namespace=redacted_name(own.namespace), name=redacted_name(own.name))
            for own in datasets_of(table, options)
        ]
        return found or [TableDataset(table, "", self.namespace, ".".join(self.parts))] * bool(self.namespace)


class FlinkJob(Foreign):
    sql: Annotated[str, Field(pattern=r"\S", description="The whole script.")]
    event_time: Moment | None = None
    job_id: Label = ""
    job_name: Label = ""
    task_name: Label = ""
    database: Label = ""
    inputs: list[FlinkDataset] = Field(default=[])
    outputs: list[FlinkDataset] = Field(default=[])

    def tables(self) -> dict[str, FlinkDataset]:
        """By the shortest names that tell them apart."""
        sent = {own.parts: own for own in (*self.inputs, *self.outputs)}
        alike = Counter(parts[-1].lower() for parts in sent)
        return {".".join(p if alike[p[-1].lower()] > 1 else p[-1:]): own for p, own in sent.items()}


def replayed_plan(job: FlinkJob) -> PlanLineage:
    from headwater.lineage.sql.replaying import replayed

    sent, sql = job.tables(), redacted(job.sql)
    names = Names(((own.parts, _known(table, own)) for table, own in sent.items()), bare_fits_all=True)

    def catalog(name: Name) -> KnownTable | None:
        return (names.find((job.database, *name)) if len(name) == 1 else None) or names.find(name)

    lineage = replayed(sql, catalog)
    places: dict[str, list[TableDataset]] = {}
    for own in lineage.datasets:
        places.setdefault(own.table, []).append(own)
    datasets = {}
    for table, dataset in sent.items():
        # The running job's options come first, since a script's may have placeholders.
        found = dataset.places(table)
        places[table] = found if found and found[0].connector else places.get(table, found)
        if len(places[table]) == 1:
            fields = tuple((column.name, column.type) for column in dataset.columns)
            datasets[table] = Dataset(places[table][0].namespace, places[table][0].name, fields)
    placed = replace(lineage, datasets=tuple(own for listed in places.values() for own in listed))
    return PlanLineage(placed, datasets, sql)


def _known(table: str, dataset: FlinkDataset) -> KnownTable:
    unlisted = frozenset(column.name for column in dataset.columns if column.kind in _UNWRITTEN)
    return KnownTable(table, tuple(column.name for column in dataset.columns) or None, unlisted=unlisted)
