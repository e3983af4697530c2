"""Reads a request within limits, before anything is made of it."""

import gzip
import json
import math
import re
import zlib
from io import BytesIO
from typing import Any

from fastapi import Request
from starlette.requests import ClientDisconnect

from headwater.errors import Cancelled, DefinitionError
from headwater.server.failures import TooLarge

MAX_BYTES = 4_000_000
MAX_OPEN_BYTES = 4_000
"""For a route that anyone may call."""
MAX_DEPTH = 60
MAX_VALUES = 200_000
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")


class CheckedRequest(Request):
    """Its body has been read, and holds only what a database can."""

    _content = b""
    _data: Any = None

    def leave_unread(self, most: int) -> None:
        """For a route that takes a file."""
        self._check_length(int(self.headers.get("content-length", 0)), most)
        if self.headers.get("content-type", "").lower().startswith("multipart/"):
            raise DefinitionError("send the file itself as the body, and not a form")
        self._check_values()

    def _check_length(self, length: int, most: int) -> None:
        if length > most:
            raise TooLarge(f"this request's body holds at most {most:,} bytes")

    def _check_values(self) -> None:
        _check([self.path_params, [value for _, value in self.query_params.multi_items()], self._data])

    async def load(self, most: int) -> None:
        self._check_length(int(self.headers.get("content-length", 0)), most)
        content = bytearray()
        try:
            async for piece in self.stream():
                content += piece
                self._check_length(len(content), most)
        except ClientDisconnect:
            raise Cancelled from None
        self._content = _decoded(bytes(content), self.headers.get("content-encoding", ""), most)
        if (
            content
            and self.headers.get("content-type", "").partition(";")[0].strip().lower() != "application/json"
        ):
            raise DefinitionError("send the body as Content-Type: application/json")
        self._data = _parsed(self._content) if content else None
        self._check_values()

    async def body(self) -> bytes:
        return self._content

    async def json(self) -> Any:
        return self._data


def _decoded(content: bytes, encoding: str, most: int) -> bytes:
    if not content or encoding.strip().lower() in ("", "identity"):
        return content
    if encoding.strip().lower() != "gzip":
        raise DefinitionError("send the body as it is, or as Content-Encoding: gzip")
    try:
        with gzip.GzipFile(fileobj=BytesIO(content)) as file:
            plain = file.read(most + 1)
    except (OSError, EOFError, zlib.error):
        raise DefinitionError("the body is not gzip, or is cut short") from None
    if len(plain) > most:
        raise TooLarge(f"this request's body holds at most {most:,} bytes once it is inflated")
    return plain


def _parsed(content: bytes) -> Any:
    def finite(text: str) -> float:
        if not math.isfinite(number := float(text)):
            raise ValueError(text)
        return number

    try:
        return json.loads(content, parse_constant=finite, parse_float=finite)
    except RecursionError:
        raise TooLarge(f"the body is nested deeper than {MAX_DEPTH} levels") from None
    except json.JSONDecodeError as error:
        raise DefinitionError(
            f"the body is not JSON: {error.msg}, on line {error.lineno}, column {error.colno}"
        ) from None
    except ValueError:
        raise DefinitionError("the body is not JSON in UTF-8") from None


def _check(level: list[Any]) -> None:
    count = 0
    for _ in range(MAX_DEPTH):
        if (count := count + len(level)) > MAX_VALUES:
            raise TooLarge(f"the body holds more than {MAX_VALUES:,} values")
        below: list[Any] = []
        for value in level:
            if isinstance(value, dict):
                below += (*value, *value.values())
            elif isinstance(value, list):
                below += value
            elif isinstance(value, str) and _UNSTORABLE.search(value):
                raise DefinitionError("text cannot hold NUL or half a character")
        if not (level := below):
            return
    raise TooLarge(f"the body is nested deeper than {MAX_DEPTH} levels")
