"""Headwater: data integration with column lineage on every run.

What `__all__` lists is the public API; the rest is private. Each name is imported when first used.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from headwater.errors import (
    BuildError,
    Conflict,
    ConnectionFailed,
    DefinitionError,
    DirtyLimitExceeded,
    HeadwaterError,
    NotPassed,
)
from headwater.version import __version__

if TYPE_CHECKING:
    from headwater import plugins
    from headwater.control.api import apply, check_results, copy, diff, dirty_rows, run
    from headwater.control.lineage.api import lineage_of, lineage_of_files
    from headwater.control.replication.api import replicate
    from headwater.engine.diffing.model import TableDiff
    from headwater.lineage.model import Edge, Issue, Lineage, Role, Subtype
    from headwater.sql.flink import Flink
    from headwater.store.records import RunRecord, StepRecord

__all__ = [
    "BuildError",
    "Conflict",
    "ConnectionFailed",
    "DefinitionError",
    "DirtyLimitExceeded",
    "Edge",
    "Flink",
    "HeadwaterError",
    "Issue",
    "Lineage",
    "NotPassed",
    "Role",
    "RunRecord",
    "StepRecord",
    "Subtype",
    "TableDiff",
    "__version__",
    "apply",
    "check_results",
    "copy",
    "diff",
    "dirty_rows",
    "lineage_of",
    "lineage_of_files",
    "plugins",
    "replicate",
    "run",
]


_MODULES = {
    **dict.fromkeys(("apply", "check_results", "copy", "diff", "dirty_rows", "run"), "control.api"),
    **dict.fromkeys(("lineage_of", "lineage_of_files"), "control.lineage.api"),
    **dict.fromkeys(("Edge", "Issue", "Lineage", "Role", "Subtype"), "lineage.model"),
    **dict.fromkeys(("RunRecord", "StepRecord"), "store.records"),
    "replicate": "control.replication.api",
    "Flink": "sql.flink",
    "TableDiff": "engine.diffing.model",
}


def __getattr__(name: str) -> Any:
    if name == "plugins":
        return import_module("headwater.plugins")
    if name in _MODULES:
        return getattr(import_module(f"headwater.{_MODULES[name]}"), name)
    raise AttributeError(f"module 'headwater' has no attribute '{name}'")
