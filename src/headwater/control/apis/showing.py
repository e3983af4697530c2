"""APIs, apps and policies as their owners see them: as deployed, or as drafted if they never were."""

from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Any, TypeVar

from pydantic import Field

from headwater.connectors.cancellation import Cancellation
from headwater.control.access.actors import Actor, local_actor
from headwater.control.apis.catalog import in_force
from headwater.control.apis.examining import PATIENCE_SECONDS, planned
from headwater.control.apis.history import CallCounts, counts_by
from headwater.control.apis.openapi import Described, openapi_of
from headwater.control.apis.policies import Guards, Named, Policy
from headwater.control.lifecycle.deployed import resource_in_force
from headwater.control.lifecycle.in_force import find_connection
from headwater.control.lifecycle.reading import Reading, ResourceInfo, reading
from headwater.control.paging import After, Limit, Page, Word, key_in, page_of
from headwater.control.workspace import Workspace
from headwater.errors import Cancelled, HeadwaterError, StoreFailed
from headwater.spec.apis.apis import Api
from headwater.spec.apis.apps import App, AuthType
from headwater.spec.apis.policies import ApiPolicy, Scope
from headwater.spec.base import Resource
from headwater.store import resources, secrets
from headwater.store.apis import credentials, tallies
from headwater.store.apis.calls import Selection
from headwater.store.database import clock
from headwater.store.resources import StoredResource

R = TypeVar("R", bound=Resource)
Search = Annotated[str, Field(max_length=200, description="What the name must hold.")]


@dataclass(frozen=True)
class ShownGrant:
    app: str
    api: str
    method: str
    path: str
    """From /service on."""
    ends_at: datetime | None
    is_served: bool
    """Both are in force, and it has not expired."""
    policies: list[str]
    """Those that you may view, in the order in which they apply."""


@dataclass(frozen=True)
class ShownApi:
    resource: ResourceInfo
    method: str
    path: str
    connection: str
    receives: bool
    grants: list[ShownGrant]
    last_day: CallCounts


@dataclass(frozen=True)
class ShownApp:
    resource: ResourceInfo
    path: str
    auth: AuthType
    lacks_credential: bool
    old_credential_until: datetime | None
    grants: list[ShownGrant]
    last_day: CallCounts


@dataclass(frozen=True)
class ShownPolicy:
    resource: ResourceInfo
    scope: Scope
    is_on: bool
    """It is in force and not disabled."""
    document: dict[str, Any]


class _Showing:
    def __init__(self, read: Reading) -> None:
        self.read, self._now = read, clock(read.store)
        found = in_force(read.store, ApiPolicy, "api_policy")
        self._policies = [Policy(own.id, spec) for own, spec in found if read.rights.on(own)]
        self._retired = credentials.valid_at(read.store, self._now)

    def spec(self, stored: StoredResource, model: type[R]) -> R:
        found = resource_in_force(self.read.store, stored)
        assert isinstance(found, model)
        return found

    def api(self, stored: StoredResource) -> ShownApi:
        api, users = self.spec(stored, Api), resources.naming(self.read.store, "api", stored.name)
        apps = sorted((own for own in users if own.kind == "app" and self.read.rights.on(own)), key=_name)
        grants = [grant for own in apps for grant in self._grants(own, stored.name)]
        counts = self._last_day(Selection(api_id=stored.id))
        return ShownApi(
            self.read.info(stored), api.method, api.path, api.connection, bool(api.receive), grants, counts
        )

    def app(self, stored: StoredResource) -> ShownApp:
        app, old = self.spec(stored, App), self._retired.get(stored.id)
        kept = secrets.kept_for(self.read.store, stored.id, app.audience())
        return ShownApp(
            self.read.info(stored),
            app.path,
            app.auth.type,
            any(name not in kept for name in app.needed_secrets()),
            old.until if old and old.field in app.needed_secrets() else None,
            self._grants(stored),
            self._last_day(Selection(app_id=stored.id)),
        )

    def policy(self, stored: StoredResource) -> ShownPolicy:
        policy = self.spec(stored, ApiPolicy)
        is_on = bool(stored.in_force) and not policy.disabled
        return ShownPolicy(self.read.info(stored), policy.scope, is_on, policy.model_dump(mode="json"))

    def _grants(self, stored: StoredResource, only: str | None = None) -> list[ShownGrant]:
        app, found = self.spec(stored, App), []
        for grant in (own for own in app.apis if only in (None, own.api)):
            if (own := resources.find(self.read.store, "api", grant.api)) and self.read.rights.on(own):
                api, ends_at = self.spec(own, Api), grant.ends_at
                is_served = bool(stored.in_force and own.in_force) and not (ends_at and ends_at <= self._now)
                guards = Guards(self._policies, Named(stored.id, stored.name), Named(own.id, own.name))
                names = [policy.spec.name for policy in guards.policies]
                path = f"/service/{app.path}/{api.path}"
                found.append(ShownGrant(stored.name, own.name, api.method, path, ends_at, is_served, names))
        return found

    def _last_day(self, selection: Selection) -> CallCounts:
        since = int(self._now.timestamp() - 86_400) * 1000
        found = tallies.summed(self.read.store, selection, tallies.HOUR, since, "status", "bound")
        return counts_by((0, *row) for row in found).get(0, CallCounts())


