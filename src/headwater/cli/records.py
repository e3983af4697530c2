"""`headwater bin` and `headwater audit`: what was deleted, and who did what."""

from typing import Annotated

import typer
from typer import Argument, Option

from headwater.cli.options import Json, Limit, has_command

recycle_bin = typer.Typer(
    help="List the recycle bin, or restore from it and empty it.", rich_markup_mode=None
)


@recycle_bin.callback(invoke_without_command=True)
def list_bin(context: typer.Context, as_json: Json = False) -> None:
    if has_command(context):
        return
    from headwater.cli import desk, lifecycle
    from headwater.control.lifecycle import recycling

    typer.echo(lifecycle.bin_text(desk.listed(None, recycling.list_bin), as_json))


@recycle_bin.command()
def restore(
    ref: Annotated[str, Argument(metavar="NAME|ID", help="As the bin lists it.")],
    name: Annotated[
        str | None, Option("--as", metavar="NEW", help="Another name, if its own is taken.")
    ] = None,
) -> None:
    """Bring a resource back to its old folder. One that was deployed comes back offline.

    A folder that is gone is made again, with no description. Its users do not follow it to a new name.
    """
    from headwater.cli.lifecycle import act
    from headwater.control.lifecycle import recycling

    act(recycling.restore, ref, name)


@recycle_bin.command()
def purge(
    refs: Annotated[list[str] | None, Argument(metavar="[NAME|ID]...", help="As the bin lists them.")] = None,
    everything: Annotated[bool, Option("--all", help="Empty the bin.")] = False,
) -> None:
    """Delete resources for good, with their versions and secrets. The records of their runs stay."""
    from headwater.cli import desk
    from headwater.control.lifecycle import recycling

    if bool(refs) == everything:
        raise typer.BadParameter("give names or --all")
    for resource in desk.call(recycling.purge, refs or (), everything):
        typer.echo(f"{resource.ref}: deleted for good")


def audit(
    ref: Annotated[str | None, Argument(metavar="[[KIND/]NAME]", help="Only of this resource.")] = None,
    actor: Annotated[str | None, Option(metavar="NAME", help="Only by this person.")] = None,
    limit: Limit = 50,
    as_json: Json = False,
) -> None:
    """List who changed what, newest first."""
    from headwater.cli import desk, lifecycle
    from headwater.control.lifecycle import browsing

    typer.echo(lifecycle.audit_text(desk.listed(limit, browsing.audit_log, ref, actor), as_json))
