"""Dirty rows are corrected and replayed, and none is lost or written twice."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from datetime import datetime

import pytest

import headwater
from headwater import HeadwaterError
from headwater.connectors.cancellation import Cancellation
from headwater.connectors.sqlite.writer import SqliteWriter
from headwater.control.access.actors import local_actor
from headwater.control.dirty import correcting, keeping, writing
from headwater.control.dirty.downloading import download_dirty_rows
from headwater.control.dirty.inspecting import run_dirty_rows
from headwater.control.dirty.replaying import replay_dirty_rows, replay_request
from headwater.control.lifecycle import browsing, drafts
from headwater.control.runs import child, history, queueing, retention, retrying, settling
from headwater.control.runs.running import run_task
from headwater.control.workspace import open_workspace
from headwater.errors import Conflict, ConnectionFailed, DefinitionError, NotFound, StoreFailed
from headwater.store import run_queue
from headwater.store.database import Store
from headwater.store.records import Status
from tests.databases import on

PRICES = "CREATE TABLE prices (id INT PRIMARY KEY, price INT CHECK (price > 0))"
ROWS = "id,price\n1,10\n2,cheap\n3,-5\n"
LOAD = "{name: load, type: copy, source: {connection: here, path: rows.csv}, target: {connection: db, table: prices}}"
BROKEN = "{name: broken, type: sql, connection: db, sql: DELETE FROM missing, after: [load]}"


class Desk:
    """The dirty rows of one run."""

    def __init__(self, ask, run_id):
        self.ask, self.run_id = ask, run_id

    def rows(self, **filters):
        return self.ask(run_dirty_rows, self.run_id, **filters).items

    def states(self):
        return [row.state for row in self.rows()]

    def ids(self, *positions):
        return [self.rows()[position].id for position in positions]

    def correct(self, *positions, **values):
        return self.ask(correcting.correct_dirty_rows, self.run_id, self.ids(*positions), values).rows

    def replay(self, *positions, **changes):
        with open_workspace() as workspace:
            request = replay_request(
                workspace, local_actor(), self.run_id, self.ids(*positions) or None, None
            )
            return run_task(workspace, replace(request, **changes)).record


@pytest.fixture
def load(ask, file, tmp_path):
    """Deploys a workflow of these steps and runs it. Its connections are `db` and `here`."""

    def run(database, *steps, rows=ROWS, more=""):
        file("rows.csv", rows)
        documents = [
            f"kind: connection\nname: db\nurl: {database.url}",
            f"kind: connection\nname: here\ntype: files\nroot: {tmp_path}",
            f"kind: workflow\nname: task\ncontrol: {{max_dirty: 9000}}\n{more}\nsteps: [{', '.join(steps)}]",
        ]
        headwater.apply(file("task.yaml", "\n---\n".join(documents)), deploy=True)
        try:
            return Desk(ask, headwater.run("task").run_id)
        except HeadwaterError as error:
            return Desk(ask, error.run_id)

    return run


@pytest.fixture
def prices(load, sqlite):
    sqlite.execute(PRICES)
    return lambda *steps, **options: load(sqlite, *(steps or [LOAD]), **options)


def into(fields):
    return LOAD.replace("table: prices", f"table: prices, {fields}")


def carry_out(run_id):
    with open_workspace() as workspace:
        assert child.claim(workspace, run_id, None)
        status = child.carry_out(workspace, run_id)
        settling.settle_now(workspace, run_id)
    return status


def test_a_replay_adds_to_a_replaced_table_and_runs_no_statements(load, database):
    database.execute(f"{PRICES}; CREATE TABLE loads (n INT)")
    step = into("mode: replace, rename: {cost: price}, after: INSERT INTO loads VALUES (1)")
    desk = load(
        database,
        step.replace("prices", "'${table}'"),
        rows=ROWS.replace("price", "cost"),
        more="parameters: {table: {default: prices}}",
    )
    desk.correct(0, cost="20")
    desk.correct(1, cost="dear")

    record = desk.replay()

    assert (record.status, record.rows_written, record.dirty_rows) == (Status.SUCCESS, 1, 0)
    assert (database.rows("prices"), database.rows("loads")) == ([(1, 10), (2, 20)], [(1,)])
    done, refused = desk.rows()
    assert (done.state, done.values, done.corrections) == (
        "replayed",
        {"id": "2", "cost": "cheap"},
        {"cost": "20"},
    )
    assert (done.replay_run_id, done.changed_by) == (record.run_id, local_actor().name)
    assert (refused.state, refused.column, refused.cause) == ("open", "price", '"dear" is not an integer')
    assert refused.first_cause != refused.cause

    desk.correct(1, cost=None)
    desk.replay()

    assert database.rows("prices") == [(1, 10), (2, 20), (3, None)]
    with pytest.raises(Conflict, match="has no open dirty rows"):
        desk.replay()


def test_the_rows_of_an_overwrite_must_still_match_its_condition(load, database):
    database.execute(PRICES)
    step = into("mode: overwrite, where: 'id < ${most}'")
    desk = load(database, step, more="parameters: {most: {type: number, default: 5}}")
    desk.correct(0, price="20")
    desk.correct(1, id="7", price="30")

    assert "does not hold for 1 of the 2 rows" in desk.replay().error
    assert (database.rows("prices"), desk.states()) == ([(1, 10)], ["open", "open"])

    desk.correct(1, id="3")
    desk.replay()

    assert database.rows("prices") == [(1, 10), (2, 20), (3, 30)]


def test_a_merge_is_replayed_by_its_marker_and_key(load, database):
    database.execute("CREATE TABLE prices (id INT, price INT); INSERT INTO prices VALUES (1, 10), (2, 20)")
    step = into("mode: merge, key: [id], match: position, marker: {column: op, update: [U], delete: [D]}")
    desk = load(database, step, rows="op,a,b\nX,1,\nU,2,cheap\n")
    desk.correct(0, op="D")
    desk.correct(1, b="25")

    desk.replay()

    assert (database.rows("prices"), desk.states()) == ([(2, 25)], ["replayed", "replayed"])


@on("postgresql")
def test_text_converts_as_the_source_value_would_have(load, database):
    database.execute(
        "CREATE TABLE parents (id INT PRIMARY KEY); CREATE TABLE prices "
        "(id INT REFERENCES parents, flag INT, data BYTEA, seen TIMESTAMP, tags JSONB, twin TEXT)"
    )
    query = "SELECT n, true AS a, '\\x00ff'::bytea AS a, timestamptz '2026-01-02 03:04:05+02', '[1]'::jsonb, 7 AS a FROM generate_series(1, 2) n"
    step = into("match: position").replace(
        "connection: here, path: rows.csv", f"connection: db, query: {json.dumps(query)}"
    )
    desk = load(database, step)
    database.execute("INSERT INTO parents VALUES (1), (2)")
    desk.correct(1, **{"a": "5", "a (3)": "seven"})

    desk.replay()

    assert database.rows("prices") == [
        (1, 1, b"\x00\xff", datetime(2026, 1, 2, 1, 4, 5), [1], "7"),
        (2, 5, b"\x00\xff", datetime(2026, 1, 2, 1, 4, 5), [1], "seven"),
    ]


def test_of_two_replays_at_once_one_gets_the_rows(store, prices, sqlite, ask):
    desk, together = prices(), threading.Barrier(2)
    desk.correct(0, 1, price="20")

    def ask_for():
        together.wait()
        try:
            return ask(replay_dirty_rows, desk.run_id).run_id
        except Conflict:
            return None

    with ThreadPoolExecutor(2) as pool:
        (run_id,) = filter(None, [asked.result() for asked in [pool.submit(ask_for) for _ in range(2)]])
    assert desk.states() == ["replaying", "replaying"]
    with pytest.raises(Conflict, match="is not open: a replay has it"):
        desk.correct(0, price="1")
    assert ask(retention.prune_runs, 0).runs == 0

    assert carry_out(run_id) is Status.SUCCESS

    assert sqlite.rows("prices") == [(1, 10), (2, 20), (3, 20)]
    run = ask(history.show_run, run_id)
    assert (run.trigger, run.trigger_id, run.retry_of, run.version) == ("replay", desk.run_id, None, None)
    assert (run.resource, run.may_retry, run.is_settled) == ("workflow:task", False, True)
    assert ask(history.show_run, desk.run_id).retried_by is None
    assert vars(ask(run_dirty_rows, run_id).counts) == {
        "open": 0,
        "replaying": 0,
        "replayed": 2,
        "dismissed": 0,
        "unknown": 0,
    }


def test_a_replay_that_is_dropped_gives_its_rows_back(prices, ask):
    desk = prices()

    ask(queueing.stop_run, ask(replay_dirty_rows, desk.run_id).run_id)

    assert [(row.state, row.may_replay) for row in desk.rows()] == [("open", True)] * 2


def test_a_replay_that_is_given_up_for_lost_does_not_commit(store, prices, sqlite, monkeypatch):
    desk, announce = prices(), writing._Ledger.committing
    desk.correct(0, price="20")

    def lose_first(ledger, is_in_doubt):
        with open_workspace() as workspace, workspace.store.writing() as connection:
            run_queue.abandon(connection, desk.rows()[0].replay_run_id, Status.INTERRUPT, "lost")
        return announce(ledger, is_in_doubt)

    monkeypatch.setattr(writing._Ledger, "committing", lose_first)
    desk.replay(0)

    assert (sqlite.rows("prices"), desk.states()) == ([(1, 10)], ["open", "open"])


@pytest.mark.parametrize("written", [True, False])
def test_a_commit_with_no_answer_leaves_the_choice_to_a_person(
    store, prices, sqlite, ask, monkeypatch, written
):
    desk, commit = prices(), SqliteWriter.commit
    desk.correct(0, price="20")

    def unanswered(writer, checkpoints):
        if written:
            commit(writer, checkpoints)
        raise ConnectionFailed("the server went away")

    with monkeypatch.context() as patch:
        patch.setattr(SqliteWriter, "commit", unanswered)
        assert "unknown whether the target committed" in desk.replay().error

    assert desk.states() == ["unknown", "open"]
    with pytest.raises(Conflict, match="look in the target, and say whether it was written"):
        desk.replay(0)

    assert ask(correcting.resolve_dirty_rows, desk.run_id, written).rows == 1
    desk.replay()

    assert (sqlite.rows("prices"), desk.states()) == ([(1, 10), (2, 20)], ["replayed", "open"])


@on("postgresql")
def test_a_commit_that_the_target_refuses_leaves_the_rows_open(load, database):
    database.execute("CREATE TABLE prices (id INT, price INT UNIQUE DEFERRABLE INITIALLY DEFERRED)")
    desk = load(database, LOAD)
    desk.correct(0, price="10")

    assert desk.replay().status is Status.ERROR
    assert desk.states() == ["open"]


def test_rows_whose_commit_got_no_answer_are_kept_once(store, prices, monkeypatch):
    save, writing, saved = keeping.Chunk.save, Store.writing, []

    @contextmanager
    def unanswered(own):
        had_saved = bool(saved)
        with writing(own) as connection:
            yield connection
        if saved and not had_saved:
            raise StoreFailed("it is away")

    monkeypatch.setattr(keeping.Chunk, "save", lambda *arguments: saved.append(save(*arguments)))
    monkeypatch.setattr(Store, "writing", unanswered)

    assert [row.place for row in prices().rows()] == ["line 3", "line 4"]


def test_the_rows_of_a_failed_step_are_cured_by_a_retry(prices):
    desk = prices(LOAD.replace("type: copy", "type: copy, max_dirty: 1"))

    with pytest.raises(Conflict, match=r'Row \d+: step "load" failed, .* retry the run'):
        desk.replay()
    assert [row.may_replay for row in desk.rows()] == [False, False]


def test_each_turn_is_replayed_to_its_own_target_unless_it_was_undone(load, sqlite, file):
    sqlite.execute("; ".join(PRICES.replace("prices", name) for name in "abc"))
    for name, rows in {"a": "1,x\n", "b": "2,x\n3,x\n", "c": "4,x\n"}.items():
        file(f"{name}.csv", f"id,price\n{rows}")
    step = "{name: load, type: copy, max_dirty: 1, source: {connection: here, path: '${item}.csv'}, target: {connection: db, table: '${item}'}}"
    desk = load(
        sqlite, f"{{name: each, type: loop, for_each: [a, b, c], on_failure: continue, steps: [{step}]}}"
    )
    desk.correct(0, 1, 2, 3, price="5")

    desk.replay()

    assert [sqlite.rows(name) for name in "abc"] == [[(1, 5)], [], [(4, 5)]]
    assert desk.states() == ["replayed", "open", "open", "replayed"]
    assert desk.rows()[1].why_not.startswith('its turn of step "load" failed')


def test_a_retry_takes_over_only_the_steps_that_it_runs_again(prices, sqlite, ask):
    desk = prices(LOAD, BROKEN)
    desk.correct(0, 1, price="20")
    resumed = ask(retrying.retry_run, desk.run_id, True).run_id
    assert carry_out(resumed) is Status.ERROR
    assert desk.replay(0).status is Status.SUCCESS
    waiting = ask(replay_dirty_rows, desk.run_id).run_id

    whole = ask(retrying.retry_run, resumed).run_id

    assert carry_out(waiting) is Status.ERROR
    assert sqlite.rows("prices") == [(1, 10), (2, 20)]
    assert desk.rows()[1].why_not == f'run {whole[:8]} retried step "load"; see the dirty rows of that run'
    assert [run.run_id for run in ask(history.list_runs, unresolved=True).items] == []


def test_a_line_that_was_not_split_is_corrected_into_all_columns(prices, sqlite):
    desk = prices(rows="id,price\n1,10\n2,2,0\n3,30\n")
    assert (desk.rows()[0].values, desk.rows()[0].columns) == ({"line": "2,2,0"}, ["id", "price"])

    with pytest.raises(Conflict, match="could not be split into columns"):
        desk.replay()
    with pytest.raises(DefinitionError, match="give price too"):
        desk.correct(0, id="2")
    desk.correct(0, id="2", price="20")
    desk.replay()

    assert sqlite.rows("prices") == [(1, 10), (2, 20), (3, 30)]


def test_a_dataflow_is_replayed_with_the_lineage_of_that_target(prices, sqlite, tmp_path):
    nodes = [
        "{name: rows, type: read, source: {connection: here, path: rows.csv}}",
        "{name: all, type: write, input: rows, target: {connection: db, table: everything}}",
        "{name: out, type: write, input: rows, target: {connection: db, table: prices}}",
    ]
    desk = prices(
        f"{{name: flow, type: dataflow, nodes: [{', '.join(nodes)}]}}",
        rows="id,price\n1,10\n2,cheap\n3,3,0\n",
    )
    assert desk.rows()[0].why_not.startswith("it could not be read into its dataflow")
    desk.correct(1, price="20")

    lineage = desk.replay(events=tmp_path / "events.jsonl").steps[0].lineage

    assert (sqlite.rows("prices"), len(sqlite.rows("everything"))) == ([(1, 10), (2, 20)], 2)
    assert [(e.source_table, e.source_column, e.target_column) for e in lineage.columns] == [
        (str(tmp_path / "rows.csv"), name, name) for name in ("id", "price")
    ]
    assert (lineage.status, lineage.issues[0].message) == (
        "PARTIAL",
        "some values of price are corrections, not the source's",
    )
    events = [json.loads(line) for line in (tmp_path / "events.jsonl").read_text().splitlines()]
    assert [(e["eventType"], [o["name"][-6:] for o in e["outputs"]]) for e in events] == [
        ("START", ["prices"]),
        ("COMPLETE", ["prices"]),
    ]


def test_a_replay_moves_no_checkpoint_and_leaves_what_the_next_load_reads(prices, sqlite):
    desk = prices(
        LOAD.replace("type: copy", "type: copy, incremental: {cursor: id}"), rows="id,price\n1,x\n2,20\n3,x\n"
    )
    checkpoint = sqlite.rows("_headwater_state")
    desk.correct(0, id="9", price="10")

    desk.replay()

    assert (sqlite.rows("prices"), sqlite.rows("_headwater_state")) == ([(2, 20), (9, 10)], checkpoint)
    assert desk.rows()[1].why_not.startswith("the next incremental load reads it again")


@pytest.mark.parametrize("name", ["out.csv", "out.jsonl", "out.parquet"])
def test_a_file_that_was_replaced_is_appended_to(load, sqlite, tmp_path, name):
    step = LOAD.replace("connection: db, table: prices", f"connection: here, path: {name}, mode: replace")
    desk = load(sqlite, step, rows="id,price\n1,10\n2,2,0\n3,30\n")
    desk.correct(0, id="2", price="20")

    assert desk.replay().error is None

    headwater.copy(tmp_path / name, sqlite.url, to="back")
    assert sqlite.rows("back") == [(1, 10), (2, 20), (3, 30)]


def test_a_single_copy_is_replayed_only_through_a_stored_connection(sqlite, csv, file, ask):
    sqlite.execute(PRICES)
    headwater.apply(file("db.yaml", f"kind: connection\nname: target\nurl: {sqlite.url}"), deploy=True)
    inline, stored = (
        Desk(ask, headwater.copy(csv("id,price\n2,cheap\n"), place, to="prices", max_dirty=1).run_id)
        for place in (sqlite.url, "target")
    )
    ask(drafts.rename, "target", "warehouse")
    stored.correct(0, price="20")

    with pytest.raises(Conflict, match='connection "target" was given with the run and is not stored'):
        inline.replay()
    stored.replay()

    assert sqlite.rows("prices") == [(2, 20)]


def test_a_target_that_is_gone_or_elsewhere_is_not_written(prices, sqlite, new_database, file):
    desk, other = prices(), new_database("sqlite")
    desk.correct(0, price="20")
    sqlite.execute("DROP TABLE prices")
    other.execute(PRICES)

    assert "prices no longer exists" in desk.replay().error
    headwater.apply(file("db.yaml", f"kind: connection\nname: db\nurl: {other.url}"), deploy=True)
    assert "their connection now leads to" in desk.replay().error

    assert (sqlite.tables(), other.rows("prices"), desk.states()) == (set(), [], ["open", "open"])


def test_changes_can_be_undone_and_are_audited_without_values(store, prices, ask):
    desk = prices()
    first, second = desk.ids(0, 1)
    assert desk.correct(0, 1, PRICE="private") == 2
    ask(correcting.revert_dirty_rows, desk.run_id, [first])
    ask(correcting.dismiss_dirty_rows, desk.run_id, [second])

    assert [(row.id, row.corrections) for row in desk.rows(state="open", step="load")] == [(first, {})]
    with pytest.raises(Conflict, match=f"row {second} is not open: it was dismissed"):
        desk.replay(0, 1)
    with pytest.raises(DefinitionError, match=f'no column "prize" in row {first}. Did you mean "price"'):
        desk.correct(0, prize="1")
    with pytest.raises(DefinitionError, match='has no step "laod". Did you mean "load"'):
        desk.rows(step="laod")
    with pytest.raises(NotFound, match="has no dirty row 99"):
        ask(correcting.dismiss_dirty_rows, desk.run_id, [first, 99])

    assert ask(correcting.reopen_dirty_rows, desk.run_id).rows == 1
    assert [(row.state, row.corrections) for row in desk.rows()] == [
        ("open", {}),
        ("open", {"price": "private"}),
    ]
    run = desk.run_id[:8]
    assert [(entry.action, entry.detail) for entry in ask(browsing.audit_log).items[:4]] == [
        ("reopen", f"1 dirty row of run {run}"),
        ("dismiss", f"1 dirty row of run {run}"),
        ("correct", f"1 dirty row of run {run}: back to their originals"),
        ("correct", f"2 dirty rows of run {run}: PRICE"),
    ]


def test_a_download_is_safe_in_a_spreadsheet(load, sqlite, ask):
    sqlite.execute("CREATE TABLE prices (id INT, state INT)")
    desk = load(sqlite, LOAD, rows="id,state\n1,=1+1\n2,x\n")
    desk.correct(1, state=None)

    with ask(download_dirty_rows, desk.run_id, cancellation=Cancellation()) as file:
        assert file.read().decode("utf-8-sig").splitlines() == [
            "row,step,place,column,cause,state,originals,id,state (2)",
            '1,load,line 2,state,"""=1+1"" is not an integer",open,,1,\'=1+1',
            '2,load,line 3,state,"""x"" is not an integer",open,"{""state"": ""x""}",2,',
        ]


