"""`headwater diff`."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from headwater.cli.layout import json_text, text_table
from headwater.cli.options import Json, pairs
from headwater.errors import printable, quoted

if TYPE_CHECKING:
    from headwater.engine.diffing.model import TableDiff


def diff(
    source: Annotated[str, Argument(metavar="SRC", help="A URL, a file, or a connection's name.")],
    target: Annotated[str, Argument(metavar="DST", help="Likewise.")],
    table: Annotated[str | None, Option(metavar="T", help="The source's table.")] = None,
    to: Annotated[str | None, Option(metavar="T", help="The target's. By default named the same.")] = None,
    key: Annotated[
        list[str] | None,
        Option(
            metavar="COL",
            help="A source column of the key; may repeat. By default the source's primary key, else the "
            "target's, else none.",
        ),
    ] = None,
    repair: Annotated[
        bool,
        Option(
            "--repair",
            help="Make the target's rows equal the source's. The report and the exit status then tell of "
            "what is left.",
        ),
    ] = False,
    column: Annotated[
        list[str] | None, Option(metavar="COL", help="Compare only this column; may repeat.")
    ] = None,
    rename: Annotated[
        list[str] | None, Option(metavar="OLD=NEW", help="A column's name in the target; may repeat.")
    ] = None,
    match: Annotated[
        str, Option(metavar="name|position", help="How columns find their target columns.")
    ] = "name",
    deleted_column: Annotated[
        str | None,
        Option(
            metavar="COL",
            help="Target rows that are true here count as absent. A repair marks rows, and deletes none.",
        ),
    ] = None,
    update_time_column: Annotated[
        str | None, Option(metavar="COL", help="The target's column that a repair sets to the time.")
    ] = None,
    shard: Annotated[
        str | None,
        Option(
            metavar="COL=VALUE",
            help="Only the target's rows that have this value, where several tables go into one. A repair "
            "fills it in.",
        ),
    ] = None,
    limit: Annotated[int, Option(metavar="N", help="How many rows to list, by key.")] = 20,
    wait: Annotated[float, Option(metavar="SECONDS", help="Before rows that differ are read again.")] = 2,
    as_json: Json = False,
) -> int:
    """Compare a table in two places, value by value.

    The exit status is 1 if a row differs or the target lacks a column. Columns that only the target has are
    listed, and do not count.
    """
    from headwater.cli import desk
    from headwater.connectors.cancellation import Cancellation
    from headwater.control import diffing
    from headwater.control.settings import load_settings

    options = {
        "table": table,
        "to": to,
        "key": key or [],
        "columns": column or [],
        "rename": pairs(rename, "--rename", "OLD=NEW"),
        "match": match,
        "deleted_column": deleted_column,
        "update_time_column": update_time_column,
        "limit": limit,
        "wait": wait,
    }
    for name, value in pairs([] if shard is None else [shard], "--shard", "COL=VALUE").items():
        options["shard"] = {"column": name, "value": value}
    stop = Cancellation()
    if load_settings().server:
        wanted = diffing.comparison_of(options)
        found = desk.call(diffing.diff_table, source, target, wanted, repair, cancellation=stop)
    else:
        found = desk.call(diffing.diff_here, source, target, options, repair=repair, cancellation=stop)
    return report_diff(found, as_json)


def report_diff(found: "TableDiff", as_json: bool) -> int:
    typer.echo(json_text(found) if as_json else "\n".join(_lines(found)))
    return 0 if found.equal else 1


def _lines(found: "TableDiff") -> Iterator[str]:
    if done := found.repair:
        yield f"repaired: {done.written:,} written, {done.deleted:,} deleted, {done.refused:,} refused"
        for refusal in done.refusals:
            place = f", column {refusal.column}" if refusal.column else ""
            yield printable(f"  {_key(refusal.key)}{place}: {refusal.cause}")
    by = printable(f"by {', '.join(found.key)}") if found.key else "as whole rows"
    rows = f"{found.source_rows:,} row{'s' * (found.source_rows != 1)}"
    yield f"{rows} in the source and {found.target_rows:,} in the target, compared {by}"
    for role, names in (("source", found.source_only), ("target", found.target_only)):
        if names:
            yield printable(f"columns that only the {role} has: {', '.join(names)}")
    if not (total := found.missing + found.extra + found.different):
        yield "no row differs"
        return
    yield f"{found.missing:,} missing, {found.extra:,} extra, {found.different:,} different"
    if found.changing:
        yield f"{found.changing:,} of them kept changing, and may only lag"
    if found.columns:
        yield "\n" + text_table(["column", "rows"], list(found.columns.items()))
    listed = []
    for row in found.rows:
        first = [row.kind + f" x{row.count:,}" * (row.count > 1), _key(row.key)]
        for n, cell in enumerate(row.cells):
            held = _value(cell.target) if row.kind == "different" else ""
            listed.append([*(["", ""] if n else first), cell.column, _value(cell.source), held, cell.cause])
        listed += [[*first, "", "", "", ""]] * (not row.cells)
    if listed:
        yield "\n" + text_table(["", "key" if found.key else "row", "column", "source", "target", ""], listed)
        if more := total - sum(row.count for row in found.rows):
            yield f"and {more:,} more; raise --limit"


def _key(key: Mapping[str, str | None]) -> str:
    return ", ".join(f"{name}={_value(value)}" for name, value in key.items())


def _value(value: str | None) -> str:
    return "NULL" if value is None else quoted(value)
