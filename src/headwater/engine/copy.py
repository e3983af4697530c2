"""The `copy` step."""

from collections.abc import Sequence
from contextlib import ExitStack

from headwater.engine.context import StepContext
from headwater.engine.endpoints import open_source, open_target, with_parameters
from headwater.engine.own_output import own_output
from headwater.engine.resuming import checkpoint_name, resumption
from headwater.engine.steps import step
from headwater.engine.tracing import Tracer, table_id
from headwater.engine.transfer.dirty import DirtyRows
from headwater.engine.transfer.lineage import trace_target
from headwater.engine.transfer.mapping import Mapping, map_columns
from headwater.engine.transfer.moving import Transfer
from headwater.engine.transfer.target_sql import locked_table
from headwater.errors import BuildError, within
from headwater.spec.endpoints import REPLACING_MODES, Target
from headwater.spec.steps import Copy


@step(Copy)
def run_copy(copy: Copy, context: StepContext) -> None:
    tracer = Tracer(context)
    with within("source"):
        spec = with_parameters(copy.source, context)
        name = checkpoint_name(spec, context)
    resumed = None
    if name:
        with within("target"), open_target(copy.target, context) as writer:
            resumed = resumption(name, writer, copy.target)
    with ExitStack() as stack:
        with within("source"):
            source = stack.enter_context(open_source(spec, context, resumed))
            if resumed and not source.names:
                source.tell_detected(context.observer)
                context.observer.log("INFO", "nothing is new")
                return
            relation = tracer.source(spec, source.reader, copy.source)
        with within("target"):
            writer = stack.enter_context(open_target(_without_self_lock(copy, context), context))
            if found := own_output(source, writer):
                raise BuildError(f"{found}, so rows would be repeated; write elsewhere", path=("path",))
            only_adds = not (copy.target.mode in REPLACING_MODES or copy.target.before or copy.target.after)
            if not source.names and only_adds:
                # An empty JSON Lines file does not even name its columns.
                return
            mapping = map_columns(source, writer, copy.target, context)
            _refuse_locking_source(copy, tracer.names(), mapping, context)
        source.tell_detected(context.observer)
        dataset = source.reader.dataset
        if dataset is not None:
            tracer.table(dataset, mapping.source)
        target, writes = trace_target(tracer, writer, mapping)
        tracer.announce(lambda: writes(relation), [target], spec.query)

        dirty = DirtyRows(context.max_dirty if copy.max_dirty is None else copy.max_dirty, context.observer)
        transfer = Transfer(
            source, writer, mapping, context, dirty, copy.batch_rows, context.observer.read, [source]
        )
        if copy.incremental is None:
            context.observer.expect(mapping.source.estimated_rows)
            transfer.run()
        else:
            connection = context.connections[spec.connection]
            origin = table_id(dataset) if dataset else f"{connection.instance()} {spec.query}"
            origin += spec.mongodb.selection if spec.mongodb else ""
            transfer.run_incremental(copy.incremental, origin)


def _refuse_locking_source(copy: Copy, read: Sequence[str], mapping: Mapping, context: StepContext) -> None:
    """The reader would wait for the statement's lock, or the statement for the reader's, for ever."""
    reading, writing = (context.connections[end.connection] for end in (copy.source, copy.target))
    if mapping.sql is None or reading.type != writing.type or reading.instance() != writing.instance():
        return
    for statement in mapping.sql.before:
        if table := locked_table(statement, read, mapping.sql.dialect):
            raise BuildError(
                f"the statement on line {statement.line} would lock {table}, which the source reads; "
                "run it in a sql step before this one",
                path=("before",),
            )


def _without_self_lock(copy: Copy, context: StepContext) -> Target:
    """TRUNCATE would lock out a source that reads the target, even by a view, and both would hang."""
    source, target = (context.connections[end.connection] for end in (copy.source, copy.target))
    if not (copy.target.truncate and target.type == "postgresql" and source.instance() == target.instance()):
        return copy.target
    context.observer.log(
        "INFO", "the source is in the target's database, so its rows are deleted, not truncated"
    )
    return copy.target.model_copy(update={"truncate": False})
