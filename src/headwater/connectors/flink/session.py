"""One program in the planner: its definitions are carried out, and its inserts wait to be one job.

This, `sampling` and `trees` are all that touch Flink's classes, some of which are no public API.
"""

import json
import re
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from headwater.connectors.cancellation import Cancellation
from headwater.connectors.flink import faults
from headwater.connectors.flink.installation import python_jar
from headwater.connectors.flink.planner import Planner
from headwater.connectors.flink.programs import Program, Statement
from headwater.connectors.flink.securing import tls_settings
from headwater.errors import BuildError, HeadwaterError
from headwater.spec.streams import is_own_setting
from headwater.spec.systems.flink import FlinkConnection

_API = "org.apache.flink.table.api"
_DEFINING = re.compile(r"(Create|Drop|Alter|Use|Load|Unload|AddJar|Nop)(?!MaterializedTable)\w*")
_LASTING = re.compile(r"(Create|Drop|Alter)(?!Catalog(Function)?Operation|TempSystem)\w*")
_TEMPORARY = re.compile(r"CREATE\s+(?=TABLE|VIEW)", re.IGNORECASE)
_LOOKING = re.compile(r"(Show|Describe|Explain)\w*")
_WRITING = ("SinkModifyOperation", "CreateTableASOperation", "ReplaceTableAsOperation")
_NOWHERE = Statement("")
_DEFAULTS = {
    # With no default, a value that does not fit would be written as NULL, or cut.
    "table.exec.legacy-cast-behaviour": "DISABLED",
    # Only the tables' columns, so that their passwords stay out of a saved plan.
    "table.plan.compile.catalog-objects": "SCHEMA",
}
# A batch plan with these operators cannot be written down.
_WITHOUT_UNSAVABLE = {
    "table.optimizer.adaptive-broadcast-join.strategy": "NONE",
    "table.optimizer.skewed-join-optimization.strategy": "NONE",
    "table.optimizer.multiple-input-enabled": "false",
}


class Parsed(NamedTuple):
    statement: Statement
    operation: Any
    kind: str
    """The name of its class."""

    @property
    def is_query(self) -> bool:
        return self.kind not in _WRITING


