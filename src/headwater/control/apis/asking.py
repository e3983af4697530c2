"""What a call asks for, from its path, its query string and its body."""

from collections.abc import Iterator, Mapping
from datetime import datetime
from decimal import Decimal
from typing import Any
from urllib.parse import unquote_plus

import msgspec

from headwater.engine.apis.lookups import Asked, BadCall
from headwater.errors import BuildError, quoted, suggestion
from headwater.spec.apis.apis import Api
from headwater.spec.apis.parameters import MAX_ITEMS, PAGING
from headwater.spec.apis.values import read_value
from headwater.spec.clock import zone_of
from headwater.spec.values import Value, built_ins

MAX_BODY_BYTES = 1 << 20
LAST_PAGE = 10**9
_MOST_PAIRS = 10 * MAX_ITEMS
_FORM = b"application/x-www-form-urlencoded"
_decode = msgspec.json.Decoder(float_hook=Decimal).decode


def json_in(body: bytes) -> Any:
    """Numbers keep every digit."""
    try:
        return _decode(body.removeprefix(b"\xef\xbb\xbf"))
    except (msgspec.MsgspecError, RecursionError, ValueError, ArithmeticError) as error:
        detail = (
            str(error).removeprefix("JSON is malformed") if isinstance(error, msgspec.MsgspecError) else ""
        )
        raise BadCall(f"the body is not JSON in UTF-8{detail if detail.startswith(':') else ''}") from None


def given_in(
    in_path: Mapping[str, str] | None, query: str, body: bytes, content_type: bytes
) -> dict[str, Any]:
    """A name that comes several times has a list."""
    pairs: list[tuple[str, Any]] = [*in_path.items()] if in_path else []
    if query:
        pairs += _of_query(query)
    # curl -d calls JSON a form.
    if body and content_type.lower().startswith(_FORM) and not body.lstrip().startswith(b"{"):
        pairs += _of_query(body.decode("latin-1"))
    elif body.strip():
        pairs += _of_json(json_in(body))
    if len(given := dict(pairs)) < len(pairs):
        lists: dict[str, list[Any]] = {}
        for name, value in pairs:
            lists.setdefault(name, []).append(value)
        given |= {name: values for name, values in lists.items() if len(values) > 1}
    return given


def _of_query(query: str) -> Iterator[tuple[str, str]]:
    if query.count("&") >= _MOST_PAIRS:
        raise BadCall(f"a call gives at most {_MOST_PAIRS:,} values")
    for pair in filter(None, query.split("&")):
        name, _, value = pair.partition("=")
        try:
            yield _unescaped(name), _unescaped(value)
        except UnicodeError:
            raise BadCall(f"parameter {quoted(name)} is not in UTF-8") from None


def _unescaped(text: str) -> str:
    # Some clients leave the bytes of other scripts unescaped.
    return unquote_plus(text if text.isascii() else text.encode("latin-1").decode(), errors="strict")


def _of_json(document: object) -> Iterator[tuple[str, Any]]:
    if not isinstance(document, dict):
        raise BadCall('the body must be an object, such as {"name": "value"}')
    for name, value in document.items():
        # As FineDataLink's callers send them. No parameter has an object among its values.
        if name == "paging" and isinstance(value, dict):
            yield from value.items()
        elif name == "params" and isinstance(value, list) and all(isinstance(own, dict) for own in value):
            if not all(isinstance(own.get("name"), str) for own in value):
                raise BadCall('each item of "params" needs a "name"')
            yield from ((own["name"], own.get("value")) for own in value)
        else:
            yield name, value


def asked_of(api: Api, given: Mapping[str, Any]) -> Asked:
    for name in given:
        # Passed over, a misspelt filter would give every row. Pages add _ to get past caches.
        if name not in api.parameters and name not in PAGING and name != "_":
            raise BadCall(f"no parameter {quoted(name)}.{suggestion(name[:100], [*api.parameters, *PAGING])}")
    values: dict[str, Value] = {}
    for name, parameter in api.parameters.items():
        try:
            value = parameter.value_of(given.get(name))
            if value is None and parameter.is_required:
                raise ValueError("is required")
            if value is None and parameter.default is not None:
                value = parameter.default_at(built_ins(datetime.now(zone_of(api.timezone)), api.name, ""))
        except (ValueError, BuildError) as error:
            raise BadCall(f'parameter "{name}" {error}') from None
        values[name] = value
    return Asked(
        values,
        _counted(given, "pageNum", LAST_PAGE) or 1,
        _counted(given, "pageSize", api.largest_page) or api.usual_page,
        _wants_total(given.get("returnTotalNum")),
    )


def _counted(given: Mapping[str, Any], name: str, most: int) -> int | None:
    if (value := given.get(name)) is None or value == "":
        return None
    try:
        if isinstance(number := read_value("integer", value), int) and 1 <= number <= most:
            return number
    except ValueError:
        pass
    raise BadCall(f'parameter "{name}" must be a whole number from 1 to {most:,}')


def _wants_total(value: object) -> bool:
    try:
        return value is not None and value != "" and bool(read_value("boolean", value))
    except ValueError as error:
        raise BadCall(f'parameter "returnTotalNum" {error}') from None
