"""Many files as one source, and one target as many files."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from headwater.spec.base import For, Late, Model, Positive, invalid

_FILES = For("files")
_Filled = Annotated[str, Field(min_length=1)]
QuietSeconds = Annotated[int, Field(ge=0, le=3600)]


class FileSetReading(Model):
    member: Annotated[_Filled | None, _FILES] = None
    """A name or a pattern in a zip archive. One without a `/` is looked for in every folder. By default all
    members are read, and must have one extension and the same columns.
    """
    file_column: Annotated[_Filled | None, _FILES] = None
    """Adds a column of this name, with the file's path from the first folder with a wildcard on: `01/a.csv`
    for `in/*/*.csv`, and `a.zip/b.csv` for a member of an archive.
    """
    only_new: Annotated[Late[bool], _FILES] = False
    """Read only the files that have not been loaded into the target yet."""
    if_changed: Annotated[Late[Literal["stop", "skip", "load"]], _FILES] = "stop"
    """With `only_new`, for a loaded file whose contents have changed: fail the load, pass it over, or read
    all of it again. Use `load` with `upsert`.
    """
    quiet_seconds: Annotated[Late[QuietSeconds], _FILES] = 1
    """With `only_new`: a file that changes within so long is still being written, and is left for the next
    run.
    """

    @model_validator(mode="after")
    def _check_file_set(self) -> Self:
        for option, default in (("if_changed", "stop"), ("quiet_seconds", 1)):
            if getattr(self, option) != default and self.only_new is False:
                raise invalid(f"{option} goes with only_new", option)
        return self


class FileSetWriting(Model):
    compression: Annotated[Late[Literal["gzip", "zip"] | None], _FILES] = None
    """By default, what the file's extension says."""
    max_rows: Annotated[Late[Positive | None], _FILES] = None
    """Write numbered files of at most so many rows each."""
