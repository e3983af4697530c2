"""The step that copies or moves files as they are."""

from typing import Literal, Self

from pydantic import model_validator

from headwater.spec.base import Late, Model, Name, invalid
from headwater.spec.options.file_sets import QuietSeconds
from headwater.spec.steps import Step


class FilesFrom(Model):
    connection: Name
    """A folder, server or bucket."""
    path: str
    """A file, a folder with all below it, or a pattern. The root is `.`. Hidden files go only where a path or
    a pattern names them.
    """


class FilesTo(Model):
    connection: Name
    """A folder, server or bucket."""
    path: str = ""
    """A folder, by default the root, in which files keep their paths from the first wildcard on. For one file
    it is the new name, unless it is a folder or ends in `/`.
    """


class FileTransfer(Step):
    """Copy or move files, unread, between folders on any machines."""

    type: Literal["transfer"] = "transfer"
    source: FilesFrom
    """Which files."""
    target: FilesTo
    """Where they go."""
    action: Late[Literal["copy", "move"]] = "copy"
    """A move deletes each file once its copy has been read back and found the same. Folders stay."""
    if_exists: Late[Literal["fail", "skip", "replace"]] = "fail"
    """For a file that the target has already: stop before the first file, leave both as they are, or write
    over it.
    """
    if_missing: Late[Literal["fail", "skip"]] = "fail"
    """What to do if the source has no such file."""
    quiet_seconds: Late[QuietSeconds] = 1
    """A move leaves a file that changes within so long, with a warning. It waits as `only_new` does."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not self.source.path.strip():
            raise invalid('path is empty; the whole root is "."', "source", "path")
        if "*" in self.target.path or "?" in self.target.path:
            raise invalid("a target is a folder or a file, not a pattern", "target", "path")
        return self
