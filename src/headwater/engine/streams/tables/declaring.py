"""Gathers the tables of one job."""

from dataclasses import dataclass, field

from headwater.connectors.flink.programs import Statement
from headwater.engine.context import StepContext
from headwater.errors import FieldPath
from headwater.lineage.openlineage import Dataset
from headwater.spec.stream_tables import StreamSource, StreamTarget
from headwater.sql.tables import Table

PROCESSING_TIME = "headwater_proctime"
"""Each source's last column, for `FOR SYSTEM_TIME AS OF`. It is not in the `Table` that is given."""


@dataclass
class Tables:
    """Each is declared under the name that the SQL knows it by. Errors have the path that is given."""

    context: StepContext
    identity: str
    """Of the stream. It names what the stream keeps outside, such as its topics and transactions."""
    is_batch: bool
    is_trial: bool
    """Nothing outside is made or changed."""
    dirty_folder: str | None = None
    """As the cluster reaches it. With one, rows that cannot be read go there and do not fail the job."""
    statements: list[Statement] = field(default_factory=list)
    """They come before the job's own."""
    inserts: list[Statement] = field(default_factory=list)
    """Of dirty rows. They come after the job's own."""
    systems: set[str] = field(default_factory=set)
    """Keys of `JARS`."""
    secrets: list[str] = field(default_factory=list)
    datasets: dict[str, Dataset] = field(default_factory=dict)
    """By the names of Flink's tables, which may lie behind views."""
    unlisted: set[str] = field(default_factory=set)
    """The tables of dirty rows, which lineage leaves out."""

    def source(self, name: str, source: StreamSource, path: FieldPath) -> Table:
        raise NotImplementedError

    def target(self, name: str, target: StreamTarget, path: FieldPath, rows: Table | None = None) -> Table:
        """`rows` are what a node will write. The table that is given has just those columns, in order."""
        raise NotImplementedError
