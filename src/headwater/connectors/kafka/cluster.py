"""The brokers behind a connection: their clients, topics and offsets, and their errors in our words."""

import re
import time
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from concurrent.futures import Future, wait
from contextlib import closing, contextmanager
from dataclasses import dataclass
from typing import Any, TypeVar

from confluent_kafka import (
    Consumer,
    IsolationLevel,
    KafkaError,
    KafkaException,
    Producer,
    TopicCollection,
    TopicPartition,
)
from confluent_kafka.admin import AdminClient, ConfigResource, OffsetSpec, ResourceType
from confluent_kafka.cimpl import NewTopic

from headwater.connectors import network
from headwater.connectors.cancellation import Cancellation
from headwater.connectors.kafka.settings import (
    Settings,
    client_settings,
    consumer_settings,
    producer_settings,
)
from headwater.errors import BuildError, ConnectionFailed, HeadwaterError
from headwater.spec.systems.kafka import KafkaConnection

T = TypeVar("T")
Offsets = dict[int, int]
"""By partition."""
PATIENCE_SECONDS = 60
"""How long brokers may give no answer."""
# A name may have several addresses, of which the driver tries one at a time.
_TRIES = 4
_NOT_REACHED = re.compile(r"(?:\w+://)?(\S+)/(\w+): (Connect|Failed to resolve)")
_NOT_ALLOWED = (KafkaError.TOPIC_AUTHORIZATION_FAILED, KafkaError.CLUSTER_AUTHORIZATION_FAILED)
# A broker has not yet heard of a new topic, or of a new leader.
_PASSING = (
    KafkaError.UNKNOWN_TOPIC_OR_PART,
    KafkaError.LEADER_NOT_AVAILABLE,
    KafkaError.NOT_LEADER_FOR_PARTITION,
    KafkaError.OFFSET_NOT_AVAILABLE,
    KafkaError.UNKNOWN_LEADER_EPOCH,
    KafkaError.FENCED_LEADER_EPOCH,
    KafkaError.REPLICA_NOT_AVAILABLE,
)
_ADVICE = {
    "certificate verify failed": "Check tls_ca, and that the broker's certificate has the name in hosts",
    "ssl handshake": "The port may not speak TLS, or may want tls_cert",
    "disconnected|invalid response size": "The port may want other settings of tls, user and sasl",
}


class AgainstPolicy(HeadwaterError):
    """The brokers allow no topic with these settings."""


@dataclass(frozen=True)
class Topic:
    name: str
    id: str
    """Tells it from an earlier topic of the same name. All topics have one id before Kafka 2.8."""
    partitions: tuple[int, ...]


