"""Opens a dataflow's sources, each once however many nodes read it."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

from headwater.connectors.duckdb.client import Client
from headwater.engine.context import StepContext
from headwater.engine.dataflow.in_place import parquet_file
from headwater.engine.dataflow.staging import Stage
from headwater.engine.endpoints import OpenSource, open_source, with_parameters
from headwater.engine.resuming import Resumption, checkpoint_name
from headwater.errors import within
from headwater.spec.endpoints import Source
from headwater.spec.nodes import Node, Read


class Opened(NamedTuple):
    position: int
    """Of the first node that reads it."""
    spec: Source
    source: OpenSource
    readers: list[str]
    written: Source


class Sources:
    def __init__(
        self,
        nodes: Mapping[int, Node],
        context: StepContext,
        stack: ExitStack,
        resumed: Callable[[Read, str], Resumption] | None = None,
    ) -> None:
        """`nodes` go by their positions in the definition. Closing `stack` lets the sources go.

        `resumed` finds a checkpoint by its name. Without it, every source is read whole.
        """
        self._opened: dict[str, Opened] = {}
        for position, node in nodes.items():
            if isinstance(node, Read):
                with within("nodes", position, "source"):
                    spec = with_parameters(node.source, context)
                    name = checkpoint_name(spec, context) if resumed else None
                start = resumed(node, name) if resumed and name else None
                with within("nodes", position, "source"):
                    key = spec.model_dump_json() + (node.name if start else "")
                    if key not in self._opened:
                        source = stack.enter_context(open_source(spec, context, start))
                        self._opened[key] = Opened(position, spec, source, [], node.source)
                    self._opened[key].readers.append(node.name)

    def __iter__(self) -> Iterator[Opened]:
        return iter(self._opened.values())

    def files(self) -> list[Path]:
        """Those that the database should be able to read in place."""
        return [file for opened in self if (file := parquet_file(opened.source))]

    def stages(self, client: Client) -> dict[str, Stage]:
        """An empty stage for each read node."""
        stages: dict[str, Stage] = {}
        for opened in self:
            with within("nodes", opened.position, "source"):
                stage = Stage(client, f"source: {opened.readers[0]}", opened.source)
            stages |= dict.fromkeys(opened.readers, stage)
        return stages
