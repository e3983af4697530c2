"""Turns results and errors into responses."""

import logging
import os
import traceback
from collections.abc import Iterator
from dataclasses import asdict
from io import BytesIO
from json import dumps
from typing import BinaryIO
from urllib.parse import quote

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import StreamingResponse
from starlette.exceptions import HTTPException

from headwater.control.lifecycle.submitting import Fault
from headwater.errors import HeadwaterError, NotSignedIn, StoreFailed, TooMany, printable
from headwater.languages import Language
from headwater.server.failures import Code, ErrorDetail, ErrorReply, detail_of
from headwater.server.speaking import language_of, spoken
from headwater.server.uploads import BYTES

_MOST_PROBLEMS = 10
_log = logging.getLogger("headwater.server")


def error_reply(status: int, detail: ErrorDetail, headers: dict[str, str] | None = None) -> Response:
    return Response(dumps(asdict(ErrorReply(detail))), status, headers, "application/json")


def refusal(error: HeadwaterError, language: Language = "en") -> Response:
    headers = {}
    if isinstance(error, StoreFailed):
        # Its message names the store's host or file.
        _log.error("%s", error)
        error = StoreFailed("Headwater cannot use its store; the server's log says why")
    elif isinstance(error, TooMany):
        headers["Retry-After"] = str(error.seconds)
    elif isinstance(error, NotSignedIn):
        headers["WWW-Authenticate"] = "Bearer"
    status, detail = detail_of(error)
    return error_reply(status, spoken(detail, language), headers)


def crash(error: Exception, route: str) -> Response:
    # Without the error's own text, which may quote what was sent.
    where = "".join(traceback.format_tb(error.__traceback__))
    _log.error("%s in %s\n%s", type(error).__name__, route, where)
    return error_reply(500, ErrorDetail("internal", "a fault in Headwater; the server's log says where"))


def handle_errors(app: FastAPI) -> None:
    @app.exception_handler(HeadwaterError)
    async def ours(request: Request, error: HeadwaterError) -> Response:
        return refusal(error, language_of(request))

    @app.exception_handler(RequestValidationError)
    async def invalid(request: Request, error: RequestValidationError) -> Response:
        # The library's own reply repeats the input, which may be a password.
        problems = [
            Fault(list(found["loc"][1:]), None, found["msg"][:1].lower() + found["msg"][1:])
            for found in error.errors()[:_MOST_PROBLEMS]
        ]
        lines = [
            f"{printable('.'.join(map(str, p.path)))[:200] or 'the body'}: {p.message}" for p in problems
        ]
        detail = ErrorDetail("invalid", "\n".join(lines), "", problems)
        return error_reply(422, spoken(detail, language_of(request)))

    @app.exception_handler(HTTPException)
    async def others(_: Request, error: HTTPException) -> Response:
        known: dict[int, tuple[Code, str]] = {
            404: ("not_found", "there is no such route"),
            405: ("not_allowed", "this route does not take that method"),
        }
        detail = ErrorDetail(*known.get(error.status_code, ("invalid", "the request cannot be read")))
        return error_reply(error.status_code, detail, dict(error.headers or {}))


def csv_reply(file: BinaryIO) -> Response:
    return _attachment(file, 'filename="rows.csv"', "text/csv")


def file_reply(file: BinaryIO, name: str) -> Response:
    """Never of its own type: a browser would run an uploaded page as one of ours."""
    return _attachment(file, f"filename*=UTF-8''{quote(name, safe='')}", BYTES)


def _attachment(file: BinaryIO, naming: str, media_type: str) -> Response:
    size = len(file.getbuffer()) if isinstance(file, BytesIO) else os.fstat(file.fileno()).st_size

    def pieces() -> Iterator[bytes]:
        with file:
            # It may grow meanwhile.
            while piece := file.read(min(1 << 18, size - file.tell())):
                yield piece

    headers = {"Content-Disposition": f"attachment; {naming}", "Content-Length": str(size)}
    return StreamingResponse(pieces(), headers=headers, media_type=media_type)
