"""The YAML of a stored definition: as its author wrote it, wherever that is known to say the same."""

import json
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any

from headwater.errors import DefinitionError
from headwater.spec.yaml_files import load_texts
from headwater.spec.yaml_text import without_positions
from headwater.spec.yaml_writing import to_yaml


def yaml_of(packed: Mapping[str, Any], home: Path) -> str:
    """A client sends the text beside the document, and what is shown must be what runs."""
    text, document = packed.get("yaml"), packed["document"]
    is_true = text and (packed.get("unfinished") or _meaning(text, home) == json.dumps(document))
    return str(text) if is_true else to_yaml(document)


@lru_cache(maxsize=128)
def _meaning(text: str, home: Path) -> str | None:
    try:
        found = load_texts([("", text)], home)
    except DefinitionError:
        return None
    return json.dumps(found[0].document()) if len(found) == 1 else None


def reviewed(packed: Mapping[str, Any], home: Path) -> str:
    """What a diff shows."""
    return without_positions(yaml_of(packed, home))