class Cluster:
    def __init__(self, spec: KafkaConnection, cancellation: Cancellation) -> None:
        self.spec = spec
        self.cancellation = cancellation
        self._fault: KafkaError | None = None
        self._outages = 0
        self._failures: Counter[str] = Counter()
        """To connect, by the broker's address."""
        network.check_tls_files(spec)
        self._admin = self._client(AdminClient, client_settings(spec))

    def _client(self, make: Callable[[Settings], T], settings: Settings) -> T:
        try:
            return make(settings | {"error_cb": self._note})
        except KafkaException as error:
            raise BuildError(f'connection "{self.spec.name}": {error.args[0].str()}') from None

    def _note(self, error: KafkaError) -> None:
        if error.code() == KafkaError._ALL_BROKERS_DOWN:
            self._outages += 1
        else:
            self._fault = error
            if broker := _NOT_REACHED.match(error.str()):
                self._failures[broker[1]] += 1

    def consumer(self, settings: Settings | None = None) -> Consumer:
        return self._client(Consumer, consumer_settings(self.spec) | (settings or {}))

    def producer(self, settings: Settings) -> Producer:
        return self._client(Producer, producer_settings(self.spec) | settings)

    def unreachable(self) -> ConnectionFailed:
        # The driver reports no fault for a broker that merely hangs up.
        said = self._fault.str() if self._fault else "disconnected" if self._outages else "timed out"
        cause = re.sub(r"^\w+://|/(bootstrap|\d+)(?=: )| \(after \d+ms in state.*", "", said)
        broker = _NOT_REACHED.match(said)
        advice = next((text for sign, text in _ADVICE.items() if re.search(sign, cause, re.I)), None)
        if broker and broker[2] != "bootstrap" and broker[1] not in self.spec.addresses:
            advice = "The cluster gives this address for a broker; check its advertised.listeners"
        server = f"Kafka at {self.spec.place}"
        if advice:
            return ConnectionFailed(f"cannot connect to {server}: {cause}. {advice}.")
        return network.unreachable(server, cause)

    def failure(self, error: KafkaError) -> HeadwaterError:
        if error.code() in (KafkaError._TIMED_OUT, KafkaError._TRANSPORT) and self._outages:
            return self.unreachable()
        return HeadwaterError(f"Kafka: {error.str().removeprefix('Broker: ')}")

    @contextmanager
    def errors(self) -> Iterator[None]:
        try:
            yield
        except KafkaException as error:
            raise self.failure(error.args[0]) from None

    def _result(self, future: Future[Any], *, is_first: bool = False) -> Any:
        """Once brokers have answered, the driver is left to ride out their restarts."""
        while not wait([future], 0.05).done:
            self.cancellation.check()
            self._admin.poll(0)
            is_refused = self._fault and self._fault.code() in (KafkaError._AUTHENTICATION, KafkaError._SSL)
            # While connections are refused, the driver tells of the outage only once.
            tries = max(self._outages, min(self._failures[address] for address in self.spec.addresses))
            if is_first and (tries >= _TRIES or (self._outages and is_refused)):
                raise self.unreachable()
        return future.result()

    def _settled(self, ask: Callable[[], T]) -> T:
        deadline = time.monotonic() + PATIENCE_SECONDS
        while True:
            try:
                return ask()
            except KafkaException as error:
                if error.args[0].code() not in _PASSING or time.monotonic() > deadline:
                    raise
            self.cancellation.sleep(0.02)

    def sign_in(self) -> None:
        try:
            self.brokers = self._result(self._admin.describe_cluster(request_timeout=20), is_first=True).nodes
        except KafkaException as error:
            if error.args[0].code() in (KafkaError._TIMED_OUT, KafkaError._TRANSPORT):
                raise self.unreachable() from None
            raise

    def topic_names(self) -> list[str]:
        topics = self._admin.list_topics(timeout=PATIENCE_SECONDS).topics
        return sorted(name for name in topics if not name.startswith("_"))

    def topic(self, name: str) -> Topic | None:
        return self.topics([name]).get(name)

    def topics(self, names: Sequence[str]) -> dict[str, Topic]:
        """Those that exist."""
        found = {}
        futures = self._admin.describe_topics(TopicCollection(list(names))) if names else {}
        for name, future in futures.items():
            try:
                found[name] = self._described(future)
            except KafkaException as error:
                if error.args[0].code() in _NOT_ALLOWED:
                    raise HeadwaterError(f'Kafka does not let this user see the topic "{name}"') from None
                if error.args[0].code() != KafkaError.UNKNOWN_TOPIC_OR_PART:
                    raise
        return found

    def _described(self, future: Future[Any]) -> Topic:
        found = self._result(future)
        return Topic(found.name, str(found.topic_id), tuple(sorted(part.id for part in found.partitions)))

    def create(
        self,
        name: str,
        partitions: int | None = None,
        replicas: int | None = None,
        config: Mapping[str, str] | None = None,
    ) -> Topic:
        """It is no fault if someone else has just done so."""
        wanted = NewTopic(name, partitions or -1, replicas or -1, config=dict(config or {}))
        try:
            self._result(self._admin.create_topics([wanted])[name])
        except KafkaException as error:
            if error.args[0].code() != KafkaError.TOPIC_ALREADY_EXISTS:
                failure = (
                    AgainstPolicy if error.args[0].code() == KafkaError.POLICY_VIOLATION else HeadwaterError
                )
                raise failure(f'cannot create the topic "{name}": {error.args[0].str()}') from None
        topic = self._settled(
            lambda: self._described(self._admin.describe_topics(TopicCollection([name]))[name])
        )
        # Its leaders answer a moment later.
        self.first_offsets(topic)
        return topic

    def delete(self, name: str) -> None:
        try:
            self._result(self._admin.delete_topics([name])[name])
        except KafkaException as error:
            if error.args[0].code() != KafkaError.UNKNOWN_TOPIC_OR_PART:
                raise

    def delete_records(self, topic: Topic, partition: int, before: int) -> None:
        request = [TopicPartition(topic.name, partition, before)]
        self._settled(lambda: self._result(*self._admin.delete_records(request).values()))

    def config(self, topic: Topic | None) -> dict[str, str]:
        """Of a topic, or else of a broker. It is empty for a user who may not see it."""
        resource = (
            ConfigResource(ResourceType.TOPIC, topic.name)
            if topic
            else ConfigResource(ResourceType.BROKER, str(self.brokers[0].id))
        )
        try:
            entries = self._settled(lambda: self._result(self._admin.describe_configs([resource])[resource]))
        except KafkaException as error:
            if error.args[0].code() in _NOT_ALLOWED:
                return {}
            raise
        return {name: entry.value for name, entry in entries.items()}

    def _offsets_of(self, topics: Collection[Topic], which: Any, level: IsolationLevel) -> dict[str, Offsets]:
        def ask() -> dict[str, Offsets]:
            found: dict[str, Offsets] = {topic.name: {} for topic in topics}
            request = {TopicPartition(topic.name, n): which for topic in topics for n in topic.partitions}
            for part, future in self._admin.list_offsets(request, isolation_level=level).items():
                found[part.topic][part.partition] = self._result(future).offset
            return found

        return self._settled(ask) if topics else {}

    def _offsets(self, topic: Topic, which: Any, level: IsolationLevel) -> Offsets:
        return self._offsets_of([topic], which, level)[topic.name]

    def ends_of(self, topics: Mapping[str, Topic]) -> dict[str, Offsets]:
        """Of what is committed, up to any open transaction."""
        return self._offsets_of(topics.values(), OffsetSpec.latest(), IsolationLevel.READ_COMMITTED)

    def is_whole(self, topic: Topic) -> bool:
        """Whether it still has the last message of every key."""
        is_cut = any(self.first_offsets(topic).values())
        return not is_cut or self.config(topic).get("cleanup.policy") == "compact"

    def first_offsets(self, topic: Topic) -> Offsets:
        return self._offsets(topic, OffsetSpec.earliest(), IsolationLevel.READ_UNCOMMITTED)

    def offsets_at(self, topic: Topic, milliseconds: int) -> Offsets:
        """Of the first messages of this time or later. A partition that has none is left out."""
        which = OffsetSpec.for_timestamp(max(milliseconds, 0))
        found = self._offsets(topic, which, IsolationLevel.READ_UNCOMMITTED)
        return {number: offset for number, offset in found.items() if offset >= 0}

    def end_offsets(self, topic: Topic, seconds: float) -> tuple[Offsets, list[int]]:
        """Where what is committed ends, and the partitions in which an open transaction hides what follows.

        It waits so long for those, since even a committed one stays open for a moment.
        """
        written = self._offsets(topic, OffsetSpec.latest(), IsolationLevel.READ_UNCOMMITTED)
        deadline = time.monotonic() + seconds
        while True:
            ends = self._offsets(topic, OffsetSpec.latest(), IsolationLevel.READ_COMMITTED)
            held = [number for number in topic.partitions if ends[number] < written[number]]
            if not held or time.monotonic() > deadline:
                return ends, held
            self.cancellation.sleep(0.05)

    def close(self) -> None:
        # The client and its callback refer to each other, so its threads would outlive this.
        del self._admin


@contextmanager
def open_cluster(spec: KafkaConnection, cancellation: Cancellation) -> Iterator[Cluster]:
    with closing(Cluster(spec, cancellation)) as cluster, cluster.errors():
        cluster.sign_in()
        yield cluster
