"""`headwater alerts`."""

from typing import TYPE_CHECKING, Annotated, Literal

import typer
from typer import Argument, Option

from headwater.cli.layout import json_text, text_table
from headwater.cli.options import Json, Limit, has_command
from headwater.errors import printable

if TYPE_CHECKING:
    from headwater.control.alerts.history import Delivery

app = typer.Typer(
    help="List the deliveries of alerts and messages, send one again, or test a channel.",
    rich_markup_mode=None,
)
Id = Annotated[str, Argument(metavar="ID", help="A delivery's id, or the start of it.")]


@app.callback(invoke_without_command=True)
def list_deliveries(
    context: typer.Context,
    status: Annotated[
        Literal["WAITING", "SENDING", "SENT", "FAILED"] | None,
        Option(case_sensitive=False, help="Only with this status."),
    ] = None,
    channel: Annotated[str | None, Option(metavar="NAME", help="Only through this channel.")] = None,
    run: Annotated[str | None, Option(metavar="ID", help="Only of this run.")] = None,
    limit: Limit = 20,
    as_json: Json = False,
) -> None:
    if has_command(context):
        return
    from headwater.cli import desk
    from headwater.control.alerts import history

    found = desk.listed(limit, history.list_deliveries, status, channel, run)
    header = ["id", "made", "channel", "status", "attempts", "title", ""]
    rows = [(d.id[:8], d.created_at, d.channel, d.status, d.attempts, d.title, _trouble(d)) for d in found]
    typer.echo(json_text({"deliveries": found}) if as_json else text_table(header, rows, "no deliveries"))


@app.command()
def show(delivery_id: Id, as_json: Json = False) -> None:
    """Show a delivery with its message."""
    from headwater.cli import desk
    from headwater.control.alerts import history

    shown = desk.call(history.show_delivery, delivery_id)
    if as_json:
        return typer.echo(json_text(shown))
    typer.echo(_state(shown) + (f"\nit has gone to {', '.join(shown.reached)}" if shown.reached else ""))
    if (body := shown.body) is None:
        return typer.echo("its message holds data from a connection on which you have no grant")
    typer.echo("\n".join(map(printable, ["", body.title, *body.text.splitlines()])))
    if body.columns:
        typer.echo(text_table(body.columns, body.rows, "no rows"))
    return None


@app.command()
def resend(delivery_id: Id, as_json: Json = False) -> None:
    """Try a failed delivery again, with the channel and the addresses as they are now."""
    from headwater.cli import desk
    from headwater.connectors.cancellation import Cancellation
    from headwater.control.alerts import by_hand

    delivery = desk.call(by_hand.resend_delivery, delivery_id, cancellation=Cancellation())
    typer.echo(json_text(delivery) if as_json else _state(delivery))
    raise typer.Exit(delivery.status != "SENT")


@app.command("test")
def check(
    name: Annotated[
        str,
        Argument(
            metavar="CHANNEL",
            help="The channel. Mail goes to --user, else to its own addresses, else to you.",
        ),
    ],
    draft: Annotated[bool, Option("--draft", help="The draft, and not the deployed version.")] = False,
    user: Annotated[
        str | None, Option(metavar="NAME", help="Who gets the mail, in place of the channel's own addresses.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Send a message through a channel, once, and say how that went. It is recorded as a delivery."""
    from headwater.cli import desk, lifecycle
    from headwater.connectors.cancellation import Cancellation
    from headwater.control.alerts import by_hand

    tested = desk.call(by_hand.check_channel, name, draft, user, cancellation=Cancellation())
    typer.echo(lifecycle.tested_text(tested, as_json))
    raise typer.Exit(not tested.passed)


def _trouble(delivery: "Delivery") -> str:
    return delivery.error or "; ".join(delivery.missed)


def _state(delivery: "Delivery") -> str:
    parts = [f"delivery {delivery.id[:8]} to {delivery.channel}", delivery.status, _trouble(delivery)]
    return printable(": ".join(filter(None, parts)))
