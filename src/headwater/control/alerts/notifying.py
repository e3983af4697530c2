"""The `notify` step: a message through the outbox, tried at once."""

import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from headwater.control.access.actors import Actor
from headwater.control.alerts import outbox
from headwater.control.alerts.at_once import try_now
from headwater.control.alerts.attempts import real_time
from headwater.control.lifecycle.reading import Reading
from headwater.control.workspace import Workspace
from headwater.engine.context import StepContext
from headwater.errors import HeadwaterError, StoreFailed, within
from headwater.spec import placeholders
from headwater.spec.definitions import bind_fields
from headwater.spec.endpoints import Source
from headwater.spec.notify_steps import Notify
from headwater.spec.terms import parse_term
from headwater.spec.values import SAMPLE_BUILT_INS, Scalar, Value, as_text, expanded
from headwater.store import resources, run_history
from headwater.store.deliveries import StoredDelivery
from headwater.store.formats import connection_ids_in

MOST_RESULT_BYTES = 5_000_000
"""As an attachment, this stays within the 10 MB that many mail servers allow."""


def run_notify(
    step: Notify,
    context: StepContext,
    workspace: Workspace,
    actor: Actor,
    run_id: str,
    resource_id: str | None,
) -> None:
    values = context.parameters
    step = bind_fields(step, values, "max_rows", "if_empty")
    title, text = (_filled(step, name, values) for name in ("title", "text"))
    users, roles = (_names(step, name, values) for name in ("users", "roles"))
    result = _result(step.source, step.max_rows, context) if step.source else None
    if result and not result["rows"] and step.if_empty == "skip":
        context.observer.log("INFO", "the source has no rows, so nothing is sent")
        return
    facts = {"workflow": values["task_name"], "step": step.name}
    notice = outbox.Notice("notify", title if title.strip() else step.name, text, resource_id, run_id, facts)
    content = replace(outbox.content_of(notice), result=result)
    if _may_hold_data(step.title):
        notice = replace(notice, title=step.title)
    # Parameters that name nobody must not send it to the channel's own addresses instead.
    envelopes = {
        channel: replace(envelope, users=users, roles=roles)
        for channel, envelope in outbox.envelopes([step]).items()
    }
    context.cancellation.check()
    context.observer.committing()
    with workspace.store.writing() as store:
        read, now = Reading(workspace, store, actor), real_time()
        for reference in step.references():
            with within(*reference.path):
                read.follow(reference)
        content = replace(content, connection_ids=_origins(read, step, context, run_id))
        posted = [outbox.put(store, notice, content, *addressed, now) for addressed in envelopes.items()]
    # They are in the outbox by now, and a step that failed would be run again and post them twice.
    with suppress(StoreFailed):
        posted = try_now(workspace, posted, context.cancellation)
    _report(posted, context)


def _filled(step: Notify, field: str, values: Mapping[str, Value]) -> str:
    with within(field):
        return placeholders.expand(getattr(step, field), lambda name: as_text(values[name]))


def _names(step: Notify, field: str, values: Mapping[str, Value]) -> list[str]:
    """A parameter may hold a list of them."""
    with within(field):
        found = [expanded(text, values) for text in getattr(step, field)]
    names = (name for item in found for name in (item if isinstance(item, list) else [item]) if name)
    return [outbox.as_data(name) for name in dict.fromkeys(names)]


def _result(source: Source, most: int, context: StepContext) -> dict[str, Any]:
    from headwater.engine.assigning import rows_of

    with within("source"):
        columns, rows = rows_of(source, context, most)
    kept, size = [], 0
    for row in map(_cells, rows[:most]):
        if (size := size + len(json.dumps(row, ensure_ascii=False).encode())) > MOST_RESULT_BYTES:
            break
        kept.append(row)
    if rows and not kept:
        message = f"its first row is larger than the {MOST_RESULT_BYTES / 1e6:g} MB that a message holds"
        raise HeadwaterError(message, path=("source",))
    return {"columns": outbox.as_data(columns), "rows": kept, "has_more": len(rows) > len(kept)}


def _cells(row: Sequence[Scalar]) -> Any:
    """Fractions are text, which no reader of JSON rounds."""
    return outbox.as_data([cell if cell is None or isinstance(cell, int) else as_text(cell) for cell in row])


def _may_hold_data(text: str) -> bool:
    """A parameter may have its value from any of the run's connections."""
    return any(parse_term(term).name not in SAMPLE_BUILT_INS for term in placeholders.names_in(text))


def _origins(read: Reading, step: Notify, context: StepContext, run_id: str) -> list[str]:
    """The ids of the stored connections whose data the message may hold."""
    names = [step.source.connection] if step.source else []
    if any(map(_may_hold_data, [step.title, step.text, step.source.query or "" if step.source else ""])):
        names = list(context.connections)
    pinned = connection_ids_in(run_history.definition_of(read.store, run_id)) or {}
    others = (resources.find(read.store, "connection", name) for name in names if name not in pinned)
    return [*(pinned[name] for name in names if name in pinned), *(stored.id for stored in others if stored)]


def _report(tried: Sequence[StoredDelivery], context: StepContext) -> None:
    log, refusals = context.observer.log, []
    for delivery in tried:
        which = f"delivery {delivery.id[:8]} to {delivery.channel}"
        if delivery.status == "FAILED":
            refusals.append(f"{which} failed: {delivery.error}")
            continue
        if delivery.status == "SENT":
            log("INFO", f"{which} is sent")
        else:
            log("WARNING", f"{which} waits in the outbox: {delivery.error or 'its turn has not come'}")
        for cause in delivery.envelope.missed:
            log("WARNING", f"{which} misses someone: {cause}")
    context.cancellation.check()
    if refusals:
        raise HeadwaterError("; ".join(refusals))
