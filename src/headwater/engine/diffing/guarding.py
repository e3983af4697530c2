"""What a repair must not do to a table that a replication writes."""

from collections.abc import Mapping

from headwater.connectors.protocols import REPLACED
from headwater.engine.diffing.pairing import Pairing
from headwater.engine.replication.checkpoints import checkpoint_of
from headwater.errors import Conflict


def is_replicated(checkpoints: Mapping[str, str], pairing: Pairing) -> bool:
    """Raises if the repair would undo the replication's work, or the replication would repeat it."""
    states = [
        checkpoint_of(text)
        for name, text in checkpoints.items()
        if name.startswith("replication ") and text != REPLACED
    ]
    target, key = pairing.target, {pairing.pairs[n].target.name for n in pairing.key}
    for state in states:
        if state.loading:
            raise Conflict(f"a first load of {target} is under way; repair it when that has ended")
        if not state.key:
            raise Conflict(
                f"a replication writes {target} with no key, so it would repeat changes that a repair "
                "has made already. Copy the table afresh"
            )
        if key != {state.columns.get(name) for name in state.key}:
            raise Conflict(f"a replication writes {target} by {', '.join(state.key)}; repair it by that key")
        if state.marks and not target.mark:
            raise Conflict(
                f"a replication marks the deleted rows of {target}, and a repair would remove them; "
                "name the column of the mark"
            )
    if len(states) > 1 and not target.shard:
        raise Conflict(
            f"several tables are replicated into {target}, and a repair would remove the rows of the "
            "others; name the shard. If the others are gone, copy the table afresh"
        )
    return bool(states)
