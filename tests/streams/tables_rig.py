"""Streams from their fields, planned and run on the shared cluster with nothing of `control` between."""

import uuid
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

from headwater.connectors.cancellation import Cancellation
from headwater.connectors.flink.rest import ENDED, open_cluster
from headwater.connectors.flink.session import open_session
from headwater.engine.context import StepContext, Unobserved
from headwater.engine.sessions import Sessions
from headwater.engine.streams import jobs
from headwater.engine.streams.programs import prepare
from headwater.engine.streams.tables.declaring import Tables
from headwater.errors import HeadwaterError
from headwater.spec.definitions import define
from tests.databases import eventually


class Heard(Unobserved):
    def __init__(self):
        self.lines = []

    def log(self, level, message):
        self.lines.append(message)


@dataclass
class Rig:
    folder: Path
    connections: dict = field(default_factory=dict)
    heard: Heard = field(default_factory=Heard)
    identity: str = field(default_factory=lambda: uuid.uuid4().hex)

    def __post_init__(self):
        self.connect("here", type="files", root=str(self.folder))

    def connect(self, name, url=None, **fields):
        document = {"kind": "connection", "name": name, **({"url": url} if url else {}), **fields}
        self.connections[name] = define(document).resource

    def tables(self, *, is_batch=False, is_trial=False, dirty=None, zone="UTC"):
        stop = Cancellation()
        context = StepContext(
            self.connections, {}, self.heard, stop, zone, 0, self.folder, "1GB", Sessions(stop)
        )
        return Tables(context, self.identity, is_batch, is_trial, dirty and str(dirty))

    def prepared(self, sql, sources=(), targets=(), *, mode="streaming", tables=None, **more):
        fields = {"sql": sql, "sources": dict(sources), "targets": dict(targets), "mode": mode}
        settings = {"execution.checkpointing.interval": "500ms"} if mode == "streaming" else {}
        own = {"settings": settings | {"restart-strategy.type": "none"} | more.pop("settings", {})}
        stream = define({"kind": "stream", "name": "test", **fields, **own, **more}).resource
        return prepare(stream, tables or self.tables(is_batch=mode == "batch"))


@dataclass
class Job:
    cluster: object
    id: str

    def check(self):
        if (state := self.cluster.state(self.id)) in ENDED and state != "FINISHED":
            raise HeadwaterError(jobs.why_ended(self.cluster, self.id, state))
        return state

    def finish(self):
        eventually(lambda: self.check() == "FINISHED", 120)

    def gives(self, probe, expected):
        """Waits until the probe gives that."""
        try:
            eventually(lambda: self.check() and (Cancellation().sleep(0.2) or probe() == expected), 90)
        except AssertionError:
            assert probe() == expected


def session_of(planner, prepared, **changes):
    return open_session(planner, replace(prepared.program, **changes), Cancellation())


@contextmanager
def running(planner, spec, prepared, look=lambda session: None):
    with open_cluster(spec) as cluster:
        job, cluster.secrets = Job(cluster, uuid.uuid4().hex), prepared.program.secrets
        with session_of(planner, prepared) as session:
            look(session)
            session.aim(spec, is_local=True)
            session.submit(job.id, {})
        try:
            yield job
        finally:
            if cluster.state(job.id) not in ENDED:
                jobs.cancel(cluster, job.id)


def lines_in(folder):
    """Of the parts that are committed."""
    return sorted(line for part in folder.glob("part-*") for line in part.read_text().splitlines())
