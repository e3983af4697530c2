"""Statements over ClickHouse's HTTP interface. Its errors are sorted here, once."""

import http.client
import json
import re
import uuid
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from urllib.parse import urlencode

from headwater.connectors import http_line, network
from headwater.connectors.cancellation import Cancellation
from headwater.connectors.http_line import HttpLine
from headwater.errors import ConnectionFailed, HeadwaterError, printable
from headwater.spec.systems.clickhouse import ClickHouseConnection

_EXCEPTION = re.compile(r"Code: (\d+)\. (?:DB::\w*Exception: )?(.*?)(?: \(version \d|\Z)", re.DOTALL)
_TAIL_BYTES = 32 << 10
_ESCAPES = {b"b": b"\b", b"f": b"\f", b"n": b"\n", b"r": b"\r", b"t": b"\t", b"0": b"\0"}
_ARRIVAL = """
SELECT version(), currentUser(), currentDatabase(), toUInt8(getSetting('readonly')),
       toString(toDate32OrZero('0001-01-01')) = '0001-01-01'
       AND toString(toDateTime64OrZero('9999-12-31 00:00:00', 0, 'UTC')) = '9999-12-31 00:00:00'
"""
_LIMITS = ("read", "result", "timeout", "set", "join", "sort", "group_by", "distinct", "transfer")
# A profile may set these so that a result ends early, or lacks a shard's rows, with no error.
WHOLE = {f"{limit}_overflow_mode": "throw" for limit in _LIMITS} | {
    **dict.fromkeys(("read_overflow_mode_leaf", "timeout_overflow_mode_leaf"), "throw"),
    **dict.fromkeys(("limit", "offset", "skip_unavailable_shards"), "0"),
}


class ServerError(HeadwaterError):
    code = 0


