"""Topics in Debezium's envelope as a source. The messages are made here, from its manual."""

import json
import secrets
import time
from base64 import b64encode
from collections import deque
from contextlib import closing
from datetime import UTC, datetime
from types import SimpleNamespace

import pytest
from confluent_kafka.admin import NewPartitions
from hypothesis import given, settings
from hypothesis import strategies as st

from headwater.connectors.changes import log
from headwater.connectors.changes.model import Changes, Note, Shape
from headwater.connectors.kafka.capture.decoding import Decoder
from headwater.connectors.values.text import to_text
from headwater.errors import BuildError
from tests.kafka_broker import Topic
from tests.replication.rig import Hub

CONNECT, TIME, DATA = "org.apache.kafka.connect.data.", "io.debezium.time.", "io.debezium.data."
MISSING = "__debezium_unavailable_value"
PEOPLE = {"id": {"type": "int32"}, "name": {"type": "string"}}


def message(op, row, *, before=None, key=("id",), fields=None, connector="postgresql"):
    """Its key and value. With no `op`, a tombstone."""
    keys = {name: row[name] for name in key} or None
    payload = {"before": before, "after": None if op in "dt" else row, "source": {"ts_ms": 1}, "op": op}
    if fields:
        columns = [{"field": name, "optional": True, **field} for name, field in fields.items()]
        parts = [{"type": "struct", "field": side, "fields": columns} for side in ("before", "after")]
        parts.append(
            {"type": "struct", "field": "source", "name": f"io.debezium.connector.{connector}.Source"}
        )
        payload = {"schema": {"type": "struct", "fields": parts}, "payload": payload}
        own = [column for column in columns if column["field"] in key]
        keys = keys and {"schema": {"type": "struct", "fields": own}, "payload": keys}
    return keys and json.dumps(keys).encode(), json.dumps(payload).encode() if op else None


def decoded(*pairs, decoder=None):
    messages = [
        SimpleNamespace(key=lambda k=k: k, value=lambda v=v: v, partition=int, offset=lambda n=n: n, timestamp=lambda: (1, 5))
        for n, (k, v) in enumerate(pairs)
    ]  # fmt: skip
    decoder = decoder or Decoder("t", Shape(()), is_ordered=True)
    return [entry for _, entry in decoder.decode(deque([messages])) if entry is not None]


def column(changes, name):
    logical = changes.shape.column(name).type
    return str(logical), to_text(changes.rows[name], logical).to_pylist()


