"""`headwater lineage`."""

import sys
from enum import StrEnum
from typing import Annotated

from typer import Argument, BadParameter, Context, Option

from headwater.errors import DefinitionError, printable


class Format(StrEnum):
    TABLE = "table"
    JSONL = "jsonl"
    OPENLINEAGE = "openlineage"
    MERMAID = "mermaid"


def lineage(
    context: Context,
    paths: Annotated[
        list[str] | None,
        Argument(metavar="FILE...", help="SQL files, folders of them, or - for standard input."),
    ] = None,
    dialect: Annotated[
        str | None,
        Option(
            metavar="D",
            help="Such as flink, hive, postgres or tsql. By default that of --connection, or else ansi, "
            "which is lenient.",
        ),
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
        str | None,
        Option(
            metavar="[TABLE.]COLUMN",
            help="Only the edges into this column; in a file that does not write it, those out of it.",
        ),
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
    push: Annotated[
        bool, Option("--push", help="Add the files to the lineage graph, as one project.")
    ] = False,
    name: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="With --push: the task that the files replace. By default their folder's name.",
        ),
    ] = None,
    namespace: Annotated[
        str | None,
        Option(metavar="NS", help="With --push: the namespace of tables that are known only by name."),
    ] = None,
) -> None:
    """Show which source columns bear on each column that SQL writes, and how. Nothing is run.

    The exit status is 0 whatever the files' statuses, and 2 for a wrong option or a path that does not exist.
    """
    if not paths and sys.stdin.isatty():
        raise DefinitionError("give SQL files or folders, or pipe SQL in")
    if push:
        if planner or column or jobs or output is not Format.TABLE:
            raise BadParameter("--push takes no --planner, --column, --jobs or --format")
        _push(paths or ["-"], name, namespace, dialect, schema or [], connection, encoding)
        return
    if context.find_root().params.get("server") is not None:
        raise BadParameter("without --push, lineage works on this machine, and takes no --server")
    if name is not None or namespace is not None:
        raise BadParameter("--name and --namespace go with --push")

    from headwater.control.lineage.printing import lineage_lines
    from headwater.control.lineage.reading import LineageOptions

    options = LineageOptions(dialect, schema or (), connection, project, encoding, jobs, planner)
    for line in lineage_lines(paths or ["-"], options, output.value, column, warn=sys.stderr.write):
        sys.stdout.write(line + "\n")
    sys.stdout.flush()


def _push(
    paths: list[str],
    name: str | None,
    namespace: str | None,
    dialect: str | None,
    schemas: list[str],
    connection: str | None,
    encoding: str | None,
) -> None:
    from pydantic import SecretStr

    from headwater.cli import desk
    from headwater.connectors.cancellation import Cancellation
    from headwater.control.exchange.pushing import push_sql
    from headwater.control.exchange.sql_files import name_of, sql_files

    pushed = desk.call(
        push_sql,
        name_of(paths) if name is None else name,
        sql_files(paths, encoding),
        namespace,
        dialect,
        sql_files(schemas, encoding),
        SecretStr(connection) if connection else None,
        cancellation=Cancellation(),
    )
    troubled = [file for file in pushed.files if file.issues]
    for file in troubled:
        first = file.issues[0]
        sys.stderr.write(printable(f"{file.name}:{first.line or 1}: {file.status}: {first.message}") + "\n")
    counts = f"files: {len(pushed.files):,}; not fully traced: {len(troubled):,}"
    sys.stdout.write(printable(f"pushed sql/{pushed.name}; {counts}") + "\n")
