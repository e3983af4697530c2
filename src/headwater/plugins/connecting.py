"""A plug-in's connector as one of the engine's."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from headwater.connectors.cancellation import Cancellation
from headwater.connectors.protocols import DatasetName, Reader, Writer
from headwater.engine.outlines.addresses import table_address
from headwater.errors import BuildError, DefinitionError
from headwater.plugins.guarding import Guard
from headwater.plugins.models import Connection
from headwater.spec.endpoints import Source, Target
from headwater.sql.tables import split_table_name

ABILITIES = ("open_source", "open_target", "table_names", "test")


def check_secrets(spec: Connection) -> None:
    """A deploy checks this too, but a file or a draft has had none."""
    for name in (name for name in spec.needed_secrets() if name not in spec.secrets()):
        raise DefinitionError(f'connection "{spec.name}" has no {name}')


class Adapter:
    def __init__(self, made: Any, spec: Connection) -> None:
        self._made, self._spec = made, spec
        # The engine tells what a connector can do by which methods it has.
        for name in (name for name in ABILITIES if hasattr(made, name)):
            setattr(self, name, getattr(self, f"_{name}"))

    def _guard(self, cancellation: Cancellation) -> Guard:
        check_secrets(self._spec)
        return Guard(self._spec.type, [self._spec], cancellation)

    def _named(self, table: str | None) -> tuple[str, DatasetName]:
        parts = split_table_name(table or "")
        return ".".join(parts), table_address(self._spec.name, self._spec, parts)

    def _takes_no(self, option: str) -> BuildError:
        message = f'connection "{self._spec.name}" is of type {self._spec.type}, which takes no {option}'
        return BuildError(message, path=(option,))

    @contextmanager
    def _open_source(self, source: Source, cancellation: Cancellation) -> Iterator[Reader]:
        from headwater.plugins.rows import TableReader

        for option in (option for option in ("query", "split") if getattr(source, option)):
            raise self._takes_no(option)
        (name, dataset), guard = self._named(source.table), self._guard(cancellation)
        with guard.entered(lambda: self._made(self._spec).open_source(name, cancellation)) as reader:
            yield TableReader(reader, dataset, guard)

    @contextmanager
    def _open_target(self, target: Target, cancellation: Cancellation) -> Iterator[Writer]:
        from headwater.plugins.rows import TableWriter

        for option in (option for option in ("comment", "table_options") if getattr(target, option)):
            raise self._takes_no(option)
        (name, dataset), guard = self._named(target.table), self._guard(cancellation)
        with guard.entered(lambda: self._made(self._spec).open_target(name, cancellation)) as writer:
            yield TableWriter(writer, dataset, guard, self._spec.name)

    def _table_names(self, schema: str | None, cancellation: Cancellation) -> Sequence[str]:
        if schema:
            raise self._takes_no("schema")
        with self._guard(cancellation)():
            return list(self._made(self._spec).table_names(cancellation))

    def _test(self, cancellation: Cancellation) -> str:
        guard = self._guard(cancellation)
        with guard():
            return guard.blanked(self._made(self._spec).test(cancellation))
