"""The rules that tasks share, as a run is handed them."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TypeAlias

from headwater.spec.base import Resource

SHARED_KINDS = ("check_rule", "cleaning_rule")


@dataclass(frozen=True)
class SharedRule:
    resource: Resource
    version: int | None
    """None for a draft or a file."""


SharedRules: TypeAlias = Mapping[tuple[str, str], SharedRule]
"""By kind and name."""
