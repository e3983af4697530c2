"""Deploys, runs and removals reach the graph, in order and whatever happens."""

import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest

import headwater
from headwater.control.access.actors import local_actor
from headwater.control.graph import browsing, feeding, keeping, tending
from headwater.control.lifecycle import drafts, recycling, releases
from headwater.control.runs.retention import prune_runs
from headwater.control.workspace import open_workspace
from headwater.errors import DefinitionError, NotFound
from headwater.store import resources
from headwater.store.graph import queue
from headwater.store.graph.tasks import Author
from tests.graph.rig import drawn, plan_of

pytestmark = pytest.mark.usefixtures("outlines_here")


@pytest.fixture
def shop(sqlite, file):
    sqlite.execute("CREATE TABLE a (x int, fee int); CREATE TABLE b (total int); CREATE TABLE c (total int)")
    headwater.apply(file("db.yaml", f"kind: connection\nname: db\nurl: {sqlite.url}"), deploy=True)

    def task(value="x + fee", name="sums", sql="INSERT INTO b SELECT {} FROM a", connection="db"):
        step = {"name": "add", "type": "sql", "connection": connection, "sql": sql.format(value)}
        return file(f"{name}.yaml", str({"kind": "workflow", "name": name, "steps": [step]}))

    return task


def waiting():
    with open_workspace() as workspace, workspace.store.reading() as store:
        return [entry.action for entry in queue.first(store, 2**62, 100)]


def test_the_graph_follows_a_task_through_its_life(store, graph, shop, command):
    headwater.apply(shop(), deploy=True)
    assert (graph.impact("a.fee"), graph.origins("sums")) == (
        {"b.total": "TRANSFORMATION"},
        {"add": ("definition", 1)},
    )

    run = headwater.run("sums")
    graph.ask(drafts.rename, "sums", "totals")
    (part,), (task,) = (picture := graph.picture(table="b")).parts, picture.tasks
    assert (part.origin, part.version, part.run_id) == ("run", 1, run.run_id)
    assert (task.name, task.status, task.last_run_id) == ("totals", "SUCCESS", run.run_id)

    headwater.apply(shop("x", "totals"))
    assert command("run", "totals", "--draft").returncode == 0
    assert graph.impact("a.fee") == {"b.total": "TRANSFORMATION"}

    graph.ask(releases.publish, "totals", deploy=True)
    assert (graph.impact("a.fee"), graph.origins("totals")) == ({}, {"add": ("definition", 2)})

    graph.ask(releases.roll_back, "totals")
    assert (graph.impact("a.fee"), graph.origins("totals")) == (
        {"b.total": "TRANSFORMATION"},
        {"add": ("run", 1)},
    )

    graph.ask(recycling.delete_resources, ["totals"])
    assert graph.tables() == set()
    with pytest.raises(NotFound, match='has no table "a"'):
        graph.impact("a.fee")


def test_the_plan_of_a_version_that_is_no_longer_deployed_is_passed_over(graph, shop):
    headwater.apply(shop(), deploy=True)
    headwater.apply(shop("x"), deploy=True)
    with open_workspace() as workspace, workspace.store.writing() as store:
        author = Author(resources.find(store, "workflow", "sums").id, "workflow", "sums", is_stored=True)
        late = plan_of("INSERT INTO b (total) SELECT fee FROM a")
        feeding.tell_of_plan(store, author, "add", late, feeding.Provenance("run", datetime.now(UTC), 1))

    assert (graph.impact("a.fee"), graph.origins("sums")) == ({}, {"add": ("definition", 2)})


