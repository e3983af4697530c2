"""A real SMTP server on loopback, and a certificate for it."""

import asyncio
import ssl
import threading
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from email import message_from_bytes, policy
from ipaddress import ip_address

import pytest
from aiosmtpd.smtp import SMTP, AuthResult
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

HOST = "127.0.0.1"
MAIL_PASSWORD = "pässword of the mailer"


def certify(folder, address=HOST):
    """Gives the file of a certificate that is its own authority, and a server's context that shows it."""
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name, day = x509.Name.from_rfc4514_string("CN=tests"), timedelta(days=1)
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
        .add_extension(x509.SubjectAlternativeName([x509.IPAddress(ip_address(address))]), critical=False)
        .sign(key, hashes.SHA256())
    )
    pem, public, private = serialization.Encoding.PEM, folder / f"{address}.pem", folder / f"{address}.key"
    public.write_bytes(certificate.public_bytes(pem))
    private.write_bytes(
        key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    )
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(public, private)
    return public, context


@dataclass
class Mail:
    to: list[str]
    raw: bytes
    is_encrypted: bool
    greeting: str

    @property
    def message(self):
        return message_from_bytes(self.raw, policy=policy.default)

    @property
    def subject(self):
        return self.message["Subject"]

    def body(self, kind="plain"):
        return self.message.get_body([kind]).get_content().replace("\r\n", "\n")


class Mailbox:
    """`fields` are those of a channel that reaches it. `refusals` has the answer to an address that it refuses."""

    def __init__(self, folder, tls="off", password=None, certified=HOST, **options):
        self.mails, self.refusals, self._password = [], {}, password
        ca, context = certify(folder, certified) if tls != "off" else (None, None)
        self._loop = asyncio.new_event_loop()

        def session():
            return SMTP(
                self,
                hostname="mailbox",
                tls_context=context if tls == "starttls" else None,
                authenticator=self._check,
                auth_require_tls=tls != "implicit",
                loop=self._loop,
                **options,
            )

        listening = self._loop.create_server(session, HOST, 0, ssl=context if tls == "implicit" else None)
        self._server = self._loop.run_until_complete(listening)
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        port = self._server.sockets[0].getsockname()[1]
        self.fields = {"type": "mail", "host": HOST, "port": port, "tls": tls, "sender": "hw@example.org"}
        self.fields |= {"tls_ca": str(ca)} if ca else {}
        self.fields |= {"user": "mailer", "password": password} if password else {}

    def _check(self, server, session, envelope, mechanism, given):
        is_right = (given.login.decode(), given.password.decode()) == ("mailer", self._password)
        return AuthResult(success=is_right, handled=False)

    async def handle_RCPT(self, server, session, envelope, address, options):
        if self._password and not session.authenticated:
            return "530 5.7.0 Authentication required"
        if address in self.refusals:
            return self.refusals[address]
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):
        is_encrypted = server.transport.get_extra_info("ssl_object") is not None
        self.mails.append(Mail(envelope.rcpt_tos, envelope.content, is_encrypted, session.host_name))
        return "250 OK"

    def close(self):
        async def end():
            self._server.close()
            for task in (sessions := asyncio.all_tasks() - {asyncio.current_task()}):
                task.cancel()
            await asyncio.gather(*sessions, return_exceptions=True)

        asyncio.run_coroutine_threadsafe(end(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()


@pytest.fixture
def new_mailbox(tmp_path_factory):
    made = []

    def make(*arguments, **options):
        made.append(Mailbox(tmp_path_factory.mktemp("mailbox"), *arguments, **options))
        return made[-1]

    yield make
    for mailbox in made:
        mailbox.close()


@pytest.fixture
def mailbox(new_mailbox):
    return new_mailbox()
