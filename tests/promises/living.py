"""The life of a release's installation, through its server's API.

The tests expect these names and rows of every release. So add to this, and change nothing.
"""

import hmac
import time
from base64 import b64encode
from pathlib import Path

from tests.databases import Database, eventually
from tests.promises.release import crm_at

ITEMS = """
    CREATE TABLE items (id int PRIMARY KEY, name varchar(20), price decimal(8, 2), since date);
    INSERT INTO items VALUES (1, 'tea', 9.50, '2026-01-31'), (2, 'cup', 3.00, NULL)
"""
CHANGES = [
    "INSERT INTO items VALUES (3, '青茶', 12.25, '2026-02-28'), (4, 'refund', -1.00, NULL)",
    "UPDATE items SET price = 10.00 WHERE id = 1",
    "DELETE FROM items WHERE id = 2",
    "ALTER TABLE items ADD stock int DEFAULT 7",
    "INSERT INTO items VALUES (5, NULL, 0.01, NULL, 50)",
]
KINDS = """
    CREATE TABLE kinds AS SELECT 1e40 + 0.5 AS wide, '{"a": [1]}'::jsonb AS document,
        '00000000-0000-4000-8000-000000000001'::uuid AS id, 'plain' AS note
"""


def furnish(site):
    Database("sqlite", str(site / "shop.db")).execute("""
        CREATE TABLE orders (id INTEGER PRIMARY KEY, day INTEGER, amount INTEGER, phone TEXT);
        INSERT INTO orders VALUES (1, 1, 10, '555-0101'), (2, 2, -5, '555-0102'), (3, 2, 30, NULL);
        CREATE TABLE customers (id INTEGER PRIMARY KEY, name TEXT); INSERT INTO customers VALUES (7, '青');
        CREATE VIEW large_orders AS SELECT id, amount FROM orders WHERE amount > 20
    """)
    Database("sqlite", str(site / "warehouse.db")).execute("CREATE TABLE prices (id INTEGER, price INTEGER)")
    Database("sqlite", str(site / "replica.db")).execute(
        "CREATE TABLE erp_items (id int PRIMARY KEY, name text, price decimal(8, 2) CHECK (price > 0), since date)"
    )
    (site / "drop").mkdir()
    for name, text in {
        "till_1.csv": "id,amount\n1,100\n2,200\n",
        "prices.csv": "id,price\n1,10\n2,cheap\n3,dear\n4,free\n",
        "sales.csv": "shop,amount\nnorth,1\nnorth,2\nsouth,many\n",
    }.items():
        (site / "drop" / name).write_text(text)


def define(admin, erp, pos, web):
    """Also leaves versions, a draft, a rename, a changed control, a full bin and an import."""
    admin.apply(
        f"{{kind: connection, name: erp, url: '{erp.url}'}}\n---\n{{kind: connection, name: pos, url: '{pos.url}'}}\n---\n"
        f"{crm_at(web.url)}\n---\n"
        f"{{kind: channel, name: ops, type: webhook, url: '{web.url}/test-hook', secret: test-signing-secret}}"
    )
    text = Path(__file__).with_name("definitions.yaml").read_text()
    admin.apply(text, folder="Sales", message="The first")
    admin("PUT /folder", path="Sales", description="销售")
    (prices,) = (own for own in text.split("---\n") if "name: prices\n" in own)
    admin.apply(prices.replace("max_dirty: 5", "max_dirty: 6"), message="One more")
    admin.apply(prices.replace("max_dirty: 5", "max_dirty: 7"), deploy=False)
    admin("PATCH /resources/prices/control", values={"priority": 9})
    admin("POST /resources/positive/rename", name="not_negative")
    admin("POST /resources/peek/copy", name="old_peek")
    admin("POST /bin", refs=["old_peek"])
    admin("POST /connections/erp/test")
    admin("POST /connections/shop/sql", sql="SELECT count(*) FROM orders", script="peek")

    admin.apply("{kind: connection, name: staging, type: sqlite, path: /srv/headwater/staging.db}")
    admin.apply("{kind: script, name: imported, connection: staging, sql: SELECT 1}")
    bundle = admin.send("POST", "/export", names=["imported"]).raise_for_status().content
    admin("POST /bin", refs=["imported", "staging"])
    admin("POST /bin/purge", refs=["imported", "staging"])
    reply = admin.http.post("api/v1/import?maps=staging=warehouse", content=bundle)
    assert reply.is_success, reply.text


def admit(admin):
    admin("PUT /roles/analyst", description="Reads sales", permissions=["lineage"])
    admin(
        "POST /users", name="reader", roles=["analyst"], password="test-password", email="reader@example.org"
    )
    admin("PUT /grants", role="analyst", folder="/Sales", actions=["view"])
    admin("PUT /grants", user="reader", connection="erp", actions=["run"])


def call_apis(admin):
    admin("POST /apps/portal/credential", credential="test-new-code", overlap="1d")
    _post(admin, "clicks", [{"id": 1, "page": "/"}, {"id": 2, "page": "/茶"}])
    _post(admin, "returns", [{"id": 1}])
    nonce, now = "test-nonce", str(int(time.time() * 1000))
    text = "\n".join(["GET", nonce, now, "partner/orders?least=2", "", ""])
    signature = b64encode(hmac.digest(b"test-digest-secret", text.encode(), "sha256")).decode()
    signed = {"Authorization": f"HMAC-SHA256 Signature={signature},Nonce={nonce},Timestamp={now}"}
    admin.http.get("service/partner/orders?least=2", headers=signed).raise_for_status()
    assert admin.http.get("service/portal/orders").status_code == 401


