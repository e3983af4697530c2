"""A program written against a release keeps working: Python names, flags, settings, YAML fields and routes."""

import copy
from functools import cache

import pytest

from tests.promises.describing import SURFACES
from tests.promises.narrowing import narrowings
from tests.promises.snapshots import current, released

current = cache(current)


def changes(old, new, place=""):
    if isinstance(old, dict) and isinstance(new, dict):
        for key in {*old, *new}:
            yield from changes(old.get(key, ...), new.get(key, ...), f"{place}/{key}")
    elif old != new:
        yield place, old, new


@pytest.mark.parametrize("name", SURFACES)
def test_nothing_that_was_released_is_narrowed_and_all_that_is_new_is_recorded(name):
    assert narrowings(released(name), current(name)) == []
    assert list(changes(released(name), current(name))) == [], (
        "run: .venv/bin/python -m tests.promises.snapshots"
    )


GONE = object()
COPY, RUN = ("entries", "headwater copy", "takes"), ("entries", "headwater.run")
TARGET, SUMMARY = ("$defs", "Target", "properties"), ("$defs", "RunSummary")


def changed(name, path, value):
    document = part = copy.deepcopy(released(name))
    for key in path[:-1]:
        part = part[key]
    if value is GONE:
        del part[path[-1]]
    else:
        part[path[-1]] = value(part[path[-1]]) if callable(value) else value
    return document


@pytest.mark.parametrize(
    ("name", "path", "value", "fault"),
    [
        ("python", RUN, GONE, "headwater.run is gone"),
        ("python", (*RUN, "order"), lambda order: order[::-1], "in this order"),
        ("python", (*RUN, "takes", "properties", "events"), GONE, ".events: is gone"),
        ("python", ("$defs", "RunRecord", "properties", "status"), GONE, ".status: is gone"),
        ("python", ("entries", "headwater.NotPassed", "has"), [], "no longer has the base HeadwaterError"),
        (
            "python",
            ("entries", "headwater.plugins.Readable", "demands"),
            lambda old: [*old, "seek"],
            "now demands seek",
        ),
        ("commands", (*COPY, "properties", "--cursor"), GONE, "--cursor: is gone"),
        ("commands", (*COPY, "properties", "--mode", "default"), "replace", "its default was 'append'"),
        ("commands", (*COPY, "properties", "--key", "type"), "string", "can no longer be array"),
        ("commands", (*COPY, "required"), lambda old: [*old, "--to"], "--to: is now required"),
        (
            "commands",
            ("entries", "headwater lineage", "takes", "properties", "--format", "enum"),
            lambda old: old[:-1],
            "can no longer be 'mermaid'",
        ),
        (
            "commands",
            ("entries", "headwater runs", "takes", "properties", "--limit", "maximum"),
            lambda old: old - 1,
            "its maximum is now 99999",
        ),
        ("definitions", (*TARGET, "mode", "enum"), lambda old: old[1:], "can no longer be 'append'"),
        ("definitions", (*TARGET, "table", "maxLength"), 5, "its maxLength is now 5"),
        ("definitions", (*TARGET, "table", "enum"), ["t"], "is now one of a list"),
        (
            "definitions",
            ("entries", "kind workflow", "takes", "properties", "steps", "items", "oneOf"),
            lambda old: old[1:],
            "can no longer be copy",
        ),
        ("routes", (*SUMMARY, "properties", "name"), GONE, ".name: is gone"),
        ("routes", (*SUMMARY, "properties", "name", "type"), ["string", "null"], ".name: may now be null"),
        ("routes", (*SUMMARY, "required"), [], ".name: may now be left out"),
    ],
)
def test_a_break_is_found(name, path, value, fault):
    assert fault in "\n".join(narrowings(released(name), changed(name, path, value)))


@pytest.mark.parametrize(
    ("name", "path", "value"),
    [
        ("python", (*RUN, "order"), lambda order: [*order, "more"]),
        ("commands", (*COPY, "properties", "--more"), {"type": "string"}),
        ("commands", (*COPY, "required"), []),
        ("definitions", (*TARGET, "mode", "enum"), lambda old: [*old, "more"]),
        ("definitions", (*TARGET, "table"), lambda old: {"anyOf": [{"type": "integer"}, old]}),
        ("routes", (*SUMMARY, "properties", "more"), {"type": "string"}),
    ],
)
def test_an_addition_is_no_break(name, path, value):
    assert narrowings(released(name), changed(name, path, value)) == []
