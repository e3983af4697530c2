"""The demo: examples that have run, in a home of its own so that it touches nothing of the user's."""

import secrets
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from headwater.control.access.actors import local_actor
from headwater.control.demo_shops import open_shops
from headwater.control.lifecycle import drafts, organising, secrecy
from headwater.control.lifecycle.applying import apply
from headwater.control.lifecycle.deployed import resource_in_force
from headwater.control.lifecycle.reading import reading
from headwater.control.lifecycle.submitting import submission_of
from headwater.control.runs.requests import find_task
from headwater.control.runs.running import Outcome, run_task
from headwater.control.runs.task import RunRequest
from headwater.control.settings import load_settings
from headwater.control.workspace import Workspace, open_workspace
from headwater.lineage.model import Edge
from headwater.spec.yaml_files import load
from headwater.store import resources
from headwater.store.records import RunRecord

EXAMPLE = Path(__file__).parents[1] / "examples" / "orders"
_FOLDERS = {
    "Sales": (EXAMPLE, "Orders, and what is made of them"),
    "Stock": (EXAMPLE.with_name("demo"), "What is on the shelves"),
}


@dataclass(frozen=True)
class Summary:
    run: RunRecord
    columns: list[str]
    rows: list[Any]
    """Of `tier_summary`."""
    edges: list[Edge]
    """Into its column `total_amount`."""


@contextmanager
def demo_workspace() -> Iterator[Workspace]:
    """It is filled once. What its user then does to it stays."""
    home = load_settings().home / "demo"
    home.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with open_workspace(replace(load_settings(home), store=None, lineage_transports="")) as workspace:
        if not (mark := home / "filled").exists():
            _fill(workspace)
            mark.touch()
        yield workspace


def _fill(workspace: Workspace) -> None:
    actor, environment = local_actor(), {"WAREHOUSE_URL": f"sqlite:///{_warehouse(workspace)}"}
    for folder, (example, description) in _FOLDERS.items():
        definitions = [submission_of(definition) for definition in load([example], environment)]
        apply(workspace, actor, definitions, deploy=True, message="The example as it comes", folder=folder)
        organising.set_folder(workspace, actor, folder, description)
    schedule = [submission_of(definition) for definition in load([EXAMPLE.with_name("schedule")])]
    apply(workspace, actor, schedule, deploy=True, message="The example as it comes", folder="Sales")
    drafts.move(workspace, actor, "warehouse", "/")
    # The first shows what a failure looks like.
    _run(workspace, "import_stock", file="stock_may.csv")
    _run(workspace, "import_stock")
    open_shops(workspace, datetime.now(UTC))
    _run(workspace, "summarise_orders")
    service = load([EXAMPLE.with_name("service")], {"REPORTS_APP_CODE": secrets.token_urlsafe(24)})
    definitions = [submission_of(definition) for definition in service]
    apply(workspace, actor, definitions, deploy=True, message="The example as it comes", folder="Sales")


def app_code(workspace: Workspace) -> str | None:
    """Of the example's app, for as long as that is deployed with one."""
    with reading(workspace, local_actor()) as read:
        if not ((app := resources.find(read.store, "app", "reports")) and app.in_force):
            return None
        return secrecy.opened(read, app, resource_in_force(read.store, app)).get("auth.code")


def summarise_orders(workspace: Workspace) -> Summary:
    outcome = _run(workspace, "summarise_orders")
    for error in outcome.errors:
        raise error
    with closing(sqlite3.connect(_warehouse(workspace))) as database:
        cursor = database.execute("SELECT * FROM tier_summary ORDER BY tier")
        columns, rows = [column[0] for column in cursor.description], cursor.fetchall()
    lineages = [step.lineage for step in outcome.record.steps if step.lineage]
    edges = [edge for lineage in lineages for edge in lineage.columns if edge.target_column == "total_amount"]
    return Summary(outcome.record, columns, rows, edges)


def _warehouse(workspace: Workspace) -> Path:
    return workspace.settings.home / "warehouse.db"


def _run(workspace: Workspace, name: str, **parameters: str) -> Outcome:
    return run_task(workspace, RunRequest(*find_task(workspace, f"workflow/{name}"), parameters))
