"""Task parameters: their declarations, their values, and binding them into a step."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from datetime import date, datetime
from decimal import Decimal
from functools import cache
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, model_validator

from headwater.errors import BuildError, DefinitionError, FieldPath, quoted, suggestion
from headwater.spec import placeholders
from headwater.spec.base import Model, SqlText, Verbatim, invalid
from headwater.spec.json_text import JsonText, expanded_json
from headwater.spec.terms import parse_term
from headwater.spec.values import SAMPLE_BUILT_INS, TURN, Scalar, Values, expanded
from headwater.spec.values import Value as Value
from headwater.spec.values import as_text as as_text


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


def own_name(name: str) -> str:
    if name in (*SAMPLE_BUILT_INS, TURN):
        raise invalid(f'"{name}" is a built-in parameter; choose another name')
    return _parameter_name(name)


ParameterName = Annotated[str, AfterValidator(_parameter_name)]
OwnName = Annotated[str, AfterValidator(own_name)]
ParameterType = Literal["text", "number", "boolean", "date", "timestamp"]


def check_only_built_ins(texts: Iterable[tuple[FieldPath, str]]) -> None:
    for path, text in texts:
        for term in placeholders.names_in(text):
            try:
                if parse_term(term).name not in SAMPLE_BUILT_INS:
                    raise ValueError(
                        f"only {', '.join(SAMPLE_BUILT_INS)} can stand here; for the text, write $${{…}}"
                    )
            except ValueError as error:
                raise invalid(f"${{{term}}}: {error}", *path) from None


class Parameter(Model):
    type: ParameterType = "text"
    """What a given value is read as."""
    many: bool = False
    """The value is a list; on the command line, `-p ids=1,2,3`."""
    default: str | list[str] | None = None
    """Its value if the caller gives none. It may use the built-in parameters."""
    required: bool | None = None
    """By default, a parameter is required unless it has a default. An optional one may be NULL."""
    description: str = ""
    """A note."""

    @model_validator(mode="after")
    def _default_fits(self) -> Self:
        self.check_default("default")
        return self

    def check_default(self, field: str) -> None:
        check_only_built_ins(texts_in(self.default, (field,)))
        try:
            self.value_of(substituted(self.default, Values(SAMPLE_BUILT_INS)))
        except (ValueError, BuildError) as error:
            raise invalid(str(error), field) from None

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
        if given is None:
            return None
        if self.type == "text":
            return str(given)
        read, expected = _READERS[self.type]
        try:
            return read(str(given).strip())
        except (ValueError, KeyError):
            raise ValueError(f"{quoted(str(given))} is not {expected}") from None


def resolve(
    declared: Mapping[str, Parameter], given: Mapping[str, object], built_ins: Mapping[str, Value] = {}
) -> dict[str, Value]:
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
            values[name] = parameter.value_of(
                given[name] if name in given else substituted(parameter.default, built_ins)
            )
        except ValueError as error:
            raise DefinitionError(f'parameter "{name}": {error}') from None
    return values


def texts_in(value: object, path: FieldPath = ()) -> Iterator[tuple[FieldPath, str]]:
    """Every text in a part of a definition that can hold parameters, with its path."""
    if isinstance(value, str):
        yield path, value
    elif isinstance(value, Model):
        for name in _open_fields(type(value)):
            if (item := getattr(value, name)) is not None and not isinstance(item, int):
                yield from texts_in(item, (*path, name))
    elif isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from texts_in(item, (*path, key))


@cache
def _open_fields(model: type[Model]) -> list[str]:
    return [name for name, field in model.model_fields.items() if Verbatim not in field.metadata]


def substituted(value: object, values: Mapping[str, Value]) -> Any:
    """A part of a definition as a document, with parameters in place in every field but those of SQL."""
    if isinstance(value, Model):
        fields = type(value).model_fields
        return {
            name: item
            if SqlText in fields[name].metadata or Verbatim in fields[name].metadata
            else expanded_json(item, values)
            if JsonText in fields[name].metadata and item
            else substituted(item, values)
            for name, item in value
            if name in value.model_fields_set or name == "type"
        }
    if isinstance(value, dict):
        return {key: substituted(item, values) for key, item in value.items()}
    if isinstance(value, list):
        return [substituted(item, values) for item in value]
    return expanded(value, values) if isinstance(value, str) else value


def models_in(value: object, path: FieldPath = ()) -> Iterator[tuple[FieldPath, Model]]:
    """A part of a definition, and all the parts in it."""
    if isinstance(value, Model):
        yield path, value
        value = vars(value)
    if isinstance(value, dict | list):
        for key, item in enumerate(value) if isinstance(value, list) else value.items():
            if item is not None and not isinstance(item, str | int):
                yield from models_in(item, (*path, key))
