"""Mocks of the chat services and of a webhook's receiver, on loopback. Each checks what its service checks."""

import base64
import hashlib
import hmac
import json
import threading
from contextlib import suppress
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

import pytest

CHATS = ("wecom", "dingtalk", "feishu", "slack")
TOKEN, SECRET = "t0ken-of-the-group", "SEC-that-signs"
_PATHS = {
    "wecom": f"/cgi-bin/webhook/send?key={TOKEN}",
    "dingtalk": f"/robot/send?access_token={TOKEN}",
    "feishu": f"/open-apis/bot/v2/hook/{TOKEN}",
    "slack": f"/services/T0/B0/{TOKEN}",
    "webhook": f"/hooks/{TOKEN}",
}


def _mac(key, signed):
    return hmac.new(key.encode(), signed, hashlib.sha256).digest()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        answer = self.server.service.answer(self, self.rfile.read(int(self.headers["Content-Length"])))
        with suppress(OSError):
            if callable(answer):
                return answer(self.wfile)
            status, body, headers = (*answer, {})[:3]
            body = (body if isinstance(body, str) else json.dumps(body)).encode()
            self.send_response(status)
            for name, value in {**headers, "Content-Length": len(body)}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)
        return None

    def log_message(self, *_):
        pass


class Service:
    """`fields` are those of a channel that reaches it, and `taken` has the texts or bodies that it took.

    What is put in `answers` comes before its own: a status, a body and headers; or a function that writes.
    While `open` is clear, requests wait.
    """

    def __init__(self, kind, clock=lambda: datetime.now(UTC), tls=None):
        self.kind, self._clock = kind, clock
        self.taken, self.answers, self.requests, self._times = [], [], [], []
        self.open = threading.Event()
        self.open.set()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.service = self
        if tls:
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        self.url = f"http{'s' * bool(tls)}://127.0.0.1:{self._server.server_port}{_PATHS[kind]}"
        self.fields = {"type": kind, "url": self.url} | (
            {} if kind in ("wecom", "slack") else {"secret": SECRET}
        )

    def close(self):
        self.open.set()
        self._server.shutdown()
        self._server.server_close()

    def answer(self, request, raw):
        self.requests.append(request.headers)
        self.open.wait()
        if self.answers:
            return self.answers.pop(0)
        assert request.headers["Content-Type"].startswith("application/json")
        self._times.append(self._clock().timestamp())
        return getattr(self, f"_{self.kind}")(request, raw, json.loads(raw))

    def _exceeds(self, most, seconds):
        return sum(time > self._times[-1] - seconds for time in self._times) > most

    def _is_fresh(self, stamp):
        return abs(self._times[-1] - stamp) <= 3600

    def _wecom(self, request, raw, body):
        if request.path != _PATHS["wecom"]:
            return 200, {"errcode": 93000, "errmsg": "invalid webhook url"}
        if self._exceeds(20, 60):
            return 200, {"errcode": 45009, "errmsg": "api freq out of limit"}
        if len(body[body["msgtype"]]["content"].encode()) > 2048:
            return 200, {"errcode": 40058, "errmsg": "text.content exceed max length 2048"}
        self.taken.append(body["text"]["content"])
        return 200, {"errcode": 0, "errmsg": "ok"}

    def _dingtalk(self, request, raw, body):
        query = dict(parse_qsl(urlsplit(request.path).query))
        stamp = int(query.get("timestamp", 0))
        if query.get("access_token") != TOKEN:
            return 200, {"errcode": 300001, "errmsg": "token is not exist"}
        sign = base64.b64encode(_mac(SECRET, f"{stamp}\n{SECRET}".encode())).decode()
        if query.get("sign") != sign or not self._is_fresh(stamp / 1000):
            return 200, {"errcode": 310000, "errmsg": "sign not match"}
        if self._exceeds(20, 60):
            return 200, {"errcode": 130101, "errmsg": "send too fast, exceed 20 times per minute"}
        if len(raw) > 20_000:
            return 200, {"errcode": 460101, "errmsg": "message too long, exceed 20000 bytes"}
        self.taken.append(body[body["msgtype"]]["content"])
        return 200, {"errcode": 0, "errmsg": "ok"}

    def _feishu(self, request, raw, body):
        stamp = int(body.get("timestamp", 0))
        if request.path != _PATHS["feishu"]:
            return 200, {"code": 19001, "msg": "incoming webhook access token invalid"}
        if body.get("sign") != base64.b64encode(
            _mac(f"{stamp}\n{SECRET}", b"")
        ).decode() or not self._is_fresh(stamp):
            return 200, {"code": 19021, "msg": "sign match fail or timestamp is not within one hour"}
        if self._exceeds(100, 60) or self._exceeds(5, 1):
            return 200, {"code": 11232, "msg": "frequency limited"}
        if len(raw) > 20_000:
            return 400, {"code": 9499, "msg": "Bad Request"}
        self.taken.append(body["content"][body["msg_type"]])
        return 200, {"code": 0, "msg": "success", "data": {}}

    def _slack(self, request, raw, body):
        if request.path != _PATHS["slack"]:
            return 404, "no_service"
        if self._exceeds(1, 1):
            return 429, "rate_limited", {"Retry-After": 1}
        assert body["mrkdwn"] is False
        self.taken.append(body["text"])
        return 200, "ok"

    def _webhook(self, request, raw, body):
        if request.path != _PATHS["webhook"]:
            return 404, f"nothing is at {request.path}"
        stamp = request.headers["Headwater-Timestamp"]
        signature = f"v1={_mac(SECRET, stamp.encode() + b'.' + raw).hex()}"
        if request.headers["Headwater-Signature"] != signature or not self._is_fresh(int(stamp)):
            return 401, "who are you?"
        if len(raw) > 1 << 20:
            return 413, "too large"
        self.taken.append(body)
        return 204, ""


@pytest.fixture
def new_service(monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    made = []

    def make(*arguments, **options):
        made.append(Service(*arguments, **options))
        return made[-1]

    yield make
    for service in made:
        service.close()


@pytest.fixture
def hook(new_service):
    return new_service("webhook")
