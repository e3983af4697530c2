"""Sources and targets in a job that keeps running."""

import json

import pytest
from confluent_kafka.admin import ScramCredentialInfo, ScramMechanism, UserScramCredentialUpsertion

from headwater.connectors.cancellation import Cancellation
from headwater.control.replication import sessions
from headwater.control.replication.releasing import release_left
from headwater.control.streams.relays import forget_relays, relaying
from headwater.control.workspace import open_workspace
from headwater.engine.streams.lineage import job_lineage
from headwater.engine.streams.tables.dirty import dirty_rows
from headwater.errors import ConnectionFailed, HeadwaterError
from scripts.servers import PASSWORD, USER
from tests.databases import SERVERS, eventually, on
from tests.kafka_broker import Topic
from tests.streams.tables_rig import Rig, lines_in, running, session_of

pytestmark = pytest.mark.servers

ODD = 'it\'s "o\\dd" ${x};&%'
ORDER = {"id": "int", "customer": "bigint", "amount": "decimal(6,2)", "at": "timestamptz"}
SLOTS = "SELECT count(*) FROM pg_replication_slots WHERE database = current_database()"
BAD_MESSAGES = {
    b"{oops": (None, "is not valid JSON"),
    b"[1]": (None, "is not a JSON object"),
    b'{"id": 1} {}': (None, "is not valid JSON"),
    b'{"id": "\xff"}': (None, "is not UTF-8"),
    b'{"id": 4.6}': ("id", '"4.6" would lose its fraction in integer'),
    b'{"id": 2147483648}': ("id", '"2147483648" is out of range for integer'),
    b'{"id": {"a": 1}}': ("id", '"{"a": 1}" is not an integer'),
    b'{"amount": 1.505}': ("amount", '"1.505" would be rounded in decimal(6,2)'),
    b'{"amount": 10000}': ("amount", '"10000" is out of range for decimal(6,2)'),
    b'{"at": "2026-02-30 08:00"}': ("at", '"2026-02-30 08:00" is not a day of the calendar'),
    b'{"id": 1}': ("at", "is NULL, which a row's time cannot be"),
}


@pytest.fixture
def rig(tmp_path):
    return Rig(tmp_path)


def order(number, customer, amount, at):
    return {
        "ID": number,
        "customer": customer,
        "amount": amount,
        "at": f"2026-01-31T{at}+08:00",
        "more": [{}],
    }


def shows_no_password(session):
    """Even without the masking of what Flink says."""
    session.hidden = str
    assert "${x}" in "".join(statement.sql for statement in session.program.statements)
    assert "${x}" not in session.explain() + session.compile()
    del session.hidden


def latest(topic):
    return {key: value and json.loads(value) for key, value in topic.messages()}


