"""Stream Load in two phases. Its failures come inside HTTP 200, and its label is what tells how it ended."""

import time
import uuid
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import quote

from headwater.connectors.cancellation import Cancellation
from headwater.connectors.doris.frontend import Body, Frontend
from headwater.connectors.doris.products import LONGEST_SECONDS
from headwater.errors import HeadwaterError, printable

PIECE_BYTES = 32 << 20
"""StarRocks holds a request's JSON in memory, and takes at most 100 MB."""
PATIENCE_SECONDS = 600
COMMITTED = ("COMMITTED", "VISIBLE")
OPEN = ("PREPARE", "PRECOMMITTED", "PREPARED")
_OPTIONS = {"format": "json", "strict_mode": "true", "max_filter_ratio": "0"}
_TRIES = 3
_NO_TWO_PHASES = "2pc is unsupported"
"""What Doris says of a table with a unique key, where its storage is apart from its compute nodes."""


class Spooled:
    """The rows of a load, on disk, so that the cluster's transaction does not wait for a slow source."""

    def __init__(self, folder: Path) -> None:
        self._path = folder / "rows.jsonl"
        self._path.touch()
        self._cuts = [0]
        self.size = self.rows = 0

    def add(self, lines: Any, rows: int) -> None:
        if self.size - self._cuts[-1] + len(lines) > PIECE_BYTES and self.size > self._cuts[-1]:
            self._cuts.append(self.size)
        try:
            with self._path.open("ab") as file:
                file.write(lines)
        except OSError as error:
            raise HeadwaterError(
                f"cannot keep the rows of the load in {self._path.parent}: {error.strerror}; set TMPDIR"
            ) from None
        self.size += len(lines)
        self.rows += rows

    def whole(self) -> Body:
        return self._body(0, self.size)

    def pieces(self) -> list[Body]:
        """Of whole lines."""
        return list(map(self._body, self._cuts, [*self._cuts[1:], self.size]))

    def _body(self, start: int, end: int) -> Body:
        return Body(end - start, partial(self._read, start, end))

    def _read(self, start: int, end: int) -> Iterator[bytes]:
        with self._path.open("rb") as file:
            file.seek(start)
            for position in range(start, end, 1 << 20):
                yield file.read(min(1 << 20, end - position))


