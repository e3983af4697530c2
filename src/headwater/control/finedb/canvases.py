"""Workflows and streams as FineDataLink draws them: components, some of which hold nodes."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from headwater.control.finedb.declaring import id_of, written
from headwater.control.finedb.snapshot import Snapshot
from headwater.spec.file_steps import FileTransfer
from headwater.spec.flow_steps import Assign, every_step
from headwater.spec.kinds import JOB
from headwater.spec.nodes import Node
from headwater.spec.steps import Copy, Dataflow, Step
from headwater.spec.streams import Stream
from headwater.spec.workflows import Workflow
from headwater.store.resources import StoredResource

DEVELOPMENT = "development"
_CONTAINERS = (Copy, Dataflow, FileTransfer, Assign)


@dataclass(frozen=True)
class _Node:
    name: str
    type: str
    config: Mapping[str, Any]
    upstream: Sequence[str] = ()
    """What it reads is the `source` of its config, and what it writes the `target`."""


@dataclass(frozen=True)
class _Component:
    task: StoredResource
    step: Step
    pid: str
    nodes: Sequence[_Node] | None
    """None for one that is no container."""

    @property
    def id(self) -> str:
        return id_of(self.task.id, self.step.name)

    def row(self) -> dict[str, Any]:
        return {
            "work_flow_id": self.task.id,
            "component_id": self.id,
            "pid": self.pid,
            "work_version": DEVELOPMENT,
            "component_type": self.step.type.upper(),
            "name": self.step.name,
            "execute_logic": "AND" if self.step.wait_for == "all" else "OR",
            "disabled": self.step.disabled,
            "note": self.step.description,
            "parameters": [],
        }

    def row_of(self, node: _Node) -> dict[str, Any]:
        own = {"node_id": id_of(self.id, node.name), "node_type": node.type.upper(), "name": node.name}
        given = {"disabled": node.config.get("disabled", False), "note": node.config.get("description", "")}
        return self.row() | own | given | {"execute_logic": "AND", "pid": self.id, "config": node.config}


def _as_nodes(nodes: Sequence[Node]) -> list[_Node]:
    return [_Node(node.name, node.type, written(node), node.upstream) for node in nodes]


def _nodes_of(step: Step) -> list[_Node] | None:
    if not isinstance(step, _CONTAINERS):
        return None
    if isinstance(step, Dataflow):
        return _as_nodes(step.nodes)
    fields, ends = written(step), (("source", "read", ()), ("target", "write", ("source",)))
    return [_Node(end, kind, {end: fields[end]}, after) for end, kind, after in ends if fields.get(end)]


def components_of(stored: StoredResource, task: Workflow | Stream) -> Iterator[_Component]:
    if isinstance(task, Workflow):
        for _, step, loop in every_step(task.steps):
            yield _Component(
                stored, step, id_of(stored.id, loop.name) if loop else stored.id, _nodes_of(step)
            )
        return
    sql = f"{JOB}: sql"
    nodes = _as_nodes(task.nodes) or [
        *(_Node(name, "read", {"source": written(own)}) for name, own in task.sources.items()),
        _Node(sql, "flink_sql", {"sql": task.text}, list(task.sources)),
        *(_Node(name, "write", {"target": written(own)}, [sql]) for name, own in task.targets.items()),
    ]
    yield _Component(stored, Step(name=JOB, type="stream"), stored.id, nodes)


def drawn_tasks(
    snapshot: Snapshot, *, deployed: bool = False
) -> Iterator[tuple[StoredResource, Workflow | Stream]]:
    yield from snapshot.defined(Workflow, deployed=deployed)
    yield from snapshot.defined(Stream, deployed=deployed)


def components(snapshot: Snapshot, *, deployed: bool = False) -> Iterator[_Component]:
    for stored, task in drawn_tasks(snapshot, deployed=deployed):
        if stored.in_force or not deployed:
            yield from components_of(stored, task)
