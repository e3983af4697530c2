"""Finds the calendar in force, and fills one with dates."""

import base64
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date
from typing import Annotated

from pydantic import Field

from headwater.connectors.cancellation import Cancellation
from headwater.control.access.actors import Actor
from headwater.control.lifecycle.editing import editing
from headwater.control.lifecycle.reading import FolderPath, ResourceInfo
from headwater.control.scheduling.date_files import DateOptions, dates_in
from headwater.control.workspace import Workspace
from headwater.errors import DefinitionError
from headwater.spec.calendars import MOST_DATES
from headwater.spec.definitions import define
from headwater.store import resources
from headwater.store.versions import DRAFT


@dataclass(frozen=True)
class FoundDates:
    dates: list[date]
    """Ascending, and each once."""


def read_dates(
    workspace: Workspace,
    actor: Actor,
    file: Annotated[str, Field(min_length=1, max_length=1000, description="What errors call it.")],
    content: Annotated[str, Field(description="The file's bytes, in base64.")],
    options: DateOptions | None = None,
    *,
    cancellation: Cancellation,
) -> FoundDates:
    """The dates in a CSV, text or Excel file. Nothing is saved."""
    try:
        decoded = base64.b64decode("".join(content.split()), validate=True)
    except ValueError:
        raise DefinitionError("content: expected the file's bytes in base64") from None
    return FoundDates(dates_in(file, decoded, options, cancellation))


def set_dates(
    workspace: Workspace,
    actor: Actor,
    name: str,
    dates: Annotated[Sequence[date], Field(min_length=1, max_length=MOST_DATES)],
    deploy: bool = False,
    folder: FolderPath = "",
    imported_from: Annotated[str | None, Field(description="The name of the file that had them.")] = None,
) -> ResourceInfo:
    """Make a calendar, or replace the dates in its draft. Its other fields stay."""
    from headwater.spec.yaml_text import with_list, with_text

    listed = [day.isoformat() for day in sorted(set(dates))]
    origin = {"imported_from": imported_from} if imported_from else {}
    new = define({"kind": "calendar", "name": name, **origin, "dates": listed})
    detail = f"{len(listed):,} dates"
    with editing(workspace, actor) as edit:
        if resources.find(edit.store, "calendar", new.resource.name) is None:
            stored = edit.create(new, edit.folder(folder), edited=True, detail=detail)
        else:
            stored = edit.find(new.resource.name, "edit", kind="calendar")
            old = edit.definition(stored, DRAFT)
            if country := (document := old.document()).get("country"):
                raise DefinitionError(
                    f'calendar "{stored.name}" has the working days of {country}, and no dates to replace; '
                    'correct it with "include" and "exclude", or choose another name'
                )
            text = old.text and with_list(old.text, "dates", listed)
            if text and imported_from:
                text = with_text(text, "imported_from", imported_from, before="dates")
            changed = replace(define({**document, **origin, "dates": listed}), text=text)
            stored = edit.save(stored, changed, edited=True, detail=detail)
        if deploy:
            stored = edit.publish(stored, detail)
            stored = edit.deploy(stored, stored.latest_version or DRAFT)
        return edit.info(stored)
