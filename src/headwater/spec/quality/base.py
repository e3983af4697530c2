"""What every rule of a check has."""

import re
from decimal import Decimal
from typing import Annotated, ClassVar, Literal, NamedTuple, Self

from pydantic import AfterValidator, BeforeValidator, PrivateAttr, ValidationInfo, model_validator

from headwater.spec.base import Late, Model, Name, Note, invalid
from headwater.spec.placeholders import PLACEHOLDER
from headwater.spec.registry import Family

_NUMBER = re.compile(r"[+-]?([0-9]{1,100}(\.[0-9]{0,100})?|\.[0-9]{1,100})([eE][+-]?[0-9]{1,2})?")
_TOLERANCE = re.compile(r"\s*([0-9]{1,30}(?:\.[0-9]{1,30})?)\s*(%?)\s*")


def number_of(text: str) -> Decimal | None:
    return Decimal(text.strip()) if _NUMBER.fullmatch(text.strip()) else None


def is_final(text: str, info: ValidationInfo) -> bool:
    """Whether no parameter will be put into it."""
    return bool(info.context and info.context.bound) or not PLACEHOLDER.search(text)


class Tolerance(NamedTuple):
    amount: Decimal
    is_share: bool

    def of(self, whole: Decimal | int) -> Decimal:
        return abs(Decimal(whole)) * self.amount / 100 if self.is_share else self.amount


def _as_text(value: object) -> object:
    """JSON brings as numbers and booleans what YAML brings as text."""
    return str(value).lower() if isinstance(value, int | float) else value


def _number(text: str, info: ValidationInfo) -> str:
    if number_of(text) is None:
        raise invalid(f"{info.field_name}: expected a number")
    return text


Spelt = Annotated[str, BeforeValidator(_as_text)]
"""A value that is read as the type of the column that it is compared with."""
Number = Annotated[Spelt, AfterValidator(_number)]


class Rule(Model):
    applies_to: ClassVar[Literal["column", "table"]] = "table"
    counts_rows: ClassVar[bool] = False

    type: str
    name: Name | None = None
    """In results and their history. By default its type and its columns, as in `range net_amount`."""
    description: Note = ""
    """A note."""
    tolerance: Spelt = "0"
    """Of a rule on rows, how many may fail: `10`, or `0.5%` of the table. Of a rule on a value, how far it
    may lie past a bound: `0.01`, or `5%` of that bound.
    """
    severity: Late[Literal["fail", "warn"]] = "fail"
    """One that warns leaves its check passed."""

    _label: str | None = PrivateAttr(None)

    @model_validator(mode="after")
    def _check_tolerance(self, info: ValidationInfo) -> Self:
        if is_final(self.tolerance, info):
            amount, is_share = self.tolerated
            if self.counts_rows and (amount > 100 if is_share else amount != int(amount)):
                raise invalid("tolerance: expected a whole number of rows, or at most 100%", "tolerance")
        return self

    @property
    def tolerated(self) -> Tolerance:
        if not (found := _TOLERANCE.fullmatch(self.tolerance)):
            raise invalid("tolerance: expected a number such as 10, or a share such as 0.5%", "tolerance")
        return Tolerance(Decimal(found[1]), bool(found[2]))

    @property
    def checked_columns(self) -> list[str]:
        """Those of its table that it is about."""
        return []

    @property
    def lacks(self) -> Literal["column", "columns"] | None:
        """The field that a check must fill, and that a shared rule may leave to those that use it."""
        return None

    @property
    def default_label(self) -> str:
        return " ".join([self.type, *self.checked_columns])

    @property
    def label(self) -> str:
        """No two rules of a table have the same."""
        return self._label or self.name or self.default_label

    def labelled(self, label: str) -> Self:
        copy = self.model_copy()
        copy._label = label
        return copy


def check_bounds(least: object, most: object, *, required: bool = True) -> None:
    if required and least is None and most is None:
        raise invalid("give min, max or both")
    low, high = number_of(str(least)), number_of(str(most))
    if low is not None and high is not None and low > high:
        raise invalid("min is greater than max", "min")


RULES: Family[Rule] = Family("rule", "type")
