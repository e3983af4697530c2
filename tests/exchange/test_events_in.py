"""OpenLineage events that other tools send."""

import gzip
import json
import random
import threading
import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest
import uvicorn
from openlineage.client import OpenLineageClient, event_v2
from openlineage.client.facet_v2 import column_lineage_dataset as columns
from openlineage.client.facet_v2 import schema_dataset
from openlineage.client.transport.http import HttpConfig, HttpTransport

import headwater
from headwater.control.exchange.receiving import MOST_RUNS
from tests.databases import eventually
from tests.exchange.looking import all_that_is_stored, edges_of, parts_of, problems, rows_of, tables_of

PG = "postgres://db:5432"


def dataset(name, namespace=PG, **facets):
    return {"namespace": namespace, "name": name, "facets": facets}


def source(table, field, *kinds, namespace=PG):
    ways = [dict(zip(("type", "subtype"), kind.split(), strict=True)) for kind in kinds]
    return {"namespace": namespace, "name": table, "field": field, "transformations": ways}


def copied(table, **sources):
    fields = {
        name: {"inputFields": [source(*own.split("."), "DIRECT IDENTITY")]} for name, own in sources.items()
    }
    return dataset(table, columnLineage={"fields": fields})


def schema(*names):
    return {"fields": [{"name": name, "type": "int"} for name in names]}


def event(kind="COMPLETE", run=1, second=0, job="load", sql=None, **fields):
    return {
        "eventType": kind,
        "eventTime": f"2026-03-01T08:{run:02}:{second:02}Z",
        "run": {"runId": str(uuid.UUID(int=run))},
        "job": {"namespace": "airflow", "name": job, "facets": {"sql": {"query": sql}} if sql else {}},
        **fields,
    }


def post(admin, content, **headers):
    headers |= {"Authorization": f"Bearer {admin.token}", "Content-Type": "application/json"}
    reply = admin.http.post("api/v1/lineage", content=content, headers=headers)
    return reply.status_code, reply.json()["error"]["message"]


@pytest.fixture
def url(app, admin):
    server = uvicorn.Server(uvicorn.Config(app, port=0, log_level="error", lifespan="off"))
    (thread := threading.Thread(target=server.run)).start()
    eventually(lambda: server.started)
    yield f"http://127.0.0.1:{server.servers[0].sockets[0].getsockname()[1]}"
    server.should_exit = True
    thread.join()


@pytest.mark.parametrize("compression", [None, "gzip"])
def test_the_official_client_sends_run_job_and_dataset_events(admin, url, compression, new_web):
    config = {"url": url, "auth": {"type": "api_key", "apiKey": admin.token}, "compression": compression}
    client = OpenLineageClient(transport=HttpTransport(HttpConfig.from_dict(config)))
    run, job, time = (
        event_v2.Run(str(uuid.uuid4())),
        event_v2.Job("spark", "sum"),
        "2026-03-01T08:00:00+01:00",
    )

    def read(field, kind, subtype):
        return columns.InputField(PG, "orders", field, [columns.Transformation(kind, subtype)])

    lineage = columns.ColumnLineageDatasetFacet(
        {"total": columns.Fields([read("price.net", "DIRECT", "AGGREGATION")])},
        [read("paid", "INDIRECT", "FILTER")],
    )
    field = schema_dataset.SchemaDatasetFacetFields
    nested = schema_dataset.SchemaDatasetFacet([field("price", "struct", fields=[field("net", "decimal")])])
    orders, totals = (
        event_v2.InputDataset(PG, "orders", facets={"schema": nested}),
        event_v2.OutputDataset(PG, "totals", facets={"columnLineage": lineage}),
    )

    client.emit(
        event_v2.RunEvent(
            eventType=event_v2.RunState.START, eventTime=time, run=run, job=job, inputs=[orders]
        )
    )
    client.emit(
        event_v2.RunEvent(
            eventType=event_v2.RunState.COMPLETE, eventTime=time, run=run, job=job, outputs=[totals]
        )
    )
    client.emit(
        event_v2.JobEvent(eventTime=time, job=event_v2.Job("dbt", "plan"), inputs=[orders], outputs=[totals])
    )
    client.emit(
        event_v2.DatasetEvent(
            eventTime=time, dataset=event_v2.StaticDataset(PG, "lone", facets={"schema": nested})
        )
    )

    expected = {"orders.price.net>totals.total AGGREGATION", "orders.paid>totals FILTER"}
    assert edges_of(admin, "sum") == edges_of(admin, "plan") == expected
    assert [(own["kind"], own["name"], own["status"]) for own in admin("GET /lineage/tasks")["items"]] == [
        ("job", "lone", None),
        ("job", "plan", None),
        ("job", "sum", "SUCCESS"),
    ]
    assert parts_of(admin, "sum")[0]["part"]["origin"] == "event"
    (lone,) = admin("GET /lineage/graph", table="lone")["tables"]
    assert lone["columns"] == [{"name": "price", "type": "struct"}, {"name": "price.net", "type": "decimal"}]


