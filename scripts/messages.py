"""Finds Headwater's messages in its source, to hold the catalogues against them.

`python -m scripts.messages [FOLDER]...` lists the entries that no message fits any more, and the messages
below those folders of the package that have no entry.
"""

import ast
import re
import sys
from collections.abc import Iterator
from itertools import count, islice, product
from pathlib import Path

import headwater
from headwater.languages.catalogue import entries

SOURCE = Path(headwater.__file__).parent
_HOLE = "\0"
_MOST_WORDINGS = 16
_NOT_FOR_USERS = {"_log", "re", "Field", "RuntimeError", "TypeError", "AttributeError"}
_FIELD = re.compile(r"(?<![$\w])\{[a-z_]*(:,)?\}")
# A message is taken apart at its punctuation, so what stands before or after that needs no entry.
_EDGES = re.compile(rf"^({_HOLE}?[:;,.] |\s)+|(\s|[:;,.] {_HOLE}|(?<!\$)\.{_HOLE}|[.:;,])+$")
_PROSE = re.compile(rf'(^|[ "])[A-Za-z][a-z]+[,:;]? ["({_HOLE}a-zA-Z0-9]|["){_HOLE}A-Z] [a-z]{{2}}')
_SQL = re.compile(
    r"\b(SELECT|FROM|WHERE|AS|JOIN|ON|AND|OR|CASE|WHEN|THEN|SET|IS|CAST|BY|PRAGMA|TABLE|IN)\b.*[(=]"
    r"|^[A-Z]{4,} |\w\(.*\0.*\)"
)


def _wordings(node: ast.expr) -> list[str]:
    """Each text that an expression may give, with a hole wherever it has a value."""
    match node:
        case ast.Constant(value=str(text)):
            return [_FIELD.sub(_HOLE, text)]
        case ast.FormattedValue(value=value, conversion=-1):
            return _wordings(value)
        case ast.JoinedStr(values=parts):
            return _joined(parts)
        case ast.BinOp(left=left, op=ast.Add(), right=right):
            return _joined([left, right])
        case ast.BinOp(left=ast.Constant(value=str()) | ast.JoinedStr() as text, op=ast.Mult()):
            return [*_wordings(text), ""]
        case ast.IfExp(body=one, orelse=other):
            return list(dict.fromkeys([*_wordings(one), *_wordings(other)]))
        case ast.Call(func=ast.Name(id="suggestion")):
            return [""]
        case ast.Call(func=ast.Name(id="quoted")):
            return [f'"{_HOLE}"']
    return [_HOLE]


def _joined(parts: list[ast.expr]) -> list[str]:
    return ["".join(choice) for choice in islice(product(*map(_wordings, parts)), _MOST_WORDINGS)]


def _texts(node: ast.AST, is_part: bool = False) -> Iterator[str]:
    match node:
        case ast.Expr(value=ast.Constant()) | ast.Assert():
            return
        case ast.Call(func=ast.Name(id=name) | ast.Attribute(value=ast.Name(id=name))) if (
            name in _NOT_FOR_USERS
        ):
            return
        case (
            ast.Constant()
            | ast.JoinedStr()
            | ast.FormattedValue()
            | ast.IfExp()
            | ast.BinOp(op=ast.Add() | ast.Mult())
        ):
            if not is_part:
                yield from _wordings(node)
            is_part = True
        case _:
            is_part = False
    for child in ast.iter_child_nodes(node):
        yield from _texts(child, is_part)


def _numbered(line: str) -> str:
    numbers = count()
    return re.sub(_HOLE, lambda _: f"{{{next(numbers)}}}", line)


def lines_of(folder: Path) -> Iterator[str]:
    for file in sorted(folder.rglob("*.py")):
        for text in _texts(ast.parse(file.read_bytes())):
            for line in text.split("\n"):
                yield _EDGES.sub("", re.sub(f"{_HOLE}+", _HOLE, line))


def left_over() -> list[str]:
    """The entries whose message has been reworded, or is gone."""
    return sorted(entries("zh-CN")["own"].keys() - map(_numbered, lines_of(SOURCE)))


def missing(folder: Path) -> list[str]:
    """What looks like a message, and has no entry. Some of it is no message."""
    prose = (_numbered(line) for line in lines_of(folder) if _PROSE.search(line) and not _SQL.search(line))
    return [line for line in dict.fromkeys(prose) if line not in entries("zh-CN")["own"]]


if __name__ == "__main__":
    for line in left_over():
        print(f"left over: {line}")
    for name in sys.argv[1:]:
        for line in missing(SOURCE / name):
            print(f"missing: {line}")
