"""The endpoint of an API that takes rows. It acknowledges only what is committed."""

import hashlib
import re
from datetime import datetime, timedelta
from functools import partial

from headwater.connectors.cancellation import Cancellation
from headwater.control.apis.calls import Call, Refusal
from headwater.control.apis.destinations import destination_of
from headwater.control.apis.rows import rows_in
from headwater.control.apis.waiting import in_thread
from headwater.control.workspace import Workspace
from headwater.engine.apis.lookups import BadCall, Found
from headwater.engine.apis.pools import Pool
from headwater.spec.apis.apis import Api
from headwater.spec.clock import duration_of
from headwater.store.apis import receipts
from headwater.store.apis.receipts import Receipt
from headwater.store.database import clock

MAX_ROWS_BYTES = 10 << 20
KEY_HOURS = 48
KEY_PATTERN = "^[ -~]{1,255}$"
_KEY = re.compile(KEY_PATTERN.encode())
_REPLY = b'{"code":0,"message":"success","rowCount":%d}'


class ReceivingEndpoint:
    most_bytes = MAX_ROWS_BYTES

    def __init__(self, workspace: Workspace, api_id: str, api: Api, pool: Pool) -> None:
        assert api.receive
        self._store, self._api_id, self._receive, self._pool = workspace.store, api_id, api.receive, pool
        self._destination = destination_of(workspace.store, api_id, api.receive, pool)
        self._timeout = duration_of(api.timeout).total_seconds()

    async def answer(self, call: Call) -> Found:
        key = self._key_of(call)
        work = partial(self._take, await call.line.body(MAX_ROWS_BYTES), key)
        return await in_thread(self._pool.threads, work, call.line, self._timeout)

    def _key_of(self, call: Call) -> str | None:
        if (given := call.headers.get(b"idempotency-key")) is None:
            return None
        if not _KEY.fullmatch(given):
            raise BadCall("the header Idempotency-Key must have 1 to 255 printable ASCII characters")
        return hashlib.sha256(f"{call.app_id} {self._api_id} ".encode() + given).hexdigest()

    def _take(self, body: bytes, key: str | None, cancellation: Cancellation) -> Found:
        receipt, digest = None, hashlib.sha256(body).hexdigest() if key else ""
        if key:
            # Before the rows are checked, since a newer version may refuse what an older one has taken.
            now, earlier = self._looked_up(key)
            if earlier:
                return _repeated(earlier, digest)
        rows = rows_in(body, self._receive)
        if key:
            receipt = Receipt(key, digest, rows.count, now + timedelta(hours=KEY_HOURS))
        earlier = self._destination.put(rows, receipt, cancellation)
        return _repeated(earlier, digest) if earlier else Found(_REPLY % rows.count, rows.count)

    def _looked_up(self, key: str) -> tuple[datetime, Receipt | None]:
        with self._store.reading() as store:
            return (now := clock(store)), receipts.find(store, key, now)


def _repeated(earlier: Receipt, digest: str) -> Found:
    if earlier.body != digest:
        raise Refusal(422, "this Idempotency-Key has been used with another body; other rows need a new one")
    return Found(_REPLY % earlier.row_count, 0)