@pytest.mark.long
def test_orders_are_looked_up_summed_and_screened(
    rig, planner, flink, new_database, broker, broker_certificate, outside, file
):
    database, role = new_database("postgresql"), f"r{rig.identity}"
    database.execute(f"""
        CREATE TABLE customers (id bigint PRIMARY KEY, "user" text); INSERT INTO customers VALUES (1, 'ada');
        CREATE TABLE named (id int PRIMARY KEY, name text, at timestamptz);
        CREATE ROLE {role} LOGIN PASSWORD $${ODD}$$; GRANT ALL ON customers, named TO {role}""")
    rig.connect("db", database.url, user=role, password=ODD)
    signed = {"user": USER, "password": PASSWORD, "tls_ca": str(broker_certificate)}
    signed |= {"tls_cert": str(broker_certificate), "tls_key": str(broker_certificate.with_suffix(".key"))}
    rig.connect("kafka", f"kafka://127.0.0.1:{broker.tls_port}", **signed)
    orders, changes = Topic(outside, f"{rig.identity}-orders", 2), Topic(outside, f"{rig.identity}-changes")
    good = [order(1, 1, 1.5, "08:00:01.123456"), order(2, 2, "2.25", "08:00:59"), order(3, 1, 4, "08:01:30")]
    # The other partition stays idle.
    orders.send(*BAD_MESSAGES, None, *good, partition=0)
    changes.send(
        {"op": "c", "after": {"id": 1, "n": 1}},
        {"schema": {}, "payload": {"op": "r", "after": {"id": 2, "n": 2}}},
        {"op": "u", "before": None, "after": {"id": 1, "n": 10}},
        {"op": "d", "before": {"id": 2, "n": None}},
        None,
    )
    file("in/a.csv", '\ufeffnote,N\r\n"two\nlines",1\r\n5" nail,x\r\n')
    pair = {"id": "int", "n": "int"}
    watermark = {"column": "at", "delay": "10s", "idle": "1s"}
    sources = {
        "orders": {"connection": "kafka", "table": orders.name, "columns": ORDER, "watermark": watermark},
        "customers": {"connection": "db", "table": "customers"},
        "changes": {
            "connection": "kafka",
            "table": changes.name,
            "columns": pair,
            "format": "debezium-json",
            "key": ["id"],
        },
        "notes": {
            "connection": "here",
            "path": "in",
            "format": "csv",
            "columns": {"n": "int", "note": "text"},
        },
    }
    minutes, state, echo = (f"{rig.identity}-{name}" for name in ("minutes", "state", "echo"))
    targets = {
        "named": {"connection": "db", "table": "named"},
        "minutes": {
            "connection": "kafka",
            "table": minutes,
            "format": "csv",
            "columns": {"at": "timestamp", "total": "decimal(9,2)"},
        },
        "latest": {"connection": "kafka", "table": state, "columns": pair, "key": ["id"]},
        "echo": {
            "connection": "kafka",
            "table": echo,
            "columns": pair,
            "key": ["id"],
            "format": "debezium-json",
        },
        "copied": {"connection": "here", "path": "out", "columns": {"n": "int", "note": "text"}},
    }
    sql = """
        INSERT INTO named SELECT o.id, c.`user`, o.`at` FROM orders o
          LEFT JOIN customers FOR SYSTEM_TIME AS OF o.headwater_proctime c ON c.id = o.customer;
        INSERT INTO minutes SELECT window_start, SUM(amount)
          FROM TUMBLE(TABLE orders, DESCRIPTOR(`at`), INTERVAL '1' MINUTE) GROUP BY window_start, window_end;
        INSERT INTO latest SELECT id, n FROM changes;
        INSERT INTO echo SELECT id, n FROM changes WHERE id = 1;
        INSERT INTO copied SELECT n, note FROM notes
    """
    tables = rig.tables(dirty=rig.folder / "dirty")
    prepared = rig.prepared(sql, sources, targets, tables=tables)

    def look(session):
        plan = job_lineage(session, tables.datasets, tables.unlisted)
        assert {dataset.name for dataset in plan.datasets.values()} == {
            *(
                orders.name,
                changes.name,
                minutes,
                state,
                echo,
                str(rig.folder / "in"),
                str(rig.folder / "out"),
            ),
            *(f"{database.name}.public.{name}" for name in ("customers", "named")),
        }

    with running(planner, flink.spec, prepared, look) as job:
        job.gives(
            lambda: database.query("SELECT id, name, at::text FROM named ORDER BY id"),
            [
                (1, "ada", "2026-01-31 00:00:01.123+00"),
                (2, None, "2026-01-31 00:00:59+00"),
                (3, "ada", "2026-01-31 00:01:30+00"),
            ],
        )
        file("in/.b", 'n,note\n2,""\n3,\n').rename(rig.folder / "in/b")
        expected = ['{"n":1,"note":"two\\nlines"}', '{"n":2,"note":""}', '{"n":3,"note":null}']
        job.gives(lambda: lines_in(rig.folder / "out"), expected)
        job.gives(Topic(outside, minutes, None).messages, [(None, b"2026-01-31 00:00:00,3.75")])
        job.gives(lambda: latest(Topic(outside, state, None)), {b"1": {"id": 1, "n": 10}, b"2": None})
        last = {"before": None, "after": {"id": 1, "n": 10}, "op": "c"}
        job.gives(lambda: latest(Topic(outside, echo, None)), {b"1": last})
        job.gives(lambda: dirty_rows(rig.folder / "dirty", 2)[0], len(BAD_MESSAGES) + 1)

    assert {
        row.place: (row.column, row.cause, row.values["text"])
        for row in dirty_rows(rig.folder / "dirty", 99)[1]
    } == {
        f"orders, partition 0, offset {offset}": (*fault, message.decode(errors="replace"))
        for offset, (message, fault) in enumerate(BAD_MESSAGES.items())
    } | {"notes, in/a.csv, line 4": ("n", '"x" is not an integer', '5" nail,x')}
    assert len(dirty_rows(rig.folder / "dirty", 2)[1]) == 2
    assert "orders: at is cut to milliseconds, as the column of a watermark must be" in rig.heard.lines


