"""Who is acting."""

import getpass
import unicodedata
from dataclasses import dataclass


@dataclass(frozen=True)
class Actor:
    name: str
    user_id: str | None = None
    """None at the command line of the machine itself. Whoever can read the store there may do everything."""
    credential_id: str | None = None
    """Of the session or token."""

    @property
    def is_local(self) -> bool:
        return self.user_id is None


def folded(name: str) -> str:
    """As the names of users and roles are kept."""
    return unicodedata.normalize("NFKC", name).strip().casefold()


def local_actor() -> Actor:
    try:
        user = getpass.getuser()
    except (KeyError, OSError):
        user = "unknown"
    return Actor(f"{user.encode(errors='replace').decode()[:100]} (local)")
