"""A cluster's REST API behind a proxy, which is how Flink's manual has it secured."""

import asyncio
import ssl
import threading
from contextlib import contextmanager, suppress
from types import SimpleNamespace

import pytest

from headwater.connectors.flink.rest import open_cluster
from headwater.engine.streams import progress
from headwater.engine.streams.engines import cluster_at
from headwater.errors import ConnectionFailed
from headwater.spec.systems.flink import FlinkConnection
from tests.mailbox import certify
from tests.streams.tables_rig import Rig, lines_in, running
from tests.web_service import Answer, new_web, web  # noqa: F401

OVERVIEW = {"flink-version": "2.2.1"}


def at(port, **fields):
    return FlinkConnection(name="flink", host="127.0.0.1", port=port, **fields)


def overview(spec):
    with open_cluster(spec) as cluster:
        return cluster.overview()


def test_only_flink_itself_can_say_that_a_job_is_gone(web):  # noqa: F811
    web.gives(Answer(404, {"errors": ["Job 1 not found"]}), Answer(404, {"message": "no Route matched"}))

    with open_cluster(at(web.port)) as cluster:
        assert cluster.state("1") is None
        with pytest.raises(ConnectionFailed, match="does not answer as Flink's REST API does"):
            cluster.state("1")


def test_metrics_are_asked_for_in_lines_that_flink_takes(web):  # noqa: F811
    names = [f"Sink__{'每日订单汇总' * 5}[{n}].numRecordsIn" for n in range(30)]
    web.gives(
        [{"id": name} for name in names],
        lambda call: [{"id": name, "sum": 1} for name in call.query["get"].split(",")],
    )

    with open_cluster(at(web.port)) as cluster:
        found = list(progress._metrics(cluster, f"/jobs/{'0' * 32}/vertices/{'0' * 32}/subtasks/metrics"))

    assert found == [("written", 1)] * 30
    assert max(len(f"GET {call.target} HTTP/1.1") for call in web.calls) <= 4096


def test_the_certificate_is_checked_also_for_a_job_that_is_found_again(new_web, tmp_path):  # noqa: F811
    authority, context = certify(tmp_path)
    port = new_web(tls=context).gives(OVERVIEW).port
    step = SimpleNamespace(connections={"flink": at(port, tls_ca=str(authority))})

    assert overview(cluster_at("127.0.0.1", port, step)) == OVERVIEW
    with pytest.raises(ConnectionFailed, match="check tls_ca"):
        overview(at(port, tls="verify"))
    with pytest.raises(ConnectionFailed, match="set tls to verify"):
        overview(at(port))


@contextmanager
def proxy(port, context):
    async def carry(reader, writer):
        with suppress(OSError):
            while data := await reader.read(1 << 16):
                writer.write(data)
                await writer.drain()
        writer.close()

    async def serve(reader, writer):
        answers, requests = await asyncio.open_connection("127.0.0.1", port)
        await asyncio.gather(carry(reader, requests), carry(answers, writer))

    async def main():
        async with await asyncio.start_server(serve, "127.0.0.1", 0, ssl=context) as server:
            ports.append(server.sockets[0].getsockname()[1])
            has_started.set()
            await asyncio.to_thread(has_ended.wait)

    ports, has_started, has_ended = [], threading.Event(), threading.Event()
    threading.Thread(target=asyncio.run, args=(main(),), daemon=True).start()
    has_started.wait()
    try:
        yield ports[0]
    finally:
        has_ended.set()


@pytest.mark.long
@pytest.mark.servers
@pytest.mark.timeout(900)
def test_a_job_is_sent_through_tls_with_a_clients_certificate(tmp_path, planner, flink):
    certificate, context = certify(tmp_path)
    context.load_verify_locations(certificate)
    context.verify_mode = ssl.CERT_REQUIRED
    own = {
        "tls_ca": str(certificate),
        "tls_cert": str(certificate),
        "tls_key": str(certificate.with_suffix(".key")),
    }
    target = {"connection": "here", "path": "out", "columns": {"id": "int"}}
    prepared = Rig(tmp_path).prepared("INSERT INTO found VALUES (7)", {}, {"found": target}, mode="batch")

    with proxy(flink.spec.port, context) as port:
        with pytest.raises(ConnectionFailed, match="it may want tls_cert"):
            overview(at(port, tls_ca=str(certificate)))
        with running(planner, at(port, **own), prepared) as job:
            job.finish()

    assert lines_in(tmp_path / "out") == ['{"id":7}']
