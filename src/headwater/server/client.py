"""Calls use cases on a server, by the routes that `operations` gives them."""

import ssl
from collections.abc import Callable, Mapping
from functools import cache
from tempfile import TemporaryFile
from typing import Any, BinaryIO
from urllib.parse import quote

import httpx
from pydantic import SecretStr, TypeAdapter, ValidationError
from pydantic_core import PydanticSerializationError, to_json

from headwater.errors import ConnectionFailed, DefinitionError, HeadwaterError, NotSignedIn
from headwater.server.failures import ErrorReply, error_of
from headwater.server.operations import BASE, OPERATIONS, Operation
from headwater.server.uploads import BYTES

_CONNECT_SECONDS = 10
_REPLY_SECONDS = 120


class Client:
    def __init__(self, url: str, token: str | None) -> None:
        try:
            address = httpx.URL(url.strip().rstrip("/") + BASE)
        except (httpx.InvalidURL, UnicodeError):
            address = httpx.URL()
        if address.scheme not in ("http", "https") or not address.host or address.userinfo or address.query:
            raise DefinitionError(
                "--server takes a URL such as https://headwater.example.org, with no user or query"
            )
        if not (token := (token or "").strip()).isascii() or not token.isprintable() or not token:
            raise DefinitionError(
                "a server takes a token in HEADWATER_TOKEN; `headwater token create NAME` there makes one"
            )
        self._name = url.strip()
        self._http = httpx.Client(
            base_url=address,
            headers={"Authorization": f"Bearer {token}"},
            # This system's authorities, among which a company puts its own.
            verify=ssl.create_default_context() if address.scheme == "https" else False,
        )

    def close(self) -> None:
        self._http.close()

    def call(self, use_case: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        """The arguments are the use case's, after its workspace and actor."""
        operation = OPERATIONS[use_case]
        request = self._request(
            operation, operation.signature.bind_partial(None, None, *args, **kwargs).arguments
        )
        try:
            response = self._http.send(request, stream=True)
            try:
                result = self._result(operation.reply, response)
                return result.items if operation.item else result
            finally:
                response.close()
        except httpx.HTTPError as error:
            raise ConnectionFailed(
                f"cannot reach the server {self._name}: {str(error) or type(error).__name__}"
            ) from None

    def _request(self, operation: Operation, given: Mapping[str, Any]) -> httpx.Request:
        places: dict[str, dict[str, Any]] = {"path": {}, "query": {}, "body": {}}
        for name in (argument.name for argument in operation.arguments):
            if (value := given.get(name)) is not None:
                places[operation.place_of(name)][name] = (
                    value.get_secret_value() if isinstance(value, SecretStr) else value
                )
        try:
            document = to_json(places["body"]) if places["body"] else None
            return self._http.build_request(
                operation.method,
                operation.path.format_map({name: _segment(value) for name, value in places["path"].items()}),
                params=places["query"],
                content=given[operation.upload] if operation.upload else document,
                headers={"Content-Type": BYTES if operation.upload else "application/json"},
                timeout=httpx.Timeout(
                    None if operation.waits_on_others else _REPLY_SECONDS, connect=_CONNECT_SECONDS
                ),
            )
        except (UnicodeError, PydanticSerializationError):
            raise DefinitionError("an argument is not valid text in this terminal's encoding") from None

    def _result(self, shape: Any, response: httpx.Response) -> Any:
        if response.is_success and shape is BinaryIO:
            file = TemporaryFile()  # noqa: SIM115
            file.writelines(response.iter_bytes())
            file.seek(0)
            return file
        try:
            if response.is_success:
                return _adapter(shape).validate_json(response.read() or b"null")
            error = error_of(_adapter(ErrorReply).validate_json(response.read()).error)
        except ValidationError:
            moved = f", to {response.headers['location']}" if response.has_redirect_location else ""
            raise HeadwaterError(
                f"{self._name} does not answer as this release of Headwater does "
                f"(HTTP {response.status_code}{moved}); check the URL and its path prefix"
            ) from None
        if isinstance(error, NotSignedIn):
            raise NotSignedIn(f"{self._name} does not take this token: it is wrong, revoked or too old")
        raise error


def _segment(value: str) -> str:
    """Servers and proxies undo an escaped slash, and drop a segment of dots."""
    if not value.strip("."):
        raise DefinitionError(f'"{value}" names nothing')
    return quote(value.replace("/", ":"), safe="")


@cache
def _adapter(shape: Any) -> TypeAdapter[Any]:
    return TypeAdapter(shape)
