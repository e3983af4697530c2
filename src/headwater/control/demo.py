"""The demo: the orders example, in a home of its own so that it touches nothing of the user's."""

import sqlite3
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from headwater.control.lifecycle.applying import apply
from headwater.control.lifecycle.editing import local_actor
from headwater.control.runs.requests import find_task
from headwater.control.runs.running import RunRequest, run_task
from headwater.control.settings import load_settings
from headwater.control.workspace import open_workspace
from headwater.lineage.model import Edge
from headwater.spec.yaml_files import load
from headwater.store.records import RunRecord

EXAMPLE = Path(__file__).parents[1] / "examples" / "orders"


@dataclass(frozen=True)
class Demo:
    home: Path
    run: RunRecord
    columns: list[str]
    rows: list[Any]
    """Of `tier_summary`."""
    edges: list[Edge]
    """Into its column `total_amount`."""


def run_demo() -> Demo:
    home = load_settings().home / "demo"
    home.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    warehouse = home / "warehouse.db"
    with open_workspace(replace(load_settings(home), store=None)) as workspace:
        apply(
            workspace,
            local_actor(),
            load([EXAMPLE], {"WAREHOUSE_URL": f"sqlite:///{warehouse}"}),
            deploy=True,
        )
        outcome = run_task(workspace, RunRequest(*find_task(workspace, "summarise_orders")))
    for error in outcome.errors:
        raise error
    with closing(sqlite3.connect(warehouse)) as database:
        cursor = database.execute("SELECT * FROM tier_summary ORDER BY tier")
        columns, rows = [column[0] for column in cursor.description], cursor.fetchall()
    lineages = [step.lineage for step in outcome.record.steps if step.lineage]
    edges = [edge for lineage in lineages for edge in lineage.columns if edge.target_column == "total_amount"]
    return Demo(home, outcome.record, columns, rows, edges)
