"""`headwater cleaning`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from headwater.cli.layout import json_text, text_table
from headwater.cli.options import Json
from headwater.errors import DefinitionError, quoted

app = typer.Typer(
    help="Try cleaning rules, and find their uses.", no_args_is_help=True, rich_markup_mode=None
)


@app.command()
def preview(
    rule: Annotated[str, Argument(metavar="NAME|FILE", help="A stored rule, or a file that holds one.")],
    values: Annotated[list[str] | None, Argument(metavar="[VALUE]...", help="Texts to try it on.")] = None,
    version: Annotated[str, Option(metavar="V", help="A number, or draft, deployed or latest.")] = "draft",
    connection: Annotated[str | None, Option(metavar="NAME", help="Take the values from here.")] = None,
    table: Annotated[str | None, Option(metavar="T", help="The table there.")] = None,
    query: Annotated[str | None, Option(metavar="SQL", help="In place of a table.")] = None,
    path: Annotated[str | None, Option(metavar="FILE", help="In place of a table: a file.")] = None,
    column: Annotated[str | None, Option(metavar="COL", help="The column whose values to take.")] = None,
    rows: Annotated[int, Option(min=1, max=1000, metavar="N", help="The most rows to read.")] = 20,
    as_json: Json = False,
) -> None:
    """Show values before and after a rule. The exit status is 1 if one would fail a run.

    With --json, it also has the value after each step.
    """
    from headwater.cli import desk
    from headwater.connectors.cancellation import Cancellation
    from headwater.control.cleaning.previewing import preview_cleaning_rule
    from headwater.control.lifecycle.submitting import submission_of
    from headwater.control.runs.requests import is_yaml_file
    from headwater.spec.quality.cleaning import CLEANING_RULE
    from headwater.spec.yaml_files import load

    definition = None
    if is_yaml_file(rule):
        rules = [own for own in load([Path(rule)]) if own.resource.kind == CLEANING_RULE]
        if len(rules) != 1:
            raise DefinitionError(f"{rule} holds {len(rules)} cleaning rules; it must hold one")
        definition = submission_of(rules[0])
    source = {"connection": connection, "table": table, "query": query, "path": path}
    found = desk.call(
        preview_cleaning_rule,
        None if definition else rule,
        version,
        definition,
        values or None,
        source if any(source.values()) else None,
        column,
        rows,
        cancellation=Cancellation(),
    )
    pairs = [(_shown(own.before), own.problem or _shown(own.after)) for own in found.values]
    typer.echo(json_text(found) if as_json else text_table(["before", "after"], pairs, "no rows"))
    raise typer.Exit(any(own.problem for own in found.values))


def _shown(value: str | None) -> str:
    return "NULL" if value is None else quoted(value, 100)


@app.command()
def uses(
    rule: Annotated[str, Argument(metavar="NAME", help="The cleaning rule.")], as_json: Json = False
) -> None:
    """List the tasks, steps, nodes and columns that a change of a rule affects."""
    from headwater.cli import desk
    from headwater.control.cleaning.uses import list_cleaning_uses

    found = desk.call(list_cleaning_uses, rule)
    rows = [
        (task.name, state, place.step, place.node, place.columns)
        for task in found.tasks
        for state, places in (
            ("deployed", task.deployed),
            ("draft", [place for place in task.draft if place not in task.deployed]),
        )
        for place in places
    ]
    lines = [text_table(["task", "in its", "step", "node", "columns"], rows)] if rows else []
    lines += [f"{found.hidden:,} that you may not view"] if found.hidden else []
    typer.echo(json_text(found) if as_json else "\n".join(lines) or "no task uses it")