@pytest.mark.parametrize("seed", [0, 1, *(pytest.param(n, marks=pytest.mark.long) for n in range(2, 20))])
def test_events_give_the_same_graph_in_any_order_and_however_often(admin, seed):
    def story(chance):
        for run in range(1, 4):
            for kind in ("START", "RUNNING", chance.choice(["COMPLETE", "FAIL"])):
                inputs = [dataset(chance.choice("ab"), schema=schema(*chance.sample("xyz", 2)))]
                outputs = [copied(chance.choice("tu"), v=f"{chance.choice('ab')}.{chance.choice('xyz')}")]
                sides = {"inputs": inputs * chance.randrange(2), "outputs": outputs * chance.randrange(2)}
                yield event(kind, run, chance.randrange(2), **sides)

    def graph(events):
        for own in events:
            admin("POST /lineage", **own)
        found = admin("GET /lineage/graph", task="load"), parts_of(admin, "load")
        admin("DELETE /lineage/task", task="load")
        return found

    events = list(story(chance := random.Random(seed)))
    mixed = chance.sample(events, len(events)) + chance.sample(events, 3)

    assert graph(events) == graph(events[::-1]) == graph(mixed)


def test_the_newest_run_with_lineage_stands_and_few_are_kept(store, admin):
    admin("POST /lineage", **event(run=2, outputs=[copied("t", v="a.new")]))
    admin("POST /lineage", **event(run=1, outputs=[copied("t", v="a.old")]))
    with ThreadPoolExecutor(3) as threads:
        list(threads.map(lambda run: admin("POST /lineage", **event("FAIL", run)), range(3, 6 + MOST_RUNS)))

    assert edges_of(admin, "load") == {"a.new>t.v IDENTITY"}
    assert admin("GET /lineage/tasks")["items"][0]["status"] == "ERROR"
    assert len(rows_of("reported_runs")) == MOST_RUNS + 1

    admin("DELETE /lineage/task", task="load")
    assert rows_of("reported_runs") == admin("GET /lineage/tasks")["items"] == []
    admin("POST /lineage", **event(run=1, outputs=[copied("t", v="a.old")]))
    assert edges_of(admin, "load") == {"a.old>t.v IDENTITY"}


def test_older_forms_and_symlinks(admin):
    path = {"namespace": "s3://lake", "name": "raw/a"}
    link = {"identifiers": [{"namespace": "hive://meta:9083", "name": "raw.a", "type": "TABLE"}]}
    fields = {
        "same": {"inputFields": [path | {"field": "x"}], "transformationType": "IDENTITY"},
        "hashed": {"inputFields": [path | {"field": "y"}], "transformationType": "MASKED", "unknown": 1},
        "odd": {"inputFields": [source("raw/a", "z", "INDIRECT NOVEL", namespace="s3://lake")]},
    }
    outputs = [dataset("t", columnLineage={"fields": fields, "dataset": None})]

    admin("POST /lineage", **event(inputs=[path | {"facets": {"symlinks": link}}], outputs=outputs))

    assert edges_of(admin, "load") == {
        "raw.a.x>t.same IDENTITY",
        "raw.a.y>t.hashed TRANSFORMATION",
        "raw.a.z>t.odd CONDITIONAL",
    }


@pytest.mark.parametrize(
    ("sql", "edges"),
    [
        ("INSERT INTO totals SELECT sum(price) FROM orders", {"shop.public.orders.price>shop.public.totals.total AGGREGATION"}),
        ("SELECT sum(price) AS TOTAL FROM public.orders", {"shop.public.orders.price>shop.public.totals.total AGGREGATION"}),
        ("INSERT INTO totals SELECT sum(price) FROM archive.orders", set()),
        ("INSERT INTO others SELECT sum(price) FROM orders", set()),
        ("SELECT price AS cost FROM orders", set()),
        (None, set()),
    ],
)  # fmt: skip
def test_sql_is_traced_only_if_it_fits_the_datasets(admin, sql, edges):
    admin("POST /lineage", **event("START", sql=sql, inputs=[dataset("shop.public.orders")]))
    admin("POST /lineage", **event(outputs=[dataset("shop.public.totals", schema=schema("total"))]))

    assert edges_of(admin, "load") == edges
    assert problems(admin) == (
        {} if edges else {"airflow": ("UNAVAILABLE", "its events have no column lineage")}
    )
    assert [
        t["name"] for t in admin("GET /lineage/impact", table="orders.price" if edges else "orders")["tables"]
    ] == ["shop.public.totals"]


