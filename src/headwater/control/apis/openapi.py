"""The OpenAPI description of one app. It tells nothing of SQL, tables or connections."""

import json
from collections.abc import Sequence
from typing import Any, NamedTuple

from headwater.control.apis.asking import LAST_PAGE
from headwater.control.apis.receiving import KEY_HOURS, KEY_PATTERN
from headwater.control.apis.signing import SCHEME, WINDOW_SECONDS
from headwater.engine.apis.shaping import ReplyField, encode
from headwater.spec import placeholders
from headwater.spec.apis.apis import Api
from headwater.spec.apis.apps import App
from headwater.spec.apis.parameters import MAX_CHARACTERS, MAX_ITEMS, ApiParameter
from headwater.spec.apis.receiving import Receive, ReceivedField
from headwater.spec.apis.values import ValueType
from headwater.spec.parameters import texts_in
from headwater.sql.types import NUMBERS, Kind

Schema = dict[str, Any]
_JSON = "application/json"
_VALUES: dict[ValueType, Schema] = {
    "text": {"type": "string"},
    "integer": {"type": "integer", "format": "int64"},
    "number": {"type": "number"},
    "boolean": {"type": "boolean"},
    "date": {"type": "string", "format": "date"},
    "timestamp": {"type": "string", "format": "date-time"},
}
_CELLS: dict[Kind | None, Schema] = {
    Kind.BOOLEAN: {"type": "boolean"},
    Kind.INTEGER: {"type": "integer"},
    Kind.DECIMAL: {"type": "number"},
    Kind.FLOAT: {"type": "number"},
    Kind.BINARY: {"type": "string", "contentEncoding": "base64"},
    Kind.DATE: _VALUES["date"],
    Kind.TIMESTAMPTZ: _VALUES["timestamp"],
    Kind.JSON: {},
    None: {},
}
_ERROR = {_JSON: {"schema": {"$ref": "#/components/schemas/Error"}}}
_ERRORS = {
    "400": "A parameter or the body is wrong; the message names it",
    "401": "The credential is missing or wrong",
    "403": "The grant has expired, or the address is not allowed",
    "404": "There is no such API",
    "413": "The body is too large",
    "429": "Over a rate limit; Retry-After says for how many seconds",
    "500": "The API failed",
    "503": "The API cannot answer now",
    "504": "The API took too long",
}
_SIGNING = (
    f"`{SCHEME} Signature=S,Nonce=N,Timestamp=T`. N is new in each call. T is the time in milliseconds, "
    f"within {WINDOW_SECONDS // 60} minutes. S is the base64 of the HMAC-SHA256, under the app's secret, of "
    "six lines: the method; N; T; the path from the app's own on, with its query string; the Content-Type; "
    "and the base64 of the body's MD5 in hex. The last two are empty for GET."
)
_SCHEMES = {"app_code": "`AppCode CODE`", "digest": _SIGNING}


class Described(NamedTuple):
    api: Api
    fields: Sequence[ReplyField] | None
    """None if its database could not say."""


def openapi_of(app: App, apis: Sequence[Described], address: str) -> Schema:
    paths: dict[str, Schema] = {}
    for api, fields in sorted(apis, key=lambda own: own.api.path):
        paths.setdefault(f"/{api.path}", {})[api.method.lower()] = _operation(api, fields)
    error = _object({"code": {"type": "integer"}, "message": {"type": "string"}})
    components: Schema = {"schemas": {"Error": error}}
    if how := _SCHEMES.get(app.auth.type):
        scheme = {"type": "apiKey", "in": "header", "name": "Authorization", "description": how}
        components["securitySchemes"] = {app.auth.type: scheme}
    return {
        "openapi": "3.1.0",
        "info": {"title": app.name, "description": app.description, "version": "1"},
        "servers": [{"url": address}],
        "security": [{app.auth.type: []}] if how else [],
        "paths": paths,
        "components": components,
    }


def _operation(api: Api, fields: Sequence[ReplyField] | None) -> Schema:
    operation = _receiving(api.receive) if api.receive else _querying(api, fields)
    operation["responses"] |= {
        code: {"description": text, "content": _ERROR} for code, text in _ERRORS.items()
    }
    return {"operationId": api.name, "summary": api.name, "description": api.description, **operation}


