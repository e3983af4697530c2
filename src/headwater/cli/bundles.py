"""`headwater export` and `headwater import`."""

import os
import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from headwater.cli.layout import json_text
from headwater.cli.options import Json, Message
from headwater.errors import Conflict


class OnConflict(StrEnum):
    STOP = "stop"
    OVERWRITE = "overwrite"
    KEEP = "keep"


def export(
    path: Annotated[Path, Argument(metavar="PATH", help="A folder, or a file whose name ends in .zip.")],
    names: Annotated[
        list[str] | None,
        Argument(metavar="[NAME]...", help="Resources, and folders such as /Sales. By default everything."),
    ] = None,
    drafts: Annotated[
        bool, Option("--drafts", help="Take the drafts, and not the deployed versions.")
    ] = False,
    schedules: Annotated[bool, Option("--schedules", help="Also take the schedules of its tasks.")] = False,
    as_json: Json = False,
) -> None:
    """Write resources, and all that they need, for another workspace. No secret goes with them."""
    from headwater.cli import bundle_text, desk
    from headwater.connectors.cancellation import Cancellation
    from headwater.control.bundles import exporting, saving

    saving.check_place(path)
    with desk.at_desk() as at:
        preview = at.call(exporting.preview_export, names or [], drafts, schedules)
        with at.call(
            exporting.export_bundle, names or [], drafts, schedules, cancellation=Cancellation()
        ) as bundle:
            saved = saving.save_bundle(bundle, path)
    typer.echo(
        json_text(vars(preview) | vars(saved)) if as_json else bundle_text.exported(preview, saved, path)
    )
    for warning in bundle_text.export_warnings(preview, saved, drafts=drafts):
        typer.echo(f"warning: {warning}", err=True)


def import_(
    path: Annotated[Path, Argument(metavar="PATH", help="A folder or a zip that an export has written.")],
    maps: Annotated[
        list[str] | None,
        Option("--map", metavar="OLD=NEW", help="Use the connection NEW for the bundle's OLD; may repeat."),
    ] = None,
    deploy: Annotated[bool, Option("--deploy", help="Also publish each, and put it in force.")] = False,
    start: Annotated[
        bool,
        Option(
            "--start",
            help="With --deploy: also turn on the schedules, event schedules and replications that have "
            "never been on here.",
        ),
    ] = False,
    overwrite: Annotated[
        list[str] | None, Option(metavar="NAME", help="Take the bundle's, whatever is here; may repeat.")
    ] = None,
    keep: Annotated[
        list[str] | None, Option(metavar="NAME", help="Leave it as it is here; may repeat.")
    ] = None,
    on_conflict: Annotated[OnConflict, Option(help="For the conflicts that those leave.")] = OnConflict.STOP,
    dry_run: Annotated[
        bool,
        Option("--dry-run", help="Only show the plan. The exit status is 1 if the import would be refused."),
    ] = False,
    diff: Annotated[bool, Option("--diff", help="In the plan, show how the first 200 differ.")] = False,
    plan: Annotated[
        str | None,
        Option(
            metavar="ID",
            help="Refuse unless the plan is still the one that --dry-run gave, as for a release that "
            "someone has approved.",
        ),
    ] = None,
    yes: Annotated[bool, Option("--yes", "-y", help="On a terminal, do not ask.")] = False,
    message: Message = "",
    as_json: Json = False,
) -> None:
    """Show what a bundle would change here, and take it in: all, or none."""
    from headwater.cli import bundle_text, desk
    from headwater.connectors.cancellation import Cancellation
    from headwater.control.bundles import importing
    from headwater.control.bundles.plans import ImportPlan
    from headwater.spec.bundles.reading import filled_zip

    bundle = filled_zip(path, os.environ)
    asks = sys.stdin is not None and sys.stdin.isatty() and not (yes or as_json or plan)

    def call(use_case: Any, **more: Any) -> ImportPlan:
        bundle.seek(0)
        wishes: tuple[Any, ...] = maps, overwrite, keep, on_conflict.value, deploy, start
        found: ImportPlan = desk.call(use_case, bundle, *wishes, **more, cancellation=Cancellation())
        return found

    # A plan that nobody waits on is not rehearsed: the import itself meets every check, and is all or none.
    shown = call(importing.plan_import, rehearse=dry_run or asks)
    is_last = dry_run or not shown.is_ready
    if as_json and is_last:
        typer.echo(json_text(shown))
    else:
        typer.echo(bundle_text.plan_text(shown, with_differences=diff), err=as_json)
    if not shown.is_ready:
        raise Conflict(bundle_text.way_out(shown))
    if dry_run:
        return
    if asks and shown.has_changes and not typer.confirm("Import it?", err=True):
        raise Conflict("nothing was imported")
    done = call(importing.import_bundle, message=message, plan=plan or shown.id)
    if as_json:
        typer.echo(json_text(done))
    typer.echo(bundle_text.imported(done, deploy=deploy), err=as_json)
    for warning in bundle_text.new_warnings(shown, done):
        typer.echo(f"warning: {warning}", err=True)
