"""The pages on what users write. Each model has one section, and the others link to it."""

import inspect
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, get_origin

from headwater.spec import connections, control, endpoints, nodes, steps, stream_tables
from headwater.spec.base import For, Model, Resource
from headwater.spec.channels import CHANNELS
from headwater.spec.definitions import PLAIN_KINDS, model_of
from headwater.spec.descriptions import field_descriptions
from headwater.spec.nodes.base import OneInput
from headwater.spec.nodes.streaming import STREAM_NODES
from headwater.spec.program_steps import Program
from headwater.spec.quality.base import RULES, Rule
from headwater.spec.quality.cleaning import CLEANING_STEPS
from headwater.spec.quality.table_rules import Measured
from headwater.spec.registry import Family
from headwater.spec.systems.clusters import ClusterConnection
from headwater.spec.systems.doris import FrontendConnection
from headwater.spec.table_options import TableOptions
from headwater.spec.tasks import Runnable
from headwater.spec.times import Times
from scripts.reference.field_types import type_text
from scripts.reference.markdown import anchor, prose, table, value

_RESOURCES = """# Resources

A definition is a YAML document with a `kind`. [Connections](connections.md), [steps](steps.md),
[nodes](nodes.md), [rules](rules.md), and [sources and targets](endpoints.md) have pages of their own.
A field that is left empty counts as left out.

| Type | Is |
|---|---|
| name | Up to 128 letters, digits, spaces and `_ - . ( )` |
| duration | Such as `90s`, `15m`, `1h 30m`, `2d` or `1w` |
| zone | A time zone, such as `Asia/Shanghai` |
| path | On Headwater's machine. A relative one starts from the folder of the YAML file. |
| secret | Text that is [stored encrypted](../security.md#secrets), and never shown |
| SQL | Text into which [parameters](../guides/parameters.md#where-they-stand) go by token |
| map | Keys of your own, each with such a value |"""
_INTRODUCTIONS = {
    "resources.md": _RESOURCES,
    "connections.md": "# Connections\n\nA `kind: connection` has a `type` and its fields, or a `url`, or "
    "both; the fields then win. See [Connect to a system](../guides/connect.md).",
    "endpoints.md": "# Sources and targets\n\nSteps, nodes and checks all name their rows in the same way. "
    "See [Copy a table](../guides/copy.md) and [Load files](../guides/files.md).",
    "steps.md": "# Steps\n\nSee [Build a workflow](../guides/workflows.md).",
    "nodes.md": "# Nodes\n\nSee [Transform rows](../guides/transform.md) and "
    "[Run a stream](../guides/stream.md#nodes).",
    "rules.md": "# Rules\n\nSee [Check data](../guides/check.md) and "
    "[Clean and mask text](../guides/clean.md).",
}
_FAMILIES: dict[Family[Any], str] = {
    steps.STEPS: "[step](steps.md)",
    nodes.NODES: "[node](nodes.md#nodes-of-a-dataflow)",
    STREAM_NODES: "[node](nodes.md#nodes-of-a-stream)",
    RULES: "[rule](rules.md#rules-of-checks)",
    CLEANING_STEPS: "[cleaning step](rules.md#cleaning-steps)",
}


@dataclass(frozen=True)
class Section:
    page: str
    title: str
    model: type[Model] | None = None
    members: tuple[type[Model], ...] = ()
    """With no model, it heads the sections that follow, and lists these."""
    depth: int = 3


def _group(page: str, title: str, members: Iterable[type[Model]], after: str = "") -> Iterator[Section]:
    members = tuple(model for model in members if model.__module__.startswith("headwater."))
    yield Section(page, title, members=members, depth=2)
    yield from (Section(page, f"`{_tag(model)}`{after}", model) for model in members)


def _shared(page: str, titles: dict[type[Model], str], heading: str = "Shared fields") -> Iterator[Section]:
    yield Section(page, heading, depth=2)
    yield from (Section(page, title, model) for model, title in titles.items())


def _outline() -> Iterator[Section]:
    """A model that is not named here gets a section below the first that has it as a field."""
    yield from _group("resources.md", "Kinds", map(model_of, PLAIN_KINDS))
    yield from _group("resources.md", "Channels", CHANNELS)
    shared = {Resource: "Every resource", Runnable: "Every task", control.Control: "Task control"}
    yield from _shared("resources.md", shared | {control.Recipients: "Recipients", Times: "Times"})
    yield from _group("connections.md", "Types", connections.CONNECTIONS)
    shared = {
        connections.Connection: "Every connection",
        connections.DatabaseConnection: "Every database",
        connections.ServerConnection: "A database server",
        connections.EmbeddedConnection: "A database in a file",
        FrontendConnection: "Doris and StarRocks",
        ClusterConnection: "A cluster",
    }
    yield from _shared("connections.md", shared)
    shared = {endpoints.Source: "Source", endpoints.Target: "Target", TableOptions: "Table options"}
    yield from _shared("endpoints.md", shared, "Of tasks")
    shared = {
        stream_tables.StreamSource: "Stream source",
        stream_tables.StreamTarget: "Stream target",
        stream_tables.StreamEndpoint: "Both",
    }
    yield from _shared("endpoints.md", shared, "Of streams")
    yield from _group("steps.md", "Types", steps.STEPS)
    shared = {steps.Step: "Every step", steps.LoadingStep: "A load", Program: "A program"}
    yield from _shared("steps.md", shared)
    yield from _group("nodes.md", "Nodes of a dataflow", nodes.NODES)
    yield from _group("nodes.md", "Nodes of a stream", STREAM_NODES, " in a stream")
    yield from _shared("nodes.md", {nodes.Node: "Every node", OneInput: "A node with one input"})
    yield from _group("rules.md", "Rules of checks", RULES)
    yield from _shared("rules.md", {Rule: "Every rule", Measured: "A rule on an aggregate"})
    yield from _group("rules.md", "Cleaning steps", CLEANING_STEPS)