def _querying(api: Api, fields: Sequence[ReplyField] | None) -> Schema:
    inputs = {name: _parameter(parameter) for name, parameter in api.parameters.items()} | {
        "pageNum": {"type": "integer", "minimum": 1, "maximum": LAST_PAGE, "default": 1},
        "pageSize": {"type": "integer", "minimum": 1, "maximum": api.largest_page, "default": api.usual_page},
        "returnTotalNum": {
            "type": "boolean",
            "default": False,
            "description": "Count the rows of all pages.",
        },
    }
    required = [name for name, parameter in api.parameters.items() if parameter.is_required]
    in_path = api.path_parameters
    in_body = {name: own for name, own in inputs.items() if api.method == "POST" and name not in in_path}
    row = _object({field.name: _cell(api, field) for field in fields}) if fields else {"type": "object"}
    counts = dict.fromkeys(("rowCount", "pageNum", "pageSize"), _CELLS[Kind.INTEGER])
    reply = {"output": {"type": "array", "items": row}, **counts, "totalNum": {"type": ["integer", "null"]}}
    operation: Schema = {
        "parameters": [
            {
                "name": name,
                "in": "path" if name in in_path else "query",
                "required": name in required,
                "schema": own,
            }
            for name, own in inputs.items()
            if name not in in_body
        ],
        "responses": _success("One page of rows", reply),
    }
    if in_body:
        needed = [name for name in required if name in in_body]
        body = _object(in_body, needed) | {"additionalProperties": False}
        operation["requestBody"] = {"required": bool(needed), "content": {_JSON: {"schema": body}}}
    return operation


def _receiving(receive: Receive) -> Schema:
    required = [name for name, field in receive.fields.items() if field.required]
    closed = {"additionalProperties": False}
    row = _object({name: _received(field) for name, field in receive.fields.items()}, required) | closed
    rows = {"type": "array", "items": row, "maxItems": receive.max_rows}
    body = {"anyOf": [rows, row, _object({"data": rows}) | closed]}
    key = {
        "name": "Idempotency-Key",
        "in": "header",
        "required": False,
        "description": f"For {KEY_HOURS} hours, a retry with it gets the first reply and stores nothing.",
        "schema": {"type": "string", "pattern": KEY_PATTERN},
    }
    reused = {
        "422": {"description": "The Idempotency-Key has been used with another body", "content": _ERROR}
    }
    return {
        "parameters": [key],
        "requestBody": {"required": True, "content": {_JSON: {"schema": body}}},
        "responses": _success("All rows are stored", {"rowCount": _CELLS[Kind.INTEGER]}) | reused,
    }


def _received(field: ReceivedField) -> Schema:
    schema = dict(_VALUES[field.type])
    schema["type"] = schema["type"] if field.required else [schema["type"], "null"]
    return schema | ({"description": field.description} if field.description else {})


def _success(description: str, members: Schema) -> Schema:
    schema = _object({"code": {"const": 0}, "message": {"const": "success"}, **members})
    return {"200": {"description": description, "content": {_JSON: {"schema": schema}}}}


def _object(members: Schema, required: Sequence[str] | None = None) -> Schema:
    return {
        "type": "object",
        "properties": members,
        "required": list(members if required is None else required),
    }


def _parameter(parameter: ApiParameter) -> Schema:
    schema = _VALUES[parameter.type] | ({"maxLength": MAX_CHARACTERS} if parameter.type == "text" else {})
    if parameter.many:
        schema = {
            "type": "array",
            "items": schema,
            "minItems": int(parameter.is_required),
            "maxItems": MAX_ITEMS,
        }
    if parameter.default is not None and not any(
        placeholders.names_in(t) for _, t in texts_in(parameter.default)
    ):
        schema["default"] = json.loads(encode(parameter.default_at({})))
    return schema | ({"description": parameter.description} if parameter.description else {})


def _cell(api: Api, field: ReplyField) -> Schema:
    is_text = field.is_masked or (api.numbers_as_text and field.kind in NUMBERS)
    schema = dict(_VALUES["text"] if is_text else _CELLS.get(field.kind, _VALUES["text"]))
    if "type" in schema:
        schema["type"] = [schema["type"], "null"]
    return schema | ({"description": field.description} if field.description else {})
