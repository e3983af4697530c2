"""What a rule asked for in one run, as data, so that it can be told in any language."""

from collections.abc import Mapping

from headwater.errors import HeadwaterError, printable
from headwater.spec.definitions import bind
from headwater.spec.parameters import Value
from headwater.spec.quality.base import Rule

# Only what a result's message tells too: whoever sees the run need not be able to view a shared rule.
_TOLD = ("function", "min", "max", "pattern", "format", "max_age", "direction", "tolerance")
_MOST_VALUES = 9
_CHARACTERS = 200


def expectation_of(rule: Rule, parameters: Mapping[str, Value]) -> dict[str, str | list[str]] | None:
    """Those of its fields that were given, with parameters in place. None if they do not fit."""
    try:
        bound = bind(rule, parameters)
    except HeadwaterError:
        return None
    given = {name: value for name, value in bound if name in bound.model_fields_set and value is not None}
    found: dict[str, str | list[str]] = {name: _text(given[name]) for name in _TOLD if name in given}
    if isinstance(values := given.get("values"), list):
        found["values"] = [_text(value) for value in values[:_MOST_VALUES]]
    return found


def _text(value: object) -> str:
    text = printable(str(value))
    return text if len(text) <= _CHARACTERS else f"{text[:_CHARACTERS]}…"