def test_a_file_that_is_run_is_there_until_it_is_deployed_or_forgotten_and_a_single_copy_never(
    graph, shop, csv
):
    headwater.copy(csv("n\n1\n"), "copy.csv")
    headwater.run(shop())
    headwater.run(shop("total", "more", "INSERT INTO c SELECT {} FROM b"))
    assert graph.impact("a.fee") == {"b.total": "TRANSFORMATION", "c.total": "TRANSFORMATION"}
    assert [(t.name, t.status) for t in graph.ask(tending.list_lineage_tasks).items] == [("more", "SUCCESS"), ("sums", "SUCCESS")]  # fmt: skip

    headwater.apply(shop("x"), deploy=True)
    headwater.run(shop("fee"))
    graph.ask(tending.forget_lineage_task, "workflow/more")

    assert (graph.impact("a.fee"), graph.tables()) == ({}, {"a", "b"})
    with pytest.raises(DefinitionError, match="is a resource"):
        graph.ask(tending.forget_lineage_task, "sums")


def test_a_sync_s_table_that_is_gone_leaves_the_graph(graph, shop, sqlite, new_database, file):
    copy = f"kind: connection\nname: copy\nurl: {new_database('sqlite').url}\n---\n"
    sync = "{kind: sync, name: all, source: {connection: db}, target: {connection: copy}}"
    headwater.apply(file("sync.yaml", copy + sync), deploy=True)
    assert set(graph.origins("all")) == {"a", "b", "c"}

    sqlite.execute("DROP TABLE c")
    headwater.run("all")

    assert graph.origins("all") == {"a": ("run", 1), "b": ("run", 1)}
    with pytest.raises(DefinitionError, match='"a" is several tables'):
        graph.impact("a.fee")
    assert len(graph.impact("a.fee", connection="db")) == 1


def test_connections_to_one_database_give_one_table_whatever_they_call_it(graph, shop, sqlite, file):
    def name(**fields):
        other = {"kind": "connection", "name": "other", "url": sqlite.url, "namespace": "shop", **fields}
        headwater.apply(file("other.yaml", str(other)))

    name()
    headwater.apply(shop(), shop("total", "more", "INSERT INTO c SELECT {} FROM b", "other"), deploy=True)
    graph.send("report", "INSERT INTO d (n) SELECT total FROM c", namespace="postgresql://Replica")
    assert set(graph.impact("a.fee")) == {"b.total", "c.total"}

    name(aliases=["postgres://replica:5432"])
    assert set(graph.impact("a.fee")) == {"b.total", "c.total", "d.n"}
    assert graph.ask(browsing.show_lineage_table, "d").connections == ["db", "other"]

    name()
    assert set(graph.impact("shop/a.fee")) == {"b.total", "c.total"}


def test_tasks_follow_their_connection_to_another_database(graph, shop, new_database, file):
    headwater.apply(shop(), deploy=True)
    headwater.run("sums")
    assert graph.origins("sums") == {"add": ("run", 1)}

    moved = {"kind": "connection", "name": "db", "url": new_database("sqlite").url, "namespace": "moved"}
    headwater.apply(file("db.yaml", str(moved)), deploy=True)

    assert {table.instance for table in graph.picture(task="sums").tables} == {"moved"}


def test_a_draft_does_not_keep_its_namesake_from_being_forgotten(graph, shop):
    headwater.apply(shop())
    graph.send("sums", "INSERT INTO e SELECT n FROM d")

    graph.ask(tending.forget_lineage_task, "sums")

    assert graph.tables() == set()


def test_pruning_shortens_a_queue_that_nobody_empties(graph, shop):
    graph.tables()
    for value in ("fee", "x"):
        headwater.run(shop(value))

    with open_workspace() as workspace:
        prune_runs(workspace, local_actor(), 30)

    assert (waiting(), graph.impact("a.x")) == (["plan", "keep", "status"], {"b.total": "IDENTITY"})


def test_a_table_whose_row_is_lost_does_not_block_the_queue(store, graph):
    graph.send("one", "INSERT INTO b (n) SELECT n FROM a")
    graph.send("two", "INSERT INTO c (n) SELECT n FROM b")
    graph.tables()
    store.execute("DELETE FROM lineage_tables")

    graph.ask(tending.forget_lineage_task, "one")
    graph.ask(tending.rebuild_lineage)

    assert graph.tables() == {"b", "c"}


