"""The columns that an expression of the planner's tree sees, by position."""

from typing import NamedTuple

from headwater.lineage.relations import Relation, Use
from headwater.sql.flink_trees import OuterColumn


class Cell(NamedTuple):
    use: Use
    label: str
    """Its name, or what it is made from if the planner made the name up."""
    table: str = ""
    """The one that it is copied from, under the same name."""
    operator: str = ""
    """The outermost in its label, which may need parentheses beside another."""


class Rows(NamedTuple):
    relation: Relation
    cells: tuple[Cell, ...]


class Scope(NamedTuple):
    cells: tuple[Cell, ...] = ()
    outer: tuple[tuple[tuple[str, ...], tuple[Cell, ...]], ...] = ()
    """The rows of the queries around, nearest first, each with the variables that stand for it."""

    def over(self, cells: tuple[Cell, ...]) -> "Scope":
        return Scope(cells, self.outer)

    def inside(self, variables: tuple[str, ...]) -> "Scope":
        return Scope((), ((variables, self.cells), *self.outer))

    def outer_cell(self, column: OuterColumn) -> Cell | None:
        """None if it cannot be told. The planner declares no variable in an ON, nor after GROUP BY."""
        declared = [cells for variables, cells in self.outer if column.variable in variables]
        if declared and len(declared[0]) == len(column.among):
            return declared[0][column.position]
        rows = declared[:1] or [cells for variables, cells in self.outer if not variables]
        found = [cell for cells in rows for cell in _named(column, cells)]
        return found[0] if len(found) == 1 else None

    def label(self, cell: Cell) -> str:
        """With its table, if it needs that to be told from another."""
        others = (other for cells in (self.cells, *(row for _, row in self.outer)) for other in cells)
        is_shared = cell.table and any(o.label == cell.label and o.table != cell.table for o in others)
        return f"{cell.table}.{cell.label}" if is_shared else cell.label


def _named(column: OuterColumn, cells: tuple[Cell, ...]) -> list[Cell]:
    # A join numbers the second of two columns of one name.
    is_whole = len(cells) == len(column.among) and all(
        name == cell.label or (name.startswith(cell.label) and name[len(cell.label) :].isdigit())
        for name, cell in zip(column.among, cells, strict=True)
    )
    name = column.among[column.position]
    return [cells[column.position]] if is_whole else [cell for cell in cells if cell.label == name]
