"""Shows values before and after a cleaning rule. Nothing is saved."""

import shutil
import uuid
from collections.abc import Sequence
from typing import Annotated, Any

from pydantic import Field, SecretStr

from headwater.connectors.cancellation import Cancellation
from headwater.control.access.actors import Actor
from headwater.control.lifecycle import in_force, secrecy
from headwater.control.lifecycle.browsing import Which, number_of
from headwater.control.lifecycle.reading import Ref, reading
from headwater.control.lifecycle.submitting import Submission, definition_in
from headwater.control.previews import MAX_ROWS
from headwater.control.workspace import Workspace
from headwater.engine.cleaning.previewed import CleaningJob, CleaningPreview, Sampling, carry_out
from headwater.engine.databases.isolation import in_child
from headwater.errors import DefinitionError
from headwater.spec.definitions import validated
from headwater.spec.endpoints import Source
from headwater.spec.quality.cleaning import CLEANING_RULE, CleaningRule


def preview_cleaning_rule(
    workspace: Workspace,
    actor: Actor,
    ref: Annotated[Ref | None, Field(description="With a definition too, it only lends its key.")] = None,
    version: Which = "draft",
    definition: Submission | None = None,
    values: Annotated[Sequence[str | None] | None, Field(max_length=MAX_ROWS)] = None,
    source: Annotated[dict[str, Any] | None, Field(description="As that of a read node.")] = None,
    column: Annotated[str | None, Field(max_length=1000, description="Of the source.")] = None,
    rows: Annotated[int, Field(ge=1, le=MAX_ROWS, description="Of the source.")] = 100,
    *,
    cancellation: Cancellation,
) -> CleaningPreview:
    """What a rule, saved or not, makes of some values, or of the first rows of a column."""
    if (values is None) == (source is None) or (source is None) != (column is None):
        raise DefinitionError("give either values, or a source and its column")
    rule = _rule(workspace, actor, ref, version, definition)
    sampling, connections = None, {}
    if source is not None and column is not None:
        sampling = Sampling(validated(Source, source), column, rows)
        name = sampling.source.connection
        connections[name] = in_force.find_connection(workspace, actor, name, "view")
    scratch = workspace.scratch(str(uuid.uuid4()))
    job = CleaningJob(rule, sampling or values or (), connections, scratch, workspace.settings.memory_limit)
    try:
        found: CleaningPreview = in_child(
            carry_out, job, cancellation, crashed="the preview's process crashed"
        )
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
    return found


def _rule(
    workspace: Workspace, actor: Actor, ref: str | None, version: str, definition: Submission | None
) -> CleaningRule:
    rule = definition_in(workspace, definition).resource if definition else None
    if ref is not None:
        with reading(workspace, actor) as read:
            stored = read.find(ref, kind=CLEANING_RULE)
            rule = rule or read.definition(stored, number_of(stored, version)).resource
            if isinstance(rule, CleaningRule) and rule.hashes and not rule.key:
                # Whoever can hash guesses can find out what was hashed.
                read.rights.need("run", stored)
                kept = secrecy.opened(read, stored, rule)
                rule = rule.model_copy(update={name: SecretStr(value) for name, value in kept.items()})
    if not isinstance(rule, CleaningRule):
        raise DefinitionError("give the name of a cleaning_rule, or the definition of one")
    secrecy.check_whole(rule)
    return rule
