"""A table's rows and then its changes, through a compacted topic that a replication fills."""

import re
from dataclasses import dataclass, replace

from headwater.engine.streams.tables.databases import Database, Found
from headwater.engine.streams.tables.definitions import (
    Definition,
    Request,
    check_writable,
    dataset_of,
    stream_tag,
)
from headwater.engine.streams.tables.topics import reading
from headwater.errors import BuildError
from headwater.spec.replications import (
    Policy,
    ReplicatedTable,
    Replication,
    ReplicationSource,
    ReplicationTarget,
)
from headwater.spec.stream_tables import StreamSource
from headwater.spec.systems.kafka import KafkaConnection
from headwater.sql.tables import Table


class _Relayed(Replication):
    def policy(self, kind: str) -> Policy:
        """The job's columns are fixed, so one that is no longer in the messages would turn into NULLs."""
        return "stop" if kind in ("dropped", "renamed") else "apply"


@dataclass(frozen=True)
class Relay:
    """It must run while the job does."""

    replication: Replication
    source: Database
    kafka: KafkaConnection
    topic: str
    label: str
    """The source's name in the stream."""


def relay_prefix(identity: str) -> str:
    """Starts the names of a stream's relays."""
    return f"stream-{stream_tag(identity)}-"


def carrier_of(request: Request, source: StreamSource, table: Table) -> KafkaConnection:
    kafka = request.context.connections[source.changes_via or ""]
    if not isinstance(kafka, KafkaConnection):
        raise BuildError(
            f'connection "{kafka.name}" is of type {kafka.type}, not kafka', path=("changes_via",)
        )
    check_writable(kafka, "changes_via")
    if not table.primary_key:
        raise BuildError(
            "changes travel by key, and these columns have none; name one with key", path=("key",)
        )
    return kafka


def changes_source(
    request: Request, spec: Database, kafka: KafkaConnection, source: StreamSource, found: Found, table: Table
) -> tuple[Definition, Relay]:
    assert found.table
    # Messages under another key would never be replaced, so that takes a new topic.
    tag = request.tag(spec.instance(), found.relation, kafka.instance(), *table.primary_key)
    topic = f"headwater-{re.sub('[^A-Za-z0-9]+', '-', request.name)[:60]}-{tag}"
    is_own_key = table.primary_key != found.table.primary_key
    entry = ReplicatedTable(
        name=found.relation, to=topic, columns=list(table.names), key=list(table.primary_key) * is_own_key
    )
    replication = _Relayed(
        name=f"stream-{tag}",
        source=ReplicationSource(connection=spec.name),
        target=ReplicationTarget(connection=kafka.name),
        tables=[entry],
        existing_rows="replace",
    )
    definition = replace(
        reading(request, kafka, source, topic, table), dataset=dataset_of(found.dataset, found.table)
    )
    return definition, Relay(replication, spec, kafka, topic, request.name)
