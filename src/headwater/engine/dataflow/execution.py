"""Runs a dataflow: binds its plan, reports its lineage, reads each source once, and writes each target."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial

from headwater.connectors.duckdb.client import Client
from headwater.connectors.protocols import Writer
from headwater.engine.context import PlanLineage, StepContext
from headwater.engine.dataflow.database import database
from headwater.engine.dataflow.plan import Bound, Plan
from headwater.engine.dataflow.sources import Sources
from headwater.engine.dataflow.staging import Stage
from headwater.engine.endpoints import OpenSource, open_target
from headwater.engine.own_output import own_output
from headwater.engine.resuming import Resumption, resumption
from headwater.engine.steps import step
from headwater.engine.tracing import Tracer
from headwater.engine.transfer.dirty import DirtyRows
from headwater.engine.transfer.lineage import trace_target
from headwater.engine.transfer.mapping import map_columns
from headwater.engine.transfer.moving import Transfer
from headwater.errors import BuildError, within
from headwater.lineage import relations
from headwater.spec.endpoints import Source
from headwater.spec.nodes import Node, Read, Write
from headwater.spec.nodes.cleaning import Clean
from headwater.spec.nodes.disabling import in_use, upstream_of
from headwater.spec.quality.cleaning import CleaningRule
from headwater.spec.steps import Dataflow


@step(Dataflow)
def run_dataflow(dataflow: Dataflow, context: StepContext) -> None:
    limit = context.max_dirty if dataflow.max_dirty is None else dataflow.max_dirty
    dirty = DirtyRows(limit, context.observer)
    tracer = Tracer(context)
    nodes = in_use(dataflow.nodes)
    if unused := [node.name for position, node in enumerate(dataflow.nodes) if position not in nodes]:
        context.observer.log("INFO", f"left out, since nodes are disabled: {', '.join(unused)}")
    _tell_of_rules(nodes, context)
    with ExitStack() as stack:
        with ExitStack() as open_sources:
            sources = Sources(nodes, context, open_sources, partial(_resumed, nodes, context))
            if _waits(sources, context):
                return
            client = stack.enter_context(database(context, sources.files()))
            stages = sources.stages(client)
            scans: dict[str, relations.Relation] = {}
            for position, spec, source, readers, written in sources:
                source.tell_detected(context.observer)
                with within("nodes", position, "source"):
                    scans |= dict.fromkeys(readers, _scan(tracer, spec, written, source, stages[readers[0]]))
            plan = Plan(client, nodes, stages, context)
            traced = _tracing(plan, tracer, client, context)
            if dataflow.engine == "flink":
                from headwater.engine.dataflow.flink.running import on_flink

                with on_flink(dataflow, plan, context) as flink:
                    plan = plan.filled(dataflow.batch_rows, dirty)
                    open_sources.close()
                    flink.compute(plan, scans, traced)
            else:
                wanted = [node.input for node in _writes(plan)]
                context.observer.planned(
                    replace(traced(partial(plan.relations, scans, wanted)), sql=plan.sql())
                )
                plan = plan.filled(dataflow.batch_rows, dirty)
                open_sources.close()
                plan.materialise(wanted, dataflow.batch_rows)
        for node in _writes(plan):
            with plan.computing(node.name), _ends(node, plan, client, context) as (rows, writer):
                mapping = map_columns(rows, writer, node.target, context)
                above = upstream_of([node.name], plan.nodes)
                feeding = [opened.source for opened in sources if opened.readers[0] in above]
                # A dataflow may mean it, as when it leaves out the rows that its target has.
                for found in filter(None, (own_output(each, writer) for each in feeding)):
                    context.observer.log("WARNING", found)
                Transfer(
                    rows, writer, mapping, context, dirty, dataflow.batch_rows, lambda *_: None, feeding
                ).run()


def _tell_of_rules(nodes: Mapping[int, Node], context: StepContext) -> None:
    names = {own.rule for node in nodes.values() if isinstance(node, Clean) for own in node.rules}
    for (kind, name), shared in context.rules.items():
        if isinstance(rule := shared.resource, CleaningRule) and name in names:
            version = f"version {shared.version}" if shared.version else "not deployed"
            context.observer.log("INFO", f'{kind} "{name}": {version}, signature {rule.signature()}')


def _resumed(nodes: Mapping[int, Node], context: StepContext, read: Read, name: str) -> Resumption:
    """A position is committed with the rows, and two targets cannot commit together."""
    fed = [
        (position, node)
        for position, node in nodes.items()
        if isinstance(node, Write) and read.name in upstream_of([node.name], nodes.values())
    ]
    if len(fed) != 1:
        raise BuildError(
            f"this source gives only what is new, so it must feed one write node, not {len(fed)}; "
            "load it into one table, and go on from there in another step",
            path=("nodes", next(position for position, node in nodes.items() if node is read), "source"),
        )
    position, write = fed[0]
    with within("nodes", position, "target"), open_target(write.target, context) as writer:
        return resumption(name, writer, write.target)


def _waits(sources: Sources, context: StepContext) -> bool:
    """A source with nothing new has no columns to build a plan on, so the others wait for it."""
    resumed = [opened for opened in sources if opened.source.resumed]
    empty = [opened for opened in resumed if not opened.source.names]
    for opened in empty:
        opened.source.tell_detected(context.observer)
    if empty and len(empty) < len(resumed):
        waiting = ", ".join(opened.readers[0] for opened in resumed if opened.source.names)
        message = f"{empty[0].readers[0]} has nothing new, so what is new in {waiting} waits for a later run"
        context.observer.log("WARNING", message)
    elif empty:
        context.observer.log("INFO", "nothing is new")
    return bool(empty)


def _scan(
    tracer: Tracer, spec: Source, written: Source, source: OpenSource, stage: Stage
) -> relations.Relation:
    relation = tracer.source(spec, source.reader, written)
    if source.reader.dataset is not None:
        tracer.table(source.reader.dataset, stage.described)
    # Under the names that the reader gives, which for a query are its database's to choose.
    chosen = relations.write(relation, "", list(zip(source.positions, source.names, strict=True)))
    tracer.issues += chosen.issues
    return relations.Project((relation,), chosen.outputs)


def _writes(plan: Plan) -> Sequence[Write]:
    """In the order of the definition, so that a parent table can be put before its child."""
    return sorted(
        (node for node in plan.nodes if isinstance(node, Write)), key=lambda node: plan.position[node.name]
    )


@contextmanager
def _ends(
    node: Write, plan: Plan, client: Client, context: StepContext
) -> Iterator[tuple[OpenSource, Writer]]:
    """The rows of a write node, and its open target."""
    reader = plan.reader(node.input)
    with ExitStack() as stack:
        reading = stack.enter_context(context.cancellation.child())
        stack.enter_context(reading.interrupting(client.connection.interrupt))
        with within("target"):
            writer = stack.enter_context(open_target(node.target, context))
        yield OpenSource(reader, range(len(reader.names)), reading), writer


def _tracing(
    plan: Plan, tracer: Tracer, client: Client, context: StepContext
) -> Callable[[Bound], PlanLineage]:
    """Each target is opened for a moment, which also finds a wrong mapping before any is written."""
    targets = []
    for node in _writes(plan):
        with within("nodes", plan.position[node.name]), _ends(node, plan, client, context) as (rows, writer):
            mapping = map_columns(rows, writer, node.target, context)
            targets.append((node.input, *trace_target(tracer, writer, mapping, node.name)))

    def writes(bind: Bound) -> list[relations.Write]:
        bound, issues = bind()
        tracer.issues += issues
        return [write for name, _, writes_of in targets for write in writes_of(bound[name])]

    return lambda bind: tracer.traced(partial(writes, bind), [table for _, table, _ in targets])
