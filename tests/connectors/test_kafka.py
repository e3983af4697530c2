"""Kafka, against a real broker."""

import itertools
import socket
from contextlib import ExitStack
from functools import partial

import pyarrow as pa
import pytest
from confluent_kafka import KafkaError, KafkaException, Producer
from confluent_kafka.admin import AdminClient

import headwater
from headwater import HeadwaterError
from headwater.connectors.cancellation import Cancellation
from headwater.connectors.kafka import cluster, reader, state
from headwater.connectors.kafka.cluster import AgainstPolicy, Cluster, open_cluster
from headwater.connectors.kafka.positions import Position
from headwater.connectors.protocols import Load
from headwater.connectors.registry import connect
from headwater.spec.definitions import define, defined_connection
from headwater.spec.endpoints import Target
from headwater.sql.tables import Column
from headwater.sql.types import BIGINT
from scripts.servers import PASSWORD, USER
from tests.connectors.contract import Contract, Place
from tests.connectors.syncing import run_sync
from tests.kafka_broker import Topic
from tests.mailbox import certify

pytestmark = pytest.mark.servers
_numbers = itertools.count()


@pytest.fixture
def place(broker):
    prefix = f"t{next(_numbers)}."
    return Place(
        {"url": f"kafka://{USER}:{PASSWORD}@127.0.0.1:{broker.sasl_port}"},
        lambda name: {"table": prefix + name},
        lambda name: (f"kafka://127.0.0.1:{broker.sasl_port}", prefix + name),
        modes=("append",),
        wrong_secret={"password": "not-the-password"},
    )


class TestContract(Contract):
    pass


@pytest.fixture
def topic(outside, place):
    return lambda name="events", *more, **config: Topic(outside, place.at(name)["table"], *more, **config)


def only_new(place, sqlite, step=None, **options):
    return place.get(sqlite, "events", "got", mode="append", step=step, kafka={"only_new": True, **options})


def test_fields_and_types_are_judged_on_all_messages_which_keep_their_own_offsets(place, sqlite, topic):
    events = topic(partitions=2)
    events.send(*({"n": n, "price": 4, "pad": "x" * 700} for n in range(4000)), partition=0)
    events.send(
        b'\xef\xbb\xbf{\r\n "n": 0,\n "price": 4.6, "id": 9100000000000001, "zip": "004"}', partition=1
    )

    place.get(sqlite, "events", "got", kafka={"offset_column": "at"}, step={"batch_rows": 999})

    assert sqlite.query("SELECT count(*), sum(n = at), sum(price) FROM got") == [(4001, 4001, 16004.6)]
    assert sqlite.query("SELECT id, zip FROM got WHERE pad IS NULL") == [(9100000000000001, "004")]


def test_the_other_parts_of_a_message_become_columns(place, sqlite, topic):
    events = topic(retention_ms="-1")
    events.send("early", timestamp=1_767_225_599_999)
    headers = [("a", b"1"), ("a", b"\xff"), ("b", None)]
    events.send("青", key="k", headers=headers, timestamp=1_767_225_600_000)
    events.send(None, key="k", timestamp=1_767_225_600_001)
    parts = ("key", "partition", "offset", "timestamp", "headers", "tombstone")
    options = {f"{part}_column": f"_{part}" for part in parts}

    place.get(
        sqlite, "events", "got", kafka={"payload": "text", "since": "2026-01-01T08:00+08:00", **options}
    )

    assert sqlite.query("SELECT * FROM got") == [
        ("青", "k", 0, 1, "2026-01-01 00:00:00+00:00", '{"a": ["1", "\\\\xff"], "b": null}', 0),
        (None, "k", 0, 2, "2026-01-01 00:00:00.001000+00:00", None, 1),
    ]


