"""Feeds the graph with SQL, and writes its answers short."""

from datetime import UTC, datetime

from headwater.control.graph import browsing, feeding, impact, pictures
from headwater.control.workspace import open_workspace
from headwater.engine.context import PlanLineage
from headwater.lineage.catalog import schema_catalog
from headwater.lineage.model import Lineage
from headwater.lineage.openlineage import Dataset
from headwater.lineage.sql import read_script
from headwater.store.graph.tasks import Author
from tests.replication.operating import call


def plan_of(sql, namespace="db://one", dialect="duckdb", **schemas):
    """A schema is given as `table="a b c"`."""
    catalog = schema_catalog({(table,): columns.split() for table, columns in schemas.items()})
    lineage = sql if isinstance(sql, Lineage) else read_script(sql, dialect, catalog).lineage()
    datasets = {
        table: Dataset(namespace, table, tuple((name, "int") for name in schemas.get(table, "").split()))
        for table in (*lineage.sources, *lineage.targets)
    }
    return PlanLineage(lineage, datasets, sql if isinstance(sql, str) else None)


class Rig:
    ask = staticmethod(call)

    def send(self, name, sql, **options):
        """As a task from another tool."""
        author = Author(feeding.unstored_id("sql", name), "sql", name)
        with open_workspace() as workspace, workspace.store.writing() as store:
            feeding.tell_of_plan(
                store,
                author,
                "",
                plan_of(sql, **options),
                feeding.Provenance("definition", datetime.now(UTC)),
            )

    def impact(self, place, **options):
        return reached(call(impact.show_impact, place, **options))

    def picture(self, **options):
        return call(pictures.show_lineage, **options)

    def origins(self, task):
        return {
            part.name: (part.origin, part.version)
            for part in self.picture(task=task, upstream=0, downstream=0).parts
        }

    def tables(self):
        return {table.name for table in call(browsing.summarise_lineage).busiest}


def reached(found):
    return {f"{own.table}.{own.column}": " ".join(own.subtypes) for own in found.columns}


def drawn(picture):
    """Each edge as `a.x > b.y SUBTYPE`, and a link without any as `a > b`."""
    names = {table.id: table.name for table in picture.tables}
    return {
        f"{names[link.source]}.{edge.source_column} > {names.get(link.target)}.{edge.target_column or '(rows)'} {edge.subtype}"
        for link in picture.links
        for edge in link.edges
    } | {f"{names[link.source]} > {names.get(link.target)}" for link in picture.links if not link.edges}
