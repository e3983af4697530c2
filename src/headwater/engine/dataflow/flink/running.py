"""Has a cluster compute a plan's results, and puts them where its writers read them."""

import shutil
import uuid
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from headwater.connectors.flink.planner import Planner
from headwater.connectors.flink.session import open_session
from headwater.engine.context import PlanLineage, StepContext
from headwater.engine.dataflow.flink import files
from headwater.engine.dataflow.flink.job import Job, Staged
from headwater.engine.dataflow.flink.lineage import planned_relations
from headwater.engine.dataflow.plan import Bound, Plan
from headwater.engine.streams import jobs
from headwater.engine.streams.engines import Engine, cluster_named, open_engine
from headwater.engine.streams.programs import program_of
from headwater.errors import BuildError, HeadwaterError, within
from headwater.lineage.payload import Payload
from headwater.lineage.relations import Relation
from headwater.spec.steps import Dataflow
from headwater.spec.systems.flink import FlinkConnection
from headwater.sql.dialects import DUCKDB

_SETTINGS = {
    # Flink would choose by the size of the input, which says nothing of the work.
    "execution.batch.adaptive.auto-parallelism.enabled": "false",
    # A node that feeds several others is computed once, so all of them see the same rows.
    "table.optimizer.reuse-optimize-block-with-digest-enabled": "true",
}


@dataclass(frozen=True)
class OnFlink:
    dataflow: Dataflow
    context: StepContext
    folder: Path
    engine: Engine
    planner: Planner
    job: Job

    def compute(
        self, plan: Plan, scans: Mapping[str, Relation], traced: Callable[[Bound], PlanLineage]
    ) -> None:
        """The plan's sources are filled. Afterwards each node that is written is a table of its rows."""
        job = self.job if self.job.plan is plan else Job(plan, self.folder, self.context.timezone)
        client = plan.views.client
        with _file_errors(self.folder):
            for source in job.sources:
                with within(*source.path):
                    files.write_source(
                        client, source.node, source.table, source.folder, is_numbered=source.is_ordered
                    )
            for result in (*job.results, *job.repeats):
                result.folder.mkdir()
                shutil.copymode(self.folder, result.folder)
        plan.refuse_changed_files()
        self._run(job, scans, traced)
        with _file_errors(self.folder):
            for repeats in job.repeats:
                _refuse_repeats(plan, repeats)
            for result in job.results:
                client.execute(f"DROP VIEW {DUCKDB.quote(result.node)}")
                files.read_result(client, result.node, plan.tables[result.node], result.folder)

    def _run(self, job: Job, scans: Mapping[str, Relation], traced: Callable[[Bound], PlanLineage]) -> None:
        context, job_id = self.context, uuid.uuid4().hex
        settings = _SETTINGS | {"parallelism.default": str(self.dataflow.parallelism)}
        program = program_of(context.job[1], job.statements, context, is_batch=True, settings=settings)
        with open_session(self.planner, program, context.cancellation) as session:
            found = traced(lambda: planned_relations(session, job, scans))
            sent = Payload(*context.job, True, found.lineage, found.datasets)
            context.observer.log("INFO", f"job {job_id} on {self.engine.ready()}")
            jobs.submit(session, self.engine, job_id, sent)
        sql = "\n".join(f"{statement.sql};" for statement in job.statements)
        try:
            context.observer.planned(replace(jobs.lineage_of(self.engine.cluster, job_id, sent), sql=sql))
        except BaseException:
            with suppress(HeadwaterError):
                jobs.cancel(self.engine.cluster, job_id)
            raise
        jobs.run_batch(self.engine, job_id, context)


@contextmanager
def on_flink(dataflow: Dataflow, plan: Plan, context: StepContext) -> Iterator[OnFlink]:
    """Refuses what cannot be translated. Then the JVMs start, while the block reads the sources."""
    spec = cluster_named(dataflow.cluster, context)
    folder = _shared_folder(spec, context) / f"dataflow-{uuid.uuid4().hex}"
    job = Job(plan, folder, context.timezone)
    with ExitStack() as stack:
        with _file_errors(folder.parent):
            folder.mkdir(parents=True)
            stack.callback(_remove, folder, context)
            # The cluster may run as another user, whom the folder above lets in.
            shutil.copymode(folder.parent, folder)
        engine = stack.enter_context(open_engine(spec, context, dataflow.parallelism))
        if spec:
            engine.ready()
        planner = stack.enter_context(closing(Planner(context.scratch)))
        yield OnFlink(dataflow, context, folder, engine, planner, job)


def _shared_folder(spec: FlinkConnection | None, context: StepContext) -> Path:
    if spec is None:
        return context.scratch
    path = (spec.folder or "").removeprefix("file://")
    if not path.startswith("/"):
        raise BuildError(
            f'a dataflow\'s rows pass through the folder of connection "{spec.name}", '
            "which must be a path that both this machine and the cluster's hosts have mounted",
            path=("cluster",),
        )
    return Path(path)


@contextmanager
def _file_errors(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise HeadwaterError(f"cannot pass rows through {folder}: {error.strerror}") from None


def _remove(folder: Path, context: StepContext) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    if folder.exists():
        context.observer.log("WARNING", f"{folder} could not be removed, and may hold rows of this step")


def _refuse_repeats(plan: Plan, repeats: Staged) -> None:
    client = plan.views.client
    files.read_result(client, repeats.name, repeats.table, repeats.folder)
    for key in client.query(f"SELECT COLUMNS(*)::VARCHAR FROM {DUCKDB.quote(repeats.name)}"):
        shown = ", ".join("NULL" if part is None else part for part in key)
        raise HeadwaterError(f"{repeats.node} has several rows with the key ({shown})", path=repeats.path)
