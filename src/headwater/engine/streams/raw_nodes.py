"""A node in Flink's own SQL. Only the planner knows its columns."""

import re
from collections.abc import Sequence

from headwater.connectors.flink.planner import Planner
from headwater.connectors.flink.programs import Statement, statements_in
from headwater.connectors.flink.session import open_session
from headwater.engine.dataflow.staging import refuse_alike
from headwater.engine.streams.programs import program_of
from headwater.engine.streams.tables.declaring import Tables
from headwater.engine.streams.translation.rows import Rows
from headwater.errors import BuildError, FieldPath, within
from headwater.spec.nodes.streaming import FlinkSql
from headwater.sql.dialects import FLINK
from headwater.sql.substitution import substitute
from headwater.sql.tables import Column, Table
from headwater.sql.types import LogicalType, parse_type

_TYPE = re.compile(r"(\w+)(\(\d+(?:, \d+)?\))?(?: NOT NULL)?(?: \*\w+\*)?")
_UNSIZED = {
    **dict.fromkeys(("CHAR", "VARCHAR", "STRING"), "text"),
    **dict.fromkeys(("BINARY", "VARBINARY", "BYTES"), "binary"),
    **{name: name for name in "BOOLEAN TINYINT SMALLINT INT BIGINT DOUBLE DATE".split()},
    "FLOAT": "real",
}
_SIZED = {"DECIMAL": "decimal", "TIME": "time", "TIMESTAMP": "timestamp", "TIMESTAMP_LTZ": "timestamptz"}


def raw_view(
    node: FlinkSql, path: FieldPath, before: Sequence[Statement], tables: Tables, planner: Planner
) -> tuple[str, Rows]:
    """Its query with parameters in place, and its rows. `before` are the statements of the earlier nodes."""
    context, path = tables.context, (*path, "query")
    with within(*path):
        found = list(statements_in(substitute(node.query, context.parameters, FLINK), path))
    fault = BuildError("expected one query, such as SELECT … FROM an input", path=path)
    if len(found) != 1 or not re.match(r"(?i)\(|(SELECT|WITH|VALUES)\b", found[0].sql):
        raise fault
    program = program_of(
        node.name,
        [*tables.statements, *before, *found],
        context,
        is_batch=tables.is_batch,
        systems=tables.systems,
        secrets=tables.secrets,
    )
    with open_session(planner, program, context.cancellation, is_trial=True) as session:
        if not session.queries:
            raise fault
        columns = session.columns(session.queries[0])
    with within(*path):
        refuse_alike([name for name, _ in columns])
        table = Table(tuple(Column(name, _logical(name, spelt)) for name, spelt in columns))
    time = next((name for name, spelt in columns if spelt.endswith("*ROWTIME*")), None)
    return found[0].sql, Rows(FLINK.quote(node.name), table, time=time)


def _logical(name: str, spelt: str) -> LogicalType:
    found = _TYPE.fullmatch(spelt)
    if found and found[1] in _UNSIZED:
        return parse_type(_UNSIZED[found[1]])
    if found and found[1] in _SIZED:
        return parse_type(_SIZED[found[1]] + (found[2] or ""))
    raise BuildError(
        f'column "{name}" is {spelt}, which a node cannot give; take it apart, or make JSON of it'
    )
