"""Stands between a plug-in's code and the user: its failures say whose they are, and hold no secret."""

import json
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from typing import TypeVar
from urllib.parse import quote, quote_plus

from headwater.connectors.cancellation import Cancellation
from headwater.connectors.protocols import Refused
from headwater.errors import HeadwaterError
from headwater.spec.connections import Connection

T = TypeVar("T")


def _forms_of(secret: str) -> set[str]:
    """A library's error may have it in an address, in JSON, or as Python shows it."""
    return {
        secret,
        quote(secret),
        quote(secret, ""),
        quote_plus(secret),
        json.dumps(secret)[1:-1],
        repr(secret)[1:-1],
    }


class Guard:
    def __init__(
        self, tag: str, connections: Iterable[Connection] = (), cancellation: Cancellation | None = None
    ) -> None:
        self._tag = tag
        self._cancellation = cancellation or Cancellation()
        secrets = (secret for connection in connections for secret in connection.secrets().values())
        forms = {form for secret in secrets if secret for form in _forms_of(secret)}
        self._secrets = sorted(forms, key=len, reverse=True)

    def blanked(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, "***")
        return text

    @contextmanager
    def __call__(self) -> Iterator[None]:
        try:
            yield
        except Refused as refusal:
            raise Refused(self.blanked(refusal.cause), refusal.column) from None
        except HeadwaterError as error:
            error.message = self.blanked(error.message)
            # --debug would print what caused it.
            raise error from None
        except Exception as error:
            # A stop makes a driver fail in its own way.
            self._cancellation.check()
            cause = self.blanked(f"{type(error).__name__}: {error}")
            failure = HeadwaterError(f'the plug-in of type "{self._tag}" failed with {cause}')
            raise failure.with_traceback(error.__traceback__) from None

    @contextmanager
    def entered(self, opening: Callable[[], AbstractContextManager[T]]) -> Iterator[T]:
        """A failure of the block is not the plug-in's, and it can neither hide nor replace one."""
        with self():
            manager = opening()
            opened = manager.__enter__()
        try:
            yield opened
        except BaseException as error:
            with suppress(Exception):
                manager.__exit__(type(error), error, error.__traceback__)
            raise
        with self():
            manager.__exit__(None, None, None)
