"""Appends OpenLineage events to a file, one JSON line each."""

import json
import threading
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from headwater.errors import DefinitionError


class EventFile:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._lock = threading.Lock()
        try:
            path.open("ab").close()
        except OSError as error:
            raise DefinitionError(f"cannot write events to {path}: {error.strerror}") from None

    def emit(self, event: Mapping[str, Any]) -> None:
        line = json.dumps(event, ensure_ascii=False).encode(errors="replace") + b"\n"
        with self._lock, self._path.open("ab") as file:
            file.write(line)
