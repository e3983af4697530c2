"""Holds a call to its app's credential."""

import asyncio
import hmac
import time
from collections.abc import Sequence
from concurrent.futures import Executor
from datetime import timedelta
from typing import NamedTuple

from headwater.control.apis.calls import Call, Refusal
from headwater.control.apis.signing import SCHEME, WINDOW_SECONDS, is_signed, signature_in
from headwater.control.apis.waiting import from_store, unheeded
from headwater.control.workspace import Workspace
from headwater.store.apis import counters
from headwater.store.database import clock

_Nonce = tuple[str, str]
# A timestamp may be ahead by one window and is then good for another. The third is for hosts' clocks.
_KEPT = timedelta(seconds=3 * WINDOW_SECONDS)


class Credential(NamedTuple):
    secret: bytes
    until: float = float("inf")


def check_code(call: Call, credentials: Sequence[Credential]) -> None:
    scheme, _, code = call.headers.get(b"authorization", b"").partition(b" ")
    if scheme.lower() != b"appcode":
        raise _refused("AppCode", "send the app's code as Authorization: AppCode CODE")
    for secret, until in credentials:
        if hmac.compare_digest(code.strip(), secret) and time.time() < until:
            return
    raise _refused("AppCode", "this is not the app's code")


def _refused(scheme: str, message: str) -> Refusal:
    return Refusal(401, message, headers={"WWW-Authenticate": scheme})


class Signatures:
    """Nonces that come while others are being stored share the next commit."""

    def __init__(self, workspace: Workspace, threads: Executor) -> None:
        self._workspace, self._threads = workspace, threads
        self._turn = asyncio.Lock()
        self._waiting: tuple[set[_Nonce], asyncio.Future[set[_Nonce]]] | None = None

    async def check(self, call: Call, credentials: Sequence[Credential], most_bytes: int) -> None:
        if (given := signature_in(call.headers.get(b"authorization", b""))) is None:
            raise _refused(
                SCHEME, f"sign the call as Authorization: {SCHEME} Signature=…,Nonce=…,Timestamp=…"
            )
        body = await call.line.body(most_bytes) if call.method == "POST" else b""
        # After the body, which may be made to take so long that its nonce is forgotten meanwhile.
        if abs(int(given.timestamp) / 1000 - (now := time.time())) > WINDOW_SECONDS:
            minutes = WINDOW_SECONDS // 60
            message = f"the timestamp must be in milliseconds, within {minutes} minutes of {now * 1000:.0f}"
            raise _refused(SCHEME, message)
        if not is_signed(call, body, given, [secret for secret, until in credentials if now < until]):
            raise _refused(SCHEME, "the signature does not fit this call")
        if not await self._is_new((call.app_id, given.nonce.decode())):
            raise _refused(SCHEME, "this nonce has been used; each call needs its own")

    async def _is_new(self, nonce: _Nonce) -> bool:
        if self._waiting is None:
            batch: set[_Nonce] = set()
            self._waiting = batch, unheeded(asyncio.ensure_future(self._spend_in_turn(batch)))
        batch, spent = self._waiting
        if nonce in batch:
            return False
        batch.add(nonce)
        return nonce in await from_store(spent)

    async def _spend_in_turn(self, batch: set[_Nonce]) -> set[_Nonce]:
        async with self._turn:
            self._waiting = None
            return await asyncio.get_running_loop().run_in_executor(self._threads, self._spend, batch)

    def _spend(self, batch: set[_Nonce]) -> set[_Nonce]:
        with self._workspace.store.writing() as store:
            return counters.spend_nonces(store, batch, clock(store) + _KEPT)