def unscaled(number):
    return b64encode(number.to_bytes(number.bit_length() // 8 + 1, signed=True)).decode()


def decimal(precision, scale):
    parameters = {"scale": str(scale), "connect.decimal.precision": str(precision)}
    return {"type": "bytes", "name": f"{CONNECT}Decimal", "parameters": parameters}


def named(kind, name):
    return {"type": kind, "name": name}


TYPES = [
    ({"type": "int16"}, -3, "smallint", "-3"),
    ({"type": "int64"}, 9100000000000001, "bigint", "9100000000000001"),
    ({"type": "float"}, 0.1, "real", "0.1"),
    ({"type": "double"}, "NaN", "double", "NaN"),
    ({"type": "double"}, "-Infinity", "double", "-Infinity"),
    ({"type": "boolean"}, True, "boolean", "true"),
    ({"type": "string"}, "12.50 数", "text", "12.50 数"),
    ({"type": "bytes"}, "AP8=", "binary", "\\x00ff"),
    (decimal(6, 2), unscaled(-1250), "decimal(6,2)", "-12.50"),
    (decimal(6, 2), 12.5, "decimal(6,2)", "12.50"),
    (decimal(65, 1), unscaled(10**60 + 1), "decimal(65,1)", f"{10**59}.1"),
    (named("struct", f"{DATA}VariableScaleDecimal"), {"scale": 3, "value": unscaled(5)}, "decimal", "0.005"),
    (named("int32", f"{TIME}Date"), -1, "date", "1969-12-31"),
    (named("int32", f"{CONNECT}Date"), 17_000, "date", "2016-07-18"),
    (named("int32", f"{TIME}Time"), 3_600_000, "time(3)", "01:00:00"),
    (named("int64", f"{TIME}MicroTime"), 86_400_000_000, "time", "24:00:00"),
    (named("int64", f"{TIME}NanoTime"), 1, "time(9)", "00:00:00.000000001"),
    (named("int64", f"{CONNECT}Timestamp"), -1000, "timestamp(3)", "1969-12-31 23:59:59"),
    (named("int64", f"{TIME}MicroTimestamp"), 1529507596945104, "timestamp", "2018-06-20 15:13:16.945104"),
    (named("int64", f"{TIME}MicroTimestamp"), 9223372036825200000, "timestamp", "infinity"),
    (named("int64", f"{TIME}Timestamp"), -9223372036832400000, "timestamp(3)", "-infinity"),
    (named("int64", f"{TIME}NanoTimestamp"), 100, "timestamp(9)", "1970-01-01 00:00:00.000000100"),
    (named("string", f"{TIME}ZonedTimestamp"), "2018-06-20T06:37:03+02:00", "timestamptz", "2018-06-20 04:37:03+00:00"),
    (named("string", f"{TIME}ZonedTimestamp"), "2018-06-20T06:37:03.1234567Z", "timestamptz(9)", "2018-06-20 06:37:03.123456700+00:00"),
    (named("string", f"{TIME}ZonedTimestamp"), "infinity", "timestamptz", "infinity"),
    (named("string", f"{TIME}ZonedTime"), "06:37:03Z", "text", "06:37:03Z"),
    (named("string", f"{TIME}IsoDate"), "2017-09-15Z", "date", "2017-09-15"),
    (named("string", f"{TIME}IsoTimestamp"), "2019-07-09T02:28:57.123456Z", "timestamp", "2019-07-09 02:28:57.123456"),
    (named("int64", f"{TIME}MicroDuration"), -90_000_000_000, "interval", "-25:00:00"),
    (named("string", f"{DATA}Json"), '{"a": 1.10}', "json", '{"a": 1.10}'),
    (named("string", f"{DATA}Uuid"), "123e4567-e89b-12d3-a456-426614174000", "uuid", "123e4567-e89b-12d3-a456-426614174000"),
    ({"type": "array"}, [1, None], "json", "[1, null]"),
]  # fmt: skip


def test_each_type_of_a_schema_keeps_its_value():
    fields = PEOPLE | {f"c{n}": field for n, (field, *_) in enumerate(TYPES)}
    row = {"id": 1} | {f"c{n}": value for n, (_, value, *_) in enumerate(TYPES)}

    (changes,) = decoded(
        message("r", row, fields=fields), message("c", dict.fromkeys(row) | {"id": 2}, fields=fields)
    )

    assert [column(changes, f"c{n}") for n in range(len(TYPES))] == [
        (t, [text, None]) for *_, t, text in TYPES
    ]


def test_a_time_of_mysql_is_a_span():
    fields = PEOPLE | {"at": named("int64", f"{TIME}MicroTime")}
    (changes,) = decoded(message("c", {"id": 1, "at": -1_000_000}, fields=fields, connector="mysql"))
    assert column(changes, "at") == ("interval", ["-00:00:01"])


def test_with_no_schema_types_go_by_the_values_and_only_widen():
    decoder = Decoder("t", Shape(()), is_ordered=True)
    first = b'{"op":"c","after":{"id":1,"n":1,"long":0.10000000000000000007,"odd":true,"none":null,"doc":{"a":1}}}'
    (changes,) = decoded((b'{"id":1}', first), decoder=decoder)
    assert [str(c.type) for c in changes.shape.columns] == ["bigint", "bigint", "decimal", "boolean", "json"]
    assert column(changes, "long")[1] == ["0.10000000000000000007"]

    rows = [{"id": 2, "n": 1.5, "odd": "x", "none": 3}, {"id": 3, "n": 2, "odd": 4}]
    (changes,) = decoded(*(message("c", row) for row in rows), decoder=decoder)

    assert [column(changes, name) for name in ("n", "odd", "none", "long")] == [
        ("double", ["1.5", "2"]),
        ("text", ["x", "4"]),
        ("bigint", ["3", None]),
        ("decimal", [None, None]),
    ]


def test_each_spelling_of_an_unavailable_value_is_unchanged():
    values = [
        MISSING,
        b64encode(MISSING.encode()).decode(),
        [MISSING],
        list(MISSING.encode()),
        {MISSING: MISSING},
    ]
    (changes,) = decoded(*(message("u", {"id": 1, "v": value}) for value in (*values, f"{MISSING}!")))
    assert changes.unchanged[1].tolist() == [True] * 5 + [False]


@pytest.mark.parametrize(
    ("pair", "cause"),
    [
        ((None, b'{"id": 1}'), 'it has no field "op"'),
        ((None, b"\0\0\0\0\1avro"), "schema registry"),
        ((b"Struct{id=1}", message("c", {"id": 1})[1]), "its key is not a JSON object"),
        (message("d", {}, key=()), 'neither a key nor the row under "before"'),
        (
            message("c", {"id": 1, "name": 5}, fields=PEOPLE),
            'its field "name": Expected `str | null`, got `int`',
        ),
        (message("c", {"id": 2**31}, fields=PEOPLE), 'its field "id"'),
    ],
)
def test_a_message_that_is_no_change_is_a_fault_between_its_neighbours(pair, cause):
    good = message("c", {"id": 1, "name": "a"}, fields=PEOPLE)
    before, fault, after = decoded(good, pair, good)
    assert (len(before), fault.kind, fault.place, len(after)) == (1, "fault", 2, 1)
    assert cause in fault.value


_scalars = st.sampled_from(
    [None, True, -1, 2**31, 2**63, -(2**63), 1.5, 1e308, "", "x", "AP8=", MISSING, *(t[1] for t in TYPES)]
)
_messages = st.builds(
    lambda op, row, key, field: message(
        op, row, before=row, key=key, fields=field and {"id": field, "v": field}
    ),
    st.sampled_from(["r", "u", "d", "t", "", "x"]),
    st.fixed_dictionaries({"id": _scalars, "v": _scalars}),
    st.sampled_from([(), ("id",)]),
    st.none() | st.sampled_from([field for field, *_ in TYPES]),
)


@settings(max_examples=150)
@given(st.lists(_messages, min_size=1, max_size=4), st.integers(0, 400), st.binary(max_size=2))
def test_any_messages_become_changes_or_faults(pairs, at, damage):
    key, value = pairs[0]
    for entry in decoded((key, value and value[:at] + damage + value[at + len(damage) :]), *pairs[1:]):
        assert isinstance(entry, Changes | Note)
        if isinstance(entry, Changes):
            entry.rows.validate(full=True)
            assert len(entry.rows) == len(entry) > 0
            assert log._packed(entry)


class Feed(Topic):
    def put(self, *pairs, **fields):
        for key, value in pairs:
            self.producer.produce(self.name, value, key, **fields)
        assert self.producer.flush(30) == 0


@pytest.fixture
def feed(outside):
    prefix = f"p{secrets.token_hex(4)}"
    return lambda table="t", *more, **config: Feed(outside, f"{prefix}.shop.{table}", *more, **config)


@pytest.fixture
def hub(broker, tmp_path):
    with closing(Hub(broker, tmp_path)) as hub:
        yield hub


def stops(rig):
    return {table.rpartition(".")[2]: note for table, note in rig.catch_up().items()}


@pytest.mark.servers
@pytest.mark.parametrize("fields", [PEOPLE, None], ids=["schemas", "bare"])
def test_the_snapshot_and_then_every_kind_of_change_from_several_partitions(hub, feed, sqlite, fields):
    def put(op, number, name=None, **more):
        row = {"id": number, "name": name, **more.pop("row", {})}
        own = fields and fields | {name: {"type": "int32"} for name in row.keys() - fields.keys()}
        topic.put(message(op, row, fields=own, **more), partition=number % 2 + (number == 9))

    topic = feed("t", 2)
    for number, name in enumerate("abcdef"):
        put("r", number, name)
    put("d", 0), put("", 0)
    (rig := hub.replicate(sqlite, topic.name.replace(".t", ".*"))).sync()
    assert sqlite.rows("t") == [(1, "b"), (2, "c"), (3, "d"), (4, "e"), (5, "f")]
    topic.admin.create_partitions([NewPartitions(topic.name, 3)])[topic.name].result()
    while len(topic.producer.list_topics(topic.name).topics[topic.name].partitions) < 3:
        time.sleep(0.01)
    put("u", 1, MISSING, row={"tier": 7}), put("u", 2, "C"), put("", 3), put("c", 9, "new")
    put("d", 4), put("", 4), put("c", 40, "e"), put("u", 51, "f", before={"id": 5})

    rig.sync()

    assert sqlite.rows("t") == [
        (1, "b", 7),
        (2, "C", None),
        (9, "new", None),
        (40, "e", None),
        (51, "f", None),
    ]


@pytest.mark.servers
def test_a_table_with_no_key_a_truncation_and_a_start_by_time(hub, feed, sqlite, new_database):
    def put(op, n, before=None, day=1):
        at = datetime(2100, 1, day, tzinfo=UTC)
        topic.put(
            message(op, {"n": n}, key=(), before=before and {"n": before}),
            timestamp=int(at.timestamp() * 1000),
        )

    topic = feed(message_timestamp_after_max_ms=str(2**62))
    put("r", 1), put("t", None), put("c", 2), put("c", 2), put("c", 2), put("d", None, 2), put("u", 3, 2)
    put("c", 4, day=3)
    hub.replicate(sqlite, topic.name).sync()
    hub.replicate(late := new_database("sqlite"), topic.name, first_load=False, start="2100-01-02").sync()

    assert (sqlite.rows("t"), late.rows("t")) == ([(2,), (3,), (4,)], [(4,)])
    with pytest.raises(BuildError, match="is not a time such as"):
        hub.replicate(late, topic.name, first_load=False, start="0/16B3748").sync()


@pytest.mark.servers
def test_what_is_lost_or_unreadable_stops_only_its_own_table(hub, feed, sqlite, outside):
    def rows(*numbers):
        return [message("c", {"id": number}) for number in numbers]

    topics = {
        name: feed(name, 1 + (name == "cut")) for name in ("good", "bad", "old", "expired", "anew", "cut")
    }
    for topic in topics.values():
        topic.put(*rows(1))
    topics["old"].put((None, b"[]"), *rows(2))
    feed("other").put((None, b'{"ddl": "CREATE TABLE t"}'))
    rig = hub.replicate(sqlite, topics["good"].name.replace("good", "*"))
    assert stops(rig).keys() == {"old", "other"}
    topics["good"].put(*rows(2))
    topics["bad"].put(*rows(2), (None, b"{"), *rows(3))
    topics["expired"].put(*rows(2, 3))
    topics["expired"].expire(2)
    topics["cut"].put(message("t", {}, key=()))
    topics["anew"].delete()
    feed("anew").put(*rows(7, 8))

    stopped = stops(rig)

    assert "at partition 0, offset 1, the message is not a change in Debezium's envelope" in stopped.pop(
        "old"
    )
    assert "at partition 0, offset 2, the message is not a change" in stopped.pop("bad")
    assert "are not known: at partition 0, offset 0, the message is not a change" in stopped.pop("other")
    assert "offsets 1 to 1 of partition 0 were removed" in stopped.pop("expired")
    assert "was deleted and made anew" in stopped.pop("anew")
    assert "nothing tells which messages of other partitions" in stopped.pop("cut")
    assert stopped == {}
    assert sqlite.rows("good") == sqlite.rows("bad") == [(1,), (2,)]
    rig.label = lambda table: topics[table].name
    rig.order("anew", afresh="1"), rig.order("expired", afresh="1")
    assert "set partial_topics to accept" in stops(rig)["expired"]
    assert sqlite.rows("expired") == [(1,)]
    rig.fields["partial_topics"] = "accept"
    assert not stops(rig).keys() & {"anew", "expired"}
    assert (sqlite.rows("anew"), sqlite.rows("expired")) == ([(7,), (8,)], [(3,)])
    assert sum(line.startswith("WARNING its topic has lost its oldest") for line in rig.lines) == 1
