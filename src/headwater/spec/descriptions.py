"""What a field means: the docstring below it.

Pydantic can read these too, but only for every model on every start. Here they are read when asked for.
"""

import ast
import inspect
import sys
from functools import cache
from itertools import pairwise


def field_descriptions(owner: type) -> dict[str, str]:
    """A field that is declared again with no docstring keeps that of its base."""
    found: dict[str, str] = {}
    for base in reversed(owner.__mro__):
        if base.__module__.partition(".")[0] not in ("builtins", "pydantic"):
            found |= _in_module(base.__module__).get(base.__name__, {})
    return found


def unwrapped(text: str) -> str:
    """Each paragraph on one line."""
    return "\n\n".join(" ".join(part.split()) for part in inspect.cleandoc(text).split("\n\n"))


@cache
def _in_module(name: str) -> dict[str, dict[str, str]]:
    try:
        tree = ast.parse(inspect.getsource(sys.modules[name]))
    except (KeyError, OSError, TypeError):
        return {}
    return {node.name: _in_class(node) for node in ast.walk(tree) if isinstance(node, ast.ClassDef)}


def _in_class(node: ast.ClassDef) -> dict[str, str]:
    found = {}
    for pair in pairwise(node.body):
        match pair:
            case ast.AnnAssign(target=ast.Name(id=name)), ast.Expr(value=ast.Constant(value=str(text))):
                found[name] = unwrapped(text)
    return found
