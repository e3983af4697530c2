"""All that the data service has in force, as one transaction saw it. A call keeps to one such."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, TypeVar
from unicodedata import normalize
from urllib.parse import unquote_to_bytes

from sqlalchemy import Connection as StoreConnection

from headwater.control.access.actors import local_actor
from headwater.control.apis.authenticating import Credential
from headwater.control.apis.caching import Cache
from headwater.control.apis.calls import Endpoint, Refusal
from headwater.control.apis.policies import Guards, Named, Policy
from headwater.control.apis.querying import QueryEndpoint
from headwater.control.apis.receiving import ReceivingEndpoint
from headwater.control.lifecycle import secrecy
from headwater.control.lifecycle.deployed import resource_in_force
from headwater.control.lifecycle.in_force import connection_in_force
from headwater.control.lifecycle.reading import Reading, reading
from headwater.control.workspace import Workspace
from headwater.engine.apis.pools import Pool
from headwater.errors import HeadwaterError, StoreFailed
from headwater.spec.apis.apis import Api
from headwater.spec.apis.apps import App
from headwater.spec.apis.paths import parameter_in, shape_of
from headwater.spec.apis.policies import ApiPolicy
from headwater.spec.base import Resource
from headwater.store import audit, resources
from headwater.store.apis import credentials
from headwater.store.database import clock
from headwater.store.resources import Scope, StoredResource

R = TypeVar("R", bound=Resource)
_KINDS = ("api", "app", "api_policy", "connection")


@dataclass(frozen=True)
class ServedApi:
    id: str
    version: int | None
    spec: Api
    pool: Pool | None
    endpoint: Endpoint | str
    """Or why it has none."""


class Route(NamedTuple):
    api: ServedApi
    ends: float
    """When the grant does."""
    guards: Guards
    places: Sequence[tuple[str, int]]
    """Of the parameters in its path."""


@dataclass
class ServedApp:
    id: str
    spec: App
    credentials: Sequence[Credential] | str
    """Or why they cannot be had."""
    guards: Guards
    routes: dict[tuple[str | None, ...], dict[str, Route]] = field(default_factory=dict)
    """By the shape of the path, and then by method."""
    _gaps: dict[int, list[tuple[bool, ...]]] = field(default_factory=dict)
    """Where paths of each length have parameters, the most specific first."""

    def add(self, api: ServedApi, ends: float, guards: Guards) -> None:
        names = list(map(parameter_in, api.spec.path.split("/")))
        route = Route(api, ends, guards, [(name, place) for place, name in enumerate(names) if name])
        self.routes.setdefault(shape_of(api.spec.path), {}).setdefault(api.spec.method, route)
        self._gaps[len(names)] = sorted({*self._gaps.get(len(names), ()), tuple(map(bool, names))})

    def find(self, method: str, segments: Sequence[str]) -> tuple[Route, dict[str, str]]:
        """With the values in the path."""
        others: list[str] = []
        words = segments if "".join(segments).isascii() else [normalize("NFC", own) for own in segments]
        for gaps in self._gaps.get(len(segments), ()):
            shape = tuple(
                [None if is_gap and word else word for is_gap, word in zip(gaps, words, strict=True)]
            )
            if routes := self.routes.get(shape):
                if route := routes.get("GET" if method == "HEAD" else method):
                    return route, {name: segments[place] for name, place in route.places}
                others += routes
        if allowed := ", ".join(sorted(set(others))):
            raise Refusal(405, f"this API takes {allowed}", headers={"Allow": allowed})
        raise Refusal(404, "this app has no such API")


def segments_in(target: str) -> list[str]:
    """Split before they are unescaped, so that a value may hold a slash."""
    segments = target.removesuffix("/").split("/")
    if target.isascii() and "%" not in target:
        return segments
    try:
        return [unquote_to_bytes(segment.encode("latin-1")).decode() for segment in segments]
    except UnicodeError:
        raise Refusal(400, "the path is not in UTF-8") from None


@dataclass(frozen=True)
class Catalog:
    mark: Sequence[int] = ()
    apps: Mapping[str, ServedApp] = field(default_factory=dict)
    """By their paths."""
    apis: Mapping[str, ServedApi] = field(default_factory=dict)
    """By their names."""
    pools: Mapping[tuple[str, bool], Pool] = field(default_factory=dict)


def mark_of(store: StoreConnection) -> Sequence[int]:
    """It changes with every change that bears on the service."""
    return audit.last_of_kinds(store, _KINDS)


def in_force(store: StoreConnection, model: type[R], kind: str) -> list[tuple[StoredResource, R]]:
    found = (own for own in resources.of_kind(store, kind, Scope()) if own.in_force)
    pairs = ((own, resource_in_force(store, own)) for own in sorted(found, key=lambda own: own.created_at))
    return [(own, resource) for own, resource in pairs if isinstance(resource, model)]


def next_catalog(workspace: Workspace, old: Catalog, cache: Cache) -> Catalog:
    """What has not changed keeps its connections, its plan and what it has cached."""
    with workspace.store.reading() as store:
        if mark_of(store) == old.mark:
            return old
    with reading(workspace, local_actor()) as read:
        loading = _Loading(read, old, cache)
        apis = {own.name: loading.api(own, spec) for own, spec in in_force(read.store, Api, "api")}
        apps: dict[str, ServedApp] = {}
        for own, app in in_force(read.store, App, "app"):
            apps.setdefault(app.path, loading.app(own, app, apis))
        return Catalog(mark_of(read.store), apps, apis, loading.pools)


class _Loading:
    def __init__(self, read: Reading, old: Catalog, cache: Cache) -> None:
        self._read, self._old, self._cache = read, old, cache
        self._policies = [Policy(own.id, spec) for own, spec in in_force(read.store, ApiPolicy, "api_policy")]
        self._retired = credentials.valid_at(read.store, clock(read.store))
        self.pools: dict[tuple[str, bool], Pool] = {}

    def api(self, stored: StoredResource, spec: Api) -> ServedApi:
        try:
            pool, old = self._pool(spec), self._old.apis.get(stored.name)
            if old and (old.id, old.version, old.spec, old.pool) == (stored.id, stored.in_force, spec, pool):
                return old
            return ServedApi(stored.id, stored.in_force, spec, pool, self._endpoint(stored, spec, pool))
        except StoreFailed:
            raise
        except HeadwaterError as error:
            return ServedApi(stored.id, stored.in_force, spec, None, error.message.removesuffix(error.advice))

    def _endpoint(self, stored: StoredResource, spec: Api, pool: Pool) -> Endpoint:
        if spec.receive:
            return ReceivingEndpoint(self._read.workspace, stored.id, spec, pool)
        return QueryEndpoint(spec, pool, self._cache)

    def _pool(self, api: Api) -> Pool:
        if (key := (api.connection, api.source is not None)) not in self.pools:
            connection = connection_in_force(self._read, self._read.find(api.connection, kind="connection"))
            connection = connection.read_only() if api.source else connection
            old, size = self._old.pools.get(key), self._read.workspace.settings.service_connections
            self.pools[key] = old if old and old.connection == connection else Pool(connection, size)
        return self.pools[key]

    def app(self, stored: StoredResource, spec: App, apis: Mapping[str, ServedApi]) -> ServedApp:
        name = Named(stored.id, stored.name)
        app = ServedApp(stored.id, spec, self._credentials(stored, spec), Guards(self._policies, name, None))
        for grant in spec.apis:
            if api := apis.get(grant.api):
                ends = grant.ends_at.timestamp() if grant.ends_at else float("inf")
                app.add(api, ends, Guards(self._policies, name, Named(api.id, grant.api)))
        return app

    def _credentials(self, stored: StoredResource, app: App) -> list[Credential] | str:
        try:
            secrets = secrecy.opened(self._read, stored, app)
        except StoreFailed:
            raise
        except HeadwaterError as error:
            return error.message
        found = [Credential(secrets[name].encode()) for name in app.needed_secrets() if name in secrets]
        if (old := self._retired.get(stored.id)) and old.field in app.needed_secrets():
            secret = self._read.workspace.vault.open(old.sealed, f"{stored.id}/{old.field}")
            found += [Credential(secret.encode(), old.until.timestamp())] if secret else []
        return found
