"""The data service's calls for Prometheus. They come from the store, and so are those of all processes."""

from collections import Counter
from collections.abc import Iterator
from itertools import accumulate

from prometheus_client.core import CounterMetricFamily, HistogramMetricFamily, Metric
from prometheus_client.registry import Collector

from headwater.control.access.actors import Actor
from headwater.control.apis.history import all_time
from headwater.control.workspace import Workspace
from headwater.store.apis.tallies import BOUNDS

_EDGES = [*(str(bound / 1000) for bound in BOUNDS[:-1]), "+Inf"]


class CallMetrics(Collector):
    """Of the apps and APIs that one user may view."""

    def __init__(self, workspace: Workspace, actor: Actor) -> None:
        self._workspace, self._actor = workspace, actor

    def collect(self) -> Iterator[Metric]:
        by_status, by_bound = Counter[tuple[str, str, str]](), Counter[tuple[str, str, int]]()
        micros, rows = Counter[tuple[str, str]](), Counter[tuple[str, str]]()
        for app, api, status, bound, count, own_micros, own_rows in all_time(self._workspace, self._actor):
            by_status[app, api, str(status)] += count
            by_bound[app, api, bound] += count
            micros[app, api] += own_micros
            rows[app, api] += own_rows
        names = ["app", "api"]
        calls = CounterMetricFamily(
            "headwater_api_calls", "Calls of the data service", labels=[*names, "status"]
        )
        moved = CounterMetricFamily("headwater_api_rows", "Rows that they gave or took", labels=names)
        seconds = HistogramMetricFamily("headwater_api_call_seconds", "How long they took", labels=names)
        for labels, count in sorted(by_status.items()):
            calls.add_metric(labels, count)
        for (app, api), total in sorted(micros.items()):
            moved.add_metric([app, api], rows[app, api])
            counts = accumulate(by_bound[app, api, bound] for bound in BOUNDS)
            seconds.add_metric([app, api], list(zip(_EDGES, counts, strict=True)), total / 1e6)
        yield from (calls, moved, seconds)
