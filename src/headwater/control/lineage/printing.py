"""The lines that `headwater lineage` prints."""

from collections.abc import Callable, Iterator, Sequence

from headwater.control.lineage.reading import LineageOptions, read_lineage
from headwater.control.lineage.scripts import find_scripts
from headwater.errors import printable, suggestion
from headwater.lineage.formats import json_lines, mermaid, table
from headwater.lineage.model import Lineage


def lineage_lines(
    paths: Sequence[str],
    options: LineageOptions,
    output: str,
    column: str | None,
    warn: Callable[[str], object],
) -> Iterator[str]:
    scripts = find_scripts(paths)
    files: Iterator[tuple[str, Lineage]] = zip(
        (s.name for s in scripts), read_lineage(scripts, options, warn), strict=True
    )
    if column is not None:
        files = _narrowed(files, column, warn, keeps_all=output == "jsonl")
    if output == "openlineage":
        from headwater.control.settings import load_settings

        settings = load_settings()
        return json_lines.openlineage_lines(
            files, settings.lineage_namespace, compact=settings.lineage_compact
        )
    return {"jsonl": json_lines.jsonl_lines, "mermaid": mermaid.mermaid_lines, "table": table.table_lines}[
        output
    ](files)


def _narrowed(
    files: Iterator[tuple[str, Lineage]], column: str, warn: Callable[[str], object], *, keeps_all: bool
) -> Iterator[tuple[str, Lineage]]:
    """A file that has nothing on the column is left out, unless its issues may be the reason."""
    others: set[str] = set()
    found = False
    for file, whole in files:
        narrow = whole.of_column(column)
        found |= (has_it := bool(narrow.columns or narrow.computed))
        if not found:
            others.update(
                f"{e.target_table}.{e.target_column}" if "." in column else e.target_column
                for e in whole.columns
            )
        if has_it or keeps_all or narrow.issues:
            yield file, narrow
    if not found:
        warn(printable(f'no edge has the column "{column}".{suggestion(column, sorted(others))}') + "\n")
