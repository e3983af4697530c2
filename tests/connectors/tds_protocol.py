"""As much of SQL Server's wire protocol, from [MS-TDS], as lets the real driver be given set answers.

It runs no SQL, so it proves what is sent and how answers are taken, and not that a server accepts it.
"""

import re
import socketserver
import ssl
import struct
import threading
from contextlib import contextmanager, suppress
from typing import NamedTuple

_BATCH, _REPLY, _ATTENTION, _LOGIN, _PRELOGIN = 1, 4, 6, 16, 18
_MORE, _FAILED, _COUNTED, _ATTENDED = 1, 2, 16, 32
_PACKET = 4088
HANG = "hang"


class Fault(NamedTuple):
    number: int
    text: str
    severity: int = 16


class Typed(NamedTuple):
    """A value of another type, as the protocol spells the two."""

    kind: bytes
    data: bytes


def _text(text, size="B"):
    data = text.encode("utf-16-le")
    return struct.pack(f"<{size}", len(data) // 2) + data


def _token(kind, body):
    return struct.pack("<BH", kind, len(body)) + body


def _done(status=0, count=0):
    return struct.pack("<BHHQ", 0xFD, status, 0, count)


def _value(value, is_number):
    if isinstance(value, Typed):
        return value.data
    if is_number:
        return b"\0" if value is None else struct.pack("<Bq", 8, value)
    data = (value or "").encode("utf-16-le")
    return b"\xff\xff" if value is None else struct.pack("<H", len(data)) + data


def _result(answer, more):
    """An answer is a fault, a count, or rows of whole numbers and text."""
    if isinstance(answer, Fault):
        head = struct.pack("<IBB", answer.number, 1, answer.severity)
        return _token(0xAA, head + _text(answer.text, "H") + bytes(6)) + _done(_FAILED | more)
    if isinstance(answer, int):
        return _done(_COUNTED | more, answer)
    numbers = [any(isinstance(v, int) for v in column) for column in zip(*answer or [(0,)], strict=True)]
    kinds = [b"\x26\x08" if number else b"\xe7\x40\x1f\x09\x04\xd0\x00\x34" for number in numbers]
    kinds = [getattr(value, "kind", kind) for value, kind in zip((answer or [(0,)])[0], kinds, strict=True)]
    head = b"".join(struct.pack("<IH", 0, 1) + kind + _text("c") for kind in kinds)
    rows = b"".join(b"\xd1" + b"".join(map(_value, row, numbers)) for row in answer)
    return struct.pack("<BH", 0x81, len(kinds)) + head + rows + _done(_COUNTED | more, len(answer))


class _Session(socketserver.BaseRequestHandler):
    tls = None
    count = depth = 0

    def _read(self, size):
        data = b""
        while len(data) < size:
            try:
                part = self.tls.read(size - len(data)) if self.tls else self.request.recv(size - len(data))
            except ssl.SSLWantReadError:
                self.incoming.write(part := self.request.recv(4096))
                if part:
                    continue
            if not part:
                raise EOFError
            data += part
        return data

    def _receive(self):
        kind, is_last, size = struct.unpack(">BBH4x", self._read(8))
        body = self._read(size - 8)
        return kind, body if is_last & 1 else body + self._receive()[1]

    def _send(self, body, kind=_REPLY):
        for start in range(0, len(body), _PACKET):
            part = body[start : start + _PACKET]
            data = struct.pack(">BBH4x", kind, start + _PACKET >= len(body), len(part) + 8) + part
            if self.tls:
                self.tls.write(data)
            self.request.sendall(self.outgoing.read() if self.tls else data)

    def _greet(self):
        self._receive()
        context = self.server.context
        self._send(struct.pack(">BHHB", 1, 6, 1, 0xFF) + (b"\x03" if context else b"\x02"))
        if not context:
            return
        context.maximum_version = ssl.TLSVersion.TLSv1_2
        self.incoming, self.outgoing = ssl.MemoryBIO(), ssl.MemoryBIO()
        tls = context.wrap_bio(self.incoming, self.outgoing, server_side=True)
        while not tls.version():
            self.incoming.write(self._receive()[1])
            with suppress(ssl.SSLWantReadError):
                tls.do_handshake()
            self._send(self.outgoing.read(), _PRELOGIN)
        self.tls = tls

    def handle(self):
        with suppress(EOFError, OSError):
            self._greet()
            while True:
                kind, body = self._receive()
                if kind == _LOGIN:
                    self.server.logins += 1
                    welcome = _token(
                        0xAD, b"\x01\x74\x00\x00\x04" + _text("Microsoft SQL Server") + b"\x10\0\0\0"
                    )
                    self._send(_result(self.server.refusal, 0) if self.server.refusal else welcome + _done())
                elif kind == _ATTENTION:
                    self._send(_done(_ATTENDED))
                elif kind == _BATCH:
                    self._answer(body[int.from_bytes(body[:4], "little") :].decode("utf-16-le"))

    def _answer(self, sql):
        if "ROWCOUNT_BIG" in sql:
            return self._send(_result([(self.count, self.depth)], 0))
        self.server.heard.append(sql)
        answer = next((answer for sign, answer in self.server.answers.items() if re.search(sign, sql)), 0)
        if answer == HANG:
            return None
        parts = answer if type(answer) is tuple else (answer,)
        self.count = parts[-1] if isinstance(parts[-1], int) else 0
        self.depth = 0 if "COMMIT" in sql else self.depth + ("BEGIN TRAN" in sql)
        return self._send(
            b"".join(_result(part, _MORE * (n < len(parts))) for n, part in enumerate(parts, 1))
        )


class Server(socketserver.ThreadingTCPServer):
    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Session)
        self.port = self.server_address[1]
        self.context = self.refusal = None
        self.logins = 0
        self.heard = []
        self.answers = {}
        """By a pattern of the batch; the first that matches. A tuple is the answers of several statements."""


@contextmanager
def running():
    with Server() as server:
        threading.Thread(target=server.serve_forever, args=(0.005,), daemon=True).start()
        yield server
        server.shutdown()
