"""MATCH_RECOGNIZE."""

import re
from dataclasses import replace

from sqlglot import exp

from headwater.lineage.relations import Aggregate, Filter, Output, Project, Relation, Sort
from headwater.lineage.sql.columns import Source
from headwater.lineage.sql.expressions import Expressions
from headwater.lineage.sql.scope import Scope


def match_recognize(node: exp.Expr, scope: Scope, expressions: Expressions) -> Relation:
    """Partitions group the rows, their order decides the matches, and definitions pick the rows."""
    habits, frame, args = scope.context.habits, scope.frame, node.args
    # A pattern variable qualifies the columns of the input.
    words = {*re.findall(r"\w+", node.args["pattern"].name if args.get("pattern") else "")}
    words |= {name.name for subset in args.get("subset") or () for name in subset.find_all(exp.Identifier)}
    variables = tuple(Source((key,), frame.columns, True) for key in sorted(map(habits.key, words)))
    scope = replace(scope, frame=frame._replace(sources=variables + frame.sources))

    partitions = args.get("partition_by") or ()
    order = args["order"].expressions if args.get("order") else ()
    rows: Relation = Aggregate(frame.relation, tuple(expressions.key(key, scope) for key in partitions))
    rows = Sort(rows, tuple(expressions.key(key, scope) for key in order))
    for definition in args.get("define") or ():
        rows = Filter(rows, expressions.conditions(definition, scope))

    measures = []
    for measure in args.get("measures") or ():
        item = measure.this if isinstance(measure, exp.MatchRecognizeMeasure) else measure
        name = habits.spell(item.args["alias"]) if item.alias else item.name
        measures.append(Output(name, expressions.value(item, scope)))
    if not node.text("rows").upper().startswith("ALL"):
        keys = (Output(key.name, expressions.value(key, scope)) for key in partitions)
        return Project((rows,), (*keys, *measures))
    if habits.grammars[0] == "snowflake":
        return Project((rows,), (*frame.columns.outputs, *measures))
    leading = [
        habits.key((key.this if isinstance(key, exp.Ordered) else key).name) for key in (*partitions, *order)
    ]
    first = [output for key in dict.fromkeys(leading) for output in frame.columns.named(key)]
    rest = [output for output in frame.columns.outputs if habits.key(output.name) not in leading]
    return Project((rows,), (*first, *measures, *rest))
