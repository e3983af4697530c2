"""Lineage as it travels in a Flink job's graph, among the job's parameters."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace

from headwater.lineage.model import Lineage
from headwater.lineage.openlineage import Dataset

KEY = "headwater.lineage"
FORMAT = 1
MOST_BYTES = 4_000_000
"""A job's description goes to each TaskManager in one message, which holds 10 MB."""


@dataclass(frozen=True)
class Payload:
    namespace: str
    name: str
    """These two name the job in events."""
    is_batch: bool
    lineage: Lineage
    datasets: Mapping[str, Dataset]
    """By the tables' ids."""


def packed(payload: Payload) -> str:
    text = _text(payload)
    if len(text) <= MOST_BYTES:
        return text
    whole = payload.lineage
    reason = f"its {len(whole.columns):,} edges are too many to travel with the job"
    return _text(replace(payload, lineage=Lineage.unavailable(reason, whole.tables, whole.targets)))


def _text(payload: Payload) -> str:
    datasets = {table: asdict(dataset) for table, dataset in payload.datasets.items()}
    parts = vars(payload) | {"lineage": payload.lineage.to_json(), "datasets": datasets}
    return json.dumps({"format": FORMAT, **parts}, separators=(",", ":"))


def unpacked(text: str) -> Payload:
    """Raises ValueError with the reason. Anyone who can submit a job may have written the text."""
    try:
        data = json.loads(text)
        if data["format"] > FORMAT:
            raise ValueError("it was written by a newer Headwater")
        datasets = {
            table: Dataset(own["namespace"], own["name"], tuple((name, kind) for name, kind in own["fields"]))
            for table, own in data["datasets"].items()
        }
        lineage = Lineage.from_json(data["lineage"])
        return Payload(str(data["namespace"]), str(data["name"]), bool(data["is_batch"]), lineage, datasets)
    except (KeyError, TypeError, AttributeError, RecursionError, json.JSONDecodeError):
        raise ValueError("it is damaged") from None
