from typing import Literal

from headwater import plugins
from headwater_lockbox.boxes import Lockbox, opened


class Shred(plugins.Step):
    """Remove a table from a lockbox."""

    type: Literal["lockbox_shred"] = "lockbox_shred"
    connection: plugins.Name
    table: str


@plugins.step(Shred)
def shred(step: Shred, context: plugins.StepContext) -> None:
    spec = context.connection(step.connection, Lockbox)
    if box := opened(spec, step.table):
        context.committing()
        spec.file_of(step.table).unlink()
        context.log("INFO", f"shredded {len(box.rows)} rows of {step.table}")
