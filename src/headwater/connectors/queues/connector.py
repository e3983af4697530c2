from contextlib import AbstractContextManager, nullcontext

from headwater.connectors.cancellation import Cancellation
from headwater.connectors.protocols import Reader
from headwater.connectors.queues.reader import QueueReader
from headwater.connectors.registry import connector
from headwater.spec.endpoints import Source
from headwater.spec.systems.queues import QueueConnection


@connector(QueueConnection)
class Queue:
    def __init__(self, spec: QueueConnection) -> None:
        self._spec = spec

    def test(self, cancellation: Cancellation) -> str:
        names = self._spec.queues.names() if self._spec.queues else ()
        return f"its queues are {', '.join(names)}" if names else "no API fills a queue of it yet"

    def origin(self, source: Source) -> str | None:
        is_whole = source.queue and not source.queue.only_new
        return None if is_whole else f"{self._spec.instance()} {source.table}"

    def open_source(self, source: Source, cancellation: Cancellation) -> AbstractContextManager[Reader]:
        return nullcontext(QueueReader(self._spec, source, None, cancellation))

    def resume_source(
        self, source: Source, position: str | None, cancellation: Cancellation
    ) -> AbstractContextManager[QueueReader]:
        reader = QueueReader(self._spec, source, position, cancellation)
        if not reader.has_moved:
            reader.names = []
        return nullcontext(reader)
