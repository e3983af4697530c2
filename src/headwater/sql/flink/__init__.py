"""Flink SQL as a sqlglot dialect. Importing this package registers it under the name `flink`."""

from headwater.sql.flink.dialect import Flink

__all__ = ["Flink"]
