"""Which function sends through which type of channel, and how often it may."""

import re
from collections.abc import Mapping
from datetime import datetime
from importlib import import_module
from urllib.parse import unquote, urlsplit

from headwater.connectors.cancellation import Cancellation
from headwater.connectors.channels.layout import one_line
from headwater.connectors.channels.model import Message, Rate, Receipt
from headwater.connectors.reaching import Refused, Unavailable
from headwater.errors import Cancelled, ConnectionFailed
from headwater.spec.channels import Channel, MailChannel, WebhookChannel
from headwater.spec.hosts import ANY_HOST

# Imported when first used.
_SENDERS = {
    "mail": ("mail", "send"),
    "webhook": ("webhook", "send"),
    **{service: ("chats", service) for service in ("wecom", "dingtalk", "feishu", "slack")},
}
_RATES = {
    "wecom": [Rate(20, 60)],
    "dingtalk": [Rate(20, 60)],
    "feishu": [Rate(100, 60), Rate(5, 1)],
    "slack": [Rate(1, 1)],
}
_LEAST_TOKEN = 8
_MOST_SAID = 500


def rates_of(channel: Channel) -> list[Rate]:
    if isinstance(channel, MailChannel | WebhookChannel):
        return [Rate(channel.per_minute, 60)]
    return _RATES[channel.type]


def send(
    channel: Channel, message: Message, now: datetime, cancellation: Cancellation, hosts: str = ANY_HOST
) -> Receipt:
    """Raises `Refused`, `Unavailable` or `Cancelled`. What a peer says is passed on without the secrets."""
    secrets = channel.secrets()
    for name in channel.needed_secrets():
        if not secrets.get(name):
            raise Refused(f'channel "{channel.name}" has no {name}')
    module, function = _SENDERS[channel.type]
    try:
        if url := secrets.get("url"):
            _check_host(channel, url, hosts)
        sender = getattr(import_module(f"headwater.connectors.channels.{module}"), function)
        receipt: Receipt = sender(channel, message, now, cancellation)
    except Unavailable as error:
        raise Unavailable(_told(error.message, secrets), error.wait) from None
    except (Refused, ConnectionFailed) as error:
        raise Refused(_told(error.message, secrets)) from None
    except Cancelled:
        raise
    except Exception as error:
        raise Refused(_told(f"unexpected {type(error).__name__}: {error}", secrets)) from None
    return Receipt(
        {address: _told(cause, secrets) for address, cause in receipt.refused.items()},
        {address: _told(cause, secrets) for address, cause in receipt.deferred.items()},
    )


def _check_host(channel: Channel, url: str, hosts: str) -> None:
    """No redirect is followed, so this is the only host that is called. It is a part of a secret."""
    from headwater.connectors.web_calls import is_allowed

    if not is_allowed(url, hosts):
        raise Refused(f'the setting http_hosts does not allow the host of channel "{channel.name}"')


def _told(text: str, secrets: Mapping[str, str]) -> str:
    hidden = set(secrets.values())
    if url := secrets.get("url"):
        parts = urlsplit(url)
        tokens = [*re.split("[/&=]", f"{parts.path}/{parts.query}"), parts.netloc]
        hidden |= {token for token in tokens if len(token) >= _LEAST_TOKEN} | {parts.password or ""}
    for secret in sorted(filter(None, hidden | set(map(unquote, hidden))), key=len, reverse=True):
        text = text.replace(secret, "***")
    return one_line(text, _MOST_SAID)
