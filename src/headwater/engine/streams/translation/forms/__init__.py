"""The Flink form of each operator that has one."""

from headwater.engine.streams.translation.forms import (
    choosing,
    columns,
    combining,
    queries,
    splitting,
    summaries,
)

__all__ = ["choosing", "columns", "combining", "queries", "splitting", "summaries"]
