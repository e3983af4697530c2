"""One Mermaid flowchart for all the files: a box for each table, a node for each column."""

import re
from collections.abc import Iterable, Iterator

from headwater.errors import printable
from headwater.lineage.formats.grouping import by_target
from headwater.lineage.model import Lineage, Role

# Anything but a letter or a digit, except for a harmless mark between two of them.
_MARK = re.compile(r"(?<![^\W_])[\W_]|[\W_](?![^\W_])|[^\w ./-]")
_ALL = ""
"""The node for the edges that are under all of a table's columns."""


def mermaid_lines(files: Iterable[tuple[str, Lineage]]) -> Iterator[str]:
    boxes: dict[str, tuple[str, dict[str, str]]] = {}
    links: dict[tuple[str, str, bool], dict[str, None]] = {}
    notes: dict[str, dict[str, None]] = {}
    remarks = []

    def node(table: str, column: str | None = None) -> str:
        box, columns = boxes.setdefault(table, (f"t{len(boxes)}", {}))
        return box if column is None else columns.setdefault(column, f"{box}c{len(columns)}")

    for file, lineage in files:
        remarks += [f"{file}:{issue.line}:{issue.column}: {issue.message}" for issue in lineage.issues]
        for own, shared in (*by_target(lineage.columns).values(), (list(lineage.computed), [])):
            for edge, column in (*((e, e.target_column) for e in own), *((e, _ALL) for e in shared)):
                if edge.source_table is None:
                    notes.setdefault(node(edge.target_table, column), {})[edge.subtype.lower()] = None
                else:
                    ends = node(edge.source_table, edge.source_column), node(edge.target_table, column)
                    links.setdefault((*ends, edge.role is Role.DIRECT), {})[edge.subtype.lower()] = None
        joined = {(edge.source_table, edge.target_table) for edge in lineage.columns}
        for source, target in lineage.tables:
            if (source, target) not in joined:
                links.setdefault((node(source), node(target), False), {})["rows"] = None

    yield "flowchart LR"
    yield from (f"  %% {printable(remark).replace('%', '')}" for remark in remarks)
    for table, (box, columns) in boxes.items():
        if not columns:
            yield f'  {box}["{_text(table)}"]'
            continue
        yield f'  subgraph {box}["{_text(table)}"]'
        for column, name in columns.items():
            note = f" ({', '.join(notes[name])})" if name in notes else ""
            yield f'    {name}(["all"])' if column == _ALL else f'    {name}["{_text(column)}{note}"]'
        yield "  end"
    for (source, target, direct), subtypes in links.items():
        yield f'  {source} {"-->" if direct else "-.->"}|"{", ".join(subtypes)}"| {target}'


def _text(text: str) -> str:
    """Mermaid reads HTML, Markdown and icons in its labels, so marks go as character codes."""
    return _MARK.sub(lambda mark: f"#{ord(mark[0])};", text)
