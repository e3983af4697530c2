"""Asks an API's database what its reply would hold. That is done outside any transaction of the store."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from headwater.connectors.answering import Answerer
from headwater.connectors.cancellation import Cancellation
from headwater.control.access.actors import Actor
from headwater.control.apis.dropping import relied_on
from headwater.control.graph.exposure import tag_warnings
from headwater.control.lifecycle.editing import same
from headwater.control.lifecycle.in_force import find_connection, given_connection
from headwater.control.lifecycle.reading import reading
from headwater.control.workspace import Workspace
from headwater.engine.apis.lookups import Lookup, Plan, answering
from headwater.engine.apis.shaping import Misshapen, ReplyField, reply_fields
from headwater.engine.apis.statements import faults_of_sql
from headwater.errors import (
    BuildError,
    Cancelled,
    ConnectionFailed,
    DefinitionError,
    Forbidden,
    HeadwaterError,
    NotFound,
    StoreFailed,
)
from headwater.spec.apis.apis import Api
from headwater.spec.connections import Connection
from headwater.spec.definitions import Definition
from headwater.store import resources, secrets
from headwater.store.formats import pack_definition
from headwater.store.versions import DRAFT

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


def examine(
    workspace: Workspace,
    actor: Actor,
    definitions: Sequence[Definition],
    cancellation: Cancellation | None = None,
) -> dict[str, list[str]]:
    """Of those that are about to be published: warnings, by the names of the APIs.

    A reply that would be wrong is refused. A query that fails is not, since a task may yet make its table.
    What publishing itself refuses is left to that.
    """
    examiner = _Examiner(workspace, actor, definitions, cancellation or Cancellation())
    warnings: dict[str, list[str]] = {}
    giving: list[Api] = []
    for definition in definitions:
        if not isinstance(api := definition.resource, Api) or examiner.is_refused(api):
            continue
        giving += [api] if api.source else []
        try:
            fields = examiner.fields_of(api)
        except Misshapen as error:
            raise definition.origin.error(definition.document(), [(error.path, error.message)]) from None
        except (Cancelled, StoreFailed):
            raise
        except HeadwaterError as error:
            warnings[api.name] = [f"its calls would fail now: {error.message.removesuffix(error.advice)}"]
        else:
            warnings[api.name] = [] if fields is None else examiner.losses(api, fields)
    tagged = tag_warnings(workspace, actor, giving, examiner.beside, examiner.given, examiner.cancellation)
    return {name: [*own, *tagged.get(name, ())] for name, own in warnings.items()}


class _Examiner:
    """It comes before any grant on a folder is checked, so it reaches only what the actor could query."""

    def __init__(
        self,
        workspace: Workspace,
        actor: Actor,
        definitions: Sequence[Definition],
        cancellation: Cancellation,
    ) -> None:
        self._workspace, self._actor, self.cancellation = workspace, actor, cancellation
        self.beside = [own.resource for own in definitions]
        self._found: dict[str, Connection | HeadwaterError | None] = {}
        self.given: dict[str, Connection] = {}
        """The connections among the definitions that differ from the stored ones, if they can be used."""
        for own in definitions:
            if isinstance(own.resource, Connection):
                self._take(own, own.resource)

    def _take(self, definition: Definition, given: Connection) -> None:
        name, beside = given.name, [own for own in self.beside if isinstance(own, Connection)]
        with reading(self._workspace, self._actor) as read:
            if stored := resources.find(read.store, "connection", name):
                old = read.packed(stored, stored.deployed_version or DRAFT)
                if not (given.secrets() or stored.offline) and same(old, pack_definition(definition)):
                    return
                kept = secrets.kept_for(read.store, stored.id, given.audience())
                # A password that it leaves to the store is not sent anywhere before it is saved.
                if "edit" not in read.rights.on(stored) or kept.keys() - given.secrets().keys():
                    self._found[name] = None
                    return
        try:
            found = given_connection(self._workspace, self._actor, given.shared(), beside)
        except (DefinitionError, Forbidden):
            self._found[name] = None
        else:
            self._found[name] = self.given[name] = found

    def _connection(self, name: str) -> Connection | HeadwaterError | None:
        """None for one that cannot be tried before it is saved."""
        if name not in self._found:
            try:
                self._found[name] = find_connection(self._workspace, self._actor, name, "view")
            except StoreFailed:
                raise
            except HeadwaterError as error:
                self._found[name] = error
        return self._found[name]

    def is_refused(self, api: Api) -> bool:
        if not isinstance(connection := self._connection(api.connection), Connection):
            return isinstance(connection, NotFound | Forbidden)
        try:
            return api.source is not None and any(faults_of_sql(api, answering(connection).dialect))
        except BuildError:
            return True

    def fields_of(self, api: Api) -> list[str] | None:
        """None if they cannot be told yet. A connection that has failed is not tried again."""
        if api.receive:
            return list(api.receive.fields)
        if isinstance(connection := self._connection(api.connection), HeadwaterError):
            raise connection
        if connection is None:
            return None
        try:
            with planned(api, connection, PATIENCE_SECONDS, self.cancellation) as own:
                return [field.name for field in own.fields]
        except ConnectionFailed as error:
            self._found[api.connection] = error
            raise

    def losses(self, api: Api, fields: Sequence[str]) -> list[str]:
        with reading(self._workspace, self._actor) as read:
            if (relied := relied_on(read, api, self.beside)) is None:
                return []
        try:
            return relied.warnings(self.fields_of(relied.api) or (), fields)
        except (Cancelled, StoreFailed):
            raise
        except HeadwaterError:
            # Its calls fail already.
            return []
