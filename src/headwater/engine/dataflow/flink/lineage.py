"""The planner's edges run between staged files. As relations, they reach real sources and targets."""

from collections.abc import Mapping, Sequence

from headwater.connectors.flink.session import Session
from headwater.engine.dataflow.flink.files import POSITION
from headwater.engine.dataflow.flink.job import Job, Staged
from headwater.engine.streams.lineage import job_lineage
from headwater.errors import HeadwaterError
from headwater.lineage import relations
from headwater.lineage.model import ROW_SHAPING, Edge, Issue, Lineage, Role, Status, Subtype
from headwater.lineage.openlineage import Dataset
from headwater.lineage.relations import NO_TABLE, Located, Output, Placed, Project, Relation, Site, Use, Value
from headwater.spec.nodes import Write

_SYSTEM = {
    Subtype.CONSTANT: relations.CONSTANT,
    Subtype.GENERATED: relations.GENERATED,
    Subtype.AGGREGATION: relations.ROW_COUNT,
}


def planned_relations(
    session: Session, job: Job, scans: Mapping[str, Relation]
) -> tuple[dict[str, Relation], Sequence[Issue]]:
    """Of the nodes whose rows are written, given those of the read nodes."""
    # The id of a file is its bare name.
    known = {staged.name: Dataset("file", staged.name) for staged in (*job.sources, *job.results)}
    # An insert only hands a node's rows over, so what it does is nothing that a write node says.
    nodes = {
        job.plan.position[node.name]: node.name for node in job.plan.nodes if not isinstance(node, Write)
    }
    found = job_lineage(session, known, [staged.name for staged in job.repeats], nodes).lineage
    if found.status is Status.UNAVAILABLE:
        raise HeadwaterError("; ".join(issue.message for issue in found.issues))
    scans = {name: Located(scan, Site(node=name)) for name, scan in scans.items()}
    return {result.node: _relation(result, found, scans) for result in job.results}, found.issues


def _relation(result: Staged, found: Lineage, scans: Mapping[str, Relation]) -> Relation:
    def value(edge: Edge) -> Value:
        text = Placed(edge.expression, None, edge.node)
        if edge.role is Role.SYSTEM:
            return Value((_SYSTEM[edge.subtype],), text)
        scan = scans[edge.source_table or ""]
        use = Use(scan, scan.columns.index(edge.source_column), edge.subtype)
        return Value((use,), None if edge.subtype is Subtype.IDENTITY else text)

    edges = [e for e in found.columns if e.target_table == result.name and e.source_column != POSITION]
    shaping = {edge[2:6]: edge for edge in edges if edge.subtype in ROW_SHAPING}.values()

    def by(subtype: Subtype) -> tuple[Value, ...]:
        return tuple(value(edge) for edge in shaping if edge.subtype is subtype)

    def output(name: str) -> Output:
        own = [value(e) for e in edges if e.target_column == name and e.subtype not in ROW_SHAPING]
        # A value has one text, so each edge keeps its own in a column of its own.
        parts = Project((), tuple(Output("", part) for part in own))
        return Output(name, Value(tuple(Use(parts, n) for n in range(len(own))) or (relations.UNKNOWN,)))

    inputs = (
        *(scans[edge.source] for edge in found.tables if edge.target == result.name),
        relations.Join(NO_TABLE, NO_TABLE, by(Subtype.JOIN)),
        relations.Filter(NO_TABLE, by(Subtype.FILTER)),
        relations.Aggregate(NO_TABLE, by(Subtype.GROUP_BY)),
        relations.Sort(NO_TABLE, by(Subtype.SORT)),
    )
    return Project(inputs, tuple(map(output, result.table.names)))
