"""`kind: channel`: where alerts go."""

import json
import re
from typing import Annotated, Literal, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, SecretStr, model_validator

from headwater.errors import quoted
from headwater.languages import Language
from headwater.spec.base import LocalPath, Resource, invalid
from headwater.spec.connections import Port
from headwater.spec.registry import Family

_ATOM = r"[\w!#$%&'*+/=^`{|}~-]+"
_ADDRESS = re.compile(rf"{_ATOM}(\.{_ATOM})*@[a-z0-9-]+(\.[a-z0-9-]+)*", re.ASCII | re.IGNORECASE)
_PORTS = {"starttls": 587, "implicit": 465, "off": 25}


def address_fault(text: str) -> str | None:
    if len(text) <= 254 and _ADDRESS.fullmatch(text):
        return None
    return (
        f"{quoted(text)} is not a mail address; give one such as ada@example.org, in ASCII and with no name"
    )


def _address(text: str) -> str:
    if fault := address_fault(text):
        raise invalid(fault)
    return text


def _host(text: str) -> str:
    if not re.fullmatch(r"[\w-]{1,63}(\.[\w-]{1,63})*\.?|[0-9a-fA-F]*(:[0-9a-fA-F.]*){2,7}", text):
        raise invalid("host is a name or an IP address, with no scheme and no port")
    return text


def _url(url: SecretStr) -> SecretStr:
    text = url.get_secret_value().strip()
    try:
        parts = urlsplit(text)
        is_whole = parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        is_whole = False
    if not is_whole or not text.isprintable() or " " in text:
        raise invalid("url must be a whole address that starts with https:// or http://, with no spaces")
    return SecretStr(text)


Address = Annotated[str, AfterValidator(_address)]
PerMinute = Annotated[int, Field(ge=1, le=1000)]


class Channel(Resource):
    """Where alerts and the messages of `notify` steps go."""

    kind: Literal["channel"] = "channel"
    type: str
    language: Language = "en"
    """Of its alerts. A `notify` step's words are sent as they are."""


class MailChannel(Channel):
    """Mail, through an SMTP server."""

    type: Literal["mail"] = "mail"
    host: Annotated[str, AfterValidator(_host)]
    """The SMTP server."""
    port: Port | None = None
    """By default 587, 465 or 25, as `tls` is."""
    tls: Literal["starttls", "implicit", "off"] = "starttls"
    """With TLS, the server's certificate is always checked, and nothing falls back to plain text."""
    tls_ca: LocalPath | None = None
    """The certificate of the authority that signed the server's, if this machine does not know it."""
    user: str | None = None
    """It signs in by PLAIN, LOGIN or CRAM-MD5. There is no OAuth."""
    password: SecretStr | None = None
    """That user's."""
    sender: Address
    """The address that mail comes from."""
    sender_name: Annotated[str, Field(max_length=100)] = "Headwater"
    """The name beside it."""
    to: list[Address] = Field(default_factory=list)
    """Who gets what names no users and no roles."""
    per_minute: PerMinute = 60
    """The most messages to send in a minute."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.tls_ca and self.tls == "off":
            raise invalid("tls: off checks no certificate, so it takes no tls_ca", "tls_ca")
        if self.password and not self.user:
            raise invalid("a password needs a user", "password")
        return self

    @property
    def server_port(self) -> int:
        return self.port or _PORTS[self.tls]

    def audience(self) -> str:
        # Without TLS, the password also goes to whoever is on the way.
        return json.dumps([self.type, self.host, self.server_port, self.user, self.tls != "off"])

    def needed_secrets(self) -> list[str]:
        return ["password"] if self.user else []


class HttpChannel(Channel):
    url: Annotated[SecretStr, AfterValidator(_url)] | None = None
    """Where messages are posted. Whoever has it can post there, so it is a secret."""

    def audience(self) -> str:
        # The address is itself one of the secrets, and the other is never sent.
        return json.dumps([self.type])

    def needed_secrets(self) -> list[str]:
        return ["url"]


class SigningChannel(HttpChannel):
    secret: SecretStr | None = None
    """The key that signs each message."""


class WebhookChannel(SigningChannel):
    """A POST of JSON to a service of your own."""

    type: Literal["webhook"] = "webhook"
    tls_ca: LocalPath | None = None
    """The certificate of the authority that signed the server's, if this machine does not know it."""
    per_minute: PerMinute = 60
    """The most messages to send in a minute."""


class WeComChannel(HttpChannel):
    """The robot of a WeCom group."""

    type: Literal["wecom"] = "wecom"


class DingTalkChannel(SigningChannel):
    """The custom robot of a DingTalk group."""

    type: Literal["dingtalk"] = "dingtalk"


class FeishuChannel(SigningChannel):
    """The custom bot of a Feishu or Lark group."""

    type: Literal["feishu"] = "feishu"


class SlackChannel(HttpChannel):
    """An incoming webhook of Slack."""

    type: Literal["slack"] = "slack"


CHANNELS: Family[Channel] = Family(
    "channel", "type", MailChannel, WebhookChannel, WeComChannel, DingTalkChannel, FeishuChannel, SlackChannel
)
