"""The lineage of several executions of one step, as one."""

from dataclasses import replace
from typing import Any

from headwater.lineage.model import Edge, Issue, Lineage, Status

MAX_ITEMS = 20_000
_LISTS = ("tables", "columns", "issues", "targets", "computed", "datasets")


class Union:
    """Edges that differ only in their expressions or places, as by a parameter's value, count as one."""

    def __init__(self) -> None:
        self._whole: Lineage | None = None
        self._known: set[Any] = set()

    def add(self, lineage: Lineage) -> Lineage:
        """Gives all so far."""
        found = {name: getattr(lineage, name) for name in _LISTS}
        new = {
            name: tuple(i for i in items if _key(name, i) not in self._known) for name, items in found.items()
        }
        if self._whole and len(self._known) > MAX_ITEMS and any(new.values()):
            issue = Issue(f"its turns have over {MAX_ITEMS:,} edges; the rest are only in their events")
            new = {"issues": (issue,) * (issue not in self._whole.issues[-1:])}
            lineage = Lineage(Status.PARTIAL)
        self._known.update(_key(name, item) for name, items in new.items() for item in items)
        if self._whole is None:
            self._whole = lineage
        elif any(new.values()) or self._whole.status not in (lineage.status, Status.PARTIAL):
            status = lineage.status if lineage.status is self._whole.status else Status.PARTIAL
            longer = {name: getattr(self._whole, name) + items for name, items in new.items()}
            self._whole = replace(self._whole, status=status, **longer)
        return self._whole


def _key(name: str, item: object) -> object:
    return name, item[:6] if isinstance(item, Edge) else item
