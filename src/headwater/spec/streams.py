"""`kind: stream`: a Flink job, from SQL or from nodes."""

import re
from collections.abc import Iterator
from typing import Annotated, Literal, Self

from pydantic import Field, PlainValidator, SerializeAsAny, model_validator

from headwater.errors import FieldPath, suggestion
from headwater.spec import placeholders
from headwater.spec.base import Late, LocalPath, Name, Reference, SqlText, Verbatim, invalid
from headwater.spec.clock import Duration
from headwater.spec.graph import check_nodes
from headwater.spec.nodes import Node
from headwater.spec.nodes.streaming import STREAM_NODES, StreamWrite
from headwater.spec.parameters import models_in, texts_in
from headwater.spec.stream_tables import StreamEndpoint, StreamSource, StreamTarget
from headwater.spec.tasks import Runnable
from headwater.spec.terms import parse_term
from headwater.spec.values import SAMPLE_BUILT_INS
from headwater.spec.workflows import Note, Position

FILE_FIELDS = ("sql_file", "plan_file", "python_files")
EXPANDED_FIELDS = ("sources", "targets", "nodes", "parallelism", "checkpoint_interval", "settings")
"""They take parameters, as its SQL does."""
# Where the job goes, what it starts from, and what keeps passwords out of plans.
_OWN_SETTINGS = re.compile(
    r"\$internal\..*|(rest|jobmanager|high-availability)\..*|execution\.(target|attached|runtime-mode)"
    r"|(execution\.state-recovery|execution\.savepoint)\.path|pipeline\.(name|global-job-parameters)"
    r"|execution\.checkpointing\.(dir|savepoint-dir|create-subdir|externalized-checkpoint-retention)"
    r"|state\.(checkpoints|savepoints)\.dir|table\.(plan\.compile\.catalog-objects|dml-sync)"
)


def is_own_setting(name: str) -> bool:
    return bool(_OWN_SETTINGS.fullmatch(name))


