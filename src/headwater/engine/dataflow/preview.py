"""Shows one node of a dataflow that is still being built: its columns, their traces and its first rows."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack

from headwater.connectors.protocols import Detecting, ReadRequest
from headwater.connectors.values.text import to_text
from headwater.engine.context import StepContext
from headwater.engine.dataflow.database import database
from headwater.engine.dataflow.origins import NodeBinder, edges_into, edges_into_rows
from headwater.engine.dataflow.plan import Plan, reached_from
from headwater.engine.dataflow.previewed import Hop, Preview, PreviewColumn
from headwater.engine.dataflow.sources import Sources
from headwater.engine.transfer.dirty import DirtyRows
from headwater.errors import DefinitionError, suggestion, within
from headwater.lineage.model import Edge
from headwater.lineage.relations import Scan
from headwater.lineage.sql import BindError
from headwater.spec.definitions import bind
from headwater.spec.nodes import Node, Read, Write
from headwater.spec.nodes.cleaning import Clean
from headwater.spec.nodes.columns import Cast, MapValues, MergeColumns, Select, SplitColumns
from headwater.spec.nodes.disabling import rewired
from headwater.spec.nodes.documents import ParseJson, ParseXml
from headwater.spec.nodes.rows import SplitRows
from headwater.spec.parameters import Value, texts_in
from headwater.spec.placeholders import names_in

_BATCH_ROWS = 65_536
# Each gives at least a row for each row that it takes, from that row alone.
_ROW_BY_ROW = (
    Read,
    Select,
    Cast,
    Clean,
    MapValues,
    SplitColumns,
    MergeColumns,
    SplitRows,
    ParseJson,
    ParseXml,
)


def preview(nodes: Sequence[Node], name: str, context: StepContext, rows: int = 100) -> Preview:
    """Only this node and those upstream are compiled and run; a write node shows the rows that it is given.

    One that is left out is shown as it would be if it were not.

    With no `rows`, no source's rows are moved and no script runs. Otherwise a Python node runs its script,
    so the caller must check `is_local`. An error's path starts with `nodes` and the node's position.
    """
    shown, needed = _needed(rewired(nodes), name, context)
    with ExitStack() as stack:
        with ExitStack() as open_sources:
            sources = Sources(needed, context, open_sources)
            client = stack.enter_context(database(context, sources.files()))
            plan = Plan(client, needed, sources.stages(client), context)
            own = (opened.source.reader for opened in sources if shown in opened.readers)
            detected = [fact for reader in own if isinstance(reader, Detecting) for fact in reader.detected]
            if rows:
                enough = rows + 1 if all(isinstance(node, _ROW_BY_ROW) for node in needed.values()) else None
                dirty = DirtyRows(context.max_dirty, context.observer)
                plan = plan.filled(enough or _BATCH_ROWS, dirty, enough)
        reader = plan.reader(shown, rows + 1)
        columns = reader.describe({}).columns
        found: list[Sequence[str | None]] = []
        if rows:
            plan.materialise([shown], _BATCH_ROWS)
            with plan.computing(shown):
                for batch in reader.streams(ReadRequest(range(len(columns)), _BATCH_ROWS))[0]:
                    texts = map(to_text, batch.rows.columns, (column.type for column in columns))
                    found += zip(*(text.to_pylist() for text in texts), strict=True)
    issues: list[str] = []
    hops = {node.name: _hops(node, plan, issues) for node in reversed(plan.nodes)}
    described = [PreviewColumn(c.name, str(c.type), _trace(shown, c.name, hops)) for c in columns]
    return Preview(described, found[:rows], len(found) > rows, issues, detected)


def _needed(nodes: Sequence[Node], name: str, context: StepContext) -> tuple[str, dict[int, Node]]:
    """The node whose rows are shown; and it and those upstream, by position, with parameters in place."""
    wanted, needed = reached_from(name, nodes, Write), {}
    for position, node in enumerate(nodes):
        if node.name in wanted and not isinstance(node, Write):
            with within("nodes", position):
                needed[position] = _bound(node, context.parameters)
    own = next(node for node in nodes if node.name == name)
    return own.input if isinstance(own, Write) else name, needed


def _bound(node: Node, parameters: Mapping[str, Value]) -> Node:
    for path, text in texts_in(node):
        for name in names_in(text):
            try:
                with within(*path):
                    parameters[name]
            except KeyError:
                hint = suggestion(name, parameters)
                raise DefinitionError(f'no parameter "{name}".{hint}', path=path) from None
    return bind(node, parameters)


def _hops(node: Node, plan: Plan, issues: list[str]) -> list[Hop]:
    """The node's own edges, as if its inputs were stored tables."""
    if isinstance(node, Read):
        return []
    binder = NodeBinder()
    for name in node.upstream:
        binder.define(name, Scan(name, plan.tables[name].names))
    try:
        binder.bind(node, plan.query(node.name), plan.tables[node.name].names)
    except BindError as error:
        issues.append(f"node {node.name}: {error}")
        return []
    issues += (issue.message for issue in binder.issues)
    relation = binder.relations[node.name]
    own = edges_into(relation, node.name, relation.columns)
    of_rows = {edge[2:6] for edge in edges_into_rows(relation, node.name)}

    def hop(edge: Edge) -> Hop:
        column = None if edge[2:6] in of_rows else edge.target_column
        source = edge.source_column
        if edge.source_table and source and source not in plan.tables[edge.source_table].names:
            # A field of a struct stands for its column.
            source = max((n for n in plan.tables[edge.source_table].names if source.startswith(n)), key=len)
        return Hop(node.name, column, edge.source_table, source, edge.role, edge.subtype, edge.expression)

    return list(dict.fromkeys(map(hop, own)))


def _trace(node: str, column: str, hops: Mapping[str, Sequence[Hop]]) -> list[Hop]:
    """`hops` has each node before its inputs. What decides the rows of any of them bears on every column."""
    reached: set[tuple[str | None, str | None]] = {(node, column)}
    trace = []
    for own in hops.values():
        taken = [hop for hop in own if hop.column is None or (hop.node, hop.column) in reached]
        reached.update((hop.input, hop.input_column) for hop in taken)
        trace += taken
    return trace
