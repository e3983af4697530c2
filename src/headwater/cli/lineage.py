"""`headwater lineage`."""

import sys
from enum import StrEnum
from typing import Annotated

from typer import Argument, Option

from headwater.errors import DefinitionError


class Format(StrEnum):
    TABLE = "table"
    JSONL = "jsonl"
    OPENLINEAGE = "openlineage"
    MERMAID = "mermaid"


def lineage(
    paths: Annotated[
        list[str] | None,
        Argument(metavar="FILE...", help="SQL files, folders of them, or - for standard input."),
    ] = None,
    dialect: Annotated[
        str | None,
        Option(metavar="D", help="Such as flink, hive, postgres or tsql. By default ansi, which is lenient."),
    ] = None,
    schema: Annotated[
        list[str] | None, Option(metavar="FILE", help="Tables' columns, as JSON or as DDL; may repeat.")
    ] = None,
    connection: Annotated[
        str | None, Option(metavar="NAME|URL", help="A database to ask for tables' columns.")
    ] = None,
    project: Annotated[
        bool, Option("--project", help="Let each file see the tables and views that the others make.")
    ] = False,
    column: Annotated[
        str | None, Option(metavar="[TABLE.]COLUMN", help="Show only the edges of this column.")
    ] = None,
    output: Annotated[Format, Option("--format", help="How to print it.")] = Format.TABLE,
    encoding: Annotated[
        str | None, Option(metavar="NAME", help="Of the files. By default it is detected.")
    ] = None,
    jobs: Annotated[
        int | None, Option(metavar="N", help="How many processes. By default one for each core.")
    ] = None,
    planner: Annotated[
        bool, Option("--planner", help="Have Flink's own planner read the SQL. This needs Java.")
    ] = False,
) -> None:
    """Show which source columns bear on each column that SQL writes, and how. Nothing is run."""
    from headwater.control.lineage.printing import lineage_lines
    from headwater.control.lineage.reading import LineageOptions

    if not paths and sys.stdin.isatty():
        raise DefinitionError("give SQL files or folders, or pipe SQL in")
    options = LineageOptions(dialect, schema or (), connection, project, encoding, jobs, planner)
    for line in lineage_lines(paths or ["-"], options, output.value, column, warn=sys.stderr.write):
        sys.stdout.write(line + "\n")
    sys.stdout.flush()
