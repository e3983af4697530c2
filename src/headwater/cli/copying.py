"""`headwater copy`."""

from typing import Annotated

import typer
from typer import Argument, Option

from headwater.cli.options import Events, Json, fields_of, pairs

_PLACE = "A URL such as postgresql://…, sqlite:///… or s3://…, a file or pattern, or a connection's name."


def copy(
    context: typer.Context,
    source: Annotated[str, Argument(metavar="SRC", help=_PLACE)],
    target: Annotated[str, Argument(metavar="DST", help="Likewise.")],
    table: Annotated[
        list[str] | None,
        Option(
            metavar="T",
            help="A table, or in a folder a file. It may repeat: they go in order, each atomic by itself.",
        ),
    ] = None,
    query: Annotated[str | None, Option(metavar="SQL", help="A query whose rows to copy.")] = None,
    to: Annotated[
        str | None,
        Option(
            metavar="T",
            help="The target table or file. By default named as the source's table, or as its file's stem.",
        ),
    ] = None,
    mode: Annotated[
        str, Option("--mode", metavar="MODE", help="append, replace, upsert, ignore, overwrite or merge.")
    ] = "append",
    key: Annotated[
        list[str] | None,
        Option(metavar="COL", help="A column of the key; may repeat. By default the primary key."),
    ] = None,
    where: Annotated[
        str | None, Option(metavar="SQL", help="Mode overwrite: the condition of the rows to replace.")
    ] = None,
    marker: Annotated[
        str | None,
        Option(metavar="COL", help="Mode merge: the column that says added, changed, removed or same."),
    ] = None,
    before: Annotated[
        str | None, Option(metavar="SQL", help="Statements to run in the target before each write.")
    ] = None,
    after: Annotated[str | None, Option(metavar="SQL", help="Likewise, after it.")] = None,
    cursor: Annotated[str | None, Option(metavar="COL", help="Load only what is new by this column.")] = None,
    lookback: Annotated[
        str | None, Option(metavar="DURATION", help="Read again so far before the cursor, such as 15m.")
    ] = None,
    max_dirty: Annotated[
        int, Option(metavar="N", help="How many refused rows to set aside before failing.")
    ] = 0,
    column: Annotated[
        list[str] | None, Option(metavar="COL", help="Copy only this column; may repeat.")
    ] = None,
    rename: Annotated[
        list[str] | None, Option(metavar="OLD=NEW", help="Put a column into one of another name; may repeat.")
    ] = None,
    match: Annotated[
        str, Option(metavar="name|position", help="How columns find their target columns.")
    ] = "name",
    truncate: Annotated[
        bool, Option("--truncate", help="PostgreSQL: replace with TRUNCATE; readers wait.")
    ] = False,
    split: Annotated[
        str | None, Option(metavar="COL", help="Read ranges of this integer column side by side.")
    ] = None,
    readers: Annotated[int, Option(metavar="N", help="How many ranges --split reads.")] = 2,
    batch_rows: Annotated[int | None, Option(metavar="N", help="The most rows to move at a time.")] = None,
    file_format: Annotated[
        str | None,
        Option(
            "--format",
            metavar="FORMAT",
            help="csv, excel, json, jsonl, parquet or xml; by default by extension.",
        ),
    ] = None,
    delimiter: Annotated[
        str | None, Option(metavar="CHAR", help="Of a CSV file. By default it is detected.")
    ] = None,
    header: Annotated[bool, Option(help="Whether a CSV file starts with its column names.")] = True,
    encoding: Annotated[
        str | None, Option(metavar="NAME", help="Of a source file. By default it is detected.")
    ] = None,
    skip_lines: Annotated[
        int | None,
        Option(metavar="N", help="Lines above the header of a CSV source. By default a title is detected."),
    ] = None,
    to_format: Annotated[str | None, Option(metavar="FORMAT", help="Of the target file.")] = None,
    to_delimiter: Annotated[str | None, Option(metavar="CHAR", help="Of the target file.")] = None,
    option: Annotated[
        list[str] | None,
        Option(
            metavar="NAME=VALUE",
            help="Any other field of the source, such as sheet=Sales; may repeat. A dot leads into a "
            "field, as in types.id=text, and a value in [ ] or { } is YAML.",
        ),
    ] = None,
    to_option: Annotated[
        list[str] | None, Option(metavar="NAME=VALUE", help="Likewise, of the target.")
    ] = None,
    events: Events = None,
    as_json: Json = False,
) -> None:
    """Copy tables, a query or a file, atomically.

    A missing table is created. --format, --delimiter and --header describe the source if it is a file,
    and otherwise the target.
    """
    from headwater.cli.reporting import copy_summary, run_and_report
    from headwater.control.copying import CopyOptions, copy_task
    from headwater.control.runs.task import RunRequest
    from headwater.control.settings import load_settings
    from headwater.control.workspace import open_workspace

    options = CopyOptions(
        table=table or (),
        query=query,
        to=to,
        mode=mode,
        key=key or (),
        where=where,
        marker=marker,
        before=before,
        after=after,
        cursor=cursor,
        lookback=lookback,
        max_dirty=max_dirty,
        columns=column or (),
        rename=pairs(rename, "--rename", "OLD=NEW"),
        match=match,
        truncate=truncate,
        split=split,
        readers=readers,
        batch_rows=batch_rows,
        format=file_format,
        delimiter=delimiter,
        header=header,
        encoding=encoding,
        skip_lines=skip_lines,
        to_format=to_format,
        to_delimiter=to_delimiter,
        source_options=fields_of(option, "--option"),
        target_options=fields_of(to_option, "--to-option"),
    )
    summary = None if as_json else copy_summary
    if (settings := load_settings()).server:
        from headwater.cli import remote_runs

        return remote_runs.copy(source, target, options, events, summary)
    with open_workspace(settings) as workspace:
        request = RunRequest(*copy_task(workspace, source, target, options), events=events)
        return run_and_report(context, workspace, request, summary)
