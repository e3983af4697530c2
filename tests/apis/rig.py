"""The data service on a real socket, in a thread of this process, and calls of it."""

import base64
import hashlib
import hmac
import json
import threading
import time
import uuid
from contextlib import closing, contextmanager, nullcontext
from decimal import Decimal

import httpx
import pytest

from headwater.control.workspace import open_workspace
from headwater.server.listening import Listening, listen
from headwater.server.service.app import Service
from tests.databases import DATABASES, params


def briefly_on(*systems, of=DATABASES):
    """The long form has the others too."""
    marked = (
        pytest.param(*own.values, marks=[*own.marks, *[pytest.mark.long] * (own.values[0] not in systems)])
        for own in params(of)
    )
    return pytest.mark.parametrize("database", list(marked), indirect=True)


class _InThread(Listening):
    capture_signals = staticmethod(nullcontext)


@contextmanager
def running_service():
    """Gives its address. Each is like a process of its own, which shares only the store."""
    with open_workspace() as workspace, closing(listen("127.0.0.1", 0)) as listener:
        ready = threading.Event()
        server = _InThread(Service(workspace), ready.set)
        (thread := threading.Thread(target=server.run, args=[[listener]], daemon=True)).start()
        assert ready.wait(60)
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}/service/"
        finally:
            server.should_exit = True
            thread.join()


def exact(reply):
    return json.loads(reply.text, parse_float=Decimal)


def signed(secret, method, path, body=b"", content_type="", *, nonce=None, ago=0):
    """Headers, made as FineDataLink's manual has its callers make them."""
    nonce, timestamp = nonce or str(uuid.uuid4()), str(int((time.time() - ago) * 1000))
    md5 = base64.b64encode(hashlib.md5(body).hexdigest().encode()).decode() if body else ""
    text = "\n".join([method, nonce, timestamp, path, content_type, md5])
    signature = base64.b64encode(hmac.digest(secret.encode(), text.encode(), "sha256")).decode()
    headers = {"Authorization": f"HMAC-SHA256 Signature={signature},Nonce={nonce},Timestamp={timestamp}"}
    return headers | ({"Content-Type": content_type} if content_type else {})


class Rig:
    """Its APIs read the connection `db`. Those that `serve` makes are granted to the app `open`."""

    def __init__(self, admin, url):
        self.admin, self.url, self._granted = admin, url, []
        self.http = httpx.Client(base_url=url, timeout=100, verify=False)

    def apply(self, *documents, **options):
        definitions = [{"document": document} for document in documents]
        return self.admin("POST /apply", definitions=definitions, deploy=True, **options)["items"]

    def connect(self, database):
        self.apply({"kind": "connection", "name": "db", "url": getattr(database, "url", database)})

    def api(self, name, source, **fields):
        source = {"connection": "db"} | ({"query": source} if isinstance(source, str) else source)
        return {"kind": "api", "name": name, "path": name, "source": source, **fields}

    def serve(self, name, source, **fields):
        """Gives the warnings."""
        return self.publish(self.api(name, source, **fields))

    def publish(self, api):
        granted = list(dict.fromkeys([*self._granted, api["name"]]))
        app = {"kind": "app", "name": "open", "auth": {"type": "none"}, "apis": granted}
        applied, self._granted = self.apply(api, app), granted
        return applied[0]["warnings"]

    def unpublishable(self, source, **fields):
        definitions = [{"document": self.api("bad", source, **fields)}]
        return self.admin.refused("POST /apply", definitions=definitions, deploy=True)

    def get(self, path, /, **parameters):
        return self.http.get(f"open/{path}", params=parameters or None)

    def rows(self, path, /, **parameters):
        reply = self.get(path, **parameters)
        assert reply.status_code == 200, (reply.text, self.last_cause())
        return exact(reply)["output"]

    def column(self, path, /, **parameters):
        return [next(iter(row.values())) for row in self.rows(path, **parameters)]

    def refusal(self, path, /, **parameters):
        reply = self.get(path, **parameters)
        assert reply.json()["code"] == reply.status_code
        return "{code} {message}".format(**reply.json())

    def last_cause(self):
        time.sleep(1.5)
        return self.admin("GET /api-calls", limit=1)["items"]
