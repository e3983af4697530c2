"""Headwater's own formats and JDBC dialect, as jars. Flink's would round, cut and shift values in silence."""

import re
from collections.abc import Sequence
from pathlib import Path

from headwater.connectors.cancellation import Cancellation
from headwater.connectors.flink.compiling import compiled_jar, sources_in

_SOURCES = Path(__file__).with_name("java")


def plug_ins_for(sql: str, jars: Sequence[Path], cancellation: Cancellation) -> list[Path]:
    """Those that its tables use. `jars` are its connectors'."""
    has_database = "'url' = 'jdbc:headwater:" in sql
    if not (has_database or re.search("format' = 'headwater(-file)?'", sql)):
        return []
    formats = compiled_jar("formats", sources_in(_SOURCES / "formats"), cancellation)
    if not has_database:
        return [formats]
    core = [jar for jar in jars if jar.name.startswith("flink-connector-jdbc-core")]
    return [formats, compiled_jar("jdbc", sources_in(_SOURCES / "jdbc"), cancellation, [formats, *core])]
