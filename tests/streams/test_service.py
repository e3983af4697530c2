"""A stream under a worker: Kafka, a window, PostgreSQL, and whatever is killed."""

import json
import os
import signal
import uuid
from collections import Counter
from datetime import datetime, timedelta
from pathlib import Path

import pytest

import headwater
from headwater.connectors.flink.rest import open_cluster
from headwater.errors import HeadwaterError
from scripts.servers import PASSWORD
from tests.databases import eventually, on
from tests.kafka_broker import Topic
from tests.openlineage_schema import validate_event
from tests.serving import Served
from tests.streams.test_example import processes_under

pytestmark = [pytest.mark.servers, pytest.mark.timeout(400), on("sqlite", fixture="store")]
STREAM = """
kind: stream
name: {name}
{own}
checkpoint_interval: 1s
parameters: {{least: {{type: number}}}}
control: {{max_dirty: 5, retry_delay: 1s, alerts: [{{channels: [ops], when: [failure, retry, recovery, dirty_rows]}}]}}
sources:
  sales:
    connection: bus
    table: {name}
    columns: {{shop: text, amount: bigint, sold_at: timestamp(3)}}
    watermark: {{column: sold_at, delay: 0s}}
targets:
  totals: {{connection: dw, table: totals}}
sql: |
  INSERT INTO totals
  SELECT shop, window_start, SUM(amount), COUNT(*)
  FROM TABLE(TUMBLE(TABLE sales, DESCRIPTOR(sold_at), INTERVAL '1' MINUTE))
  WHERE amount >= ${{least}}
  GROUP BY shop, window_start, window_end
"""
NOON = datetime(2026, 1, 1, 12)


class Shop:
    """Each call of `sell` closes some windows, and leaves the last one half full."""

    def __init__(self, outside, broker, database, hook, store, command):
        self.name, self.database, self.store, self.command = (
            f"sales_{uuid.uuid4().hex[:8]}",
            database,
            store,
            command,
        )
        self.topic, self.sold, self.served = Topic(outside, self.name), [], Served.start(command)
        database.execute("CREATE TABLE totals (shop text, minute timestamp(3), amount bigint, sales bigint, PRIMARY KEY (shop, minute))")  # fmt: skip
        self.connections = (
            f"kind: connection\nname: bus\nurl: {broker.url}\n---\nkind: connection\nname: dw\nurl: {database.url}\n---\n"
            f"{ {'kind': 'channel', 'name': 'ops', **hook.fields} }\n---\n"
        )

    def api(self, route, /, **arguments):
        return self.served.admin(route.replace("NAME", f"streams/{self.name}"), **arguments)

    def sell(self):
        numbers = range(len(self.sold), len(self.sold) + 200)
        self.sold += (new := [(f"shop {n % 3}", n + 1, NOON + timedelta(seconds=n)) for n in numbers])
        self.topic.send(
            *({"shop": shop, "amount": amount, "sold_at": at.isoformat()} for shop, amount, at in new)
        )

    def check_totals(self):
        amounts, counts, last = Counter(), Counter(), self.sold[-1][2].replace(second=0)
        for shop, amount, at in (sale for sale in self.sold if sale[2] < last):
            amounts[shop, at.replace(second=0)] += amount
            counts[shop, at.replace(second=0)] += 1
        self.until(lambda _: len(self.database.rows("totals")) >= len(counts))
        assert self.database.rows("totals", "1, 2") == sorted(
            (*key, amounts[key], counts[key]) for key in counts
        )

    def until(self, condition):
        def probe():
            shown = self.api("GET /NAME")
            assert shown["state"] != "failed", shown["error"]
            return condition(shown) and shown

        return eventually(probe, 120)

    def checkpointed(self):
        done = self.until(lambda shown: shown["state"] == "running")["progress"]["checkpoints_done"]
        return self.until(lambda shown: shown["progress"]["checkpoints_done"] > done)

    def kill_and_restart(self):
        ((pid,),) = self.store.query("SELECT pid FROM streams")
        self.served.process.kill()
        os.kill(pid, signal.SIGKILL)
        self.served.process.wait()
        self.sell()
        self.restart()

    def restart(self):
        self.store.execute("DELETE FROM credentials")
        self.served = Served.start(self.command)

    def starts(self):
        return [(start["how"], start["outcome"]) for start in reversed(self.api("GET /NAME/starts")["items"])]


