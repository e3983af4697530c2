"""`/healthz`, and `/metrics` for Prometheus."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from fastapi import FastAPI, Request, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import (
    CONTENT_TYPE_LATEST,
    CollectorRegistry,
    Counter,
    Histogram,
    ProcessCollector,
    generate_latest,
)
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from headwater.control.overview import runs_under_way
from headwater.control.runs.worker import Worker
from headwater.control.workspace import Workspace
from headwater.server.guard import OPEN
from headwater.server.outside_work import OutsideWork
from headwater.server.service.metrics import CallMetrics
from headwater.version import __version__


@dataclass(frozen=True)
class Health:
    status: Literal["ok"]


class Metrics(Collector):
    """No label holds a name that users gave."""

    def __init__(self, workspace: Workspace, worker: Worker, outside: OutsideWork) -> None:
        self._workspace, self._worker, self._outside = workspace, worker, outside
        self.registry = CollectorRegistry()
        self.registry.register(self)
        ProcessCollector(registry=self.registry)
        self._requests = Counter(
            "headwater_http_requests",
            "Requests answered",
            ("method", "route", "status"),
            registry=self.registry,
        )
        self._seconds = Histogram(
            "headwater_http_request_seconds",
            "How long requests took",
            ("method", "route"),
            registry=self.registry,
        )

    def observe(self, method: str, route: str, status: int, seconds: float) -> None:
        self._requests.labels(method, route, status).inc()
        self._seconds.labels(method, route).observe(seconds)

    def collect(self) -> Iterator[Metric]:
        build = GaugeMetricFamily("headwater_build_info", "The version", labels=["version"])
        build.add_metric([__version__], 1)
        runs = GaugeMetricFamily(
            "headwater_runs", "Runs that wait or are under way, on all hosts", labels=["status"]
        )
        for status, count in runs_under_way(self._workspace).items():
            runs.add_metric([status], count)
        ended = CounterMetricFamily("headwater_runs_ended", "Runs of this server's worker", labels=["status"])
        for status, count in dict(self._worker.ended).items():
            ended.add_metric([status], count)
        queries = GaugeMetricFamily(
            "headwater_queries", "Requests that wait on a connection", len(self._outside)
        )
        yield from (build, runs, ended, queries)


def add_monitoring(app: FastAPI, workspace: Workspace, metrics: Metrics) -> None:
    @app.head("/healthz", include_in_schema=False, openapi_extra=OPEN)
    @app.get("/healthz", tags=["Overview"], openapi_extra=OPEN)
    def health() -> Health:
        """It answers 200 while the server can read its store."""
        runs_under_way(workspace)
        return Health("ok")

    @app.get("/metrics", tags=["Overview"], response_class=PlainTextResponse)
    def prometheus_metrics(request: Request) -> Response:
        """Any user's token will do. It gets the calls of the apps and APIs that its user may view."""
        calls = generate_latest(CallMetrics(workspace, request.state.actor))
        return Response(generate_latest(metrics.registry) + calls, media_type=CONTENT_TYPE_LATEST)