def _post(admin, api, rows):
    headers = {"Authorization": "AppCode test-new-code", "Idempotency-Key": f"{api}-{rows[0]['id']}"}
    reply = admin.http.post(f"service/portal/{api}", json=rows, headers=headers)
    assert reply.is_success, reply.text


def _run(admin, name, status="SUCCESS", **options):
    path = f"GET /runs/{admin('POST /runs', ref=name, **options)['run_id']}"
    # Flink is slow to start, and asking without a pause would slow it further.
    run = eventually(lambda: time.sleep(0.3) or ((own := admin(path))["is_settled"] and own), 300)
    assert run["status"] == status, run
    return run["run_id"]


def run_tasks(admin, web):
    leads = [{"id": 1, "day": 1}, {"id": 2, "day": 2}]
    web.gives(lambda call: leads if call.path == "/leads" else {})
    nightly = _run(admin, "nightly", events=True)
    # It waits in its queue.
    _post(admin, "clicks", [{"id": 3, "page": "/cart"}])

    prices = _run(admin, "prices")
    cheap, dear, free = (row["id"] for row in admin(f"GET /runs/{prices}/dirty")["items"])
    admin(f"POST /runs/{prices}/dirty/correct", row_ids=[cheap], values={"price": "20"})
    admin(f"POST /runs/{prices}/dirty/correct", row_ids=[dear], values={"price": "30"})
    admin(f"POST /runs/{prices}/dirty/dismiss", row_ids=[free])
    assert admin.ended(admin(f"POST /runs/{prices}/dirty/replay", row_ids=[cheap]))["status"] == "SUCCESS"

    _run(admin, "sound", "NOT_PASS")
    backfill = admin("POST /backfills", ref="mirror", start="2026-01-01", end="2026-01-02")
    eventually(lambda: admin(f"GET /backfills/{backfill['id']}")["status"] == "SUCCESS")
    eventually(lambda: [own["status"] for own in admin("GET /deliveries")["items"]] == ["SENT"] * 2)
    return {"nightly": nightly, "prices": prices}


def position_of(source):
    """As its own server says."""
    if source.is_mysql:
        return "{}:{}".format(*source.query("SHOW BINARY LOG STATUS")[0])
    return source.query("SELECT pg_current_wal_lsn()::text")[0][0]


def replicate(admin, site, erp, pos):
    """Gives where each source stood before its last change."""
    replica, positions = Database("sqlite", str(site / "replica.db")), {}

    for name, source in {"erp": erp, "pos": pos}.items():
        source.execute(ITEMS)
        admin.apply(
            f"{{kind: replication, name: from_{name}, source: {{connection: {name}}}, target: {{connection: replica}}, "
            f"tables: [{{name: items, to: {name}_items}}], control: {{max_dirty: 5}}}}"
        )
        eventually(lambda name=name: admin(f"GET /replications/from_{name}")["phases"] == {"following": 1})
        for statement in CHANGES:
            positions[name] = position_of(source)
            source.execute(statement)
        eventually(lambda name=name: replica.query(f"SELECT 1 FROM {name}_items WHERE id = 5"))

    # This table's change is in MySQL's log alone, so it takes a catch-up.
    pos.execute("CREATE TABLE visits (id int PRIMARY KEY)")
    start = position_of(pos)
    pos.execute("INSERT INTO visits VALUES (1)")
    admin.apply(
        "{kind: replication, name: visits, source: {connection: pos}, target: {connection: replica}, "
        f"tables: [{{name: visits}}], first_load: false, start: '{start}'}}"
    )
    eventually(
        lambda: [own["status"] for own in admin("GET /replications/visits/catch-ups")["items"]] == ["done"]
    )
    return positions


def hear_from_other_tools(admin, token):
    field = {"namespace": "postgres://lake.test:5432", "name": "lake.public.sales", "field": "amount"}
    way = {"transformations": [{"type": "DIRECT", "subtype": "AGGREGATION"}]}
    admin(
        "POST /lineage",
        eventType="COMPLETE",
        eventTime="2026-01-31T08:00:00Z",
        producer="https://example.org/scheduler",
        run={"runId": "0194bb5e-0000-7000-8000-000000000001"},
        job={"namespace": "scheduler", "name": "report"},
        inputs=[{"namespace": field["namespace"], "name": field["name"]}],
        outputs=[
            {
                "namespace": field["namespace"],
                "name": "lake.public.report",
                "facets": {"columnLineage": {"fields": {"total": {"inputFields": [field | way]}}}},
            }
        ],
    )
    inputs, outputs = (
        [{"name": name, "schema": [{"name": "id", "type": "INT"}]}] for name in ("Seen", "Kept")
    )
    sql = "INSERT INTO Kept SELECT id + 1 FROM Seen"
    job = {"sql": sql, "jobId": "a1", "jobName": "kept", "inputs": inputs, "outputs": outputs}
    admin.http.post("lineage-events/flink2.1", json=job, headers={"dinky-token": token}).raise_for_status()
    admin(
        "POST /lineage/sql",
        name="marts",
        files=[{"name": "a.sql", "text": "INSERT INTO b (n) SELECT n FROM a"}],
    )
    admin("POST /lineage/views", connection="shop")
    table = admin("GET /connections/shop/table/lineage", table="orders")
    admin("PUT /lineage/tag", tag="personal", table=table["id"], column="phone")


def stream(admin, site):
    _run(admin, "takings")
    (site / "plan.json").write_text(admin("POST /streams/compile", ref="takings")["text"])


def leave_a_retry_waiting(admin):
    """For a minute, so this comes last."""
    return {"late": _run(admin, "late", "ERROR")}
