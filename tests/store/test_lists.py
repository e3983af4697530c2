"""Whichever way a list is fetched, its pages hold what a plain filter would give."""

import random
from datetime import UTC, datetime, timedelta

import pytest

from headwater.control.access import grants, users
from headwater.control.access.actors import Actor, local_actor
from headwater.control.lifecycle import drafts, listing
from headwater.control.lifecycle.submitting import Submission
from headwater.control.paging import every
from headwater.control.runs import history
from headwater.control.workspace import open_workspace
from headwater.store import resource_lists, run_history, runs
from headwater.store.records import RunRecord, Status, StepRecord

FOLDERS = ["/", "/A", "/A/B", "/A/C", "/D"]
WORDS = ["Straße", "100%", "a_b", "订单"]
NOW = datetime(2026, 1, 1, tzinfo=UTC)


@pytest.fixture
def workspace(store):
    with open_workspace() as opened:
        yield opened


def viewer(workspace, store, folder):
    users.create_user(workspace, local_actor(), "ada")
    grants.set_grant(workspace, local_actor(), ["view"], folder=folder, user="ada")
    return Actor("ada", store.query("SELECT id FROM users")[0][0])


def scripts(workspace, chance, count):
    made = []
    for number in range(count):
        fields = {
            "kind": "script",
            "name": f"s{number}",
            "connection": "db",
            "description": " ".join(chance.sample(WORDS, 2)),
        }
        made.append(
            drafts.create_resource(
                workspace, Actor(chance.choice(["ada", "bo"])), Submission(fields), chance.choice(FOLDERS)
            )
        )
    return made


def test_resources(workspace, store, monkeypatch):
    made = scripts(workspace, chance := random.Random(1), 40)
    ada = viewer(workspace, store, "/A")
    in_tree_order = [r.name for r in listing.list_resources(workspace, local_actor()).items]

    for _ in range(40):
        monkeypatch.setattr(resource_lists, "_FEW", chance.choice([0, 10, 100]))
        words, mine, recent = (
            chance.sample(["STRASSE", "%", "_", "单", "s1"], chance.randrange(3)),
            chance.random() < 0.3,
            chance.random() < 0.5,
        )
        options = {
            "kind": chance.choice([None, "script"]),
            "search": " ".join(words),
            "mine": mine,
            "recent": recent,
            "limit": chance.choice([1, 3, 50]),
        }

        found = [
            r.name
            for r in every(
                lambda after, options=options: listing.list_resources(workspace, ada, after=after, **options)
            )
        ]

        wanted = [
            r.name
            for r in reversed(made)
            if r.folder.startswith("/A")
            and all(word.casefold() in f"{r.name} {r.description}".casefold() for word in words)
            and (r.created_by == "ada" or not mine)
        ]
        assert found == (wanted if recent else sorted(wanted, key=in_tree_order.index))


def test_runs(workspace, store, monkeypatch):
    made = scripts(workspace, chance := random.Random(2), 12)
    ada, seen = viewer(workspace, store, "/A/B"), []
    with workspace.store.writing() as connection:
        for number in range(200):
            owner, starter, status = (
                chance.choice([None, *made]),
                chance.choice(["ada", "bo"]),
                chance.choice([Status.SUCCESS, Status.ERROR]),
            )
            # Many share an instant, and some are very old.
            started = NOW - timedelta(seconds=chance.choice([0, 1, 2, 10 ** chance.randrange(9)]))
            run = RunRecord(
                f"{number:08x}" + "-0000" * 3 + "-" + "0" * 12,
                "s",
                1,
                {},
                status,
                started,
                started_by=starter,
                steps=(StepRecord("a", "sql"),),
            )
            runs.start(connection, run, {}, owner and owner.id, "", 0)
            seen += [run] * (owner.folder == "/A/B" if owner else starter == "ada")
    seen.sort(key=lambda run: (NOW - run.started_at, run.run_id))
    assert len(seen) > 20

    for look_ahead, limit, status in [
        (a, n, s) for a in (1, 1000) for n in (3, 50) for s in (None, Status.ERROR)
    ]:
        monkeypatch.setattr(run_history, "_LOOK_AHEAD", look_ahead)

        found = every(
            lambda after, status=status, limit=limit: history.list_runs(
                workspace, ada, None, status, after=after, limit=limit
            )
        )

        assert [run.run_id for run in found] == [run.run_id for run in seen if status in (None, run.status)]
