"""Which steps run when one is run alone, or with all that follows it."""

from headwater.control.runs.graph import Part
from headwater.errors import DefinitionError, suggestion
from headwater.spec.flow_steps import Assign, every_step
from headwater.spec.graph import in_order
from headwater.spec.scoping import unbound
from headwater.spec.workflows import Workflow


def part_of(workflow: Workflow, name: str, *, with_followers: bool) -> Part:
    """The `assign` steps that they take values from run too, and the branches that choose among those."""
    steps = {step.name: step for step in workflow.steps}
    if name not in steps:
        for loop in (loop for _, step, loop in every_step(workflow.steps) if loop and step.name == name):
            raise DefinitionError(f'step "{name}" is inside the loop "{loop.name}"; run that')
        raise DefinitionError(f'no step "{name}".{suggestion(name, steps)}')
    if steps[name].disabled:
        raise DefinitionError(f'step "{name}" is disabled')
    order = in_order({step.name: step.upstream for step in workflow.steps})
    chosen = {name}
    for later in order if with_followers else ():
        if chosen.intersection(steps[later].upstream):
            chosen.add(later)

    certain, helpers = {name}, set[str]()
    # These are on the way to an `assign` that a whole run may or may not reach.
    deciding: set[str] = set()
    wanted: dict[str, set[str]] = {step: set() for step in steps}
    for step in (steps[earlier] for earlier in reversed(order)):
        needs = wanted[step.name]
        if isinstance(step, Assign) and not step.disabled and needs.intersection(step.set):
            helpers.add(step.name)
            deciding.add(step.name)
            if step.name in certain:
                needs = needs.difference(step.set)
        if step.name in deciding - certain - chosen:
            deciding.update(step.upstream)
            helpers.update(edge.step for edge in step.edges if edge.when in ("then", "else"))
        if step.name in chosen | certain and (step.wait_for == "all" or len(step.edges) == 1):
            certain |= {edge.step for edge in step.edges if edge.when != "always"} - chosen
        if step.name in chosen | helpers and not step.disabled:
            needs = needs | {used for _, used, _ in unbound([step.model_copy(update={"after": []})], set())}
        for earlier in step.upstream:
            wanted[earlier] |= needs
    return Part(chosen, helpers - chosen, certain)
