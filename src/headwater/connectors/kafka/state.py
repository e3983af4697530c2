"""The compacted topic that holds the checkpoints of loads into topics. They join the rows' transaction."""

import json
from collections import defaultdict

from headwater.connectors.changes.replicas import Stored
from headwater.connectors.kafka.cluster import AgainstPolicy, Cluster, Offsets, Topic
from headwater.connectors.kafka.consuming import messages_between
from headwater.errors import HeadwaterError

STATE_TOPIC = "_headwater_state"
MOST_BYTES = 16 << 20
_FORMAT = 1
# By default, brokers end every transaction within fifteen minutes.
_OPEN_TRANSACTION_SECONDS = 930


def _created(cluster: Cluster) -> Topic:
    def create(most_bytes: int) -> Topic:
        sizes = {"max.message.bytes": str(most_bytes), "segment.bytes": str(64 << 20)}
        return cluster.create(STATE_TOPIC, 1, config={"cleanup.policy": "compact", **sizes})

    # Confluent Cloud allows no segment under 50 MB, and on its smaller clusters no message over 8 MB.
    try:
        return create(MOST_BYTES)
    except AgainstPolicy:
        return create(8 << 20)


def prepare(cluster: Cluster) -> None:
    topic = cluster.topic(STATE_TOPIC) or _created(cluster)
    if cluster.config(topic).get("cleanup.policy", "compact") != "compact":
        raise HeadwaterError(f"{STATE_TOPIC} would lose its checkpoints; set its cleanup.policy to compact")


def entry(target: Topic, name: str, state: str) -> tuple[bytes, bytes]:
    """The key and value of a checkpoint's message."""
    value = {"format": _FORMAT, "topic_id": target.id, "state": state}
    return f"{target.name} {name}".encode(), json.dumps(value).encode()


class States:
    """Each look reads only what has come since the last."""

    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._read_to: tuple[str, Offsets] = "", {}
        self._latest: defaultdict[bytes, dict[bytes, tuple[int, bytes | None]]] = defaultdict(dict)

    def _catch_up(self) -> None:
        if (topic := self._cluster.topic(STATE_TOPIC)) is None or topic.id != self._read_to[0]:
            self._read_to = "", {}
            self._latest.clear()
        if topic is None:
            return
        ends, held = self._cluster.end_offsets(topic, _OPEN_TRANSACTION_SECONDS)
        if held:
            raise HeadwaterError(
                f"an open transaction hides the latest checkpoints in {STATE_TOPIC}; try later"
            )
        starts = {
            n: max(first, self._read_to[1].get(n, 0))
            for n, first in self._cluster.first_offsets(topic).items()
        }
        for run in messages_between(self._cluster, topic, starts, ends):
            for message in run:
                target, _, name = (message.key() or b"").partition(b" ")
                self._latest[target][name] = message.offset() or 0, message.value()
        self._read_to = topic.id, ends

    def of(self, target: Topic) -> dict[str, Stored]:
        """By name. Those of an earlier topic of the same name went with its messages."""
        self._catch_up()
        found = {}
        for name, (offset, value) in self._latest[target.name.encode()].items():
            if value and (stored := json.loads(value))["format"] != _FORMAT:
                raise HeadwaterError(f"{STATE_TOPIC} was written by a newer Headwater")
            if value and stored["topic_id"] == target.id:
                found[name.decode()] = Stored(offset + 1, stored["state"])
        return found
