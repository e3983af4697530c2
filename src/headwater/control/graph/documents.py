"""Plans and the entries of the queue, as the store keeps them: JSON, compressed since edges repeat."""

import json
import zlib
from collections.abc import Mapping
from typing import Any

from headwater.engine.context import PlanLineage
from headwater.lineage.model import Lineage
from headwater.lineage.openlineage import Dataset
from headwater.store.formats import fields_in, versioned


def packed(**fields: Any) -> bytes:
    text = json.dumps(versioned(**fields), ensure_ascii=False, separators=(",", ":"))
    return zlib.compress(text.encode(errors="replace"), 1)


def unpacked(document: bytes | None) -> dict[str, Any]:
    return fields_in(json.loads(zlib.decompress(document))) if document else {}


def fields_of(plan: PlanLineage) -> dict[str, Any]:
    lineage = plan.lineage
    named = {*lineage.sources, *lineage.targets, *(edge.target_table for edge in lineage.computed)}
    datasets = {
        table: [own.namespace, own.name, own.fields]
        for table, own in sorted(plan.datasets.items())
        if table in named
    }
    return {"lineage": lineage.to_json(), "datasets": datasets, "sql": plan.sql}


def plan_in(fields: Mapping[str, Any]) -> PlanLineage:
    datasets = {
        table: Dataset(namespace, name, tuple((column, kind) for column, kind in columns))
        for table, (namespace, name, columns) in fields["datasets"].items()
    }
    return PlanLineage(Lineage.from_json(fields["lineage"]), datasets, fields["sql"])
