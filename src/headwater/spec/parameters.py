"""Task parameters: their declarations, their values, and binding them into a step."""

import re
from collections.abc import Callable, Iterator, Mapping
from datetime import date, datetime
from decimal import Decimal
from typing import Annotated, Any, Literal, Self, TypeAlias

from pydantic import AfterValidator, model_validator

from headwater.errors import DefinitionError, FieldPath, quoted, suggestion
from headwater.spec import placeholders
from headwater.spec.base import Model, SqlText, Verbatim, invalid

Scalar: TypeAlias = str | bool | int | Decimal | date | datetime | None
Value: TypeAlias = Scalar | list[Scalar]


def _number(text: str) -> int | Decimal:
    if not re.fullmatch(r"[+-]?([0-9]{1,100}\.?[0-9]{0,100}|\.[0-9]{1,100})([eE][+-]?[0-9]{1,2})?", text):
        raise ValueError(text)
    return int(text) if text.lstrip("+-").isdigit() else Decimal(text)


def _boolean(text: str) -> bool:
    return {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}[text.lower()]


_READERS: dict[str, tuple[Callable[[str], Scalar], str]] = {
    "number": (_number, "a number"),
    "boolean": (_boolean, "true or false"),
    "date": (date.fromisoformat, "a date such as 2026-01-31"),
    "timestamp": (datetime.fromisoformat, "a timestamp such as 2026-01-31T08:00:00"),
}


def _parameter_name(name: str) -> str:
    if not name.isidentifier():
        raise invalid("a parameter's name has letters, digits and _, and does not start with a digit")
    return name


ParameterName = Annotated[str, AfterValidator(_parameter_name)]


class Parameter(Model):
    type: Literal["text", "number", "boolean", "date", "timestamp"] = "text"
    many: bool = False
    """The value is a list, given on the command line with commas between its items."""
    default: str | list[str] | None = None
    required: bool | None = None
    """By default, a parameter is required unless it has a default. An optional one may be NULL."""
    description: str = ""

    @model_validator(mode="after")
    def _default_fits(self) -> Self:
        try:
            self.value_of(self.default)
        except ValueError as error:
            raise invalid(str(error), "default") from None
        return self

    def value_of(self, given: object) -> Value:
        if given is None:
            return None
        if isinstance(given, list | tuple):
            if not self.many:
                raise ValueError("expected one value; a list needs many: true")
            return [self._scalar(item) for item in given]
        if self.many:
            return [self._scalar(item.strip()) for item in str(given).split(",") if item.strip()]
        return self._scalar(given)

    def _scalar(self, given: object) -> Scalar:
        if self.type == "text":
            return str(given)
        read, expected = _READERS[self.type]
        try:
            return read(str(given).strip())
        except (ValueError, KeyError):
            raise ValueError(f"{quoted(str(given))} is not {expected}") from None


def resolve(declared: Mapping[str, Parameter], given: Mapping[str, object]) -> dict[str, Value]:
    """The typed value of each parameter: the caller's, else its default."""
    for name in given:
        if name not in declared:
            raise DefinitionError(f'no parameter "{name}".{suggestion(name, declared)}')
    values = {}
    for name, parameter in declared.items():
        required = parameter.default is None if parameter.required is None else parameter.required
        if required and name not in given:
            raise DefinitionError(f'parameter "{name}" needs a value', advice=f": add -p {name}=VALUE")
        try:
            values[name] = parameter.value_of(given.get(name, parameter.default))
        except ValueError as error:
            raise DefinitionError(f'parameter "{name}": {error}') from None
    return values


def as_text(value: Value) -> str:
    match value:
        case None:
            return ""
        case bool():
            return "true" if value else "false"
        case list():
            return ",".join(map(as_text, value))
        case Decimal():
            return f"{value:f}"
    return str(value)


def texts_in(value: object, path: FieldPath = ()) -> Iterator[tuple[FieldPath, str]]:
    """Every text in a part of a definition that can hold parameters, with its path."""
    if isinstance(value, str):
        yield path, value
    elif isinstance(value, Model):
        for name, item in value:
            if Verbatim not in type(value).model_fields[name].metadata:
                yield from texts_in(item, (*path, name))
    elif isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from texts_in(item, (*path, key))


def substituted(value: object, values: Mapping[str, Value]) -> Any:
    """A part of a definition as a document, with parameters in place in every field but those of SQL."""
    if isinstance(value, Model):
        fields = type(value).model_fields
        return {
            name: item
            if SqlText in fields[name].metadata or Verbatim in fields[name].metadata
            else substituted(item, values)
            for name, item in value
            if name in value.model_fields_set or name == "type"
        }
    if isinstance(value, dict):
        return {key: substituted(item, values) for key, item in value.items()}
    if isinstance(value, list):
        return [substituted(item, values) for item in value]
    if not isinstance(value, str):
        return value
    if name := placeholders.sole_name(value):
        # Documents hold scalars as text, and each field reads its own type from that.
        whole = values[name]
        if isinstance(whole, list):
            return [as_text(item) for item in whole]
        return None if whole is None else as_text(whole)
    return placeholders.expand(value, lambda name: as_text(values[name]))
