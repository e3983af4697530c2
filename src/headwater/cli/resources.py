"""`headwater resources`: each step in the life of a resource of any kind."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from headwater.cli.layout import json_text
from headwater.cli.options import Json, Limit, Message, Ref, has_command, pairs

app = typer.Typer(
    help="List the stored resources, or look into, change and deploy one.", rich_markup_mode=None
)
Revision = Annotated[
    int | None, Option(metavar="N", help="Refuse if the draft is no longer at this revision.")
]
Force = Annotated[bool, Option("--force", help="Even if other resources use it.")]
Number = Annotated[
    int | None, Option("--version", min=1, max=10**9, metavar="N", help="By default the latest.")
]
_WHICH = "A number, or draft, deployed or latest."


@app.callback(invoke_without_command=True)
def list_resources(
    context: typer.Context,
    kind: Annotated[str | None, Option(help="Only of this kind.")] = None,
    folder: Annotated[str | None, Option(metavar="PATH", help="Only in this folder or below it.")] = None,
    search: Annotated[str, Option(metavar="WORDS", help="Only with these in the name or description.")] = "",
    recent: Annotated[bool, Option("--recent", help="The last edited first.")] = False,
    mine: Annotated[bool, Option("--mine", help="Only those that you have worked on.")] = False,
    limit: Limit = 1000,
    as_json: Json = False,
) -> None:
    if has_command(context):
        return
    from headwater.cli import desk, lifecycle
    from headwater.control.lifecycle import listing

    found = desk.listed(
        limit + 1, listing.list_resources, kind, folder or "", search=search, mine=mine, recent=recent
    )
    typer.echo(lifecycle.resources_text(found[:limit], as_json))
    if len(found) > limit:
        typer.echo("there are more; raise --limit", err=True)


@app.command()
def show(
    ref: Ref, version: Annotated[str, Option(metavar="V", help=_WHICH)] = "draft", as_json: Json = False
) -> None:
    """Print a resource as YAML, without its secrets."""
    from headwater.cli import desk, lifecycle
    from headwater.control.lifecycle import browsing

    shown = desk.call(browsing.show_resource, ref, version)
    fields = vars(shown.resource) | {"secrets": shown.secrets, "document": shown.document}
    typer.echo(json_text(fields) if as_json else lifecycle.yaml_text(shown), nl=as_json)


@app.command()
def edit(
    ref: Ref,
    file: Annotated[
        Path | None, Option(help="Take the new draft from this file, and open no editor.")
    ] = None,
    revision: Annotated[
        int | None, Option(metavar="N", help="The revision that --file was made from.")
    ] = None,
) -> None:
    """Change the draft in the editor that VISUAL or EDITOR names.

    If someone else changed it meanwhile, your text is kept in a file.
    """
    from headwater.cli import editor, lifecycle
    from headwater.cli.desk import at_desk

    if (file is None) != (revision is None):
        raise typer.BadParameter("--file and --revision go together; `show` gives the revision")
    with at_desk() as desk:
        if file and revision is not None:
            lifecycle.report(editor.save_file(desk, ref, file, revision))
        else:
            lifecycle.report(editor.edit(desk, ref))


@app.command()
def copy(
    ref: Ref,
    name: Annotated[str, Argument(metavar="NEW", help="The new one's name.")],
    folder: Annotated[str | None, Option(metavar="PATH", help="By default the same.")] = None,
) -> None:
    """Make a new resource from another's draft, without its secrets."""
    from headwater.cli.lifecycle import act
    from headwater.control.lifecycle import drafts

    act(drafts.duplicate, ref, name, folder)


@app.command()
def move(
    ref: Ref,
    folder: Annotated[str, Argument(metavar="FOLDER", help="It is made if need be. The top is /.")],
    position: Annotated[
        int | None, Option(min=1, max=10**9, metavar="N", help="Its place there. By default last.")
    ] = None,
) -> None:
    """Put a resource in a folder."""
    from headwater.cli.lifecycle import act
    from headwater.control.lifecycle import drafts

    act(drafts.move, ref, folder, None if position is None else position - 1)


@app.command()
def rename(ref: Ref, name: Annotated[str, Argument(metavar="NEW", help="Its new name.")]) -> None:
    """Give a resource another name.

    That holds in every draft and version that uses it, so old versions still run. Your files are yours to
    change.
    """
    from headwater.cli.lifecycle import act
    from headwater.control.lifecycle import drafts

    act(drafts.rename, ref, name)


