"""Outlines some tasks together, so that each knows the tables that the others make."""

import tempfile
from dataclasses import replace
from pathlib import Path

from headwater.connectors.cancellation import Cancellation
from headwater.connectors.reuse import reusing
from headwater.engine.context import StepContext, Unobserved
from headwater.engine.outlines.model import Commission, Outline, Recall
from headwater.engine.outlines.parameters import defaults_of
from headwater.engine.outlines.parts import failed
from headwater.engine.outlines.survey import Output, Surroundings, Survey
from headwater.engine.outlines.systems import Systems, described, impatient
from headwater.engine.outlines.workflows import outline_workflow
from headwater.engine.sessions import Sessions
from headwater.errors import Cancelled
from headwater.lineage.catalog import Names
from headwater.spec.apis.apis import Api
from headwater.spec.base import Resource
from headwater.spec.quality.checks import Check
from headwater.spec.replications import Replication
from headwater.spec.streams import Stream
from headwater.spec.syncs import Sync
from headwater.spec.tasks import Runnable
from headwater.spec.workflows import Workflow


def outline_tasks(
    commission: Commission, cancellation: Cancellation, recall: Recall = lambda _: ()
) -> list[Outline]:
    """For each subject. Raises only on a stop."""
    given = {name: impatient(connection) for name, connection in commission.connections.items()}
    with reusing(given) as connections, tempfile.TemporaryDirectory() as scratch:
        sessions, schemas = Sessions(cancellation), commission.schemas
        around = Surroundings(
            Systems(connections, cancellation, commission.faults, is_offline=commission.is_offline),
            StepContext(
                connections, {}, Unobserved(), cancellation, "UTC", 0, Path(scratch), "1GB", sessions
            ),
            schemas,
            Names(schemas.items(), bare_fits_all=True),
            recall,
            Output(),
        )
        surveys: dict[int, Survey] = {}
        outlines: dict[int, Outline] = {}
        # Each round settles at least one more task of a chain. A cycle that adds columns would never end.
        for _ in range(len(commission.subjects) + 2):
            is_settled = True
            for number, subject in enumerate(commission.subjects):
                if number in surveys and not surveys[number].is_outdated():
                    continue
                zone = subject.resource.timezone if isinstance(subject.resource, Runnable) else "UTC"
                survey = surveys[number] = Survey(
                    around, subject.owner, replace(around.context, timezone=zone, rules=commission.rules)
                )
                outlines[number], is_settled = _outline(subject.resource, survey, commission), False
                around.output.put(number, subject.owner, survey.made)
            if is_settled:
                break
    return list(outlines.values())


def _outline(task: Resource, survey: Survey, commission: Commission) -> Outline:
    """What only some kinds need is imported when one comes."""
    try:
        match task:
            case Workflow():
                return outline_workflow(task, survey, defaults_of(task, commission.parameters))
            case Sync():
                from headwater.engine.outlines.syncs import outline_sync

                return outline_sync(task, survey, defaults_of(task, commission.parameters))
            case Stream():
                from headwater.engine.outlines.streams import outline_stream

                return outline_stream(task, survey, defaults_of(task, commission.parameters))
            case Check():
                from headwater.engine.outlines.checks import outline_check

                return outline_check(task, survey, defaults_of(task, commission.parameters))
            case Replication():
                from headwater.engine.outlines.replications import outline_replication

                return outline_replication(task, survey)
            case Api():
                from headwater.engine.outlines.apis import outline_api

                return outline_api(task, survey)
    except Cancelled:
        raise
    except Exception as error:
        return {"": failed(described(error))}
    return {}
