"""Which apps would lose a field to a new version of an API."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from headwater.control.lifecycle.deployed import resource_in_force
from headwater.control.lifecycle.reading import Reading
from headwater.errors import quoted
from headwater.spec.apis.apis import Api
from headwater.spec.apis.apps import App
from headwater.spec.base import Resource
from headwater.store import resources


@dataclass(frozen=True)
class Relied:
    """The version in force, and the apps that would go on calling it."""

    api: Api
    apps: list[str]
    hidden: int

    def warnings(self, before: Sequence[str], after: Collection[str]) -> list[str]:
        who = [f"app/{name}" for name in self.apps]
        if self.hidden:
            who.append(f"{self.hidden:,} app{'s' * (self.hidden > 1)} that you may not view")
        return [
            f"{', '.join(who)} would lose the field {quoted(name)}" for name in before if name not in after
        ]


def relied_on(read: Reading, api: Api, beside: Sequence[Resource]) -> Relied | None:
    """None if it stays as it is, or has no caller. An app that comes `beside` it may give up its grant."""
    stored = resources.find(read.store, "api", api.name)
    if not (stored and stored.in_force and read.rights.on(stored)):
        return None
    if (old := resource_in_force(read.store, stored)) == api or not isinstance(old, Api):
        return None
    coming = {own.name: own for own in beside if isinstance(own, App)}
    callers = [
        own
        for own in resources.naming(read.store, "api", api.name)
        if own.kind == "app" and own.in_force
        if _grants(now := resource_in_force(read.store, own), api) and _grants(coming.get(own.name, now), api)
    ]
    seen = sorted(own.name for own in callers if read.rights.on(own))
    return Relied(old, seen, len(callers) - len(seen)) if callers else None


def _grants(app: Resource, api: Api) -> bool:
    return isinstance(app, App) and any(grant.api == api.name for grant in app.apis)
