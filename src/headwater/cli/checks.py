"""`headwater checks` and `headwater profile`."""

from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from headwater.cli.layout import json_text
from headwater.cli.options import Json, Limit, Run, RunOrLatest, fields_of, has_command, save, status_of
from headwater.errors import DefinitionError

app = typer.Typer(help="List checks with their verdicts, or look into their results.", rich_markup_mode=None)

Table = Annotated[str, Argument(metavar="TABLE", help="As the results call it.")]
Rule = Annotated[str, Argument(metavar="RULE", help="Likewise.")]


@app.callback(invoke_without_command=True)
def list_checks(
    context: typer.Context,
    rule: Annotated[str | None, Option(metavar="NAME", help="Only those that use this shared rule.")] = None,
    status: Annotated[str | None, Option(metavar="S", help="Only those whose last run ended so.")] = None,
    as_json: Json = False,
) -> None:
    if has_command(context):
        return
    from headwater.cli import check_text, desk
    from headwater.control.quality import listing

    found = desk.listed(None, listing.list_checks, rule=rule, status=status_of(status))
    typer.echo(json_text({"checks": found}) if as_json else check_text.checks_text(found))


@app.command()
def results(run_id: RunOrLatest = "latest", as_json: Json = False) -> None:
    """Show the verdict and the value of each rule in a run.

    With --json, it also has the version of each shared rule.
    """
    from headwater.cli import check_text, desk
    from headwater.control.quality.results import show_results

    found = desk.call(show_results, run_id)
    typer.echo(json_text(found) if as_json else check_text.results_text(found))


@app.command()
def sample(run_id: Run, table: Table, rule: Rule, as_json: Json = False) -> None:
    """Show the rows that were kept of those that fail a rule."""
    from headwater.cli import check_text, desk
    from headwater.control.quality.results import show_sample

    found = desk.call(show_sample, run_id, table, rule)
    typer.echo(json_text(found) if as_json else check_text.sample_text(found))


@app.command()
def trace(run_id: Run, table: Table, rule: Rule, as_json: Json = False) -> None:
    """Show where the columns of a rule come from, which tasks write them, and what they reach."""
    from headwater.cli import check_text, desk
    from headwater.connectors.cancellation import Cancellation
    from headwater.control.quality.tracing import trace_rule

    found = desk.call(trace_rule, run_id, table, rule, cancellation=Cancellation())
    typer.echo(json_text(found) if as_json else check_text.trace_text(found))


@app.command()
def history(
    name: Annotated[str, Argument(metavar="NAME", help="The check.")],
    table: Annotated[str | None, Argument(metavar="[TABLE]", help="As the results call it.")] = None,
    rule: Annotated[str | None, Argument(metavar="[RULE]", help="Likewise.")] = None,
    limit: Limit = 20,
    as_json: Json = False,
) -> None:
    """List the runs of a check, or the values of one of its rules."""
    from headwater.cli import check_text, desk
    from headwater.control.quality import listing

    if table is None:
        runs = desk.listed(limit, listing.list_check_runs, name)
        typer.echo(json_text({"runs": runs}) if as_json else check_text.runs_text(runs))
    elif rule is None:
        raise DefinitionError("name a rule of that table too, as `headwater checks results` calls it")
    else:
        points = desk.listed(limit, listing.rule_history, name, table, rule)
        typer.echo(json_text({"results": points}) if as_json else check_text.points_text(points))


@app.command()
def report(
    run_id: Run, output: Annotated[Path, Argument(metavar="FILE", help="A .csv or .xlsx file.")]
) -> None:
    """Write the results of a run to a file.

    A workbook also has up to 100,000 of the failing rows that were kept. No cell is a formula.
    """
    from headwater.cli import desk
    from headwater.connectors.cancellation import Cancellation
    from headwater.control.quality.reports import download_report

    if (suffix := output.suffix.lower()) not in (".csv", ".xlsx"):
        raise DefinitionError("a report is a .csv or an .xlsx file")
    with desk.call(
        download_report, run_id, "csv" if suffix == ".csv" else "xlsx", cancellation=Cancellation()
    ) as made:
        save(made, output)


def profile(
    source: Annotated[str, Argument(metavar="SRC", help="A URL, a file, or a connection's name.")],
    table: Annotated[
        str | None, Option(metavar="T", help="The table to look at, unless SRC is a file.")
    ] = None,
    query: Annotated[str | None, Option(metavar="SQL", help="In place of a table.")] = None,
    path: Annotated[str | None, Option(metavar="FILE", help="A file below the connection's root.")] = None,
    option: Annotated[
        list[str] | None, Option(metavar="NAME=VALUE", help="Any other field of a source; may repeat.")
    ] = None,
    rows: Annotated[int, Option(min=1, metavar="N", help="The most to look at.")] = 1_000_000,
    save: Annotated[
        str | None,
        Option(metavar="NAME", help="Make a check of the suggested rules. SRC must be a connection."),
    ] = None,
    accept: Annotated[
        list[int] | None, Option(min=1, metavar="N", help="Only the suggestion of this number; may repeat.")
    ] = None,
    folder: Annotated[str, Option(metavar="PATH", help="Where the check goes.")] = "",
    deploy: Annotated[bool, Option("--deploy", help="Put the check in force.")] = False,
    as_json: Json = False,
) -> None:
    """Show what each column of a table or a file holds, and suggest rules for it."""
    from headwater.cli import check_text
    from headwater.cli.desk import at_desk
    from headwater.connectors.cancellation import Cancellation
    from headwater.control.quality import profiling
    from headwater.control.settings import load_settings
    from headwater.spec.connections import is_url

    if save is None and (accept or folder or deploy):
        raise DefinitionError("--accept, --folder and --deploy go with --save")
    if save is not None and (is_url(source) or "/" in source or Path(source).is_file()):
        raise DefinitionError("a check names its connection, so with --save, SRC must be the name of one")
    named = {"table": table, "query": query, "path": path}
    fields: dict[str, Any] = {name: value for name, value in named.items() if value is not None}
    fields |= fields_of(option, "--option")
    use_case = profiling.profile_table if load_settings().server else profiling.profile_here
    with at_desk() as desk:
        found = desk.call(use_case, source, fields, rows, cancellation=Cancellation())
        typer.echo(json_text(found) if as_json else check_text.profile_text(found))
        if save is None:
            return
        if max(accept or [0]) > len(found.suggestions):
            raise DefinitionError(f"--accept takes a number up to {len(found.suggestions):,}")
        rules = [own.rule for n, own in enumerate(found.suggestions, 1) if not accept or n in accept]
        made = desk.call(profiling.create_check, save, source, fields, rules, folder, deploy)
    state = "deployed" if deploy else "saved as a draft"
    typer.echo(f"{made.ref}: {state}, with {len(rules):,} rule{'s' * (len(rules) != 1)}", err=as_json)