@pytest.mark.parametrize("compact", ["false", "true"])
def test_our_own_events_give_the_same_edges_and_never_double_a_task(
    admin, sqlite, workflow, tmp_path, monkeypatch, compact
):
    monkeypatch.setenv("HEADWATER_LINEAGE_COMPACT", compact)
    sqlite.execute("CREATE TABLE a (k int, x int); CREATE TABLE t (k int, total int, n int)")
    sql = "INSERT INTO t SELECT k, sum(x), count(*) FROM a WHERE x > 0 GROUP BY k"
    folder = workflow(sqlite, f"steps: [{{name: one, type: sql, connection: db, sql: '{sql}'}}]")
    headwater.run(folder, events=tmp_path / "events")
    events = [json.loads(line) for line in (tmp_path / "events").read_text().splitlines()]

    (task_id,) = {admin("POST /lineage", **own)["task_id"] for own in events}

    assert edges_of(admin, task_id) == edges_of(admin, "workflow:task")
    assert (len(edges_of(admin, task_id)), problems(admin)) == (5, {})
    admin.apply(
        f"kind: connection\nname: db\nurl: {sqlite.url}\n---\n{(folder / 'workflow.yaml').read_text()}"
    )
    assert admin("POST /lineage", **events[0]) == {"task_id": None}


def test_no_password_is_stored(admin):
    space = "postgres://app:hunter2@db:5432?sslpassword=hunter2"
    sql = "CREATE USER u PASSWORD 'hunter2'; INSERT INTO t SELECT encrypt(x, 'hunter2') FROM a"
    said = source("a", "x", namespace=space) | {
        "transformations": [{"type": "DIRECT", "description": sql[-33:]}]
    }
    outputs = [
        dataset(
            "https://u:hunter2@host/t?key=hunter2",
            space,
            columnLineage={"fields": {"v": {"inputFields": [said]}}},
        )
    ]

    admin("POST /lineage", **event(sql=sql, inputs=[dataset("a", space)], outputs=outputs))
    queued = all_that_is_stored()

    assert tables_of(admin, "load") == {(PG, "a"), (PG, "https://host/t")}
    assert "CREATE USER" in queued
    assert "hunter2" not in queued + all_that_is_stored()


def test_a_bad_event_is_told_where_and_why(admin):
    def refusal(**fields):
        return admin.refused("POST /lineage", **event() | fields)

    assert refusal(eventTime=5) == "invalid: eventTime: expected a time such as 2026-03-01T08:00:00Z"
    assert refusal(job=None) == "invalid: the body: an event needs a job, or else a dataset and no run"
    assert refusal(run={"runId": "7"}).startswith("invalid: run.runId: input should be a valid UUID")
    assert refusal(
        outputs=[dataset("t", columnLineage={"fields": {"v": {"inputFields": [dataset("a")]}}})]
    ) == ("invalid: outputs.0.facets.columnLineage.fields.v.inputFields.0.field: field required")
    many = [dataset(f"t{n}") for n in range(700)]
    assert "more than 100,000 edges between tables" in refusal(inputs=many[:350], outputs=many[350:])
    assert post(admin, b'{"job": ') == (422, "the body is not JSON: Expecting value, on line 1, column 9")
    assert post(admin, b" " * 4_000_001) == (413, "this request's body holds at most 4,000,000 bytes")
    bomb, zipped = gzip.compress(b" " * 9_000_000), {"Content-Encoding": "gzip"}
    assert post(admin, bomb, **zipped) == (
        413,
        "this request's body holds at most 4,000,000 bytes once it is inflated",
    )
    assert post(admin, bomb[:99], **zipped) == (422, "the body is not gzip, or is cut short")
    assert admin.user("viewer", "viewer").refused("POST /lineage", **event()).startswith("forbidden")
    assert rows_of("reported_runs") == []
