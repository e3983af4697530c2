"""Receiving APIs, and calls of them."""

import json

FIELDS = {"id": {"type": "integer", "required": True}, "name": {"type": "text"}}
EVERY_TYPE = FIELDS | {
    "price": {"type": "number"},
    "paid": {"type": "boolean"},
    "day": {"type": "date"},
    "at": {"type": "timestamp"},
}
INBOX = {"kind": "connection", "name": "inbox", "type": "queue"}


def receiver(name="orders", fields=FIELDS, *, max_rows=10_000, timeout="30s", **target):
    receive = {
        "fields": fields,
        "max_rows": max_rows,
        "target": {"connection": "db", "table": "orders"} | target,
    }
    return {"kind": "api", "name": name, "path": name, "receive": receive, "timeout": timeout}


def post(rig, body, key=None, path="open/orders"):
    """The number of rows that it acknowledged; or its status and message."""
    content = body if isinstance(body, str | bytes) else json.dumps(body)
    reply = rig.http.post(path, content=content, headers={} if key is None else {"Idempotency-Key": key})
    found = reply.json()
    if reply.status_code == 200:
        assert found == {"code": 0, "message": "success", "rowCount": found["rowCount"]}
        return found["rowCount"]
    assert found["code"] == reply.status_code
    return "{code} {message}".format(**found)


def rows(*ids):
    return [{"id": own} for own in ids]


def ids(database, table="orders"):
    return [own for (own,) in database.query(f"SELECT id FROM {table} ORDER BY id")]