def _tag(model: type[Model]) -> str:
    tags = (model.model_fields.get(name) for name in ("type", "kind"))
    return next(str(tag.default) for tag in tags if tag and _is_tag(tag.annotation))


def _is_tag(annotation: Any) -> bool:
    return get_origin(annotation) is not None and len(annotation.__args__) == 1


class _Book:
    def __init__(self) -> None:
        self.placed: dict[type[Model], Section] = {}
        named = [s for s in _outline() if not s.model or self.placed.setdefault(s.model, s) is s]
        self.sections = [section for first in named for section in self._with_parts(first)]

    def _with_parts(self, section: Section) -> Iterator[Section]:
        yield section
        for name, field in self._own_fields(section.model).items() if section.model else ():
            parts: list[Any] = []
            type_text(field.annotation, field.metadata, lambda part: parts.append(part) or "")  # noqa: B023
            for part in parts:
                if part not in _FAMILIES and part not in self.placed:
                    above = section.title.split("`")[1] if "`" in section.title else ""
                    above = above or section.title.split()[-1].lower()
                    self.placed[part] = Section(section.page, f"`{above}.{name}`", part, depth=4)
                    yield from self._with_parts(self.placed[part])

    def _bases(self, model: type[Model]) -> list[type[Model]]:
        """The nearest that have sections of their own."""
        bases = [base for base in model.__mro__[1:] if base in self.placed and self.placed[base].depth < 4]
        return [base for base in bases if not any(base in other.__mro__[1:] for other in bases)]

    def _own_fields(self, model: type[Model]) -> dict[str, Any]:
        inherited = {above for base in self._bases(model) for above in base.__mro__}
        fields = {name: field for name, field in model.model_fields.items() if is_public(model, name)}
        own = {name: field for name, field in fields.items() if _declarer(model, name) not in inherited}
        # What only some connections take comes last, and together.
        order = list(dict.fromkeys(["", *map(_only_for, own.values())]))
        return dict(sorted(own.items(), key=lambda item: order.index(_only_for(item[1]))))

    def _link(self, page: str, to: type[Model] | Family[Any], text: str = "") -> str:
        if isinstance(to, Family):
            return _FAMILIES[to]
        section = self.placed[to]
        words = text or section.title[0].lower() + section.title[1:]
        return f"[{words}]({'' if section.page == page else section.page}#{anchor(section.title)})"

    def blocks(self, section: Section) -> Iterator[str]:
        link = partial(self._link, section.page)
        yield f"{'#' * section.depth} {section.title}"
        yield ", ".join(link(model, f"`{_tag(model)}`") for model in section.members)
        if not (model := section.model):
            return
        yield prose(model.__doc__)
        meanings = field_descriptions(model)
        rows = [
            (
                f"`{name}`",
                _only_for(field),
                type_text(field.annotation, field.metadata, link),
                "required" if field.is_required() else "" if field.default_factory else value(field.default),
                prose(meanings.get(name)),
            )
            for name, field in self._own_fields(model).items()
        ]
        yield table(("Field", "Only for", "Type", "Default", "Meaning"), rows)
        more = " and ".join(link(base, self.placed[base].title) for base in self._bases(model))
        schemes = ", ".join(f"`{scheme}://`" for scheme in vars(model).get("schemes", ()))
        yield " ".join(filter(None, [more and f"Further fields: {more}.", schemes and f"URLs: {schemes}."]))


def is_public(model: type[Model], field: str) -> bool:
    """All but the tag by which a model is chosen, which is its section's title."""
    annotation = model.model_fields[field].annotation
    is_open_tag = annotation is str and model.model_fields[field].is_required()
    return field not in ("kind", "type") or not (_is_tag(annotation) or is_open_tag)


def _declarer(owner: type, field: str) -> type:
    """The nearest class that declares a field."""
    return next(base for base in owner.__mro__ if field in inspect.get_annotations(base))


def _only_for(field: Any) -> str:
    marks = (mark for mark in field.metadata if isinstance(mark, For))
    return ", ".join(word for mark in marks for word in mark.formats or mark.holds)


def models() -> list[type[Model]]:
    return list(_Book().placed)


def pages() -> dict[str, list[str]]:
    book, made = _Book(), {name: [text] for name, text in _INTRODUCTIONS.items()}
    for section in book.sections:
        made[section.page] += book.blocks(section)
    return made