def test_a_view_that_a_step_makes_is_there_after_its_run(graph, shop, sqlite):
    headwater.apply(shop(sql="INSERT INTO b SELECT {} FROM a; CREATE VIEW v AS SELECT sum(total) AS s FROM b"), deploy=True)  # fmt: skip
    assert set(graph.impact("a.fee")) == {"b.total"}

    headwater.run("sums")
    assert graph.impact("a.fee")["v.s"] == "AGGREGATION"

    sqlite.execute("DROP VIEW v")
    graph.ask(tending.refresh_views, "db")
    assert set(graph.impact("a.fee")) == {"b.total"}


def test_a_damaged_graph_is_rebuilt_as_it_was(store, graph, shop):
    headwater.apply(shop(), shop("total", "more", "INSERT INTO c SELECT {} FROM b"), deploy=True)
    headwater.run("sums")
    graph.send("outside", "INSERT INTO e SELECT n FROM d", d="n")
    before = [graph.picture(table=name, downstream=5) for name in "ad"]
    store.execute("DELETE FROM lineage_links; DELETE FROM lineage_mentions; DELETE FROM lineage_tables")

    graph.ask(tending.rebuild_lineage)

    after = [graph.picture(table=name, downstream=5) for name in "ad"]
    assert [(p.tables, p.links, p.tasks) for p in after] == [(p.tables, p.links, p.tasks) for p in before]
    assert (graph.origins("sums"), graph.origins("more")) == ({"add": ("run", 1)}, {"add": ("definition", 1)})


KILLED_HALFWAY = """
import os, signal
from headwater.connectors.cancellation import Cancellation
from headwater.control.graph import keeping
from headwater.control.access.actors import local_actor
from headwater.control.runs.retention import prune_runs
from headwater.control.workspace import open_workspace

carry_out = keeping.carry_out
keeping.carry_out = lambda chart, entry, looks: os.kill(os.getpid(), signal.SIGKILL) if entry.id == 30 else carry_out(chart, entry, looks)
with open_workspace() as workspace:
    keeping.catch_up(workspace, Cancellation())
"""


def test_a_crash_loses_nothing_and_askers_at_once_each_see_all_in_order(store, graph):
    for n in range(20):
        graph.send(f"t{n}", f"INSERT INTO t{n + 1} (x) SELECT wrong FROM t{n}")
        graph.send(f"t{n}", f"INSERT INTO t{n + 1} (x) SELECT x FROM t{n}")

    assert (
        subprocess.run([sys.executable, "-c", KILLED_HALFWAY], env=os.environ).returncode == -signal.SIGKILL
    )
    assert len(waiting()) == 15

    with ThreadPoolExecutor(4) as pool:
        assert (
            list(pool.map(graph.impact, ["t0.x"] * 4)) == [{f"t{n + 1}.x": "IDENTITY" for n in range(20)}] * 4
        )


def test_an_entry_that_cannot_be_read_holds_up_no_other_and_a_backlog_keeps_its_last_word(
    graph, monkeypatch, caplog
):
    monkeypatch.setattr(keeping, "_LOOKED_FOR", 3)
    with open_workspace() as workspace, workspace.store.writing() as store:
        queue.add(store, "keep", "any", b"rubbish")
    for column in "vwxyz":
        graph.send("one", f"INSERT INTO b (n) SELECT {column} FROM a")

    assert drawn(graph.picture(table="a")) == {"a.z > b.n IDENTITY"}
    assert "passes over a change of any" in caplog.text


def test_a_worker_gathers_deploys_and_reads_views_by_the_hour(graph, shop):
    graph.tables()
    graph.send("first", "INSERT INTO e SELECT n FROM d")
    headwater.apply(shop(), deploy=True)
    now = datetime.now(UTC)
    with open_workspace() as workspace:
        keeper = keeping.Keeper(workspace)

        keeper.take_in(now)
        keeper.queue_views(now)
        assert waiting() == ["definition"]

        keeper.take_in(now + timedelta(minutes=1))
        keeper.queue_views(now + timedelta(minutes=61))
        keeper.queue_views(now + timedelta(minutes=62))
        assert waiting() == ["views"]
