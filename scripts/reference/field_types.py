"""A field's annotation, in a reader's words."""

from collections.abc import Callable, Sequence
from datetime import date
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from pydantic import SecretStr
from pydantic.fields import FieldInfo

from headwater.spec.base import LocalPath, Model, Name, SqlText
from headwater.spec.clock import Delay, Duration, Zone
from headwater.spec.registry import Family

Link = Callable[[type[Model] | Family[Any]], str]
_PLAIN = {str: "text", int: "integer", float: "number", bool: "boolean", date: "date", SecretStr: "secret"}
_MARKED = [
    (SqlText, "SQL"),
    *((get_args(alias)[1], word) for alias, word in [(Name, "name"), (LocalPath, "path"), (Zone, "zone")]),
    *((get_args(alias)[1], "duration") for alias in (Duration, Delay)),
]
"""Kinds of text, by the mark that their annotations have."""


def type_text(annotation: Any, marks: Sequence[Any], link: Link) -> str:
    """`link` gives the words for a model, or for any member of a family."""
    origin, parts = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        inner = [own for mark in parts[1:] for own in (mark.metadata if type(mark) is FieldInfo else [mark])]
        return type_text(parts[0], [*marks, *inner], link)
    if origin in (Union, UnionType):
        return " or ".join(type_text(part, marks, link) for part in parts if part is not NoneType)
    if origin is Literal:
        return ", ".join(f"`{part}`" for part in parts)
    most = _limit(marks, "max_length")
    bound = f"up to {most} " if most and most != _limit(marks, "min_length") else f"{most} " if most else ""
    if origin is list:
        return f"list of {bound}{type_text(parts[0], (), link)}"
    if origin is dict:
        return f"map of {bound}{type_text(parts[1], [SqlText] * (SqlText in marks), link)}"
    if issubclass(annotation, Model):
        return link(next(filter(None, map(_family, marks)), annotation))
    word = next((word for mark, word in _MARKED if mark in marks), _PLAIN[annotation])
    if greatest := _limit(marks, "le"):
        return f"{word}, {_limit(marks, 'ge') or _limit(marks, 'gt')} to {greatest}"
    return f"{word}, at most {most}" if most else word


def _limit(marks: Sequence[Any], name: str) -> str:
    return next((f"{getattr(mark, name):,}" for mark in marks if hasattr(mark, name)), "")


def _family(mark: Any) -> Family[Any] | None:
    """A field that takes any member of a family is validated by that family's method."""
    owner = getattr(getattr(mark, "func", None), "__self__", None)
    return owner if isinstance(owner, Family) else None
