"""What a caller may ask an API for."""

from collections.abc import Mapping
from typing import Self

from pydantic import model_validator

from headwater.errors import BuildError
from headwater.spec.apis.values import ValueType, read_value
from headwater.spec.base import Model, Note, invalid
from headwater.spec.parameters import check_only_built_ins, substituted, texts_in
from headwater.spec.values import SAMPLE_BUILT_INS, Scalar, Value, Values

MAX_ITEMS = 1000
MAX_CHARACTERS = 4000
PAGING = ("pageNum", "pageSize", "returnTotalNum")


class ApiParameter(Model):
    type: ValueType
    """It must be given: compared as text, 9 is more than 10."""
    many: bool = False
    """The value is a list of at most 1,000: an array, a name that repeats, or for other types than text also
    `1,2,3`.
    """
    default: str | list[str] | None = None
    """Its value if the caller gives none. In it, `${cyctime}` is the time of the call."""
    required: bool | None = None
    """By default, a parameter is required unless it has a default."""
    description: Note = ""
    """For its callers."""

    @property
    def is_required(self) -> bool:
        return self.default is None if self.required is None else self.required

    @property
    def may_be_absent(self) -> bool:
        return not self.is_required and self.default is None

    @model_validator(mode="after")
    def _default_fits(self) -> Self:
        check_only_built_ins(texts_in(self.default, ("default",)))
        try:
            if self.default_at(SAMPLE_BUILT_INS) is None and self.default is not None:
                raise ValueError("is empty; leave it out, and say required: false")
        except (ValueError, BuildError) as error:
            raise invalid(f"the default {error}", "default") from None
        return self

    def default_at(self, built_ins: Mapping[str, Value]) -> Value:
        return self.value_of(substituted(self.default, Values(built_ins)))

    def value_of(self, given: object) -> Value:
        """None for what counts as absent: null, an empty list, and an empty field that is not text."""
        if not self.many:
            return None if given is None or (given == "" and self.type != "text") else self._one(given)
        items = [] if given is None else given if isinstance(given, list) else [given]
        if self.type != "text" and len(items) <= MAX_ITEMS:
            parts = (item.split(",", MAX_ITEMS) if isinstance(item, str) else [item] for item in items)
            items = [item for part in parts for item in part if item != ""]
        if len(items) > MAX_ITEMS:
            raise ValueError(f"has more than {MAX_ITEMS:,} items")
        if None in items:
            raise ValueError("cannot have null among its items")
        return [self._one(item) for item in items] or None

    def _one(self, given: object) -> Scalar:
        if isinstance(given, str) and len(given) > MAX_CHARACTERS:
            raise ValueError(f"has more than {MAX_CHARACTERS:,} characters")
        return read_value(self.type, given)