@pytest.mark.long
def test_a_bad_message_fails_the_job_and_is_quoted(rig, planner, flink, broker, outside):
    user = UserScramCredentialUpsertion(
        rig.identity, ScramCredentialInfo(ScramMechanism.SCRAM_SHA_512, 4096), ODD.encode()
    )
    outside[0].alter_user_scram_credentials([user])[rig.identity].result()
    rig.connect(
        "kafka", f"kafka://127.0.0.1:{broker.sasl_port}?sasl=scram-sha-512", user=rig.identity, password=ODD
    )
    (topic := Topic(outside, rig.identity)).send({"id": 1}, {"id": "one"})
    source = {"connection": "kafka", "table": topic.name, "columns": {"id": "int"}}
    target = {"connection": "here", "path": "out", "columns": {"id": "int"}}
    prepared = rig.prepared("INSERT INTO o SELECT * FROM t", {"t": source}, {"o": target})

    with (
        running(planner, flink.spec, prepared, shows_no_password) as job,
        pytest.raises(HeadwaterError) as failure,
    ):
        job.finish()

    assert failure.value.message == 't, message {"id": "one"}, column id: "one" is not an integer'


def test_plans_and_errors_show_no_password(rig, planner, new_database):
    database, role = new_database("postgresql"), f"r{rig.identity}"
    database.execute(f"CREATE TABLE t (id int); CREATE ROLE {role} LOGIN PASSWORD $${ODD}$$")
    rig.connect("db", database.url, user=role, password=ODD)
    table = {"connection": "db", "table": "t"}
    with session_of(
        planner, rig.prepared("INSERT INTO u SELECT * FROM t", {"t": table}, {"u": table})
    ) as session:
        shows_no_password(session)
    table["options"] = {"sink.nonsense": "1"}

    with (
        pytest.raises(HeadwaterError, match=r"sink\.nonsense") as failure,
        session_of(planner, rig.prepared("INSERT INTO t VALUES (1)", targets={"t": table})) as session,
    ):
        session.explain()

    assert "${x}" not in failure.value.message


def followed(rig, database, broker):
    database.execute("""
        CREATE TABLE stock (shop varchar(9), item int, amount decimal(9,2), note text, PRIMARY KEY (item, shop));
        INSERT INTO stock VALUES ('a', 1, 1, NULL), ('a', 2, 2, NULL), ('b', 1, 4, NULL)""")
    rig.connect("db", database.url)
    rig.connect("kafka", broker.url)
    columns = {"shop": "text", "total": "decimal(12,2)"}
    return rig.prepared(
        "INSERT INTO totals SELECT shop, SUM(amount) FROM stock GROUP BY shop",
        {"stock": {"connection": "db", "table": "stock", "changes_via": "kafka"}},
        {"totals": {"connection": "db", "table": "totals", "columns": columns, "key": ["shop"]}},
    )


def relayed(rig, workspace, prepared, *, afresh):
    relays, tell = prepared.tables.relays, rig.heard.log
    return relaying(workspace, relays, tell, Cancellation(), afresh=afresh, identity=rig.identity)


@pytest.mark.parametrize(
    "system", [pytest.param(name, marks=[pytest.mark.long] * (name != "postgresql")) for name in SERVERS]
)
def test_a_tables_changes_reach_the_target(rig, planner, flink, new_database, broker, system):
    prepared = followed(rig, database := new_database(system), broker)
    assert prepared.tables.datasets["stock"].name.endswith(".stock")

    with open_workspace() as workspace:
        with (
            relayed(rig, workspace, prepared, afresh=True) as check,
            running(planner, flink.spec, prepared) as job,
        ):

            def totals():
                return check() or database.rows("totals")

            job.gives(totals, [("a", 3), ("b", 4)])
            database.execute("""
                ALTER TABLE stock ADD COLUMN later int;
                INSERT INTO stock VALUES ('c', 1, 8, NULL, NULL); UPDATE stock SET amount = 16 WHERE item = 2;
                DELETE FROM stock WHERE shop = 'b'""")
            job.gives(totals, [("a", 17), ("c", 8)])
            database.execute("ALTER TABLE stock DROP COLUMN note; UPDATE stock SET amount = 0")
            with pytest.raises(
                HeadwaterError, match=r"the changes of stock: .*note.*; start the stream afresh"
            ):
                eventually(check)
        with workspace.store.editing() as store:
            forget_relays(store, rig.identity)
        release_left(workspace)

    assert database.is_mysql or database.query(SLOTS) == [(0,)]


