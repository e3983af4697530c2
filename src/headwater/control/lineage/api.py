"""The functions for lineage that `import headwater` offers."""

from collections.abc import Mapping, Sequence
from os import PathLike

from headwater.control.lineage.reading import LineageOptions, read_lineage
from headwater.control.lineage.schemas import Schema
from headwater.control.lineage.scripts import Script, find_scripts
from headwater.lineage.model import Lineage


def lineage_of(
    sql: str,
    *,
    dialect: str | None = None,
    schema: Schema | Sequence[Schema] = (),
    connection: str | None = None,
    planner: bool = False,
) -> Lineage:
    """The lineage of a script. No SQL makes it raise: what is not understood is among the `issues`."""
    options = LineageOptions(dialect, _listed(schema), connection, planner=planner)
    (found,) = read_lineage([Script("<sql>", content=sql)], options)
    return found


def lineage_of_files(
    *paths: str | PathLike[str],
    dialect: str | None = None,
    schema: Schema | Sequence[Schema] = (),
    connection: str | None = None,
    project: bool = False,
    encoding: str | None = None,
    jobs: int | None = None,
    planner: bool = False,
) -> dict[str, Lineage]:
    """The lineage of each of some files and of the SQL files in some folders, in order."""
    scripts = find_scripts(paths)
    found = read_lineage(
        scripts, LineageOptions(dialect, _listed(schema), connection, project, encoding, jobs, planner)
    )
    return dict(zip((script.name for script in scripts), found, strict=True))


def _listed(schema: Schema | Sequence[Schema]) -> Sequence[Schema]:
    return [schema] if isinstance(schema, str | PathLike | Mapping | Script) else schema
