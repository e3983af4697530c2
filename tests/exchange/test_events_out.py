"""The events of runs, on their way to transports."""

import json
import os
import signal
import threading
import time
import uuid
from contextlib import ExitStack
from datetime import UTC, datetime

import pytest

import headwater
from headwater.connectors.cancellation import Cancellation
from headwater.control.access.actors import local_actor
from headwater.control.exchange.outgoing import sending, turns
from headwater.control.exchange.outgoing.backlogs import list_transports, send_events
from headwater.control.exchange.outgoing.posting import post
from headwater.control.streams.events import post_end, post_start
from headwater.control.workspace import open_workspace
from headwater.lineage.model import Lineage, Status
from headwater.lineage.openlineage import Job, run_event
from headwater.lineage.payload import Payload
from headwater.store.stream_starts import StoredStart
from tests.databases import eventually, on
from tests.exchange.looking import rows_of
from tests.kafka_broker import Topic
from tests.openlineage_schema import validate_event
from tests.replication.operating import TABLE
from tests.web_service import HANG_UP, Answer

STEPS = """
steps:
  - {name: a, type: sql, connection: db, sql: DROP TABLE IF EXISTS t; CREATE TABLE t AS SELECT 1 AS n}
  - {name: b, after: [a], type: sql, connection: db, sql: "INSERT INTO t SELECT n FROM t"}
"""
ONE_RUN = ["START task.a", "COMPLETE task.a", "START task.b", "COMPLETE task.b"]


@pytest.fixture
def transports(monkeypatch):
    return lambda *entries: monkeypatch.setenv("HEADWATER_LINEAGE_TRANSPORTS", ",".join(map(str, entries)))


def told(events):
    return [f"{event['eventType']} {event['job']['name']}" for event in events]


def received(web):
    return told(call.json for call in web.calls)


def lines(path):
    return [json.loads(line) for line in path.read_text().splitlines()] if path.exists() else []


def queue(*jobs, sql=None):
    events = [
        run_event("COMPLETE", datetime.now(UTC), Job("ns", job, str(uuid.uuid4())), sql=sql) for job in jobs
    ]
    with open_workspace() as workspace, workspace.store.writing() as store:
        post(store, workspace.settings, "owner", events)


def send(**options):
    with open_workspace() as workspace:
        return send_events(workspace, local_actor(), **options, cancellation=Cancellation())


def backlogs():
    with open_workspace() as workspace:
        return list_transports(workspace, local_actor())


def test_a_receiver_that_is_down_fails_no_run_and_later_gets_every_event(
    store, transports, web, sqlite, workflow, tmp_path
):
    transports(web.gives(HANG_UP).url, tmp_path / "events")
    task = workflow(sqlite, STEPS)

    assert headwater.run(task, events=tmp_path / "own").status == "SUCCESS"

    assert lines(tmp_path / "events") == lines(tmp_path / "own")
    down, file = backlogs()
    assert (down.waiting, file.waiting, file.last_error) == (4, 0, None)
    assert f"127.0.0.1:{web.port}" in down.last_error

    web.gives(Answer(201))
    headwater.run(task)

    assert received(web) == ONE_RUN * 2
    assert [call.json for call in web.calls] == lines(tmp_path / "events")
    assert {call.path for call in web.calls} == {"/api/v1/lineage"}
    assert rows_of("event_outbox") == rows_of("open_events") == []


def test_a_password_in_a_step_is_not_sent(transports, sqlite, workflow, tmp_path):
    transports(tmp_path / "events")
    sql = "CREATE TABLE t AS SELECT 'host=h password=hunter2' AS link"

    headwater.run(workflow(sqlite, f'steps: [{{name: a, type: sql, connection: db, sql: "{sql}"}}]'))

    assert (tmp_path / "events").read_text().count("password=***") == 4
    assert "hunter2" not in (tmp_path / "events").read_text()


def test_a_command_does_not_wait_for_a_silent_receiver(transports, web, tmp_path):
    over = threading.Event()
    transports(web.gives(lambda _: over.wait(30)).url, tmp_path / "events")
    queue("a")
    began = time.monotonic()

    with open_workspace() as workspace:
        sending.EventSender(workspace).finish(0.5)

    assert time.monotonic() - began < 10
    assert [own.waiting for own in backlogs()] == [1, 0]
    over.set()


