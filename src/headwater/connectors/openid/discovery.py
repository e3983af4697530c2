"""What a provider says of itself, and the keys that it signs with."""

from contextlib import suppress
from typing import Annotated

import httpx
from joserfc.errors import JoseError
from joserfc.jwk import Key, import_key
from pydantic import AfterValidator, BaseModel, ValidationError

from headwater.connectors.openid.calling import fetch
from headwater.errors import HeadwaterError, quoted
from headwater.spec.hosts import is_guarded

# Never `none`, nor HMAC, whose key could be taken to be a public one.
ALGORITHMS = (
    *(f"{family}{bits}" for family in ("RS", "PS", "ES") for bits in (256, 384, 512)),
    "EdDSA",
    "Ed25519",
)
_MOST_KEYS = 100


def _guarded(url: str) -> str:
    with suppress(httpx.InvalidURL, UnicodeError):
        if httpx.URL(url).host and is_guarded(url):
            return url
    raise ValueError("must be an https address")


Endpoint = Annotated[str, AfterValidator(_guarded)]


class Description(BaseModel):
    issuer: str
    authorization_endpoint: Endpoint
    token_endpoint: Endpoint
    jwks_uri: Endpoint
    userinfo_endpoint: Endpoint | None = None
    end_session_endpoint: Endpoint | None = None
    id_token_signing_alg_values_supported: list[str] = ["RS256"]
    token_endpoint_auth_methods_supported: list[str] = ["client_secret_basic"]
    authorization_response_iss_parameter_supported: bool = False

    @property
    def algorithms(self) -> list[str]:
        return [name for name in ALGORITHMS if name in self.id_token_signing_alg_values_supported]


def discover(issuer: str, tls_ca: str | None) -> Description:
    found = fetch("description", f"{issuer.rstrip('/')}/.well-known/openid-configuration", tls_ca)
    try:
        description = Description.model_validate(found)
    except ValidationError as error:
        first = error.errors()[0]
        fault = first["msg"].removeprefix("Value error, ").lower()
        raise HeadwaterError(f"the provider's description: {first['loc'][0]}: {fault}") from None
    if "{tenantid}" in description.issuer:
        raise HeadwaterError("oidc_issuer stands for every tenant of Entra ID; give it your own tenant's id")
    if description.issuer != issuer:
        raise HeadwaterError(
            f"the provider calls itself {quoted(description.issuer, 300)}; oidc_issuer must be just that"
        )
    if not description.algorithms:
        raise HeadwaterError(f"the provider signs ID tokens with none of {', '.join(ALGORITHMS)}")
    return description


def signing_keys(description: Description, tls_ca: str | None) -> list[Key]:
    """One that cannot be read is passed over, and does not spoil the others."""
    listed, keys = fetch("keys", description.jwks_uri, tls_ca).get("keys"), list[Key]()
    for entry in listed[:_MOST_KEYS] if isinstance(listed, list) else []:
        if isinstance(entry, dict) and entry.get("kty") != "oct" and entry.get("use", "sig") == "sig":
            with suppress(JoseError, ValueError, TypeError, KeyError):
                keys.append(import_key(entry))
    if not keys:
        raise HeadwaterError(f"the provider has no public key for signatures at {description.jwks_uri}")
    return keys
