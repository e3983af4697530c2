"""Opens the sources and targets that a step names."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass

from headwater.connectors.cancellation import Cancellation
from headwater.connectors.protocols import Executable, Readable, Reader, Writable, Writer
from headwater.engine.context import StepContext
from headwater.errors import BuildError, within
from headwater.spec.endpoints import Source, Split, Target
from headwater.sql.substitution import substitute
from headwater.sql.tables import column_position


@dataclass(frozen=True)
class OpenSource:
    reader: Reader
    positions: Sequence[int]
    """Of the reader's columns that are wanted."""
    cancellation: Cancellation
    """Stops the reading alone."""
    split: Split | None = None
    close: Callable[[], None] | None = None
    """Lets go of the source early, and of the locks that reading it took."""

    @property
    def names(self) -> list[str]:
        return [self.reader.names[position] for position in self.positions]


def with_parameters(source: Source, context: StepContext) -> Source:
    if source.query is None:
        return source
    dialect = context.connector(source.connection, Executable, "run a query").dialect
    with within("query"):
        return source.model_copy(update={"query": substitute(source.query, context.parameters, dialect)})


@contextmanager
def open_source(source: Source, context: StepContext) -> Iterator[OpenSource]:
    connector = context.connector(source.connection, Readable, "be read")
    with context.cancellation.child() as reading, ExitStack() as stack:
        reader = stack.enter_context(connector.open_source(source, reading))
        label = source.table or source.path or "the query"
        with within("columns"):
            chosen = [column_position(name, reader.names, label) for name in source.columns or ()]
        if len(set(chosen)) < len(chosen):
            raise BuildError("a column is listed twice", path=("columns",))
        yield OpenSource(reader, chosen or range(len(reader.names)), reading, source.split, stack.close)


def open_target(target: Target, context: StepContext) -> AbstractContextManager[Writer]:
    connector = context.connector(target.connection, Writable, "be written")
    if target.truncate and context.connections[target.connection].type != "postgresql":
        raise BuildError("truncate is an option of PostgreSQL, where it can be undone", path=("truncate",))
    return connector.open_target(target, context.cancellation)
