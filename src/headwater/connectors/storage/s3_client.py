"""Makes the client of an S3 service, and sorts its errors."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from functools import cache
from typing import Any

import botocore.session
from botocore import UNSIGNED, exceptions
from botocore.config import Config
from urllib3.exceptions import HTTPError

from headwater.connectors import network
from headwater.connectors.storage.servers import (
    CONNECT_SECONDS,
    SILENCE_SECONDS,
    Overtaken,
    Refusal,
    said,
)
from headwater.errors import ConnectionFailed
from headwater.spec.systems.storage import S3Connection

_ATTEMPTS = 3
_SESSION_LOCK = threading.Lock()
_NOTHING_OF_THE_MACHINE = {
    "profile": (None, None, None, None),
    "region": (None, None, None, None),
    "config_file": (None, None, os.devnull, None),
    "credentials_file": (None, None, os.devnull, None),
}
_OVERTAKEN = ("PreconditionFailed", "ConditionalRequestConflict")
_ADVICE = {
    **dict.fromkeys(("403", "AccessDenied"), "check the keys, and that they may also list the bucket"),
    "InvalidAccessKeyId": "check access_key",
    "SignatureDoesNotMatch": "check secret_key",
    # Alibaba's and Tencent's.
    **dict.fromkeys(("SecondLevelDomainForbidden", "PathStyleDomainForbidden"), "set addressing to virtual"),
    "400": "check region, and that session_token has not expired",
    "NotImplemented": "if the service has no conditional writes, set conditional_writes to false",
}


class Missing(Refusal):
    pass


def label(spec: S3Connection) -> str:
    return f"S3 at {spec.endpoint}" if spec.endpoint else "Amazon S3"


@cache
def _bare_session() -> Any:
    """It holds no keys, and takes longer to make than most requests."""
    return botocore.session.Session(_NOTHING_OF_THE_MACHINE)


def new_client(spec: S3Connection) -> Any:
    is_machine, secrets = spec.credentials == "machine", spec.secrets()
    if spec.credentials == "keys" and not secrets.get("secret_key"):
        raise ConnectionFailed(f'connection "{spec.name}" needs a secret_key')
    if not all(text.isascii() and text.isprintable() for text in (spec.access_key or "", *secrets.values())):
        raise ConnectionFailed(f'a key or the token of connection "{spec.name}" holds a stray character')
    if spec.tls_ca:
        network.trusting(spec.tls_ca)  # The library would not say that this file is at fault.
    config = Config(
        connect_timeout=CONNECT_SECONDS,
        read_timeout=SILENCE_SECONDS,
        retries={"mode": "standard", "total_max_attempts": _ATTEMPTS},
        signature_version=UNSIGNED if spec.credentials == "anonymous" else "s3v4",
        s3={"addressing_style": spec.addressing},
        ignore_configured_endpoint_urls=not is_machine,
        defaults_mode="legacy",
        # Many services refuse the newer checksums. Each upload carries an MD5 instead.
        request_checksum_calculation="when_required",
        response_checksum_validation="when_required",
    )
    try:
        with nullcontext() if is_machine else _SESSION_LOCK:
            session = botocore.session.Session() if is_machine else _bare_session()
            return session.create_client(
                "s3",
                region_name=spec.region or session.get_config_variable("region") or "us-east-1",
                endpoint_url=spec.endpoint,
                verify=spec.tls_ca,
                aws_access_key_id=spec.access_key,
                aws_secret_access_key=secrets.get("secret_key"),
                aws_session_token=secrets.get("session_token"),
                config=config,
            )
    except (exceptions.BotoCoreError, ValueError) as error:
        raise ConnectionFailed(f"cannot connect to {label(spec)}: {said(error)}") from None


@contextmanager
def failures(spec: S3Connection) -> Iterator[None]:
    try:
        yield
    except exceptions.ClientError as error:
        code, text = (str(error.response.get("Error", {}).get(part) or "") for part in ("Code", "Message"))
        if code in _OVERTAKEN:
            raise Overtaken from None
        for secret in filter(None, spec.secrets().values()):
            text = text.replace(secret, "***")
        advice = f"; {_ADVICE[code]}" if code in _ADVICE else ""
        refusal = Missing if code in ("404", "NoSuchKey") else Refusal
        raise refusal(f"{text.rstrip('.')} ({code}){advice}") from None
    except exceptions.NoCredentialsError:
        raise ConnectionFailed(
            "this machine has no credentials for S3; give access_key and secret_key, "
            "or set credentials to anonymous"
        ) from None
    except exceptions.ConnectionError as error:
        cause = str(error.kwargs.get("error") or "timed out").rpartition("] ")[2].strip("')\"")
        raise network.unreachable(label(spec), said(cause)) from None
    except (exceptions.HTTPClientError, exceptions.IncompleteReadError, HTTPError) as error:
        raise ConnectionError(str(error)) from None
    except (exceptions.BotoCoreError, botocore.parsers.ResponseParserError) as error:
        raise Refusal(str(error)) from None
