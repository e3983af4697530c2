"""The policies that bear on one app's grant of one API, in their order."""

from bisect import bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property, lru_cache
from ipaddress import ip_address
from typing import NamedTuple

from headwater.control.apis.calls import Refusal
from headwater.spec.apis.policies import SCOPES, ApiAlert, ApiPolicy, Span, number_of, span_of
from headwater.spec.clock import duration_of


@lru_cache(maxsize=4096)
def address_number(address: str) -> int:
    """-1 if it is none, as when a proxy says `unknown`."""
    try:
        return number_of(ip_address(address))
    except ValueError:
        return -1


class Addresses:
    def __init__(self, spans: Iterable[Span]) -> None:
        self._firsts: list[int] = []
        self._lasts: list[int] = []
        for first, last in sorted(spans):
            self._firsts.append(first)
            self._lasts.append(max([last, *self._lasts[-1:]]))

    def __contains__(self, number: int) -> bool:
        return (at := bisect_right(self._firsts, number)) > 0 and number <= self._lasts[at - 1]


@dataclass(frozen=True)
class Policy:
    id: str
    spec: ApiPolicy

    @cached_property
    def allowed(self) -> Addresses:
        return Addresses(map(span_of, self.spec.allow or ()))

    @cached_property
    def denied(self) -> Addresses:
        return Addresses(map(span_of, self.spec.deny or ()))


class Limit(NamedTuple):
    key: str
    calls: int
    window: timedelta
    by_address: bool
    policy: str
    per: str


class Watch(NamedTuple):
    """An alert, on one of the things that its policy names."""

    key: str
    policy_id: str
    policy: str
    subject: str
    alert: ApiAlert


class Named(NamedTuple):
    id: str
    name: str


class Guards:
    def __init__(self, policies: Iterable[Policy], app: Named, api: Named | None) -> None:
        """Without an API: only those that apply to the app whatever it calls."""
        own = sorted(
            (policy for policy in policies if _applies(policy.spec, app, api)),
            key=lambda policy: policy.spec.turn,
        )
        self.policies = own
        self._denying = [policy for policy in own if policy.spec.deny]
        by_scope = ([p for p in own if p.spec.allow and p.spec.scope == scope] for scope in SCOPES)
        self._allowing = list(filter(None, by_scope))
        self.has_lists = bool(self._denying or self._allowing)
        self.limits: list[Limit] = []
        self.watches: list[Watch] = []
        for policy in own:
            spec = policy.spec
            named = {"app": app if spec.apps else None, "API": api if spec.apis else None}
            key = "/".join([policy.id, *(target.id for target in named.values() if target)])
            if limit := spec.rate_limit:
                window, caller = duration_of(limit.per), app.id if limit.by == "app" else ""
                own_key = f"{key} {limit.calls}/{window.total_seconds():.0f} {caller}"
                by_address = limit.by == "address"
                self.limits.append(Limit(own_key, limit.calls, window, by_address, spec.name, limit.per))
            if spec.alert:
                subject = " with ".join(f'{kind} "{target.name}"' for kind, target in named.items() if target)
                self.watches.append(
                    Watch(key, policy.id, spec.name, subject or "the data service", spec.alert)
                )

    def check_address(self, address: str) -> None:
        """Within a scope, allow lists add up. Each scope that has any must allow it."""
        number = address_number(address)
        against: Sequence[Policy] = [
            policy for policy in self._denying if number < 0 or number in policy.denied
        ]
        for lists in self._allowing:
            against = against or ([] if any(number in policy.allowed for policy in lists) else lists)
        if against:
            cause = f'by the policy "{against[0].spec.name}"'
            raise Refusal(403, f"calls from {address} are not allowed", cause=cause)


def _applies(policy: ApiPolicy, app: Named, api: Named | None) -> bool:
    return (
        not policy.disabled
        and (policy.apps is None or app.name in policy.apps)
        and (policy.apis is None or (api is not None and api.name in policy.apis))
    )
