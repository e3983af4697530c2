"""The chat services. Each gets plain text, since none has a way to escape all of its Markdown."""

import base64
import hmac
import html
import re
from collections.abc import Mapping
from datetime import datetime

from headwater.connectors.cancellation import Cancellation
from headwater.connectors.channels.layout import inert, plain_text
from headwater.connectors.channels.model import Message, Receipt
from headwater.connectors.channels.posting import Reply, encoded, post
from headwater.connectors.reaching import Refused, Unavailable
from headwater.spec.channels import DingTalkChannel, FeishuChannel, SlackChannel, WeComChannel

_WECOM_TEXT_BYTES = 2048
_DINGTALK_BODY_BYTES = _FEISHU_BODY_BYTES = 20_000
# Slack cuts at 40,000 characters, and advises a tenth of that.
_SLACK_TEXT_BYTES = 4000

# The codes that pass, each with the seconds for which to send nothing. All others are for good.
_WECOM_BUSY = {-1: 0, 45009: 60, 45033: 5}
# A robot that has sent too fast is barred for ten minutes.
_DINGTALK_BUSY = {-1: 0, 130101: 600, 410100: 600, 660026: 60}
_FEISHU_BUSY = {11232: 60}


def wecom(channel: WeComChannel, message: Message, now: datetime, cancellation: Cancellation) -> Receipt:
    text = plain_text(message, lambda text: len(text.encode()) <= _WECOM_TEXT_BYTES)
    reply = post("WeCom", channel, _text_body(text), now, cancellation)
    return _verdict(reply, "errcode", "errmsg", _WECOM_BUSY)


def dingtalk(
    channel: DingTalkChannel, message: Message, now: datetime, cancellation: Cancellation
) -> Receipt:
    query = {}
    if secret := channel.secrets().get("secret"):
        stamp = str(int(now.timestamp() * 1000))
        query = {"timestamp": stamp, "sign": _signature(secret, f"{stamp}\n{secret}")}
    text = plain_text(message, lambda text: len(_text_body(text)) <= _DINGTALK_BODY_BYTES)
    reply = post("DingTalk", channel, _text_body(text), now, cancellation, query=query)
    return _verdict(reply, "errcode", "errmsg", _DINGTALK_BUSY)


def feishu(channel: FeishuChannel, message: Message, now: datetime, cancellation: Cancellation) -> Receipt:
    signed = {}
    if secret := channel.secrets().get("secret"):
        stamp = str(int(now.timestamp()))
        # What DingTalk signs is the key here, and nothing is signed.
        signed = {"timestamp": stamp, "sign": _signature(f"{stamp}\n{secret}", "")}

    def body(text: str) -> bytes:
        return encoded({**signed, "msg_type": "text", "content": {"text": text}})

    text = plain_text(message, lambda text: len(body(text)) <= _FEISHU_BODY_BYTES)
    reply = post("Feishu", channel, body(text), now, cancellation)
    # Its older servers say only this when they have taken a message.
    if "code" not in reply.fields():
        return _verdict(reply, "StatusCode", "StatusMessage", {})
    # 9499 stands both for a bad request and for too many.
    is_hurried = "too many request" in str(reply.fields().get("msg")).lower()
    return _verdict(reply, "code", "msg", _FEISHU_BUSY | ({9499: 60} if is_hurried else {}))


def slack(channel: SlackChannel, message: Message, now: datetime, cancellation: Cancellation) -> Receipt:
    text = plain_text(
        message,
        lambda text: len(text.encode()) <= _SLACK_TEXT_BYTES,
        lambda text: inert(html.escape(text, quote=False)),
    )
    body = encoded({"text": text, "mrkdwn": False, "unfurl_links": False, "unfurl_media": False})
    reply = post("Slack", channel, body, now, cancellation)
    word = reply.body.strip().decode() if re.fullmatch(rb"[a-z_]{1,60}", reply.body.strip()) else ""
    reply.check(word)
    if word != "ok":
        raise _stranger(reply)
    return Receipt()


def _text_body(text: str) -> bytes:
    return encoded({"msgtype": "text", "text": {"content": text}})


def _signature(key: str, signed: str) -> str:
    return base64.b64encode(hmac.digest(key.encode(), signed.encode(), "sha256")).decode()


def _verdict(reply: Reply, code_field: str, words_field: str, busy: Mapping[int, int]) -> Receipt:
    """These services report failure inside an HTTP 200."""
    fields = reply.fields()
    if not re.fullmatch("-?[0-9]{1,10}", str(fields.get(code_field))):
        reply.check()
        raise _stranger(reply)
    if (code := int(fields[code_field])) == 0:
        reply.check()
        return Receipt()
    said = f"{reply.peer} answered with error {code}: {fields.get(words_field, '')}"
    if code in busy or reply.is_transient:
        raise Unavailable(said, reply.wait or busy.get(code, 0))
    raise Refused(said)


def _stranger(reply: Reply) -> Refused:
    return Refused(f"the answer is not one of {reply.peer}; check the url")
