"""What every node has, and the nodes at the ends of a dataflow."""

from collections.abc import Set
from typing import Annotated, Literal, Self

from pydantic import Field

from headwater.spec.base import Model, Name, Note
from headwater.spec.endpoints import Source, Target

Columns = Annotated[list[str], Field(min_length=1)]
Filled = Annotated[str, Field(min_length=1)]


class Node(Model):
    """A node takes its rows from the nodes named in its field `input` or `inputs`."""

    name: Name
    """By which other nodes take its rows."""
    type: str
    description: Note = ""
    """A note."""
    disabled: bool = False
    """It is left out, and so are the nodes after it and those that would feed only these. It is never
    bypassed, so disabling a filter lets no row through. A `union` goes on with its other inputs, and at least
    one `write` must be left. A preview shows such a node as if it were not left out.
    """

    @property
    def is_local(self) -> bool:
        """It runs users' code on Headwater's own machine, which takes a permission."""
        return False

    @property
    def upstream(self) -> list[str]:
        single = getattr(self, "input", None)
        return [single] if single else list(getattr(self, "inputs", ()))

    def without(self, left_out: Set[str]) -> Self | None:
        """As it runs when these nodes do not. None if it cannot."""
        return self if left_out.isdisjoint(self.upstream) else None


class OneInput(Node):
    input: Name
    """The node that it takes rows from."""


class Read(Node):
    """Read a table, query or file."""

    type: Literal["read"] = "read"
    source: Source
    """What is read."""


class Write(OneInput):
    """Write rows to a table or file, atomically."""

    type: Literal["write"] = "write"
    target: Target
    """Where the rows go."""
