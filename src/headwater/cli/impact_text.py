"""What `headwater impact` prints."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from headwater.cli.layout import text_table
from headwater.control.graph.consequences import Consequences
from headwater.control.graph.impact import ColumnImpact
from headwater.control.graph.views import AffectedTask, Impact, LineageTask
from headwater.errors import printable

_BEARINGS = {"DIRECT": "values", "INDIRECT": "rows"}
_CHANGES = {"removed": "removed", "values": "derived differently", "rows": "other rows", "added": "added"}
_MOST_IN_MARKDOWN = 100
"""A comment on a pull request holds about 65,000 characters."""


class _Section(NamedTuple):
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]


def task_name(task: LineageTask | AffectedTask) -> str:
    return f"{task.kind}/{task.name}"


def _fields(found: Impact) -> dict[str, Any]:
    notes = {
        "uncertain": [{"kind": task.kind, "name": task.name} for task in found.uncertain],
        "hidden_tables": found.hidden_tables,
        "hidden_resources": found.hidden_resources,
    }
    return {
        "columns": [{"table": own.table, "column": own.column, "role": own.role} for own in found.columns],
        "resources": [{"kind": task.kind, "name": task.name} for task in found.resources],
    } | {name: value for name, value in notes.items() if value}


def impact_json(found: Impact) -> str:
    return json.dumps(_fields(found))


def _column_rows(found: Impact) -> list[list[str]]:
    return [[own.table, own.column, own.role, ", ".join(own.subtypes) or "untraced"] for own in found.columns]


def notes_on(found: Impact) -> Iterator[str]:
    if found.uncertain:
        names = ", ".join(map(task_name, found.uncertain))
        yield f"More may be reached through {names}, whose lineage is incomplete."
    if found.hidden_tables or found.hidden_resources:
        yield f"Hidden from you: {found.hidden_tables:,} more tables, {found.hidden_resources:,} more tasks."


def reach_text(found: Impact, empty: str) -> list[str]:
    tasks = [[task_name(task), _BEARINGS[task.role]] for task in found.resources]
    return [
        text_table(["table", "column", "role", "by"], _column_rows(found), empty),
        *([text_table(["task", "its"], tasks)] if tasks else []),
        *map(printable, notes_on(found)),
    ]


def impact_text(found: ColumnImpact, upstream: bool) -> str:
    name = printable(".".join(filter(None, (found.table.name, found.column))))
    blocks = reach_text(found, f"No column bears on {name}." if upstream else f"{name} bears on no column.")
    if found.writers and not upstream:
        blocks.append(printable(f"{name} is written by {', '.join(map(task_name, found.writers))}."))
    return "\n\n".join(blocks)


def consequences_json(found: Consequences) -> str:
    def of(task: LineageTask, part: str) -> dict[str, str]:
        return {"kind": task.kind, "name": task.name, "part": part}

    return json.dumps(
        {
            "would_break": found.would_break,
            "changes": [
                {"table": own.table, "column": own.column, "change": own.change} for own in found.changes
            ],
            "breaks": [
                of(own.task, own.part) | {"table": own.table, "column": own.column} for own in found.breaks
            ],
            "issues": [of(own.task, own.part) | {"message": own.message} for own in found.issues],
            **_fields(found.impact),
        }
    )


def _verdict(found: Consequences) -> str:
    if count := len({own.task.id for own in found.breaks}) + found.hidden_breaks:
        return f"This would break {count:,} consumer{'s' * (count > 1)}."
    if found.issues:
        return "Nothing is known to break, but not all could be traced."
    return "Nothing would break." if found.changes else "No column changes."


def _sections(found: Consequences) -> list[_Section]:
    def place(task: LineageTask, part: str) -> str:
        return task_name(task) + (f", {part}" if part else "")

    sections = [
        _Section(
            "Would break",
            ["consumer", "since it", "table", "column"],
            [[place(own.task, own.part), own.use, own.table, own.column] for own in found.breaks],
        ),
        _Section(
            "Changed columns",
            ["table", "column", "change"],
            [[own.table, own.column, _CHANGES[own.change]] for own in found.changes],
        ),
        _Section("Reached columns", ["table", "column", "role", "by"], _column_rows(found.impact)),
        _Section(
            "Reached tasks",
            ["task", "its"],
            [[task_name(task), _BEARINGS[task.role]] for task in found.impact.resources],
        ),
        _Section(
            "Not traced", ["in", "why"], [[place(own.task, own.part), own.message] for own in found.issues]
        ),
    ]
    return [section for section in sections if section.rows]


def consequences_text(found: Consequences) -> str:
    blocks = [f"{title}:\n{text_table(header, rows)}" for title, header, rows in _sections(found)]
    return "\n\n".join([*blocks, *map(printable, notes_on(found.impact)), _verdict(found)])


def consequences_markdown(found: Consequences) -> str:
    lines = [f"**{_verdict(found)}**"]
    for title, header, rows in _sections(found):
        shown = [header, ["---"] * len(header), *(map(_escaped, row) for row in rows[:_MOST_IN_MARKDOWN])]
        lines += ["", f"### {title}", "", *(f"| {' | '.join(row)} |" for row in shown)]
        if len(rows) > _MOST_IN_MARKDOWN:
            lines += ["", f"And {len(rows) - _MOST_IN_MARKDOWN:,} more."]
    return "\n".join([*lines, *(f"\n{_escaped(note)}" for note in notes_on(found.impact))])


def _escaped(text: str) -> str:
    """So that a name stays text: no markup, link, or mention of a person."""
    text = re.sub(r"[\\`*\[\]<>|~&!$#]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", printable(text))
    return text.replace("@", "@\u200b").replace("://", ":\u200b//")
