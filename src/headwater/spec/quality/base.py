"""What every rule of a check has."""

from typing import ClassVar, Literal

from headwater.spec.base import Late, Model, Name, Note
from headwater.spec.registry import Family


class Rule(Model):
    applies_to: ClassVar[Literal["column", "table"]] = "table"

    type: str
    name: Name | None = None
    """In results and their history. By default its type and its columns."""
    description: Note = ""
    tolerance: Late[str] = "0"
    """How many rows may fail it: a count, or a share such as `0.5%`."""
    severity: Late[Literal["fail", "warn"]] = "fail"
    """One that warns leaves its check passed."""

    @property
    def checked_columns(self) -> list[str]:
        """Those of its table that it is about."""
        return []

    @property
    def label(self) -> str:
        return self.name or " ".join([self.type, *self.checked_columns])


RULES: Family[Rule] = Family("rule", "type")
