"""The shape of an XML file, from all of it, and which of its elements are the rows."""

import codecs
import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from headwater.connectors.files.text_blocks import BYTE_ORDER_MARKS
from headwater.connectors.files.xml_parsing import MOST_DEPTH, XmlFault, XmlParser, local_name
from headwater.errors import BuildError, HeadwaterError, quoted, suggestion
from headwater.sql.tables import distinct_names

MOST_PATHS = 20_000
SCHEMA_INSTANCE = "http://www.w3.org/2001/XMLSchema-instance"
SPACE = " \t\r\n"
_INLINE_SCHEMA = "http://www.w3.org/2001/XMLSchema schema"
_BLOCK_BYTES = 1 << 18
_MARKS = BYTE_ORDER_MARKS | {b"<\0": "utf-16-le", b"\0<": "utf-16-be"}
_DECLARED = re.compile(rb"""\s*<\?xml\s[^>]*?encoding\s*=\s*["']([\w.:-]{1,40})["']""")
# Programs declare the narrow encoding and write the wide one; and .NET declares UTF-16 for any.
_IN_PRACTICE = {
    "gb2312": "gb18030",
    "gbk": "gb18030",
    "big5": "cp950",
    "shift_jis": "cp932",
    "utf-16": "utf-8",
}


@dataclass(eq=False)
class Node:
    """All the elements that have one path."""

    name: str
    prefix: str = ""
    parent: "Node | None" = None
    children: "dict[str, Node]" = field(default_factory=dict)
    """By namespace and name."""
    attributes: "dict[str, Node]" = field(default_factory=dict)
    spelt: "dict[str, Node]" = field(default_factory=dict)
    """The children by the parser's names, which also hold the prefix; the attributes too, after an @."""
    count: int = 0
    count_of_parent: int = 0
    """When the last of them was seen."""
    repeats: bool = False
    has_text: bool = False
    label: str = ""
    """The name; with its prefix if a neighbour has the same, and for such an attribute with an @."""

    @property
    def path(self) -> str:
        return f"{self.parent.path}/{self.label}" if self.parent and self.parent.parent else self.name

    def walk(self) -> "Iterator[Node]":
        for child in self.children.values():
            yield child
            yield from child.walk()


def encoding_of(path: Path) -> str:
    with path.open("rb") as file:
        start = file.read(1024)
    if marked := next((name for mark, name in _MARKS.items() if start.startswith(mark)), None):
        return marked
    if not start.lstrip().startswith(b"<"):
        raise HeadwaterError(f"{path.name} is {'not XML' if start.strip() else 'empty'}")
    declared = found[1].decode() if (found := _DECLARED.match(start)) else "utf-8"
    try:
        "".encode(declared)
    except (LookupError, UnicodeError):
        raise HeadwaterError(f"{path.name} declares the unknown encoding {quoted(declared)}") from None
    name = codecs.lookup(declared).name
    return _IN_PRACTICE.get(name, name)


def parse(
    path: Path, encoding: str, parser: XmlParser, check: Callable[[], None], block_bytes: int = _BLOCK_BYTES
) -> Iterator[None]:
    """Pauses after each block."""
    decoder, has_begun = codecs.getincrementaldecoder(encoding)(), False
    with path.open("rb") as file:
        while True:
            check()
            block = file.read(block_bytes)
            try:
                text = decoder.decode(block, final=not block)
                parser.feed(text if has_begun else text.lstrip(SPACE), last=not block)
            except UnicodeError as error:
                line = parser.line + block.count(b"\n", 0, getattr(error, "start", 0))
                raise HeadwaterError(
                    f"{path.name}, line {line}: this is not {encoding}; the file must name its encoding, "
                    'as in <?xml version="1.0" encoding="GBK"?>'
                ) from None
            except XmlFault as fault:
                cause = "the file is cut short: an element is not closed" if fault.ends_early else fault
                raise HeadwaterError(f"{path.name}, line {parser.line}: {cause}") from None
            has_begun = True
            yield
            if not block:
                return


