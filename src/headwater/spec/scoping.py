"""Which names each step of a workflow can see."""

from collections.abc import Iterator, Sequence, Set

from headwater.errors import FieldPath
from headwater.spec import placeholders
from headwater.spec.base import invalid
from headwater.spec.flow_steps import Assign, Loop
from headwater.spec.graph import in_order
from headwater.spec.parameters import texts_in
from headwater.spec.steps import Step
from headwater.spec.terms import parse_term
from headwater.spec.values import TURN


def names_used(part: object, path: FieldPath = ()) -> Iterator[tuple[FieldPath, str]]:
    """In a loop's steps too."""
    for place, text in texts_in(part, path):
        for term in placeholders.names_in(text):
            try:
                yield place, parse_term(term).name
            except ValueError as error:
                raise invalid(f"${{{term}}}: {error}", *place) from None


def unbound(
    steps: Sequence[Step], known: Set[str], path: FieldPath = ()
) -> Iterator[tuple[FieldPath, str, Set[str]]]:
    """Each use of a name that is neither known nor assigned before it, with the names that are."""
    positions = {step.name: position for position, step in enumerate(steps)}
    passed_on: dict[str, Set[str]] = {}
    for name in in_order({step.name: step.upstream for step in steps}):
        step, place = steps[positions[name]], (*path, "steps", positions[name])
        seen = frozenset(known).union(*(passed_on[earlier] for earlier in step.upstream))
        passed_on[name] = seen.union(step.set) if isinstance(step, Assign) else seen
        if isinstance(step, Loop):
            yield from unbound(
                step.steps, seen | {TURN} | ({step.item} if not step.repeat_while else set()), place
            )
            step = step.model_copy(update={"steps": []})
        for at, used in names_used(step, place):
            if used not in seen and (used, at[-1]) != (TURN, "repeat_while"):
                yield at, used, seen
