"""The JSON that the store keeps. Each document says which version of its format it has."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from headwater.errors import HeadwaterError
from headwater.spec.base import filled_in
from headwater.spec.definitions import Definition, Origin, define

FORMAT = 1


def versioned(**fields: Any) -> dict[str, Any]:
    return {"format": FORMAT, **fields}


def readable(stored: Mapping[str, Any]) -> Mapping[str, Any]:
    if stored["format"] > FORMAT:
        raise HeadwaterError("this was stored by a newer Headwater; upgrade to read it")
    return stored


def fields_in(stored: Mapping[str, Any]) -> dict[str, Any]:
    """What `versioned` was given."""
    return {name: value for name, value in readable(stored).items() if name != "format"}


def pack_definition(definition: Definition) -> dict[str, Any]:
    """Without its secrets."""
    origin = definition.origin
    written = {"yaml": definition.text, "unfinished": definition.unfinished}
    fields = {name: value for name, value in written.items() if value}
    return versioned(document=definition.document(), file=origin.file, lines=dict(origin.lines), **fields)


def pack_for_run(definition: Definition, connection_ids: Mapping[str, str]) -> dict[str, Any]:
    return pack_definition(replace(definition, text=None)) | {"connection_ids": dict(connection_ids)}


def connection_ids_in(stored: Mapping[str, Any]) -> Mapping[str, str] | None:
    """Of a run. None if its record has only their names."""
    return readable(stored).get("connection_ids")


def document_in(stored: Mapping[str, Any], control: Mapping[str, Any] | None = None) -> dict[str, Any]:
    """`control` is what was changed in a version's since it was deployed."""
    document = dict(readable(stored)["document"])
    return document | {"control": {**document.get("control", {}), **control}} if control else document


def unpack_definition(stored: Mapping[str, Any], secrets: Mapping[str, str]) -> Definition:
    stored = readable(stored)
    definition = define(filled_in(stored["document"], secrets), Origin(stored["file"], stored["lines"]))
    return replace(definition, text=stored.get("yaml"), unfinished=stored.get("unfinished", False))
