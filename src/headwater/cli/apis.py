"""`headwater apis` and `headwater apps`."""

import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer
from typer import Argument, Option

from headwater.cli.layout import json_text, text_table
from headwater.cli.options import Json, Limit, Parameters, has_command
from headwater.errors import DefinitionError

if TYPE_CHECKING:
    from headwater.control.apis.history import CallCounts
    from headwater.control.lifecycle.reading import ResourceInfo
    from headwater.control.lifecycle.submitting import Submission

apis = typer.Typer(
    help="List and try the APIs of the data service, and see their calls.", rich_markup_mode=None
)
apps = typer.Typer(help="List the apps that call APIs, and rotate their credentials.", rich_markup_mode=None)
Name = Annotated[str, Argument(metavar="NAME", help="The app.")]
OfApp = Annotated[str | None, Option(metavar="NAME", help="Only those of this app.")]
OfApi = Annotated[str | None, Option(metavar="NAME", help="Only those of this API.")]
_COUNTS = ["calls", "refused", "failed", "mean ms"]


def _state(resource: "ResourceInfo") -> str:
    return f"version {resource.in_force}" if resource.in_force else "offline" if resource.offline else "draft"


def _counted(counts: "CallCounts") -> tuple[object, ...]:
    return counts.calls, counts.refused, counts.failed, counts.mean_ms


@apis.callback(invoke_without_command=True)
def list_apis(context: typer.Context, as_json: Json = False) -> None:
    if has_command(context):
        return
    from headwater.cli import desk
    from headwater.control.apis import showing

    found = desk.listed(None, showing.list_apis)
    rows = [
        (
            a.resource.name,
            _state(a.resource),
            f"{a.method} {a.path}",
            [g.app for g in a.grants],
            *_counted(a.last_day),
        )
        for a in found
    ]
    header = ["name", "state", "call", "apps", *_COUNTS]
    typer.echo(json_text({"apis": found}) if as_json else text_table(header, rows, "no APIs"))


@apis.command("try")
def try_out(
    name: Annotated[str, Argument(metavar="NAME|FILE", help="A stored API, or a file that holds one.")],
    parameters: Parameters = None,
) -> None:
    """Print the reply of a draft, or of the API in a file. It takes no app."""
    from headwater.cli import desk
    from headwater.connectors.cancellation import Cancellation
    from headwater.control.apis import trying

    given: dict[str, list[str]] = {}
    for key, equals, value in (item.partition("=") for item in parameters or ()):
        if not equals:
            raise DefinitionError("-p takes KEY=VALUE")
        given.setdefault(key, []).append(value)
    values = {key: own[0] if len(own) == 1 else own for key, own in given.items()}
    tried = desk.call(trying.try_api, _definition(name), values, cancellation=Cancellation())
    if tried.refusal:
        raise DefinitionError(tried.refusal)
    typer.echo(tried.reply)


def _definition(name: str) -> "Submission":
    from headwater.cli import desk
    from headwater.control.lifecycle import browsing
    from headwater.control.lifecycle.submitting import Submission, submission_of
    from headwater.spec.yaml_files import SUFFIXES, load

    if not name.lower().endswith(SUFFIXES):
        return Submission(
            dict(desk.call(browsing.show_resource, f"api:{name.removeprefix('api/')}").document)
        )
    if len(found := [own for own in load([Path(name)]) if own.resource.kind == "api"]) != 1:
        raise DefinitionError(f"{name} must hold one API, not {len(found)}")
    return submission_of(found[0])


@apis.command()
def calls(
    app: OfApp = None,
    api: OfApi = None,
    outcome: Annotated[
        Literal["succeeded", "refused", "failed"] | None, Option(help="Only those that ended so.")
    ] = None,
    limit: Limit = 20,
    as_json: Json = False,
) -> None:
    """List the latest calls, with the causes of those that failed."""
    from headwater.cli import desk
    from headwater.control.apis import history

    found = desk.listed(limit, history.list_calls, app, api, outcome)
    rows = [
        (c.time, c.app, c.api or c.path, c.address, c.status, round(c.milliseconds), c.rows, why)
        for c in found
        for why in [": ".join(filter(None, [c.message, c.cause]))]
    ]
    header = ["time", "app", "api", "address", "status", "ms", "rows", ""]
    typer.echo(json_text({"calls": found}) if as_json else text_table(header, rows, "no calls"))


