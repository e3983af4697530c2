"""From a stream's definition to the program that the planner takes."""

import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import TypeVar

from headwater.connectors.flink.jars import jars_for
from headwater.connectors.flink.planner import Planner
from headwater.connectors.flink.plug_ins import plug_ins_for
from headwater.connectors.flink.programs import Program, Statement, statements_in
from headwater.connectors.flink.python_functions import flink_python
from headwater.engine.context import StepContext
from headwater.engine.streams.saved_plans import SavedPlan, saved_plan_in
from headwater.engine.streams.tables.declaring import PROCESSING_TIME, Tables
from headwater.engine.streams.translation import library
from headwater.errors import BuildError, FieldPath, HeadwaterError, within
from headwater.spec.base import Model
from headwater.spec.clock import duration_of
from headwater.spec.definitions import bind, bind_fields
from headwater.spec.nodes import Node
from headwater.spec.parameters import substituted
from headwater.spec.streams import Stream, module_of
from headwater.sql.dialects import FLINK
from headwater.sql.passwords import secrets_in
from headwater.sql.substitution import substitute

M = TypeVar("M", bound=Model)

_SYSTEMS = {
    "kafka": re.compile(r"'connector'\s*=\s*'(upsert-)?kafka'"),
    "postgresql": re.compile(r"url'\s*=\s*'jdbc:postgresql:"),
    "mysql": re.compile(r"url'\s*=\s*'jdbc:mysql:"),
}
_PYTHON = re.compile(r"(?is)(CREATE|ALTER)\s+(TEMPORARY\s+)?(SYSTEM\s+)?FUNCTION\b.*\bLANGUAGE\s+PYTHON\b")


@dataclass(frozen=True)
class Prepared:
    program: Program
    tables: Tables
    parallelism: int = 1
    saved: SavedPlan | None = None
    nodes: Sequence[str] = ()


def prepare(
    stream: Stream, tables: Tables, *, node: str | None = None, planner: Planner | None = None
) -> Prepared:
    """With a `node`, the program ends in a query for its rows, and writes nothing."""
    if planner:
        # Lineage will need it, and the planner's JVM is still starting.
        import_module("headwater.lineage.sql")
    context, saved = tables.context, None
    bound = bind_fields(stream, context.parameters, "parallelism", "checkpoint_interval")
    tables.checkpoint_seconds = duration_of(bound.checkpoint_interval).total_seconds()
    text = stream.files[stream.plan_file] if stream.plan_file else stream.text
    tables.has_processing_time = text is None or PROCESSING_TIME in text
    for name, source in stream.sources.items():
        tables.source(name, _bound(source, context, "sources", name), ("sources", name))
    for name, target in stream.targets.items():
        tables.target(name, _bound(target, context, "targets", name), ("targets", name))
    if stream.nodes:
        from headwater.engine.streams.nodes import statements_of

        own = statements_of(bound_nodes(stream, context), tables, node, planner)
    elif stream.plan_file:
        with within("plan_file"):
            saved = saved_plan_in(stream.files[stream.plan_file], stream.plan_file, is_batch=tables.is_batch)
            if tables.inserts and "headwater_dirty" not in saved.plan:
                raise BuildError("it has no place for dirty rows; compile it again, with max_dirty")
        own = [Statement(sql, ("plan_file",)) for sql in saved.definitions]
    else:
        path: FieldPath = ("sql_file" if stream.sql_file else "sql",)
        own = [_with_values(one, context) for one in statements_in(stream.text or "", path, stream.sql_file)]
    settings = _settings(bound, context)
    program = program_of(
        stream.name,
        [*tables.statements, *own, *(() if saved else tables.inserts)],
        context,
        is_batch=tables.is_batch,
        settings=settings,
        systems=tables.systems,
        secrets=[*tables.secrets, *_secrets_among(settings)],
        jars=_own_jars(stream),
        modules={module_of(name): stream.files[name] for name in stream.python_files},
    )
    return Prepared(program, tables, bound.parallelism, saved, [one.name for one in stream.nodes])


def bound_nodes(stream: Stream, context: StepContext) -> list[Node]:
    return [_bound(node, context, "nodes", n) for n, node in enumerate(stream.nodes)]


def program_of(
    name: str,
    statements: Sequence[Statement],
    context: StepContext,
    *,
    is_batch: bool,
    settings: Mapping[str, str] = {},
    systems: Iterable[str] = (),
    secrets: Iterable[str] = (),
    jars: Iterable[Path] = (),
    modules: Mapping[str, str] = {},
) -> Program:
    """Fetches what the statements need and this machine lacks."""

    def tell(message: str) -> None:
        context.observer.log("INFO", message)

    text = "\n".join(statement.sql for statement in statements)
    needed = {*systems, *(system for system, sign in _SYSTEMS.items() if sign.search(text))}
    connectors = jars_for(needed, context.flink, context.cancellation, tell)
    has_python = any(_PYTHON.match(statement.sql) for statement in statements)
    if library.CLASS in text:
        jars = [*jars, library.library_jar(context.cancellation)]
    return Program(
        name,
        statements,
        is_batch,
        {"table.local-time-zone": context.timezone, **settings},
        [*jars, *connectors, *plug_ins_for(text, connectors, context.cancellation)],
        modules,
        flink_python(context.flink, context.cancellation, tell) if has_python else None,
        [*secrets, *secrets_in(text)],
    )


def _secrets_among(settings: Mapping[str, str]) -> list[str]:
    quoted = ((name, value.replace("'", "''")) for name, value in settings.items())
    return [secret for name, value in quoted for secret in secrets_in(f"'{name}' = '{value}'")]


def secrets_of(stream: Stream, context: StepContext) -> list[str]:
    """For a job that is found again, and not prepared."""
    found = [text for own in context.connections.values() for text in own.secrets().values()]
    sql = stream.text or ""
    with suppress(HeadwaterError):
        sql = substitute(sql, context.parameters, FLINK)
    return [*found, *secrets_in(sql), *_secrets_among(stream.settings)]


def _bound(model: M, context: StepContext, *path: str | int) -> M:
    with within(*path):
        return bind(model, context.parameters)


def _with_values(statement: Statement, context: StepContext) -> Statement:
    try:
        return statement._replace(sql=substitute(statement.sql, context.parameters, FLINK))
    except HeadwaterError as error:
        raise statement.error(error.message) from None


def _own_jars(stream: Stream) -> list[Path]:
    for n, jar in enumerate(jars := [Path(jar) for jar in stream.jars or ()]):
        if not jar.is_file():
            raise BuildError(f"there is no jar {jar} on this machine", path=("jars", n))
    return jars


def _settings(stream: Stream, context: StepContext) -> dict[str, str]:
    settings = {"parallelism.default": str(stream.parallelism)}
    if stream.mode == "streaming":
        interval = duration_of(stream.checkpoint_interval).total_seconds()
        settings |= {
            "execution.checkpointing.interval": f"{max(round(interval * 1000), 10)}ms",
            # A lost TaskManager fails each restart until its loss is noticed, which takes up to a minute.
            # What goes on failing for longer is left to `control.retries`.
            "restart-strategy.type": "exponential-delay",
            "restart-strategy.exponential-delay.initial-backoff": "1s",
            "restart-strategy.exponential-delay.backoff-multiplier": "2",
            "restart-strategy.exponential-delay.attempts-before-reset-backoff": "6",
            "restart-strategy.exponential-delay.reset-backoff-threshold": "10min",
        }
    with within("settings"):
        own = substituted(stream.settings, context.parameters)
    return settings | {name: str(value) for name, value in own.items()}