class Stream(Runnable):
    """A job on Flink. It has one of `sql`, `sql_file`, `plan_file` and `nodes`."""

    kind: Literal["stream"] = "stream"
    mode: Literal["streaming", "batch"] = "streaming"
    """Whether it runs without end, or ends as any task does."""
    sql: Annotated[str | None, SqlText] = None
    """Flink SQL: definitions, `SET`, and inserts. All inserts are one job, in a statement set or not.
    Parameters are put in by token.
    """
    sql_file: str | None = None
    """A file with that SQL."""
    plan_file: str | None = None
    """In place of `sql`: what `headwater streams compile` has saved."""
    sources: dict[Name, StreamSource] = Field(default_factory=dict)
    """Tables of connections for the SQL to read, by their names in it. Their passwords reach no plan, log or
    event.
    """
    targets: dict[Name, StreamTarget] = Field(default_factory=dict)
    """Tables for the SQL to write."""
    nodes: list[SerializeAsAny[Annotated[Node, PlainValidator(STREAM_NODES.validate), STREAM_NODES]]] = Field(
        default_factory=list
    )
    """In place of `sql`. All of its `write` nodes are one job."""
    python_files: list[str] = Field(default_factory=list)
    """Modules with the SQL's Python functions."""
    files: Annotated[dict[str, str], Verbatim] = Field(default_factory=dict)
    """The texts of `sql_file`, `plan_file` and `python_files`. The command line reads them from beside the
    definition, so a version keeps them.
    """
    jars: Annotated[list[LocalPath], Field(min_length=1)] | None = None
    """Java functions, connectors and formats of your own, on the machine that runs the stream."""
    cluster: Name | None = None
    """A `flink` connection. By default, Headwater starts a cluster for the job."""
    parallelism: Late[Annotated[int, Field(ge=1, le=1024)]] = 1
    """How many of the cluster's slots share the work."""
    checkpoint_interval: Late[Duration] = "10s"
    """State is saved, and files and transactions are committed, this often."""
    settings: dict[str, str] = Field(default_factory=dict)
    """Flink's own. Those that say where the job goes and what it starts from are Headwater's."""
    notes: list[Note] = Field(default_factory=list)
    """On the canvas."""
    positions: dict[str, Position] = Field(default_factory=dict)
    """Of the boxes on the canvas, as `x, y`. They are no part of the logic, and of no diff."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        given = [name for name in ("sql", "sql_file", "plan_file", "nodes") if getattr(self, name)]
        if len(given) != 1:
            raise invalid("give exactly one of sql, sql_file, plan_file, nodes", *given[1:2])
        if self.nodes:
            self._check_nodes()
            for name in (name for name in ("sources", "targets") if getattr(self, name)):
                raise invalid(f"{name} are for SQL; among nodes, use read and write", name)
        for name in self.sources.keys() & self.targets.keys():
            raise invalid(f'"{name}" is a source too', "targets", name)
        for path, name in self.named_files():
            if name not in self.files:
                raise invalid(f'"{name}" is not under files; headwater apply puts its text there', *path)
        modules = [module_of(name) for name in self.python_files]
        for n, module in enumerate(modules):
            if not (module.endswith(".py") and module[:-3].isidentifier()) or module in modules[:n]:
                raise invalid("expected a module with a name of its own, such as udfs.py", "python_files", n)
        for name in filter(is_own_setting, self.settings):
            raise invalid(f'Headwater sets "{name}" itself', "settings", name)
        list(self._parameters_used())
        return self

    def _check_nodes(self) -> None:
        check_nodes(self.nodes, StreamWrite, "a stream")

    def why_not_queued(self) -> str | None:
        endless = f'stream "{self.name}" has no end to wait for; start it instead, or set its mode to batch'
        return endless if self.mode == "streaming" else None

    def named_files(self) -> list[tuple[FieldPath, str]]:
        return [named for field in FILE_FIELDS for named in texts_in(getattr(self, field), (field,))]

    @property
    def text(self) -> str | None:
        """Its SQL."""
        return self.files[self.sql_file] if self.sql_file else self.sql

    def endpoints(self) -> Iterator[tuple[FieldPath, StreamEndpoint]]:
        return ((path, part) for path, part in models_in(self) if isinstance(part, StreamEndpoint))

    def local_fields(self) -> list[str]:
        fields = ("sql", "sql_file", "plan_file", "python_files", "jars", "settings")
        return [
            *(name for name in fields if getattr(self, name)),
            *(f'node "{node.name}"' for node in self.nodes if node.is_local),
            *["options"] * any(part.options for _, part in self.endpoints()),
        ]

    def _parameters_used(self) -> Iterator[tuple[FieldPath, str]]:
        texts = [text for name in EXPANDED_FIELDS for text in texts_in(getattr(self, name), (name,))]
        for path, text in [
            (("files", self.sql_file) if self.sql_file else ("sql",), self.text or ""),
            *texts,
        ]:
            for term in placeholders.names_in(text):
                try:
                    yield path, parse_term(term).name
                except ValueError as error:
                    raise invalid(f"${{{term}}}: {error}", *path) from None

    def references(self) -> list[Reference]:
        found = [Reference("connection", self.cluster, ("cluster",))] if self.cluster else []
        for path, part in self.endpoints():
            only_reads = isinstance(part, StreamSource)
            found.append(Reference("connection", part.connection, (*path, "connection"), only_reads))
            if isinstance(part, StreamSource) and part.changes_via:
                found.append(Reference("connection", part.changes_via, (*path, "changes_via")))
        for path, name in self._parameters_used():
            if name not in self.parameters and name not in SAMPLE_BUILT_INS:
                hint = suggestion(name, self.parameters) or " Declare it under parameters."
                found.append(Reference("parameter", name, path, only_reads=True, hint=hint))
        return found + self.control.references()


class Sketch(Stream):
    """For the preview of one node. It need not write, and the preview checks what leads to that node."""

    def _check_nodes(self) -> None:
        pass


def module_of(name: str) -> str:
    """A Python file's name, without its folders."""
    return re.split(r"[/\\]", name)[-1]