def test_a_message_that_cannot_be_read_is_a_dirty_row_at_its_offset(place, sqlite, topic):
    events = topic()
    events.send({"n": 0}, b"\0\0\0\0\7avro", b'{"n": "\xff"}', "[1]", "", '{"n": 1}\n{"n": 2}', None)
    events.send({"n": 7}, key=b"\xff")

    with pytest.raises(HeadwaterError, match="partition 0, offset 1: is not JSON.*schema registry"):
        only_new(place, sqlite)
    only_new(place, sqlite, {"max_dirty": 6}, key_column="key")
    events.send("alone")
    only_new(place, sqlite, {"max_dirty": 1}, key_column="key")
    place.get(sqlite, "events", "raw", kafka={"payload": "bytes", "key_column": "key", "binary_key": True})

    assert sqlite.query("SELECT * FROM got") == [(0, None)]
    raw = sqlite.query("SELECT * FROM raw")
    assert (len(raw), raw[1], raw[-2]) == (8, (b"\0\0\0\0\7avro", None), (b'{"n": 7}', b"\xff"))


def test_offsets_move_only_with_the_targets_rows(place, sqlite, topic):
    events = topic(partitions=2)
    sqlite.execute("CREATE TABLE got (n integer, note text)")
    events.send({"n": 1, "note": "a"}, partition=0)
    step = {
        "type": "dataflow",
        "nodes": [
            {"name": "new", "type": "read", "source": {"connection": "there", "table": events.name, "kafka": {"only_new": True}}},
            {"name": "kept", "type": "filter", "input": "new", "where": "note IS DISTINCT FROM 'x'"},
            {"name": "out", "type": "write", "input": "kept", "target": {"connection": "here", "table": "got"}},
        ],
    }  # fmt: skip
    place.run(sqlite, step)
    events.send({"n": 2}, {"n": 3}, partition=1)
    sqlite.execute(
        "CREATE TRIGGER no BEFORE INSERT ON got WHEN new.n = 3 BEGIN SELECT RAISE(ABORT, 'no 3'); END"
    )
    with pytest.raises(HeadwaterError, match="no 3"):
        only_new(place, sqlite)
    sqlite.execute("DROP TRIGGER no")

    # The new messages have no note, and the plan still has its column.
    place.run(sqlite, step)
    only_new(place, sqlite)

    assert sqlite.query("SELECT * FROM got") == [(1, "a"), (2, None), (3, None)]


def test_messages_that_went_unread_stop_the_load(place, sqlite, topic):
    events = topic()
    events.send({"n": 0})
    only_new(place, sqlite)
    events.send({"n": 1}, {"n": 2}, {"n": 3}, {"n": 4})
    events.expire(3)

    with pytest.raises(HeadwaterError, match="offsets 1 to 2 of partition 0 were removed.*skip_lost"):
        only_new(place, sqlite)
    only_new(place, sqlite, skip_lost=True)
    events.expire(5)
    only_new(place, sqlite)
    assert sqlite.query("SELECT n FROM got") == [(0,), (3,), (4,)]

    events.delete()
    topic()
    with pytest.raises(HeadwaterError, match="deleted and made anew"):
        only_new(place, sqlite)


def test_a_partition_that_is_new_or_cut_back_is_checked_too():
    now = cluster.Topic("t", "id", (0, 1, 2))

    starts, lost = Position("id", {0: 9, 1: 4}, {}).resumed(now, {0: 0, 1: 4, 2: 2}, {0: 7, 1: 8, 2: 5})

    assert starts == {0: 0, 1: 4, 2: 2}
    assert lost.endswith("0 was cut back from offset 9 to 7, offsets 0 to 1 of partition 2 were removed")


def test_only_committed_messages_are_read_and_an_open_transaction_loses_none(
    place, sqlite, topic, monkeypatch
):
    monkeypatch.setattr(reader, "OPEN_TRANSACTION_SECONDS", 0)
    events = topic()
    events.send({"n": 1})
    other = Producer(events.settings | {"transactional.id": "other"})
    other.list_topics(events.name, 30)
    other.init_transactions(30)
    other.begin_transaction()
    events.send({"n": 2}, producer=other)
    events.send({"n": 3})

    only_new(place, sqlite)
    assert sqlite.query("SELECT n FROM got") == [(1,)]
    other.abort_transaction(30)
    monkeypatch.setattr(reader, "OPEN_TRANSACTION_SECONDS", 30)
    only_new(place, sqlite)

    assert sqlite.query("SELECT n FROM got") == [(1,), (3,)]


