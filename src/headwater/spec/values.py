"""The values that parameters have in a run."""

from collections.abc import Mapping
from datetime import date, datetime
from decimal import Decimal
from typing import TypeAlias, cast

from headwater.errors import BuildError, suggestion
from headwater.spec import placeholders
from headwater.spec.terms import parse_term

Scalar: TypeAlias = str | bool | int | Decimal | date | datetime | None
Value: TypeAlias = Scalar | list[Scalar]

BUSINESS_TIME = "cyctime"
TURN = "turn"


def built_ins(business_time: datetime, task_name: str, run_id: str) -> dict[str, Value]:
    """The time is in the task's zone, and loses it, so that every database sees the same wall time."""
    return {BUSINESS_TIME: business_time.replace(tzinfo=None), "task_name": task_name, "run_id": run_id}


SAMPLE_BUILT_INS = built_ins(datetime(2000, 6, 15, 12), "task", "00000000-0000-0000-0000-000000000000")


class Values(dict[str, Value]):
    """By name; and by whatever else may stand in `${…}`. A row is kept as `name.column` for each column."""

    def __missing__(self, text: str) -> Value:
        try:
            term = parse_term(text)
            return cast(Value, term.changed(self._named(term.name, term.column)))
        except ValueError as error:
            raise BuildError(f"${{{text}}}: {error}") from None

    def _named(self, name: str, column: str | None) -> Value:
        if (key := name if column is None else f"{name}.{column}") in self:
            return self[key]
        columns = [key.removeprefix(f"{name}.") for key in self if key.startswith(f"{name}.")]
        if not columns:
            raise ValueError(
                f"{name} is not a row" if name in self else "the step that assigns it did not succeed"
            )
        if column is None:
            raise ValueError(f"it is a row, so name a column, as in ${{{name}.{columns[0]}}}")
        if len(alike := [other for other in columns if other.casefold() == column.casefold()]) != 1:
            raise ValueError(f'the row has no column "{column}".{suggestion(column, columns)}')
        return self[f"{name}.{alike[0]}"]

    def with_(self, others: Mapping[str, Value]) -> "Values":
        """Each of the others hides what had its name, be that a value or a row."""
        names = {key.partition(".")[0] for key in others}
        return Values(
            {key: value for key, value in self.items() if key.partition(".")[0] not in names}, **others
        )


def as_text(value: Value) -> str:
    match value:
        case None:
            return ""
        case bool():
            return "true" if value else "false"
        case list():
            return ",".join(map(as_text, value))
        case Decimal():
            return f"{value:f}"
    return str(value)


def expanded(text: str, values: Mapping[str, Value]) -> str | list[str] | None:
    """Documents hold scalars as text, and each field reads its own type from that."""
    if (name := placeholders.sole_name(text)) is None:
        return placeholders.expand(text, lambda name: as_text(values[name]))
    if isinstance(whole := values[name], list):
        return [as_text(item) for item in whole]
    return None if whole is None else as_text(whole)