class StreamLoad:
    def __init__(self, frontend: Frontend, database: str, table: str, label: str | None = None) -> None:
        self.frontend = frontend
        self._database, self._table = database, table
        self.label = label or _new_label()
        self._title = frontend.product.title
        self._has_transactions = frontend.product.has_transactions
        self._in_one_phase: Callable[[], dict[str, Any]] | None = None

    def prepare(self, rows: Spooled, mapping: Mapping[str, str]) -> None:
        """The first phase: afterwards the cluster has every row, and shows none."""
        options = {**_OPTIONS, **mapping, "timeout": str(LONGEST_SECONDS)}
        if self._has_transactions:
            self._step("begin", {"timeout": options["timeout"]})
            for piece in rows.pieces():
                self._step("load", options, piece)
            reply = self._step("prepare")
        else:
            options["read_json_by_line"] = "true"
            reply = self._put(options | {"two_phase_commit": "true"}, rows)
            if _NO_TWO_PHASES in _said(reply):
                # The commit then sends the rows. It takes all or none, since none may be filtered.
                self.label, self._in_one_phase = _new_label(), partial(self._put, options, rows)
                return
            self._checked(reply)
            if str(reply.get("TwoPhaseCommit")).lower() != "true":
                raise HeadwaterError(
                    f"{self._title} took load {self.label} in one phase, so its rows may show"
                )
        if reply.get("NumberLoadedRows") != rows.rows or reply.get("NumberFilteredRows"):
            raise HeadwaterError(
                f"{self._title} took {reply.get('NumberLoadedRows', 0):,} of the {rows.rows:,} rows that "
                f"were sent, so nothing was written{_details(reply)}"
            )

    def _put(self, options: Mapping[str, str], rows: Spooled) -> dict[str, Any]:
        return self.frontend.call(
            "PUT", self._path("_stream_load"), {**options, "label": self.label}, rows.whole()
        )

    def commit(self) -> None:
        """A failure may be only that of the reply, so the label has the last word."""
        for _ in range(_TRIES):
            try:
                self._end("commit")
                return
            except HeadwaterError as error:
                failure = error
            state = self._state_if_known()
            if state in COMMITTED:
                return
            if state == "ABORTED":
                raise failure
        raise HeadwaterError(f"{failure}. Load {self.label} may or may not have been committed")

    def abort(self) -> None:
        """One that cannot be reached times out on the server."""
        with suppress(HeadwaterError):
            self._end("rollback" if self._has_transactions else "abort")

    def await_visible(self) -> bool:
        """Committed rows show once enough replicas have them."""
        deadline = time.monotonic() + PATIENCE_SECONDS
        while (state := self._state_if_known()) == "COMMITTED" and time.monotonic() < deadline:
            self.frontend.cancellation.sleep(0.2)
        return state == "VISIBLE"

    def state(self) -> str:
        path = f"/api/{quote(self._database, safe='')}/get_load_state?label={self.label}"
        reply = self.frontend.call("GET", path, {})
        state = reply.get("state" if self._has_transactions else "data")
        if state not in (*OPEN, *COMMITTED, "ABORTED", "UNKNOWN"):
            raise HeadwaterError(f"{self._title} does not tell the state of a load: {_said(reply)}")
        return str(state)

    def _state_if_known(self) -> str | None:
        try:
            return self.state()
        except HeadwaterError:
            self.frontend.cancellation.check()
            return None

    def _end(self, operation: str) -> None:
        if self._has_transactions:
            self._step(operation)
        elif self._in_one_phase and operation == "commit":
            self._checked(self._in_one_phase())
        else:
            headers = {"label": self.label, "txn_operation": operation}
            self._checked(self.frontend.call("PUT", self._path("_stream_load_2pc"), headers))

    def _path(self, action: str) -> str:
        return f"/api/{quote(self._database, safe='')}/{quote(self._table, safe='')}/{action}"

    def _step(
        self, name: str, options: Mapping[str, str] | None = None, body: Body | None = None
    ) -> dict[str, Any]:
        headers = {"label": self.label, "db": self._database, "table": self._table, **(options or {})}
        return self._checked(
            self.frontend.call("PUT" if body else "POST", f"/api/transaction/{name}", headers, body)
        )

    def _checked(self, reply: dict[str, Any]) -> dict[str, Any]:
        if reply.get("Status", reply.get("status")) not in ("Success", "OK"):
            raise HeadwaterError(f"{self._title} refused the load: {_said(reply)}{_details(reply)}")
        return reply


@contextmanager
def prepared(
    frontend: Frontend, database: str, table: str, rows: Spooled, mapping: Mapping[str, str]
) -> Iterator[StreamLoad]:
    """It is aborted if the block fails."""
    load = StreamLoad(frontend, database, table)
    try:
        load.prepare(rows, mapping)
        yield load
    except BaseException:
        load.frontend = Frontend(frontend.spec, Cancellation())
        load.abort()
        raise


def _new_label() -> str:
    return f"headwater_{uuid.uuid4().hex}"


def _said(reply: Mapping[str, Any]) -> str:
    parts = (reply.get(name) for name in ("Message", "message", "msg", "data", "FirstErrorMsg"))
    said = "; ".join(dict.fromkeys(str(part) for part in parts if part)) or str(
        reply.get("Status", "no cause given")
    )
    return printable(" ".join(said.split()))[:1000].rstrip(".")


def _details(reply: Mapping[str, Any]) -> str:
    url = reply.get("ErrorURL")
    return f". The rows and their causes are at {printable(str(url))[:500]}" if url else ""
