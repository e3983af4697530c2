"""Runs a dataflow: binds its plan, reports its lineage, reads each source once, and writes each target."""

import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager

import duckdb

from headwater.connectors.duckdb.client import Client
from headwater.connectors.duckdb.reader import DuckDbReader
from headwater.connectors.protocols import Writer
from headwater.engine.context import StepContext
from headwater.engine.dataflow.plan import Plan
from headwater.engine.dataflow.staging import Stage
from headwater.engine.endpoints import OpenSource, open_source, open_target, with_parameters
from headwater.engine.steps import step
from headwater.engine.tracing import Tracer
from headwater.engine.transfer.dirty import DirtyRows
from headwater.engine.transfer.lineage import trace_target
from headwater.engine.transfer.mapping import map_columns
from headwater.engine.transfer.moving import Transfer
from headwater.errors import within
from headwater.lineage import relations
from headwater.spec.endpoints import Source
from headwater.spec.nodes import Read, Write
from headwater.spec.steps import Dataflow
from headwater.sql.dialects import DUCKDB


@step(Dataflow)
def run_dataflow(dataflow: Dataflow, context: StepContext) -> None:
    limit = context.max_dirty if dataflow.max_dirty is None else dataflow.max_dirty
    dirty = DirtyRows(limit, context.observer)
    tracer = Tracer(context)
    with _database(context) as client:
        with ExitStack() as open_sources:
            stages: dict[str, Stage] = {}
            scans: dict[str, relations.Relation] = {}
            distinct: dict[str, tuple[int, Stage, relations.Relation]] = {}
            for position, node in enumerate(dataflow.nodes):
                if isinstance(node, Read):
                    with within("nodes", position, "source"):
                        spec = with_parameters(node.source, context)
                        key = spec.model_dump_json()
                        if key not in distinct:
                            source = open_sources.enter_context(open_source(spec, context))
                            stage = Stage(client, f"source: {node.name}", source)
                            distinct[key] = position, stage, _scan(tracer, spec, source, stage)
                        _, stages[node.name], scans[node.name] = distinct[key]
            plan = Plan(client, dataflow.nodes, stages, context.parameters)
            _announce(plan, scans, tracer, client, context)
            as_text = [stage.as_text() for stage in stages.values()]
            for position, stage, _ in distinct.values():
                with within("nodes", position):
                    stage.fill(dataflow.batch_rows, dirty, context.observer)
        if as_text != [stage.as_text() for stage in stages.values()]:
            plan = Plan(client, dataflow.nodes, stages, context.parameters)
        plan.materialise()
        for node in _writes(plan):
            with (
                within("nodes", plan.position[node.name]),
                _ends(node, plan, client, context) as (rows, writer),
            ):
                mapping = map_columns(rows, writer, node.target, context)
                Transfer(rows, writer, mapping, context, dirty, dataflow.batch_rows, lambda *_: None).run()


@contextmanager
def _database(context: StepContext) -> Iterator[Client]:
    """In memory, spilling to the scratch folder, which is all that its SQL can reach."""
    context.scratch.mkdir(parents=True, exist_ok=True)
    settings = {
        "temp_directory": DUCKDB.string(str(context.scratch / uuid.uuid4().hex)),
        "memory_limit": DUCKDB.string(context.memory_limit),
        "TimeZone": DUCKDB.string(context.timezone),
        "python_enable_replacements": "false",
        "enable_progress_bar": "false",
        "autoinstall_known_extensions": "false",
        "autoload_known_extensions": "false",
        "enable_external_access": "false",
        "lock_configuration": "true",
    }
    with closing(duckdb.connect()) as connection, context.cancellation.interrupting(connection.interrupt):
        client = Client(connection, "", context.cancellation)
        for name, value in settings.items():
            client.execute(f"SET {name} = {value}")
        yield client


def _scan(tracer: Tracer, spec: Source, source: OpenSource, stage: Stage) -> relations.Relation:
    relation = tracer.source(spec, source.reader)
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
    table = plan.tables[node.input]
    reader = DuckDbReader(client, DUCKDB.quote(node.input), table, None, plan.declared(node.input))
    with ExitStack() as stack:
        reading = stack.enter_context(context.cancellation.child())
        stack.enter_context(reading.interrupting(client.connection.interrupt))
        with within("target"):
            writer = stack.enter_context(open_target(node.target, context))
        yield OpenSource(reader, range(len(table.columns)), reading), writer


def _announce(
    plan: Plan, scans: Mapping[str, relations.Relation], tracer: Tracer, client: Client, context: StepContext
) -> None:
    """Each target is opened for a moment, which also finds a wrong mapping before any is written."""
    targets = []
    for node in _writes(plan):
        with within("nodes", plan.position[node.name]), _ends(node, plan, client, context) as (rows, writer):
            mapping = map_columns(rows, writer, node.target, context)
            targets.append((node.input, *trace_target(tracer, writer, mapping)))

    def writes() -> list[relations.Write]:
        bound, issues = plan.relations(scans)
        tracer.issues += issues
        return [write for name, _, writes_of in targets for write in writes_of(bound[name])]

    tracer.announce(writes, [table for _, table, _ in targets], plan.sql())