def test_with_no_transport_nothing_is_kept(sqlite, workflow):
    headwater.run(workflow(sqlite, STEPS))

    assert rows_of("event_outbox") == rows_of("open_events") == backlogs() == []


def test_a_refused_event_is_set_aside_and_can_be_sent_again(transports, web, admin, command):
    admin.apply(
        f"{{kind: connection, name: catalog, type: http, base_url: '{web.url}/v2', auth: bearer, token: sesame}}"
    )
    transports("catalog/events")
    web.gives(Answer(200), Answer(422, {"why": "no such namespace"}), Answer(200))
    queue("a", "b", "c")

    (after,) = send()

    assert received(web) == ["COMPLETE a", "COMPLETE b", "COMPLETE c"]
    assert (web.calls[0].path, web.calls[0].headers["Authorization"]) == ("/v2/events", "Bearer sesame")
    assert (after.waiting, after.refused) == (0, 1)
    shown = command("transports").stdout
    assert "it refused the COMPLETE of b" in shown
    assert "no such namespace" in shown

    web.gives(Answer(200))
    assert (send(refused=True)[0].refused, received(web)) == (0, ["COMPLETE b"])


def test_an_event_that_the_receiver_fails_at_is_told_from_a_receiver_that_fails(transports, web, monkeypatch):
    monkeypatch.setattr(turns, "FAILURES_BEFORE_DOUBT", 1)
    transports(web.gives(Answer(500)).url)
    queue("bad", "bad", "good", "good")

    assert [(own.waiting, own.refused) for _ in range(3) for own in send()] == [(4, 0)] * 3

    web.gives(lambda call: Answer(500 if call.json["job"]["name"] == "bad" else 200))
    assert [(own.waiting, own.refused) for _ in range(2) for own in send()] == [(2, 1), (0, 2)]


def test_the_outbox_keeps_the_newest_and_counts_the_rest(transports, web, monkeypatch):
    monkeypatch.setenv("HEADWATER_LINEAGE_OUTBOX_EVENTS", "2")
    transports(web.gives(Answer(401)).url)
    queue(*"abcde")

    assert [(own.waiting, own.refused, own.dropped) for own in send()] == [(2, 0, 3)]
    web.gives(Answer(200))
    send()
    assert received(web) == ["COMPLETE d", "COMPLETE e"]


def test_several_senders_send_each_event_once_and_in_order(store, transports, web):
    transports(web.gives(Answer(200)).url)
    queue(*map(str, range(30)))

    with ExitStack() as stack:
        senders = [sending.EventSender(stack.enter_context(open_workspace())) for _ in range(4)]
        threads = [threading.Thread(target=sender.finish, args=[60]) for sender in senders]
        for step in (threading.Thread.start, threading.Thread.join):
            list(map(step, threads))

    assert received(web) == [f"COMPLETE {n}" for n in range(30)]


def test_a_run_that_is_killed_gets_its_abort(transports, sqlite, workflow, command, tmp_path):
    transports(tmp_path / "events")
    endless = "WITH RECURSIVE c AS (SELECT 1 AS n UNION ALL SELECT n + 1 FROM c) SELECT max(n) AS n FROM c"
    process = command.start(
        "run",
        workflow(
            sqlite, f"steps: [{{name: a, type: sql, connection: db, sql: 'CREATE TABLE u AS {endless}'}}]"
        ),
    )
    eventually(lambda: lines(tmp_path / "events") and not rows_of("event_outbox"))
    process.kill()
    process.wait()

    headwater.run(workflow(sqlite, STEPS))

    start, abort, *later = lines(tmp_path / "events")
    assert told([start, abort, *later]) == ["START task.a", "ABORT task.a", *ONE_RUN]
    assert abort["run"]["runId"] == start["run"]["runId"]
    assert "its process ended" in abort["run"]["facets"]["errorMessage"]["message"]
    validate_event(abort)


