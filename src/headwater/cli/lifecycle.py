"""What the commands on resources, folders and the recycle bin print."""

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from typing import Any, Concatenate, ParamSpec

import typer

from headwater.cli.tables import table
from headwater.control.connections import ListedConnection
from headwater.control.lifecycle.browsing import Listed, Shown
from headwater.control.lifecycle.editing import local_actor
from headwater.control.workspace import Workspace, open_workspace
from headwater.errors import printable
from headwater.store.audit import Entry
from headwater.store.connection_tests import Tested
from headwater.store.resources import StoredResource
from headwater.store.versions import Version

P = ParamSpec("P")


@contextmanager
def at_desk() -> Iterator[tuple[Workspace, str]]:
    """The workspace, and who is using it."""
    with open_workspace() as workspace:
        yield workspace, local_actor()


def act(
    change: Callable[Concatenate[Workspace, str, P], StoredResource], *args: P.args, **kwargs: P.kwargs
) -> None:
    with at_desk() as (workspace, actor):
        report(change(workspace, actor, *args, **kwargs))


def report(resource: StoredResource) -> None:
    typer.echo(f"{resource.ref}: {_state(resource)}")


def report_binned(resources: Sequence[StoredResource]) -> None:
    for resource in resources:
        typer.echo(f"{resource.ref}: in the recycle bin")


def _state(resource: StoredResource) -> str:
    deployed, latest = resource.deployed_version, resource.latest_version
    parts = [
        "offline" if resource.offline else f"version {deployed} is deployed" if deployed else "not deployed"
    ]
    if resource.deployed_control and not resource.offline:
        parts[0] += " with " + " and ".join(
            f"{name} = {value}" for name, value in resource.deployed_control.items()
        )
    if latest and latest != resource.in_force:
        parts.append(f"version {latest} is the latest")
    if latest and resource.has_changes:
        parts.append("the draft has changes")
    return ", ".join(parts)


def fields_of(resource: StoredResource, folder: str) -> dict[str, Any]:
    private = ("folder_id", "edited", "deleted_from", "deployed_before")
    return {name: value for name, value in _json(resource).items() if name not in private} | {
        "folder": folder
    }


def yaml_text(shown: Shown) -> str:
    secrets = "".join(
        f"# Its {name} is stored apart. Give it only to change it, or for another server or user.\n"
        for name in shown.secrets
    )
    return f"# Revision {shown.resource.revision}; {_state(shown.resource)}.\n{secrets}{shown.yaml}"


def resources_text(found: Sequence[Listed], as_json: bool) -> str:
    if as_json:
        return json.dumps({"resources": [fields_of(item.resource, item.folder) for item in found]})
    rows = [
        (item.folder, (r := item.resource).kind, r.name, _state(r), _time(r.updated_at), r.updated_by)
        for item in found
    ]
    return text_table(["folder", "kind", "name", "state", "edited", "by"], rows) if rows else "no resources"


def bin_text(found: Sequence[Listed], as_json: bool) -> str:
    if as_json:
        return resources_text(found, as_json)
    rows = [
        ((r := item.resource).id[:8], r.kind, r.name, item.folder, _time(r.deleted_at), r.deleted_by)
        for item in found
    ]
    return (
        text_table(["id", "kind", "name", "from", "deleted", "by"], rows)
        if rows
        else "the recycle bin is empty"
    )


def history_text(resource: StoredResource, versions: Sequence[Version], as_json: bool) -> str:
    if as_json:
        return json.dumps(
            {"versions": [_json(v) | {"deployed": v.number == resource.in_force} for v in versions]}
        )
    rows = [
        (
            v.number,
            "deployed" if v.number == resource.in_force else "",
            _time(v.published_at),
            v.published_by,
            v.message,
        )
        for v in versions
    ]
    return text_table(["version", "", "published", "by", "message"], rows) if rows else "nothing is published"


def audit_text(entries: Sequence[Entry], as_json: bool) -> str:
    if as_json:
        return json.dumps({"entries": [_json(entry) for entry in entries]})
    rows = [(_time(e.time), e.actor, e.action, e.kind, e.name, e.detail) for e in entries]
    return (
        text_table(["time", "who", "did", "kind", "name", ""], rows) if rows else "nothing has been changed"
    )


def tested_text(tested: Tested, as_json: bool) -> str:
    if as_json:
        return json.dumps(_json(tested))
    return f"{'passed' if tested.passed else 'failed'}: {printable(tested.message)}"


def connections_text(found: Sequence[ListedConnection], as_json: bool) -> str:
    if as_json:
        listed = [vars(c) | {"last_test": c.last_test and _json(c.last_test)} for c in found]
        return json.dumps({"connections": listed})
    rows = [
        (c.folder, c.name, *((_time(t.time), tested_text(t, False)) if (t := c.last_test) else ("never", "")))
        for c in found
    ]
    return text_table(["folder", "name", "tested", ""], rows) if rows else "no connections"


def text_table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> str:
    return table(
        header, [[printable(cell) if isinstance(cell, str) else cell for cell in row] for row in rows]
    )


def _time(time: datetime | None) -> str:
    return f"{time.astimezone():%Y-%m-%d %H:%M:%S}" if time else ""


def _json(record: object) -> dict[str, Any]:
    return {
        name: value.isoformat() if isinstance(value, datetime) else value
        for name, value in vars(record).items()
    }
