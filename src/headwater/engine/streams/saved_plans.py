"""A compiled plan as a file: Flink's own, with what it takes to run it again, and its lineage."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from headwater.connectors.flink.setup import VERSION
from headwater.errors import BuildError
from headwater.lineage.payload import Payload, packed, unpacked

FORMAT = 1


@dataclass(frozen=True)
class SavedPlan:
    plan: str
    definitions: Sequence[str]
    """Of the script's tables, functions and settings. It needs none of its views."""
    places: Mapping[str, list[str]]
    """Where the tables of connections were. Its lineage holds only while they are."""
    payload: Payload
    """Beside the plan, since Flink refuses one with keys that it does not know."""

    def text(self) -> str:
        parts = {
            "format": FORMAT,
            "flink": VERSION,
            "definitions": self.definitions,
            "places": self.places,
            "lineage": json.loads(packed(self.payload)),
            # As text, so that its decimals keep every digit.
            "plan": self.plan,
        }
        return json.dumps(parts, indent=1, ensure_ascii=False) + "\n"


def saved_plan_in(text: str, name: str, *, is_batch: bool) -> SavedPlan:
    try:
        data = json.loads(text)
        if data["format"] > FORMAT:
            raise BuildError(f"{name} was saved by a newer Headwater; upgrade to run it")
        definitions = [sql.strip() for sql in data["definitions"]]
        places = {table: [str(namespace), str(name)] for table, (namespace, name) in data["places"].items()}
        saved = SavedPlan(data["plan"].strip(), definitions, places, unpacked(json.dumps(data["lineage"])))
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        raise BuildError(
            f"{name} is not a plan that headwater streams compile has saved, or is damaged"
        ) from None
    if saved.payload.is_batch != is_batch:
        raise BuildError(f"{name} was compiled for mode {'batch' if saved.payload.is_batch else 'streaming'}")
    return saved
