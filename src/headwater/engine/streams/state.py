"""The folder of a stream's checkpoints, savepoints and dirty rows."""

import re
import shutil
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote


@dataclass(frozen=True)
class StateFolder:
    name: str
    """A path or an address, as the cluster reaches it."""

    def _address(self, part: str) -> str:
        # Flink takes the rest of a path as it is, so it must not be escaped.
        return f"{'file://' * self.name.startswith('/')}{self.name}/{part}"

    @property
    def here(self) -> Path | None:
        """None unless it can be on this machine."""
        return Path(self.name.removeprefix("file://")) if re.match("/|file:///", self.name) else None

    @property
    def savepoints(self) -> str:
        return self._address("savepoints")

    @property
    def dirty(self) -> str:
        return self._address("dirty")

    def settings(self, origin: str | None) -> dict[str, str]:
        return {
            "execution.checkpointing.dir": self._address("checkpoints"),
            "execution.checkpointing.savepoint-dir": self.savepoints,
            "execution.checkpointing.externalized-checkpoint-retention": "RETAIN_ON_CANCELLATION",
            **({"execution.state-recovery.path": origin} if origin else {}),
        }

    def latest(self, job: str) -> str | None:
        """What a job has left. Flink writes `_metadata` last, and all at once."""
        if self.here is None:
            return None
        patterns = f"checkpoints/{job}/chk-*/_metadata", f"savepoints/savepoint-{job[:6]}-*/_metadata"
        found = [file for pattern in patterns for file in self.here.glob(pattern)]
        newest = max(found, key=lambda file: file.stat().st_mtime_ns, default=None)
        return self._address(str(newest.parent.relative_to(self.here))) if newest else None

    def tidy(self, job: str, origin: str | None) -> None:
        """Once a job has a checkpoint of its own, which needs no earlier one. What it started from stays."""
        for folder in self.here.glob("*points/*") if self.here else ():
            if job[:6] not in folder.name and folder.name not in unquote(origin or ""):
                shutil.rmtree(folder, ignore_errors=True)

    def clear_dirty(self) -> None:
        if self.here:
            shutil.rmtree(self.here / "dirty", ignore_errors=True)
