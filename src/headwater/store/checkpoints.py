"""The checkpoints of targets that cannot keep their own."""

import hashlib
from collections.abc import Mapping

from sqlalchemy import Connection, delete, insert, select

from headwater.store.among import among
from headwater.store.tables import checkpoints


def _key(target: str) -> str:
    return hashlib.sha256(target.encode(errors="replace")).hexdigest()


def read(connection: Connection, target: str, name: str) -> str | None:
    own = checkpoints.c.target == _key(target), checkpoints.c.name == name
    state: str | None = connection.scalar(select(checkpoints.c.state).where(*own))
    return state


def write(connection: Connection, target: str, states: Mapping[str, str]) -> None:
    own = checkpoints.c.target == _key(target), among(checkpoints.c.name, states)
    connection.execute(delete(checkpoints).where(*own))
    rows = [{"target": _key(target), "name": name, "state": state} for name, state in states.items()]
    connection.execute(insert(checkpoints), rows)
