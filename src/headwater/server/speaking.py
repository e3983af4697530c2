"""Puts the messages of a reply into the language that its request asks for."""

import re
from collections.abc import Callable
from dataclasses import fields, is_dataclass, replace
from typing import Any, TypeVar

from fastapi import Request

from headwater.languages import Language
from headwater.languages.translating import Translator, translated_title
from headwater.store.audit import Entry

T = TypeVar("T")

MESSAGES = {
    name: fields.split()
    for fields, names in {
        "error": """Acted BackfillInfo CaptureInfo Released ReplicationInfo ReplicationSummary
            RunInfo RunSummary StatementResult StreamInfo StreamStart StreamSummary""",
        "message": """ErrorDetail Fault LineageIssue LogLine NewIssue NodeFault RuleOutcome RulePoint
            StreamLine Tested""",
        "cause": "CellDifference DirtyMessage RecordedCall RefusedChange RefusedRow",
        "problem": "CleanedValue Flagged",
        "warnings": "ApiWarnings Applied Published",
        "error missed": "Delivery DeliveryInfo",
        "text": "DeliveryBody",
        "detail": "Entry",
        "last_error": "EventTransport",
        "problem detected dirty": "FilePreview",
        "message mend": "Finding",
        "problem fix": "Obstacle",
        "problem warnings": "Planned",
        "fault": "PlannedTable",
        "issues detected": "Previewed",
        "message change": "ReplicationLine",
        "problems warnings": "ScheduleInfo ScheduleStatus",
        "place cause first_cause why_not": "SetAside",
        "error table_changes": "StepInfo",
        "message cause": "StreamFault",
        "note": "TableState",
        "draft in_force": "Validity",
    }.items()
    for name in names.split()
}
"""By its name in the API's description: the fields of a record that hold messages. No others are touched."""


def language_of(request: Request) -> Language:
    """The first in Accept-Language that there are messages in."""
    for tag in request.headers.get("accept-language", "").lower().replace(" ", "").split(","):
        if re.match(r"zh\b", tag):
            return "zh-TW" if re.match(r"zh-(hant|tw|hk|mo)\b", tag) else "zh-CN"
        if re.match(r"en\b", tag):
            break
    return "en"


def spoken(result: T, language: Language) -> T:
    said: T = result if language == "en" else _spoken(result, Translator(language))
    return said


def _spoken(value: Any, translate: Translator) -> Any:
    if isinstance(value, list):
        return [_spoken(item, translate) for item in value]
    if isinstance(value, dict):
        return {key: _spoken(item, translate) for key, item in value.items()}
    if not is_dataclass(value) or isinstance(value, type):
        return value
    changes = {own.name: _spoken(getattr(value, own.name), translate) for own in fields(value) if own.init}
    # What a program has printed is its own, and a `notify` step sends its author's words.
    if changes.get("level") == "OUTPUT":
        return value
    if changes.get("occasion") == "notify":
        changes.pop("body", None)
    elif type(value).__name__.startswith("Delivery"):
        changes["title"] = translated_title(changes["title"], translate.language)
    elif isinstance(value, Entry) and value.action == "publish":
        # After its number, a version has its author's words.
        number, *words = value.detail.partition(": ")
        return replace(value, detail="".join([translate(number), *words]))
    for name in MESSAGES.get(type(value).__name__, ()):
        changes[name] = _each(changes[name], translate)
    return replace(value, **changes)


def _each(texts: Any, change: Callable[[str], str]) -> Any:
    if isinstance(texts, list | tuple):
        return [_each(text, change) for text in texts]
    return change(texts) if isinstance(texts, str) else texts
