"""The settings `oidc_…`. Each is checked when it is read, and all together when a server starts."""

from __future__ import annotations

import json
import re
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from headwater.control.access.actors import folded
from headwater.errors import DefinitionError, HeadwaterError
from headwater.spec.hosts import is_guarded

if TYPE_CHECKING:
    from headwater.control.settings import Settings

EVERYONE = "*"
_NEEDED = ("oidc_client_id", "oidc_client_secret", "oidc_roles", "public_url")
_AUTH_METHODS = ("client_secret_basic", "client_secret_post")
_ROLES_FORM = 'must give roles to groups, as in etl=developer,staff=viewer or {"etl": ["developer"]}'


def roles_by_group(text: str) -> dict[str, list[str]]:
    """Raises `ValueError`."""
    if text.lstrip().startswith("{"):
        given = json.loads(text).items()
        pairs = [(group, role) for group, own in given for role in (own if isinstance(own, list) else [own])]
    else:
        entries = (entry.rpartition("=") for entry in text.split(",") if entry.strip())
        pairs = [(group.strip(), role) for group, _, role in entries]
    if not pairs or not all(group and isinstance(role, str) and role.strip() for group, role in pairs):
        raise ValueError(text)
    found: dict[str, list[str]] = {}
    for group, role in pairs:
        found.setdefault(group, []).append(folded(role))
    return found


def check_setting(name: str, text: str, place: str) -> None:
    if name == "oidc_issuer" and not (re.fullmatch(r"[^\s?#@]{1,255}", text) and is_guarded(text)):
        raise DefinitionError(f"{place} must be an https address such as https://id.example.org/realms/staff")
    if name == "oidc_issuer" and "/.well-known/" in text:
        raise DefinitionError(f"{place} must end before /.well-known/")
    if name == "oidc_client_auth" and text not in _AUTH_METHODS:
        raise DefinitionError(f"{place} must be one of {', '.join(_AUTH_METHODS)}")
    if name == "oidc_scopes" and "openid" not in scopes_in(text):
        raise DefinitionError(f"{place} must include openid")
    if name in ("oidc_groups_claim", "oidc_name_claim") and not text.strip():
        raise DefinitionError(f"{place} must name a claim")
    if name == "oidc_roles":
        try:
            roles_by_group(text)
        except ValueError:
            raise DefinitionError(f"{place} {_ROLES_FORM}") from None


def scopes_in(text: str) -> list[str]:
    return text.replace(",", " ").split()


def authority_file(settings: Settings) -> str | None:
    return settings.oidc_tls_ca and str(settings.home / settings.oidc_tls_ca)


def check_together(settings: Settings, *, is_server: bool = True) -> None:
    """Without a word to the provider, which may be down.

    Another process may lack what a server is given as it starts: the secret, and `--path-prefix`.
    """
    if not settings.oidc_issuer:
        if not settings.password_sign_in:
            raise DefinitionError(
                "password_sign_in is off and oidc_issuer is not set, so nobody could sign in"
            )
        if given := [name for name in _NEEDED[:-1] if getattr(settings, name)]:
            raise DefinitionError(f"the setting {given[0]} needs oidc_issuer")
        return
    needed = [name for name in _NEEDED if is_server or name != "oidc_client_secret"]
    if missing := [name for name in needed if not getattr(settings, name)]:
        raise DefinitionError(f"single sign-on also needs the settings {', '.join(missing)}")
    if not is_guarded(public_url := str(settings.public_url)):
        raise DefinitionError("single sign-on needs a public_url with https, unless it is on loopback")
    path = urlsplit(public_url).path
    if (is_server or settings.path_prefix) and path.strip("/") != settings.path_prefix.strip("/"):
        raise DefinitionError(
            f'public_url has the path "{path}", which must be path_prefix, "{settings.path_prefix}"'
        )
    if file := authority_file(settings):
        from headwater.connectors.network import trusting

        try:
            trusting(file)
        except HeadwaterError as error:
            raise DefinitionError(error.message.replace("tls_ca", "oidc_tls_ca", 1)) from None
