"""Headwater: data integration with column lineage on every run.

What `__all__` lists is the public API; the rest is private. Each name is imported when first used.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from headwater.errors import BuildError, ConnectionFailed, DefinitionError, DirtyLimitExceeded, HeadwaterError
from headwater.version import __version__

if TYPE_CHECKING:
    from headwater import plugins
    from headwater.control.api import apply, copy, dirty_rows, run
    from headwater.store.records import RunRecord, StepRecord

__all__ = [
    "BuildError",
    "ConnectionFailed",
    "DefinitionError",
    "DirtyLimitExceeded",
    "HeadwaterError",
    "RunRecord",
    "StepRecord",
    "__version__",
    "apply",
    "copy",
    "dirty_rows",
    "plugins",
    "run",
]


def __getattr__(name: str) -> Any:
    if name == "plugins":
        return import_module("headwater.plugins")
    if name in __all__:
        return getattr(
            import_module("headwater.store.records" if name.endswith("Record") else "headwater.control.api"),
            name,
        )
    raise AttributeError(f"module 'headwater' has no attribute '{name}'")