def test_rows_become_keyed_json_and_one_that_is_too_large_is_dirty(place, sqlite, topic):
    events = topic(max_message_bytes="2000", cleanup_policy="compact")
    sqlite.execute("CREATE TABLE events (id integer, v text)")
    sqlite.insert("events", [(1, "a\n"), (2, "x" * 2000), (None, "c"), (3, "y" * 1880), (4, "z" * 1880)])

    with pytest.raises(HeadwaterError, match="compacted, so its messages need a key"):
        place.put(sqlite, "events")
    with pytest.raises(HeadwaterError, match="row 2: would be a message of 2,116 bytes"):
        place.put(sqlite, "events", key=["id"], step={"batch_rows": 1})
    place.put(sqlite, "events", key=["id"], step={"max_dirty": 2})
    place.put(sqlite, "events", {"query": "SELECT 5 AS id, 'e' AS v"}, key=["v", "id"])

    found = events.messages("read_uncommitted")
    assert found[0] == (b"1", b'{"id":1,"v":"a\\n"}')
    assert [key for key, _ in found] == [b"1", b"3", b"4", b'{"v":"e","id":5}']


def test_a_load_that_breaks_off_while_sending_shows_no_row_and_moves_no_cursor(
    place, sqlite, topic, monkeypatch
):
    events = topic()
    sqlite.execute("CREATE TABLE events (id integer); INSERT INTO events VALUES (1), (2)")
    load = partial(place.put, sqlite, "events", step={"incremental": {"cursor": "id"}})

    def lost(*_):
        raise HeadwaterError("the line is dead")

    with monkeypatch.context() as patched:
        patched.setattr(state, "entry", lost)
        with pytest.raises(HeadwaterError, match="the line is dead"):
            load()
    load()
    # The checkpoint is in Kafka, not in the store.
    monkeypatch.setenv("HEADWATER_HOME", "another")
    load()

    assert len(events.messages("read_uncommitted")) == 4
    assert events.messages() == [(None, b'{"id":1}'), (None, b'{"id":2}')]


def test_of_two_runs_of_one_load_only_one_commits(place, topic, monkeypatch, capfd):
    events = topic()
    connector = connect(define({"kind": "connection", "name": "there", **place.connection}).resource)

    def prepared(number):
        target = Target(connection="there", table=events.name)
        writer = stack.enter_context(connector.open_target(target, Cancellation()))
        assert writer.checkpoint("cursor") is None
        writer.begin(Load([Column("n", BIGINT)], "append"))
        writer.write(writer.encode(pa.record_batch({"n": [number]})))
        return partial(writer.commit, {"cursor": str(number)})

    def overtaken(*parts):
        monkeypatch.setattr(state, "entry", entry)
        second()
        return entry(*parts)

    with ExitStack() as stack:
        first, second, third = map(prepared, (1, 2, 3))
        entry = state.entry
        monkeypatch.setattr(state, "entry", overtaken)
        with pytest.raises(HeadwaterError, match="has taken over.*nothing was committed"):
            first()
        with pytest.raises(HeadwaterError, match="another run has loaded"):
            third()

    assert events.messages() == [(None, b'{"n":2}')]
    assert not capfd.readouterr().err


def test_a_sync_appends_what_is_new_to_a_topic_and_copies_it_back(place, sqlite, new_database):
    back, prefix = new_database("sqlite"), place.at("")["table"]
    sqlite.execute("CREATE TABLE orders (id integer PRIMARY KEY)")
    for number in (1, 2):
        sqlite.insert("orders", [(number,)])
        tables = [{"name": "orders", "to": f"{prefix}orders", "cursor": "id"}]
        run_sync({"url": sqlite.url}, place.connection, tables=tables)
        run_sync(place.connection, {"url": back.url}, include=[f"{prefix}*"])

    assert back.query(f'SELECT id FROM "{prefix}orders"') == [(1,), (2,)]


