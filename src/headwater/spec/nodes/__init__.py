"""The nodes of a dataflow."""

from headwater.spec.nodes import base, cleaning, code, columns, combining, documents, rows, summaries
from headwater.spec.nodes.base import Node, Read, Write
from headwater.spec.registry import Family

__all__ = ["NODES", "Node", "Read", "Write"]

NODES: Family[Node] = Family(
    "node",
    "type",
    *(base.Read, base.Write),
    *(columns.Select, columns.Cast, columns.Compute, columns.MapValues, columns.FillNulls),
    *(columns.SplitColumns, columns.MergeColumns, cleaning.Clean),
    *(rows.Filter, rows.Sort, rows.Limit, rows.Distinct, rows.SplitRows, rows.Unpivot),
    *(summaries.Aggregate, summaries.Window, summaries.Pivot),
    *(combining.Join, combining.Union, combining.Compare),
    *(documents.ParseJson, documents.ParseXml, documents.BuildJson),
    *(code.SqlNode, code.PythonNode),
)
