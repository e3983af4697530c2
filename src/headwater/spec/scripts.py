"""`kind: script`: SQL that is kept for the console."""

from typing import Literal

from headwater.spec.base import Name, Reference, Resource


class Script(Resource):
    """Saved SQL, for the console."""

    kind: Literal["script"] = "script"
    connection: Name
    """The database that it runs on."""
    sql: str = ""
    """Statements in the connection's own dialect."""

    def references(self) -> list[Reference]:
        # It runs with the grants of whoever runs it.
        return [Reference("connection", self.connection, ("connection",), only_reads=True)]
