"""Who uses a resource."""

from collections.abc import Sequence
from dataclasses import dataclass

from headwater.control.lifecycle.editing import Reading
from headwater.errors import Conflict
from headwater.store import resources, versions
from headwater.store.resources import StoredResource
from headwater.store.versions import DRAFT


@dataclass(frozen=True)
class User:
    kind: str
    name: str
    in_draft: bool
    deployed: bool

    def __str__(self) -> str:
        return f"{self.kind}/{self.name} ({'deployed' if self.deployed else 'in its draft'})"


def users_of(read: Reading, resource: StoredResource) -> list[User]:
    """Versions that are not in force do not count: deploying one checks what it names."""
    found = []
    for user_id, numbers in versions.naming(read.store, resource.kind, resource.name).items():
        user = resources.get(read.store, user_id)
        if user.deleted_at is None and (DRAFT in numbers or user.in_force in numbers):
            found.append(User(user.kind, user.name, DRAFT in numbers, user.in_force in numbers))
    return sorted(found, key=lambda user: (user.kind, user.name))


def refuse_if_used(read: Reading, going: Sequence[StoredResource], *, deployed_only: bool = False) -> None:
    """Those that go together may use each other."""
    together = {(resource.kind, resource.name) for resource in going}
    lines = []
    for resource in going:
        users = [
            u
            for u in users_of(read, resource)
            if (u.kind, u.name) not in together and (u.deployed or not deployed_only)
        ]
        if users:
            lines.append(f"{resource.ref} is used by {', '.join(map(str, users))}")
    if lines:
        raise Conflict("\n".join(lines) + "; --force goes ahead anyway")
