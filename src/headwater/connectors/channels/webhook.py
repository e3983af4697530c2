"""A signed POST of JSON, for programs to read."""

import hmac
from datetime import datetime

from headwater.connectors.cancellation import Cancellation
from headwater.connectors.channels.layout import most_that_fit
from headwater.connectors.channels.model import Message, Receipt
from headwater.connectors.channels.posting import encoded, post
from headwater.spec.channels import WebhookChannel

VERSION = 1
MOST_BYTES = 1_000_000
"""Within what nginx lets through by default."""


def send(channel: WebhookChannel, message: Message, now: datetime, cancellation: Cancellation) -> Receipt:
    count = len(message.result.rows) if message.result else 0
    body = _body(message, most_that_fit(count, lambda rows: len(_body(message, rows)) <= MOST_BYTES))
    headers = {"Headwater-Delivery": message.id, "Headwater-Timestamp": (stamp := str(int(now.timestamp())))}
    if secret := channel.secrets().get("secret"):
        signature = hmac.digest(secret.encode(), f"{stamp}.".encode() + body, "sha256")
        headers["Headwater-Signature"] = f"v1={signature.hex()}"
    post("the webhook", channel, body, now, cancellation, headers=headers, tls_ca=channel.tls_ca).check()
    return Receipt()


def _body(message: Message, rows: int) -> bytes:
    result = message.result
    return encoded(
        {
            "version": VERSION,
            "id": message.id,
            "time": message.time.isoformat(),
            "occasion": message.occasion,
            "title": message.title,
            "text": message.text,
            "run_id": message.run_id,
            "link": message.link,
            "facts": message.facts,
            "result": result
            and {
                "columns": result.columns,
                "rows": [dict(zip(result.columns, row, strict=True)) for row in result.rows[:rows]],
                "has_more": result.has_more or rows < len(result.rows),
            },
        }
    )
