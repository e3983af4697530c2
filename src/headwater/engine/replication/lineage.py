"""The lineage of a replicated table, from the binding that writes it."""

from dataclasses import replace

from headwater.connectors.changes.replicas import Place
from headwater.engine.context import PlanLineage, StepContext, Unobserved
from headwater.engine.replication.binding import Binding, stamps_of
from headwater.engine.sync.stamping import stamped_relation
from headwater.engine.tracing import Tracer
from headwater.lineage import relations
from headwater.sql.tables import Table


def lineage_of(binding: Binding, place: Place, context: StepContext) -> PlanLineage:
    tracer, shape = Tracer(replace(context, observer=Unobserved())), binding.shape
    scan = relations.Scan(tracer.table(binding.chosen.source.dataset, Table(shape.columns)), shape.names)
    target = tracer.table(place.dataset, place.table)
    return tracer.traced(lambda: [write_of(binding, scan, target)], [target])


def write_of(binding: Binding, source: relations.Relation, target: str) -> relations.Write:
    """The key decides which rows are changed and deleted."""
    rows = stamped_relation(source, stamps_of(binding.chosen), binding.key)
    pairs = [*binding.targets.items(), *enumerate(binding.stamped, len(source.columns))]
    return relations.write(rows, target, [(n, column.name) for n, column in pairs])
