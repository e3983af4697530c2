"""What keeps an API, an app or a policy from being published, as far as the store can tell."""

from collections.abc import Iterator

from headwater.control.apis.destinations import faults_of_target
from headwater.control.lifecycle.deployed import resource_in_force
from headwater.control.lifecycle.reading import Reading
from headwater.engine.apis.lookups import answering
from headwater.engine.apis.statements import faults_of_sql
from headwater.errors import BuildError, FieldPath, Forbidden
from headwater.spec.apis.apis import Api
from headwater.spec.apis.apps import App
from headwater.spec.apis.paths import shape_of
from headwater.spec.apis.policies import ApiPolicy
from headwater.spec.base import Resource
from headwater.spec.connections import Connection
from headwater.store import resources, versions
from headwater.store.formats import readable

_Faults = Iterator[tuple[FieldPath, str]]


def faults_of_service(read: Reading, resource: Resource) -> _Faults:
    """All that it names is known to exist."""
    if isinstance(resource, Api):
        yield from _of_source(read, resource)
        for stored in resources.naming(read.store, "api", resource.name):
            if stored.in_force and isinstance(app := resource_in_force(read.store, stored), App):
                clashes = (pair for _, *pair in _clashes(read, app, resource) if resource.name in pair)
                yield from ((("path",), _same_calls(*pair) + " in an app that has both") for pair in clashes)
    elif isinstance(resource, App):
        for own_id, packed in versions.in_force(read.store, "app", saying=resource.path).items():
            other = readable(packed)["document"]
            if other["path"] == resource.path and other["name"] != resource.name:
                is_seen = read.rights.on(resources.get(read.store, own_id))
                who = f'the app "{other["name"]}"' if is_seen else "another app"
                yield ("path",), f'{who} has the path "{resource.path}"'
        yield from ((("apis", at), _same_calls(*pair)) for at, *pair in _clashes(read, resource))
    elif isinstance(resource, ApiPolicy):
        if resource.scope == "global" and not read.rights.is_admin:
            raise Forbidden("only an administrator may publish a policy for every call; name apps or apis")
        for used in (own for own in resource.references() if own.kind in ("app", "api")):
            # An app's owner may hold it to less of somebody else's API.
            if used.kind == "app" or resource.scope == "api":
                read.find(used.name, "edit", kind=used.kind)


def _same_calls(one: str, other: str) -> str:
    return f'the APIs "{one}" and "{other}" would take the same calls'


def _clashes(read: Reading, app: App, new: Api | None = None) -> Iterator[tuple[int, str, str]]:
    taken: dict[object, str] = {}
    for position, grant in enumerate(app.apis):
        stored = resources.find(read.store, "api", grant.api)
        api = new if new and new.name == grant.api else stored and resource_in_force(read.store, stored)
        if (
            isinstance(api, Api)
            and (first := taken.setdefault((api.method, shape_of(api.path)), api.name)) != api.name
        ):
            yield position, first, api.name


def _of_source(read: Reading, api: Api) -> _Faults:
    connection = resource_in_force(read.store, read.follow(api.references()[0]))
    assert isinstance(connection, Connection)
    if api.receive:
        yield from faults_of_target(api.receive, connection)
        return
    assert api.source
    try:
        dialect = answering(connection).dialect
    except BuildError as error:
        yield ("source", "connection"), error.message
        return
    if faults := list(faults_of_sql(api, dialect)):
        yield from faults
        return
    # It brings sqlglot, which a server does without until then.
    from headwater.engine.apis.expressions import faults_of_expressions
    from headwater.engine.apis.masks import faults_of_masks

    place = ("source", "query" if api.source.query else "columns")
    yield from ((place, fault) for fault in faults_of_expressions(api, dialect))
    yield from faults_of_masks(api, dialect)