def _name(stored: StoredResource) -> str:
    return stored.name


def _from(read: Reading, kind: str, search: str, after: str | None, limit: int) -> list[StoredResource]:
    last, found = key_in(after, Word) or "", resources.of_kind(read.store, kind, read.rights.scope)
    fitting = (own for own in found if own.name > last and search.casefold() in own.name.casefold())
    return sorted(fitting, key=_name)[: limit + 1]


def list_apis(
    workspace: Workspace, actor: Actor, search: Search = "", after: After = None, limit: Limit = 100
) -> Page[ShownApi]:
    with reading(workspace, actor) as read:
        return page_of(_from(read, "api", search, after, limit), limit, _name, _Showing(read).api)


def show_api(workspace: Workspace, actor: Actor, name: str) -> ShownApi:
    with reading(workspace, actor) as read:
        return _Showing(read).api(read.find(name, kind="api"))


def list_apps(
    workspace: Workspace, actor: Actor, search: Search = "", after: After = None, limit: Limit = 100
) -> Page[ShownApp]:
    with reading(workspace, actor) as read:
        return page_of(_from(read, "app", search, after, limit), limit, _name, _Showing(read).app)


def show_app(workspace: Workspace, actor: Actor, name: str) -> ShownApp:
    with reading(workspace, actor) as read:
        return _Showing(read).app(read.find(name, kind="app"))


def list_api_policies(
    workspace: Workspace, actor: Actor, search: Search = "", after: After = None, limit: Limit = 100
) -> Page[ShownPolicy]:
    with reading(workspace, actor) as read:
        return page_of(_from(read, "api_policy", search, after, limit), limit, _name, _Showing(read).policy)


def describe_app(
    workspace: Workspace, actor: Actor, name: str, *, cancellation: Cancellation
) -> dict[str, Any]:
    """Its OpenAPI, as its callers get it, with the APIs that you may view."""
    with reading(workspace, actor) as read:
        showing = _Showing(read)
        app, shown = showing.spec(stored := read.find(name, kind="app"), App), showing.app(stored)
        apis = [showing.spec(read.find(own.api, kind="api"), Api) for own in shown.grants if own.is_served]

    def described(api: Api) -> Described:
        try:
            if api.source:
                connection = find_connection(workspace, local_actor(), api.connection)
                with planned(api, connection, PATIENCE_SECONDS, cancellation) as own:
                    return Described(api, own.fields)
        except (Cancelled, StoreFailed):
            raise
        except HeadwaterError:
            pass
        return Described(api, None)

    address = (
        f"{(workspace.settings.public_url or workspace.settings.path_prefix).rstrip('/')}/service/{app.path}"
    )
    return openapi_of(app, list(map(described, apis)), address)
