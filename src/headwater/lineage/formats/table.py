"""A table for each target, to read in a terminal."""

from collections.abc import Iterable, Iterator, Sequence

from rich.cells import cell_len

from headwater.errors import printable
from headwater.lineage.formats.grouping import by_target
from headwater.lineage.model import Edge, Lineage

_EXPRESSION_WIDTH = 80


def table_lines(files: Iterable[tuple[str, Lineage]]) -> Iterator[str]:
    for number, (file, lineage) in enumerate(files):
        if number:
            yield ""
        yield f"{printable(file)}: {lineage.status}"
        targets = by_target(lineage.columns)
        sources: dict[str, list[str]] = {table: [] for table in (*targets, *lineage.targets)}
        for edge in lineage.tables:
            sources[edge.target].append(edge.source)
        for table, read in sources.items():
            yield from ("", printable(f"{table} <- {', '.join(read)}" if read else table))
            if table in targets:
                own, shared = targets[table]
                yield from _edges([*own, *(edge._replace(target_column="(all)") for edge in shared)])
        if not sources and not lineage.issues:
            yield "  nothing is written or queried"
        if lineage.computed:
            yield from ("", "Computed columns")
            yield from _edges(
                [e._replace(target_column=f"{e.target_table}.{e.target_column}") for e in lineage.computed]
            )
        if lineage.datasets:
            yield from ("", "Datasets", *_aligned(lineage.datasets))
        if lineage.issues:
            yield ""
            yield from (printable(f"{file}:{i.line}:{i.column}: {i.message}") for i in lineage.issues)


def _edges(edges: Sequence[Edge]) -> Iterator[str]:
    rows = [("COLUMN", "SOURCE", "ROLE", "EXPRESSION")]
    column = None
    for edge in edges:
        source = f"{edge.source_table}.{edge.source_column}" if edge.source_table else "-"
        text = edge.expression
        text = text if len(text) <= _EXPRESSION_WIDTH else text[: _EXPRESSION_WIDTH - 3] + "..."
        rows.append(
            (
                "" if edge.target_column == column else edge.target_column,
                source,
                f"{edge.role} {edge.subtype}",
                text,
            )
        )
        column = edge.target_column
    return _aligned(rows)


def _aligned(rows: Sequence[Sequence[str]]) -> Iterator[str]:
    cells = [[printable(cell) for cell in row] for row in rows]
    # One very long name must not pad every line.
    widths = [min(max(map(cell_len, column)), 60) for column in zip(*cells, strict=True)]
    for row in cells:
        yield (
            "  "
            + "  ".join(
                c + " " * (width - cell_len(c)) for c, width in zip(row, widths, strict=True)
            ).rstrip()
        )
