"""Brings one table of a sync up to date."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from headwater.connectors.protocols import ReadRequest, SqlWriter
from headwater.connectors.schemaless import may_have_rows
from headwater.engine.context import StepContext
from headwater.engine.endpoints import open_source
from headwater.engine.sync.choosing import Chosen
from headwater.engine.sync.opening import Ready, Tell, opened
from headwater.engine.sync.planning import place_of, source_of
from headwater.engine.sync.stamping import stamped_relation, stamps_of
from headwater.engine.tracing import Tracer, table_id
from headwater.engine.transfer.dirty import DirtyRows
from headwater.engine.transfer.lineage import trace_target
from headwater.engine.transfer.moving import Transfer
from headwater.errors import BuildError, DirtyLimitExceeded
from headwater.lineage import relations
from headwater.spec.endpoints import Source

if TYPE_CHECKING:
    from headwater.engine.sync.deletions import Sweep


def load_table(
    table: Chosen, context: StepContext, put_off: Callable[[Callable[[], object]], None], tell: Tell
) -> None:
    """What it has `put_off` is to be done after the tables that refer to it, even if it fails."""
    if table.fault:
        raise BuildError(table.fault)
    dirty = DirtyRows(context.max_dirty, context.observer)
    with opened(table, context, tell) as ready:
        if ready is None:
            context.observer.log("INFO", "the source is empty, so it has no columns yet")
            return
        _announce(ready, context)
        if ready.plan.deletes == "ignore" or not may_have_rows(ready.writer):
            _move(table, ready, context, dirty)
            return
        if ready.plan.deletes == "delete" and not isinstance(ready.writer, SqlWriter):
            raise BuildError(
                f'connection "{table.sync.target.connection}" cannot delete by key; use deletes: mark'
            )
        # It brings DuckDB.
        from headwater.engine.sync.deletions import sweep

        job = _sweep_of(table, ready, context, dirty)
    # Deletions come first where they can, since a new row may have taken over a unique value.
    waits = table.is_parent and ready.plan.deletes == "delete"
    found = sweep(job, context, dirty, only_looks=waits)
    if waits and found.gone:
        put_off(lambda: sweep(replace(job, cursor=None), context, dirty, only_looks=False))
    if found.missed:
        context.observer.log("INFO", "the target lacks rows that the cursor has passed; reading those too")
    try:
        with opened(table, context, None) as ready:
            if ready:
                _move(table, ready, context, dirty, found.missed)
    except DirtyLimitExceeded as error:
        if found.gone:
            error.message = error.message.replace("the target is unchanged", "no row is added or updated")
            # The deletions that wait are not to fail for the same rows.
            dirty = DirtyRows(context.max_dirty, context.observer)
        raise


def _announce(ready: Ready, context: StepContext) -> None:
    tracer, mapping, dataset = Tracer(context), ready.mapping, ready.source.reader.dataset
    assert dataset is not None
    own = replace(
        mapping.source, columns=mapping.source.columns[: len(mapping.source.columns) - len(ready.stamps)]
    )
    scan = relations.Scan(tracer.table(dataset, own), own.names)
    target, writes = trace_target(tracer, ready.writer, mapping)
    key = [own.names.index(name) for name in ready.plan.key if ready.plan.deletes != "ignore"]
    tracer.announce(lambda: writes(stamped_relation(scan, ready.stamps, key)), [target])


def _sweep_of(table: Chosen, ready: Ready, context: StepContext, dirty: DirtyRows) -> "Sweep":
    from headwater.engine.sync.deletions import Sweep

    source = source_of(table, context.connections[table.sync.source.connection])
    target = ready.mapping.spec.model_copy(update={"key": list(ready.mapping.load.key)})
    stamps = stamps_of(table.sync, deleted=True) if ready.plan.deletes == "mark" else []
    cursor = None
    if incremental := ready.plan.incremental:
        cursor = _transfer(table, ready, context, dirty).cursor(incremental, _origin(ready))
        cursor = None if cursor.start is None else cursor
    return Sweep(source, target, ready.plan.key, stamps, table.sync.batch_rows, cursor)


def _transfer(table: Chosen, ready: Ready, context: StepContext, dirty: DirtyRows) -> Transfer:
    rows, count = table.sync.batch_rows, context.observer.read
    return Transfer(ready.source, ready.writer, ready.mapping, context, dirty, rows, count)


def _origin(ready: Ready) -> str:
    assert ready.source.reader.dataset is not None
    origin, load = table_id(ready.source.reader.dataset), ready.mapping.load
    # With other columns it starts afresh, since adding one moves no cursor and the old rows need it too.
    return origin + (repr(sorted(column.name for column in load.columns)) if load.mode == "upsert" else "")


def _move(
    table: Chosen, ready: Ready, context: StepContext, dirty: DirtyRows, missed: Sequence[str] = ()
) -> None:
    mapping, incremental = ready.mapping, ready.plan.incremental
    transfer = _transfer(table, ready, context, dirty)
    if incremental is None:
        context.observer.expect(mapping.source.estimated_rows)
        transfer.run()
        return
    origin = _origin(ready)
    if (
        mapping.load.mode == "append"
        and may_have_rows(ready.writer)
        and ready.writer.checkpoint(transfer.cursor_name(incremental, origin)) is None
    ):
        _refuse_filled(table, context)
    transfer.run_incremental(incremental, origin, missed)


def _refuse_filled(table: Chosen, context: StepContext) -> None:
    place = place_of(table, context.connections[table.sync.target.connection])
    with open_source(Source.model_validate(place), context) as held:
        held.reader.describe({})
        if any(batch.rows.num_rows for batch in held.reader.streams(ReadRequest([0], 1))[0]):
            raise BuildError(
                "with no key its rows can only be appended, and the target has rows from before, which that "
                "would repeat; name a key, or empty the target"
            )
