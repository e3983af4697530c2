"""What an outside package needs to add a connector, an operator or a step. See docs/extending.md.

The engine's own protocols stay private, and free to change: these are adapted to them.
"""

from headwater.connectors.cancellation import Cancellation
from headwater.connectors.protocols import Refused
from headwater.errors import BuildError, ConnectionFailed, HeadwaterError
from headwater.plugins.models import Connection
from headwater.plugins.protocols import (
    Listable,
    Load,
    Readable,
    Reader,
    ReadRequest,
    Scope,
    Since,
    StepContext,
    Table,
    Testable,
    Writable,
    Writer,
)
from headwater.plugins.registering import connector, operator, step
from headwater.spec.base import Late, LocalPath, Model, Name, Sql
from headwater.spec.nodes import Node
from headwater.spec.steps import Step

__all__ = [
    "BuildError",
    "Cancellation",
    "Connection",
    "ConnectionFailed",
    "HeadwaterError",
    "Late",
    "Listable",
    "Load",
    "LocalPath",
    "Model",
    "Name",
    "Node",
    "ReadRequest",
    "Readable",
    "Reader",
    "Refused",
    "Scope",
    "Since",
    "Sql",
    "Step",
    "StepContext",
    "Table",
    "Testable",
    "Writable",
    "Writer",
    "connector",
    "operator",
    "step",
]
