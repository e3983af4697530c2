"""The data service: APIs, apps and policies."""

from collections.abc import Iterator
from datetime import timedelta
from typing import Any

from sqlalchemy import select

from headwater.control.finedb.declaring import Row, id_of, table, written
from headwater.control.finedb.hiding import value_of
from headwater.control.finedb.snapshot import Snapshot
from headwater.spec.apis.apis import Api
from headwater.spec.apis.apps import App
from headwater.spec.apis.policies import ApiPolicy
from headwater.spec.clock import duration_of
from headwater.store.resources import StoredResource
from headwater.store.tables import queues

_AUTHS: dict[str, dict[str, str]] = {
    "none": {"type": "EmptyAuth"},
    "app_code": {"code": "", "type": "AppCodeAuth"},
    "digest": {"secret": "", "type": "DigestSignatureAuth"},
}
_RULES = {"deny": "BLACK_LIST", "allow": "WHITE_LIST", "rate_limit": "RATE_LIMIT", "alert": "ABNORMAL_ALARM"}
_SCOPES = {"global": "GLOBAL", "app": "APP", "api": "API", "grant": "INSTANCE"}


@table("fdl_service_app", "Apps, without their credentials", "id path appId authInfo")
def _apps(snapshot: Snapshot) -> Iterator[Row]:
    for stored, app in snapshot.defined(App):
        auth = {
            "authType": _AUTHS[app.auth.type]["type"],
            "authConfig": list(_AUTHS.values()),
            "type": "Auth",
        }
        yield {"id": stored.id, "path": app.path, "appId": stored.id, "authInfo": auth}


@table("fdl_service_mapping", "The APIs that each app is granted", "id api_id app_id expireTime:long")
def _grants(snapshot: Snapshot) -> Iterator[Row]:
    for stored, app in snapshot.defined(App):
        for grant in app.apis:
            if api_id := snapshot.id_of("api", grant.api):
                own_id = id_of(stored.id, api_id)
                yield {"id": own_id, "api_id": api_id, "app_id": stored.id, "expireTime": grant.ends_at or -1}


@table(
    "fdl_service_api",
    "APIs",
    "id request_path timeout:long request_config response_config service_config task_type",
)
def _apis(snapshot: Snapshot) -> Iterator[Row]:
    for stored, api in snapshot.defined(Api):
        fields = written(api)
        parameters = [
            {"name": name, **written(own), "default": value_of(name, written(own).get("default"))}
            for name, own in api.parameters.items()
        ]
        yield {
            "id": stored.id,
            "request_path": api.path,
            "timeout": duration_of(api.timeout) // timedelta(milliseconds=1),
            "request_config": {"method": api.method, "parameters": parameters},
            "response_config": {
                "fields": fields.get("fields", {}),
                "pageSize": api.usual_page,
                "maxPageSize": api.largest_page,
                "cache": api.cache,
            },
            "service_config": fields["source" if api.source else "receive"],
            "task_type": "QUERY" if api.source else "RECEIVE",
        }


@table("fdl_service_offset", "How far the queue of each receiving API is filled", "id api_id offset:long")
def _offsets(snapshot: Snapshot) -> Iterator[Row]:
    ends = {(row.connection_id, row.name): row.next_offset for row in snapshot.rows(select(queues))}
    for stored, api in snapshot.defined(Api):
        if api.receive and snapshot.type_of(api.connection) == "queue":
            queue = snapshot.id_of("connection", api.connection), api.receive.target.table
            yield {"id": stored.id, "api_id": stored.id, "offset": ends.get(queue, 0)}


def _rules(snapshot: Snapshot) -> Iterator[tuple[StoredResource, ApiPolicy, dict[str, Any]]]:
    """A policy is a rule of each type that it has, in the order in which they apply."""
    for stored, policy in sorted(snapshot.defined(ApiPolicy), key=lambda own: own[1].turn):
        fields = written(policy)
        for name in (name for name in _RULES if fields.get(name)):
            rule = {"id": id_of(stored.id, name), "rule_type": _RULES[name], "scope": _SCOPES[policy.scope]}
            made = {"createUser": stored.created_by, "createTime": stored.created_at}
            yield stored, policy, rule | made | {"content": fields[name]}


@table(
    "fdl_service_rule",
    "The rules of policies",
    "id name rule_type content scope enable:bool sort_index:long createUser createTime:long updateUser "
    "updateTime:long",
)
def _policies(snapshot: Snapshot) -> Iterator[Row]:
    for position, (stored, policy, rule) in enumerate(_rules(snapshot)):
        yield {
            **rule,
            "name": stored.name,
            "enable": not policy.disabled and bool(stored.in_force),
            "sort_index": position,
            "updateUser": stored.updated_by,
            "updateTime": stored.updated_at,
        }


@table(
    "fdl_service_rule_object",
    "The apps, APIs and grants that those rules apply to",
    "id rule_id rule_type scope object_id createUser createTime:long",
)
def _objects(snapshot: Snapshot) -> Iterator[Row]:
    for _, policy, rule in _rules(snapshot):
        apps, apis = (
            list(filter(None, (snapshot.id_of(kind, name) for name in dict.fromkeys(names or ()))))
            for kind, names in (("app", policy.apps), ("api", policy.apis))
        )
        for own in (
            [id_of(app, api) for app in apps for api in apis] if policy.scope == "grant" else apps + apis
        ):
            yield {**rule, "id": id_of(rule["id"], own), "rule_id": rule["id"], "object_id": own}


@table(
    "fdl_service_common_config",
    "How much is recorded of each API's calls",
    "id config_id config_type config_value update_time:long",
)
def _records(snapshot: Snapshot) -> Iterator[Row]:
    for stored, api in snapshot.defined(Api):
        yield {
            "id": stored.id,
            "config_id": stored.id,
            "config_type": "API_STORE_CONFIG",
            "config_value": (api.records or snapshot.settings.call_records).upper(),
            "update_time": stored.updated_at,
        }
