"""The lineage that runs have recorded."""

from collections.abc import Iterator
from datetime import datetime

from sqlalchemy import Connection, select

from headwater.lineage.model import Lineage
from headwater.store.formats import readable
from headwater.store.tables import run_steps, runs

_MOST_RUNS = 20


def of_version(
    connection: Connection, resource_id: str, version: int
) -> Iterator[tuple[str, str, datetime, Lineage]]:
    """For each step that one of its last runs has planned, the newest: its name, run, time and lineage."""
    own = runs.c.resource_id == resource_id, runs.c.version == version, runs.c.trigger != "replay"
    last = (
        select(*runs.c["id", "started_at"]).where(*own).order_by(runs.c.started_at.desc()).limit(_MOST_RUNS)
    )
    seen: set[str] = set()
    for run_id, time in connection.execute(last).all():
        planned = run_steps.c.run_id == run_id, run_steps.c.lineage.is_not(None)
        if set(connection.scalars(select(run_steps.c.name).where(*planned))) <= seen:
            continue
        for name, stored in connection.execute(select(*run_steps.c["name", "lineage"]).where(*planned)).all():
            if name not in seen:
                seen.add(name)
                yield name, run_id, time, Lineage.from_json(readable(stored))
