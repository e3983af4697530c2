"""Makes a route of each operation."""

import inspect
from collections.abc import Callable, Sequence
from functools import cache
from typing import Annotated, Any, BinaryIO

from fastapi import APIRouter, Body, Path, Query, Request, Response
from pydantic import BaseModel, ConfigDict, create_model
from starlette.concurrency import run_in_threadpool
from starlette.routing import BaseRoute

from headwater.control.bundles.exporting import export_bundle
from headwater.control.files.browsing import download_file
from headwater.control.paging import Listed
from headwater.control.quality.reports import download_report
from headwater.server.failures import ErrorReply
from headwater.server.guard import GuardedRoute, workspace_of
from headwater.server.operations import BASE, OPERATIONS, Operation
from headwater.server.outside_work import OutsideWork
from headwater.server.replies import csv_reply, file_reply
from headwater.server.speaking import language_of, spoken
from headwater.server.uploads import BYTES

ROUTING: dict[str, Any] = {
    "responses": {
        "4XX": {"model": ErrorReply, "description": "A refusal"},
        "5XX": {"model": ErrorReply, "description": "A fault"},
    },
    "generate_unique_id_function": lambda route: route.name,
}
_NAMED = inspect.Parameter.KEYWORD_ONLY
_CSV: dict[int | str, Any] = {200: {"content": {"text/csv": {"schema": {"type": "string"}}}}}
_FILE = {"content": {BYTES: {"schema": {"type": "string", "format": "binary"}}}}
_FILE_NAMES: dict[Callable[..., Any], Callable[[dict[str, Any]], str]] = {
    download_file: lambda arguments: arguments["path"].rpartition("/")[2],
    export_bundle: lambda _: "bundle.zip",
    download_report: lambda arguments: f"report.{arguments['format']}",
}
"""Of the downloads that need not be CSV."""


@cache
def operation_routes() -> Sequence[BaseRoute]:
    """They take half a second to build, and hold nothing of an application."""
    router = APIRouter(route_class=GuardedRoute, **ROUTING)
    for operation in OPERATIONS.values():
        result = operation.reply
        reply: dict[str, Any] = {"response_model": result}
        if result is None:
            reply |= {"status_code": 204, "response_class": Response}
        elif result is BinaryIO:
            responses = {200: _FILE} if operation.use_case in _FILE_NAMES else _CSV
            reply = {"response_model": None, "response_class": Response, "responses": responses}
        router.add_api_route(
            BASE + operation.path,
            _listing(_endpoint(operation)) if operation.item else _endpoint(operation),
            methods=[operation.method],
            tags=[operation.tag],
            name=operation.use_case.__name__,
            description=inspect.getdoc(operation.use_case),
            openapi_extra={"requestBody": _FILE} if operation.upload else None,
            **reply,
        )
    return router.routes


def _endpoint(operation: Operation) -> Callable[..., Any]:
    parameters = [inspect.Parameter("request", _NAMED, annotation=Request)]
    in_body = {}
    for argument in operation.arguments:
        if (place := operation.place_of(argument.name)) == "body":
            in_body[argument.name] = (
                argument.annotation,
                ... if argument.default is argument.empty else argument.default,
            )
        else:
            annotation = Annotated[argument.annotation, Path() if place == "path" else Query()]  # type: ignore[name-defined]
            parameters.append(argument.replace(kind=_NAMED, annotation=annotation))
    if in_body:
        parameters.append(_body(operation, in_body))

    async def endpoint(request: Request, body: BaseModel | None = None, **arguments: Any) -> Any:
        def call(**more: Any) -> Any:
            given = arguments | dict(body or {}) | more
            result = operation.use_case(workspace_of(request), request.state.actor, **given)
            return spoken(result, language_of(request))

        if not operation.waits_on_others:
            return await run_in_threadpool(call)
        outside: OutsideWork = request.app.state.outside
        result = await outside.run(request, call, operation.upload)
        if name_of := _FILE_NAMES.get(operation.use_case):
            return file_reply(result, name_of(arguments))
        return csv_reply(result) if operation.signature.return_annotation is BinaryIO else result

    endpoint.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    return endpoint


def _listing(endpoint: Callable[..., Any]) -> Callable[..., Any]:
    async def listing(**arguments: Any) -> Listed[Any]:
        return Listed(await endpoint(**arguments))

    listing.__signature__ = inspect.signature(endpoint)  # type: ignore[attr-defined]
    return listing


def _body(operation: Operation, fields: dict[str, Any]) -> inspect.Parameter:
    name = operation.use_case.__name__.title().replace("_", "") + "Request"
    model = create_model(name, __config__=ConfigDict(extra="forbid"), **fields)
    is_needed = any(field.is_required() for field in model.model_fields.values())
    default = inspect.Parameter.empty if is_needed else None
    return inspect.Parameter("body", _NAMED, annotation=Annotated[model, Body()], default=default)
