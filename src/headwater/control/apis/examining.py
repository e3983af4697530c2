"""Asks an API's database what its reply would hold. That is done outside any transaction of the store."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from headwater.connectors.answering import Answerer
from headwater.connectors.cancellation import Cancellation
from headwater.control.access.actors import Actor
from headwater.control.lifecycle.in_force import find_connection, given_connection
from headwater.control.workspace import Workspace
from headwater.engine.apis.lookups import Lookup, Plan, answering
from headwater.engine.apis.shaping import Misshapen, ReplyField, reply_fields
from headwater.engine.apis.statements import faults_of_sql
from headwater.errors import BuildError, Cancelled, ConnectionFailed, HeadwaterError, StoreFailed
from headwater.spec.apis.apis import Api
from headwater.spec.connections import Connection
from headwater.spec.definitions import Definition

PATIENCE_SECONDS = 10


@dataclass(frozen=True)
class Planned:
    lookup: Lookup
    answerer: Answerer
    plan: Plan
    fields: list[ReplyField]


@contextmanager
def planned(
    api: Api, connection: Connection, seconds: float, cancellation: Cancellation
) -> Iterator[Planned]:
    """The block is stopped after so many seconds."""
    connector = answering(connection := connection.read_only())
    for path, message in faults_of_sql(api, connector.dialect):
        raise BuildError(message, path=path)
    with cancellation.child() as own:
        (timer := threading.Timer(seconds, own.cancel)).start()
        try:
            with connector.open_answerer(own) as answerer:
                plan = (lookup := Lookup(api, connection)).plan(answerer, own)
                yield Planned(lookup, answerer, plan, reply_fields(api, plan.outputs))
        except Cancelled:
            cancellation.check()
            raise ConnectionFailed(f'"{connection.name}" did not answer within {seconds:g} s') from None
        finally:
            timer.cancel()


def examine(workspace: Workspace, actor: Actor, definitions: Sequence[Definition]) -> dict[str, list[str]]:
    """Of those that are about to be published: warnings, by the names of the APIs.

    A reply that would be wrong is refused. A query that fails is not, since a task may yet make its table.
    """
    beside = [own.resource for own in definitions if isinstance(own.resource, Connection)]
    warnings: dict[str, list[str]] = {}
    unreachable: dict[str, ConnectionFailed] = {}
    for definition in definitions:
        if not (isinstance(api := definition.resource, Api) and api.source):
            continue
        try:
            if api.connection in unreachable:
                raise unreachable[api.connection]
            if given := next((own for own in beside if own.name == api.connection), None):
                connection = given_connection(workspace, actor, given.shared(), beside)
            else:
                connection = find_connection(workspace, actor, api.connection, "view")
            with planned(api, connection, PATIENCE_SECONDS, Cancellation()):
                pass
        except Misshapen as error:
            raise definition.origin.error(definition.document(), [(error.path, error.message)]) from None
        except StoreFailed:
            raise
        except HeadwaterError as error:
            unreachable |= {api.connection: error} if isinstance(error, ConnectionFailed) else {}
            warnings[api.name] = [f"its calls would fail now: {error.message.removesuffix(error.advice)}"]
    return warnings
