"""`headwater graph` and `headwater tags`."""

from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument

from headwater.cli.options import Json, Limit, has_command
from headwater.connectors.cancellation import Cancellation

if TYPE_CHECKING:
    from headwater.control.graph.browsing import LineageSummary

app = typer.Typer(help="Look into the lineage graph, and tend it.", rich_markup_mode=None)
tags = typer.Typer(help="Put tags on columns, and see where they end up.", rich_markup_mode=None)
Tag = Annotated[str, Argument(metavar="TAG", help="A word such as personal.")]
Places = Annotated[
    list[str], Argument(metavar="TABLE.COLUMN...", help="The columns. An end of a table's name is enough.")
]


def _report(found: "LineageSummary", as_json: bool = False) -> None:
    from headwater.cli.layout import json_text

    counts = f"tables: {found.tables:,}; tasks: {found.tasks:,}; not fully traced: {found.problems:,}"
    typer.echo(json_text(found) if as_json else counts)


@app.callback(invoke_without_command=True)
def summary(context: typer.Context, as_json: Json = False) -> None:
    if not has_command(context):
        from headwater.cli import desk
        from headwater.control.graph.browsing import summarise_lineage

        _report(desk.call(summarise_lineage, cancellation=Cancellation()), as_json)


@app.command()
def search(
    words: Annotated[list[str], Argument(metavar="WORD...", help="What their names must hold.")],
    as_json: Json = False,
) -> None:
    """Find tables, columns and tasks."""
    from headwater.cli import desk
    from headwater.cli.layout import json_text, text_table
    from headwater.control.graph.browsing import search_lineage
    from headwater.lineage.graph.names import full_name

    found = desk.call(search_lineage, " ".join(words), cancellation=Cancellation())
    rows = [
        *(("table", full_name(own.instance, own.name)) for own in found.tables),
        *(
            ("column", f"{full_name(own.table.instance, own.table.name)}.{own.column}")
            for own in found.columns
        ),
        *((task.kind, task.name) for task in found.tasks),
    ]
    typer.echo(json_text(found) if as_json else text_table(["kind", "name"], rows, "nothing matches"))


@app.command()
def problems(limit: Limit = 1000, as_json: Json = False) -> None:
    """List what could not be fully analysed, and why."""
    from headwater.cli import desk
    from headwater.cli.layout import json_text, text_table
    from headwater.control.graph.browsing import list_lineage_problems

    found = desk.listed(limit, list_lineage_problems, cancellation=Cancellation())
    rows = [
        (
            f"{own.task.kind}/{own.task.name}",
            own.part.name,
            own.part.status,
            str(issue.line or ""),
            issue.message,
        )
        for own in found
        for issue in own.issues
    ]
    text = text_table(["task", "part", "status", "line", "reason"], rows, "all is traced")
    typer.echo(json_text({"problems": found}) if as_json else text)


@app.command()
def others(limit: Limit = 1000, as_json: Json = False) -> None:
    """List the tasks that are no resources: those of other tools, and those that were run from files."""
    from headwater.cli import desk
    from headwater.cli.layout import json_text, text_table
    from headwater.control.graph.tending import list_lineage_tasks

    found = desk.listed(limit, list_lineage_tasks, cancellation=Cancellation())
    rows = [(task.kind, task.name, task.status, task.last_run_at, task.id) for task in found]
    text = text_table(["kind", "name", "status", "last run", "id"], rows, "all its tasks are resources")
    typer.echo(json_text({"tasks": found}) if as_json else text)


@app.command()
def forget(
    task: Annotated[str, Argument(metavar="[KIND/]NAME|ID", help="One that graph others lists.")],
) -> None:
    """Take one of those out of the graph."""
    from headwater.cli import desk
    from headwater.control.graph.tending import forget_lineage_task

    desk.call(forget_lineage_task, task, cancellation=Cancellation())


@app.command()
def views(
    connection: Annotated[str | None, Argument(metavar="[CONNECTION]", help="By default all.")] = None,
) -> None:
    """Read the views of a connection again, or of all, and trace its APIs again."""
    from headwater.cli import desk
    from headwater.control.graph.tending import refresh_views

    _report(desk.call(refresh_views, connection, cancellation=Cancellation()))


@app.command()
def rebuild() -> None:
    """Make the graph anew from the definitions, the records of their runs, and the views.

    What other tools sent, and tags, stay.
    """
    from headwater.cli import desk
    from headwater.control.graph.tending import rebuild_lineage

    _report(desk.call(rebuild_lineage, cancellation=Cancellation()))


@tags.callback(invoke_without_command=True)
def list_tags(context: typer.Context, as_json: Json = False) -> None:
    if not has_command(context):
        from headwater.cli import desk
        from headwater.cli.layout import json_text, text_table
        from headwater.control.graph import tagging

        found = desk.call(tagging.list_tags, cancellation=Cancellation())
        text = text_table(["tag", "columns"], [(own.tag, own.columns) for own in found], "no tags")
        typer.echo(json_text({"tags": found}) if as_json else text)


@tags.command()
def show(tag: Tag, as_json: Json = False) -> None:
    """List the columns that a tag was put on, and all that their values reach."""
    from headwater.cli import desk, impact_text
    from headwater.cli.layout import json_text, text_table
    from headwater.control.graph.tagging import follow_tag

    found = desk.call(follow_tag, tag, cancellation=Cancellation())
    rows = [
        (own.table.name, own.column, own.tagged_by, "" if own.is_in_graph else "unused")
        for own in found.tagged
    ]
    blocks = [
        text_table(["tagged", "column", "by", ""], rows),
        *impact_text.reach_text(found, "It goes no further."),
    ]
    typer.echo(json_text(found) if as_json else "\n\n".join(blocks))


@tags.command()
def add(tag: Tag, places: Places) -> None:
    """Put a tag on columns."""
    from headwater.cli.desk import at_desk
    from headwater.control.graph.tagging import add_tag

    with at_desk() as desk:
        for place in places:
            desk.call(add_tag, tag, place, cancellation=Cancellation())


@tags.command()
def remove(tag: Tag, places: Places) -> None:
    """Take a tag off columns that it was put on."""
    from headwater.cli.desk import at_desk
    from headwater.control.graph.tagging import remove_tag

    with at_desk() as desk:
        for place in places:
            desk.call(remove_tag, tag, place)
