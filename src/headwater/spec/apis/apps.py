"""`kind: app`: one caller of the data service, its credential, and the APIs that it is granted."""

import re
from datetime import UTC, datetime, timedelta
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import AfterValidator, Field, SecretStr, model_validator

from headwater.spec.apis.paths import AppPath
from headwater.spec.apis.values import read_value
from headwater.spec.base import Model, Name, Reference, Resource, invalid
from headwater.spec.clock import Delay

AuthType = Literal["none", "app_code", "digest"]
_CREDENTIALS = {"app_code": "code", "digest": "secret"}


def _credential(secret: SecretStr) -> SecretStr:
    # FineDataLink shows a code with the word before it.
    text = secret.get_secret_value().strip().removeprefix("AppCode ")
    if not re.fullmatch(r"[!-~]{1,200}", text):
        raise invalid("a credential is 1 to 200 ASCII letters, digits and signs, with no space")
    return SecretStr(text)


def _origin(text: str) -> str:
    origin = text.strip().removesuffix("/").lower()
    if not re.fullmatch(r"\*|https?://([a-z0-9._-]+|\[[0-9a-f:]+\])(:[0-9]{1,5})?", origin):
        raise invalid("expected * or an origin such as https://reports.example.org, with no path")
    return origin.removesuffix(":443" if origin.startswith("https") else ":80")


def _end_of(text: str) -> datetime:
    try:
        moment = read_value("timestamp", text)
        assert isinstance(moment, datetime)
        return moment.replace(tzinfo=UTC) + timedelta(days=len(text.strip()) == len("2026-01-31"))
    except (ValueError, OverflowError):
        raise invalid("expected a day such as 2026-01-31, or a time such as 2026-01-31T18:00+08:00") from None


def _expiry(text: str) -> str:
    _end_of(text)
    return text


Credential = Annotated[SecretStr, AfterValidator(_credential)]


class Auth(Model):
    type: AuthType
    """What the caller sends: nothing, a code, or a signature."""
    code: Credential | None = None
    """For `app_code`. Left out, the one that the app has stays."""
    secret: Credential | None = None
    """For `digest`, likewise."""
    overlap: Delay = "0s"
    """How long a credential still works after another has taken its place."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        for kind, name in _CREDENTIALS.items():
            if getattr(self, name) and self.type != kind:
                raise invalid(f"{name} goes with the type {kind}", name)
        return self


class Grant(Model):
    api: Name
    """The API that it may call."""
    expires: Annotated[str, AfterValidator(_expiry)] | None = None
    """The last day, or the instant at which it ends. Both are in UTC, unless a time has an offset."""

    @property
    def ends_at(self) -> datetime | None:
        return None if self.expires is None else _end_of(self.expires)


class App(Resource):
    """One caller of APIs: a path, a credential, and its grants."""

    kind: Literal["app"] = "app"
    path: AppPath = ""
    """Its APIs are below `/service/PATH`, and FineDataLink's `/webroot/service/publish/PATH`. By default its
    name; a rename does not change it.
    """
    auth: Auth
    """Its credential."""
    apis: Annotated[list[Grant], Field(max_length=1000)] = Field(default_factory=list)
    """Its grants. A bare name is one that does not expire."""
    cors_origins: list[Annotated[str, AfterValidator(_origin)]] = Field(default_factory=list)
    """The sites whose pages may call it from a browser, or `*`."""

    keeps_secrets: ClassVar[bool] = True

    @model_validator(mode="before")
    @classmethod
    def _written_out(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        if isinstance(apis := data.get("apis"), list):
            data = data | {"apis": [{"api": own} if isinstance(own, str) else own for own in apis]}
        return data if data.get("path") or "name" not in data else data | {"path": data["name"]}

    @model_validator(mode="after")
    def _check(self) -> Self:
        names = [grant.api for grant in self.apis]
        for position, name in enumerate(names):
            if names.index(name) < position:
                raise invalid(f'"{name}" is granted twice', "apis", position)
        return self

    def secrets(self) -> dict[str, str]:
        given = ((name, value) for name, value in self.auth if isinstance(value, SecretStr))
        return {f"auth.{name}": value.get_secret_value() for name, value in given}

    def needed_secrets(self) -> list[str]:
        return [f"auth.{_CREDENTIALS[self.auth.type]}"] if self.auth.type in _CREDENTIALS else []

    def references(self) -> list[Reference]:
        return [Reference("api", grant.api, ("apis", n, "api")) for n, grant in enumerate(self.apis)]
