"""Changes the text of a definition as little as possible, so that its comments and layout stay."""

import json
import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence

from ruamel.yaml import YAML, MappingNode, Node, ScalarNode, SequenceNode
from ruamel.yaml.error import YAMLError
from ruamel.yaml.tokens import ScalarToken

from headwater.errors import FieldPath
from headwater.spec.yaml_parsing import new_parser

_SEPARATOR = re.compile(r"(---|\.\.\.)(\s|$)")
_SHOWN_HEADER = re.compile(r"\A# Revision \d+; .*\n")
_POSITIONS = re.compile(r"\n*^positions:.*\n(?:[ \t].*\n)*", re.MULTILINE)
_PLAIN = re.compile(r"(?!(?:null|Null|NULL)$)\w[\w .()/-]*(?<! )")


def text_of(node: Node, lines: Sequence[str]) -> str:
    """Of one of a file's documents, with the comments above and below it."""
    first = last = min(node.start_mark.line, len(lines) - 1)
    while first and not _SEPARATOR.match(lines[first]):
        first -= 1
    while last + 1 < len(lines) and not _SEPARATOR.match(lines[last + 1]):
        last += 1
    text = re.sub(r"\A---[ \t]*\n?", "", "\n".join(lines[first : last + 1]))
    # That line is what `headwater resources show` puts on top.
    return _SHOWN_HEADER.sub("", text if text.endswith("\n") else f"{text}\n")


def without_positions(text: str) -> str:
    return _POSITIONS.sub("\n", text)


def with_values(text: str, changes: Mapping[FieldPath, Callable[[str], str]]) -> str:
    """With the texts at these paths changed. What it does not have, or cannot be read, is passed over."""
    try:
        root = new_parser().compose(text)
    except YAMLError:
        return text
    # Aliases share their node, which is changed once.
    found = {
        node.start_mark.index: (node, change) for path, change in changes.items() for node in _at(root, path)
    }
    for start, (node, change) in sorted(found.items(), reverse=True):
        if (value := change(node.value)) != node.value:
            end = node.end_mark.index
            text = text[:start] + _respelt(text[start:end], node, value, change) + text[end:]
    return text


def with_words(text: str, swaps: Sequence[tuple[str, str]]) -> str | None:
    """As `with_values` for the old and new value at each path, without parsing. None if that could go wrong.

    With no anchor and no escape, a word that stands only as often as it is to be changed stands nowhere else.
    """
    new, counts = dict(swaps), Counter(old for old, _ in swaps)
    is_plain = all(word.isidentifier() and _PLAIN.fullmatch(word) for swap in swaps for word in swap)
    if not is_plain or "&" in text or "\\" in text or len(set(swaps)) > len(new):
        return None
    if any(text.count(old) != count for old, count in counts.items()):
        return None
    return re.sub("|".join(new), lambda found: new[found[0]], text)


def with_comments(text: str, change: Callable[[str], str]) -> str:
    """With each comment changed. It is parsed only if what looks like one would be."""

    def changed(part: str) -> str:
        return re.sub("#.*", lambda comment: change(comment[0]), part)

    if changed(text) == text:
        return text
    try:
        scalars = [own for own in new_parser().scan(text) if isinstance(own, ScalarToken)]
    except YAMLError:
        return changed(text)
    parts, at = list[str](), 0
    for scalar in scalars:
        start, end = scalar.start_mark.index, scalar.end_mark.index
        if scalar.style in ("|", ">"):
            # Its first line may end in a comment.
            start += len(text[start:end].partition("\n")[0])
        parts += changed(text[at:start]), text[start:end]
        at = end
    return "".join([*parts, changed(text[at:])])


def with_list(text: str, key: str, items: Sequence[str]) -> str | None:
    """With other items, which need no quotes, in a list at the top level. None if it has no such list."""
    try:
        root = new_parser().compose(text)
    except YAMLError:
        return None
    for name, node in root.value if isinstance(root, MappingNode) else ():
        if name.value == key and isinstance(node, SequenceNode):
            if node.flow_style:
                spelt, end = f"[{', '.join(items)}]", node.end_mark.index
            else:
                # A block's own end lies beyond the comments of the next field, and a remark is of its item.
                line_end = text.find("\n", node.value[-1].end_mark.index)
                spelt = f"\n{' ' * node.start_mark.column}".join(f"- {item}" for item in items)
                end = len(text) if line_end < 0 else line_end
            return text[: node.start_mark.index] + spelt + text[end:]
    return None


def with_text(text: str, key: str, value: str, *, before: str) -> str | None:
    """With this value at the top level; if it is new, before another field. None if that is not there."""
    root = new_parser().compose(text)
    names = {name.value: name for name, _ in root.value} if isinstance(root, MappingNode) else {}
    if key in names:
        return with_values(text, {(key,): lambda old: value})
    if before not in names:
        return None
    mark = names[before].start_mark
    separator = ", " if root.flow_style else "\n" + " " * mark.column
    return (
        f"{text[: mark.index]}{key}: {json.dumps(value, ensure_ascii=False)}{separator}{text[mark.index :]}"
    )


def with_field(text: str, key: str, field: str) -> str | None:
    """With the lines of `field` in place of that at the top level, or at the end. None if it is no block."""
    try:
        root = new_parser().compose(text)
    except YAMLError:
        return None
    if not isinstance(root, MappingNode) or root.flow_style or root.start_mark.column:
        return None
    starts = [name.start_mark.index for name, _ in root.value] + [len(text)]
    for (name, _), start, end in zip(root.value, starts, starts[1:], strict=False):
        if name.value == key:
            lines = text[start:end].splitlines(keepends=True)
            # The comments and blank lines at its end are of the next field.
            own = max(at for at, line in enumerate(lines) if line.strip() and not line.startswith("#"))
            return text[:start] + field + "".join(lines[own + 1 :]) + text[end:]
    return text + field


def _at(node: Node | None, path: FieldPath) -> Iterator[ScalarNode]:
    if isinstance(node, ScalarNode) and not path:
        yield node
    elif isinstance(node, SequenceNode) and path and isinstance(path[0], int):
        for item in node.value[path[0] : path[0] + 1]:
            yield from _at(item, path[1:])
    elif isinstance(node, MappingNode) and path:
        own = [value for key, value in node.value if key.value == path[0]]
        merged = [value for key, value in node.value if key.value == "<<" and not own]
        yield from (found for value in own for found in _at(value, path[1:]))
        yield from (found for value in merged for found in _at(value, path))


def _respelt(old: str, node: ScalarNode, value: str, change: Callable[[str], str]) -> str:
    # In its own style, if the same change of its spelling gives just that value.
    if (same_style := change(old)) != value or (not node.style and "${" in old):
        try:
            if YAML(typ="base", pure=True).load(f"x: {same_style}") == {"x": value}:
                return same_style
        except YAMLError:
            pass
    anchor = re.match(r"(&\S+\s+)?", old)
    spelt = value if _PLAIN.fullmatch(value) else json.dumps(value, ensure_ascii=False)
    return (anchor[0] if anchor else "") + spelt + old[len(old.rstrip()) :]
