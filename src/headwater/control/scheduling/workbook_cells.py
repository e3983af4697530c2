"""A program that turns a workbook on its input into JSON, within a limit on memory.

The reader allocates the whole rectangle between a sheet's corners and aborts if it cannot, so two cells
far apart would end whatever process it ran in.
"""

import io
import json
import re
import resource
import sys
import zipfile
from contextlib import suppress
from typing import Any

MOST_CELLS = 500_000
_MOST_UNPACKED = 50_000_000
_MOST_MEMORY = 1 << 30
_XLS_FROM_1904 = b"\x22\x00\x02\x00\x01\x00\x0e\x00\x02\x00"
"""The record Date1904 when it is set, and the start of the record that follows it."""


def _counts_from_1904(content: bytes) -> bool:
    if not content.startswith(b"PK"):
        return _XLS_FROM_1904 in content
    with zipfile.ZipFile(io.BytesIO(content)) as archive, suppress(KeyError):
        return bool(re.search(rb"""date1904\s*=\s*["'](1|true)""", archive.read("xl/workbook.xml")))
    return False


def _text(value: object) -> str:
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def _read(content: bytes) -> dict[str, Any]:
    from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    if content.startswith(b"PK"):
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            if sum(entry.file_size for entry in archive.infolist()) > _MOST_UNPACKED:
                return {"error": f"it unpacks to more than {_MOST_UNPACKED:,} bytes"}
    book, sheets, cells = CalamineWorkbook.from_filelike(io.BytesIO(content)), [], 0
    for about in book.sheets_metadata:
        if about.typ != SheetTypeEnum.WorkSheet:
            continue
        sheet = book.get_sheet_by_name(about.name)
        bottom, right = sheet.end or (0, 0)
        if (cells := cells + (bottom + 1) * (right + 1)) > MOST_CELLS:
            return {"error": f"its sheets span more than {MOST_CELLS:,} cells"}
        rows = [list(map(_text, row)) for row in sheet.to_python(skip_empty_area=False)]
        sheets.append({"name": about.name, "hidden": about.visible != SheetVisibleEnum.Visible, "rows": rows})
    return {"sheets": sheets, "from_1904": _counts_from_1904(content)}


def main() -> None:
    from python_calamine import CalamineError, PasswordError

    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    # macOS takes no such limit.
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_AS, (_MOST_MEMORY, _MOST_MEMORY))
    try:
        result = _read(sys.stdin.buffer.read())
    except PasswordError:
        result = {"error": "it is protected by a password"}
    except (CalamineError, zipfile.BadZipFile):
        result = {"error": "it is damaged, too large or no Excel workbook"}
    json.dump(result, sys.stdout)


if __name__ == "__main__":
    main()