def test_more_rows_than_one_batch_are_replayed_and_downloaded(prices, sqlite, ask):
    desk = prices(rows="id,price\n" + "".join(f"{n},x\n" for n in range(2500)))
    ask(correcting.correct_dirty_rows, desk.run_id, range(2, 2500), {"price": "1"})

    desk.replay()

    assert sqlite.query("SELECT count(*), min(id), max(id) FROM prices") == [(2498, 1, 2498)]
    assert [row.values["id"] for row in desk.rows(state="open")] == ["0", "2499"]
    with ask(download_dirty_rows, desk.run_id, state="replayed", cancellation=Cancellation()) as file:
        assert len(file.readlines()) == 2499


@pytest.mark.parametrize("mode", ["mode: replace", "mode: overwrite, where: 'id <= ${most}'"])
def test_rows_whose_load_a_later_run_has_replaced_are_not_replayed(prices, ask, mode):
    prices(into(mode), more="parameters: {most: {type: number, default: 5}}")
    day = {"cyctime": "2026-01-02"}
    desk = Desk(ask, headwater.run("task", day).run_id)
    if "overwrite" in mode:
        headwater.run("task", day | {"most": 6})
    assert desk.rows()[0].may_replay

    later = headwater.run("task", day).run_id

    assert desk.rows()[0].why_not.startswith(f"run {later[:8]} has since replaced the rows of that load")
