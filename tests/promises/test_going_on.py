"""What a release has left under way is finished by today's code, and no row comes twice."""

import json

import pytest

import headwater
from tests.databases import Database, eventually
from tests.promises import asking
from tests.promises.release import crm_at, run_on, start_on
from tests.short_form import long


def sqlite_on(site, name):
    return Database("sqlite", str(site / f"{name}.db"))


def ids_in(*files):
    return [int(line.split(",")[0]) for file in files for line in file.read_text().splitlines()[1:]]


@pytest.mark.parametrize("origin", ["home", *long("backup")])
def test_the_deployed_workflow_goes_on_from_each_kind_of_checkpoint(release, site, web, file, origin):
    if origin == "backup":
        asking.restore(release, site)
    warehouse, drop = sqlite_on(site, "warehouse"), site / "drop"
    buyers = warehouse.rows("buyers")
    # In each source, one new row ties with the last that was loaded.
    sqlite_on(site, "shop").execute("INSERT INTO orders VALUES (4, 2, 40, NULL), (5, 3, 50, '555-0101')")
    leads = [{"id": 2, "day": 2}, {"id": 3, "day": 2}, {"id": 4, "day": 3}]
    web.gives(lambda call: leads if call.path == "/leads" else {})
    (drop / "till_0.csv").write_text("id,amount\n3,300\n")
    (site / "events").mkdir()
    headwater.apply(file("crm.yaml", crm_at(web.url)), deploy=True)

    run_on(site, "run", "nightly")

    ids = {
        table: [row[0] for row in warehouse.rows(table)] for table in ("orders", "leads", "tills", "clicks")
    }
    assert ids == {"orders": [1, 2, 3, 4, 5], "leads": [1, 2, 3, 4], "tills": [1, 2, 3], "clicks": [1, 2, 3]}
    assert ids_in(drop / "orders.csv") == ids_in(*sorted(drop.glob("part-*.csv"))) == [1, 2, 3, 4, 5]
    asked, sent = sorted(web.calls, key=lambda call: call.path)
    assert (asked.query, [row["id"] for row in sent.json]) == ({"since": "2"}, [4, 5])
    # The rule's key is the same, and so is what it makes of a value.
    assert warehouse.rows("buyers") == [*buyers, (4, None), (5, buyers[0][1])]


@pytest.mark.long
def test_a_worker_takes_up_the_retry_the_dirty_row_and_the_events_that_were_left(release, site):
    warehouse, runs, events = (
        sqlite_on(site, "warehouse"),
        release.facts["runs"],
        site / "events" / "all.jsonl",
    )
    warehouse.execute("CREATE TABLE late_notes (orders INTEGER, region TEXT)")
    sqlite_on(site, "shop").execute("DELETE FROM orders")
    events.parent.mkdir()
    with asking.administrator(release) as admin:
        for name in admin.names("GET /replications"):
            admin(f"POST /resources/replication:{name}/offline")
        admin(f"POST /runs/{runs['prices']}/dirty/replay")

    worker = start_on(site, "worker", offline=True)
    try:
        eventually(lambda: warehouse.rows("late_notes") and len(warehouse.rows("prices")) > 2, 120)
        eventually(lambda: events.exists() and "late.note" in events.read_text())
    finally:
        worker.terminate()
        worker.communicate()

    # The count is the one that the first attempt took.
    assert warehouse.rows("late_notes") == [(3, "华东")]
    assert warehouse.rows("prices") == [(1, 10), (2, 20), (3, 30)]
    sent = map(json.loads, events.read_text().splitlines())
    assert [own["eventType"] for own in sent if own["job"]["name"] == "nightly.shape"] == [
        "START",
        "COMPLETE",
    ]