@pytest.fixture
def shop(outside, broker, new_database, hook, store, command):
    return Shop(outside, broker, new_database("postgresql"), hook, store, command)


@pytest.mark.long
def test_totals_are_exact_after_a_task_manager_or_headwater_is_killed_and_across_a_stop(shop, flink, hook):
    own = "cluster: flink\nparallelism: 2"
    shop.served.admin.apply(f"{shop.connections}{flink.yaml}---{STREAM.format(name=shop.name, own=own)}")
    assert 'parameter "least" needs a value' in shop.served.admin.refused(f"POST /streams/{shop.name}/start")
    shop.sell()
    shop.topic.send("{not json")
    assert shop.api("POST /NAME/start", parameters={"least": "1"})["state"] in ("waiting", "starting")
    shop.check_totals()
    job = shop.checkpointed()["last"]["id"]
    counts = shop.until(lambda shown: shown["progress"]["dirty_rows"] and shown["progress"]["rows_written"])[
        "progress"
    ]
    assert (counts["dirty_rows"], counts["rows_written"], counts["waiting"], counts["lag"]) == (1, 9, 0, 0)
    assert counts["rows_read"] in (200, 201)
    assert [row["values"] for row in shop.api("GET /NAME/dirty")["items"]] == [{"text": "{not json"}]
    assert "is running" in shop.served.admin.refused(f"POST /streams/{shop.name}/start")

    flink.local.task_managers[0].kill()
    shop.sell()
    eventually(lambda: flink.local.task_managers[0].has_ended)
    flink.local.look_after(print)
    shop.check_totals()
    shop.until(lambda shown: shown["progress"]["exceptions"])

    shop.kill_and_restart()
    shop.check_totals()
    assert shop.checkpointed()["last"]["id"] == job

    shop.api("POST /NAME/stop")
    stopped = shop.until(lambda shown: shown["state"] == "stopped")["last"]
    assert (stopped["stopped_by"], "/savepoints/" in stopped["point"]) == ("admin", True)
    events = shop.api("GET /NAME/events")["items"]
    # Old totals are not written again, so it has really gone on from where it was.
    shop.database.execute("UPDATE totals SET sales = -sales")
    shop.sell()
    shop.api("POST /NAME/start")
    shop.until(lambda _: shop.database.query("SELECT count(*) FROM totals WHERE sales > 0") == [(12,)])
    shop.database.execute("UPDATE totals SET sales = abs(sales)")
    shop.check_totals()

    shop.api(f"POST /resources/{shop.name}/offline")
    shop.until(lambda shown: shown["state"] == "off")
    assert shop.starts() == [("start", "stopped"), ("resume", "stopped")]
    with open_cluster(flink.spec) as cluster:
        jobs = [(own["jid"], own["state"]) for own in cluster.jobs() if own["name"] == shop.name]
        told = json.dumps(
            [cluster.get(f"/jobs/{job}{part}") for part in ("", "/config", "/plan", "/exceptions")]
        )
    assert [state for _, state in jobs] == ["FINISHED", "FINISHED"]
    for event in events:
        validate_event(event)
    assert [(e["eventType"], e["inputs"][0]["name"], e["outputs"][0]["name"]) for e in events] == [
        (name, shop.name, f"{shop.database.name}.public.totals") for name in ("START", "ABORT")
    ]
    assert [message["occasion"] for message in hook.taken] == ["dirty_rows"]
    assert PASSWORD not in told + json.dumps([events, shop.api("GET /NAME/log")]) + shop.served.stop()