@apis.command()
def usage(
    app: OfApp = None,
    api: OfApi = None,
    hours: Annotated[int, Option(min=1, max=24 * 366, metavar="N", help="Of the last so many hours.")] = 24,
    as_json: Json = False,
) -> None:
    """Count calls by API and by app."""
    from headwater.cli import desk
    from headwater.control.apis import history

    found = desk.call(history.call_trends, app, api, hours)
    rows = [
        (kind, own.name, *_counted(own.counts), own.counts.p99_ms, own.counts.rows)
        for kind, named in (("api", found.by_api), ("app", found.by_app))
        for own in named
    ]
    header = ["", "name", *_COUNTS, "99% within ms", "rows"]
    typer.echo(json_text(found) if as_json else text_table(header, rows, "no calls"))


@apis.command()
def queues(
    name: Annotated[str, Argument(metavar="NAME", help="A connection of type queue.")], as_json: Json = False
) -> None:
    """List the queues of a connection, with their offsets."""
    from headwater.cli import desk
    from headwater.control.apis.queues import list_queues

    found = desk.call(list_queues, name)
    rows = [(q.name, q.first_offset, q.next_offset, q.rows, q.oldest_at, q.newest_at, q.apis) for q in found]
    header = ["queue", "first", "next", "rows", "oldest", "newest", "APIs"]
    typer.echo(json_text({"queues": found}) if as_json else text_table(header, rows, "no queues"))


@apps.callback(invoke_without_command=True)
def list_apps(context: typer.Context, as_json: Json = False) -> None:
    if has_command(context):
        return
    from headwater.cli import desk
    from headwater.control.apis import showing

    found = desk.listed(None, showing.list_apps)
    rows = [
        (a.resource.name, _state(a.resource), a.path, a.auth, len(a.grants), *_counted(a.last_day))
        for a in found
    ]
    header = ["name", "state", "path", "auth", "APIs", *_COUNTS]
    typer.echo(json_text({"apps": found}) if as_json else text_table(header, rows, "no apps"))


@apps.command()
def show(name: Name, as_json: Json = False) -> None:
    """List an app's grants, with their addresses and the policies that apply to each."""
    from headwater.cli import desk
    from headwater.control.apis import showing

    app = desk.call(showing.show_app, name)
    rows = [
        (g.api, f"{g.method} {g.path}", "yes" if g.is_served else "no", g.ends_at, g.policies)
        for g in app.grants
    ]
    header = ["api", "call", "served", "ends", "policies"]
    typer.echo(json_text(app) if as_json else text_table(header, rows, "no grants"))


@apps.command()
def rotate(
    name: Name,
    overlap: Annotated[
        str | None,
        Option(metavar="DURATION", help="How long the old one still works; by default auth.overlap."),
    ] = None,
    stdin: Annotated[bool, Option("--stdin", help="Read the new one, and do not make one.")] = False,
    draft: Annotated[
        bool, Option("--draft", help="For the draft's auth type, not the deployed one's.")
    ] = False,
) -> None:
    """Give an app a new code or secret, and print it."""
    from pydantic import SecretStr

    from headwater.cli import desk
    from headwater.control.apis import rotating

    given = SecretStr(sys.stdin.readline().removeprefix("\ufeff") or " ") if stdin else None
    new = desk.call(rotating.rotate_credential, name, overlap, given, draft)
    if new.credential:
        typer.echo(new.credential)
    until = new.old_until and f"the old one works until {new.old_until.astimezone():%Y-%m-%d %H:%M:%S}"
    typer.echo(until or "from now on, the app takes only this one", err=True)


@apps.command()
def end_overlap(name: Name) -> None:
    """End an overlap now: only the newest credential works."""
    from headwater.cli import desk
    from headwater.control.apis import rotating

    desk.call(rotating.end_overlap, name)


@apps.command()
def openapi(name: Name) -> None:
    """Print an app's OpenAPI description."""
    from headwater.cli import desk
    from headwater.connectors.cancellation import Cancellation
    from headwater.control.apis import showing

    document = desk.call(showing.describe_app, name, cancellation=Cancellation())
    typer.echo(json.dumps(document, indent=2, ensure_ascii=False))
