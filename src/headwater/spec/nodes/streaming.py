"""The nodes of a stream."""

from typing import Literal

from headwater.spec.base import Name
from headwater.spec.nodes.base import Node
from headwater.spec.registry import Family
from headwater.spec.stream_tables import StreamSource, StreamTarget


class StreamRead(Node):
    """Read a topic, a table, its changes, or files."""

    type: Literal["read"] = "read"
    source: StreamSource


class StreamWrite(Node):
    """Write rows to a topic, a table or a folder."""

    type: Literal["write"] = "write"
    input: Name
    target: StreamTarget


STREAM_NODES: Family[Node] = Family("node", "type", StreamRead, StreamWrite)
