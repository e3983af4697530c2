"""Tries an API as its author, with no app, before or after it is saved."""

import time
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated

from pydantic import Field

from headwater.connectors.cancellation import Cancellation
from headwater.control.access.actors import Actor
from headwater.control.apis.asking import asked_of
from headwater.control.apis.examining import examine, planned
from headwater.control.lifecycle.in_force import find_connection
from headwater.control.lifecycle.submitting import Submission, definition_in
from headwater.control.workspace import Workspace
from headwater.engine.apis.lookups import BadCall
from headwater.engine.apis.shaping import ReplyField
from headwater.errors import BuildError, DefinitionError
from headwater.spec.apis.apis import Api
from headwater.spec.clock import duration_of
from headwater.spec.definitions import Definition

Given = Annotated[
    Mapping[str, str | list[str]] | None,
    Field(description="As a caller would give them in a query string, with `pageNum` and the like."),
]


@dataclass(frozen=True)
class TriedApi:
    fields: list[ReplyField]
    reply: str | None
    """As a caller gets it: text, since a page's JSON parser would round its numbers."""
    refusal: str | None
    """In its place: what is wrong with the values."""
    milliseconds: float


@dataclass(frozen=True)
class ApiWarnings:
    warnings: list[str]


def _api_in(workspace: Workspace, submission: Submission) -> tuple[Definition, Api]:
    if not isinstance(api := (definition := definition_in(workspace, submission)).resource, Api):
        raise DefinitionError(f'"{api.name}" is not an API')
    return definition, api


def try_api(
    workspace: Workspace,
    actor: Actor,
    definition: Submission,
    values: Given = None,
    *,
    cancellation: Cancellation,
) -> TriedApi:
    """It takes `view` on its connection. Its errors are the database's own, which no caller is shown."""
    found, api = _api_in(workspace, definition)
    if api.source is None:
        raise DefinitionError(f'"{api.name}" receives rows, and has no query to try')
    connection = find_connection(workspace, actor, api.connection, "view")
    try:
        with planned(api, connection, duration_of(api.timeout).total_seconds(), cancellation) as own:
            started = time.perf_counter()
            try:
                reply, refusal = (
                    own.lookup.find(own.answerer, own.plan, asked_of(api, values or {})).body.decode(),
                    None,
                )
            except BadCall as error:
                reply, refusal = None, ": ".join(filter(None, [error.message, error.cause]))
            return TriedApi(own.fields, reply, refusal, round((time.perf_counter() - started) * 1000, 1))
    except BuildError as error:
        raise found.origin.error(found.document(), [(error.path, error.message)]) from None


def warn_of_api(
    workspace: Workspace, actor: Actor, definition: Submission, *, cancellation: Cancellation
) -> ApiWarnings:
    """What whoever publishes it should know. What publishing would refuse is not among that."""
    found, api = _api_in(workspace, definition)
    return ApiWarnings(examine(workspace, actor, [found], cancellation).get(api.name, []))