@pytest.mark.servers
@pytest.mark.long
def test_kafka_gets_them_in_order_but_for_one_that_is_too_large(transports, broker, outside, admin):
    topic = Topic(outside, f"lineage{uuid.uuid4().hex[:8]}", max_message_bytes="5000")
    admin.apply(f"kind: connection\nname: bus\nurl: {broker.url}")
    transports(f"bus/{topic.name}")
    queue("a")
    queue("huge", sql="x" * 10_000)
    queue("b")

    assert [(own.waiting, own.refused) for own in send()] == [(0, 1)]
    assert [(key, *told([json.loads(value)])) for key, value in topic.messages()] == [
        (b"run:ns/a", "COMPLETE a"),
        (b"run:ns/b", "COMPLETE b"),
    ]


def test_a_stream_that_is_found_again_starts_once(transports, tmp_path):
    transports(tmp_path / "events")
    fields = {
        "stream_id": "s",
        "started_at": datetime.now(UTC),
        "started_by": "me",
        "how": "start",
        "version": 1,
    }
    fields |= {"id": uuid.uuid4().hex, "digest": "", "is_batch": False, "run_id": None, "worker": "here"}
    payload = Payload("ns", "flow.job", False, Lineage(Status.COMPLETE), {})

    with open_workspace() as workspace, workspace.store.writing() as store:
        for _ in range(2):
            post_start(store, workspace.settings, StoredStart(**fields), payload)
        post_end(store, StoredStart(**fields, outcome="lost", error="its cluster is gone"))
    send()

    assert told(lines(tmp_path / "events")) == ["START flow.job", "FAIL flow.job"]


@pytest.mark.long
@pytest.mark.servers
@on("postgresql")
def test_a_deployed_replication_tells_of_its_start_its_loss_and_its_stop(
    transports, serve, database, sqlite, tmp_path
):
    transports(path := tmp_path / "events")
    database.execute(TABLE)
    admin = serve().admin
    ends = "".join(
        f"{{kind: connection, name: {n}, url: '{own.url}'}}\n---\n"
        for n, own in (("a", database), ("b", sqlite))
    )
    admin.apply(
        ends
        + "{kind: replication, name: r, source: {connection: a}, target: {connection: b}, tables: [{name: t}], control: {retry_delay: 0s}}"
    )
    eventually(lambda: lines(path) and not rows_of("event_outbox"))

    os.kill(rows_of("replications")[0].pid, signal.SIGKILL)
    eventually(lambda: len(lines(path)) == 3)
    admin("POST /resources/r/offline")
    eventually(lambda: len(lines(path)) == 4)

    assert [event["eventType"] for event in lines(path)] == ["START", "ABORT", "START", "ABORT"]
    assert ["errorMessage" in event["run"]["facets"] for event in lines(path)] == [False, True, False, False]
    admin("DELETE /replications/r")


@pytest.mark.long
def test_a_transport_that_points_at_its_own_server_adds_nothing(transports, serve, sqlite, web):
    transports("itself", web.gives(Answer(200)).url)
    served = serve()
    admin = served.admin
    admin.apply(
        f"{{kind: connection, name: itself, type: http, base_url: '{served.url}', auth: bearer, token: {admin.token}}}"
        f"\n---\n{{kind: connection, name: db, url: '{sqlite.url}'}}"
    )
    admin.apply(f"kind: workflow\nname: task\n{STEPS}", deploy=False)

    assert admin.ended(admin("POST /runs", ref="task", draft=True))["status"] == "SUCCESS"

    eventually(
        lambda: all(
            own["last_sent_at"] and not own["waiting"] for own in admin("GET /lineage/transports")["items"]
        )
    )
    assert (received(web), admin("GET /lineage/tasks")["items"], rows_of("reported_runs")) == (
        ONE_RUN,
        [],
        [],
    )


def test_a_wrong_setting_is_refused_without_its_password(transports):
    transports("/events", "https://user:hunter2@host")

    with pytest.raises(
        headwater.DefinitionError, match="HEADWATER_LINEAGE_TRANSPORTS: entry 2 is not"
    ) as raised:
        backlogs()

    assert "hunter2" not in str(raised.value)
