"""Sends messages in transactions."""

import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any

from confluent_kafka import KafkaError, KafkaException

from headwater.connectors.kafka.cluster import PATIENCE_SECONDS, Cluster
from headwater.connectors.kafka.settings import Settings
from headwater.errors import HeadwaterError

USUAL_LIMIT = 1_048_588
FRAMING_BYTES = 100
"""What Kafka adds to a message that travels alone, at most."""
_DRIVERS_LIMIT = 1_000_000_000
_USUAL_MILLISECONDS = 900_000
_FENCED = (KafkaError._FENCED, KafkaError.PRODUCER_FENCED, KafkaError.INVALID_PRODUCER_EPOCH)
_TOO_SLOW = (KafkaError._MSG_TIMED_OUT, KafkaError._TIMED_OUT, KafkaError.INVALID_TXN_STATE)
Messages = Iterable[tuple[bytes | None, bytes | None]]
"""Each is a key and a value."""


class Fenced(HeadwaterError):
    """A later sender has the same identity, or a transaction took too long."""


def message_limit(config: Mapping[str, str]) -> int:
    """By the settings of a topic or a broker, which may allow more than the driver does."""
    theirs = int(config.get("max.message.bytes") or config.get("message.max.bytes") or USUAL_LIMIT)
    return min(theirs, _DRIVERS_LIMIT)


class Sender:
    def __init__(
        self, cluster: Cluster, topic: str, identity: str, seconds: int | None, settings: Settings
    ) -> None:
        """Ends what an earlier one of this `identity` left open, and shuts that one out.

        With no `seconds`, a transaction may last as long as the brokers allow.
        """
        self._cluster, self._is_timed = cluster, seconds is not None
        longest = (seconds or 0) * 1000 or cluster.config(None).get("transaction.max.timeout.ms")
        own = {"transactional.id": identity, "transaction.timeout.ms": int(longest or _USUAL_MILLISECONDS)}
        self._producer = cluster.producer(settings | own)
        with self._errors():
            # With no broker connected yet, the next call would sleep before it looked again.
            self._producer.list_topics(topic, PATIENCE_SECONDS)
            _repeated(self._producer.init_transactions, cluster.cancellation.check)

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """It commits at the end of the block."""
        try:
            with self._errors():
                self._producer.begin_transaction()
            yield
            self.flush()
            self._commit()
        except BaseException:
            # Left open, it would hide from readers all that follows it, until its time ran out.
            with suppress(KafkaException):
                self._producer.purge(blocking=False)
                self._producer.abort_transaction(5)
            raise

    def send(self, topic: str, messages: Messages, **options: Any) -> None:
        produce = self._producer.produce
        with self._errors():
            for key, value in messages:
                while True:
                    try:
                        produce(topic, value, key, **options)
                        break
                    except BufferError:
                        self._cluster.cancellation.check()
                        self._producer.poll(0.05)
            self._producer.poll(0)
        self._cluster.cancellation.check()

    def send_and_locate(self, topic: str, messages: Messages) -> int:
        """Gives the offset that the last one has, if the transaction commits."""
        offsets: list[int] = []
        self.send(topic, messages, on_delivery=lambda _, message: offsets.append(message.offset()))
        self.flush()
        return offsets[-1]

    def flush(self) -> None:
        with self._errors():
            while self._producer.flush(0.2):
                self._cluster.cancellation.check()

    def _commit(self) -> None:
        try:
            _repeated(self._producer.commit_transaction, lambda: None)
        except KafkaException as error:
            fault = error.args[0]
            if fault.txn_requires_abort() or fault.code() in _FENCED:
                raise self._failure(fault) from None
            raise HeadwaterError(
                f"Kafka did not confirm the commit, so the topic has all of the rows or none: {fault.str()}"
            ) from None

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except KafkaException as error:
            raise self._failure(error.args[0]) from None

    def _failure(self, fault: KafkaError) -> HeadwaterError:
        if fault.code() in (KafkaError._STATE, KafkaError._FATAL):
            # `produce` says only that the transaction has failed. This says why, and commits nothing.
            try:
                self._producer.begin_transaction()
            except KafkaException as error:
                fault = error.args[0]
        timeout = "kafka.transaction_timeout" if self._is_timed else "transaction.max.timeout.ms"
        if fault.code() in _FENCED:
            said = f"another run of this load has taken over, or sending outlasted {timeout}"
            return Fenced(f"{said}; nothing was committed")
        said = self._cluster.failure(fault).message
        if fault.code() in _TOO_SLOW:
            said += f"; if the brokers are merely slow, raise {timeout}"
        return HeadwaterError(f"{said}; nothing was committed")


def _repeated(call: Callable[[float], None], check: Callable[[], None]) -> None:
    """The driver takes such a call up where it timed out."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while True:
        try:
            return call(1)
        except KafkaException as error:
            if not error.args[0].retriable() or time.monotonic() > deadline:
                raise
        check()