@pytest.mark.long
def test_on_a_cluster_of_its_own_it_survives_kills_a_shutdown_and_a_new_version(shop, home, hook):
    stream = STREAM.format(name=shop.name, own="")
    shop.served.admin.apply(shop.connections + stream)
    shop.sell()
    shop.api("POST /NAME/start", parameters={"least": "1"})
    shop.check_totals()
    shop.checkpointed()

    jvms = {pid: Path(f"/proc/{pid}/cmdline").read_bytes() for pid in processes_under(home)}
    os.kill(next(int(pid) for pid, words in jvms.items() if b"TaskManagerRunner" in words and words[:2] != b"sh"), signal.SIGKILL)  # fmt: skip
    shop.sell()
    shop.check_totals()

    before = processes_under(home)
    shop.kill_and_restart()
    assert not set(before) & set(processes_under(home))
    shop.check_totals()

    shop.served.stop()
    assert processes_under(home) == []
    shop.sell()
    shop.restart()
    shop.check_totals()

    shop.served.admin.apply(stream.replace("checkpoint_interval: 1s", "checkpoint_interval: 2s"))
    shop.until(lambda shown: shown["state"] == "running" and shown["last"]["version"] == 2)
    shop.sell()
    shop.check_totals()

    shop.database.execute("DELETE FROM totals")
    shop.api("POST /NAME/start", afresh=True)
    shop.check_totals()
    assert shop.starts() == [
        ("start", "lost"),
        ("recover", "stopped"),
        ("resume", "stopped"),
        ("redeploy", "stopped"),
        ("afresh", None),
    ]
    shop.api("POST /NAME/stop", savepoint=False)
    shop.until(lambda shown: shown["state"] == "stopped")
    shop.api("DELETE /NAME")
    assert (shop.starts(), list((home / "streams").iterdir())) == ([], [])


@pytest.mark.long
def test_a_job_that_fails_is_retried_with_alerts_until_it_recovers(shop, flink, hook):
    own = "cluster: flink\nsettings: {restart-strategy.type: none}"
    stream = STREAM.format(name=shop.name, own=own).replace("max_dirty: 5", "retries: 1")
    shop.served.admin.apply(f"{shop.connections}{flink.yaml}---{stream}")
    shop.database.execute("ALTER TABLE totals ADD CONSTRAINT small CHECK (amount < 10)")
    shop.sell()
    shop.api("POST /NAME/start", parameters={"least": "1"})

    failed = eventually(lambda: (shown := shop.api("GET /NAME"))["state"] == "failed" and shown, 120)
    assert 'violates check constraint "small"' in failed["error"]
    assert "\tat " not in failed["error"]

    shop.database.execute("ALTER TABLE totals DROP CONSTRAINT small")
    shop.api("POST /NAME/start")
    shop.check_totals()
    eventually(lambda: len(hook.taken) == 3, 120)
    assert [message["occasion"] for message in hook.taken] == ["retry", "failure", "recovery"]
    assert [outcome for _, outcome in shop.starts()] == ["failed", "failed", None]
    shop.api("POST /NAME/stop")
    shop.until(lambda shown: shown["state"] == "stopped")


def test_a_batch_that_is_refused_says_why_and_its_task_manager_lives(
    new_database, flink, shared_planner, store, file
):
    database = new_database("postgresql")
    database.execute("CREATE TABLE t (n int CHECK (n < 2))")
    stream = "kind: stream\nname: s\nmode: batch\ncluster: flink\ntargets: {t: {connection: db, table: t, options: {sink.max-retries: 0}}}\nsql: INSERT INTO t VALUES (1), (2)"
    task = file("s.yaml", f"kind: connection\nname: db\nurl: {database.url}\n---\n{flink.yaml}---\n{stream}")

    with pytest.raises(HeadwaterError, match="violates check constraint") as raised:
        headwater.run(task)

    assert "java" not in raised.value.message
    with open_cluster(flink.spec) as cluster:
        assert cluster.overview()["taskmanagers"] == 2
