"""A stored definition as the text that a bundle has of it."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from headwater.control.lifecycle.rewriting import rewritten, rewritten_document
from headwater.control.lifecycle.texts import yaml_of
from headwater.spec.bundles.blanks import blanking
from headwater.spec.bundles.sheets import unmarked
from headwater.spec.definitions import define
from headwater.spec.passwords.sure import blanked
from headwater.spec.yaml_text import with_comments, with_field
from headwater.spec.yaml_writing import to_yaml
from headwater.store.formats import document_in


def as_deployed(packed: Mapping[str, Any], control: Mapping[str, Any] | None) -> Mapping[str, Any]:
    """Its document, with the changes of its control."""
    document = document_in(packed, control)
    return define(document).document() if control else document


def with_control(packed: Mapping[str, Any], control: Mapping[str, Any] | None) -> Mapping[str, Any]:
    if not control:
        return packed
    document = as_deployed(packed, control)
    field = to_yaml({"kind": document["kind"], "control": document["control"]}).partition("\n")[2]
    text = packed.get("yaml") and with_field(packed["yaml"], "control", field)
    return {name: value for name, value in packed.items() if name != "yaml"} | {
        "document": document,
        **({"yaml": text} if text else {}),
    }


def blanked_document(document: Mapping[str, Any]) -> Mapping[str, Any]:
    return rewritten_document(document, blanking(document))


def without_secrets(packed: Mapping[str, Any]) -> Mapping[str, Any]:
    if "yaml" in packed:
        packed = {**packed, "yaml": with_comments(unmarked(packed["yaml"]), blanked)}
    return rewritten(packed, blanking(packed["document"]))


def text_of(packed: Mapping[str, Any], home: Path) -> str:
    """As it was written, wherever that is known to say the same."""
    return yaml_of(without_secrets(packed), home)
