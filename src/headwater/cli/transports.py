"""`headwater transports`."""

from typing import TYPE_CHECKING, Annotated

import typer

from headwater.cli.options import Json, has_command
from headwater.connectors.cancellation import Cancellation

if TYPE_CHECKING:
    from headwater.control.exchange.outgoing.backlogs import EventTransport

app = typer.Typer(help="See where OpenLineage events go, and what waits.", rich_markup_mode=None)


def _report(found: "list[EventTransport]", as_json: bool) -> None:
    from headwater.cli.layout import json_text, text_table

    header = ["transport", "waiting", "since", "refused", "dropped", "last sent", "last error", ""]
    rows = [
        (
            own.name + ("" if own.is_configured else " (not set here)"),
            *(own.waiting, own.waiting_since, own.refused, own.dropped),
            *(own.last_sent_at, own.last_error_at, own.last_error),
        )
        for own in found
    ]
    empty = "There are none. The setting lineage_transports names them."
    typer.echo(json_text({"transports": found}) if as_json else text_table(header, rows, empty))


@app.callback(invoke_without_command=True)
def listing(context: typer.Context, as_json: Json = False) -> None:
    if not has_command(context):
        from headwater.cli import desk
        from headwater.control.exchange.outgoing.backlogs import list_transports

        _report(desk.call(list_transports), as_json)


@app.command()
def send(
    refused: Annotated[bool, typer.Option("--refused", help="Also those that were set aside.")] = False,
    as_json: Json = False,
) -> None:
    """Try each transport now. It fails if events still wait."""
    from headwater.cli import desk
    from headwater.control.exchange.outgoing.backlogs import send_events

    _report(found := desk.call(send_events, refused, cancellation=Cancellation()), as_json)
    if any(own.is_configured and (own.waiting or (refused and own.refused)) for own in found):
        raise typer.Exit(1)
