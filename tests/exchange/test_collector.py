"""The replay collector and Dinky's route."""

import pytest

import headwater
from tests.exchange.looking import TOTAL_AMOUNT, all_that_is_stored, edges_of, problems, rows_of, tables_of

FUNCTION = "CREATE TEMPORARY FUNCTION add_fee AS 'com.example.AddFee';"
CASE = """
CREATE VIEW ParsedOrders AS
SELECT order_id, customer_id, fee,
  CAST(JSON_VALUE(payload, '$.amount') AS BIGINT) AS amount, JSON_VALUE(payload, '$.status') AS order_status
FROM RawOrders;
CREATE VIEW PaidOrders AS
SELECT order_id, customer_id, add_fee(amount, fee) AS net_amount
FROM ParsedOrders WHERE order_status = 'paid' AND amount IS NOT NULL;
CREATE VIEW EnrichedOrders AS
SELECT o.order_id, c.tier, o.net_amount
FROM PaidOrders o JOIN Customers c ON o.customer_id = c.customer_id WHERE c.tier <> 'blocked';
INSERT INTO TierSummary SELECT tier, SUM(net_amount), COUNT(order_id) FROM EnrichedOrders GROUP BY tier;
"""
EDGES = {("Customers" if edge[0] == "tier" else "RawOrders", *edge) for edge in TOTAL_AMOUNT}
EDGES |= {("Customers", "customer_id", "INDIRECT", "JOIN")}
JDBC = {
    "connector": "jdbc",
    "url": "jdbc:mysql://app:hunter2@db/shop?password=hunter2",
    "password": "hunter2",
}
KAFKA = {
    "connector": "kafka",
    "properties.bootstrap.servers": "bus:9092",
    "topic": "orders",
    "key": "hunter2",
}


def table(name, columns, options=None):
    schema = [{"name": column, "type": "STRING", "kind": "PHYSICAL"} for column in columns.split()]
    return {
        "namespace": "",
        "name": f"memory.default.{name}",
        "table": options and {"options": options},
        "schema": schema,
    }


ORDERS = table("RawOrders", "order_id customer_id fee payload", KAFKA)
CUSTOMERS = table("Customers", "customer_id name tier", JDBC | {"table-name": "customers"})
SUMMARY = table("TierSummary", "tier total_amount order_count", JDBC | {"table-name": "summary"})
JOB = {
    "eventTime": "2026-03-01T08:00:00.123456789Z",
    "eventType": "JobCreatedEvent",
    "jobId": "a1",
    "jobName": "tiers",
    "taskName": "collected-tiers-a1",
    "catalogId": 1,
    "database": "default",
    "sql": FUNCTION + CASE,
    "inputs": [ORDERS, CUSTOMERS],
    "outputs": [SUMMARY],
    "relations": [],
}


def call(caller, path, status=200, **job):
    body = {"json": JOB | job} if "events" in path else {}
    reply = caller.http.request(
        "POST" if body else "GET", path, headers={"dinky-token": caller.token}, **body
    )
    assert reply.status_code == status, reply.text
    return reply.json()


def collect(caller, **job):
    return call(caller, "lineage-events/flink2.1", **job)["data"]


def relations(caller, task, column="total_amount"):
    reply = call(caller, f"openapi/getTaskLineage?id={task}")
    assert (reply["code"], reply["success"]) == (0, True)
    names = {own["id"]: own["name"] for own in reply["data"]["tables"]}
    return {
        (names[own["srcTableId"]], own["srcTableColName"], own["role"], own["subtype"])
        for own in reply["data"]["relations"]
        if own["tgtTableColName"] == column
    }


def test_the_orders_case_has_its_edges_through_both_routes_and_in_the_graph(store, admin):
    task = collect(admin)
    reply = call(admin, f"tasks/{task['taskId']}")

    assert (reply["code"], task["taskName"], task["taskStatus"], task["taskLog"]) == (
        200,
        JOB["taskName"],
        "SUCCESS",
        "",
    )
    graph = reply["data"]["lineageGraph"]
    names = {own["id"]: own["name"] for node in graph["nodes"] for own in (node, *node["columns"])}
    links = [link for link in graph["links"] if names[link["v"]] == "total_amount"]
    assert sorted(
        (names[own["relU"]], names[own["u"]], own["role"], own["subtype"]) for own in links
    ) == sorted(EDGES)
    assert "SUM(net_amount)" in {link["transform"] for link in links}
    assert relations(admin, task["taskId"]) == EDGES
    assert tables_of(admin, "replay:tiers") == {
        ("kafka://bus:9092", "orders"),
        ("mysql://db:3306", "shop.customers"),
        ("mysql://db:3306", "shop.summary"),
    }