class Reply:
    """A body that is still coming. An exception may stand anywhere in it, though the status was 200."""

    closed = False

    def __init__(self, response: http.client.HTTPResponse, label: str) -> None:
        self.response = response
        self.has_ended = False
        self._label = label
        self._is_cut = False
        self._tail = b""

    def read(self, size: int) -> bytes:
        pieces = []
        while size and (piece := self.read_some(min(size, 1 << 20))):
            pieces.append(piece)
            size -= len(piece)
        return b"".join(pieces)

    def read_some(self, size: int = 1 << 16) -> bytes:
        try:
            piece = b"" if self.has_ended else self.response.read1(size)
        except (http.client.HTTPException, ConnectionError):
            piece, self._is_cut = b"", True
        self.has_ended = not piece
        self._tail = (self._tail + piece[-_TAIL_BYTES:])[-_TAIL_BYTES:]
        return piece

    def finish(self) -> None:
        """Nothing may be left of it, and it must have ended in good order."""
        if self.read_some() or self._is_cut or self.response.length:
            raise self.failure()
        self.response.close()

    def failure(self) -> HeadwaterError:
        self.read(_TAIL_BYTES // 2)
        text = self._tail.decode(errors="replace")
        if self.response.status == 200:
            text = text[max(text.rfind("Code: "), 0) :]
        if found := _EXCEPTION.search(text):
            error = ServerError(f"{self._label}: {printable(' '.join(found[2].split()))[:1000]}")
            error.code = int(found[1])
            return error
        if self.response.status == 200:
            return ConnectionFailed(f"lost the connection to {self._label}: its reply was cut short")
        said = printable(" ".join(text.split())[:200])
        return ConnectionFailed(f"{self._label}: HTTP {self.response.status} {said}".strip())

    def lines(self) -> Iterator[list[bytes | None]]:
        """The cells of tab-separated text."""
        rest = bytearray()
        while piece := self.read_some():
            rest += piece
            if b"\n" not in piece:
                continue
            *whole, rest = rest.split(b"\n")
            for line in whole:
                # A value's carriage return is escaped.
                if line.endswith(b"\r") or re.match(rb"Code: \d+\. DB::Exception: .*\(version \d", line):
                    raise self.failure()
                yield [_cell(cell) for cell in bytes(line).split(b"\t")]
        if rest:
            raise self.failure()
        self.finish()


def _cell(text: bytes) -> bytes | None:
    return None if text == b"\\N" else re.sub(rb"\\(.)", lambda m: _ESCAPES.get(m[1], m[1]), text)


class Client:
    def __init__(self, spec: ClickHouseConnection, line: HttpLine, cancellation: Cancellation) -> None:
        self.spec = spec
        self.cancellation = cancellation
        self.label = line.label
        self._line = line
        self.parameters: dict[str, str] = dict(spec.options)
        """Sent with each statement."""
        if spec.database:
            self.parameters["database"] = spec.database
        self.version = self.user = self.database = ""
        self.may_only_read = self.has_all_years = False

    def sign_in(self) -> None:
        try:
            (found,) = self.query(_ARRIVAL, timeout=http_line.CONNECT_SECONDS)
            self.version, self.user, self.database, readonly, all_years = found
        except ValueError:
            raise network.unreachable(self.label, "invalid response") from None
        except (ServerError, ConnectionFailed) as error:
            if str(error).startswith("cannot connect"):
                raise
            cause = str(error).partition(f"{self.label}: ")[2]
            # The rest tells an administrator how to reset a password.
            raise network.unreachable(self.label, re.sub(r"(such name\.).*", r"\1", cause)) from None
        self.may_only_read, self.has_all_years = readonly != "0", all_years == "1"

    @contextmanager
    def aside(self) -> Iterator["Client"]:
        """On a connection of its own, outside any session, and deaf to a stop."""
        with closing(self._line.another()) as line:
            yield Client(self.spec, line, Cancellation())

    def reading(self) -> dict[str, str]:
        """The settings under which a user's query runs. A read-only user may change none."""
        if self.may_only_read:
            return {}
        # 2 lets a query have SETTINGS and table functions.
        readonly = "1" if self.spec.is_read_only else "2"
        return WHOLE | {"cancel_http_readonly_queries_on_client_close": "1", "readonly": readonly}

    @contextmanager
    def reply(
        self,
        sql: str,
        settings: Mapping[str, str] | None = None,
        data: bytes | memoryview = b"",
        timeout: float | None = None,
    ) -> Iterator[Reply]:
        """`data` is for the statement's FORMAT clause. A statement whose reply is left unread is killed."""
        query_id = f"headwater-{uuid.uuid4()}"
        parameters = {"default_format": "TabSeparated", **self.parameters, **(settings or {})}
        body = b"".join((sql.encode(), b"\n", data)) if data else sql.encode()
        headers = {"Authorization": http_line.basic_authorization(self.spec, "default")}
        is_running = False
        try:
            with self._line.exchange(self.cancellation, timeout):
                is_running = True
                # A server that refuses a statement may answer before it has read the data.
                with suppress(BrokenPipeError, ConnectionResetError):
                    path = "/?" + urlencode(parameters | {"query_id": query_id})
                    self._line.request("POST", path, body, headers)
                reply = Reply(self._line.getresponse(), self.label)
                if reply.response.status != 200 or reply.response.getheader("X-ClickHouse-Exception-Code"):
                    is_running = False
                    raise reply.failure()
                yield reply
                is_running = not reply.has_ended
                if is_running:
                    self._line.close()
        finally:
            if is_running and timeout is None:
                with suppress(HeadwaterError), self.aside() as killer:
                    # A session takes its next statement only when this one has ended.
                    wait = "SYNC" if "session_id" in parameters else "ASYNC"
                    killer.query(f"KILL QUERY WHERE query_id = '{query_id}' {wait}", timeout=3)

    def query(
        self, sql: str, settings: Mapping[str, str] | None = None, *, timeout: float | None = None
    ) -> list[list[str]]:
        """For short results. NULL comes as empty text."""
        with self.reply(sql, {"wait_end_of_query": "1", **(settings or {})}, timeout=timeout) as reply:
            return [[(cell or b"").decode(errors="replace") for cell in line] for line in reply.lines()]

    def execute(
        self, sql: str, settings: Mapping[str, str] | None = None, data: bytes | memoryview = b""
    ) -> int:
        """Gives the number of rows written."""
        # The status then tells how it ended.
        with self.reply(sql, {"wait_end_of_query": "1", **(settings or {})}, data) as reply:
            while reply.read_some():
                pass
            reply.finish()
            return written_rows(reply)


def written_rows(reply: Reply) -> int:
    return int(json.loads(reply.response.getheader("X-ClickHouse-Summary", "{}")).get("written_rows", 0))


@contextmanager
def open_client(spec: ClickHouseConnection, cancellation: Cancellation) -> Iterator[Client]:
    with http_line.open_line(spec, "ClickHouse", spec.host, spec.port, http_line.tls_context(spec)) as line:
        client = Client(spec, line, cancellation)
        client.sign_in()
        yield client
