"""The page on the management API, from its own description."""

import io
import json
import runpy
import warnings
from contextlib import redirect_stdout
from typing import Any

from scripts.reference.markdown import prose, table

_INTRODUCTION = """# The management API

Paths are below `/api/v1`, but for `/healthz`, `/metrics`, `/lineage-events/…`, `/tasks/{taskId}` and
`/openapi/getTaskLineage`. Arguments in bold are required. A server's
`/openapi.json` has their types and meanings, and the replies.
See [Drive it from a program](../guides/automate.md#over-http) for signing in, paging, errors and limits."""


def page() -> list[str]:
    with redirect_stdout(io.StringIO()) as printed, warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*found in sys.modules")
        runpy.run_module("headwater.server.openapi", run_name="__main__")
    document = json.loads(printed.getvalue())
    by_tag: dict[str, list[tuple[str, str, str]]] = {}
    for path, methods in document["paths"].items():
        for method, operation in methods.items():
            route = f"`{method.upper()} {path.removeprefix('/api/v1')}`"
            meaning = f"{operation['summary'].capitalize()}. {prose(operation.get('description'))}"
            row = route, _arguments(operation, document["components"]["schemas"]), meaning
            by_tag.setdefault(operation["tags"][0], []).append(row)
    header = "Route", "Takes", "Does"
    return [
        _INTRODUCTION,
        *(block for tag, rows in by_tag.items() for block in (f"## {tag}", table(header, rows))),
    ]


def _arguments(operation: dict[str, Any], schemas: dict[str, Any]) -> str:
    query = {own["name"]: own["required"] for own in operation.get("parameters", ()) if own["in"] == "query"}
    parts = [f"Query: {_names(query)}."] if query else []
    for media, content in operation.get("requestBody", {}).get("content", {}).items():
        given = content.get("schema", {})
        reference = given.get("anyOf", [given])[0].get("$ref", "")
        body = schemas.get(reference.rpartition("/")[2], given)
        fields = {name: name in body.get("required", ()) for name in body.get("properties", ())}
        parts.append(f"Body: {_names(fields) or ('JSON' if media == 'application/json' else 'a file')}.")
    return " ".join(parts)


def _names(required: dict[str, bool]) -> str:
    return ", ".join(f"**`{name}`**" if needed else f"`{name}`" for name, needed in required.items())
