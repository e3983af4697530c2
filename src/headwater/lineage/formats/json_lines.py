"""One JSON object to a line: Headwater's own, or an OpenLineage event."""

import json
import uuid
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime

from headwater.lineage.model import Lineage
from headwater.lineage.openlineage import Dataset, Job, run_event
from headwater.lineage.renaming import renamed


def jsonl_lines(files: Iterable[tuple[str, Lineage]]) -> Iterator[str]:
    return (json.dumps({"file": file, **lineage.to_json()}) for file, lineage in files)


def openlineage_lines(
    files: Iterable[tuple[str, Lineage]], namespace: str, *, compact: bool
) -> Iterator[str]:
    """A COMPLETE event for each file. Its SQL is left out, since DDL may hold passwords."""
    for file, lineage in files:
        job = Job(namespace, file, str(uuid.uuid4()), "SCRIPT")
        located, datasets = _by_dataset(lineage)
        event = run_event(
            "COMPLETE", datetime.now(UTC), job, lineage=located, datasets=datasets, compact=compact
        )
        yield json.dumps(event)


def _by_dataset(lineage: Lineage) -> tuple[Lineage, dict[str, Dataset]]:
    """The same edges between datasets. One table may read several topics, and several tables one."""
    datasets: dict[str, Dataset] = {}
    ids: dict[str, list[str]] = {}
    for table, _, namespace, name in lineage.datasets:
        datasets[f"{namespace} {name}"] = Dataset(namespace, name)
        ids.setdefault(table, []).append(f"{namespace} {name}")
    return renamed(lineage, ids), datasets
