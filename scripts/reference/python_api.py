"""The page on what `headwater.__all__` lists."""

import inspect
import re
from collections.abc import Iterator
from enum import Enum
from types import ModuleType
from typing import Any

import headwater
from headwater.spec.descriptions import field_descriptions
from scripts.reference.markdown import prose, table

_INTRODUCTION = """# Python

What `headwater.__all__` lists is public, and nothing else is. It always works on the local home. See
[Drive it from a program](../guides/automate.md)."""


def page() -> list[str]:
    public = {name: getattr(headwater, name) for name in headwater.__all__}
    errors = {name: own for name, own in public.items() if _is_a(own, Exception)}
    blocks = [_INTRODUCTION, "## Functions"]
    for name, function in public.items():
        if inspect.isfunction(function):
            blocks += [f"### `{name}`", f"`{name}{_signature(function)}`", prose(function.__doc__)]
    blocks.append("## Classes")
    for name, own in public.items():
        if inspect.isclass(own) and name not in errors:
            blocks += [f"### `{name}`", prose(written(own)), *_members(own)]
    blocks += [
        "## Errors",
        "Each is a `HeadwaterError`, whose `run_id` is the run that failed, if one had started.",
    ]
    blocks.append(
        table(("Error", "Meaning"), ((f"`{name}`", prose(own.__doc__)) for name, own in errors.items()))
    )
    blocks += ["## Other names", "`__version__` is the release."]
    for name, module in public.items():
        if isinstance(module, ModuleType):
            names = ", ".join(f"`{own}`" for own in module.__all__)
            blocks.append(f"`{name}` is for [extending](../extending.md) Headwater. It has {names}.")
    return blocks


def _is_a(thing: object, kind: type) -> bool:
    return inspect.isclass(thing) and issubclass(thing, kind)


def written(thing: Any) -> str:
    """Its docstring, unless Python has made that up."""
    text = thing.__doc__ or ""
    return "" if text.startswith(f"{thing.__name__}(") else text


def _members(kind: Any) -> Iterator[str]:
    if issubclass(kind, Enum):
        yield f"An enumeration of strings: {', '.join(f'`{member.name}`' for member in kind)}."
        return
    meanings = field_descriptions(kind)
    rows = [(name, _type(own), meanings.get(name)) for name, own in inspect.get_annotations(kind).items()]
    for name, own in vars(kind).items():
        if isinstance(own, property):
            rows.append((name, _type(own.fget.__annotations__["return"]), own.__doc__))
        elif inspect.isfunction(own) and not name.startswith("_"):
            call, _, result = _signature(own).partition(" -> ")
            rows.append((name + re.sub(r"self(, )?", "", call), result, own.__doc__))
    yield table(("Member", "Type", "Meaning"), ((f"`{a}`", f"`{b}`", prose(c)) for a, b, c in rows))


def _signature(function: Any) -> str:
    """With the type of its result alone: those of the arguments are long, and an editor shows them."""
    whole = inspect.signature(function)
    bare = [own.replace(annotation=own.empty) for own in whole.parameters.values()]
    return f"{inspect.Signature(bare)} -> {_type(whole.return_annotation)}"


def _type(annotation: Any) -> str:
    text = annotation.__name__ if type(annotation) is type else str(annotation)
    return re.sub(r"<\w+ '(.*)'>", r"\1", re.sub(r"\b(\w+\.)+(?=\w)", "", text))
