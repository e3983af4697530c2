"""`kind: cleaning_rule`: steps that each make a text of a text."""

import hashlib
import json
import re
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, PlainValidator, SecretStr, SerializeAsAny, model_validator

from headwater.spec.base import Model, Resource, invalid
from headwater.spec.options.text import FIRST_YEAR, DateOrder, DecimalMark, ThousandsMark
from headwater.spec.registry import Family

CLEANING_RULE = "cleaning_rule"
Currency = Literal["$", "€", "£", "¥"]
Unfit = Literal["fail", "keep", "clear"]
_Filled = Annotated[str, Field(min_length=1)]
_Length = Annotated[int, Field(ge=0, le=10_000)]

_ESCAPE = re.compile(r"(?s)\\Q.*?(?:\\E|\Z)|\\(.)")
_CLASS = re.compile(r"(?s)\[\^?\]?(?:\[:\^?\w+:\]|[^\]])*\]")


def _pattern(text: str) -> str:
    """What people bring from other engines. RE2 has the last word, but the server does not load it."""
    if "u" in _ESCAPE.findall(text):
        raise invalid(r"a pattern has no \u; write \x{4e00}, or for Chinese \p{Han}")
    signs = _CLASS.sub("x", _ESCAPE.sub("x", text))
    if re.search(r"\(\?<?[=!]", signs):
        raise invalid("a pattern cannot look ahead or behind")
    if signs.count("(") != signs.count(")") or "[" in signs:
        raise invalid(r"a bracket in the pattern has no partner; for the sign itself, put \ before it")
    return text


_Pattern = Annotated[_Filled, AfterValidator(_pattern)]


class CleaningStep(Model):
    type: str

    def canonical(self) -> str:
        """Defaults are left out, so a field that a later release adds changes no signature."""
        fields = {**self.model_dump(exclude_defaults=True), "type": self.type}
        return json.dumps(fields, sort_keys=True, separators=(",", ":"))


class TrimText(CleaningStep):
    """Remove Unicode's white space, U+200B and U+FEFF around the text."""

    type: Literal["trim"] = "trim"
    side: Literal["both", "left", "right"] = "both"
    """From which end."""
    characters: _Filled | None = None
    """Remove these in place of blanks."""


class ChangeCase(CleaningStep):
    """Change the case of letters."""

    type: Literal["case"] = "case"
    to: Literal["lower", "upper", "title"]
    """In `title`, a word starts after a space or a hyphen."""


class HalfWidth(CleaningStep):
    """Make full-width letters, digits, signs and spaces those of ASCII. That includes `，`, but not `。`."""

    type: Literal["half_width"] = "half_width"


class ReplaceText(CleaningStep):
    """Replace a text wherever it occurs."""

    type: Literal["replace"] = "replace"
    old: _Filled
    """What to find."""
    new: str = ""
    """What takes its place."""


class ReplacePattern(CleaningStep):
    """Replace each match of a regular expression."""

    type: Literal["replace_pattern"] = "replace_pattern"
    pattern: _Pattern
    """In RE2's syntax."""
    new: str = ""
    r"""What takes its place. `\1` stands for the first group, and `\\` for a backslash."""


class ExtractPattern(CleaningStep):
    """Keep only the first match of a regular expression."""

    type: Literal["extract"] = "extract"
    pattern: _Pattern
    """In RE2's syntax."""
    group: Annotated[int, Field(ge=0, le=9)] = 0
    """Keep only this group of the match."""
    unfit: Unfit = "fail"
    """What a value with no match does: fail the step, stay as it is, or become NULL."""


class MapText(CleaningStep):
    """Replace whole values by way of a list."""

    type: Literal["map"] = "map"
    values: Annotated[dict[str, str | None], Field(min_length=1)]
    """From a whole value, compared exactly, to its replacement. That may be `null`."""
    others: Unfit = "keep"
    """What a value that is not listed does: fail the step, stay as it is, or become NULL."""


class DefaultText(CleaningStep):
    """Put a value in place of NULL and of empty text."""

    type: Literal["default"] = "default"
    value: str
    """What stands in."""


class NormaliseDate(CleaningStep):
    """Write a date as `2026-01-05`, or as `2026-01-05 15:04:00` with any fraction and offset that it had."""

    type: Literal["date"] = "date"
    date_order: DateOrder | None = None
    """Of dates such as 05/01/2026. Without it, a date that can be read in two ways is unfit."""
    first_year: Annotated[int, Field(ge=1000, le=9900)] = FIRST_YEAR
    """The earliest year that two digits stand for."""
    unfit: Unfit = "fail"
    """What a value that is no date does: fail the step, stay as it is, or become NULL."""


class NormaliseNumber(CleaningStep):
    """Write a number as `-1234.50`, with every digit but leading zeros."""

    type: Literal["number"] = "number"
    decimal: DecimalMark | None = None
    """`point` or `comma`. By default a point, unless points stand between thousands."""
    thousands: ThousandsMark | None = None
    """`comma`, `point`, `space`, `apostrophe` or `none`. By default any."""
    currency: Currency | None = None
    """The sign that may stand beside the number, and is dropped. An amount in another is unfit."""
    unfit: Unfit = "fail"
    """What a value that is no number does: fail the step, stay as it is, or become NULL."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.decimal and self.decimal == self.thousands:
            raise invalid("decimal and thousands cannot be the same sign", "thousands")
        return self


class MaskText(CleaningStep):
    """Hide all characters but the first and the last few. A text that has no others is hidden whole."""

    type: Literal["mask"] = "mask"
    keep_first: _Length = 0
    """How many stay at the start."""
    keep_last: _Length = 0
    """How many stay at the end."""
    sign: Annotated[str, Field(min_length=1, max_length=1)] = "*"
    """What stands for each of the others."""


class HashText(CleaningStep):
    """Replace the text by the HMAC-SHA-256 of its UTF-8 under the rule's key, in hex."""

    type: Literal["hash"] = "hash"


CLEANING_STEPS: Family[CleaningStep] = Family(
    "cleaning step",
    "type",
    *(TrimText, ChangeCase, HalfWidth, ReplaceText, ReplacePattern, ExtractPattern),
    *(MapText, DefaultText, NormaliseDate, NormaliseNumber, MaskText, HashText),
)
CleaningSteps = Annotated[
    list[SerializeAsAny[Annotated[CleaningStep, PlainValidator(CLEANING_STEPS.validate), CLEANING_STEPS]]],
    Field(min_length=1, max_length=50),
]


def _key(key: SecretStr) -> SecretStr:
    if not key.get_secret_value():
        raise invalid("the key is empty")
    return key


class CleaningRule(Resource):
    """Steps that each make a text of a text, which the `clean` nodes of many tasks share."""

    kind: Literal["cleaning_rule"] = "cleaning_rule"
    steps: CleaningSteps
    """In order. They take no parameters."""
    key: Annotated[SecretStr, AfterValidator(_key)] | None = None
    """That of a `hash` step. Make it long and random, as `openssl rand -hex 32` does."""

    @property
    def hashes(self) -> bool:
        return any(isinstance(step, HashText) for step in self.steps)

    def needed_secrets(self) -> list[str]:
        return ["key"] * self.hashes

    def signature(self) -> str:
        """Of its steps alone."""
        return hashlib.sha256(f"[{','.join(step.canonical() for step in self.steps)}]".encode()).hexdigest()
