"""A store as a large team would have it after a hundred days, written straight into its tables."""

import random
import uuid
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from itertools import islice
from typing import Any

from sqlalchemy import Connection, Table

from headwater.control.access import grants, tokens, users
from headwater.control.access.actors import local_actor
from headwater.control.workspace import Workspace
from headwater.spec.definitions import define
from headwater.store import resources, tables
from headwater.store.formats import pack_definition

TEAMS = 10
IN_A_FOLDER = 20
RUNS_OF_EACH = 100
WORDS = "orders customers stock invoices payments shipments returns leads visits prices 订单 客户".split()
GRANTS = {"team": "/Team 3", "narrow": "/Team 3/Area 1", "unrun": "/Team 3/Area 0"}
"""Users by the folder that they may view. Nothing in the last has ever run."""


def fill(workspace: Workspace, size: int) -> dict[str, str]:
    """Gives a token for each user."""
    chance, now = random.Random(size), datetime.now(UTC)

    def new_id() -> str:
        return str(uuid.UUID(int=chance.getrandbits(128), version=4))

    def folder(parent: str, name: str, position: int) -> dict[str, Any]:
        return {"id": new_id(), "parent_id": parent, "name": name, "description": "", "position": position}

    teams = [folder(tables.ROOT, f"Team {n}", n) for n in range(TEAMS)]
    areas = [
        folder(teams[n % TEAMS]["id"], f"Area {n // TEAMS}", n // TEAMS) for n in range(size // IN_A_FOLDER)
    ]
    stored = [
        _resource(n, chance, now) | {"id": new_id(), "folder_id": areas[n // IN_A_FOLDER]["id"]}
        for n in range(size)
    ]
    tasks = [r for r in stored if r["kind"] == "workflow" and r["folder_id"] != areas[3]["id"]]
    count = size * RUNS_OF_EACH
    with workspace.store.writing() as store:
        _insert(store, tables.folders, teams + areas)
        _insert(store, tables.resources, stored)
        _insert(
            store,
            tables.search_texts,
            ({"resource_id": r["id"], "text": resources.search_text(r)} for r in stored),
        )
        _insert(store, tables.audit, (_edit(chance.choice(stored), n, now) for n in range(size * 10)))
        for first in range(0, count, 10_000):
            runs = [
                _run(chance.choice(tasks), now - timedelta(days=100) * (1 - n / count), chance)
                | {"id": new_id()}
                for n in range(first, first + 10_000)
            ]
            _insert(store, tables.runs, runs)
            _insert(store, tables.run_steps, map(_step, runs))
    actor = local_actor()
    users.ensure_administrator(workspace)
    for name, path in GRANTS.items():
        users.create_user(workspace, actor, name)
        grants.set_grant(workspace, actor, ["view"], folder=path, user=name)
    return {
        name: tokens.create_token(workspace, actor, "benchmark", name).secret for name in ("admin", *GRANTS)
    }


def _insert(store: Connection, table: Table, rows: Iterable[dict[str, Any]]) -> None:
    rest = iter(rows)
    while some := list(islice(rest, 10_000)):
        store.execute(table.insert(), some)


def _resource(number: int, chance: random.Random, now: datetime) -> dict[str, Any]:
    words = chance.sample(WORDS, 3)
    document: dict[str, Any] = {
        "name": f"{words[0]}_{number}",
        "description": f"Joins {words[1]} to {words[2]} each night",
    }
    if number % 50 == 49:
        document |= {"kind": "connection", "type": "postgresql", "host": f"db{number}.invalid"}
    else:
        step = {
            "name": "load",
            "type": "sql",
            "connection": "warehouse",
            "sql": "INSERT INTO a SELECT * FROM b;\n" * 10,
        }
        document |= {"kind": "workflow", "steps": [step]}
    edited = now - timedelta(days=chance.random() * 100)
    return resources.draft_fields(pack_definition(define(document))) | {
        "kind": document["kind"],
        "position": number % IN_A_FOLDER,
        "revision": 1,
        "edited": True,
        "has_changes": True,
        "offline": False,
        **dict.fromkeys(("created_at", "updated_at"), edited),
        **dict.fromkeys(("created_by", "updated_by"), "admin"),
    }


def _edit(resource: dict[str, Any], number: int, now: datetime) -> dict[str, Any]:
    actor = "admin" if number % 20 == 0 else f"user{number % 20}"
    subject = {"subject_id": resource["id"], "kind": resource["kind"], "name": resource["name"]}
    return {"time": now, "actor": actor, "action": "edit", "detail": "", **subject}


def _run(task: dict[str, Any], started: datetime, chance: random.Random) -> dict[str, Any]:
    return {
        "name": task["name"],
        "resource_id": task["id"],
        "definition": task["draft"],
        "parameters": {},
        "status": "ERROR" if chance.random() < 0.02 else "SUCCESS",
        "host": "worker",
        "pid": 1,
        "started_at": started,
        "finished_at": started + timedelta(seconds=5),
        "started_by": "admin",
    }


def _step(run: dict[str, Any]) -> dict[str, Any]:
    counts = dict.fromkeys(("rows_read", "rows_written", "bytes_read"), 1000)
    return {
        "run_id": run["id"],
        "position": 0,
        "name": "load",
        "type": "sql",
        "status": run["status"],
        "dirty_rows": 0,
        **counts,
    }
