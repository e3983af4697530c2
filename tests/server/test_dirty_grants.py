"""Who may correct and replay dirty rows."""

import pytest

import headwater
from headwater.control.runs import child
from headwater.control.workspace import open_workspace

TASK = """
kind: workflow
name: task
steps:
  - name: load
    type: copy
    max_dirty: 1
    source: {connection: shop, query: SELECT 'cheap' AS price}
    target: {connection: db, table: prices}
"""


@pytest.fixture
def dirty(admin, sqlite, new_database, db):
    """The path of a run's dirty rows."""
    sqlite.execute("CREATE TABLE prices (price INT)")
    (shop := new_database("sqlite")).execute("CREATE TABLE unused (a INT)")
    admin.apply("---\n".join([db(sqlite), db(shop, "shop"), TASK]))
    return f"/runs/{headwater.run('task').run_id}/dirty"


def carry_out(run):
    with open_workspace() as workspace:
        assert child.claim(workspace, run["run_id"], None)
        return child.carry_out(workspace, run["run_id"])


def test_it_takes_run_on_the_workflow_and_the_target_and_view_on_the_source(admin, dirty, sqlite):
    ada, correction = admin.user("ada", view=["/", "db"]), {"row_ids": [1], "values": {"price": "5"}}
    for place, action, refusal in [
        ("shop", "view", "dirty rows take a grant on each of its connections"),
        ("/", "run", 'no grant to run workflow "task"'),
        ("db", "run", 'no grant to run connection "db"'),
    ]:
        for route, arguments in {"correct": correction, "dismiss": {}, "replay": {}}.items():
            told = ada.refused(f"POST {dirty}/{route}", **arguments)
            assert told.startswith("forbidden")
            assert refusal in told
        admin.grant("ada", place, action)

    ada(f"POST {dirty}/correct", **correction)
    replay = ada(f"POST {dirty}/replay")

    assert (carry_out(replay), sqlite.rows("prices")) == ("SUCCESS", [(5,)])
    viewer = admin.user("bo", view=["/", "db", "shop"])
    assert viewer(f"GET /runs/{replay['run_id']}")["rows_written"] == 1
    page = viewer(f"GET {dirty}")
    assert (page["items"][0]["changed_by"], page["counts"]["replayed"], page["may_change"]) == (
        "ada",
        1,
        False,
    )


def test_a_grant_that_goes_while_a_replay_waits_stops_it(admin, dirty, sqlite):
    ada = admin.user("ada", view="shop", run=["/", "db"])
    ada(f"POST {dirty}/correct", row_ids=[1], values={"price": None})
    replay = ada(f"POST {dirty}/replay")

    admin.grant("ada", "db", "view")

    assert (carry_out(replay), sqlite.rows("prices")) == ("ERROR", [])
    (row,) = ada(f"GET {dirty}")["items"]
    assert (row["state"], row["why_not"]) == ("open", 'you have no grant to run connection "db"')
