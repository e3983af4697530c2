"""The results of a run as a file that a spreadsheet opens safely."""

from collections.abc import Iterable, Iterator, Sequence
from decimal import Decimal
from io import BytesIO
from tempfile import TemporaryDirectory
from typing import Annotated, Any, BinaryIO, Literal, TypeAlias

from pydantic import Field

from headwater.connectors.cancellation import Cancellation
from headwater.control.access.actors import Actor
from headwater.control.lifecycle.editing import editing
from headwater.control.lifecycle.reading import Reading, reading
from headwater.control.quality.results import results_of, sample_of
from headwater.control.quality.views import CheckResults
from headwater.control.runs.history import RunId
from headwater.control.workspace import Workspace
from headwater.engine.databases.download import as_csv
from headwater.languages import Language
from headwater.languages.translating import report_word, translated

Cells: TypeAlias = Sequence[str | int | Decimal | None]
ReportFormat = Literal["csv", "xlsx"]

_HEADINGS = (
    *("check", "run", "business_time", "table", "rows", "rule", "type", "columns", "verdict", "value"),
    *("failing_rows", "message", "shared_rule", "shared_version"),
)
_MOST_SAMPLED_ROWS = 100_000
_EXACT_DIGITS = 15


def download_report(
    workspace: Workspace,
    actor: Actor,
    run_id: RunId,
    format: Annotated[
        ReportFormat, Field(description="A workbook also has the samples that you may see.")
    ] = "csv",
    language: Annotated[Language, Field(description="Of its headings, verdicts and messages.")] = "en",
    *,
    cancellation: Cancellation,
) -> BinaryIO:
    """A row for each rule."""
    headings = [report_word(heading, language) for heading in _HEADINGS]
    with reading(workspace, actor) as read:
        results = results_of(read, run_id)
        if format == "csv":
            rows = [
                [None if cell is None else _text(cell) for cell in row] for row in _rules(results, language)
            ]
            return BytesIO(as_csv(headings, rows))
        samples = list(_samples(read, results, language, cancellation))
    if samples:
        run = results.run
        with editing(workspace, actor) as edit:
            edit.note_of("download", run.run_id, "run", run.name, f"failing rows of run {run.run_id[:8]}")
    sheets = {
        "Rules": [(headings, True), *((row, False) for row in _rules(results, language))],
        "Failing rows": samples,
    }
    return _workbook(workspace, {report_word(name, language): rows for name, rows in sheets.items() if rows})


def _rules(results: CheckResults, language: Language) -> Iterator[Cells]:
    run = results.run
    heading = run.name, run.run_id, (run.business_time or run.started_at).isoformat()
    for table in results.tables:
        for rule in table.rules:
            yield (
                *(*heading, table.name, table.rows, rule.name, rule.type, ", ".join(rule.columns) or None),
                report_word(rule.verdict, language),
                *(None if rule.value is None else Decimal(rule.value), rule.failing_rows),
                *(translated(rule.message, language), rule.shared_rule, rule.shared_version),
            )


def _samples(
    read: Reading, results: CheckResults, language: Language, cancellation: Cancellation
) -> Iterator[tuple[Cells, bool]]:
    """Each under its own headings, which are marked."""
    count = 0
    for table in (table for table in results.tables if table.may_see_samples):
        for rule in (rule for rule in table.rules if rule.sampled_rows):
            cancellation.check()
            if (count := count + rule.sampled_rows) > _MOST_SAMPLED_ROWS:
                note = f"The rest is left out: a report holds {_MOST_SAMPLED_ROWS:,} failing rows."
                yield [translated(note, language)], True
                return
            sample = sample_of(read, results.run.run_id, table.name, rule.name)
            yield [report_word("table", language), report_word("rule", language), *sample.columns], True
            yield from (([table.name, rule.name, *row], False) for row in sample.rows)


def _workbook(workspace: Workspace, sheets: dict[str, list[tuple[Cells, bool]]]) -> BinaryIO:
    from xlsxwriter import Workbook

    file = BytesIO()
    with (
        TemporaryDirectory(dir=workspace.settings.home) as folder,
        Workbook(file, {"constant_memory": True, "tmpdir": folder}) as book,
    ):
        bold = book.add_format({"bold": True})
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, (cells, is_heading) in enumerate(rows):
                _write(sheet, number, cells, bold if is_heading else None)
    file.seek(0)
    return file


def _write(sheet: Any, row: int, cells: Iterable[str | int | Decimal | None], style: object) -> None:
    for column, cell in enumerate(cells):
        if isinstance(cell, int | Decimal) and _fits_a_cell(Decimal(cell)):
            sheet.write_number(row, column, float(cell), style)
        elif cell is not None:
            text = _text(cell)
            # XlsxWriter takes such a text for the XML of a formatted one, and does not escape it.
            is_like_markup = text.startswith("<r>") and text.endswith("</r>")
            sheet.write_string(row, column, f"{text} " if is_like_markup else text, style)


def _fits_a_cell(number: Decimal) -> bool:
    return number.is_finite() and len(number.as_tuple().digits) <= _EXACT_DIGITS


def _text(cell: str | int | Decimal) -> str:
    return format(cell, "f") if isinstance(cell, Decimal) else str(cell)
