"""Triggers, retries and leases of runs; workers, timers, events of groups, and backfills."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"
_ID, _NAME, _WORD = sa.String(36), sa.String(128), sa.String(16)


def _table(name: str, needed: dict[str, Any], optional: dict[str, Any], key: list[str], **owner: str) -> None:
    op.create_table(
        name,
        *(sa.Column(column, type_, nullable=False) for column, type_ in needed.items()),
        *(sa.Column(column, type_) for column, type_ in optional.items()),
        sa.PrimaryKeyConstraint(*key, name=f"pk_{name}"),
        *(
            sa.ForeignKeyConstraint([column], [f"{table}.id"], name=f"fk_{name}_{column}", ondelete="CASCADE")
            for column, table in owner.items()
        ),
    )


def _index(table: str, *columns: str, **options: Any) -> None:
    op.create_index(f"ix_{table}_{'_'.join(columns)}", table, list(columns), **options)


def upgrade() -> None:
    _extend_runs()
    _add_queue()
    _add_scheduling()


def _extend_runs() -> None:
    op.add_column("runs", sa.Column("trigger", _WORD, nullable=False, server_default="manual"))
    op.add_column("runs", sa.Column("attempt", sa.Integer, nullable=False, server_default="1"))
    optional: dict[str, Any] = {
        "trigger_id": _ID,
        "retry_of": _ID,
        "queued_at": sa.DateTime(),
        "given": sa.JSON(),
    }
    optional |= {"key": sa.String(64), "deadline": sa.DateTime()}
    for name, type_ in optional.items():
        op.add_column("runs", sa.Column(name, type_))
    op.execute("""UPDATE runs SET "trigger" = 'call' WHERE parent_run_id IS NOT NULL""")
    for columns in (("trigger_id", "started_at"), ("retry_of",), ("key",), ("deadline",)):
        given = sa.text(f"{columns[0]} IS NOT NULL")
        _index("runs", *columns, unique=columns == ("key",), sqlite_where=given, postgresql_where=given)


def _add_queue() -> None:
    _table(
        "active_runs",
        {"run_id": _ID, "state": _WORD, "priority": sa.Integer, "place": sa.DateTime}
        | {"overlap": _WORD, "connection_ids": sa.Text},
        {"resource_id": _ID, "backfill_id": _ID, "not_before": sa.DateTime, "lease_until": sa.DateTime}
        | {"worker_id": _ID, "machine": sa.String(255)},
        ["run_id"],
        run_id="runs",
    )
    _index("active_runs", "state")
    _index("active_runs", "resource_id")
    # A run that was under way renews no lease, and so is closed.
    op.execute(
        "INSERT INTO active_runs (run_id, state, resource_id, priority, place, overlap, connection_ids, "
        "lease_until) SELECT id, CASE status WHEN 'QUEUING' THEN 'waiting' ELSE 'running' END, resource_id, "
        "0, started_at, 'queue', '', started_at FROM runs WHERE status IN ('QUEUING', 'RUNNING')"
    )
    _table(
        "run_outcomes",
        {"run_id": _ID, "step": _NAME, "outcome": sa.JSON},
        {},
        ["run_id", "step"],
        run_id="runs",
    )
    _table(
        "workers",
        {"id": _ID, "host": sa.String(255), "version": sa.String(64), "draining": sa.Boolean}
        | dict.fromkeys(["pid", "slots", "max_runs"], sa.Integer)
        | dict.fromkeys(["started_at", "seen_at", "lease_until"], sa.DateTime),
        {},
        ["id"],
    )


def _add_scheduling() -> None:
    _table(
        "timers",
        {"resource_id": _ID, "part": _NAME, "opened_at": sa.DateTime, "actor_name": _NAME},
        {"next_at": sa.DateTime, "look_at": sa.DateTime, "actor_id": _ID, "problem": sa.Text},
        ["resource_id", "part"],
        resource_id="resources",
    )
    _index("timers", "look_at")
    _table(
        "group_events",
        {"resource_id": _ID, "part": _NAME, "run_id": _ID, "task_id": _ID, "succeeded": sa.Boolean}
        | {"business_time": sa.DateTime, "finished_at": sa.DateTime, "used": sa.Boolean},
        {},
        ["resource_id", "part", "run_id"],
        resource_id="resources",
    )
    _table(
        "backfills",
        {"id": _ID, "resource_id": _ID, "status": _WORD, "plan": sa.JSON}
        | {"keep_going": sa.Boolean, "actor_name": _NAME}
        | dict.fromkeys(["total", "queued", "parallel"], sa.Integer)
        | dict.fromkeys(["first_time", "last_time", "created_at", "resumed_at"], sa.DateTime),
        {"actor_id": _ID, "finished_at": sa.DateTime, "error": sa.Text},
        ["id"],
        resource_id="resources",
    )
    _index("backfills", "status")
    _index("backfills", "created_at")
    _table(
        "failing_tasks",
        {"resource_id": _ID, "since": sa.DateTime},
        {},
        ["resource_id"],
        resource_id="resources",
    )
