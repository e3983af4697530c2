"""A diagram in the shapes, and under the names, that callers of the collector and of Dinky expect."""

from collections import Counter
from dataclasses import dataclass
from datetime import datetime
from typing import Literal, TypeAlias

from headwater.control.exchange.collecting import Collected
from headwater.control.exchange.diagrams import Diagram
from headwater.lineage.model import Role, Status, Subtype
from headwater.store.graph.parts import Completeness

TaskStatus: TypeAlias = Literal["SUCCESS", "PARTIAL", "FAILED"]
_TASK_STATUSES: dict[Status, TaskStatus] = {
    Status.COMPLETE: "SUCCESS",
    Status.PARTIAL: "PARTIAL",
    Status.UNAVAILABLE: "FAILED",
}


@dataclass(frozen=True)
class CollectorColumn:
    id: str
    name: str
    childrenCnt: int


@dataclass(frozen=True)
class CollectorNode:
    id: str
    name: str
    columns: list[CollectorColumn]
    hasUpstream: bool
    hasDownstream: bool
    childrenCnt: int


@dataclass(frozen=True)
class CollectorLink:
    """From the column `u` of the node `relU`. Between untraced tables, it has no columns."""

    id: str
    relU: str
    relV: str
    u: str | None = None
    v: str | None = None
    transform: str = ""
    role: Role | None = None
    subtype: Subtype | None = None


@dataclass(frozen=True)
class CollectorGraph:
    nodes: list[CollectorNode]
    links: list[CollectorLink]


@dataclass(frozen=True)
class CollectorTask:
    taskId: int
    taskName: str
    taskStatus: TaskStatus
    taskLog: str
    """Its issues, one to a line."""
    lineageGraph: CollectorGraph


@dataclass(frozen=True)
class CollectorReply:
    code: int
    message: str
    data: CollectorTask


@dataclass(frozen=True)
class DinkyColumn:
    name: str
    title: str


@dataclass(frozen=True)
class DinkyTable:
    id: str
    name: str
    columns: list[DinkyColumn]


@dataclass(frozen=True)
class DinkyRelation:
    id: str
    srcTableId: str
    tgtTableId: str
    srcTableColName: str
    tgtTableColName: str
    role: Role
    subtype: Subtype


@dataclass(frozen=True)
class DinkyLineage:
    tables: list[DinkyTable]
    relations: list[DinkyRelation]
    status: Completeness
    issues: list[str]


@dataclass(frozen=True)
class DinkyReply:
    code: int
    success: bool
    msg: str
    time: str
    data: DinkyLineage


def collector_reply(task: Collected) -> CollectorReply:
    diagram, ids = task.diagram, task.diagram.ids
    links = []
    for number, edge in enumerate(diagram.edges, len(ids) + 1):
        source, target = (str(edge.source_table), str(edge.source_column)), edge[:2]
        ends = ids[source[0]], ids[target[0]], ids[source], ids[target]
        transform = "" if edge.subtype is Subtype.IDENTITY else edge.expression
        links.append(CollectorLink(str(number), *ends, transform, edge.role, edge.subtype))
    for number, pair in enumerate(diagram.untraced, len(ids) + len(links) + 1):
        links.append(CollectorLink(str(number), ids[pair.source], ids[pair.target]))
    pairs = {pair for link in links for pair in ((link.relU, link.relV), (link.u, link.v))}
    children, fed = Counter(source for source, _ in pairs), {target for _, target in pairs}
    nodes = []
    for table, name in diagram.names.items():
        own = ids[table]
        columns = [CollectorColumn(ids[table, c], c, children[ids[table, c]]) for c in diagram.columns[table]]
        nodes.append(CollectorNode(own, name, columns, own in fed, own in children, children[own]))
    status, log = _TASK_STATUSES[diagram.status], "\n".join(_issues(diagram))
    return CollectorReply(
        200, "success", CollectorTask(task.number, task.name, status, log, CollectorGraph(nodes, links))
    )


def dinky_reply(diagram: Diagram) -> DinkyReply:
    ids = diagram.ids
    tables = [
        DinkyTable(ids[table], name, [DinkyColumn(column, column) for column in diagram.columns[table]])
        for table, name in diagram.names.items()
    ]
    relations = [
        DinkyRelation(str(number), ids[str(source)], ids[target], str(read), written, role, subtype)
        for number, (target, written, source, read, role, subtype, *_) in enumerate(diagram.edges, 1)
    ]
    lineage = DinkyLineage(tables, relations, diagram.status.value, _issues(diagram))
    return DinkyReply(0, True, "success", f"{datetime.now():%Y-%m-%d %H:%M:%S}", lineage)


def _issues(diagram: Diagram) -> list[str]:
    return [f"line {own.line}: {own.message}" if own.line else own.message for own in diagram.issues]
