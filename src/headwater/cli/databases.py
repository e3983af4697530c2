"""`headwater tables` and `headwater sql`."""

import codecs
import sys
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from headwater.cli.layout import json_text, text_table
from headwater.cli.options import Json, save
from headwater.errors import DefinitionError, HeadwaterError, printable

_MAX_SQL_BYTES = 2_000_000


def tables(
    connection: Annotated[str, Argument(metavar="CONNECTION", help="The database.")],
    table: Annotated[str | None, Argument(metavar="[TABLE]", help="Show its columns and keys.")] = None,
    schema: Annotated[str | None, Option(metavar="NAME", help="By default the connection's own.")] = None,
    schemas: Annotated[bool, Option("--schemas", help="List the schemas.")] = False,
    as_json: Json = False,
) -> None:
    """List the tables of a database, or describe one."""
    from headwater.cli import desk
    from headwater.connectors.cancellation import Cancellation
    from headwater.control.databases import tables

    if schemas:
        names = desk.call(tables.list_database_schemas, connection, cancellation=Cancellation())
        typer.echo(json_text({"schemas": names}) if as_json else "\n".join(printable(s.name) for s in names))
    elif table is None:
        found = desk.listed(None, tables.list_tables, connection, schema, cancellation=Cancellation())
        rows = [(t.name, t.kind, t.estimated_rows, t.comment) for t in found]
        typer.echo(
            json_text({"tables": found})
            if as_json
            else text_table(["name", "kind", "rows, about", ""], rows, "no tables")
        )
    else:
        info = desk.call(tables.describe_table, connection, table, schema, cancellation=Cancellation())
        columns = [
            (c.name, c.type, "NOT NULL" * (not c.nullable), c.default, c.comment) for c in info.columns
        ]
        keys = [(key.kind, key.columns, key.references) for key in info.keys]
        parts = (
            text_table(["column", "type", "", "default", ""], columns),
            text_table(["key", "columns", ""], keys, "no keys"),
        )
        typer.echo(json_text(info) if as_json else "\n\n".join(parts))


def sql(
    connection: Annotated[str | None, Argument(metavar="[CONNECTION]", help="The database.")] = None,
    text: Annotated[str | None, Argument(metavar="[SQL]", help="By default, standard input.")] = None,
    script: Annotated[str | None, Option(metavar="NAME", help="Run the draft of a saved script.")] = None,
    max_rows: Annotated[int, Option(min=1, max=10_000, metavar="N", help="Of each result.")] = 1000,
    output: Annotated[Path | None, Option(metavar="FILE", help="Save all rows of one query as CSV.")] = None,
    as_json: Json = False,
) -> None:
    """Run statements on a connection, and print their results. The exit status is 1 if one fails."""
    from headwater.cli import desk
    from headwater.connectors.cancellation import Cancellation
    from headwater.control.databases import console
    from headwater.control.lifecycle import browsing

    if script and connection is None:
        saved = desk.call(browsing.show_resource, f"script/{script.removeprefix('script/')}").document
        connection, text = saved["connection"], saved.get("sql", "")
    elif script or connection is None:
        raise typer.BadParameter("give either a connection or --script")
    if output and as_json:
        raise typer.BadParameter("give --output or --json, not both")
    text = _standard_input() if text is None else text
    if output:
        with desk.call(console.download_rows, connection, text, cancellation=Cancellation()) as rows:
            save(rows, output)
        return
    executed = desk.call(
        console.execute_sql, connection, text, max_rows, script=script, cancellation=Cancellation()
    )
    if as_json:
        typer.echo(json_text(executed))
    for statement in executed.statements:
        if (result := statement.result) and not as_json:
            cells = [["NULL" if cell is None else cell for cell in row] for row in result.rows]
            typer.echo(text_table([column.name for column in result.columns], cells))
            if result.more:
                typer.echo("there are more; raise --max-rows, or use --output", err=True)
        elif statement.status == "done" and not as_json:
            typer.echo("done" if statement.changed is None else f"{statement.changed:,} changed")
        elif statement.status in ("failed", "cancelled"):
            raise HeadwaterError(f"line {statement.line}: {statement.error or statement.status}")


def _standard_input() -> str:
    if len(content := sys.stdin.buffer.read(_MAX_SQL_BYTES + 1)) > _MAX_SQL_BYTES:
        raise DefinitionError(f"the SQL is longer than {_MAX_SQL_BYTES:,} bytes")
    try:
        text = content.decode(
            "utf-16" if content[:2] in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE) else "utf-8-sig"
        )
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise DefinitionError(f"line {line} of the SQL is not UTF-8; save it as UTF-8") from None
    return text if "\n" in text else text.replace("\r", "\n")