def outline(path: Path, encoding: str, check: Callable[[], None]) -> Node:
    """The node above the root element."""
    top = current = Node("")
    depth = paths = 0

    def learn(spelling: str, key: str, group: dict[str, Node]) -> Node:
        nonlocal paths
        if (paths := paths + 1) > MOST_PATHS:
            raise XmlFault(f"there are more than {MOST_PATHS:,} different paths to elements and attributes")
        space, name, prefix = [*spelling.split("\n"), ""][:3] if "\n" in spelling else ("", spelling, "")
        found = Node(_unescaped(name), prefix, current)
        if space != SCHEMA_INSTANCE or group is current.children:
            found = group.setdefault(f"{space} {name}", found)
        current.spelt[key] = found
        return found

    def start(name: str, attributes: dict[str, str]) -> None:
        nonlocal current, depth
        node = current.spelt.get(name) or learn(name, name, current.children)
        if node.count_of_parent == current.count and node.count:
            node.repeats = True
        node.count_of_parent = current.count
        node.count += 1
        current = node
        if (depth := depth + 1) > MOST_DEPTH:
            raise XmlFault(f"elements are nested more than {MOST_DEPTH} deep")
        for attribute in attributes:
            if f"@{attribute}" not in node.spelt:
                learn(attribute, f"@{attribute}", node.attributes)

    def end(_: str) -> None:
        nonlocal current, depth
        current, depth = current.parent or top, depth - 1

    def text(characters: str) -> None:
        if not current.has_text and characters.strip(SPACE):
            current.has_text = True

    for _ in parse(
        path, encoding, XmlParser(start, end, text, namespaces=True, harmless_doctype=True), check
    ):
        pass
    for node in [top, *top.walk()]:
        _label(node)
    return top


def _label(node: Node) -> None:
    labels: list[str] = []
    for group, mark in ((node.children, ""), (node.attributes, "@")):
        uses, taken = Counter(member.name for member in group.values()), set(labels)
        for member in group.values():
            label = (
                f"{member.prefix}:{member.name}" if member.prefix and uses[member.name] > 1 else member.name
            )
            labels.append(mark + label if label in taken else label)
    members = [*node.children.values(), *node.attributes.values()]
    for member, label in zip(members, distinct_names(labels), strict=True):
        member.label = label


def _unescaped(name: str) -> str:
    """SQL databases, and we, spell what a name cannot hold as `_x0020_`."""

    def character(found: re.Match[str]) -> str:
        code = int(found[1], 16)
        return found[0] if 0xD800 <= code < 0xE000 or code > 0x10FFFF else chr(code)

    return re.sub("_x([0-9A-F]{4}|[0-9A-F]{6})_", character, name)


def named_rows(top: Node, wanted: str, file: str) -> Node:
    """A path need not start at the root, as long as it leads to one place."""
    steps = wanted.strip("/").split("/")

    def matches(node: Node, steps: list[str]) -> bool:
        if not node.parent or (steps[-1] != "*" and node.label not in (steps[-1], local_name(steps[-1]))):
            return False
        return len(steps) == 1 or matches(node.parent, steps[:-1])

    found = [node for node in top.walk() if matches(node, steps)]
    from_root = [node for node in found if node.path.count("/") == len(steps) - 1]
    found = from_root if from_root and not wanted.startswith("//") else found
    if len(found) > 1:
        raise _unsettled(f"{file}: {quoted(wanted)} may be", found)
    if not found:
        paths = [node.path for node in top.walk() if node.repeats or node.children]
        raise BuildError(
            f"{file} has no element {quoted(wanted)}.{suggestion(wanted, paths)}", path=("rows",)
        )
    return found[0]


def obvious_rows(top: Node, file: str) -> Node:
    (root,) = top.children.values()
    found = list(_lists(root))
    if len(found) == 1:
        found += [node for node in _outside(root, found[0]) if _is_alike(node, found[0])]
    if len(found) > 1:
        raise _unsettled(f"{file}: the rows may be", found)
    if found:
        return found[0]
    node = root
    while len(node.children) == 1 and _has_fields(only := next(iter(node.children.values()))):
        node = only
    return node


def _lists(node: Node) -> Iterator[Node]:
    for key, child in node.children.items():
        if key == _INLINE_SCHEMA and len(node.children) > 1:
            continue
        # The only order in <orders> is a row, not its items: the next file may have two.
        is_singular = node.name != child.name and node.name.lower().startswith(child.name.lower().rstrip("y"))
        is_plural = re.fullmatch(rf"{re.escape(child.name.rstrip('y'))}(s|es|ies)", node.name, re.IGNORECASE)
        if child.repeats or (is_singular and (is_plural or len(node.children) == 1) and _has_fields(child)):
            yield child
        else:
            yield from _lists(child)


def _outside(node: Node, row: Node) -> Iterator[Node]:
    for child in node.children.values():
        if child is not row:
            yield child
            yield from _outside(child, row)


def _is_alike(node: Node, row: Node) -> bool:
    """Whether it would be taken for rows too, if there were two of it."""
    own, others = ({*one.children, *one.attributes} for one in (node, row))
    return bool(own & others) and (node.name == row.name or (node.parent is row.parent and own == others))


def _has_fields(node: Node) -> bool:
    return bool(node.children or node.attributes)


def _unsettled(doubt: str, nodes: list[Node]) -> BuildError:
    choices = " or ".join(f"{quoted(node.path, 200)} ({node.count:,})" for node in nodes[:8])
    return BuildError(f"{doubt} {choices}; say which with the option rows", path=("rows",))