def test_a_job_is_one_task_and_the_newest_of_a_name_is_in_the_graph(admin):
    first = collect(admin)["taskId"]
    newer = {"jobId": "b2", "taskName": "collected-tiers-b2", "eventTime": "2026-03-02T08:00:00Z"}
    second = collect(admin, sql=FUNCTION + CASE.replace("amount, fee)", "amount, 0)"), **newer)["taskId"]

    assert collect(admin)["taskId"] == first != second
    assert relations(admin, first) - relations(admin, second) == {
        ("RawOrders", "fee", "DIRECT", "AGGREGATION")
    }
    assert admin.names("GET /lineage/tasks") == ["tiers"]
    assert not any("fee" in edge for edge in edges_of(admin, "tiers"))

    admin("DELETE /lineage/task", task="tiers")
    assert rows_of("replayed_jobs") == []
    collect(admin)
    assert "orders.fee>shop.summary.total_amount AGGREGATION" in edges_of(admin, "tiers")


@pytest.mark.parametrize(
    ("job", "reason"),
    [
        ({"sql": CASE}, "line 7: the function add_fee is neither Flink's nor created before this"),
        ({"sql": CASE + FUNCTION}, "line 7: the function add_fee is neither"),
        ({"inputs": [ORDERS]}, "no schema was sent for the table Customers"),
        ({"inputs": [ORDERS, CUSTOMERS | {"schema": []}]}, "no schema was sent for the table Customers"),
    ],
)
def test_what_is_missing_makes_it_partial(admin, job, reason):
    task = collect(admin, **job)

    assert (task["taskStatus"], task["taskLog"][: len(reason)]) == ("PARTIAL", reason)
    assert relations(admin, task["taskId"]) == EDGES
    assert problems(admin)["job"][0] == "PARTIAL"


def test_a_long_script_with_its_own_tables_and_computed_columns(admin):
    sql = f"""{"-- filler" * 3000}
    CREATE TABLE src (a INT, b AS a + 1) WITH ('connector' = 'kafka', 'topic' = 'src');
    INSERT INTO `memory`.`default`.`out` SELECT UPPER(b) FROM src"""
    out = table("out", "v") | {"schema": [{"name": "pt", "kind": "COMPUTED"}, {"name": "v"}]}

    task = collect(admin, sql=sql, inputs=None, outputs=[out])

    assert task["taskStatus"] == "SUCCESS"
    assert relations(admin, task["taskId"], "v") == {("src", "b", "DIRECT", "TRANSFORMATION")}


def test_no_password_is_stored(admin):
    options = ", ".join(f"'{key}' = '{value}'" for key, value in (JDBC | {"x": "hunter2"}).items())
    sql = f"CREATE TABLE u (a INT) WITH ({options}); -- password: hunter2\nSET 's3.secret-key' = 'hunter2';"
    hinted = CASE.replace("FROM RawOrders", "FROM RawOrders /*+ OPTIONS('properties.password'='hunter2') */")

    task = collect(admin, sql=sql + FUNCTION + hinted + "CREATE TABLE broken WITH ('password' = 'hunter2")
    queued = all_that_is_stored()

    assert relations(admin, task["taskId"]) == EDGES
    assert "ParsedOrders" in (stored := (admin("GET /lineage/summary"), all_that_is_stored())[1])
    assert "hunter2" not in f"{task} {queued} {stored}"


def test_dinky_has_a_resource_for_those_who_may_view_it(admin, sqlite):
    sqlite.execute("CREATE TABLE a (x int); CREATE TABLE t (v int)")
    step = "{name: one, type: sql, connection: db, sql: INSERT INTO t SELECT x + 1 FROM a}"
    admin.apply(
        f"{{kind: connection, name: db, url: '{sqlite.url}'}}\n---\n{{kind: workflow, name: task, steps: [{step}]}}"
    )
    headwater.run("task")
    resource, collected = admin("GET /resources/task")["resource"]["id"], collect(admin)["taskId"]

    assert [edge[1:] for edge in relations(admin, resource, "v")] == [("x", "DIRECT", "TRANSFORMATION")]
    assert relations(admin, "task", "v") == relations(admin, resource, "v")
    stranger = admin.user("stranger")
    for task in (resource, "workflow:task", collected, "tiers"):
        call(stranger, f"openapi/getTaskLineage?id={task}", 404)
    call(stranger, f"tasks/{collected}", 404)
    call(admin, f"tasks/{10**30}", 404)
    call(admin.user("viewer", "viewer"), "lineage-events/flink2.1", 403)


def test_it_needs_a_token_and_sql(admin):
    path = "lineage-events/flink2.1"

    assert admin.http.post(path, json=JOB, auth=("any", admin.token)).status_code == 200
    assert admin.http.post(path, json=JOB, auth=("admin", "a guess")).status_code == 401
    assert admin.http.get("api/v1/resources", headers={"dinky-token": admin.token}).status_code == 401
    assert call(admin, path, 422, sql=" ")["error"]["message"].startswith("sql: ")
    assert call(admin, path, 422, inputs=[{"name": "."}])["error"]["message"].startswith("inputs.0.name: ")
    assert collect(admin, sql="no SQL at all")["taskStatus"] == "FAILED"
