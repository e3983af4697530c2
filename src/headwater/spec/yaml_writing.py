"""A definition as the YAML that reads back to it."""

import io
from collections.abc import Mapping
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.scalarstring import DoubleQuotedScalarString, LiteralScalarString

from headwater.errors import FieldPath
from headwater.spec import placeholders
from headwater.spec.yaml_files import is_final

_FIRST = ("kind", "name", "type", "description")
_LAYOUT = str.maketrans("", "", "\n\t\u3000")


def to_yaml(document: Mapping[str, Any]) -> str:
    def written(value: Any, path: FieldPath) -> Any:
        if isinstance(value, Mapping):
            # Only in a resource, a step or a node: elsewhere the keys are users' and keep their order.
            is_member = not path or (
                len(path) > 1 and path[-2] in ("steps", "nodes") and isinstance(path[-1], int)
            )
            keys = [*(key for key in _FIRST if is_member and key in value), *value]
            return {_quoted(key): written(value[key], (*path, key)) for key in keys}
        if isinstance(value, list):
            return [written(item, (*path, index)) for index, item in enumerate(value)]
        if not isinstance(value, str):
            return value
        text = placeholders.escape(value) if is_final(path, document.get("kind")) else value
        return LiteralScalarString(text) if _fits_a_block(text) else _quoted(text)

    yaml = YAML(pure=True)
    yaml.width = 1 << 30
    yaml.indent(mapping=2, sequence=4, offset=2)
    yaml.dump(written(document, ()), text := io.StringIO())
    return text.getvalue()


def _quoted(text: str) -> str:
    return text if text.isprintable() else DoubleQuotedScalarString(text)


def _fits_a_block(text: str) -> bool:
    """A block keeps lines as they are only if they hold plain characters, and no blanks stand around them."""
    lines = text.removesuffix("\n")
    return "\n" in text and lines == lines.strip() != "" and lines.translate(_LAYOUT).isprintable()