class Session:
    def __init__(
        self, planner: Planner, program: Program, cancellation: Cancellation, *, is_trial: bool
    ) -> None:
        """A trial changes nothing outside: what a script makes in a catalog of its own is temporary."""
        self.planner, self.program, self._cancellation = planner, program, cancellation
        self._is_trial, self._has_catalog = is_trial, False
        self._folder = Path(tempfile.mkdtemp(dir=planner.folder))
        self.writes: list[Parsed] = []
        self.queries: list[Parsed] = []
        self.definitions: list[Statement] = []
        self.environment: Any = None

    def open(self) -> None:
        program, java = self.program, self.planner.java
        settings = _DEFAULTS | dict(program.settings) | self._python_settings()
        settings |= {
            "pipeline.name": program.name,
            "execution.runtime-mode": "BATCH" if program.is_batch else "STREAMING",
        }
        with self.errors():
            self.planner.release_unused()
            configuration = java("org.apache.flink.configuration.Configuration")()
            for name, value in settings.items():
                configuration.setString(name, value)
            builder = java(f"{_API}.EnvironmentSettings").newInstance().withConfiguration(configuration)
            builder = builder.withClassLoader(self.planner.loader(program.jars))
            self.environment = java(f"{_API}.TableEnvironment").create(builder.build())
            self._config = self.environment.getConfig()

    def _python_settings(self) -> dict[str, str]:
        if self.program.python is None:
            return {}
        for name, text in self.program.modules.items():
            (self._folder / name).write_text(text, encoding="utf-8")
        files = ",".join(str(self._folder / name) for name in self.program.modules)
        settings = dict.fromkeys(("python.client.executable", "python.executable"), str(self.program.python))
        return settings | ({"python.files": files} if files else {})

    def close(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)

    @contextmanager
    def errors(self, statement: Statement = _NOWHERE) -> Iterator[None]:
        """For all calls into the JVM. A stop ends the planner, since nothing else interrupts it."""
        from py4j.protocol import Py4JError, Py4JJavaError

        try:
            with self._cancellation.interrupting(self.planner.kill):
                try:
                    yield
                except Py4JJavaError as error:
                    raise statement.error(*faults.fault_in(self._trace(error))) from None
        except Py4JError:
            self._cancellation.check()
            if not self.planner.ends_soon():
                raise
            raise HeadwaterError(
                f"Flink's planner has ended: {self.hidden(self.planner.last_words())}"
            ) from None

    def _trace(self, error: Any) -> str:
        utilities = self.planner.java("org.apache.flink.util.ExceptionUtils")
        return self.hidden(utilities.stringifyException(error.java_exception))

    def hidden(self, text: str) -> str:
        return faults.without(self.program.secrets, text)

    def parse(self, statement: Statement) -> Any:
        with self.errors(statement):
            return self.environment.getParser().parse(statement.sql).get(0)

    def add(self, statement: Statement) -> None:
        operation = self.parse(statement)
        with self.errors(statement):
            kind = operation.getClass().getSimpleName()
            if kind in _WRITING:
                self.writes.append(Parsed(statement, operation, kind))
            elif kind.endswith("QueryOperation"):
                self.queries.append(Parsed(statement, operation, kind))
            elif kind in ("SetOperation", "ResetOperation"):
                self._set(statement, operation, resets=kind == "ResetOperation")
            elif _DEFINING.fullmatch(kind):
                self._define(statement, operation, kind)
            elif not _LOOKING.fullmatch(kind):
                words = " ".join(statement.sql.split()[:2])
                raise statement.error(f"a job is made of definitions and inserts, and cannot hold {words}")

    def _set(self, statement: Statement, operation: Any, *, resets: bool) -> None:
        name = operation.getKey().orElse(None)
        value = None if resets else operation.getValue().orElse(None)
        if name is None:
            return
        if name == "execution.runtime-mode" and value:
            if (value.lower() == "batch") != self.program.is_batch:
                raise statement.error(f"the stream's field mode decides this; set it to {value.lower()}")
        elif is_own_setting(name):
            # Scripts that were written for Flink's own client often name their job.
            if name != "pipeline.name":
                raise statement.error(f'Headwater sets "{name}" itself')
        elif value is None:
            self.unset(name)
        else:
            self._config.set(name, value)
        self.definitions.append(statement)

    def _define(self, statement: Statement, operation: Any, kind: str) -> None:
        self._has_catalog |= kind == "CreateCatalogOperation" and "generic_in_memory" not in statement.sql
        if self._is_trial and self._has_catalog and _LASTING.fullmatch(kind):
            if _TEMPORARY.match(statement.sql):
                operation = self.parse(
                    statement._replace(sql=_TEMPORARY.sub("CREATE TEMPORARY ", statement.sql, 1))
                )
            elif statement.sql.upper().split()[1:2] != ["TEMPORARY"]:
                return
        self.environment.executeInternal(operation)
        self.definitions.append(statement)

    def pretend(self, write: Parsed) -> None:
        """Lets later statements see the table that this one would create, if it had run."""
        if write.kind in ("CreateTableASOperation", "ReplaceTableAsOperation"):
            with self.errors(write.statement):
                creation = write.operation.getCreateTableOperation()
                table, name = creation.getCatalogTable(), creation.getTableIdentifier()
                catalogs = self.environment.getCatalogManager()
                if not (creation.isIgnoreIfExists() and catalogs.getTable(name).isPresent()):
                    catalogs.dropTemporaryTable(name, True)
                    catalogs.createTemporaryTable(table, name, False)

    def set(self, settings: Mapping[str, str]) -> None:
        with self.errors():
            for name, value in settings.items():
                self._config.set(name, value)

    def unset(self, name: str) -> None:
        with self.errors():
            self._config.getConfiguration().removeKey(name)
            self._config.getRootConfiguration().removeKey(name)

    def aim(self, cluster: FlinkConnection, *, is_local: bool) -> None:
        """Jobs go to this cluster."""
        self.set({"execution.target": "remote", "rest.address": cluster.host, "rest.port": str(cluster.port)})
        self.set({"rest.retry.max-attempts": "3", "rest.retry.delay": "1s"})
        self.set(tls_settings(cluster, self._folder))
        self.ship(is_local=is_local)
        if self.program.python and not is_local:
            self.set({"python.executable": cluster.python})

    def ship(self, *, is_local: bool) -> None:
        """Its jars go with each job. A cluster on this machine reads them where they are."""
        if jars := [
            jar.as_uri() for jar in (*self.program.jars, *[python_jar()] * bool(self.program.python))
        ]:
            self.set({"pipeline.classpaths" if is_local else "pipeline.jars": json.dumps(jars)})

    @contextmanager
    def _blaming(self) -> Iterator[Any]:
        """Gives the inserts. The optimiser does not say which it refuses, so each is then tried alone."""
        try:
            with self.errors(self.writes[0].statement if len(self.writes) == 1 else _NOWHERE):
                yield self.planner.list_of([write.operation for write in self.writes])
        except BuildError:
            for write in self.writes if len(self.writes) > 1 else ():
                with self.errors(write.statement):
                    self._explain(self.planner.list_of([write.operation]))
            raise

    def _explain(self, operations: Any) -> str:
        details = self.planner.gateway.new_array(self.planner.java(f"{_API}.ExplainDetail"), 1)
        details[0] = self.planner.java(f"{_API}.ExplainDetail").CHANGELOG_MODE
        text = self.planner.java(f"{_API}.ExplainFormat").TEXT
        return self.hidden(self.environment.explainInternal(operations, text, details))

    def explain(self, plan: Any = None) -> str:
        """The inserts, or a plan that was loaded. They go through all that a submission does."""
        if plan is not None:
            with self.errors():
                return self.hidden(
                    plan.explain(
                        self.planner.gateway.new_array(self.planner.java(f"{_API}.ExplainDetail"), 0)
                    )
                )
        with self._blaming() as operations:
            return self._explain(operations)

    def columns(self, query: Parsed) -> list[tuple[str, str]]:
        """The names and types of what it gives."""
        with self.errors(query.statement):
            found = query.operation.getResolvedSchema().getColumns()
            return [(column.getName(), column.getDataType().toString()) for column in found]

    def compile(self) -> str:
        self.set(_WITHOUT_UNSAVABLE)
        try:
            with self._blaming() as operations:
                return str(self.environment.compilePlan(operations).asJsonString())
        except BuildError as error:
            if "Can not serialize ExecNode" not in error.message:
                raise
            what = "a Python function in a batch" if self.program.python and self.program.is_batch else ""
            raise BuildError(f"Flink cannot save a plan with {what or 'one of its operators'}") from None

    def load(self, plan: str, statement: Statement) -> Any:
        with self.errors(statement):
            return self.environment.loadPlan(self.planner.java(f"{_API}.PlanReference").fromJsonString(plan))

    def submit(self, job_id: str, parameters: Mapping[str, str], plan: Any = None) -> None:
        """The inserts, or a plan that was loaded. The parameters travel in the job's graph."""
        self.set({"$internal.pipeline.job-id": job_id})
        with self.errors():
            for name, value in parameters.items():
                self._config.addJobParameter(name, value)
            if plan is not None:
                plan.execute()
                return
        with self._blaming() as operations:
            self.environment.executeInternal(operations)


@contextmanager
def open_session(
    planner: Planner, program: Program, cancellation: Cancellation, *, is_trial: bool = False
) -> Iterator[Session]:
    """With all of the program's statements added."""
    session = Session(planner, program, cancellation, is_trial=is_trial)
    try:
        session.open()
        for statement in program.statements:
            session.add(statement)
        yield session
    finally:
        session.close()
