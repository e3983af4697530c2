"""One Headwater home: its settings, store and key."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from headwater.control.settings import Settings, load_settings
from headwater.errors import HeadwaterError
from headwater.store.database import Store
from headwater.store.vault import Vault


@dataclass(frozen=True)
class Workspace:
    settings: Settings
    store: Store
    vault: Vault

    def scratch(self, run_id: str) -> Path:
        return self.settings.home / "scratch" / run_id


@contextmanager
def open_workspace(home: Path | None = None) -> Iterator[Workspace]:
    settings = load_settings(home)
    try:
        # Dirty rows and spilled data are users' data.
        settings.home.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise HeadwaterError(f"cannot make Headwater's home {settings.home}: {error.strerror}") from None
    with closing(Store(settings.home / "headwater.db")) as store:
        yield Workspace(settings, store, Vault(settings.home / "secret.key", settings.secret_key))