def test_a_leader_that_has_not_heard_of_its_election_is_asked_again(place, sqlite, monkeypatch):
    sqlite.execute("CREATE TABLE events AS SELECT 1 AS n")
    ask, faults = AdminClient.list_offsets, [KafkaError.UNKNOWN_LEADER_EPOCH, KafkaError.FENCED_LEADER_EPOCH]

    def early(*given, **options):
        if faults:
            raise KafkaException(KafkaError(faults.pop()))
        return ask(*given, **options)

    monkeypatch.setattr(AdminClient, "list_offsets", early)
    place.put(sqlite, "events")

    assert not faults


def test_what_the_brokers_refuse_is_named(place, sqlite, topic, monkeypatch):
    topic(max_message_bytes="200")
    sqlite.execute(f"CREATE TABLE events AS SELECT '{'x' * 500}' AS v")
    # As for a user who may not see the topic's limit.
    monkeypatch.setattr(cluster.Cluster, "config", lambda *_: {})

    with pytest.raises(HeadwaterError, match="too large.*nothing was committed"):
        place.put(sqlite, "events")
    with pytest.raises(HeadwaterError, match="cannot create the topic.*replicat"):
        place.put(sqlite, "new", {"table": "events"}, kafka={"replicas": 2})
    with pytest.raises(HeadwaterError, match="not a topic's name"):
        place.put(sqlite, "订单", {"table": "events"})


def test_signing_in_and_tls_check_what_they_are_told_to(broker, broker_certificate, tmp_path):
    def said(port, **fields):
        spec = {"kind": "connection", "name": "k", "type": "kafka", "hosts": [f"127.0.0.1:{port}"], **fields}
        try:
            return connect(define(spec).resource).test(Cancellation())
        except HeadwaterError as error:
            return error.message

    user = {"user": USER, "password": PASSWORD, "sasl": "scram-sha-512"}

    assert f"as {USER}, with verified TLS" in said(broker.tls_port, **user, tls_ca=str(broker_certificate))
    assert f"as {USER}, with TLS" in said(broker.tls_port, **user, tls="require")
    assert "Check tls_ca" in said(broker.tls_port, **user, tls_ca=str(certify(tmp_path)[0]))
    assert "Check the user and the password" in said(broker.sasl_port, **user | {"password": "wrong"})
    assert "other settings of tls, user and sasl" in said(broker.sasl_port)
    assert "No such configuration property" in said(broker.port, options={"lingre.ms": "1"})
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        assert "Nothing listens there" in said(closed.getsockname()[1])
        hosts = [f"127.0.0.1:{closed.getsockname()[1]}", f"localhost:{broker.port}"]
        assert said(0, hosts=hosts).endswith(f"its brokers are 127.0.0.1:{broker.port}")


def test_a_topic_may_allow_larger_messages_than_the_driver(outside, place, topic, csv):
    events = topic(max_message_bytes=str(2**31 - 1))

    headwater.copy(csv("n\n1\n"), place.connection["url"], to=f'"{events.name}"')

    assert [value for _, value in events.messages()] == [b'{"n":1}']


def test_the_topic_of_checkpoints_is_made_within_a_hosted_clusters_policy(place, monkeypatch):
    create, name = Cluster.create, place.at("state")["table"]

    def as_confluent_cloud(self, *arguments, config):
        if int(config["max.message.bytes"]) > 8_388_608 or int(config["segment.bytes"]) < 52_428_800:
            raise AgainstPolicy("cannot create the topic")
        return create(self, *arguments, config=config)

    monkeypatch.setattr(Cluster, "create", as_confluent_cloud)
    monkeypatch.setattr(state, "STATE_TOPIC", name)

    with open_cluster(defined_connection("k", **place.connection), Cancellation()) as cluster:
        state.prepare(cluster)
        assert cluster.config(cluster.topic(name))["max.message.bytes"] == "8388608"
