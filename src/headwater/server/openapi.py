"""The description of the API. `python -m headwater.server.openapi` prints it."""

import json
import re
import sys
from pathlib import Path
from typing import Any

from fastapi import FastAPI

from headwater.server.guard import COOKIE, DINKY_TOKEN

_SCHEMES = {
    "token": {"type": "http", "scheme": "bearer"},
    "session": {"type": "apiKey", "in": "cookie", "name": COOKIE},
}
_OF_OTHER_TOOLS = {
    "dinky": {"type": "apiKey", "in": "header", "name": DINKY_TOKEN},
    "basic": {"type": "http", "scheme": "basic", "description": "Any user, with a token as the password."},
}


def described(app: FastAPI) -> dict[str, Any]:
    document = app.openapi()
    document["components"]["securitySchemes"] = _SCHEMES | _OF_OTHER_TOOLS
    document["security"] = [{name: []} for name in _SCHEMES]
    schemas = document["components"]["schemas"]
    for name in _in_replies(document):
        # A reply has every field, also one with a default.
        if "properties" in schemas[name]:
            schemas[name]["required"] = list(schemas[name]["properties"])
    return document


def _in_replies(document: dict[str, Any]) -> set[str]:
    found: set[str] = set()
    waiting = [operation["responses"] for path in document["paths"].values() for operation in path.values()]
    while waiting:
        for name in set(re.findall(r'"#/components/schemas/([^"]+)"', json.dumps(waiting.pop()))) - found:
            found.add(name)
            waiting.append(document["components"]["schemas"][name])
    return found


if __name__ == "__main__":
    from headwater.control.runs.worker import Worker
    from headwater.control.settings import Settings
    from headwater.control.workspace import Workspace
    from headwater.server.app import create_app

    unopened = Workspace(Settings(Path()))
    sys.stdout.write(json.dumps(described(create_app(unopened, Worker(unopened))), indent=1) + "\n")
