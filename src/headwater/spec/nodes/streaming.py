"""The nodes of a stream."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, ValidationInfo, model_validator

from headwater.spec.base import Late, Name, Sql, SqlText, invalid
from headwater.spec.clock import Duration, duration_of
from headwater.spec.nodes import NODES, columns, combining, documents, rows, summaries
from headwater.spec.nodes.base import Columns, Filled, Node, OneInput
from headwater.spec.nodes.on_flink import untranslatable
from headwater.spec.nodes.rows import SortKey
from headwater.spec.registry import Family
from headwater.spec.stream_tables import StreamSource, StreamTarget

_LENGTHS = {
    "tumble": ("size",),
    "hop": ("size", "every"),
    "cumulate": ("size", "every"),
    "session": ("gap",),
}
_INSTEAD = {"sort": "top", "limit": "top", "sql": "flink_sql", "python": "flink_sql"}


class StreamRead(Node):
    """Read a topic, a table, its changes, or files."""

    type: Literal["read"] = "read"
    source: StreamSource
    """What is read."""


class StreamWrite(OneInput):
    """Write rows to a topic, a table or a folder."""

    type: Literal["write"] = "write"
    target: StreamTarget
    """Where the rows go."""


class TimeWindow(OneInput):
    """Give one row for each group in each span of time, once the watermark has passed its end.

    It gives `window_start`, `window_end`, the columns in `by`, and its `columns`. The bounds are wall times,
    for a `timestamptz` in the stream's `timezone`. A window's rows come once, and a row that is later than
    that is left out.
    """

    type: Literal["time_window"] = "time_window"
    window: Literal["tumble", "hop", "cumulate", "session"] = "tumble"
    """Spans that follow one another, that overlap, that grow from one start, or that end at a pause. A
    `session` is not for batch mode.
    """
    size: Late[Duration | None] = None
    """How long a window is, unless it is a session. It is a whole number of times `every`."""
    every: Late[Duration | None] = None
    """How often a hop starts, or by how much a cumulating window grows."""
    gap: Late[Duration | None] = None
    """A session ends when its group has had no row for so long."""
    by: Late[list[str]] = Field(default_factory=list)
    """The columns that make a group."""
    columns: Annotated[dict[str, str], SqlText, Field(min_length=1)]
    """Each has a name and an aggregate, such as sum(amount)."""
    time_column: Filled | None = None
    """A column to add, with each window's last millisecond. A further `time_window` takes it for the rows'
    time.
    """

    @model_validator(mode="after")
    def _check(self) -> Self:
        for name in ("size", "every", "gap"):
            if name in _LENGTHS[self.window] and getattr(self, name) is None:
                raise invalid(f"a {self.window} window needs {name}", "window")
            if name not in _LENGTHS[self.window] and getattr(self, name) is not None:
                raise invalid(f"a {self.window} window takes no {name}", name)
        is_known = "${" not in f"{self.size}{self.every}"
        if self.size and self.every and is_known and duration_of(self.size) % duration_of(self.every):
            raise invalid(f"{self.size} is no whole number of times {self.every}", "every")
        return self


class Lookup(Node):
    """Add to each row the columns of a database's table, as it is when the row passes.

    It asks the database for each row, so it keeps no state, and a later change of the table changes no row.
    The database compares text keys, by its own collation.
    """

    type: Literal["lookup"] = "lookup"
    inputs: combining.Pair
    """The rows, then the `read` node of the table, which has no `changes_via`."""
    how: Late[Literal["left", "inner"]] = "left"
    """Whether a row with no match stays, or goes."""
    keys: Late[Columns]
    """The columns that must be equal."""
    right_keys: Late[Columns | None] = None
    """The keys' names in the table, in the same order, if they differ."""
    suffix: str = ""
    """Added to the name of a column of the table that the rows have too."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        combining.check_right_keys(self.keys, self.right_keys)
        return self


class Top(OneInput):
    """Keep the first rows of each group by an order: the latest of each key, or the ten greatest.

    A better row replaces one that was given, so the target needs a `key`, such as the columns in `by` and the
    rank.
    """

    type: Literal["top"] = "top"
    by: Late[list[str]] = Field(default_factory=list)
    """The columns that make a group."""
    order: Annotated[list[SortKey], Field(min_length=1)]
    """The columns to sort by. By the time, descending, it keeps the latest row of each group."""
    rows: Late[Annotated[int, Field(ge=1, le=1_000_000)]] = 1
    """How many rows each group keeps."""
    rank_column: Filled | None = None
    """A column to add, with each row's place in its group, from 1."""


class FlinkSql(Node):
    """Run one query in Flink's own SQL over the inputs.

    It serves for what no node does, such as `MATCH_RECOGNIZE` or an interval join, and takes the permission
    `local`. Flink's rules hold in it, so its integers overflow in silence. Its result can hold no array, map
    or row. Finding its columns takes Flink's planner, and so Java.
    """

    type: Literal["flink_sql"] = "flink_sql"
    inputs: Annotated[list[Name], Field(min_length=1)]
    """The nodes that it takes rows from."""
    query: Sql
    """One Flink query, in which each input is a table of its node's name."""

    @property
    def is_local(self) -> bool:
        return True


class _StreamNodes(Family[Node]):
    def validate(self, data: Any, info: ValidationInfo) -> Node:
        tag = data.get("type") if isinstance(data, dict) else None
        if any(model.model_fields["type"].default == tag for model in NODES) and tag not in self._models:
            hint = f"; see {_INSTEAD[tag]}" if tag in _INSTEAD else ""
            raise invalid(f"a stream cannot have a {tag} node{hint}", "type")
        node = super().validate(data, info)
        if isinstance(node, columns.FillNulls) and node.down:
            raise invalid("a stream's rows have no order to fill down by", "down")
        for path, message in () if isinstance(node, FlinkSql) else untranslatable(node):
            raise invalid(message, *path)
        return node


STREAM_NODES: Family[Node] = _StreamNodes(
    "node",
    "type",
    *(StreamRead, StreamWrite),
    *(columns.Select, columns.Cast, columns.Compute, columns.MapValues, columns.FillNulls),
    *(columns.SplitColumns, columns.MergeColumns),
    *(rows.Filter, rows.Distinct, Top, rows.SplitRows, rows.Unpivot),
    *(TimeWindow, summaries.Aggregate, summaries.Window, summaries.Pivot),
    *(Lookup, combining.Join, combining.Union),
    *(documents.ParseJson, FlinkSql),
)
