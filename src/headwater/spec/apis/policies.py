"""`kind: api_policy`: from where and how often APIs may be called, and who hears of trouble."""

from ipaddress import IPv4Address, IPv6Address, ip_address, ip_interface
from typing import Annotated, Literal, NamedTuple, Self, get_args

from pydantic import AfterValidator, Field, model_validator

from headwater.errors import quoted
from headwater.spec.base import Model, Name, Reference, Resource, invalid
from headwater.spec.clock import Duration
from headwater.spec.control import Recipients

Scope = Literal["global", "app", "api", "grant"]
SCOPES: tuple[Scope, ...] = get_args(Scope)
"""In the order in which they apply."""
_Calls = Annotated[int, Field(ge=1, le=10**12)]
_MAPPED = 0xFFFF << 32


class Span(NamedTuple):
    first: int
    last: int


def number_of(address: IPv4Address | IPv6Address) -> int:
    """An IPv4 address counts as the IPv6 address that stands for it, which is how some sockets report it."""
    return int(address) | (_MAPPED if address.version == 4 else 0)


def span_of(text: str) -> Span:
    first, dash, last = (part.strip() for part in text.partition("-"))
    try:
        if dash:
            ends = ip_address(first), ip_address(last)
        else:
            network = (given := ip_interface(first)).network
            ends = network.network_address, network.broadcast_address
    except ValueError:
        examples = "10.1.2.3, 10.1.0.0/16, 10.1.2.3-10.1.2.9 or 2001:db8::/32"
        raise invalid(f"{quoted(text)} is not an address or a range such as {examples}") from None
    if not dash and int(given.ip) != int(ends[0]):
        raise invalid(f"{quoted(text)} could mean the address {given.ip} or the range {network}; write one")
    if ends[0].version != ends[1].version or int(ends[0]) > int(ends[1]):
        raise invalid(f"{quoted(text)} must go from a lower address to a higher one of the same kind")
    return Span(*map(number_of, ends))


def _range(text: str) -> str:
    span_of(text)
    return text.strip()


_Ranges = Annotated[list[Annotated[str, AfterValidator(_range)]], Field(min_length=1, max_length=10_000)]


class RateLimit(Model):
    calls: _Calls
    """So many in a window, which starts with its first call."""
    per: Duration = "1s"
    """How long that window is."""
    by: Literal["target", "app", "address"] = "target"
    """With `target`, each app, API or grant that the policy names has one count, and a global policy one in
    all. With `app` or `address`, each caller has its own within that. An IPv6 /64 is one address.
    """


class ApiAlert(Recipients):
    errors: _Calls | None = None
    """So many calls that end in a status of 500 or more raise the occasion `api_errors`."""
    slower_than_ms: Annotated[int, Field(ge=1, le=3_600_000)] | None = None
    """A call that takes longer is slow."""
    slow_calls: _Calls = 1
    """So many slow calls raise `api_slow`."""
    within: Duration = "5m"
    """The window in which both are counted."""
    repeat_after: Duration = "1h"
    """For so long, the same trouble raises no other."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.errors is None and self.slower_than_ms is None:
            raise invalid("give errors, slower_than_ms or both")
        return self


class ApiPolicy(Resource):
    """From where and how often APIs may be called, and who hears of trouble.

    It has at least one of `allow`, `deny`, `rate_limit` and `alert`.
    """

    kind: Literal["api_policy"] = "api_policy"
    disabled: bool = False
    """It is switched off, as it is while it is offline."""
    priority: Annotated[int, Field(ge=-100, le=100)] = 0
    """Within a scope, the highest is asked first."""
    apps: Annotated[list[Name], Field(min_length=1)] | None = None
    """It applies to these. With `apis` too, to their grants of those; with neither, to every call."""
    apis: Annotated[list[Name], Field(min_length=1)] | None = None
    """It applies to these, in any app."""
    allow: _Ranges | None = None
    """Only these may call: addresses, networks such as `10.0.0.0/8`, or ranges such as
    `192.0.2.10-192.0.2.20`.
    """
    deny: _Ranges | None = None
    """These may not, whatever allows them."""
    rate_limit: RateLimit | None = None
    """How often they may."""
    alert: ApiAlert | None = None
    """Each app, API or grant that it names is watched by itself, while a server or a worker runs."""

    @property
    def scope(self) -> Scope:
        if self.apps:
            return "grant" if self.apis else "app"
        return "api" if self.apis else "global"

    @property
    def turn(self) -> tuple[int, int, str]:
        """Policies are asked in the order of this."""
        return SCOPES.index(self.scope), -self.priority, self.name

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not (self.allow or self.deny or self.rate_limit or self.alert):
            raise invalid("give at least one of allow, deny, rate_limit, alert")
        return self

    def references(self) -> list[Reference]:
        targets = [
            Reference(kind, name, (f"{kind}s", position), only_reads=True)
            for kind, names in (("app", self.apps), ("api", self.apis))
            for position, name in enumerate(names or ())
        ]
        return targets + (self.alert.references("alert") if self.alert else [])
