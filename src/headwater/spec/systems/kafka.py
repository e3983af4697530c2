"""Kafka."""

import re
from datetime import datetime
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from headwater.spec.base import For, Late, Model, invalid
from headwater.spec.connections import CONNECTIONS
from headwater.spec.systems.clusters import ClusterConnection

_TOPICS = For("topics")
# Other options name files, plug-ins and commands, or sign in with this machine's own credentials.
_PLAIN_OPTIONS = {
    *("broker.address.family", "client.id", "client.rack", "compression.type", "compression.level"),
    *("fetch.max.bytes", "group.id", "linger.ms", "max.partition.fetch.bytes", "partitioner"),
    *("request.timeout.ms", "socket.connection.setup.timeout.ms", "socket.timeout.ms"),
}
# Fields set these, or the guarantees rest on them.
_OWN_OPTIONS = re.compile(
    r"(topic\.)?(bootstrap\.servers|metadata\.broker\.list|sasl\.username|transaction.*|isolation\.level"
    r"|enable\.(auto\..*|partition\.eof|idempotence)|auto\.(offset|commit)\..*|(request\.required\.)?acks"
    r"|allow\.auto\.create\.topics|message\.max\.bytes|batch\.size|debug|log.*|.*_cb)"
)


class KafkaConnection(ClusterConnection):
    """A Kafka cluster, by default on port 9092.

    Its `options` are settings of librdkafka, such as `compression.type`. Those that the guarantees rest on
    are refused, and all but a few for tuning take the permission `local`.
    """

    holds = "topics"
    schemes = ("kafka",)
    default_port = 9092

    type: Literal["kafka"] = "kafka"
    sasl: Literal["plain", "scram-sha-256", "scram-sha-512"] = "plain"
    """How a `user` signs in. Without TLS, `plain` sends the password as it is."""

    @classmethod
    def url_fields(cls, scheme: str, rest: str) -> dict[str, Any]:
        fields, path, options = cls.url_parts(scheme, rest)
        if path:
            raise invalid("a Kafka URL has no path; name the topic as the table", "url")
        return fields | ({"options": options} if options else {})

    def local_fields(self) -> list[str]:
        return super().local_fields() + ["options"] * (not _PLAIN_OPTIONS.issuperset(self.options))

    @model_validator(mode="after")
    def _check(self) -> Self:
        for name in self.options:
            if _OWN_OPTIONS.fullmatch(name):
                raise invalid(f'Headwater sets "{name}" itself', "options", name)
            if (self.user or self.tls_mode != "off") and re.match(r"security\.protocol|sasl\.mech", name):
                raise invalid(
                    f'the option "{name}" would contend with the sasl and tls fields', "options", name
                )
        return self


CONNECTIONS.add(KafkaConnection)


def _moment(text: str) -> str:
    try:
        datetime.fromisoformat(text)
    except ValueError:
        raise invalid("expected a time such as 2026-01-31T08:00:00+08:00") from None
    return text


class KafkaSource(Model):
    """Which messages to read, and how they become rows."""

    payload: Late[Literal["json", "text", "bytes"]] = "json"
    """`json` makes a column of each field. `text` and `bytes` give one column, `value`."""
    since: Late[Annotated[str, AfterValidator(_moment)] | None] = None
    """Start each partition at its first message of this time or later, such as `2026-01-31T08:00+08:00`; in
    UTC if it has no offset. With `only_new`, it counts for the first load only.
    """
    only_new: Late[bool] = False
    """Go on from where the last load into the same target ended."""
    skip_lost: Late[bool] = False
    """With `only_new`: if unread messages are gone, or the topic was made anew, log that and go on."""
    key_column: str | None = None
    """Names a column for each message's key."""
    binary_key: Late[bool] = False
    """Give the key as bytes. Otherwise one that is not UTF-8 makes a dirty row."""
    partition_column: str | None = None
    """Names a column for its partition."""
    offset_column: str | None = None
    """Names a column for its offset."""
    timestamp_column: str | None = None
    """Names a column for its time."""
    headers_column: str | None = None
    r"""Names a column for the headers, as a JSON object. A repeated header is a list, and a binary one `\x`
    and hex.
    """
    tombstone_column: str | None = None
    """Names a column that is true for a message with no value. Without it, those are passed over, and counted
    in the log.
    """

    @property
    def added_columns(self) -> dict[str, str]:
        """Their names, by what they hold."""
        parts = ("key", "partition", "offset", "timestamp", "headers", "tombstone")
        return {part: name for part in parts if (name := getattr(self, f"{part}_column"))}

    @model_validator(mode="after")
    def _check(self) -> Self:
        names = list(self.added_columns.values())
        for position, (part, name) in enumerate(self.added_columns.items()):
            if name in names[:position]:
                raise invalid(f'two columns would be named "{name}"', f"{part}_column")
        return self


class KafkaTarget(Model):
    """How the topic is made and written."""

    partitions: Late[Annotated[int, Field(ge=1, le=10_000)] | None] = None
    """Of a new topic. By default, what the brokers say."""
    replicas: Late[Annotated[int, Field(ge=1, le=100)] | None] = None
    """Of a new topic. By default, what the brokers say."""
    transaction_timeout: Late[Annotated[int, Field(ge=1, le=86_400)] | None] = None
    """Seconds that sending all messages may take. By default 60 and one for each MB, up to 900; the brokers'
    `transaction.max.timeout.ms` caps it.
    """


class KafkaReading(Model):
    kafka: Annotated[KafkaSource | None, _TOPICS] = None
    """Which messages to read, and how they become rows."""


class KafkaWriting(Model):
    kafka: Annotated[KafkaTarget | None, _TOPICS] = None
    """How the topic is made and written."""
