"""What is to be outlined. It is plain data, and goes to a child process."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

from headwater.connectors.protocols import DatasetName
from headwater.engine.context import PlanLineage
from headwater.lineage.catalog import KnownTable, Name
from headwater.spec.base import Resource
from headwater.spec.connections import Connection
from headwater.spec.global_parameters import GlobalParameter
from headwater.spec.quality.sharing import SharedRules

Outline: TypeAlias = Mapping[str, PlanLineage]
"""By the names that runs give the parts. What concerns no one part is under the empty name."""
Recall: TypeAlias = Callable[[DatasetName], Sequence[Sequence[str]]]
"""Gives the columns that a table was once seen with: each a name and a type, which may be empty."""


@dataclass(frozen=True)
class Subject:
    owner: str
    """Versions of one task share it, and none of them sees what another writes."""
    resource: Resource


@dataclass(frozen=True)
class Commission:
    subjects: Sequence[Subject]
    connections: Mapping[str, Connection]
    """Any other is known only by its name."""
    parameters: Mapping[str, GlobalParameter] = field(default_factory=dict)
    faults: Mapping[str, str] = field(default_factory=dict)
    """Why some connections are not to be reached."""
    schemas: Mapping[Name, KnownTable] = field(default_factory=dict)
    is_offline: bool = False
    """Only local files and embedded databases are looked at."""
    rules: SharedRules = field(default_factory=dict)
    """They need no secrets."""