@app.command()
def validate(
    ref: Annotated[str | None, Argument(metavar="[NAME]", help="By default all.")] = None,
    kind: Annotated[str | None, Option(help="Of all, only this kind.")] = None,
    folder: Annotated[
        str, Option(metavar="PATH", help="Of all, only those in this folder or below it.")
    ] = "",
) -> None:
    """Check that a draft could be published; or list all drafts and deployed versions that could not.

    Those are unfinished, or name what is gone or what you may not view; the exit status is 1 if there are
    any. Listing them reaches no database.
    """
    from headwater.cli import desk, lifecycle
    from headwater.control.lifecycle import releases, validity

    if ref is None:
        every = desk.listed(None, validity.validate_all, kind, folder)
        typer.echo(lifecycle.validity_text(every))
        raise typer.Exit(any(one.draft or one.in_force for one in every))
    if kind or folder:
        raise typer.BadParameter("--kind and --folder go without a NAME")
    found = desk.call(releases.validate, ref)
    typer.echo(f"{found.ref}: valid")
    lifecycle.report_warnings(found)


@app.command()
def publish(
    ref: Ref,
    message: Message = "",
    deploy: Annotated[bool, Option("--deploy", help="Also put it in force.")] = False,
    revision: Revision = None,
) -> None:
    """Freeze the draft as the next version, unless it equals the latest."""
    from headwater.cli.lifecycle import act
    from headwater.control.lifecycle import releases

    act(releases.publish, ref, message, deploy=deploy, revision=revision)


@app.command()
def deploy(ref: Ref, version: Number = None) -> None:
    """Put a version in force."""
    from headwater.cli.lifecycle import act
    from headwater.control.lifecycle import releases

    act(releases.deploy, ref, version)


@app.command()
def rollback(ref: Ref) -> None:
    """Go back to the version that was deployed before, up to 100 times. The draft stays."""
    from headwater.cli.lifecycle import act
    from headwater.control.lifecycle import releases

    act(releases.roll_back, ref)


@app.command()
def offline(ref: Ref, force: Force = False) -> None:
    """Let no run use it, until it is deployed again."""
    from headwater.cli.lifecycle import act
    from headwater.control.lifecycle import releases

    act(releases.take_offline, ref, force=force)


@app.command()
def control(
    ref: Ref,
    values: Annotated[
        list[str],
        Argument(
            metavar="KEY=VALUE...",
            help="Fields of its control, such as retries=3. An empty value turns one off.",
        ),
    ],
) -> None:
    """Change the deployed version's control, such as max_dirty, without publishing.

    It holds until the next deploy.
    """
    from headwater.cli.lifecycle import act
    from headwater.control.lifecycle import releases

    act(releases.set_control, ref, pairs(values, "control", "KEY=VALUE"))


@app.command()
def revert(ref: Ref, version: Number = None, revision: Revision = None) -> None:
    """Make the draft what a version was. To discard unpublished edits, give their --revision."""
    from headwater.cli.lifecycle import act
    from headwater.control.lifecycle import drafts

    act(drafts.revert, ref, version, revision)


@app.command()
def history(ref: Ref, as_json: Json = False) -> None:
    """List the versions."""
    from headwater.cli import desk, lifecycle
    from headwater.control.lifecycle import browsing

    resource = desk.call(browsing.show_resource, ref).resource
    typer.echo(lifecycle.history_text(resource, desk.listed(None, browsing.list_versions, ref), as_json))


@app.command()
def diff(
    ref: Ref,
    old: Annotated[str, Argument(metavar="[OLD]", help=_WHICH)] = "latest",
    new: Annotated[str, Argument(metavar="[NEW]", help="Likewise.")] = "draft",
) -> None:
    """Compare two versions. The exit status is 1 if they differ."""
    from headwater.cli import desk
    from headwater.control.lifecycle import browsing

    text = desk.call(browsing.diff, ref, old, new).unified
    typer.echo(text, nl=False)
    raise typer.Exit(bool(text))


@app.command()
def used_by(ref: Ref, as_json: Json = False) -> None:
    """List the resources that use it."""
    from headwater.cli import desk
    from headwater.control.lifecycle import usage

    found = desk.call(usage.list_dependants, ref)
    lines = [*map(str, found.resources), *[f"{found.hidden:,} that you may not view"] * bool(found.hidden)]
    typer.echo(json_text(found) if as_json else "\n".join(lines) or "nothing uses it")


@app.command()
def delete(
    refs: Annotated[list[str], Argument(metavar="[KIND/]NAME...", help="The resources.")],
    force: Force = False,
) -> None:
    """Put resources in the recycle bin."""
    from headwater.cli import desk, lifecycle
    from headwater.control.lifecycle import recycling

    lifecycle.report_binned(desk.call(recycling.delete_resources, refs, force))
