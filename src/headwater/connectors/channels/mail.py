"""Hands mail to an SMTP server."""

import base64
import re
import smtplib
import socket
import ssl
from collections.abc import Callable, Mapping
from contextlib import closing, suppress
from datetime import datetime

from headwater.connectors import network, reaching
from headwater.connectors.cancellation import Cancellation
from headwater.connectors.channels.mail_writing import written
from headwater.connectors.channels.model import Message, Receipt
from headwater.connectors.reaching import Refused, Unavailable
from headwater.spec.channels import MailChannel


class _Client(smtplib.SMTP):
    def __init__(
        self, channel: MailChannel, tls: ssl.SSLContext | None, watch: Callable[[socket.socket], None]
    ) -> None:
        self._tls, self._watch = tls, watch
        # By default it looks up this machine's full name, which can take many seconds.
        super().__init__(channel.host, channel.server_port, name := socket.gethostname())
        # Strict servers take only a full name or an address, and a container's name is neither.
        if self.sock and not re.fullmatch(r"[a-z0-9-]+(\.[a-z0-9-]+)+", name, re.ASCII | re.IGNORECASE):
            address = self.sock.getsockname()[0].partition("%")[0]
            self.local_hostname = f"[IPv6:{address}]" if ":" in address else f"[{address}]"

    def _get_socket(self, host: str, port: int, _: object) -> socket.socket:
        end = socket.create_connection((host, port), reaching.CONNECT_SECONDS)
        end.settimeout(None)
        self._watch(end)
        return self._tls.wrap_socket(end, server_hostname=host) if self._tls else end


def send(channel: MailChannel, message: Message, now: datetime, cancellation: Cancellation) -> Receipt:
    peer, mail = f"the mail server {channel.host}:{channel.server_port}", written(channel, message)
    tls = None if channel.tls == "off" else network.trusting(channel.tls_ca)
    with reaching.bounded(peer, cancellation) as watch:
        try:
            with closing(_Client(channel, tls if channel.tls == "implicit" else None, watch)) as client:
                _open(client, channel, tls, peer)
                left_out = client.sendmail(channel.sender, list(message.to), mail)
                # It has the message, whatever happens now.
                with suppress(OSError):
                    client.quit()
        except smtplib.SMTPRecipientsRefused as error:
            raise _for_nobody(peer, error.recipients) from None
        except smtplib.SMTPResponseException as error:
            raise _answered(peer, error) from None
        except OSError as error:
            raise reaching.network_fault(peer, error) from None
    return _receipt(left_out)


def _open(client: _Client, channel: MailChannel, tls: ssl.SSLContext | None, peer: str) -> None:
    client.ehlo_or_helo_if_needed()
    if channel.tls == "starttls":
        if not client.has_extn("starttls"):
            raise Refused(f"{peer} does not offer STARTTLS; turn it on there, or set tls to off")
        client.starttls(context=tls)
        client.ehlo_or_helo_if_needed()
    if not channel.user:
        return
    ways, password = client.esmtp_features.get("auth", "").upper().split(), channel.secrets()["password"]
    if "PLAIN" in ways:
        # smtplib takes only ASCII, and tries a wrong password once in each way.
        token = base64.b64encode(f"\0{channel.user}\0{password}".encode())
        code, words = client.docmd("AUTH PLAIN", token.decode())
        if code != 235:
            raise smtplib.SMTPAuthenticationError(code, words.replace(token, b"***"))
    elif {"LOGIN", "CRAM-MD5"}.intersection(ways) and (channel.user + password).isascii():
        client.login(channel.user, password)
    else:
        advice = "; it may want TLS first" if channel.tls == "off" else ""
        raise Refused(f"{peer} offers no way to sign in with this user and password{advice}")


def _said(code: int, words: bytes | str) -> str:
    return f"{code} {words.decode(errors='replace') if isinstance(words, bytes) else words}"


def _answered(peer: str, error: smtplib.SMTPResponseException) -> Refused | Unavailable:
    if error.smtp_code < 200:
        return Refused(f"{peer} does not speak SMTP; check the port")
    said = f"{peer} answered {_said(error.smtp_code, error.smtp_error).rstrip('.')}"
    if error.smtp_code < 500:
        return Unavailable(said)
    is_sign_in = isinstance(error, smtplib.SMTPAuthenticationError)
    return Refused(said + ". Check the user and the password." * is_sign_in)


def _receipt(left_out: Mapping[str, tuple[int, bytes]]) -> Receipt:
    return Receipt(
        {address: _said(*answer) for address, answer in left_out.items() if answer[0] >= 500},
        {address: _said(*answer) for address, answer in left_out.items() if answer[0] < 500},
    )


def _for_nobody(peer: str, left_out: Mapping[str, tuple[int, bytes]]) -> Refused | Unavailable:
    causes = "; ".join(f"{address}: {_said(*answer)}" for address, answer in left_out.items())
    return (Unavailable if _receipt(left_out).deferred else Refused)(f"{peer} took no address: {causes}")