@pytest.mark.long
@on("postgresql")
def test_a_relay_goes_on_starts_afresh_and_is_forgotten_with_its_source(rig, database, broker, outside):
    prepared = followed(rig, database, broker)
    topic = Topic(outside, prepared.tables.relays[0].topic, None)

    def amounts():
        return sorted(value["amount"] for value in latest(topic).values() if value)

    with open_workspace() as workspace:
        with relayed(rig, workspace, prepared, afresh=True):
            eventually(lambda: amounts() == [1, 2, 4])
        database.execute("DELETE FROM stock WHERE shop = 'b'")
        with relayed(rig, workspace, prepared, afresh=False) as check:
            eventually(lambda: amounts() == [1, 2])
            database.execute("ALTER TABLE stock RENAME note TO remark; UPDATE stock SET amount = amount + 10")
            with pytest.raises(HeadwaterError, match="start the stream afresh"):
                eventually(check)
        stock = {"stock": {"connection": "db", "table": "stock", "changes_via": "kafka"}}
        with relayed(rig, workspace, rig.prepared("SELECT 1", stock), afresh=True) as check:
            eventually(lambda: check() or amounts() == [11, 12])
            database.execute("TRUNCATE stock")
            eventually(lambda: check() or amounts() == [])
        assert database.query(SLOTS) == [(1,)]
        with relayed(rig, workspace, rig.prepared("SELECT 1"), afresh=False):
            assert database.query(SLOTS) == [(0,)]


@pytest.mark.long
@on("postgresql")
def test_a_relay_does_not_bear_with_a_source_that_is_away_for_ever(
    rig, database, new_database, broker, outside, monkeypatch
):
    monkeypatch.setattr(sessions, "PATIENCE_SECONDS", 0.5)
    prepared, other = followed(rig, database, broker), new_database("postgresql")
    topic = Topic(outside, prepared.tables.relays[0].topic, None)

    with open_workspace() as workspace, relayed(rig, workspace, prepared, afresh=True) as check:
        eventually(lambda: check() or len(latest(topic)) == 3)
        other.execute(f"ALTER DATABASE {database.name} ALLOW_CONNECTIONS false")
        try:
            other.execute(
                f"SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = '{database.name}'"
            )
            with pytest.raises(ConnectionFailed, match="the changes of"):
                eventually(check)
        finally:
            other.execute(f"ALTER DATABASE {database.name} ALLOW_CONNECTIONS true")


@pytest.mark.long
def test_messages_arrive_once_when_the_job_is_lost_before_a_checkpoint(rig, planner, flink, broker, outside):
    rig.connect("kafka", broker.url)
    given, taken = Topic(outside, f"{rig.identity}-in"), Topic(outside, f"{rig.identity}-out")
    ends = [{"connection": "kafka", "table": topic.name, "columns": {"n": "int"}} for topic in (given, taken)]

    def start(**settings):
        sql = "INSERT INTO o SELECT * FROM t"
        own = {"execution.checkpointing.interval": "1h", "execution.checkpointing.min-pause": "1h"}
        return running(
            planner,
            flink.spec,
            rig.prepared(
                sql, {"t": ends[0]}, {"o": ends[1]}, settings={} if settings.pop("commits", 0) else own
            ),
            lambda session: session.set(settings),
        )

    def numbers(isolation="read_committed"):
        return [json.loads(value)["n"] for _, value in taken.messages(isolation)]

    given.send({"n": 1})
    with start(commits=True) as job:
        job.gives(numbers, [1])
        origin = {"execution.state-recovery.path": job.cluster.stop(job.id, str(rig.folder), Cancellation())}
    with start(**origin) as job:
        given.send({"n": 2})
        job.gives(lambda: numbers("read_uncommitted"), [1, 2])
    with start(commits=True, **origin) as job:
        job.gives(numbers, [1, 2])
    assert numbers("read_uncommitted") == [1, 2, 2]
