"""Lining up the branches of UNION, INTERSECT and EXCEPT."""

from collections.abc import Sequence
from typing import Literal, TypeAlias

from sqlglot import exp

from headwater.lineage.model import STAR
from headwater.lineage.relations import UNKNOWN, Output, Relation, SetOperation, Use, Value, locate
from headwater.lineage.sql.habits import Habits

Kind: TypeAlias = Literal["union all", "union", "intersect", "except"]


def kind_of(node: exp.SetOperation) -> Kind:
    if isinstance(node, exp.Union):
        return "union" if node.args.get("distinct") else "union all"
    return "intersect" if isinstance(node, exp.Intersect) else "except"


def by_position(
    kind: Kind, branches: Sequence[Relation], line: int | None = None
) -> tuple[SetOperation, bool]:
    """The operation, under its first branch's names, and whether every column found its partners."""
    names = branches[0].columns
    known = names.index(STAR) if STAR in names else len(names)
    uses = [[Use(branches[0], i)] for i in range(len(names))]
    aligned = True
    # The rows of EXCEPT's later branches are taken away, so none of their values reach the result.
    for branch in () if kind == "except" else branches[1:]:
        have = branch.columns
        aligned &= len(have) == len(names) or STAR in have or STAR in names
        # Only the first branch's names can be looked up in a `*`: the others match by position.
        stars = [Use(branch, i, path=(STAR,)) for i, name in enumerate(have) if name == STAR]
        for i, name in enumerate(names):
            found = locate(have, i) if i < known else None
            if found is not None:
                uses[i].append(Use(branch, found))
            elif name == STAR and len(have) == len(names) == known + 1 and have[i] == STAR:
                uses[i] += stars
            else:
                uses[i] += [UNKNOWN, *stars]
                aligned = False
    outputs = tuple(Output(name, Value(tuple(own))) for name, own in zip(names, uses, strict=True))
    return SetOperation(tuple(branches), outputs, kind, line), aligned


def by_name(
    kind: Kind, branches: Sequence[Relation], habits: Habits, line: int | None
) -> tuple[SetOperation, bool]:
    columns: dict[str, tuple[str, list[Use]]] = {}
    for branch in branches:
        for i, name in enumerate(branch.columns):
            columns.setdefault(habits.key(name), (name, []))[1].append(Use(branch, i))
    outputs = tuple(Output(name, Value(tuple(uses))) for name, uses in columns.values())
    return SetOperation(tuple(branches), outputs, kind, line), STAR not in columns
