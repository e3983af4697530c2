"""The `copy` step."""

from contextlib import ExitStack

from headwater.engine.context import StepContext
from headwater.engine.endpoints import open_source, open_target, with_parameters
from headwater.engine.steps import step
from headwater.engine.tracing import Tracer, table_id
from headwater.engine.transfer.dirty import DirtyRows
from headwater.engine.transfer.mapping import map_columns
from headwater.engine.transfer.moving import Transfer
from headwater.errors import within
from headwater.lineage.relations import write
from headwater.spec.endpoints import Target
from headwater.spec.steps import Copy


@step(Copy)
def run_copy(copy: Copy, context: StepContext) -> None:
    tracer = Tracer(context)
    with ExitStack() as stack:
        with within("source"):
            spec = with_parameters(copy.source, context)
            source = stack.enter_context(open_source(spec, context))
            relation = tracer.source(spec, source.reader)
        with within("target"):
            writer = stack.enter_context(open_target(_without_self_lock(copy, context), context))
            if not source.names and copy.target.mode != "replace":
                # An empty JSON Lines file does not even name its columns.
                return
            mapping = map_columns(source, writer, copy.target, context)
        dataset = source.reader.dataset
        if dataset is not None:
            tracer.table(dataset, mapping.source)
        target = tracer.table(writer.dataset, mapping.target)
        tracer.announce(lambda: [write(relation, target, mapping.pairs)], [target], spec.query)

        dirty = DirtyRows(context.max_dirty if copy.max_dirty is None else copy.max_dirty, context.observer)
        transfer = Transfer(source, writer, mapping, context, dirty, copy.batch_rows, context.observer.read)
        if copy.incremental is None:
            context.observer.expect(mapping.source.estimated_rows)
            transfer.run()
        else:
            connection = context.connections[spec.connection]
            origin = table_id(dataset) if dataset else f"{connection.instance()} {spec.query}"
            transfer.run_incremental(copy.incremental, origin)


def _without_self_lock(copy: Copy, context: StepContext) -> Target:
    """TRUNCATE would lock out a source that reads the target, even by a view, and both would hang."""
    source, target = (context.connections[end.connection] for end in (copy.source, copy.target))
    if not (copy.target.truncate and target.type == "postgresql" and source.instance() == target.instance()):
        return copy.target
    context.observer.log(
        "INFO", "the source is in the target's database, so its rows are deleted, not truncated"
    )
    return copy.target.model_copy(update={"truncate": False})
